-- `jsonDecode`, which reads the game's relaxed JSON (common/json.lua).
--
-- Commas count as white space, comments are those of C, a key needs no quotes, and `=` may stand
-- for `:`. A text that starts with neither `{` nor `[` is read as the members of an object, so a
-- lone number or string is an error. Each reader takes the text and a position, and returns a value
-- and the position after it.

local mock = ...
local byte = string.byte
local sub = string.sub
local find = string.find
local match = string.match

local COMMA = byte(',')
local SLASH = byte('/')
local SPACE = byte(' ')
local ZERO = byte('0')

-- Any other escape, such as `\u0041` or `\/`, stays as it is.
local ESCAPES = {
  b = '\b',
  f = '\f',
  n = '\n',
  r = '\r',
  t = '\t',
  ['0'] = '\r',
  ['9'] = '\t',
  ['"'] = '"',
  ['\\'] = '\\',
  ['\n'] = '\n',
}
local WORDS = { t = 'true', f = 'false', n = 'null', I = 'Infinity' }
local WORD_VALUES = { t = true, f = false, I = math.huge }
local HANG = 'the game would hang: jsonDecode has a string with an escape and without an end'

local function fail(expected, position)
  error(('expected %s at byte %d'):format(expected, position), 0)
end

-- Returns the position after the comment that starts at `position`.
local function skipComment(text, position)
  local kind = sub(text, position + 1, position + 1)
  if kind == '/' then
    return (find(text, '[\r\n]', position) or #text) + 1
  elseif kind ~= '*' then
    fail('a comment', position)
  end

  local ending = find(text, '*/', position + 2, true) or #text + 1
  local nested = find(sub(text, position + 2, ending - 1), '/*', 1, true)
  if nested then
    fail('no comment within a comment', position + 1 + nested)
  end
  return ending + 2
end

local function skipSpace(text, position)
  while true do
    local code = byte(text, position)
    if code == SLASH then
      position = skipComment(text, position)
    elseif code and (code <= SPACE or code == COMMA) then
      position = position + 1
    else
      return position
    end
  end
end

local function readString(text, position)
  local pieces = {}
  local start = position + 1
  while true do
    local stop = find(text, '["\\]', start)
    if not stop then
      if #pieces > 0 then
        error(HANG, 0)
      end
      fail('the end of the string', position)
    end
    pieces[#pieces + 1] = sub(text, start, stop - 1)
    if sub(text, stop, stop) == '"' then
      return table.concat(pieces), stop + 1
    end

    local escaped = ESCAPES[sub(text, stop + 1, stop + 1)]
    pieces[#pieces + 1] = escaped or '\\'
    start = stop + (escaped and 2 or 1)
  end
end

-- Returns the value of the digit at `position`, or nil. In the game, a number cannot end the text.
local function digitAt(text, position)
  local digit = (byte(text, position) or fail('more after the number', position)) - ZERO
  return digit >= 0 and digit <= 9 and digit or nil
end

-- The game sums the decimals one by one, so that `0.3` is a little more than Lua's own 0.3.
local function readUnsigned(text, start)
  if sub(text, start, start + 6) == '1#INF00' then
    return math.huge, start + 7
  end

  local position = start
  local whole = 0
  while digitAt(text, position) do
    whole = whole * 10 + digitAt(text, position)
    position = position + 1
  end

  local fraction = 0
  if sub(text, position, position) == '.' then
    local unit = 0.1
    position = position + 1
    while digitAt(text, position) do
      fraction = fraction + digitAt(text, position) * unit
      unit = unit * 0.1
      position = position + 1
    end
  end

  local following = sub(text, position, position)
  if following == 'e' or following == 'E' then
    local stop = find(text, '[^%d./+-]', position + 1) or fail('more after the number', start)
    return tonumber(sub(text, start, stop - 1)) or fail('a number', start), stop
  end
  return whole + fraction, position
end

local readValue

-- Reads members up to `closing`, which is empty for the end of the text.
local function readMembers(text, position, closing)
  local object = {}
  position = skipSpace(text, position)
  while sub(text, position, position) ~= closing do
    local key
    if sub(text, position, position) == '"' then
      key, position = readString(text, position)
    else
      key = match(text, '^[%w_]+', position) or fail('a key', position)
      position = position + #key
    end

    position = skipSpace(text, position)
    local separator = sub(text, position, position)
    if separator ~= ':' and separator ~= '=' then
      fail("':' or '='", position)
    end
    object[key], position = readValue(text, skipSpace(text, position + 1))
    position = skipSpace(text, position)
  end
  return object, position + 1
end

-- A `null` leaves a hole.
local function readItems(text, position)
  local list = {}
  local count = 0
  position = skipSpace(text, position)
  while sub(text, position, position) ~= ']' do
    count = count + 1
    list[count], position = readValue(text, position)
    position = skipSpace(text, position)
  end
  return list, position + 1
end

function readValue(text, position)
  local first = sub(text, position, position)
  local word = WORDS[first]
  if first == '{' then
    return readMembers(text, position + 1, '}')
  elseif first == '[' then
    return readItems(text, position + 1)
  elseif first == '"' then
    return readString(text, position)
  elseif word and sub(text, position, position + #word - 1) == word then
    return WORD_VALUES[first], position + #word
  elseif first == '+' then
    return readUnsigned(text, position + 1)
  elseif first == '-' then
    local read = sub(text, position + 1, position + 1) == 'I' and readValue or readUnsigned
    local number, after = read(text, position + 1)
    return -number, after
  elseif tonumber(first) then
    return readUnsigned(text, position)
  end
  fail('a value', position)
end

-- Whatever follows the outermost list or object is ignored.
local function decode(text)
  local start = skipSpace(text, 1)
  local first = sub(text, start, start)
  if first == '{' or first == '[' then
    return (readValue(text, start))
  end
  return (readMembers(text, start, ''))
end

-- Text that cannot be read gives nil, and a line in the log.
function jsonDecode(text, description)
  if text == nil then
    return nil
  end
  local ok, result = mock.pcall(decode, text)
  if ok then
    return result
  elseif result == HANG then
    error(HANG, 2)
  end
  log('E', 'jsonDecode', ('cannot read %s: %s'):format(description or 'the text', result))
  return nil
end
