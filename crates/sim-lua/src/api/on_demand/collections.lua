-- The helpers for tables of the game's common/utils.lua.

local mock = ...
local type = type
local pairs = pairs
local ipairs = ipairs
local next = next

-- Sizes and shapes

function tableSize(object)
  local count = 0
  if type(object) == 'table' then
    for _ in next, object do
      count = count + 1
    end
  end
  return count
end

function tableIsEmpty(object)
  return type(object) ~= 'table' or next(object) == nil
end

-- The game asks whether the first key is not 1. In LuaJIT the key 0 comes before the key 1.
function tableIsDict(object)
  return type(object) == 'table' and (rawget(object, 1) == nil or rawget(object, 0) ~= nil)
end

-- Older releases overlook holes.
function tableIsArraySlow(object)
  local length = #object
  local count = 0
  for key in next, object do
    if type(key) ~= 'number' or key < 1 or key > length then
      return false
    end
    count = count + 1
  end
  return count == length or not mock.hasNewerHelpers()
end

function tableDepth(object, knownDepths)
  if type(object) ~= 'table' then
    return 0
  end
  knownDepths = knownDepths or {}
  local function depthOf(child)
    if type(child) ~= 'table' then
      return 0
    end
    knownDepths[child] = knownDepths[child] or tableDepth(child, knownDepths)
    return knownDepths[child]
  end

  local deepest = 0
  for key, value in next, object do
    deepest = math.max(deepest, depthOf(key), depthOf(value))
  end
  return deepest + 1
end

-- Keys and values

local function keysOf(object, target)
  local keys = target or {}
  local count = 0
  for key in pairs(object) do
    count = count + 1
    keys[count] = key
  end
  return keys
end

-- Orders values of mixed types by the names of their types first. True comes before false.
local function isBefore(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == 'boolean' then
    return a and not b
  elseif type(a) == 'number' then
    return a < b
  end
  return tostring(a) < tostring(b)
end

local function sortedKeysOf(object, target, comparison)
  local keys = keysOf(object, target)
  table.sort(keys, comparison or isBefore)
  return keys
end

local function valueSet(object, target)
  local set = target or {}
  for _, value in pairs(object) do
    set[value] = 1
  end
  return set
end

local function findKey(object, wanted)
  for key, value in pairs(object) do
    if value == wanted then
      return key
    end
  end
end

tableKeys = keysOf
tableValuesAsLookupDict = valueSet
tableFindKey = findKey

function tableKeysSorted(object, target)
  return sortedKeysOf(object, target)
end

function tableContains(object, wanted)
  return findKey(object, wanted) ~= nil
end

function tableContainsCaseInsensitive(object, wanted)
  wanted = string.lower(wanted)
  for _, value in pairs(object) do
    if string.lower(value) == wanted then
      return true
    end
  end
  return false
end

-- Returns the key after `lastKey`, or the first key after the last or an unknown one.
function tableRoundRobinKey(object, lastKey)
  local keys = keysOf(object)
  local index = lastKey ~= nil and object[lastKey] and findKey(keys, lastKey)
  return index and keys[index + 1] or keys[1]
end

-- Copies and merges

local function merge(target, source)
  for key, value in pairs(source) do
    target[key] = value
  end
  return target
end

tableMerge = merge

function tableMergeRecursive(target, source)
  for key, value in pairs(source) do
    if type(value) == 'table' and type(target[key]) == 'table' then
      tableMergeRecursive(target[key], value)
    else
      target[key] = value
    end
  end
  return target
end

function shallowcopy(value)
  return type(value) == 'table' and merge({}, value) or value
end

function tableReadOnly(object)
  local function refuseWrite(_, key, value)
    error(('Attempt to modify read-only table entry: %s = %s'):format(key, value))
  end
  return setmetatable({}, { __index = object, __newindex = refuseWrite, __metatable = false })
end

-- Lists. Those of the functions that end in `C` start at the index 0.

function tableSizeC(list)
  return list[0] == nil and #list or #list + 1
end

function tableEndC(list)
  return next(list) == nil and 0 or #list + 1
end

function tableInsertC(list, value)
  list[list[0] == nil and 0 or #list + 1] = value
end

-- The source may start at the index 0.
function arrayConcat(target, source)
  local first = source[0] == nil and 1 or 0
  return table.move(source, first, #source, #target + 1, target)
end

function arrayFindValueIndex(list, wanted)
  for index = 1, #list do
    if list[index] == wanted then
      return index
    end
  end
  return false
end

function arrayReverse(list)
  local length = #list
  for index = 1, length / 2 do
    local mirror = length + 1 - index
    list[index], list[mirror] = list[mirror], list[index]
  end
  return list
end

local function shuffle(list)
  for last = #list, 2, -1 do
    local chosen = math.random(last)
    list[last], list[chosen] = list[chosen], list[last]
  end
  return list
end

arrayShuffle = shuffle

-- Sets, which the game keeps as lists

function setEqual(one, other)
  local members = valueSet(one)
  for _, value in ipairs(other) do
    if not members[value] then
      return false
    end
  end
  return #one == #other
end

function setUnion(target, source)
  local members = valueSet(target)
  for _, value in ipairs(source) do
    if not members[value] then
      members[value] = 1
      target[#target + 1] = value
    end
  end
  return target
end

-- The last item takes the place of each removed one.
function setDifference(target, unwanted)
  local members = valueSet(unwanted)
  for index = #target, 1, -1 do
    if members[target[index]] then
      target[index] = target[#target]
      target[#target] = nil
    end
  end
  return target
end

-- Iterators. The game's second argument is a table to reuse, which only saves garbage.

local function iterate(object, keys)
  local index = 0
  return function()
    repeat
      index = index + 1
    until keys[index] == nil or object[keys[index]] ~= nil
    if keys[index] ~= nil then
      return keys[index], object[keys[index]]
    end
  end
end

function sortedPairs(object, _, comparison)
  return iterate(object, sortedKeysOf(object, nil, comparison))
end

function shuffledPairs(object)
  return iterate(object, shuffle(keysOf(object)))
end

-- Shared tables. Flattening replaces each further mention of a table with the path of its first.

local LINK_PREFIX = '>#>'

function flattenTable(root)
  if type(root) ~= 'table' then
    return nil
  end
  local links = {}
  local function visit(object, link)
    for _, key in ipairs(sortedKeysOf(object)) do
      local child = object[key]
      if links[child] then
        object[key] = links[child]
      elseif type(child) == 'table' then
        links[child] = link .. '/' .. tostring(key)
        visit(child, links[child])
      end
    end
  end
  visit(root, LINK_PREFIX)
  return root
end

function unflattenTable(root)
  if type(root) ~= 'table' then
    return nil
  end
  local tablesByLink = {}
  local function visit(object, link)
    for _, key in ipairs(sortedKeysOf(object)) do
      local child = object[key]
      if tablesByLink[child] then
        object[key] = tablesByLink[child]
      elseif type(child) == 'table' then
        local childLink = link .. '/' .. tostring(key)
        tablesByLink[childLink] = child
        visit(child, childLink)
      end
    end
  end
  visit(root, LINK_PREFIX)
  return root
end

-- Returns true, or false and the cause. A type such as `optional:number` also admits nil.
function checkTableDataTypes(values, expectedTypes)
  if #values > #expectedTypes then
    return false, ('there are %d values for %d types'):format(#values, #expectedTypes)
  end
  for index, expected in ipairs(expectedTypes) do
    local optionalType = expected:match('^optional:(.*)')
    local actual = type(values[index])
    if actual ~= (optionalType or expected) and not (optionalType and actual == 'nil') then
      return false, ('value %d has the type %q instead of %q'):format(index, actual, expected)
    end
  end
  return true
end
