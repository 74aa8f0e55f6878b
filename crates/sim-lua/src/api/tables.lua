-- Replaces the functions of `table`, so that the meter counts their work.
--
-- Like LuaJIT's, these functions ignore `__len`, so a list cannot claim to have a billion items.

local mock = ...
local charge = mock.charge
local checkArgument = mock.checkArgument
local error = error
local select = select
local rawget = rawget
local rawset = rawset
local rawlen = rawlen
local floor = math.floor
local concat = table.concat
local sort = table.sort
local stockUnpack = table.unpack

local UNITS_PER_JOINED_ITEM = 2
local MAX_UNPACKED_ITEMS = 8000

function table.insert(list, ...)
  checkArgument(list, 'table', 1, 'insert')
  local argumentCount = select('#', ...)
  local length = rawlen(list)
  if argumentCount == 1 then
    rawset(list, length + 1, (...))
    return
  end
  if argumentCount ~= 2 then
    error("wrong number of arguments to 'insert'", 2)
  end

  local position, value = ...
  position = floor(position)
  for index = length, position, -1 do
    rawset(list, index + 1, rawget(list, index))
  end
  rawset(list, position, value)
end

function table.remove(list, position)
  checkArgument(list, 'table', 1, 'remove')
  local length = rawlen(list)
  position = floor(position or length)
  if position < 1 or position > length then
    return
  end

  local removed = rawget(list, position)
  for index = position, length do
    rawset(list, index, rawget(list, index + 1))
  end
  return removed
end

function table.concat(list, separator, first, last)
  checkArgument(list, 'table', 1, 'concat')
  charge(UNITS_PER_JOINED_ITEM * ((last or rawlen(list)) - (first or 1)))
  return concat(list, separator, first, last or rawlen(list))
end

function table.sort(list, isBefore)
  checkArgument(list, 'table', 1, 'sort')
  local copy = {}
  for index = 1, rawlen(list) do
    copy[index] = rawget(list, index)
  end

  isBefore = isBefore or function(left, right)
    return left < right
  end
  -- `isBefore` may be a C function. The wrapper runs as Lua, so the meter counts each comparison.
  sort(copy, function(left, right)
    return (isBefore(left, right))
  end)

  for index = 1, #copy do
    rawset(list, index, copy[index])
  end
end

function table.unpack(list, first, last)
  checkArgument(list, 'table', 1, 'unpack')
  first = first or 1
  last = last or rawlen(list)
  if last - first >= MAX_UNPACKED_ITEMS then
    error('too many results to unpack', 2)
  end
  return stockUnpack(list, first, last)
end
