-- The game engine's frame limit, and its facts about the machine, the licence and the annotations.

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local platform = watchMembers('Engine.Platform', {})
local INFO_GETTERS = {
  getOSInfo = 'os',
  getCPUInfo = 'cpu',
  getGPUInfo = 'gpu',
  getPowerInfo = 'power',
}
for name, key in next, INFO_GETTERS do
  platform[name] = function()
    return ask { type = 'GetSystemInfo', [key] = true }[key]
  end
end

local engine = {
  Platform = platform,
  Annotation = watchMembers('Engine.Annotation', { enable = nop }),
  Render = watchMembers('Engine.Render', {
    setAsyncShaderCompilation = nop,
    ParticleMgr = { setEnabled = nop },
  }),
  setSleepInBackground = nop,
}

function engine.setFPSLimiter(framesPerSecond)
  ask { type = 'ChangeSetting', key = 'fpsLimit', value = framesPerSecond }
end

function engine.setFPSLimiterEnabled(isOn)
  ask { type = 'ChangeSetting', key = 'fpsLimitEnabled', value = isOn and true or false }
end

local function getGamePath()
  return ask { type = 'GetEnvironmentPaths' }.home .. '/'
end

local function isTechLicenseVerified()
  return ask { type = 'GetSystemInfo' }.tech
end

local function getAnnotations()
  local colors = ask { type = 'GetAnnotations' }.annotations
  for class, channels in next, colors do
    colors[class] = { r = channels[1], g = channels[2], b = channels[3] }
  end
  return colors
end

return {
  Engine = engine,
  FS = { getGamePath = getGamePath },
  AnnotationManager = watchMembers('AnnotationManager', { getAnnotations = getAnnotations }),
  ResearchVerifier = { isTechLicenseVerified = isTechLicenseVerified },
}
