-- Vectors and quaternions. As in the game, `q * v` turns by the inverse of the textbook rotation (common/mathlib.lua).
local mock = ...
local sqrt, sin, cos = math.sqrt, math.sin, math.cos
local setmetatable, getmetatable = setmetatable, getmetatable
local Vector, Quaternion = {}, {}
Vector.__index, Quaternion.__index = Vector, Quaternion

local function vec3(x, y, z)
  if type(x) == 'table' then x, y, z = x.x or x[1], x.y or x[2], x.z or x[3] end
  return setmetatable({ x = x or 0, y = y or 0, z = z or 0 }, Vector)
end

local function quat(x, y, z, w)
  if type(x) == 'table' then x, y, z, w = x.x or x[1], x.y or x[2], x.z or x[3], x.w or x[4] end
  return setmetatable({ x = x or 0, y = y or 0, z = z or 0, w = w or 1 }, Quaternion)
end

_G.vec3, _G.quat, Point3F, QuatF = vec3, quat, vec3, quat

function mock.isVector(value) return getmetatable(value) == Vector or getmetatable(value) == Quaternion end

function Vector.__add(a, b) return vec3(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vec3(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__unm(a) return vec3(-a.x, -a.y, -a.z) end
function Vector.__div(a, divisor) return vec3(a.x / divisor, a.y / divisor, a.z / divisor) end
function Vector.__eq(a, b) return a.x == b.x and a.y == b.y and a.z == b.z end
function Vector:__tostring() return ('vec3(%.10g,%.10g,%.10g)'):format(self.x, self.y, self.z) end

function Vector.__mul(a, factor)
  if type(a) == 'number' then a, factor = factor, a end
  return vec3(a.x * factor, a.y * factor, a.z * factor)
end

function Vector:dot(b) return self.x * b.x + self.y * b.y + self.z * b.z end
function Vector:squaredLength() return Vector.dot(self, self) end
function Vector:length() return sqrt(self:squaredLength()) end
function Vector:squaredDistance(b) return (self - b):squaredLength() end
function Vector:distance(b) return (self - b):length() end
function Vector:normalized() return self / (self:length() + 1e-30) end
function Vector:normalize() self:set(self:normalized()) end
function Vector:z0() return vec3(self.x, self.y, 0) end
function Vector:xyz() return self.x, self.y, self.z end
function Vector:set(...) self.x, self.y, self.z = vec3(...):xyz() end
function Vector:copy() return vec3(self) end
function Vector:toTable() return { self.x, self.y, self.z } end
function Vector:toDict() return { x = self.x, y = self.y, z = self.z } end

function Vector:cross(b)
  return vec3(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)
end

function Quaternion:__tostring() return ('quat(%.10g,%.10g,%.10g,%.10g)'):format(self.x, self.y, self.z, self.w) end
function Quaternion.__eq(a, b) return vec3(a) == vec3(b) and a.w == b.w end
function Quaternion:norm() return sqrt(vec3(self):squaredLength() + self.w * self.w) end
function Quaternion:normalized() return self * (1 / self:norm()) end
function Quaternion:inversed() return quat(-self.x, -self.y, -self.z, self.w) * self:norm() ^ -2 end
function Quaternion:toTable() return { self.x, self.y, self.z, self.w } end
function Quaternion:toDict() return { x = self.x, y = self.y, z = self.z, w = self.w } end

function Quaternion.__mul(a, b)
  if type(a) == 'number' then a, b = b, a end
  if type(b) == 'number' then return quat(a.x * b, a.y * b, a.z * b, a.w * b) end
  local own, other = vec3(a), vec3(b)
  if b.w == nil then return other + 2 * own:cross(own:cross(other) - other * a.w) end
  local axis = own * b.w + other * a.w + own:cross(other)
  return quat(axis.x, axis.y, axis.z, a.w * b.w - own:dot(other))
end

local function rotationAbout(axis, angle)
  local part = axis * sin(angle / 2)
  return quat(part.x, part.y, part.z, cos(angle / 2))
end

function quatFromAxisAngle(axis, angle) return rotationAbout(vec3(axis):normalized(), angle) end

function quatFromEuler(x, y, z)
  return rotationAbout(vec3(0, 1, 0), y) * rotationAbout(vec3(0, 0, 1), z) * rotationAbout(vec3(1, 0, 0), x)
end

-- Returns the rotation that turns +Y into `direction`: a roll about Y, then a pitch, and then a yaw.
function quatFromDir(direction, up)
  local ahead = vec3(direction):normalized()
  local pitch, yaw = math.atan2(ahead.z, ahead:z0():length()), math.atan2(ahead.x, ahead.y)
  local level = rotationAbout(vec3(1, 0, 0), -pitch) * rotationAbout(vec3(0, 0, 1), yaw)
  local ownUp = level:inversed() * vec3(up or { 0, 0, 1 })
  return rotationAbout(vec3(0, 1, 0), -math.atan2(ownUp.x, ownUp.z)) * level
end

function clamp(number, least, most) return math.min(math.max(number, least), most) end
function lerp(from, to, share) return from + (to - from) * share end
function round(number) return math.floor(number + 0.5) end
function sign(number) return number > 0 and 1 or number < 0 and -1 or 0 end
