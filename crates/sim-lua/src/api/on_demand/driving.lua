-- A vehicle's gearbox, AI scripts and driving aids, as the game's request handlers reach them
-- (vehicle/extensions/tech/techCore.lua).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local drivetrain = watchMembers('drivetrain', {})

function drivetrain.shiftToGear(gear)
  ask { type = 'Control', gear = gear }
end

function drivetrain.setShifterMode(mode)
  ask { type = 'SetShiftMode', mode = mode }
end

-- `stateChanged` only tells the game's user interface.
local driver = { stateChanged = nop }

function driver.spanMap(minDrivability)
  if minDrivability and minDrivability > 0 then
    mock.notice('ai.spanMap ignores its limit on drivability')
  end
  ask { type = 'SetAiSpan', span = true }
end

-- `script` is a list of nodes, or a recording that holds the list as `path`. The loop types
-- 'alwaysReset' and 'startReset' first put the vehicle at the start (vehicle/scriptai.lua).
function driver.startFollowing(script, timeOffset, loopCount, loopType)
  if not script then
    return
  end
  timeOffset = timeOffset or script.timeOffset or 0
  loopCount = loopCount or script.loopCount or 1
  if timeOffset ~= 0 or (loopCount ~= 0 and loopCount ~= 1) then
    mock.notice('ai.startFollowing drives its script once, from the start')
  end

  local nodes = {}
  for index, node in ipairs(script.path or script) do
    nodes[index] = { x = node.x, y = node.y, z = node.z, t = node.t, v = node.v }
  end
  loopType = loopType or 'alwaysReset'
  ask {
    type = 'ExecuteScript',
    script = nodes,
    startDelay = script.startDelay,
    noReset = loopType ~= 'alwaysReset' and loopType ~= 'startReset',
  }
end

function driver.stopFollowing()
  ask { type = 'SetAiMode', mode = 'disabled' }
end

function driver.startRecording()
  ask { type = 'StartRecording' }
end

function driver.stopRecording()
  return ask { type = 'TakeScriptRecording' }
end

local cruiseControl = watchMembers('tech_ACC', {})

function cruiseControl.load(speed)
  ask { type = 'LoadACC', speed = speed }
end

function cruiseControl.unload()
  ask { type = 'UnloadACC' }
end

function cruiseControl.changeSpeed(speed)
  ask { type = 'ChangeACCSpeed', speed = speed }
end

local assistance = watchMembers('tech_adasInput', {})

function assistance.apply(value, inputName, mode)
  if mode ~= 'safe' then
    mock.notice("tech_adasInput.apply has only the mode 'safe'")
  end
  ask { type = 'Control', [inputName] = value, is_adas = true }
end

-- The controller `driveModes`, which selects the mode of the stability control.
local driveModes = watchMembers('driveModes', {})

function driveModes.getCurrentDriveModeKey()
  return ask { type = 'GetESCMode' }.data
end

function driveModes.setDriveMode(key)
  ask { type = 'SetESCMode', mode = key }
end

function driveModes.nextDriveMode()
  ask { type = 'CycleESCMode' }
end

function driveModes.previousDriveMode()
  -- In a cycle of three modes, two steps on are one step back.
  driveModes.nextDriveMode()
  driveModes.nextDriveMode()
end

return {
  ai = driver,
  drivetrain = drivetrain,
  driveModes = driveModes,
  tech_ACC = cruiseControl,
  tech_adasInput = assistance,
}
