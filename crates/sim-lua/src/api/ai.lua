-- A vehicle's `ai` module. Each function sends the request that a client would send.
local mock = ...
local ask = mock.ask

ai = {}
function ai.setMode(mode) ask { type = 'SetAiMode', mode = mode } end
function ai.setAggression(aggression) ask { type = 'SetAiAggression', aggression = aggression } end
function ai.driveInLane(switch) ask { type = 'SetDriveInLane', lane = switch == 'on' and 'on' or 'off' } end
function ai.setAvoidCars(switch) ask { type = 'SetAiAvoidCars', avoidCars = switch == 'on' } end
function ai.setTargetObjectID(id) ask { type = 'SetAiTarget', target = id } end
function ai.setSpeed(speed) ask { type = 'SetRouteSpeed', speed = speed, mode = speed == nil and 'off' or nil } end
function ai.setSpeedMode(mode) ask { type = 'SetRouteSpeed', mode = mode or 'off' } end
function ai.setParameters() mock.notice('ai.setParameters has no effect') end
function ai.setRacing(isOn) return isOn and mock.notice('ai.setRacing has no effect') or nil end

function ai.setTarget(waypoint)
  ai.setMode('manual')
  ask { type = 'SetAiWaypoint', target = waypoint }
end

local function followScript(options) -- The script is driven as an AI line.
  local line = {}
  for index, node in ipairs(options.script) do
    line[index] = { pos = vec3(node):toTable(), speed = node.v }
  end
  ask { type = 'SetAiLine', line = line, cling = true }
  if options.routeSpeed then
    ask { type = 'SetRouteSpeed', speed = options.routeSpeed, mode = options.routeSpeedMode or 'off' }
  end
  if options.aggression then ai.setAggression(options.aggression) end
  if options.avoidCars then ai.setAvoidCars(options.avoidCars) end
end

function ai.driveUsingPath(options)
  if options.script then return followScript(options) end
  ask {
    type = 'DriveUsingPath', wpTargetList = options.wpTargetList or options.path, wpSpeeds = options.wpSpeeds,
    noOfLaps = options.noOfLaps, routeSpeed = options.routeSpeed, routeSpeedMode = options.routeSpeedMode,
    aggression = options.aggression, driveInLane = options.driveInLane == 'on',
    avoidCars = options.avoidCars and options.avoidCars == 'on',
  }
end

mock.watchMembers('ai', ai)
