-- Writes values as JSON and as Lua literals, like the encoders of the game's common/utils.lua.

local mock = ...
local pairs = pairs
local type = type
local tostring = tostring
local rawget = rawget
local concat = table.concat

local ESCAPES = { ['\\'] = '\\\\', ['"'] = '\\"', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t' }

local function quote(text)
  return '"' .. text:gsub('[\\"\n\r\t]', ESCAPES) .. '"'
end

local function isFinite(number)
  return number - number == 0
end

-- The game writes a NaN as a negative infinity.
local function infinityText(number)
  return number > 0 and '9e999' or '-9e999'
end

-- Returns whether the keys of `object` start at 1, and all lie within its length.
local function isList(object)
  local length = rawlen(object)
  for key in next, object do
    if type(key) ~= 'number' or key < 1 or key > length or key % 1 ~= 0 then
      return false
    end
  end
  return rawget(object, 1) ~= nil
end

-- Returns the JSON of anything but a number or a table.
local function simpleJson(value)
  local valueType = type(value)
  if valueType == 'string' then
    return quote(value)
  elseif valueType == 'boolean' then
    return tostring(value)
  elseif valueType == 'cdata' then
    local wMember = rawget(value, 'w') and (',"w":%.10g'):format(value.w) or ''
    return ('{"x":%.10g,"y":%.10g,"z":%.10g%s}'):format(value.x, value.y, value.z, wMember)
  end
  return 'null'
end

local function keyJson(key)
  if type(key) ~= 'string' and type(key) ~= 'number' then
    error(('a key of JSON must be a string or a number, not a %s'):format(type(key)), 0)
  end
  local text = tostring(key)
  local quoted = quote(text)
  -- Older releases do not escape keys.
  if #quoted > #text + 2 and not mock.hasNewerHelpers() then
    return '"' .. text .. '"'
  end
  return quoted
end

local function toJson(value)
  if type(value) == 'number' then
    if isFinite(value) then
      return tostring(value)
    end
    -- Older releases write even a positive infinity as a negative one.
    return mock.hasNewerHelpers() and infinityText(value) or '-9e999'
  elseif type(value) ~= 'table' then
    return simpleJson(value)
  end

  local pieces = {}
  if isList(value) then
    for index = 1, rawlen(value) do
      pieces[index] = toJson(rawget(value, index))
    end
    return '[' .. concat(pieces, ',') .. ']'
  end
  for key, item in pairs(value) do
    pieces[#pieces + 1] = keyJson(key) .. ':' .. toJson(item)
  end
  return '{' .. concat(pieces, ',') .. '}'
end

jsonEncode = toJson

function jsonEncodePrefix(prefix, value, suffix)
  return prefix .. toJson(value) .. (suffix or '')
end

local function prettyNumber(number, decimals)
  if not isFinite(number) then
    return infinityText(number)
  elseif decimals == nil then
    return (mock.hasNewerHelpers() and '%.14g' or '%.10g'):format(number)
  elseif number % 1 == 0 then
    return ('%d'):format(number)
  end
  return ('%.' .. decimals .. 'f'):format(number)
end

local function toPrettyJson(value, level, decimals)
  if type(value) == 'number' then
    return prettyNumber(value, decimals)
  elseif type(value) ~= 'table' then
    return simpleJson(value)
  elseif next(value) == nil then
    return '{}'
  end

  level = level or 1
  local lines = {}
  local opening, closing = '{', '}'
  if isList(value) then
    opening, closing = '[', ']'
    for index = 1, rawlen(value) do
      lines[index] = toPrettyJson(rawget(value, index), level + 1, decimals)
    end
  else
    for index, key in ipairs(tableKeysSorted(value)) do
      lines[index] = quote(tostring(key)) .. ':' .. toPrettyJson(value[key], level + 1, decimals)
    end
  end
  local lineStart = '\n' .. ('  '):rep(level)
  local lastLine = '\n' .. ('  '):rep(level - 1) .. closing
  return opening .. lineStart .. concat(lines, ',' .. lineStart) .. lastLine
end

jsonEncodePretty = toPrettyJson

-- Returns a Lua expression for `value`. A table can stay out by the field `_noSerialize`, or name
-- the keys to keep in the set `_serialize`.
local function toLiteral(value)
  local valueType = type(value)
  if valueType == 'string' then
    return ('%q'):format(value)
  elseif valueType == 'number' then
    return isFinite(value) and ('%.10g'):format(value) or infinityText(value)
  elseif valueType == 'boolean' or valueType == 'cdata' then
    return tostring(value)
  elseif valueType ~= 'table' or rawget(value, '_noSerialize') then
    return 'nil'
  end

  local keptKeys = rawget(value, '_serialize')
  local pieces = {}
  local nextIndex = 1
  for key, item in pairs(value) do
    local keyText = type(key) == 'string' and toLiteral(key) or tostring(key)
    if keptKeys ~= nil then
      if type(keptKeys) ~= 'table' or keptKeys[key] then
        pieces[#pieces + 1] = keyText .. ';' .. toLiteral(item) .. ','
      end
    elseif key == nextIndex then
      pieces[#pieces + 1] = toLiteral(item)
      nextIndex = nextIndex + 1
    else
      pieces[#pieces + 1] = '[' .. keyText .. ']=' .. toLiteral(item)
    end
  end
  if keptKeys ~= nil then
    return '_kv{' .. concat(pieces) .. '}'
  end
  return '{' .. concat(pieces, ',') .. '}'
end

serialize = toLiteral

-- Makes a table of a list in which keys and values take turns.
function _kv(list)
  local object = {}
  for index = 2, #list + 1, 2 do
    object[list[index - 1]] = list[index]
  end
  return object
end

function deserialize(text)
  return text and assert(load('return ' .. text))()
end
