-- `quat` and the functions that make rotations, as in the game's common/mathlib.lua.
--
-- The game's quaternions turn a vector by the inverse of the textbook rotation. They have no `==`
-- of their own, so a quaternion equals only itself.

local mock = ...
local structs = mock.loadFile('structs')
local vectors = mock.loadFile('vectors')
local toDouble = structs.toDouble
local newVector = vectors.new
local TINY = vectors.TINY
local type = type
local setmetatable = mock.stockSetmetatable
local sqrt = math.sqrt
local sin = math.sin
local cos = math.cos

local Quaternion = {}
local metatable = structs.newMetatable('__luaQuat_t', Quaternion, { 'newer_helpers' })

local function new(x, y, z, w)
  local components = { x = toDouble(x), y = toDouble(y), z = toDouble(z), w = toDouble(w) }
  return setmetatable(components, metatable)
end

-- Takes four numbers, a list, or anything with named components. Without an argument the result is
-- half a turn about X, and not the identity.
function quat(x, y, z, w)
  if y ~= nil then
    return new(x, y, z, w)
  end
  local source = x
  if source == nil then
    return new(1, 0, 0, 0)
  end
  if type(source) == 'table' and source[4] ~= nil then
    return new(source[1], source[2], source[3], source[4])
  end
  return new(source.x, source.y, source.z, source.w)
end

QuatF = quat

local function scaled(q, factor)
  return new(q.x * factor, q.y * factor, q.z * factor, q.w * factor)
end

local function product(a, b)
  if type(a) == 'number' then
    return scaled(b, a)
  elseif type(b) == 'number' then
    return scaled(a, b)
  end
  return new(
    a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
    a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
    a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x,
    a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z
  )
end

local function rotate(rotation, source)
  local axis = newVector(rotation:xyz())
  local vector = newVector(source:xyz())
  local twiceCross = axis:cross(vector) * 2
  return vector - twiceCross * rotation.w + axis:cross(twiceCross)
end

-- Multiplies by a number, a vector or a quaternion.
function metatable.__mul(a, b)
  if type(a) ~= 'number' and type(b) ~= 'number' and rawget(b, 'w') == nil then
    return rotate(a, b)
  end
  return product(a, b)
end

function metatable.__div(a, b)
  if type(b) == 'number' then
    return new(a.x / b, a.y / b, a.z / b, a.w / b)
  end
  return product(new(a.x, a.y, a.z, a.w), b:inversed())
end

function metatable.__add(a, b)
  return new(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w)
end

function metatable.__sub(a, b)
  return new(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w)
end

function metatable.__unm(a)
  return scaled(a, -1)
end

function metatable.__tostring(q)
  local show = structs.formatComponent
  return ('quat(%s,%s,%s,%s)'):format(show(q.x), show(q.y), show(q.z), show(q.w))
end

-- Components

function Quaternion:set(x, y, z, w)
  local source = y == nil and new(x.x, x.y, x.z, x.w) or new(x, y, z, w)
  self.x, self.y, self.z, self.w = source:xyzw()
end

function Quaternion:xyz()
  return self.x, self.y, self.z
end

function Quaternion:xyzw()
  return self.x, self.y, self.z, self.w
end

function Quaternion:copy()
  return new(self:xyzw())
end

function Quaternion:toTable()
  return { self:xyzw() }
end

function Quaternion:toDict()
  return { x = self.x, y = self.y, z = self.z, w = self.w }
end

-- Arithmetic

function Quaternion:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z + self.w * other.w
end

function Quaternion:squaredNorm()
  return self:dot(self)
end

function Quaternion:norm()
  return sqrt(self:dot(self))
end

function Quaternion:distance(other)
  return (self - other):squaredNorm() / 2
end

function Quaternion:scale(factor)
  self:set(scaled(self, factor))
  return self
end

function Quaternion:normalized()
  return scaled(self, 1 / (self:norm() + TINY))
end

function Quaternion:normalize()
  self:set(self:normalized())
end

function Quaternion:conjugated()
  return new(-self.x, -self.y, -self.z, self.w)
end

function Quaternion:inversed()
  return scaled(self:conjugated(), 1 / (self:squaredNorm() + TINY))
end

function Quaternion:inverse()
  self:set(self:inversed())
end

function Quaternion:setMul2(a, b)
  self:set(product(a, b))
end

function Quaternion:setInvMul2(a, b)
  self:set(product(a:inversed(), b))
end

function Quaternion:setMulInv2(a, b)
  self:set(product(a, b:inversed()))
end

-- Takes the four components of one factor, and then those of the other.
function Quaternion:setMulXYZW(x, y, z, w, ...)
  self:set(product(new(x, y, z, w), new(...)))
end

function Quaternion:nlerp(to, fraction)
  local direction = self:dot(to) < 0 and -1 or 1
  return (self * (1 - fraction) + to * (direction * fraction)):normalized()
end

-- Unlike `nlerp`, this may take the long way round.
function Quaternion:slerp(to, fraction)
  local cosine = math.max(math.min(self:dot(to), 1), -1)
  if cosine > 0.9995 then
    return self:nlerp(to, fraction)
  end
  local angle = math.acos(cosine) * fraction
  local perpendicular = (to - self * cosine):normalized()
  return (self * cos(angle) + perpendicular * sin(angle)):normalized()
end

-- Other forms of a rotation

-- Returns the angles about Z, X and Y, in that order and in radians.
function Quaternion:toEulerYXZ()
  local x, y, z, w = self:xyzw()
  local aboutZ = math.atan2(2 * (x * y + w * z), (w * w - x * x) + (y * y - z * z))
  local aboutX = math.asin(math.max(math.min(-2 * (y * z - w * x), 1), -1))
  local aboutY = math.atan2(2 * (x * z + w * y), (w * w - x * x) - (y * y - z * z))
  return newVector(aboutZ, aboutX, aboutY)
end

-- Returns the axis, with the angle in degrees as `w`.
function Quaternion:toTorqueQuat()
  local axis = newVector(self:xyz())
  local result = (axis:length() == 0 and newVector(1, 0, 0) or axis / axis:length()):toDict()
  local cosine = self.w
  if math.abs(cosine) > 1 and mock.hasNewerHelpers() then
    cosine = cosine / math.abs(cosine)
  end
  result.w = math.deg(2 * math.acos(cosine))
  return result
end

function Quaternion:toDirUp()
  return self * newVector(0, 1, 0), self * newVector(0, 0, 1)
end

-- The axis must have the length 1, since the game does not normalize it.
local function fromAxisAngle(axis, angle)
  local sine = sin(angle / 2)
  return new(axis.x * sine, axis.y * sine, axis.z * sine, cos(angle / 2))
end

local function fromEuler(x, y, z)
  return fromAxisAngle(newVector(0, 1, 0), y)
    * fromAxisAngle(newVector(0, 0, 1), z)
    * fromAxisAngle(newVector(1, 0, 0), x)
end

-- Returns the rotation that turns X, Y and Z into the given axes. Of the two quaternions that do
-- so, the game takes the one with a positive `w` for a turn of under 120 degrees, and otherwise the
-- one whose largest other component is positive.
local function fromAxes(right, forward, up)
  -- The products of the quaternion's components, each times four.
  local xy, xz, yz = forward.x + right.y, up.x + right.z, up.y + forward.z
  local wx, wy, wz = up.y - forward.z, right.z - up.x, forward.x - right.y
  local trace = right.x + forward.y + up.z

  if trace > 0 then
    return new(wx, wy, wz, 1 + trace):normalized()
  elseif up.z > math.max(right.x, forward.y) then
    return new(xz, yz, 1 + 2 * up.z - trace, wz):normalized()
  elseif forward.y > right.x then
    return new(xy, 1 + 2 * forward.y - trace, yz, wy):normalized()
  end
  return new(1 + 2 * right.x - trace, xy, xz, wx):normalized()
end

-- Returns the rotation that turns +Y into `direction`.
local function fromDirection(direction, up)
  up = up and newVector(up:xyz()) or newVector(0, 0, 1)
  local forward = newVector(direction:xyz()):normalized()
  -- A direction along `up` leaves the roll open, so the game tilts it a little.
  if math.abs(forward:dot(up)) > 0.9999 then
    forward = (forward + forward:perpendicularN() * 1e-5):normalized()
  end
  local right = forward:cross(up):normalized()
  return fromAxes(right, forward, right:cross(forward):normalized())
end

function Quaternion:setFromEuler(x, y, z)
  self:set(fromEuler(x, y, z))
end

function Quaternion:setFromDir(direction, up)
  self:set(fromDirection(direction, up))
end

quatFromAxisAngle = fromAxisAngle
quatFromEuler = fromEuler
quatFromDir = fromDirection

return { methods = Quaternion, rotate = rotate }
