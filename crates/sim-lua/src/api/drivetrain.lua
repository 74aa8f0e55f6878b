-- A vehicle's `powertrain` and `wheels`.
--
-- Both modules hand out copies of the simulation's state, so writing to their tables has no effect.
-- Each copy is kept with its first contents, so that a write can be detected after the run.

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local MAX_TRACKED_COPIES = 256
local trackedCopies = {}

-- Watches `parts`, a table of devices or wheels, for writes and for reads of missing members.
local function trackCopy(moduleName, parts)
  if #trackedCopies < MAX_TRACKED_COPIES then
    local copy = { moduleName = moduleName, parts = parts, originalParts = deepcopy(parts) }
    trackedCopies[#trackedCopies + 1] = copy
  end
  for partName, part in next, parts do
    watchMembers(moduleName .. '.' .. partName, part)
  end
  return parts
end

-- Raises a notice for the first write to any tracked copy, and forgets the copies.
function mock.noticeWritesToCopies()
  local copies = trackedCopies
  trackedCopies = {}
  for _, copy in ipairs(copies) do
    for partName, original in pairs(copy.originalParts) do
      for key, value in pairs(copy.parts[partName] or {}) do
        -- A NaN or a nested table differs from its original even if nothing was written.
        if value ~= original[key] and value == value and type(value) ~= 'table' then
          local template = "Lua writes '%s' in %s, which has no effect"
          mock.notice(template:format(tostring(key), copy.moduleName))
          return
        end
      end
    end
  end
end

local function getDevices()
  local machinery = ask { type = 'Machinery' }
  local typesByName = {
    mainEngine = machinery.isElectric and 'electricMotor' or 'combustionEngine',
    gearbox = machinery.gearbox,
    torqueConverter = 'torqueConverter',
    clutch = 'frictionClutch',
  }
  for name, device in next, machinery.devices do
    device.name = name
    device.type = typesByName[name] or (device.mode and 'differential' or 'shaft')
  end
  return trackCopy('powertrain', machinery.devices)
end

local function getDevice(name)
  return getDevices()[name]
end

powertrain = watchMembers('powertrain', { getDevices = getDevices, getDevice = getDevice })

-- The game numbers its wheels from 0 (vehicle/wheels.lua).
local function wheelsById()
  local byId = {}
  for index, wheel in ipairs(ask { type = 'Machinery' }.wheels) do
    byId[index - 1] = wheel
  end
  return trackCopy('wheels', byId)
end

local function wheelRotatorCount()
  return #ask { type = 'Machinery' }.wheels
end

-- A broken wheel stays in the game's tables, but no longer counts.
local function wheelCount()
  local count = 0
  for _, wheel in ipairs(ask { type = 'Machinery' }.wheels) do
    if not wheel.isBroken then
      count = count + 1
    end
  end
  return count
end

wheels = watchMembers('wheels', {}, {
  wheels = wheelsById,
  wheelRotators = wheelsById,
  wheelCount = wheelCount,
  wheelRotatorCount = wheelRotatorCount,
})

function wheels.setABSBehavior(behavior)
  if behavior == 'arcade' and not ask { type = 'Aids' }.hasAbs then
    mock.notice("the ABS behaviour 'arcade' gives no ABS to a vehicle that has none")
  end
  mock.setEquipment { abs = behavior ~= 'off' }
end

function wheels.toggleABSBehavior()
  mock.setEquipment { abs = not ask { type = 'Aids' }.isAbsOn }
end

function wheels.resetABSBehavior()
  wheels.setABSBehavior(ask { type = 'Setting', key = 'absBehavior' }.value)
end
