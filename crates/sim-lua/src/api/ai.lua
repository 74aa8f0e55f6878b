-- A vehicle's `ai` module, after the game's vehicle/ai.lua. Each function sends the request that a
-- client would send.

local mock = ...
local ask = mock.ask

ai = mock.watchMembers('ai', {})

function ai.setMode(mode)
  ask { type = 'SetAiMode', mode = mode }
end

function ai.setAggression(aggression)
  ask { type = 'SetAiAggression', aggression = aggression }
end

-- The game takes anything but 'on', even true, for 'off' (`driveInLane` in vehicle/ai.lua).
function ai.driveInLane(setting)
  ask { type = 'SetDriveInLane', lane = setting == 'on' and 'on' or 'off' }
end

function ai.setAvoidCars(setting)
  ask { type = 'SetAiAvoidCars', avoidCars = setting == 'on' }
end

function ai.setTargetObjectID(id)
  ask { type = 'SetAiTarget', target = id }
end

function ai.setTarget(waypoint)
  ai.setMode('manual')
  ask { type = 'SetAiWaypoint', target = waypoint }
end

-- A speed of nil also switches the speed mode off.
function ai.setSpeed(speed)
  ask { type = 'SetRouteSpeed', speed = speed, mode = speed == nil and 'off' or nil }
end

function ai.setSpeedMode(mode)
  ask { type = 'SetRouteSpeed', mode = mode or 'off' }
end

function ai.setParameters()
  mock.notice('ai.setParameters has no effect')
end

function ai.setRacing(isOn)
  if isOn then
    mock.notice('ai.setRacing has no effect')
  end
  return nil
end

-- Drives `options.script`, a list of positions, as an AI line.
local function followScript(options)
  local line = {}
  for index, node in ipairs(options.script) do
    line[index] = { pos = vec3(node):toTable(), speed = node.v }
  end
  ask { type = 'SetAiLine', line = line, cling = true }

  if options.routeSpeed then
    ask {
      type = 'SetRouteSpeed',
      speed = options.routeSpeed,
      mode = options.routeSpeedMode or 'off',
    }
  end
  if options.aggression then
    ai.setAggression(options.aggression)
  end
  if options.avoidCars then
    ai.setAvoidCars(options.avoidCars)
  end
end

-- The route is one of `script`, `wpTargetList` and `path` (`driveUsingPath` in vehicle/ai.lua).
function ai.driveUsingPath(options)
  if options.script then
    return followScript(options)
  end
  ask {
    type = 'DriveUsingPath',
    wpTargetList = options.wpTargetList or options.path,
    wpSpeeds = options.wpSpeeds,
    noOfLaps = options.noOfLaps,
    routeSpeed = options.routeSpeed,
    routeSpeedMode = options.routeSpeedMode,
    aggression = options.aggression,
    driveInLane = options.driveInLane == 'on',
    avoidCars = options.avoidCars and options.avoidCars == 'on',
  }
end
