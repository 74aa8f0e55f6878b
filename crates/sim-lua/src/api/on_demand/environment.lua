-- Gravity, the time of day, the weather and imported terrain
-- (ge/extensions/core/environment.lua and weather.lua).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

-- Returns the state of the day, or nil if no level is loaded.
local function readDay()
  local reply = mock.host { type = 'GetTimeOfDay' }
  return reply and reply.data or nil
end

local environment = watchMembers('core_environment', {})

function environment.getGravity()
  return ask { type = 'GetGravity' }.gravity
end

function environment.setGravity(gravity)
  if gravity then
    ask { type = 'SetGravity', gravity = gravity }
  end
end

function environment.getTimeOfDay()
  local day = readDay()
  if day then
    -- Only the game's request handler adds the time as text.
    day.timeStr = nil
  end
  return day
end

-- The game ignores a table without `time`.
function environment.setTimeOfDay(day)
  if not day.time or not readDay() then
    return
  end
  local request = {}
  for key, value in next, day do
    request[key] = value
  end
  request.type = 'TimeOfDayChange'
  ask(request)
end

-- Returns the clock as `HH:MM:SS`, or as a table (ge/ge_utils.lua).
local function getClock(asText)
  local day = readDay()
  if not day or asText then
    return day and day.timeStr
  end
  local hours, minutes, seconds = day.timeStr:match('(%d+):(%d+):(%d+)')
  return { hours = tonumber(hours), mins = tonumber(minutes), secs = tonumber(seconds) }
end

-- Takes either of the forms that `getClock` returns.
local function setClock(clock)
  if not readDay() then
    return false
  end
  if type(clock) ~= 'string' then
    local secondsFromNoon = (clock.hours - 12) * 3600 + clock.mins * 60 + clock.secs
    clock = secondsFromNoon / 86400 % 1
  end
  ask { type = 'TimeOfDayChange', time = clock }
end

local DEFAULT_TRANSITION_SECONDS = 15
local weather = watchMembers('core_weather', {})

function weather.switchWeather(preset, seconds)
  ask { type = 'SetWeatherPreset', preset = preset, time = seconds or DEFAULT_TRANSITION_SECONDS }
end

function weather.activate(preset)
  weather.switchWeather(preset, 0)
end

function weather.getPresets()
  return ask { type = 'WeatherPresets' }.names
end

local importer = watchMembers('tech_terrainImporter', { toggleWorldEditor = nop })

function importer.importHeightmap(data, columns, rows, scale, zMin, zMax, isYFlipped)
  ask {
    type = 'ImportHeightmap',
    data = data,
    w = columns,
    h = rows,
    scale = scale,
    zMin = zMin,
    zMax = zMax,
    isYFlipped = isYFlipped,
  }
end

function importer.terrainAndRoadImport(pngPath, roads, influence, margin, zMax)
  ask {
    type = 'TerrainAndRoadImport',
    pngPath = pngPath,
    roads = roads,
    DOI = influence,
    margin = margin,
    zMax = zMax,
  }
end

function importer.peaksAndRoadImport(peaks, roads, influence, margin)
  ask {
    type = 'PeaksAndRoadImport',
    peaks = peaks,
    roads = roads,
    DOI = influence,
    margin = margin,
  }
end

function importer.reset()
  ask { type = 'ResetTerrain' }
end

return {
  core_environment = environment,
  core_weather = weather,
  getTimeOfDay = getClock,
  setTimeOfDay = setClock,
  tech_terrainImporter = importer,
}
