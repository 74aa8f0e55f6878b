-- The game engine's API for the level, time, captures and the screen.
local mock = ...
local ask, provide, noOpModule = mock.ask, mock.provide, mock.noOpModule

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
  -- The second argument, the kind of capture, is ignored, since the files themselves tell their kind.
  mergeCaptures = function(file, _, removesParts)
    local reply, cause = mock.host { type = 'MergeCapture', file = file, removesParts = removesParts ~= false }
    if not reply then mock.notice('mergeCaptures has failed: ' .. cause) end
    return reply and reply.path or nil
  end,
})

-- These functions start the game's server. The mock's server is running already, so they have nothing to do.
provide('tech_techCore', noOpModule 'openServer')
provide('util_researchGE', {})
registerCoreModule, shutdown = extensions.load, nop

provide('core_replay', noOpModule 'toggleRecording stopRecording loadFile')
provide('core_gamestate', noOpModule 'setGameState')
provide('core_groundMarkers', noOpModule 'setPath')
provide('core_input_actionFilter', noOpModule 'setGroup addAction')
provide('ui_visibility', noOpModule 'set')
provide('ui_fadeScreen', noOpModule 'fadeToBlack fadeFromBlack')
SFXSystem, ui_message = noOpModule 'setGlobalParameter', nop
