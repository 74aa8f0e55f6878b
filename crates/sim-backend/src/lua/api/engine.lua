-- The game engine's level, time, captures and screen.
local mock = ...
local ask, provide, ignoring = mock.ask, mock.provide, mock.ignoring

function getCurrentLevelIdentifier()
  local name = ask { type = 'Level' }.name
  return name and name:lower()
end

function getMissionFilename()
  local name = ask { type = 'Level' }.name
  return name and ('/levels/%s/main.level.json'):format(name) or ''
end

FS = { getUserPath = function() return ask { type = 'GetEnvironmentPaths' }.user .. '/' end }

function be:setPhysicsSpeedFactor(factor) ask { type = 'SetPhysicsDeterministic', speedFactor = factor } end
function be:setPhysicsDeterministic(isOn) be:setPhysicsSpeedFactor(isOn and -1 or 0) end

provide('scenario_scenarios', {
  getScenario = function()
    local state = ask { type = 'GameStateRequest' }.scenario_state
    local scenario = state and ask { type = 'GetCurrentScenario' }.result
    if scenario then scenario.state = state end
    return scenario
  end,
})

provide('tech_techCapture', {
  enableRequestCapture = function(name) ask { type = 'StartCapture', name = name or 'tcomCapture' } end,
  disableRequestCapture = function() ask { type = 'StopCapture' } end,
})

provide('tech_capturePlayer', {
  playCapture = function(file, output, gapSeconds, mergesOutput, quits)
    if output == true then output = file:gsub('%.log$', ''):gsub('%.GE$', ''):gsub('%.%d+$', '') .. '_response' end
    ask {
      type = 'PlayCapture', file = file, output = output and output:gsub('%.log$', '') or nil, dt = gapSeconds,
      mergesOutput = mergesOutput ~= false, quits = quits,
    }
  end,
  -- The files themselves tell their kind.
  mergeCaptures = function(file, _, removesParts)
    local reply, cause = mock.host { type = 'MergeCapture', file = file, removesParts = removesParts ~= false }
    if not reply then mock.notice('mergeCaptures has failed: ' .. cause) end
    return reply and reply.path or nil
  end,
})

-- What starts the server, which is running.
provide('tech_techCore', ignoring 'openServer')
provide('util_researchGE', {})
registerCoreModule, shutdown = extensions.load, nop

provide('core_replay', ignoring 'toggleRecording stopRecording loadFile')
provide('core_gamestate', ignoring 'setGameState')
provide('core_groundMarkers', ignoring 'setPath')
provide('core_input_actionFilter', ignoring 'setGroup addAction')
provide('ui_visibility', ignoring 'set')
provide('ui_fadeScreen', ignoring 'fadeToBlack fadeFromBlack')
SFXSystem, ui_message = ignoring 'setGlobalParameter', nop
