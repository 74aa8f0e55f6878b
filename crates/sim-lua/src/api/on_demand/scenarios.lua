-- Listing, loading, starting and leaving levels and scenarios (ge/extensions/core/levels.lua, and
-- scenarios.lua and scenariosLoader.lua of ge/extensions/scenario).

local mock = ...
local ask = mock.ask

local scenarios = {}

function scenarios.getscenarioName()
  return ask { type = 'GetScenarioName' }.name
end

function scenarios.restartScenario()
  ask { type = 'RestartScenario' }
end

function scenarios.changeState(state)
  if state ~= 'running' then
    mock.notice(("Lua sets the scenario's state to '%s', which has no effect"):format(state))
  elseif ask { type = 'GameStateRequest' }.scenario_state ~= 'running' then
    ask { type = 'StartScenario' }
  end
end

local levels = mock.watchMembers('core_levels', {})

function levels.getList()
  return ask { type = 'GetLevels' }.result
end

function levels.getLevelByName(name)
  for _, level in ipairs(levels.getList()) do
    if level.levelName:lower() == name:lower() then
      return level
    end
  end
end

local loader = mock.watchMembers('scenario_scenariosLoader', {})

function loader.getList()
  local list = {}
  for _, scenario in pairs(ask { type = 'GetScenarios' }.result) do
    list[#list + 1] = scenario
  end
  return list
end

-- Returns the description that `start` takes, or nil if no scenario has that path.
function loader.loadScenario(path, key)
  if not path then
    return nil
  end
  local wanted = '/' .. path:lower():gsub('^/', '')
  for _, scenario in ipairs(loader.getList()) do
    if scenario.sourceFile:lower() == wanted then
      scenario.scenarioKey = key
      return scenario
    end
  end
  return nil
end

function loader.startByPath(path)
  if not path:find('%.json$') then
    path = path .. '.json'
  end
  return mock.host { type = 'LoadScenario', path = path } ~= false
end

function loader.start(scenario)
  loader.startByPath(scenario.sourceFile)
end

local function returnToMainMenu()
  ask { type = 'StopScenario' }
end

return {
  scenario_scenarios = scenarios,
  core_levels = levels,
  scenario_scenariosLoader = loader,
  returnToMainMenu = returnToMainMenu,
}
