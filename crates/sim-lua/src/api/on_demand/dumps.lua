-- `dumps` and its kin, which lay values out for people as the game's common/utils.lua does.
--
-- A table's list part goes on one line, and each other key on a line of its own. A table that
-- occurs twice gets a number, by which the later mentions name it.

local mock = ...
local type = type
local next = next
local concat = table.concat

local NAMED_ESCAPES = {
  ['\a'] = '\\a',
  ['\b'] = '\\b',
  ['\f'] = '\\f',
  ['\n'] = '\\n',
  ['\r'] = '\\r',
  ['\t'] = '\\t',
  ['\v'] = '\\v',
  ['\\'] = '\\\\',
}

local function quote(text)
  local escaped = text:gsub('([\0-\31\\])(%d?)', function(character, digit)
    -- A numeric escape is padded if a digit follows it.
    local template = digit == '' and '\\%d' or '\\%03d'
    return (NAMED_ESCAPES[character] or template:format(character:byte())) .. digit
  end)
  if escaped:find('"', 1, true) and not escaped:find("'", 1, true) then
    return "'" .. escaped .. "'"
  end
  return '"' .. escaped:gsub('"', '\\"') .. '"'
end

-- Returns the metatable that the table would have in the game, if any.
local function visibleMetatable(object)
  local metatable = getmetatable(object)
  if type(metatable) == 'table' and not rawget(metatable, 'isOfTheMock') then
    return metatable
  end
end

local function countMentions(value, counts)
  if type(value) == 'table' then
    counts[value] = (counts[value] or 0) + 1
    if counts[value] == 1 then
      for key, item in next, value do
        countMentions(key, counts)
        countMentions(item, counts)
      end
      countMentions(visibleMetatable(value), counts)
    end
  end
  return counts
end

local function describe(root, maxDepth)
  local mentionCounts = countMentions(root, {})
  -- Tables, functions and coroutines are each numbered from 1.
  local numbers = {}
  local lastNumbers = {}

  local function numberOf(value)
    if not numbers[value] then
      lastNumbers[type(value)] = (lastNumbers[type(value)] or 0) + 1
      numbers[value] = lastNumbers[type(value)]
    end
    return numbers[value]
  end

  local show

  local function showTable(object, depth)
    local label = mentionCounts[object] > 1 and '<' .. numberOf(object) .. '>' or ''
    local pieces = {}
    while rawget(object, #pieces + 1) ~= nil do
      pieces[#pieces + 1] = ' ' .. show(rawget(object, #pieces + 1), depth + 1)
    end
    local listLength = #pieces

    local function addLine(keyText, value)
      local indent = ('  '):rep(depth + 1)
      pieces[#pieces + 1] = '\n' .. indent .. keyText .. ' = ' .. show(value, depth + 1)
    end
    for _, key in ipairs(mock.sortedKeys(object)) do
      if type(key) == 'string' and key:find('^[%a_][%w_]*$') then
        addLine(key, rawget(object, key))
      elseif type(key) ~= 'number' or key < 1 or key > listLength or key % 1 ~= 0 then
        addLine('[' .. show(key, depth + 1) .. ']', rawget(object, key))
      end
    end
    if visibleMetatable(object) then
      addLine('<metatable>', visibleMetatable(object))
    end

    local ending = listLength > 0 and ' }' or '}'
    if #pieces > listLength then
      ending = '\n' .. ('  '):rep(depth) .. '}'
    end
    return label .. '{' .. concat(pieces, ',') .. ending
  end

  function show(value, depth)
    local valueType = type(value)
    if valueType == 'string' then
      return quote(value)
    elseif valueType == 'table' and not numbers[value] then
      return depth < maxDepth and showTable(value, depth) or '{...}'
    elseif valueType == 'table' or valueType == 'function' or valueType == 'thread' then
      return ('<%s %d>'):format(valueType, numberOf(value))
    end
    return tostring(value)
  end

  return show(root, 0)
end

-- Arguments that are nil at the end are left out, so `dumps(nil)` is empty.
function dumps(...)
  local values = { ... }
  local pieces = {}
  for index = 1, table.maxn(values) do
    pieces[index] = describe(values[index], math.huge)
  end
  return concat(pieces, ', ')
end

function dumpsz(value, maxDepth)
  return describe(value, maxDepth or math.huge)
end

function dump(...)
  print(dumps(...))
end

function dumpz(value, maxDepth)
  print(dumpsz(value, maxDepth))
end

function dumpNotNil(value)
  if value ~= nil then
    dump(value)
  end
end
