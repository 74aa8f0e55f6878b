-- The game engine's objects and vehicles. Lua sees each as a proxy: a table whose methods send requests about its id.
local mock = ...
local ask = mock.ask
local proxyIds, proxies = setmetatable({}, { __mode = 'k' }), setmetatable({}, { __mode = 'v' })

local function inspect(object)
  local id = proxyIds[object] or error('call the method with a colon', 3)
  return ask { type = 'Inspect', name = id }.object or error('the object has been deleted', 3)
end

local Object = mock.getters(inspect)
local Vehicle = setmetatable({}, { __index = Object })

-- A chunk may keep its own values in an object. Writing one of the game's fields would change the object in the game.
local PLACING_FIELDS = { position = true, rotation = true, scale = true, hidden = true }

local function writeField(object, key, value)
  if PLACING_FIELDS[key] or Object.getField(object, key) then
    mock.notice(("Lua writes the field '%s' of an object, which has no effect"):format(key))
  end
  rawset(object, key, value)
end

local function findProxy(name)
  local isName = type(name) == 'string' or type(name) == 'number'
  local found = isName and ask { type = 'Inspect', name = name }.object
  if not found then return nil end
  local methods = found.class == 'BeamNGVehicle' and Vehicle or Object
  local function readMember(object, key)
    return methods[key] or key == 'name' and inspect(object).name or Object.getField(object, key)
  end
  local object = proxies[found.id] or setmetatable({}, { __index = readMember, __newindex = writeField })
  proxyIds[object], proxies[found.id] = found.id, object
  return object
end

function Object:getField(wanted)
  for key, text in pairs(inspect(self).fields) do
    if key:lower() == tostring(wanted):lower() then return text end
  end
end

function Object:delete() ask { type = 'RemoveObject', name = self:getID() } end

function Object:setPosition(place)
  ask { type = 'TeleportScenarioObject', id = self:getID(), pos = vec3(place):toTable() }
end

function Vehicle:getJBeamFilename() return inspect(self).fields.JBeam end
function Vehicle:reset() ask { type = 'Reset', vid = self:getID() } end
function Vehicle:queueLuaCommand(chunk) ask { type = 'Enqueue', vid = self:getID(), chunk = chunk } end
Vehicle.requestReset, Vehicle.resetBrokenFlexMesh = Vehicle.reset, nop

function Vehicle:setPositionNoPhysicsReset(place)
  ask { type = 'Teleport', vehicle = self:getID(), pos = vec3(place):toTable(), reset = false }
end

function Vehicle:setPositionRotation(x, y, z, ...)
  ask { type = 'Teleport', vehicle = self:getID(), pos = { x, y, z }, rot = { ... } }
end

-- Returns the ids of all vehicles, oldest first.
local function vehicleIds()
  local all = {}
  for _, vehicle in next, ask { type = 'GetCurrentVehicles' }.result do all[#all + 1] = vehicle.id end
  table.sort(all)
  return all
end

scenetree = { findObject = findProxy, findObjectById = findProxy }
setmetatable(scenetree, { __index = function(_, name) return findProxy(name) end })

function scenetree.findClassObjects(class)
  local names = {}
  for index, found in ipairs(ask { type = 'FindObjectsClass', class = class }.objects) do
    names[index] = found.name ~= '' and found.name or tostring(found.id)
  end
  return names
end

function getPlayerVehicle(player)
  local reply = player == 0 and mock.host { type = 'GetPlayerVehicleID' }
  return reply and findProxy(reply.id) or nil
end

function getObjectByID(id) return type(id) == 'number' and findProxy(id) or nil end

function getAllVehicles()
  local all = vehicleIds()
  for index, id in ipairs(all) do all[index] = findProxy(id) end
  return all
end

function activeVehiclesIterator()
  local all, index = vehicleIds(), 0
  return function()
    index = index + 1
    return all[index], findProxy(all[index])
  end
end

be = mock.watchMembers('be', mock.noOpModule 'executeJS')
function be:getPlayerVehicle(player) return getPlayerVehicle(player) end
function be:getPlayerVehicleID(player) return proxyIds[getPlayerVehicle(player) or be] or -1 end
function be:getObjectCount() return #vehicleIds() end
function be:getObject(index) return findProxy(vehicleIds()[index + 1]) end
function be:getObjectByID(id) return getObjectByID(id) end
function be:enterVehicle(_, vehicle) ask { type = 'SwitchVehicle', vid = vehicle:getID() } end

function be:queueAllObjectLua(chunk)
  for _, id in ipairs(vehicleIds()) do ask { type = 'Enqueue', vid = id, chunk = chunk } end
end

mock.provide('core_vehicle_manager', {
  reloadVehicle = function(player)
    local vehicle = getPlayerVehicle(player)
    if vehicle then ask { type = 'SetPartConfig', vid = vehicle:getID() } end
  end,
})

mock.provide('core_vehicles', {
  spawnNewVehicle = function(model, options)
    options = options or {}
    local name, number, player = options.vehicleName or 'clone', 0, getPlayerVehicle(0)
    while findProxy(name) do
      name, number = (options.vehicleName or 'clone') .. number, number + 1
    end
    local place = options.pos or player and player:getPosition()
    -- The game turns a spawned vehicle by 180 degrees, so one without a rotation faces +Y (ge/spawn.lua).
    local turn = quat(0, 0, 1, 0) * quat(options.rot)
    ask {
      type = 'SpawnVehicle', name = name, model = model, partConfig = options.config, licenseText = options.licenseText,
      pos = vec3(place):toTable(), rot = turn:toTable(), cling = options.cling,
    }
    if options.autoEnterVehicle == false and player then be:enterVehicle(0, player) end
    return findProxy(name)
  end,
})

local function cast(from, direction, range)
  range = math.min(range, 1e6)
  return ask { type = 'Cast', from = vec3(from):toTable(), direction = vec3(direction):toTable(), range = range }
end

function castRayStatic(from, direction, range)
  return math.min(cast(from, direction, range).distance or range, range)
end

Engine = mock.watchMembers('Engine', mock.noOpModule 'setFPSLimiter setFPSLimiterEnabled')

function Engine.castRay(from, to)
  local way = vec3(to) - vec3(from)
  local hit = cast(from, way, way:length())
  if not hit.distance then return nil end
  return { pt = vec3(from) + way:normalized() * hit.distance, dist = hit.distance, norm = vec3(hit.normal) }
end
