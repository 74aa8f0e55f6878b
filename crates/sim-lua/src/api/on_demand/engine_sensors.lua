-- The automated sensors, as the game engine sees them (ge/extensions/tech/sensors.lua).
--
-- Lua knows a sensor by its id, and the requests know it by its kind and its name. A sensor that
-- Lua creates gets a name here.

local mock = ...
local ask = mock.ask

local sensors = mock.watchMembers('tech_sensors', { resetNavgraph = nop })

-- Sends a request about the sensor with that id, and returns the reply's data.
local function askSensor(requestType, id, fields)
  local request = fields or {}
  request.type = requestType
  request.name = ask { type = 'FindSensor', id = id }.name
  if not request.name then
    error(('there is no sensor with the id %s'):format(tostring(id)), 3)
  end
  return ask(request).data
end

-- The options of Lua that the requests spell differently.
local RENAMED_OPTIONS = {
  requestedUpdateTime = 'updateTime',
  updatePriority = 'priority',
  verticalResolution = 'vRes',
  verticalAngle = 'vAngle',
  horizontalAngle = 'hAngle',
  frequency = 'hz',
  maxDistance = 'maxDist',
  fixedWindowSize = 'fixed_window_size',
  rangeRoundness = 'range_roundness',
  rangeCutoffSensitivity = 'range_cutoff_sensitivity',
  rangeShape = 'range_shape',
  rangeFocus = 'range_focus',
  rangeMinCutoff = 'range_min_cutoff',
  rangeDirectMaxCutoff = 'range_direct_max_cutoff',
  rangeBins = 'range_bins',
  azimuthBins = 'azimuth_bins',
  velBins = 'vel_bins',
  rangeMin = 'range_min',
  rangeMax = 'range_max',
  velMin = 'vel_min',
  velMax = 'vel_max',
  halfAngleDeg = 'half_angle_deg',
  shmemName = 'shmemHandle',
  shmemName2 = 'shmemHandle2',
  shmemSize = 'shmemSize',
}
local VECTOR_OPTIONS = { pos = true, dir = true, up = true }
local createdCount = 0

-- Opens a sensor on the vehicle `vehicleId`, or in the world if that is 0. Returns the sensor's id.
local function create(kind, vehicleId, options, defaults)
  local request = defaults or {}
  for key, value in pairs(options or {}) do
    if VECTOR_OPTIONS[key] then
      request[key] = vec3(value):toTable()
    elseif key == 'nearFarPlanes' and kind ~= 'Camera' then
      request.near_far_planes = value
    elseif RENAMED_OPTIONS[key] or not tostring(key):lower():find('shmem', 1, true) then
      request[RENAMED_OPTIONS[key] or key] = value
    end
  end

  createdCount = createdCount + 1
  request.type = 'Open' .. kind
  request.name = 'Lua sensor ' .. createdCount
  request.vid = vehicleId
  ask(request)
  return ask { type = 'FindSensor', kind = kind, name = request.name }.id
end

function sensors.doesSensorExist(id)
  return ask { type = 'FindSensor', id = id }.name ~= nil
end

function sensors.removeSensor(id)
  local sensor = ask { type = 'FindSensor', id = id }
  if sensor.name then
    ask { type = 'Close' .. sensor.kind, name = sensor.name }
  end
end

-- The kind of each ad-hoc reading that has not been collected, by its request id.
local pendingKinds = {}

local function addAdHocReadings(kind)
  sensors['send' .. kind .. 'Request'] = function(id)
    local requestId = askSensor('SendAdHocRequest' .. kind, id)
    pendingKinds[requestId] = kind
    return requestId
  end
  sensors['collect' .. kind .. 'Request'] = function(requestId)
    pendingKinds[requestId] = nil
    return ask { type = 'CollectAdHocPollRequest' .. kind, requestId = requestId }.data
  end
end

function sensors.isRequestComplete(requestId)
  local kind = pendingKinds[requestId]
  if not kind then
    return false
  end
  return ask { type = 'IsAdHocPollRequestReady' .. kind, requestId = requestId }.data
end

-- The game reports every reading of a physics sensor as complete, even an unknown one.
function sensors.isVluaRequestComplete()
  return true
end

-- Rendered sensors

-- Adds the getter and the setter of a property. `key` is the field of the setter's request.
local function addProperty(kind, property, key)
  sensors['get' .. kind .. property] = function(id)
    return askSensor('Get' .. kind .. property, id)
  end
  sensors['set' .. kind .. property] = function(id, value)
    askSensor('Set' .. kind .. property, id, { [key] = value })
  end
end

for _, kind in ipairs { 'Camera', 'Lidar', 'Ultrasonic', 'Radar' } do
  sensors['create' .. kind] = function(vehicleId, options)
    return create(kind, vehicleId, options)
  end
  for _, property in ipairs { 'SensorPosition', 'SensorDirection' } do
    sensors['get' .. kind .. property] = function(id)
      return vec3(askSensor('Get' .. kind .. property, id))
    end
  end
  addProperty(kind, 'MaxPendingGpuRequests', 'maxPendingGpuRequests')
  addProperty(kind, 'RequestedUpdateTime', 'updateTime')
  addProperty(kind, 'UpdatePriority', 'updatePriority')
  addAdHocReadings(kind)
end

addProperty('Lidar', 'VerticalResolution', 'verticalResolution')
addProperty('Lidar', 'Frequency', 'frequency')
addProperty('Lidar', 'MaxDistance', 'maxDistance')
addProperty('Lidar', 'IsAnnotated', 'isAnnotated')
addProperty('Lidar', 'IsVisualised', 'isVisualised')
addProperty('Ultrasonic', 'IsVisualised', 'isVisualised')

local function poll(kind, id)
  return askSensor('Poll' .. kind, id, { isUsingSharedMemory = false })
end

function sensors.getCameraData(id)
  return poll('Camera', id)
end

function sensors.getCameraImage(id)
  return poll('Camera', id).colour
end

function sensors.getCameraAnnotations(id)
  return poll('Camera', id).annotation
end

function sensors.getCameraDepth(id)
  return poll('Camera', id).depth
end

function sensors.getFullCameraRequest(id)
  return askSensor('GetFullCameraRequest', id)
end

function sensors.setCameraSensorPosition(id, position)
  local fields = { posX = position.x, posY = position.y, posZ = position.z }
  askSensor('SetCameraSensorPosition', id, fields)
end

function sensors.setCameraSensorDirection(id, direction)
  local fields = { dirX = direction.x, dirY = direction.y, dirZ = direction.z }
  askSensor('SetCameraSensorDirection', id, fields)
end

if mock.hasNewerHelpers() then
  function sensors.setCameraSensorUp(id, up)
    askSensor('SetCameraSensorUp', id, { upX = up.x, upY = up.y, upZ = up.z })
  end
end

function sensors.convertWorldPointToPixel(id, point)
  local fields = { pointX = point.x, pointY = point.y, pointZ = point.z }
  return askSensor('CameraWorldPointToPixel', id, fields)
end

function sensors.getLidarPointCloud(id)
  return poll('Lidar', id).pointCloud
end

function sensors.getLidarColourData(id)
  return poll('Lidar', id).colours
end

function sensors.getUltrasonicReadings(id)
  return poll('Ultrasonic', id)
end

function sensors.getRadarReadings(id)
  return poll('Radar', id)
end

-- Physics sensors

-- For each kind: its name in `create...` and `remove...`, and the request that polls it.
local PHYSICS_KINDS = {
  AdvancedIMU = { noun = 'AdvancedIMU', poll = 'PollAdvancedImuGE' },
  GPS = { noun = 'GPS', poll = 'PollGPSGE' },
  Powertrain = { noun = 'PowertrainSensor', poll = 'PollPowertrainGE' },
  IdealRADAR = { noun = 'IdealRADARSensor', poll = 'PollIdealRADARGE' },
  RoadsSensor = { noun = 'RoadsSensor', poll = 'PollRoadsSensorGE' },
  Mesh = { noun = 'MeshSensor' },
}

for kind, names in next, PHYSICS_KINDS do
  sensors['create' .. names.noun] = function(vehicleId, options)
    local defaults = { pos = { 0, 0, 3 }, GFXUpdateTime = 0.1, physicsUpdateTime = 0.015 }
    return create(kind, vehicleId, options, defaults)
  end
  sensors['remove' .. names.noun] = function(_, id)
    sensors.removeSensor(id)
  end
  sensors['set' .. kind .. 'UpdateTime'] = function(id, _, seconds)
    askSensor('Set' .. kind .. 'RequestedUpdateTime', id, { GFXUpdateTime = seconds })
  end
  if names.poll then
    sensors['get' .. kind .. 'Readings'] = function(id)
      return askSensor(names.poll, id)
    end
  end
  addAdHocReadings(kind)
end

function sensors.setAdvancedIMUIsUsingGravity(id, _, isOn)
  askSensor('SetAdvancedIMUIsUsingGravity', id, { isUsingGravity = isOn })
end

sensors.setAdvancedIMUIsVisualised = nop
sensors.setGPSIsVisualised = nop

-- A vehicle's structure, and the roads

function sensors.getBeamData(vehicle)
  return ask { type = 'GetBeamData', vid = vehicle }.data
end

function sensors.getFullTriangleData(vehicle)
  return ask { type = 'GetFullTriangleData', vid = vehicle }.data
end

function sensors.getWheelTriangleData(vehicle, wheelIndex)
  return ask { type = 'GetWheelTriangleData', vid = vehicle, wheelIndex = wheelIndex }.data
end

function sensors.getRoadGraph()
  return ask { type = 'GetRoadGraph' }.data
end

return { tech_sensors = sensors, create = create, askSensor = askSensor }
