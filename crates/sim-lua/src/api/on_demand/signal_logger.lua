-- The signal logger's controller (vehicle/controller/tech/vslSignalLogger.lua), and `lpack`, which
-- packs the settings that the controller is loaded with.

local mock = ...
local ask = mock.ask

-- The text is that of `serialize`, so only `lpack.decode` can read it.
local packer = mock.watchMembers('lpack', { encode = serialize, decode = deserialize })

-- `name` is the name under which Lua has loaded the controller, and `controller` the controller.
local logger = {}

-- Starts a log and returns the controller. The packed list's first item holds the settings.
function logger.load(name, packedSettings)
  if logger.controller then
    mock.notice('a second signal logger is not loaded; unload the first one')
    return nil
  end

  local settings = packer.decode(packedSettings)[1]
  local signalNames = {}
  for index, signal in ipairs(settings.signals or {}) do
    signalNames[index] = signal.name
  end
  local steps = math.max(tonumber(settings.frequencySteps) or 1, 1)
  ask {
    type = 'StartVSLLogging',
    data = { filepath = settings.filepath, signals = signalNames, steps = steps },
  }

  local function stopLogging()
    ask { type = 'StopVSLLogging' }
  end
  logger.name = name
  logger.controller = mock.watchMembers('vslSignalLogger', { stopLogging = stopLogging })
  return logger.controller
end

local members = {}

function members.unloadControllerExternal(name)
  if logger.controller and name == logger.name then
    logger.controller.stopLogging()
    logger.name, logger.controller = nil, nil
  else
    mock.notice(("controller '%s' is not unloaded"):format(tostring(name)))
  end
end

return { logger = logger, controller = members, lpack = packer }
