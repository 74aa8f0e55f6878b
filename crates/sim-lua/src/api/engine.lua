-- The game engine's API for the level, rays, time, captures and the screen.

local mock = ...
local ask = mock.ask
local addBuiltInExtension = mock.addBuiltInExtension
local noOpModule = mock.noOpModule

-- The level

function getCurrentLevelIdentifier()
  local name = ask { type = 'Level' }.name
  return name and name:lower()
end

function getMissionFilename()
  local name = ask { type = 'Level' }.name
  return name and ('/levels/%s/main.level.json'):format(name) or ''
end

FS = mock.watchMembers('FS', {})

function FS.getUserPath()
  return ask { type = 'GetEnvironmentPaths' }.user .. '/'
end

local function getScenario()
  local state = ask { type = 'GameStateRequest' }.scenario_state
  local scenario = state and ask { type = 'GetCurrentScenario' }.result
  if scenario then
    scenario.state = state
    local request = { type = 'SensorRequest', sensors = { timer = { type = 'Timer' } } }
    scenario.timer = ask(request).data.timer.time
  end
  return scenario
end

addBuiltInExtension('scenario_scenarios', { getScenario = getScenario })

-- The further arguments choose what the screen shows (ge/extensions/core/gamestate.lua).
local function setGameState(state)
  if state then
    ask { type = 'SetGameState', state = tostring(state) }
  end
end

addBuiltInExtension('core_gamestate', { setGameState = setGameState })

-- Rays

local MAX_RAY_METRES = 1e6

-- Returns a table with the `distance` and `normal` of the hit. A miss has no `distance`.
-- The ray meets colliders, or with `renderGeometry` what is drawn (ge/ge_utils.lua).
local function castRay(origin, direction, range, renderGeometry)
  range = math.min(range, MAX_RAY_METRES)
  return ask {
    type = 'Cast',
    from = vec3(origin):toTable(),
    direction = vec3(direction):toTable(),
    range = range,
    renderGeometry = renderGeometry == true,
  }
end

-- Returns the distance to the hit, or `range` if there is none.
function castRayStatic(origin, direction, range)
  local hit = castRay(origin, direction, range)
  return math.min(hit.distance or range, range)
end

Engine = mock.watchMembers('Engine', {})

function Engine.castRay(origin, target, _includeTerrain, renderGeometry)
  local offset = vec3(target) - vec3(origin)
  local hit = castRay(origin, offset, offset:length(), renderGeometry)
  if not hit.distance then
    return nil
  end
  return {
    pt = vec3(origin) + offset:normalized() * hit.distance,
    dist = hit.distance,
    norm = vec3(hit.normal),
  }
end

-- Time

function be:setPhysicsSpeedFactor(factor)
  ask { type = 'SetPhysicsDeterministic', speedFactor = factor }
end

-- In this mode a frame lasts 50 ms, whatever the frame limit.
function be:setPhysicsDeterministic(isOn)
  be:setPhysicsSpeedFactor(isOn and 1 or 0)
end

-- Captures

addBuiltInExtension('tech_techCapture', {
  enableRequestCapture = function(name)
    ask { type = 'StartCapture', name = name or 'tcomCapture' }
  end,
  disableRequestCapture = function()
    ask { type = 'StopCapture' }
  end,
})

-- `output` is the prefix of the replies' files, or true for a prefix made from `file`.
local function playCapture(file, output, gapSeconds, mergesOutput, quits)
  if output == true then
    output = file:gsub('%.log$', ''):gsub('%.GE$', ''):gsub('%.%d+$', '') .. '_response'
  end
  ask {
    type = 'PlayCapture',
    file = file,
    output = output and output:gsub('%.log$', '') or nil,
    dt = gapSeconds,
    mergesOutput = mergesOutput ~= false,
    quits = quits,
  }
end

-- The game's second argument is the kind of capture (ge/extensions/tech/capturePlayer.lua). The
-- mock ignores that argument, since the files themselves tell their kind.
local function mergeCaptures(file, _, removesParts)
  local reply, cause = mock.host {
    type = 'MergeCapture',
    file = file,
    removesParts = removesParts ~= false,
  }
  if not reply then
    mock.notice('mergeCaptures has failed: ' .. cause)
    return nil
  end
  return reply.path or nil
end

addBuiltInExtension('tech_capturePlayer', {
  playCapture = playCapture,
  mergeCaptures = mergeCaptures,
})

-- Start-up and shutdown. The extensions here start the game's server. The mock's server is running
-- already, so they have nothing to do.

addBuiltInExtension('tech_techCore', noOpModule('openServer'))
addBuiltInExtension('util_researchGE', {})
registerCoreModule = extensions.load
shutdown = nop

-- The screen, the speakers and input devices

addBuiltInExtension('core_replay', noOpModule('toggleRecording stopRecording'))

-- In the game, a replay takes the place of the simulation (ge/extensions/core/replay.lua).
function core_replay.loadFile()
  mock.notice('core_replay.loadFile plays no replay')
end

addBuiltInExtension('core_groundMarkers', noOpModule('setPath'))
addBuiltInExtension('core_input_actionFilter', noOpModule('setGroup addAction'))
addBuiltInExtension('ui_visibility', noOpModule('set'))
addBuiltInExtension('ui_fadeScreen', noOpModule('fadeToBlack fadeFromBlack'))
SFXSystem = noOpModule('setGlobalParameter')
ui_message = nop
