-- A vehicle's AI.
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

-- What the bend at `here` allows.
local function bendSpeed(before, here, after, aggression)
  if not (before and after) then return math.huge end
  before, here, after = vec3(before), vec3(here), vec3(after)
  local sides = before:distance(here) * here:distance(after) * after:distance(before)
  local radius = sides / (2 * (here - before):cross(after - here):length() + 1e-9)
  return math.sqrt(math.max(aggression or 0.3, 0.1) * 9.81 * radius)
end

-- A line has a speed at each point, and heeds no other.
local function followScript(options)
  local script, line = options.script, {}
  for index, node in ipairs(script) do
    local speed = options.routeSpeedMode ~= 'off' and options.routeSpeed or 1000
    if options.routeSpeedMode ~= 'set' then
      speed = math.min(speed, bendSpeed(script[index - 1], node, script[index + 1], options.aggression))
    end
    line[index] = { pos = vec3(node):toTable(), speed = node.v or speed }
  end
  ask { type = 'SetAiLine', line = line, cling = true }
  if options.avoidCars == 'on' then mock.notice('the AI avoids no cars along a script') end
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

mock.live('ai', ai)
