-- Further members of `tech_sensors` (ge/extensions/tech/sensors.lua): the sensors that write to a
-- client's shared memory, and the search on a vehicle's surface.

local mock = ...
local engineSensors = mock.loadFile('engine_sensors')
local create = engineSensors.create
local askSensor = engineSensors.askSensor

local sensors = {}

-- Lua calls a camera's segments handles and a lidar's names, and the requests do the opposite.
function sensors.createCameraWithSharedMemory(vehicleId, options)
  local fields = { useSharedMemory = true }
  for _, image in ipairs { 'colour', 'annotation', 'depth' } do
    fields[image .. 'ShmemName'] = options[image .. 'ShmemHandle']
    fields[image .. 'ShmemSize'] = options[image .. 'ShmemSize']
  end
  return create('Camera', vehicleId, options, fields)
end

function sensors.createLidarWithSharedMemory(vehicleId, options)
  local fields = { useSharedMemory = true }
  for _, part in ipairs { 'pointCloud', 'colour' } do
    fields[part .. 'ShmemHandle'] = options[part .. 'ShmemName']
    fields[part .. 'ShmemSize'] = options[part .. 'ShmemSize']
  end
  return create('Lidar', vehicleId, options, fields)
end

-- The next three functions write the latest reading to shared memory, and return sizes in bytes.
function sensors.getCameraDataShmem(id)
  return askSensor('PollCamera', id, { isUsingSharedMemory = true })
end

function sensors.getLidarPointCloudShmem(id)
  return askSensor('PollLidar', id, { isUsingSharedMemory = true }).points
end

function sensors.getLidarColourDataShmem(id)
  return askSensor('PollLidar', id, { isUsingSharedMemory = true }).colours
end

-- The radar's plots go to its two segments.
function sensors.getRadarPPIData(id)
  return askSensor('GetPPIRadar', id)
end

function sensors.getRadarRangeDopplerData(id)
  return askSensor('GetRangeDopplerRadar', id)
end

function sensors.getClosestMeshPointToGivenPoint(vehicle, point)
  local request = { type = 'GetClosestMeshPointToGivenPoint', vid = vehicle }
  request.point = vec3(point):toTable()
  return vec3(mock.ask(request).data)
end

function sensors.getClosestTriangle(vehicle, point, includesWheels)
  local request = { type = 'GetClosestTriangle', vid = vehicle, includeWheelNodes = includesWheels }
  request.point = vec3(point):toTable()
  return mock.ask(request).data
end

return { tech_sensors = sensors }
