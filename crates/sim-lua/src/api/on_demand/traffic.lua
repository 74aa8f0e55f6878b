-- Traffic, parked cars, platoons and traffic signals (traffic.lua and parking.lua of
-- ge/extensions/gameplay, and platooning.lua and trafficSignalsFunctions.lua of
-- ge/extensions/tech).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

-- Replaces one kind of traffic, and returns whether any vehicle was asked for. The amount -1 asks
-- for the default, as nil does.
local function setUp(request, amountKey, amount, options)
  for name in pairs(type(options) == 'table' and options or {}) do
    if name ~= 'police' then
      mock.notice(("Lua sets up traffic with the option '%s', which has no effect"):format(name))
    end
  end
  request[amountKey] = amount ~= -1 and amount or nil
  ask(request)
  return amount ~= 0
end

local traffic = watchMembers('gameplay_traffic', {})

-- The newest release has the option `police` in place of the argument `policeRatio`.
function traffic.setupTraffic(amount, policeRatio, options)
  if mock.hasNewerHelpers() then
    options = policeRatio
    policeRatio = type(options) == 'table' and options.police and 1 or 0
  end
  local request = { type = 'SetUpDrivingTraffic', police_ratio = policeRatio }
  return setUp(request, 'max_amount', amount, options)
end

function traffic.activate(ids)
  ask { type = 'StartTraffic', participants = ids }
end

function traffic.deactivate(stopsAi)
  ask { type = 'StopTraffic', stop = stopsAi and true or false }
end

function traffic.forceTeleportAll()
  ask { type = 'ResetTraffic' }
end

function traffic.getTrafficList()
  return ask { type = 'TrafficState' }.drivenIds
end

function traffic.getNumOfTraffic()
  return #traffic.getTrafficList()
end

local parking = watchMembers('gameplay_parking', {})

function parking.setupVehicles(amount, options)
  return setUp({ type = 'SetUpParkedCars' }, 'parked_amount', amount, options)
end

-- Returns a field of the reply. For an error reply it returns nil and the cause, as the game's
-- functions for platoons and signals do.
local function fieldOrCause(key, request)
  local reply, cause = mock.host(request)
  if not reply then
    return nil, cause
  end
  return reply[key]
end

local function succeeds(request)
  return mock.host(request) ~= false
end

local platooning = watchMembers('tech_platooning', {})

function platooning.create(leaderId, followerId)
  local request = { type = 'CreatePlatoon', leaderID = leaderId, followerID = followerId }
  return fieldOrCause('platoonId', request)
end

function platooning.split(id, index)
  return fieldOrCause('platoonId', { type = 'SplitPlatoon', platoonId = id, index = index })
end

function platooning.join(id, followerId, index)
  return succeeds { type = 'JoinPlatoon', platoonId = id, followerID = followerId, index = index }
end

function platooning.leave(id, vehicleId)
  return succeeds { type = 'LeavePlatoon', platoonId = id, vehicleID = vehicleId }
end

function platooning.launch(id, leaderMode, speed)
  return succeeds { type = 'Launch', platoonId = id, leaderMode = leaderMode, speed = speed }
end

function platooning.changeSpeed(id, speed)
  return succeeds { type = 'ChangePlatoonSpeed', platoonId = id, speed = speed }
end

function platooning.disband(id)
  return succeeds { type = 'DisbandPlatoon', platoonId = id }
end

local signals = watchMembers('tech_trafficSignalsFunctions', {})

function signals.listInstances()
  return fieldOrCause('data', { type = 'ListTrafficSignalInstances' })
end

function signals.getMapNodeSignals()
  return fieldOrCause('data', { type = 'GetTrafficSignalMapNodes' })
end

function signals.getTimingSnapshot()
  return fieldOrCause('data', { type = 'GetTrafficSignalTimingSnapshot' })
end

function signals.getInstanceState(name)
  return fieldOrCause('data', { type = 'GetTrafficSignalInstanceState', instance_name = name })
end

function signals.getEditorSignals(name)
  return fieldOrCause('data', { type = 'GetTrafficSignalEditorData', instance_name = name })
end

function signals.setInstanceStrictState(name, stateIndex)
  return fieldOrCause('data', {
    type = 'SetTrafficSignalStrictState',
    instance_name = name,
    state_index = stateIndex,
  })
end

-- Returns the controller before and after the change.
function signals.setControllerStateDuration(name, stateIndex, seconds)
  local change, cause = fieldOrCause('data', {
    type = 'SetTrafficSignalControllerDuration',
    controller_name = name,
    state_index = stateIndex,
    duration_sec = seconds,
  })
  if not change then
    return nil, cause
  end
  return change.before, change.after
end

return {
  gameplay_traffic = traffic,
  gameplay_parking = parking,
  tech_platooning = platooning,
  tech_trafficSignalsFunctions = signals,
}
