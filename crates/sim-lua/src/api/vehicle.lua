-- A vehicle's API for its body, controls and machinery.
local mock = ...
local ask, noOpModule, watchMembers = mock.ask, mock.noOpModule, mock.watchMembers

local function inspect() return ask { type = 'Inspect', name = mock.id }.object end
local function machinery() return ask { type = 'Machinery' } end

obj, objectId = watchMembers('obj', mock.getters(inspect)), mock.id
function obj:getRollPitchYaw() return unpack(inspect().angles) end
function obj:queueGameEngineLua(chunk) ask { type = 'Enqueue', chunk = chunk } end
function obj:queueLuaCommand(chunk) ask { type = 'Enqueue', vid = mock.id, chunk = chunk } end
function obj:queueObjectLuaCommand(id, chunk) ask { type = 'Enqueue', vid = id, chunk = chunk } end

FILTER_KBD, FILTER_PAD, FILTER_DIRECT, FILTER_KBD2 = 0, 1, 2, 3
local CONTROLS = { throttle = true, brake = true, steering = true, clutch = true, parkingbrake = true }
local otherInputs = {}

input = watchMembers('input', {
  event = function(name, value)
    if CONTROLS[name] then ask { type = 'Control', [name] = value } else otherInputs[name] = value end
  end,
}, {
  lastInputs = function()
    local inputs = machinery().inputs
    for name, value in next, otherInputs do inputs[name] = value end
    return { ['local'] = inputs }
  end,
})

-- `electrics.values` always stays the same table. Once a chunk has read it, it is refreshed before each run.
local values, builtIn = {}, nil

local function refreshElectrics()
  local fresh = ask { type = 'Electrics' }.values
  for key in next, builtIn or fresh do values[key] = nil end
  for key, value in next, fresh do values[key] = value end
  builtIn = fresh
end

function mock.beforeRun() return builtIn and refreshElectrics() end

-- `wheels` and `powertrain` hand out copies. Each is kept here with its first state, to detect writes after the run.
local copies = {}
local MAX_TRACKED_COPIES = 256

local function trackCopy(name, parts)
  if #copies < MAX_TRACKED_COPIES then copies[#copies + 1] = { name = name, parts = parts, before = deepcopy(parts) } end
  for partName, part in next, parts do watchMembers(name .. '.' .. partName, part) end
  return parts
end

local function noticeWritesToCopies()
  local all = copies
  copies = {}
  for _, copy in ipairs(all) do
    for partName, before in pairs(copy.before) do
      for key, value in pairs(copy.parts[partName] or {}) do
        if value ~= before[key] and value == value and type(value) ~= 'table' then
          return mock.notice(("Lua writes '%s' in %s, which has no effect"):format(tostring(key), copy.name))
        end
      end
    end
  end
end

-- The game's controllers, such as vehicleController.lua, read these keys of `electrics.values`, and the mock's do not.
local OVERRIDES, overridden = { throttleOverride = true, brakeOverride = true, throttleFactor = true }, {}

function mock.afterRun()
  noticeWritesToCopies()
  if not builtIn then return end
  local own = {}
  for key, value in next, values do
    if builtIn[key] == nil then own[key] = value end
    if OVERRIDES[key] and value ~= builtIn[key] and not overridden[key] then
      overridden[key] = true
      mock.notice(("Lua writes electrics.values.%s, which has no effect"):format(key))
    end
  end
  ask { type = 'SetOwnElectrics', values = own }
end

local function equip(request)
  request.type = 'Equip'
  ask(request)
  mock.beforeRun()
end

electrics = watchMembers('electrics', {
  horn = function(isOn) equip { horn = not not isOn } end,
  setIgnitionLevel = function(level) equip { ignition = level } end,
  setLightsState = function(state) ask { type = 'SetLights', headLights = state } end,
}, {
  values = function()
    if not builtIn then refreshElectrics() end
    return values
  end,
})

local mainController = { shiftToGearIndex = function(gear) ask { type = 'Control', gear = gear } end }

function mainController.setGearboxMode(name)
  local mode = ({ realistic = 0, arcade = 2 })[name]
  if not mode then return mock.notice(("there is no gearbox mode '%s'"):format(name)) end
  ask { type = 'SetShiftMode', mode = mode }
end

controller = watchMembers('controller', { mainController = watchMembers('controller.mainController', mainController) })

function controller.getController(name)
  if name == 'vehicleController' or name == 'main' then return mainController end
  mock.notice(("there is no controller '%s'"):format(name))
end

function controller.loadControllerExternal(file) mock.notice(("controller '%s' is not loaded"):format(file)) end

local function devices()
  local found = machinery()
  local TYPES = {
    mainEngine = found.isElectric and 'electricMotor' or 'combustionEngine', gearbox = found.gearbox,
    torqueConverter = 'torqueConverter', clutch = 'frictionClutch',
  }
  for name, device in next, found.devices do
    device.name, device.type = name, TYPES[name] or device.mode and 'differential' or 'shaft'
  end
  return trackCopy('powertrain', found.devices)
end

powertrain = watchMembers('powertrain', { getDevices = devices, getDevice = function(name) return devices()[name] end })

local function wheelsFromZero() -- The game numbers its wheels from 0 (vehicle/wheels.lua).
  local all = {}
  for index, wheel in ipairs(machinery().wheels) do all[index - 1] = wheel end
  return trackCopy('wheels', all)
end

local function wheelCount() return #machinery().wheels end

wheels = watchMembers(
  'wheels',
  { setABSBehavior = function(mode) equip { abs = mode ~= 'off' } end },
  { wheels = wheelsFromZero, wheelRotators = wheelsFromZero, wheelCount = wheelCount, wheelRotatorCount = wheelCount }
)

local function inputData() return { steeringWheelLock = machinery().steeringWheelLock } end

v = watchMembers('v', { data = watchMembers('v.data', {}, { input = inputData }) })

beamstate = watchMembers('beamstate', {
  toggleCouplers = function(tag) ask { type = 'ToggleCouplers', tag = tag } end,
  attachCouplers = function(tag) ask { type = 'AttachCouplers', tag = tag } end,
  detachCouplers = function(tag) ask { type = 'DetachCouplers', tag = tag } end,
  deflateTire = function(wheel) ask { type = 'DeflateTire', wheelId = wheel } end,
  breakHinges = function() ask { type = 'BreakPanels' } end,
  breakAllBreakgroups = function() ask { type = 'BreakPanels' } end,
})

thrusters = watchMembers('thrusters', {
  applyVelocity = function(velocity, seconds)
    ask { type = 'Push', velocity = vec3(velocity):toTable(), dt = seconds or 1 }
  end,
})

hydros = watchMembers('hydros', noOpModule 'enableVirtualWheel')
mock.provide('tech_techCore', {})
