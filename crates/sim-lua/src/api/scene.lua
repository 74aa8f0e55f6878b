-- The game engine's objects and vehicles, and the functions that find, spawn and reload them.
--
-- Lua sees each object as a proxy: a table whose methods send requests about the object's id.

local mock = ...
local ask = mock.ask

-- An object has one proxy at a time, so proxies can be compared. Both tables are weak.
local idsByProxy = setmetatable({}, { __mode = 'k' })
local proxiesById = setmetatable({}, { __mode = 'v' })

-- Returns the current description of a proxy's object. An error points at the method's caller.
local function inspect(proxy)
  local id = idsByProxy[proxy]
  if not id then
    error('call the method with a colon', 3)
  end
  local description = ask { type = 'Inspect', name = id }.object
  if not description then
    error('the object has been deleted', 3)
  end
  return description
end

-- The methods of all objects.
local Object = mock.objectGetters(inspect)

-- Returns the text of a field, whose name may be in any case.
function Object:getField(fieldName)
  for key, text in pairs(inspect(self).fields) do
    if key:lower() == tostring(fieldName):lower() then
      return text
    end
  end
end

function Object:delete()
  ask { type = 'RemoveObject', name = self:getID() }
end

function Object:setPosition(position)
  ask { type = 'TeleportScenarioObject', id = self:getID(), pos = vec3(position):toTable() }
end

-- The methods that vehicles have besides those of all objects.
local Vehicle = setmetatable({}, { __index = Object })

-- modules.lua adds further methods to both tables.
mock.objectMethods = Object
mock.vehicleMethods = Vehicle

function Vehicle:getJBeamFilename()
  return inspect(self).fields.JBeam
end

function Vehicle:reset()
  ask { type = 'Reset', vid = self:getID() }
end

Vehicle.requestReset = Vehicle.reset
Vehicle.resetBrokenFlexMesh = nop

function Vehicle:queueLuaCommand(chunk)
  ask { type = 'Enqueue', vid = self:getID(), chunk = chunk }
end

function Vehicle:setPositionNoPhysicsReset(position)
  ask { type = 'Teleport', vehicle = self:getID(), pos = vec3(position):toTable(), reset = false }
end

-- The arguments after the position are the four components of a quaternion.
function Vehicle:setPositionRotation(x, y, z, ...)
  ask { type = 'Teleport', vehicle = self:getID(), pos = { x, y, z }, rot = { ... } }
end

-- The fields that every object has in the game, whether or not `getField` finds them.
local PLACEMENT_FIELDS = { position = true, rotation = true, scale = true, hidden = true }

-- A chunk may keep its own values in a proxy. Writing one of the game's fields raises a notice,
-- because in the game that would change the object.
local function writeMember(proxy, key, value)
  if PLACEMENT_FIELDS[key] or Object.getField(proxy, key) then
    mock.notice(("Lua writes the field '%s' of an object, which has no effect"):format(key))
  end
  rawset(proxy, key, value)
end

-- The fields of the game's vehicles that `getField` may not find.
local VEHICLE_FIELDS = ' color colorPalette0 colorPalette1 metallicPaintData partConfig '

-- Returns whether a member that an object lacks is one of the game's fields, or is named like one
-- of the game's methods.
local function isGameMember(key, isVehicle)
  if type(key) ~= 'string' then
    return false
  end
  local isMethod = key:find('^[gs]et%u') ~= nil
  return isMethod or PLACEMENT_FIELDS[key] or (isVehicle and mock.isListed(key, VEHICLE_FIELDS))
end

-- Returns the proxy of the object with the given name or id, or nil if there is no such object.
local function findProxy(nameOrId)
  if type(nameOrId) ~= 'string' and type(nameOrId) ~= 'number' then
    return nil
  end
  local description = ask { type = 'Inspect', name = nameOrId }.object
  if not description then
    return nil
  end

  local methods = description.class == 'BeamNGVehicle' and Vehicle or Object
  local function readMember(proxy, key)
    local member = methods[key]
    if not member and key == 'name' then
      member = inspect(proxy).name
    end
    member = member or Object.getField(proxy, key)
    if not member and isGameMember(key, methods == Vehicle) then
      local template = "Lua reads '%s' of an object, which the game may have and the mock has not"
      mock.notice(template:format(key))
    end
    return member
  end

  local proxy = proxiesById[description.id]
  if not proxy then
    proxy = setmetatable({}, { __index = readMember, __newindex = writeMember })
  end
  idsByProxy[proxy] = description.id
  proxiesById[description.id] = proxy
  return proxy
end

-- Returns the ids of all vehicles, oldest first.
local function vehicleIds()
  local ids = {}
  for _, vehicle in next, ask { type = 'GetCurrentVehicles' }.result do
    ids[#ids + 1] = vehicle.id
  end
  table.sort(ids)
  return ids
end

scenetree = { findObject = findProxy, findObjectById = findProxy }

-- Reading `scenetree.<name>` finds the object of that name.
setmetatable(scenetree, {
  __index = function(_, name)
    if mock.isListed(name, ' decalRoadContainsPoint findSubClassObjects getAllObjects ') then
      local template = "Lua reads 'scenetree.%s', which the game may have and the mock has not"
      mock.notice(template:format(name))
    end
    return findProxy(name)
  end,
})

function scenetree.objectExists(nameOrId)
  return findProxy(nameOrId) ~= nil
end

scenetree.objectExistsById = scenetree.objectExists

-- Returns the names of the objects of a class. An object without a name is listed by its id.
function scenetree.findClassObjects(class)
  local names = {}
  for index, object in ipairs(ask { type = 'FindObjectsClass', class = class }.objects) do
    names[index] = object.name ~= '' and object.name or tostring(object.id)
  end
  return names
end

-- The mock has only player 0.
function getPlayerVehicle(player)
  if player ~= 0 then
    return nil
  end
  local reply = mock.host { type = 'GetPlayerVehicleID' }
  if not reply then
    return nil
  end
  return findProxy(reply.id)
end

function getObjectByID(id)
  if type(id) ~= 'number' then
    return nil
  end
  return findProxy(id)
end

function getAllVehicles()
  local vehicles = vehicleIds()
  for index, id in ipairs(vehicles) do
    vehicles[index] = findProxy(id)
  end
  return vehicles
end

-- Returns an iterator that gives each vehicle's id and proxy.
function activeVehiclesIterator()
  local ids = vehicleIds()
  local index = 0
  return function()
    index = index + 1
    return ids[index], findProxy(ids[index])
  end
end

be = mock.watchMembers('be', {})

-- JavaScript acts only on the user interface, unless it calls back into Lua.
function be:executeJS(script)
  if tostring(script):find('bngApi.', 1, true) then
    mock.notice('be:executeJS runs no JavaScript, so its call of bngApi has no effect')
  end
end

function be:getPlayerVehicle(player)
  return getPlayerVehicle(player)
end

function be:getPlayerVehicleID(player)
  return idsByProxy[getPlayerVehicle(player)] or -1
end

function be:getObjectCount()
  return #vehicleIds()
end

-- The game counts its vehicles from 0 (`getAllVehicles` in ge/ge_utils.lua).
function be:getObject(index)
  return findProxy(vehicleIds()[index + 1])
end

function be:getObjectByID(id)
  return getObjectByID(id)
end

function be:enterVehicle(_, vehicle)
  ask { type = 'SwitchVehicle', vid = vehicle:getID() }
end

function be:queueObjectLua(id, chunk)
  ask { type = 'Enqueue', vid = id, chunk = chunk }
end

function be:queueAllObjectLua(chunk)
  for _, id in ipairs(vehicleIds()) do
    ask { type = 'Enqueue', vid = id, chunk = chunk }
  end
end

local function reloadVehicle(player)
  local vehicle = getPlayerVehicle(player)
  if vehicle then
    ask { type = 'SetPartConfig', vid = vehicle:getID() }
  end
end

mock.addBuiltInExtension('core_vehicle_manager', { reloadVehicle = reloadVehicle })

local function spawnNewVehicle(model, options)
  options = options or {}
  local name = options.vehicleName or 'clone'
  local playerVehicle = getPlayerVehicle(0)

  -- A name that is taken gets the first free number as a suffix.
  local suffix = 0
  while findProxy(name) do
    name = (options.vehicleName or 'clone') .. suffix
    suffix = suffix + 1
  end

  local position = options.pos or (playerVehicle and playerVehicle:getPosition())
  -- The game turns a spawned vehicle by 180 degrees, so one without a rotation faces +Y
  -- (ge/spawn.lua).
  local rotation = quat(0, 0, 1, 0) * quat(options.rot or { 0, 0, 0, 1 })
  ask {
    type = 'SpawnVehicle',
    name = name,
    model = model,
    partConfig = options.config,
    licenseText = options.licenseText,
    pos = vec3(position):toTable(),
    rot = rotation:toTable(),
    cling = options.cling,
  }

  if options.autoEnterVehicle == false and playerVehicle then
    be:enterVehicle(0, playerVehicle)
  end
  return findProxy(name)
end

mock.addBuiltInExtension('core_vehicles', { spawnNewVehicle = spawnNewVehicle })
