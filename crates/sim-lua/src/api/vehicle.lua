-- A vehicle's API for its body and controls: `obj`, `input`, `controller`, `v`, `beamstate`,
-- `thrusters` and `hydros`.

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local function inspect()
  return ask { type = 'Inspect', name = mock.id }.object
end

objectId = mock.id
obj = watchMembers('obj', mock.objectGetters(inspect))

function obj:getRollPitchYaw()
  return unpack(inspect().angles)
end

function obj:queueGameEngineLua(chunk)
  ask { type = 'Enqueue', chunk = chunk }
end

function obj:queueLuaCommand(chunk)
  ask { type = 'Enqueue', vid = mock.id, chunk = chunk }
end

function obj:queueObjectLuaCommand(id, chunk)
  ask { type = 'Enqueue', vid = id, chunk = chunk }
end

-- The game's input filters (common/inputFilters.lua). The mock's `input.event` ignores its filter.
FILTER_KBD = 0
FILTER_PAD = 1
FILTER_DIRECT = 2
FILTER_KBD2 = 3

-- The inputs that act on the vehicle. Any other input is only kept for `input.lastInputs`.
local CONTROLS = {
  throttle = true,
  brake = true,
  steering = true,
  clutch = true,
  parkingbrake = true,
}
local otherInputs = {}

local function inputEvent(name, value)
  if CONTROLS[name] then
    ask { type = 'Control', [name] = value }
  else
    otherInputs[name] = value
  end
end

-- The game groups the inputs by their source (vehicle/input.lua). The mock has only `local`.
local function lastInputs()
  local inputs = ask { type = 'Machinery' }.inputs
  for name, value in next, otherInputs do
    inputs[name] = value
  end
  return { ['local'] = inputs }
end

input = watchMembers('input', { event = inputEvent }, { lastInputs = lastInputs })

local mainController = watchMembers('controller.mainController', {})

function mainController.shiftToGearIndex(gear)
  ask { type = 'Control', gear = gear }
end

function mainController.setGearboxMode(name)
  local SHIFT_MODES = { realistic = 0, arcade = 2 }
  local mode = SHIFT_MODES[name]
  if not mode then
    mock.notice(("there is no gearbox mode '%s'"):format(name))
    return
  end
  ask { type = 'SetShiftMode', mode = mode }
end

controller = watchMembers('controller', { mainController = mainController })

function controller.getController(name)
  if name == 'vehicleController' or name == 'main' then
    return mainController
  end
  if name == 'lightbar' then
    return mock.loadFile('vehicle_getters').knownControllers().lightbar
  end
  -- A vehicle without stability control has no such controller in the game either.
  if name == 'driveModes' then
    return ask { type = 'Aids' }.hasEsc and mock.loadFile('driving').driveModes or nil
  end
  -- The signal logger exists only while it is loaded.
  local logger = mock.loadFile('signal_logger').logger
  if logger.controller and name == logger.name then
    return logger.controller
  elseif name == 'vslSignalLogger' then
    return nil
  end
  mock.notice(("there is no controller '%s'"):format(name))
end

function controller.loadControllerExternal(file, name, settings)
  if file == 'tech/vslSignalLogger' and mock.hasNewerHelpers() then
    return mock.loadFile('signal_logger').logger.load(name or file, settings)
  end
  mock.notice(("controller '%s' is not loaded"):format(file))
end

local function inputData()
  return { steeringWheelLock = ask { type = 'Machinery' }.steeringWheelLock }
end

v = watchMembers('v', { data = watchMembers('v.data', {}, { input = inputData }) })

beamstate = watchMembers('beamstate', {})

function beamstate.toggleCouplers(tag)
  ask { type = 'ToggleCouplers', tag = tag }
end

function beamstate.attachCouplers(tag)
  ask { type = 'AttachCouplers', tag = tag }
end

function beamstate.detachCouplers(tag)
  ask { type = 'DetachCouplers', tag = tag }
end

function beamstate.deflateTire(wheelId)
  ask { type = 'DeflateTire', wheelId = wheelId }
end

function beamstate.breakHinges()
  ask { type = 'BreakPanels' }
end

function beamstate.breakAllBreakgroups()
  ask { type = 'BreakPanels' }
end

thrusters = watchMembers('thrusters', {})

-- By default the push lasts as long as the last frame did.
function thrusters.applyVelocity(velocity, seconds)
  ask { type = 'Push', velocity = { velocity.x, velocity.y, velocity.z }, dt = seconds }
end

-- The game steers through the virtual wheel's inertia and force feedback (vehicle/hydros.lua).
-- Without an argument the wheel is switched on.
local function enableVirtualWheel(isEnabled)
  if isEnabled or isEnabled == nil then
    mock.notice('hydros.enableVirtualWheel changes the steering in the game, and has no effect here')
  end
end

-- Release 0.33 has no virtual wheel.
hydros = watchMembers('hydros', {}, {
  enableVirtualWheel = function()
    if mock.hasNewerHelpers() then
      return enableVirtualWheel
    end
    mock.notice("Lua reads 'hydros.enableVirtualWheel', which older releases of the game lack")
  end,
})
mock.addBuiltInExtension('tech_techCore', {})
