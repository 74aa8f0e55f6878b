-- Replaces the string functions whose work has to be counted, and makes `tostring` give the same text in every run.
local mock = ...
local charge, search, expect = mock.charge, mock.search, mock.expect
local type, error, select, floor, concat, unpack = type, error, select, math.floor, table.concat, table.unpack
local sub, rep, format, stockTostring, stockGetmetatable = string.sub, string.rep, string.format, tostring, getmetatable

local addresses, lastAddress = setmetatable({}, { __mode = 'k' }), 0
local HAS_ADDRESS = { table = true, ['function'] = true, thread = true }

local function tostring(value)
  local kind = type(value)
  if kind == 'number' and value ~= value then return 'nan' end
  local metatable = kind == 'table' and stockGetmetatable(value)
  if not HAS_ADDRESS[kind] or (type(metatable) == 'table' and metatable.__tostring) then return stockTostring(value) end
  if not addresses[value] then
    lastAddress = lastAddress + 64
    addresses[value] = lastAddress
  end
  return format('%s: 0x7f%010x', kind, addresses[value])
end
_G.tostring = tostring

-- Lua's own `format` calls `__tostring` with a large buffer on the C stack, so nested calls would overflow that stack.
function string.format(...)
  local count, arguments = select('#', ...), { ... }
  for index = 2, count do
    if HAS_ADDRESS[type(arguments[index])] then arguments[index] = tostring(arguments[index]) end
  end
  charge(10 * count)
  return format(unpack(arguments, 1, count))
end

function string.rep(text, count, separator)
  if text == '' and (separator or '') == '' then return '' end
  charge((tonumber(count) or 0) / 2)
  return rep(text, count, separator)
end

local function raiseIfMalformed(first, ...)
  if first == false then error((...), 0) end
  return first, ...
end

local function find(text, pattern, start, isPlain)
  text, start = text .. '', floor(start or 1)
  if start < 0 then start = #text + start + 1 end
  if start > #text + 1 then return nil end
  return raiseIfMalformed(search(text, pattern, start >= 1 and start or 1, isPlain))
end

-- Takes the results of `find`, and returns the captures, or the whole match if the pattern has none.
local function capturesOrMatch(text, first, last, ...)
  if first == nil then return nil end
  if select('#', ...) == 0 then return sub(text, first, last) end
  return ...
end

function string.find(text, pattern, start, isPlain)
  expect(text, 'string', 1, 'find')
  expect(pattern, 'string', 2, 'find')
  return find(text, pattern, start, not not isPlain or not search(pattern, '[$^*+?.([%%-]', 1, false))
end

function string.match(text, pattern, start)
  expect(text, 'string', 1, 'match')
  expect(pattern, 'string', 2, 'match')
  return capturesOrMatch(text, find(text, pattern, start, false))
end

function string.gmatch(text, pattern)
  expect(text, 'string', 1, 'gmatch')
  expect(pattern, 'string', 2, 'gmatch')
  if sub(pattern, 1, 1) == '^' then pattern = '%' .. pattern end
  local start = 1
  local function advance(first, last, ...)
    if first then start = (last >= first and last or first) + 1 end
    return capturesOrMatch(text, first, last, ...)
  end
  return function() return advance(find(text, pattern, start, false)) end
end

local function expandTemplate(template, whole, ...)
  local pieces, start = {}, 1
  for at in function() return (find(template, '%', start, true)) end do
    local letter = sub(template, at + 1, at + 1)
    local number = tonumber(letter)
    local piece = number == 0 and whole or number and (select(number, ...)) or not number and letter
    if not piece then error('invalid capture index', 0) end
    pieces[#pieces + 1], start = sub(template, start, at - 1) .. piece, at + 2
  end
  return concat(pieces) .. sub(template, start)
end

local function replacement(by, whole, ...)
  local kind = type(by)
  if kind == 'string' or kind == 'number' then return expandTemplate(by .. '', whole, ...) end
  local value
  if kind == 'table' then value = by[(...)] else value = by(...) end
  if value and type(value) ~= 'string' and type(value) ~= 'number' then
    error('invalid replacement value (a ' .. type(value) .. ')', 0)
  end
  return value or whole
end

function string.gsub(text, pattern, by, most)
  expect(text, 'string', 1, 'gsub')
  expect(pattern, 'string', 2, 'gsub')
  if type(by) ~= 'table' and type(by) ~= 'function' then expect(by, 'string', 3, 'gsub') end
  -- Lua 5.2 reads a negative count as a huge one.
  most = (most or -1) < 0 and math.huge or most
  if sub(pattern, 1, 1) == '^' and most > 1 then most = 1 end
  local pieces, count, copied, start = {}, 0, 0, 1
  local function replace(first, last, ...)
    if not first then return false end
    pieces[2 * count + 1] = sub(text, copied + 1, first - 1)
    pieces[2 * count + 2] = replacement(by, sub(text, first, last), capturesOrMatch(text, first, last, ...))
    count, copied, start = count + 1, last, (last >= first and last or first) + 1
    return true
  end
  while count < most and replace(find(text, pattern, start, false)) do end
  return concat(pieces) .. sub(text, copied + 1), count
end
