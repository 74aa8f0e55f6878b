-- A vehicle's own extensions for sensors and logs (vehicle/extensions).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local modules = {}

-- For each extension: the function that gives the newest sample, and the request that polls it.
local NEWEST_SAMPLE_GETTERS = {
  tech_advancedIMU = { 'getAdvancedIMUReading', 'PollAdvancedImuVE' },
  tech_GPS = { 'getGPSReading', 'PollGPSVE' },
  tech_idealRADARSensor = { 'getIdealRADARReading', 'PollIdealRADARVE' },
  tech_mesh = { 'getMeshReading', 'PollMeshVE' },
  tech_powertrainSensor = { 'getPowertrainReading', 'PollPowertrainVE' },
  tech_roadsSensor = { 'getRoadsSensorReading', 'PollRoadsSensorVE' },
}

for extensionName, getter in next, NEWEST_SAMPLE_GETTERS do
  local functionName, requestType = getter[1], getter[2]
  modules[extensionName] = watchMembers(extensionName, {
    [functionName] = function(id)
      -- Only the game's request handler turns a missing sample into an empty table.
      local sample = ask { type = requestType, sensorId = id }.data
      return next(sample) ~= nil and sample or nil
    end,
  })
end

local imu = watchMembers('imu', {})
modules.imu = imu

function imu.addIMU(name, position)
  ask { type = 'AddIMUPosition', name = name, pos = vec3(position):toTable() }
end

function imu.addIMUAtNode(name, node)
  ask { type = 'AddIMUNode', name = name, node = node }
end

function imu.getIMU(name)
  local request = { type = 'SensorRequest', sensors = { imu = { type = 'IMU', name = name } } }
  local reply = mock.host(request)
  return reply and reply.data.imu or nil
end

-- Returns the last reading of the removed IMU, or nil if there is no such IMU.
function imu.removeIMU(name)
  local reading = imu.getIMU(name)
  if reading then
    ask { type = 'RemoveIMU', name = name }
  end
  return reading
end

local logger = watchMembers('vehicleStatsLogger', { settings = { outputDir = 'VSL' } })
watchMembers('vehicleStatsLogger.settings', logger.settings)
modules.vehicleStatsLogger = logger

function logger.startLogging()
  ask { type = 'StartVSLLogging', outputDir = logger.settings.outputDir }
end

function logger.stopLogging()
  ask { type = 'StopVSLLogging' }
end

function logger.applySettingsFromJSON(file)
  ask { type = 'ApplyVSLSettingsFromJSON', fileName = file }
end

function logger.writeSettingsToJSON(file)
  ask { type = 'WriteVSLSettingsToJSON', fileName = file }
end

return modules
