-- Replaces `string.find`, `match`, `gmatch` and `gsub`. The meter cannot interrupt Lua's own
-- matcher, so these versions are built on `mock.search` (primitives.rs), which counts its steps.
--
-- A match is passed around as the results of `find`: its first and last index, and its captures.

local mock = ...
local search = mock.search
local checkArgument = mock.checkArgument
local type = type
local error = error
local select = select
local floor = math.floor
local concat = table.concat
local sub = string.sub

-- Matches any character that has a special meaning in a pattern.
local SPECIAL_CHARACTER = '[$^*+?.([%%-]'

-- Passes on the results of `search`, which are false and a message if the pattern is malformed.
local function raiseIfMalformed(first, ...)
  if first == false then
    error((...), 0)
  end
  return first, ...
end

-- Searches as `string.find` does, without checking the arguments.
local function find(text, pattern, start, isPlain)
  text = text .. '' -- The text may be a number.
  start = floor(start or 1)
  if start < 0 then
    start = #text + start + 1
  end
  if start > #text + 1 then
    return nil
  end
  return raiseIfMalformed(search(text, pattern, start >= 1 and start or 1, isPlain))
end

-- Takes the results of `find`. Returns the captures, or the whole match if the pattern has none.
local function capturesOrMatch(text, first, last, ...)
  if first == nil then
    return nil
  end
  if select('#', ...) == 0 then
    return sub(text, first, last)
  end
  return ...
end

function string.find(text, pattern, start, isPlain)
  checkArgument(text, 'string', 1, 'find')
  checkArgument(pattern, 'string', 2, 'find')
  if isPlain then
    return find(text, pattern, start, true)
  end
  local hasSpecialCharacter = search(pattern, SPECIAL_CHARACTER, 1, false)
  return find(text, pattern, start, not hasSpecialCharacter)
end

function string.match(text, pattern, start)
  checkArgument(text, 'string', 1, 'match')
  checkArgument(pattern, 'string', 2, 'match')
  return capturesOrMatch(text, find(text, pattern, start, false))
end

function string.gmatch(text, pattern)
  checkArgument(text, 'string', 1, 'gmatch')
  checkArgument(pattern, 'string', 2, 'gmatch')
  -- In `gmatch`, a leading `^` is an ordinary character.
  if sub(pattern, 1, 1) == '^' then
    pattern = '%' .. pattern
  end

  local start = 1
  local function advance(first, last, ...)
    if first then
      -- An empty match ends before it starts, and must still move the search on.
      start = (last >= first and last or first) + 1
    end
    return capturesOrMatch(text, first, last, ...)
  end
  return function()
    return advance(find(text, pattern, start, false))
  end
end

-- Expands a replacement string of `gsub`: `%0` is the whole match, `%1` to `%9` are the captures in
-- `...`, and any other character after `%` stands for itself.
local function expandTemplate(template, wholeMatch, ...)
  local pieces = {}
  local start = 1
  while true do
    local percentIndex = find(template, '%', start, true)
    if not percentIndex then
      return concat(pieces) .. sub(template, start)
    end

    local character = sub(template, percentIndex + 1, percentIndex + 1)
    local captureIndex = tonumber(character)
    local piece = character
    if captureIndex == 0 then
      piece = wholeMatch
    elseif captureIndex then
      piece = select(captureIndex, ...)
    end
    if not piece then
      error('invalid capture index', 0)
    end

    pieces[#pieces + 1] = sub(template, start, percentIndex - 1) .. piece
    start = percentIndex + 2
  end
end

-- Returns the text that `gsub` puts in place of one match, whose captures are in `...`.
local function replacementText(replacement, wholeMatch, ...)
  local replacementType = type(replacement)
  if replacementType == 'string' or replacementType == 'number' then
    return expandTemplate(replacement .. '', wholeMatch, ...)
  end

  local value
  if replacementType == 'table' then
    local firstCapture = ...
    value = replacement[firstCapture]
  else
    value = replacement(...)
  end
  if value and type(value) ~= 'string' and type(value) ~= 'number' then
    error('invalid replacement value (a ' .. type(value) .. ')', 0)
  end
  return value or wholeMatch
end

function string.gsub(text, pattern, replacement, maxCount)
  checkArgument(text, 'string', 1, 'gsub')
  checkArgument(pattern, 'string', 2, 'gsub')
  if type(replacement) ~= 'table' and type(replacement) ~= 'function' then
    checkArgument(replacement, 'string', 3, 'gsub')
  end
  -- Lua 5.2 reads a negative count as a huge one.
  if not maxCount or maxCount < 0 then
    maxCount = math.huge
  end
  -- An anchored pattern can match only once.
  if sub(pattern, 1, 1) == '^' and maxCount > 1 then
    maxCount = 1
  end

  local pieces = {}
  local count = 0
  local copiedUpTo = 0
  local start = 1

  -- Takes the results of `find`, and appends the text before the match and the replacement. Returns
  -- whether there was a match.
  local function replaceMatch(first, last, ...)
    if not first then
      return false
    end
    pieces[2 * count + 1] = sub(text, copiedUpTo + 1, first - 1)
    pieces[2 * count + 2] =
      replacementText(replacement, sub(text, first, last), capturesOrMatch(text, first, last, ...))
    count = count + 1
    copiedUpTo = last
    -- An empty match ends before it starts, and must still move the search on.
    start = (last >= first and last or first) + 1
    return true
  end

  while count < maxCount do
    if not replaceMatch(find(text, pattern, start, false)) then
      break
    end
  end
  return concat(pieces) .. sub(text, copiedUpTo + 1), count
end
