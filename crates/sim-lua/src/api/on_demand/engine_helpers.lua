-- The general helpers of the game engine's state (ge/ge_utils.lua).

local mock = ...

-- Objects and vehicles

-- Returns nil, and not an empty list, if the class has no object.
function getObjectsByClass(class)
  local objects = {}
  for index, found in ipairs(mock.ask { type = 'FindObjectsClass', class = class }.objects) do
    objects[index] = scenetree.findObjectById(found.id)
  end
  return objects[1] and objects
end

function getObjectByClass(class)
  local objects = getObjectsByClass(class)
  return objects and objects[1]
end

function generateObjectNameForClass(class, prefix)
  local highestId = 0
  for _, object in ipairs(getObjectsByClass(class) or {}) do
    highestId = math.max(highestId, object:getId())
  end
  return prefix .. highestId + 1
end

function deleteObject(name)
  local object = scenetree.findObject(name)
  if object then
    object:delete()
  end
end

function getSceneWaypointRadius(waypoint)
  return math.max(waypoint:getScale():xyz())
end

-- All of the mock's vehicles are active, and it keeps no list that could be out of date.
vehiclesIterator = activeVehiclesIterator
invalidateVehicleCache = nop
invalidatePlayerVehicles = nop

function checkVehicleProperty(id, name, value)
  local vehicle = scenetree.findObjectById(id)
  return vehicle and vehicle[name] == value
end

function setVehicleProperty(id, name, value)
  local vehicle = scenetree.findObjectById(id)
  if vehicle then
    vehicle[name] = value
  end
end

function vehicleSetPositionRotation(id, ...)
  local vehicle = be:getObjectByID(id)
  if vehicle then
    vehicle:setPositionRotation(...)
  else
    log('E', 'vehicleSetPositionRotation', 'there is no vehicle', id)
  end
end

-- Calls the named function of the vehicle with the id and the distance of its nearest neighbour,
-- or with -1 twice.
function getClosestVehicle(id, callbackName)
  local vehicle = be:getObjectByID(id)
  if not vehicle then
    return
  end
  local position = vehicle:getPosition()
  local nearestId, nearestMetres = -1, -1
  for otherId, other in activeVehiclesIterator() do
    local metres = position:distance(other:getPosition())
    if otherId ~= id and (nearestId == -1 or metres < nearestMetres) then
      nearestId, nearestMetres = otherId, metres
    end
  end
  vehicle:queueLuaCommand(('%s(%d,%s)'):format(callbackName, nearestId, nearestMetres))
end

-- Has a vehicle evaluate `expression`, and calls the named function of the game engine with the
-- value and the further arguments.
function queueCallbackInVehicle(vehicle, callbackName, expression, ...)
  if not (vehicle and callbackName and expression) then
    log('E', 'queueCallbackInVehicle', 'an argument is missing')
    return
  end
  local arguments = ('serialize{%s, unpack(%s)}'):format(expression, serialize { ... })
  local call = (' %s(unpack(values, 1, table.maxn(values)))'):format(callbackName)
  local template = "obj:queueGameEngineLua('local values = ' .. %s .. %q)"
  vehicle:queueLuaCommand(template:format(arguments, call))
end

local function withVehicleKeys(valuesByKey, findVehicle, keyOf)
  local converted = {}
  for key, value in pairs(valuesByKey) do
    local vehicle = findVehicle(key)
    if vehicle then
      converted[vehicle[keyOf](vehicle)] = value
    end
  end
  return converted
end

function convertVehicleIdKeysToVehicleNameKeys(valuesById)
  if type(valuesById) ~= 'table' then
    return nil
  end
  return withVehicleKeys(valuesById, getObjectByID, 'getName')
end

function convertVehicleNameKeysToVehicleIdKeys(valuesByName)
  valuesByName = type(valuesByName) == 'table' and valuesByName or {}
  return withVehicleKeys(valuesByName, scenetree.findObject, 'getId')
end

castRay = Engine.castRay

-- Paints

local FINISH_NAMES = { 'metallic', 'roughness', 'clearcoat', 'clearcoatRoughness' }
local DEFAULT_FINISH = { 0.2, 0.5, 0.8, 0 }

function validateVehiclePaint(paint)
  paint = type(paint) == 'table' and paint or {}
  paint.baseColor = paint.baseColor or { 1, 1, 1, 1 }
  for index, name in ipairs(FINISH_NAMES) do
    paint[name] = paint[name] or DEFAULT_FINISH[index]
  end
  return paint
end

-- The finish may be a list, or have named members.
function createVehiclePaint(baseColor, finish)
  local paint = {}
  if baseColor and baseColor.x then
    paint.baseColor = { baseColor.x, baseColor.y, baseColor.z, baseColor.w }
  end
  if type(finish) == 'table' then
    for index, name in ipairs(FINISH_NAMES) do
      paint[name] = finish[name] or tonumber(finish[index])
    end
  end
  return validateVehiclePaint(paint)
end

function convertVehicleColorsToPaints(colors)
  local paints = {}
  for index = 1, tableSize(colors) do
    local channels = colors[index]
    local baseColor = { x = channels[1], y = channels[2], z = channels[3], w = channels[4] }
    paints[index] = createVehiclePaint(baseColor)
  end
  return paints
end

-- The finish follows the four channels in the list.
function vehicleMetallicPaintDataFromColor(numbers)
  numbers = type(numbers) == 'table' and numbers or {}
  local finish = {}
  for index, default in ipairs(DEFAULT_FINISH) do
    finish[index] = tonumber(numbers[4 + index]) or default
  end
  return unpack(finish)
end

function vehicleMetallicPaintString(metallic, roughness, clearcoat, clearcoatRoughness)
  return ('%s %s %s %s'):format(metallic, roughness, clearcoat, clearcoatRoughness)
end

function validateVehicleDataColor(value)
  local TEMPLATE = '%.2f %.2f %.2f %.2f'
  if type(value) == 'string' then
    return TEMPLATE:format(unpack(value:split()))
  elseif type(value) == 'table' then
    return TEMPLATE:format(value[1] or 1, value[2] or 1, value[3] or 1, value[4] or 1)
  end
  return value or '1 1 1 1'
end

-- Text

function replace_char(position, text, replacement)
  return text:sub(1, position - 1) .. replacement .. text:sub(position + 1)
end

function escape_magic(text)
  assert(type(text) == 'string', 'escape_magic takes a string')
  local escaped = text:gsub('[][().+*?^$%%-]', '%%%0')
  return escaped
end

-- `separators` is the inside of a pattern's set.
function stringToTable(text, separators)
  return string.split(text, '[^' .. (separators or '%s') .. ']+')
end

function spaceSeparated4Values(a, b, c, d)
  return table.concat({ a, b, c, d }, ' ')
end

-- Chance and time

function randomASCIIString(length)
  local ALPHABET = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'
  local characters = {}
  for index = 1, length do
    local chosen = math.random(#ALPHABET)
    characters[index] = ALPHABET:sub(chosen, chosen)
  end
  return table.concat(characters)
end

function tableChooseRandomKey(object)
  local keys = tableKeys(object or {})
  return keys[math.random(#keys)]
end

-- Returns an object whose `update(seconds)` is true `rate` times a second.
function newFPSLimiter(rate)
  local period = 1 / rate
  local function update(limiter, seconds)
    limiter.time = limiter.time + seconds
    local isDue = limiter.time > period
    if isDue then
      limiter.time = limiter.time % period
    end
    return isDue
  end
  return setmetatable({ time = 0 }, { __index = { update = update } })
end
