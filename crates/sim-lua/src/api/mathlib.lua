-- Vectors, quaternions and a few functions on numbers, as in the game's common/mathlib.lua.
-- Vectors and quaternions are plain tables with the fields `x`, `y`, `z` and, for the latter, `w`.

local mock = ...
local sqrt = math.sqrt
local sin = math.sin
local cos = math.cos
local setmetatable = setmetatable
local getmetatable = getmetatable

local Vector = {}
Vector.__index = Vector

local Quaternion = {}
Quaternion.__index = Quaternion

-- Creates a vector from numbers, from a list, or from a table with named components.
local function vec3(x, y, z)
  if type(x) == 'table' then
    local source = x
    x = source.x or source[1]
    y = source.y or source[2]
    z = source.z or source[3]
  end
  return setmetatable({ x = x or 0, y = y or 0, z = z or 0 }, Vector)
end

-- Creates a quaternion from numbers, from a list, or from a table with named components.
local function quat(x, y, z, w)
  if type(x) == 'table' then
    local source = x
    x = source.x or source[1]
    y = source.y or source[2]
    z = source.z or source[3]
    w = source.w or source[4]
  end
  return setmetatable({ x = x or 0, y = y or 0, z = z or 0, w = w or 1 }, Quaternion)
end

_G.vec3 = vec3
_G.quat = quat
Point3F = vec3
QuatF = quat

function mock.isVectorOrQuaternion(value)
  return getmetatable(value) == Vector or getmetatable(value) == Quaternion
end

-- Vectors

function Vector.__add(a, b)
  return vec3(a.x + b.x, a.y + b.y, a.z + b.z)
end

function Vector.__sub(a, b)
  return vec3(a.x - b.x, a.y - b.y, a.z - b.z)
end

function Vector.__unm(a)
  return vec3(-a.x, -a.y, -a.z)
end

function Vector.__mul(a, factor)
  if type(a) == 'number' then
    a, factor = factor, a
  end
  return vec3(a.x * factor, a.y * factor, a.z * factor)
end

function Vector.__div(a, divisor)
  return vec3(a.x / divisor, a.y / divisor, a.z / divisor)
end

function Vector.__eq(a, b)
  return a.x == b.x and a.y == b.y and a.z == b.z
end

-- The game prints ten significant digits (`LuaVec3:__tostring` in common/mathlib.lua).
function Vector:__tostring()
  return ('vec3(%.10g,%.10g,%.10g)'):format(self.x, self.y, self.z)
end

function Vector:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

function Vector:cross(other)
  return vec3(
    self.y * other.z - self.z * other.y,
    self.z * other.x - self.x * other.z,
    self.x * other.y - self.y * other.x
  )
end

function Vector:squaredLength()
  return Vector.dot(self, self)
end

function Vector:length()
  return sqrt(self:squaredLength())
end

function Vector:squaredDistance(other)
  return (self - other):squaredLength()
end

function Vector:distance(other)
  return (self - other):length()
end

-- The tiny term keeps a zero vector at zero (`LuaVec3:normalized` in common/mathlib.lua).
function Vector:normalized()
  return self / (self:length() + 1e-30)
end

function Vector:normalize()
  self:set(self:normalized())
end

function Vector:z0()
  return vec3(self.x, self.y, 0)
end

function Vector:xyz()
  return self.x, self.y, self.z
end

function Vector:set(...)
  self.x, self.y, self.z = vec3(...):xyz()
end

function Vector:copy()
  return vec3(self)
end

function Vector:toTable()
  return { self.x, self.y, self.z }
end

function Vector:toDict()
  return { x = self.x, y = self.y, z = self.z }
end

-- Quaternions

-- Multiplies by a number, a vector or a quaternion. As in the game, `q * v` turns the vector by the
-- inverse of the textbook rotation (`LuaQuat.__mul` in common/mathlib.lua).
function Quaternion.__mul(a, b)
  if type(a) == 'number' then
    a, b = b, a
  end
  if type(b) == 'number' then
    return quat(a.x * b, a.y * b, a.z * b, a.w * b)
  end

  local vectorA = vec3(a)
  local vectorB = vec3(b)
  if b.w == nil then
    return vectorB + 2 * vectorA:cross(vectorA:cross(vectorB) - vectorB * a.w)
  end
  local vectorPart = vectorA * b.w + vectorB * a.w + vectorA:cross(vectorB)
  return quat(vectorPart.x, vectorPart.y, vectorPart.z, a.w * b.w - vectorA:dot(vectorB))
end

function Quaternion.__eq(a, b)
  return vec3(a) == vec3(b) and a.w == b.w
end

function Quaternion:__tostring()
  return ('quat(%.10g,%.10g,%.10g,%.10g)'):format(self.x, self.y, self.z, self.w)
end

function Quaternion:norm()
  return sqrt(vec3(self):squaredLength() + self.w * self.w)
end

function Quaternion:normalized()
  return self * (1 / self:norm())
end

function Quaternion:inversed()
  return quat(-self.x, -self.y, -self.z, self.w) * self:norm() ^ -2
end

function Quaternion:toTable()
  return { self.x, self.y, self.z, self.w }
end

function Quaternion:toDict()
  return { x = self.x, y = self.y, z = self.z, w = self.w }
end

-- Returns the rotation by `angle`, in radians, about an axis of length 1.
local function rotationAbout(axis, angle)
  local vectorPart = axis * sin(angle / 2)
  return quat(vectorPart.x, vectorPart.y, vectorPart.z, cos(angle / 2))
end

function quatFromAxisAngle(axis, angle)
  return rotationAbout(vec3(axis):normalized(), angle)
end

-- The order of the factors is the game's (`LuaQuat:setFromEuler` in common/mathlib.lua).
function quatFromEuler(x, y, z)
  return rotationAbout(vec3(0, 1, 0), y)
    * rotationAbout(vec3(0, 0, 1), z)
    * rotationAbout(vec3(1, 0, 0), x)
end

-- Returns the rotation that turns +Y into `direction`: a roll about Y, a pitch, and then a yaw.
function quatFromDir(direction, up)
  local forward = vec3(direction):normalized()
  local pitch = math.atan2(forward.z, forward:z0():length())
  local yaw = math.atan2(forward.x, forward.y)
  local withoutRoll = rotationAbout(vec3(1, 0, 0), -pitch) * rotationAbout(vec3(0, 0, 1), yaw)
  local localUp = withoutRoll:inversed() * vec3(up or { 0, 0, 1 })
  return rotationAbout(vec3(0, 1, 0), -math.atan2(localUp.x, localUp.z)) * withoutRoll
end

-- Numbers

function clamp(number, lower, upper)
  return math.min(math.max(number, lower), upper)
end

function lerp(from, to, fraction)
  return from + (to - from) * fraction
end

function round(number)
  return math.floor(number + 0.5)
end

function sign(number)
  if number > 0 then
    return 1
  elseif number < 0 then
    return -1
  end
  return 0
end
