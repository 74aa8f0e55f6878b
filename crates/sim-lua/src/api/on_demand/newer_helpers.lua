-- The helpers that only newer releases have in common/mathlib.lua and common/utils.lua.

local mock = ...
if not mock.hasNewerHelpers() then
  return
end

local vectors = mock.loadFile('vectors')
local Vector = vectors.methods
local new = vectors.new
local Quaternion = mock.loadFile('quaternions').methods
local abs = math.abs
local min = math.min
local max = math.max

-- Vectors and quaternions

function Vector:xy()
  return self.x, self.y
end

function Vector:setNeg()
  self:set(-self)
end

function Vector:setAddScaled(base, addend, factor)
  self:set(new(base:xyz()) + new(addend:xyz()) * factor)
end

-- Shortens the vector to at most `maxLength`, and returns its former length.
function Vector:ropeRock(maxLength)
  local length = self:length()
  self:resize(min(length, maxLength))
  return length
end

function Vector:setPerpendicular(source)
  self:set(new((source or self):xyz()):perpendicular())
end

function Vector:setLinePointFromXnorm(first, second, xnorm)
  self:set(linePointFromXnorm(first, second, xnorm))
end

function Vector:xnormOnLinePointVec(start, line)
  start = new(start:xyz())
  return self:xnormOnLine(start, start + new(line:xyz()))
end

function Vector:triangleClosestPointUV(a, b, c)
  return mock.loadFile('vector_methods').closestWeights(self, a, b, c)
end

function Vector:setTrianglePointFromUV(a, b, c, weightA, weightB)
  self:set(vec3(a) * weightA + vec3(b) * weightB + vec3(c) * (1 - weightA - weightB))
end

-- Returns this point's two coordinates in a quadrilateral, ignoring heights: the first along the
-- edges from `a1` to `a2` and from `b1` to `b2`, and the second from the one edge to the other.
function Vector:invBilinear2D(a1, a2, b1, b2)
  local along = vec3(a2) - a1
  local across = vec3(b1) - a1
  local twist = vec3(b2) - b1 - along
  local offset = self - a1

  local quadratic = twist:cross(across).z
  local linear = along:cross(across).z + offset:cross(twist).z
  local constant = offset:cross(along).z
  local second = -constant / linear
  if abs(quadratic) > 0.001 then
    local discriminant = max(linear ^ 2 - 4 * quadratic * constant, 0)
    second = (math.sqrt(discriminant) - linear) / (2 * quadratic)
  end

  local line = along + twist * second
  local rest = offset - across * second
  local axis = abs(line.x) > abs(line.y) and 'x' or 'y'
  return rest[axis] / line[axis], second
end

function Quaternion:setFromAxisAngle(axis, angle)
  self:set(quatFromAxisAngle(axis, angle))
end

function Quaternion:setRotationFromTo(from, to)
  self:set(from:getRotationTo(to))
end

function closestLinePointsPointVec(startA, lineA, startB, lineB)
  return closestLinePoints(startA, vec3(startA) + lineA, startB, vec3(startB) + lineB)
end

-- A pool is a list of vectors, whose item 0 counts those in use.
function resetTmpVec3(pool)
  local usedCount = pool[0]
  pool[0] = 0
  return usedCount
end

function getTmpVec3(pool)
  pool[0] = pool[0] + 1
  pool[pool[0]] = pool[pool[0]] or new(0, 0, 0)
  return pool[pool[0]]
end

-- Numbers

local function sorted(list)
  table.sort(list)
  return list
end

function median3(a, b, c)
  return sorted({ a, b, c })[2]
end

function median4(a, b, c, d)
  local numbers = sorted { a, b, c, d }
  return (numbers[2] + numbers[3]) / 2
end

function median5(a, b, c, d, e)
  return sorted({ a, b, c, d, e })[3]
end

function pointBB2d(x, y, margin)
  return x - margin, y - margin, x + margin, y + margin
end

function lineBB2d(x1, y1, x2, y2, margin)
  margin = margin or 0
  return min(x1, x2) - margin, min(y1, y2) - margin, max(x1, x2) + margin, max(y1, y2) + margin
end

function greyColor(brightness, alpha)
  local level = 255 * brightness
  return color(level, level, level, alpha)
end

-- Tables

-- Like `tableMergeRecursive`, but appends a list to a list, and copies the tables that it adds.
function tableMergeRecursiveArray(target, source)
  for key, value in pairs(source) do
    if type(value) ~= 'table' then
      target[key] = value
    else
      if type(target[key]) ~= 'table' then
        target[key] = {}
      end
      if tableIsArraySlow(target[key]) and tableIsArraySlow(value) then
        arrayConcat(target[key], value)
      else
        tableMergeRecursiveArray(target[key], value)
      end
    end
  end
  return target
end
