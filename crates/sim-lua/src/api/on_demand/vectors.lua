-- `vec3`, with its operators and its everyday methods, as in the game's common/mathlib.lua.

local mock = ...
local structs = mock.loadFile('structs')
local toDouble = structs.toDouble
local type = mock.stockType
local setmetatable = mock.stockSetmetatable
local sqrt = math.sqrt

-- The game adds this to a length before it divides, so that a zero vector stays zero.
local TINY = 1e-30

local Vector = {}
local metatable = structs.newMetatable('__luaVec3_t', Vector, { 'vector_methods', 'newer_helpers' })

local function new(x, y, z)
  if type(x) ~= 'number' or type(y) ~= 'number' or type(z) ~= 'number' then
    x, y, z = toDouble(x), toDouble(y), toDouble(z)
  end
  return setmetatable({ x = x, y = y, z = z }, metatable)
end

-- Takes nothing, two or three numbers, a list, or anything with named components.
function vec3(x, y, z)
  if y ~= nil then
    return new(x, y, z or 0)
  end
  local source = x
  if source == nil then
    return new(0, 0, 0)
  end
  if source.xyz ~= nil then
    return new(source:xyz())
  end
  return new(source.x or source[1], source.y or source[2], source.z or source[3])
end

function metatable.__add(a, b)
  return new(a.x + b.x, a.y + b.y, a.z + b.z)
end

function metatable.__sub(a, b)
  return new(a.x - b.x, a.y - b.y, a.z - b.z)
end

function metatable.__unm(a)
  return new(-a.x, -a.y, -a.z)
end

function metatable.__mul(vector, factor)
  if type(factor) ~= 'number' then
    vector, factor = factor, vector
  end
  return new(vector.x * factor, vector.y * factor, vector.z * factor)
end

function metatable.__div(vector, divisor)
  if mock.isVectorOrQuaternion(divisor) then
    error('attempt to divide by a vector or a quaternion', 2)
  end
  return vector * (1 / divisor)
end

function metatable.__eq(a, b)
  return a.x == b.x and a.y == b.y and a.z == b.z
end

function metatable.__tostring(vector)
  local show = structs.formatComponent
  return ('vec3(%s,%s,%s)'):format(show(vector.x), show(vector.y), show(vector.z))
end

-- Takes three numbers, a vector or a quaternion, but no plain table.
function Vector:set(x, y, z)
  if y == nil then
    x, y, z = x:xyz()
  end
  self.x, self.y, self.z = toDouble(x), toDouble(y), toDouble(z)
end

function Vector:xyz()
  return self.x, self.y, self.z
end

function Vector:copy()
  return new(self.x, self.y, self.z)
end

function Vector:z0()
  return new(self.x, self.y, 0)
end

function Vector:toTable()
  return { self.x, self.y, self.z }
end

function Vector:toDict()
  return { x = self.x, y = self.y, z = self.z }
end

function Vector:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

function Vector:cross(other)
  return new(
    self.y * other.z - self.z * other.y,
    self.z * other.x - self.x * other.z,
    self.x * other.y - self.y * other.x
  )
end

function Vector:squaredLength()
  return self:dot(self)
end

function Vector:length()
  return sqrt(self:dot(self))
end

function Vector:lengthGuarded()
  return self:length() + TINY
end

function Vector:squaredDistance(other)
  return (self - other):squaredLength()
end

function Vector:distance(other)
  return (self - other):length()
end

function Vector:resized(length)
  return self * (length / self:lengthGuarded())
end

function Vector:resize(length)
  self:set(self:resized(length))
end

function Vector:normalized()
  return self:resized(1)
end

function Vector:normalize()
  self:resize(1)
end

vec3toString = metatable.__tostring
Point3F = vec3

return { methods = Vector, new = new, TINY = TINY }
