-- A vehicle's `electrics`, and the work that a vehicle's state does before and after each run.
--
-- `electrics.values` always stays the same table. Once a chunk has read that table, it is refreshed
-- before each run, and the keys that chunks have added are sent to the simulation after each run.

local mock = ...
local ask = mock.ask

-- The keys of `electrics.values` that the game's controllers and engines read, and the mock's do
-- not. For example, vehicle/powertrain/combustionEngine.lua reads `throttleFactor`.
local OVERRIDE_KEYS = { throttleOverride = true, brakeOverride = true, throttleFactor = true }
-- The override keys that have raised their one notice.
local noticedOverrides = {}

local values = {}
-- The simulation's own values at the last refresh, or nil if no chunk has read `electrics.values`.
local simulatedValues = nil

local function refreshValues()
  local freshValues = ask { type = 'Electrics' }.values
  for key in next, simulatedValues or freshValues do
    values[key] = nil
  end
  for key, value in next, freshValues do
    values[key] = value
  end
  simulatedValues = freshValues
end

function mock.beforeRun()
  if simulatedValues then
    refreshValues()
  end
end

function mock.afterRun()
  mock.noticeWritesToCopies()
  if not simulatedValues then
    return
  end

  local addedValues = {}
  for key, value in next, values do
    if simulatedValues[key] == nil then
      addedValues[key] = value
    end
    if OVERRIDE_KEYS[key] and value ~= simulatedValues[key] and not noticedOverrides[key] then
      noticedOverrides[key] = true
      mock.notice(("Lua writes electrics.values.%s, which has no effect"):format(key))
    end
  end
  ask { type = 'SetOwnElectrics', values = addedValues }
end

-- Sends the given fields as an `Equip` request, and shows the change in `electrics.values` at once.
function mock.setEquipment(request)
  request.type = 'Equip'
  ask(request)
  mock.beforeRun()
end

local function readValues()
  if not simulatedValues then
    refreshValues()
  end
  return values
end

electrics = mock.watchMembers('electrics', {}, { values = readValues })

function electrics.horn(isOn)
  mock.setEquipment { horn = isOn and true or false }
end

function electrics.setIgnitionLevel(level)
  mock.setEquipment { ignition = level }
end

function electrics.setLightsState(state)
  ask { type = 'SetLights', headLights = state }
end
