-- The getters of the game's vehicle/controller.lua, vehicle/wheels.lua and main controller.
--
-- Returns, for each module's name, the functions that give a member's value on each read.

local mock = ...
local ask = mock.ask

local HORSEPOWER_PER_WATT = 0.00135962

local function constant(value)
  return function()
    return value
  end
end

local function electricsValue(key)
  return function()
    return ask { type = 'Electrics' }.values[key]
  end
end

-- Wheels

-- The game numbers its wheels from 0.
local function wheelIdsByName()
  local ids = {}
  for _, wheel in ipairs(ask { type = 'Machinery' }.wheels) do
    ids[wheel.name] = wheel.wheelID
  end
  return ids
end

local function wheelTorqueAndPower()
  local torque, watts = 0, 0
  for _, wheel in ipairs(ask { type = 'Machinery' }.wheels) do
    torque = torque + wheel.propulsionTorque * wheel.wheelDir
    watts = watts + wheel.propulsionTorque * wheel.angularVelocity
  end
  return torque, watts
end

local wheelGetters = {
  wheelIDs = wheelIdsByName,
  wheelRotatorIDs = wheelIdsByName,
  -- A rotator is a rotating part that is no wheel, such as a propeller. The mock has none.
  rotators = constant {},
  rotatorIDs = constant {},
  rotatorCount = constant(0),
  isPhysicsStepUsed = constant(function()
    return #ask { type = 'Machinery' }.wheels > 0
  end),
}

function wheelGetters.wheelTorque()
  local torque = wheelTorqueAndPower()
  return torque
end

function wheelGetters.wheelPower()
  local _, watts = wheelTorqueAndPower()
  return watts
end

-- The main controller

local mainGetters = {
  type = constant('main'),
  name = constant('vehicleController'),
  typeName = constant('vehicleController'),
  throttle = electricsValue('throttle'),
  brake = electricsValue('brake'),
  clutchRatio = electricsValue('clutchRatio'),
}

-- The list that feeds the game's dashboards (vehicle/controller/vehicleController). The items 3, 4,
-- 14 and 16 never change there.
function mainGetters.engineInfo()
  local values = ask { type = 'Electrics' }.values
  local devices = ask { type = 'Machinery' }.devices
  local engineTorque = devices.mainEngine and devices.mainEngine.outputTorque1 or 0
  local gearboxTorque = devices.gearbox and devices.gearbox.outputTorque1 or 0
  local wheelTorque, wheelWatts = wheelTorqueAndPower()
  local rpm = values.rpm or 0
  return {
    values.idlerpm or 0,
    values.maxrpm or 0,
    0,
    0,
    rpm,
    values.gear or 0,
    values.maxGearIndex or 0,
    values.minGearIndex or 0,
    engineTorque,
    gearboxTorque,
    values.airspeed or 0,
    (values.ignitionLevel or 0) > 0 and values.fuelVolume or 0,
    values.fuelCapacity or 0,
    'manual',
    mock.id,
    0,
    values.gearIndex or 0,
    values.engineRunning or 1,
    values.engineLoad or 0,
    wheelTorque,
    wheelWatts * HORSEPOWER_PER_WATT,
    engineTorque * rpm * math.pi / 30 * HORSEPOWER_PER_WATT,
  }
end

-- The other controllers. The mock knows whether a vehicle has the two types below, and nothing
-- about any other type.

local KNOWN_TYPES = { vehicleController = true, lightbar = true }
local lightbar = mock.watchMembers('lightbar', { name = 'lightbar', typeName = 'lightbar' })

local function knownControllers()
  return {
    vehicleController = controller.mainController,
    lightbar = ask { type = 'Machinery' }.hasLightbar and lightbar or nil,
  }
end

local function getControllersByType(typeName)
  if not KNOWN_TYPES[typeName] then
    local template = "Lua looks for controllers of the type '%s', which the game may have and the \z
      mock has not"
    mock.notice(template:format(typeName))
  end
  return { knownControllers()[typeName] }
end

local function getAllControllers()
  mock.notice('Lua lists the controllers, of which the game has more than the mock')
  return knownControllers()
end

-- Stands in for a missing controller: any read or call gives the object itself.
local nilController = {}
setmetatable(nilController, {
  __index = constant(nilController),
  __call = constant(nilController),
  __newindex = nop,
  __metatable = false,
})

local function getControllerSafe(name)
  return controller.getController(name) or nilController
end

local controllerGetters = {
  getAllControllers = constant(getAllControllers),
  getControllersByType = constant(getControllersByType),
  getControllersFromPath = constant(getControllersByType),
  getControllerSafe = constant(getControllerSafe),
  nilController = constant(nilController),
  isFrozen = electricsValue('freezeState'),
}

return {
  wheels = wheelGetters,
  controller = controllerGetters,
  ['controller.mainController'] = mainGetters,
  knownControllers = knownControllers,
}
