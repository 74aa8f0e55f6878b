-- The state of a vehicle's body: its time, mass, grip, turning, G-forces and damage, and its recovery
-- (vehicle/extensions/tech/techCore.lua).

local mock = ...
local ask = mock.ask

local function readSensor(sensorType)
  return ask { type = 'SensorRequest', sensors = { reading = { type = sensorType } } }.data.reading
end

local body = {}

function body:getSimTime()
  return readSensor('State').state.time
end

function body:getFrontPosition()
  return vec3(readSensor('State').state.front)
end

function body:calcCenterOfGravity(withoutWheels)
  return vec3(ask { type = 'GetCenterOfGravity', withoutWheels = withoutWheels }.data)
end

function body:getGravity()
  return ask { type = 'GetGravity' }.gravity
end

function body:getStaticFrictionCoef()
  return ask { type = 'Machinery' }.staticFriction
end

function body:getRollPitchYawAngularVelocity()
  return unpack(ask { type = 'Machinery' }.rollPitchYawRates)
end

for index, axis in ipairs { 'Roll', 'Pitch', 'Yaw' } do
  body['get' .. axis .. 'AngularVelocity'] = function()
    return ask { type = 'Machinery' }.rollPitchYawRates[index]
  end
end

-- The members of `beamstate` that the Damage sensor reports, each with its key there.
local DAMAGE_KEYS = {
  damage = 'damage',
  damageExt = 'damage_ext',
  deformGroupDamage = 'deform_group_damage',
  lowpressure = 'lowpressure',
}
local damage = setmetatable({}, {
  __index = function(_, member)
    return DAMAGE_KEYS[member] and readSensor('Damage')[DAMAGE_KEYS[member]]
  end,
})

function damage.getPartDamageData()
  return readSensor('Damage').part_damage
end

function damage.deflateTires()
  for wheelId = 0, #ask { type = 'Machinery' }.wheels - 1 do
    ask { type = 'DeflateTire', wheelId = wheelId }
  end
end

local gForces = {}
for _, key in ipairs { 'gx', 'gy', 'gz', 'gx2', 'gy2', 'gz2' } do
  gForces[key] = function()
    return readSensor('GForces')[key]
  end
end

local recovery = mock.watchMembers('recovery', {})
-- The simulated time of `startRecovering`, or nil if the vehicle is not recovering.
local recoveryStartSeconds = nil

function recovery.recoverInPlace()
  ask { type = 'Recover' }
end

function recovery.startRecovering()
  recoveryStartSeconds = recoveryStartSeconds or ask { type = 'Time' }.time
end

-- Between the two calls the game winds the vehicle back along its track (vehicle/recovery.lua).
function recovery.stopRecovering()
  if not recoveryStartSeconds then
    return
  end
  local hasTimePassed = ask { type = 'Time' }.time > recoveryStartSeconds
  recoveryStartSeconds = nil
  if hasTimePassed then
    mock.notice('a recovery that lasts does not wind the vehicle back; it is recovered in place')
  end
  recovery.recoverInPlace()
end

local utilities = mock.watchMembers('techVehicleUtils', {})

function utilities.computeMassProperties(withoutWheels)
  return ask { type = 'GetMassProperties', withoutWheels = withoutWheels }.data
end

function utilities.getRefNodes()
  return ask { type = 'GetRefNodes' }.data
end

-- The game's cache only speeds up `getNodeInfo`, which here needs none.
function utilities.getNodeCache()
  return {}
end

-- Returns true and the nodes, or false and the cause.
function utilities.getNodeInfo(_, nodes)
  local reply, cause = mock.host { type = 'GetNodeInfo', nodes = nodes }
  if not reply then
    return false, cause
  end
  return true, reply.data
end

return {
  obj = body,
  beamstate = damage,
  sensors = mock.watchMembers('sensors', {}, gForces),
  recovery = recovery,
  ['tech/techVehicleUtils'] = utilities,
}
