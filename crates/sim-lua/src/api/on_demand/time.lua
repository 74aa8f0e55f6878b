-- Pausing, stepping and slow motion in the game engine (ge/simTimeAuthority.lua).

local mock = ...
local ask = mock.ask

local function isPaused()
  return ask { type = 'Time' }.isPaused
end

local function setPaused(shouldPause)
  ask { type = shouldPause and 'Pause' or 'Resume' }
end

-- The game's slow motion is not simulated. The game takes a scale above 1 for 1.
local function setTimeScale(scale)
  if type(scale) == 'number' and scale < 1 then
    mock.notice('Lua asks for slow motion, which has no effect')
  end
end

local engine = {}

function engine:setPhysicsRunning(isRunning)
  setPaused(not isRunning)
end

engine.setEnabled = engine.setPhysicsRunning

function engine:getEnabled()
  return not isPaused()
end

function engine:physicsStep(count)
  ask { type = 'StepPhysics', count = count }
end

function engine:setSimulationTimeScale(scale)
  if scale ~= 1 then
    mock.notice('be:setSimulationTimeScale has no effect')
  end
end

local authority = mock.watchMembers('simTimeAuthority', {
  pause = setPaused,
  getPause = isPaused,
  set = setTimeScale,
  setInstant = setTimeScale,
})

function authority.togglePause()
  setPaused(not isPaused())
end

return { be = engine, simTimeAuthority = authority, bullettime = authority }
