-- Replaces `string.format` and `string.rep`, so that the meter counts their work, and makes
-- `tostring` give the same text in every run.

local mock = ...
local charge = mock.charge
local type = type
local select = select
local unpack = table.unpack
local rep = string.rep
local format = string.format
local stockTostring = tostring
local getmetatable = getmetatable

local UNITS_PER_FORMAT_ARGUMENT = 10

-- The types that `tostring` shows with an address.
local HAS_ADDRESS = { table = true, ['function'] = true, thread = true }
-- Real addresses differ between runs, so a value gets a serial number when it is first shown.
local addresses = setmetatable({}, { __mode = 'k' })
local lastAddress = 0

local function tostring(value)
  local valueType = type(value)
  -- The C library may print a NaN as `-nan`.
  if valueType == 'number' and value ~= value then
    return 'nan'
  end
  local metatable = valueType == 'table' and getmetatable(value)
  local hasOwnText = type(metatable) == 'table' and metatable.__tostring
  if not HAS_ADDRESS[valueType] or hasOwnText or metatable == mock.STRUCT_METATABLE then
    return stockTostring(value)
  end

  if not addresses[value] then
    lastAddress = lastAddress + 64
    addresses[value] = lastAddress
  end
  return format('%s: 0x7f%010x', valueType, addresses[value])
end
_G.tostring = tostring

-- Turns objects into text first. Lua's own `format` calls `__tostring` with a large buffer on the
-- C stack, so nested calls would overflow that stack.
function string.format(...)
  local count = select('#', ...)
  local arguments = { ... }
  for index = 2, count do
    if HAS_ADDRESS[type(arguments[index])] then
      arguments[index] = tostring(arguments[index])
    end
  end
  charge(UNITS_PER_FORMAT_ARGUMENT * count)
  return format(unpack(arguments, 1, count))
end

function string.rep(text, count, separator)
  -- Lua's own `rep` would loop `count` times to build an empty string.
  if text == '' and (separator or '') == '' then
    return ''
  end
  charge((tonumber(count) or 0) / 2)
  return rep(text, count, separator)
end
