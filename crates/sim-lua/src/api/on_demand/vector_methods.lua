-- The less common methods of `vec3` (common/mathlib.lua).
--
-- The game calls a position along a line "xnorm": 0 at the line's first point, and 1 at its second.

local mock = ...
local vectors = mock.loadFile('vectors')
local Vector = vectors.methods
local new = vectors.new
local TINY = vectors.TINY
local abs = math.abs
local min = math.min
local max = math.max
local sqrt = math.sqrt

-- Returns a vector of anything that has the method `xyz`, which a plain table has not.
local function read(source)
  return new(source:xyz())
end

-- Returns the vector from one point to another. The points may be plain tables.
local function between(from, to)
  return new(to.x - from.x, to.y - from.y, to.z - from.z)
end

local function clampToUnit(number)
  return min(max(number, 0), 1)
end

-- Conversions

Vector.len = Vector.length
Vector.lenSquared = Vector.squaredLength
Vector.normalizeSafe = Vector.normalize

function Vector:toFloat3()
  return self
end

Vector.toPoint3F = Vector.toFloat3

function Vector:setFromTable(list)
  self:set(new(list[1], list[2], list[3]))
end

-- Reads the first three numbers that commas or spaces separate. Any other text gives zeros.
function Vector:fromString(text)
  local x, y, z = text:match(('([%d.eE+-]+)'):rep(3, '[%s,]+'))
  self:set(tonumber(x) or 0, tonumber(y) or 0, tonumber(z) or 0)
  return self
end

local AXIS_NAMES = { [-1] = 'w', [0] = 'x', 'y', 'z' }

function Vector:getAxis(index)
  return self[AXIS_NAMES[index]]
end

function Vector:setAxis(index, value)
  self[AXIS_NAMES[index]] = mock.loadFile('structs').toDouble(value)
end

-- Arithmetic in place

function Vector:componentMul(other)
  return new(self.x * other.x, self.y * other.y, self.z * other.z)
end

function Vector:setComponentMul(other)
  self:set(self:componentMul(read(other)))
end

function Vector:setMin(other)
  local x, y, z = other:xyz()
  self:set(min(self.x, x), min(self.y, y), min(self.z, z))
end

function Vector:setMax(other)
  local x, y, z = other:xyz()
  self:set(max(self.x, x), max(self.y, y), max(self.z, z))
end

function Vector:setAddXYZ(x, y, z)
  self:set(self.x + x, self.y + y, self.z + z)
end

function Vector:setAdd(other)
  self:set(self + read(other))
end

function Vector:setAdd2(a, b)
  self:set(read(a) + read(b))
end

function Vector:setSub(other)
  self:set(self - read(other))
end

function Vector:setSub2(a, b)
  self:set(read(a) - read(b))
end

function Vector:setScaled(factor)
  self:set(self * factor)
end

function Vector:setScaled2(source, factor)
  self:set(read(source) * factor)
end

function Vector:setLerp(from, to, fraction)
  self:set(read(from) * (1 - fraction) + read(to) * fraction)
end

function Vector:setCross(a, b)
  self:set(read(a):cross(read(b)))
end

-- Directions and bases

function Vector:cosAngle(other)
  local lengths = sqrt(self:squaredLength() * other:squaredLength())
  return max(min(self:dot(other) / (lengths + TINY), 1), -1)
end

-- Of all perpendicular vectors, the game takes the cross product with (slope, 0, 1).
function Vector:perpendicular()
  local slope = (abs(self.x) + 0.5) % 1
  return new(slope, 0, 1):cross(self)
end

function Vector:perpendicularN()
  return self:perpendicular():normalized()
end

-- Both vectors must have the length 1. The result has not.
function Vector:slerp(to, fraction)
  local cosine = max(min(self:dot(to), 1), -1)
  if cosine > 0.9995 then
    return self + (to - self) * fraction
  end
  local angle = math.acos(cosine)
  return self * math.sin(angle * (1 - fraction)) + to * math.sin(angle * fraction)
end

function Vector:projectToOriginPlane(normal)
  return self - new(normal.x, normal.y, normal.z) * self:dot(normal)
end

function Vector:setProjectToOriginPlane(normal, source)
  self:set(read(source or self):projectToOriginPlane(read(normal)))
end

function Vector:toBase(xAxis, yAxis, zAxis)
  return read(xAxis) * self.x + read(yAxis) * self.y + read(zAxis) * self.z
end

function Vector:setToBase(xAxis, yAxis, zAxis)
  self:set(self:toBase(xAxis, yAxis, zAxis))
end

-- Undoes `toBase`, by Cramer's rule.
function Vector:basisCoordinates(xAxis, yAxis, zAxis)
  local function volume(a, b, c)
    return a:cross(b):dot(c)
  end
  local x = volume(yAxis, zAxis, self)
  local y = volume(zAxis, xAxis, self)
  local z = volume(xAxis, yAxis, self)
  return new(x, y, z) / volume(yAxis, zAxis, xAxis)
end

-- Rotations

function Vector:rotated(rotation)
  return mock.loadFile('quaternions').rotate(rotation, self)
end

function Vector:setRotate(rotation, source)
  self:set(read(source or self):rotated(rotation))
end

function Vector:setEulerYXZ(rotation)
  self:set(quat(rotation.x, rotation.y, rotation.z, rotation.w):toEulerYXZ())
end

-- Returns the shortest rotation to `target`. Both vectors must have the length 1.
function Vector:getRotationTo(target)
  local w = 1 + self:dot(target)
  local axis = self:cross(target)
  if w < 1e-6 then
    w = 0
    axis = target:perpendicular()
  end
  return quat(axis.x, axis.y, axis.z, -w):normalized()
end

-- Lines, planes and spheres

function Vector:xnormOnLine(first, second)
  local line = between(first, second)
  return line:dot(between(first, self)) / (line:squaredLength() + TINY)
end

local function squaredDistanceAt(point, first, second, xnorm)
  return between(first, point):squaredDistance(between(first, second) * xnorm)
end

function Vector:squaredDistanceToLine(first, second)
  return squaredDistanceAt(self, first, second, self:xnormOnLine(first, second))
end

function Vector:distanceToLine(first, second)
  return sqrt(self:squaredDistanceToLine(first, second))
end

function Vector:xnormSquaredDistanceToLineSegment(first, second)
  local xnorm = self:xnormOnLine(first, second)
  return xnorm, squaredDistanceAt(self, first, second, clampToUnit(xnorm))
end

function Vector:xnormDistanceToLineSegment(first, second)
  local xnorm, squaredDistance = self:xnormSquaredDistanceToLineSegment(first, second)
  return xnorm, sqrt(squaredDistance)
end

function Vector:squaredDistanceToLineSegment(first, second)
  local _, squaredDistance = self:xnormSquaredDistanceToLineSegment(first, second)
  return squaredDistance
end

function Vector:distanceToLineSegment(first, second)
  return sqrt(self:squaredDistanceToLineSegment(first, second))
end

-- Returns where a line meets the plane through this point.
function Vector:xnormPlaneWithLine(normal, first, second)
  local inverseSlope = 1 / between(first, second):dot(normal)
  return between(first, self):dot(normal) * max(min(inverseSlope, 1e300), -1e300)
end

-- Returns where a line enters and leaves the sphere around this point. A miss gives 1 and 0.
function Vector:xnormsSphereWithLine(radius, first, second)
  local line = second - first
  local toCentre = self - first
  local squaredLength = max(line:squaredLength(), TINY)
  local nearest = toCentre:dot(line) / squaredLength
  local squaredHalfChord = nearest ^ 2 + (radius ^ 2 - toCentre:squaredLength()) / squaredLength
  if squaredHalfChord >= 0 then
    return nearest - sqrt(squaredHalfChord), nearest + sqrt(squaredHalfChord)
  end
  return 1, 0
end

-- Triangles and polygons

-- Returns the weights of the corners `a` and `b` in this point's projection, and the unit normal.
function Vector:triangleBarycentricNorm(a, b, c)
  local normal = (a - c):cross(c - b)
  local squaredArea = normal:squaredLength() + TINY
  local weightA = (self - c):cross(c - b):dot(normal) / squaredArea
  local weightB = (a - c):cross(c - self):dot(normal) / squaredArea
  return weightA, weightB, normal / sqrt(squaredArea)
end

-- Returns the weights of `a` and `b` in the point of a triangle that is nearest to `point`.
local function closestWeights(point, a, b, c)
  local weightA, weightB, normal = point:triangleBarycentricNorm(a, b, c)
  local hasArea = normal:squaredLength() > 0.5
  if hasArea and weightA >= 0 and weightB >= 0 and weightA + weightB <= 1 then
    return weightA, weightB
  end

  local alongAB, toAB = point:xnormSquaredDistanceToLineSegment(a, b)
  local alongCA, toCA = point:xnormSquaredDistanceToLineSegment(c, a)
  local alongCB, toCB = point:xnormSquaredDistanceToLineSegment(c, b)
  if toAB <= min(toCA, toCB) then
    return 1 - clampToUnit(alongAB), clampToUnit(alongAB)
  elseif toCA <= toCB then
    return clampToUnit(alongCA), 0
  end
  return 0, clampToUnit(alongCB)
end

function Vector:triangleClosestPoint(a, b, c)
  local weightA, weightB = closestWeights(self, a, b, c)
  local point = a * weightA + b * weightB + c * (1 - weightA - weightB)
  if mock.hasNewerHelpers() then
    return point, weightA, weightB
  end
  return point
end

-- Takes the corners as arguments or as one list, and ignores heights.
function Vector:inPolygon(...)
  local corners = select('#', ...) == 1 and ... or { ... }
  local isInside = false
  local from = corners[#corners]
  for _, to in ipairs(corners) do
    -- Each edge that crosses the ray from this point along +X switches the side.
    local goesUp = to.y >= self.y
    if goesUp ~= (from.y >= self.y) then
      local isOnLeft = (to.y - self.y) * (from.x - to.x) >= (to.x - self.x) * (from.y - to.y)
      if isOnLeft == goesUp then
        isInside = not isInside
      end
    end
    from = to
  end
  return isInside
end

-- Random points. The "blue" ones follow Roberts' sequences, whose state is the vector itself.

local STEP_2D = new(0.75487766624669276, 0.56984029099805327, 0)
local STEP_3D = new(0.81917251339616443, 0.6710436067037892, 0.54970047790197026)
local CENTRE_2D = new(0.5, 0.5, 0)
local CENTRE_3D = new(0.5, 0.5, 0.5)

local function advanced(state, step)
  local sum = state + step
  return new(sum.x % 1, sum.y % 1, step.z == 0 and state.z or sum.z % 1)
end

function Vector:getBlueNoise2d()
  self:set(advanced(self, STEP_2D))
  return self
end

function Vector:getBlueNoise3d()
  self:set(advanced(self, STEP_3D))
  return self
end

local function nextBluePoint(state, step, centre, maxTries, radius)
  for try = 1, maxTries do
    local candidate = advanced(state, step * try)
    local offset = step.z == 0 and candidate:z0() - centre or candidate - centre
    if offset:squaredLength() <= 0.25 then
      state:set(candidate)
      return offset * (2 * (radius or 1))
    end
  end
  return new(0, 0, 0)
end

function Vector:getBluePointInCircle(radius)
  return nextBluePoint(self, STEP_2D, CENTRE_2D, 5, radius)
end

function Vector:getBluePointInSphere(radius)
  return nextBluePoint(self, STEP_3D, CENTRE_3D, 8, radius)
end

local function setToRandomPoint(vector, centre, radius)
  local offset
  repeat
    offset = new(math.random(), math.random(), centre.z > 0 and math.random() or 0) - centre
  until offset:squaredLength() <= 0.25
  vector:set(offset * (2 * (radius or 1)))
  return vector
end

function Vector:getRandomPointInCircle(radius)
  return setToRandomPoint(self, CENTRE_2D, radius)
end

function Vector:getRandomPointInSphere(radius)
  return setToRandomPoint(self, CENTRE_3D, radius)
end

return { closestWeights = closestWeights }
