-- Converts values to and from JSON and Lua literals. The game has its encoders in common/utils.lua.

local mock = ...
local pairs = pairs
local type = type
local tostring = tostring
local concat = table.concat

local ESCAPES = { ['\\'] = '\\\\', ['"'] = '\\"', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t' }

local function quote(text)
  return '"' .. text:gsub('[\\"\n\r\t]', ESCAPES) .. '"'
end

-- Returns whether the keys of `object` are 1 to n. An empty table does not count as a list.
local function isList(object)
  local count = 0
  for _ in next, object do
    count = count + 1
  end
  for index = 1, count do
    if rawget(object, index) == nil then
      return false
    end
  end
  return count > 0
end

-- Calls `encodeEntry(key, value)` in the order of the keys, and joins the results with commas.
local function joinEntries(object, encodeEntry)
  local pieces = {}
  for key, value in pairs(object) do
    pieces[#pieces + 1] = encodeEntry(key, value)
  end
  return concat(pieces, ',')
end

local function toJson(value)
  local valueType = type(value)
  if valueType == 'string' then
    return quote(value)
  end
  if valueType == 'boolean' then
    return tostring(value)
  end
  if valueType == 'number' then
    local isFinite = value - value == 0
    -- The game's `jsonEncode` writes even a positive infinity as -9e999 (common/utils.lua).
    return isFinite and tostring(value) or '-9e999'
  end
  if valueType ~= 'table' then
    return 'null'
  end

  if mock.isVectorOrQuaternion(value) then
    local wMember = value.w and (',"w":%.10g'):format(value.w) or ''
    return ('{"x":%.10g,"y":%.10g,"z":%.10g%s}'):format(value.x, value.y, value.z, wMember)
  end
  if isList(value) then
    local function encodeItem(_, item)
      return toJson(item)
    end
    return '[' .. joinEntries(value, encodeItem) .. ']'
  end
  local function encodeMember(key, item)
    return quote(tostring(key)) .. ':' .. toJson(item)
  end
  return '{' .. joinEntries(value, encodeMember) .. '}'
end

-- Returns a Lua expression for `value`. A function or a coroutine becomes `nil`.
local function toLiteral(value)
  local valueType = type(value)
  if valueType == 'string' then
    return quote(value)
  end
  -- Only for an infinity or a NaN is the difference from itself not 0.
  if valueType == 'number' and value - value ~= 0 then
    if value ~= value then
      return '0/0'
    end
    return value > 0 and '1/0' or '-1/0'
  end
  if valueType == 'number' or valueType == 'boolean' or mock.isVectorOrQuaternion(value) then
    return tostring(value)
  end
  if valueType ~= 'table' then
    return 'nil'
  end

  local omitsKeys = isList(value)
  local function encodeEntry(key, item)
    local prefix = omitsKeys and '' or '[' .. toLiteral(key) .. ']='
    return prefix .. toLiteral(item)
  end
  return '{' .. joinEntries(value, encodeEntry) .. '}'
end

jsonEncode = toJson
jsonEncodePretty = toJson
serialize = toLiteral
dumps = toLiteral

function jsonDecode(text)
  return mock.ask { type = 'DecodeJson', text = text }.value
end

function deserialize(text)
  return text and assert(load('return ' .. text))()
end
