-- The tests on lines, boxes, spheres and rays of the game's common/mathlib.lua.
--
-- An oriented box ("OBB") or an ellipsoid is given as its centre and its three half axes. A ray
-- that misses has the distance `math.huge`.

local mock = ...
local vectors = mock.loadFile('vectors')
local TINY = vectors.TINY
local abs = math.abs
local min = math.min
local max = math.max
local sqrt = math.sqrt
local huge = math.huge

local function between(from, to)
  return vectors.new(to.x - from.x, to.y - from.y, to.z - from.z)
end

-- Lines

function linePointFromXnorm(first, second, xnorm)
  return between(first, second) * xnorm + first
end

-- Returns the positions along two lines at which they are nearest, or nil if they are parallel.
local function nearestOnSkewLines(startA, lineA, startB, lineB)
  local normal = lineA:cross(lineB)
  local squaredArea = normal:squaredLength()
  if squaredArea < 1e-20 then
    return nil
  end
  local gap = between(startA, startB)
  return gap:cross(lineB):dot(normal) / squaredArea, gap:cross(lineA):dot(normal) / squaredArea
end

-- Returns the position along a line that is nearest to `point`.
local function project(point, start, line)
  return between(start, point):dot(line) / (line:squaredLength() + TINY)
end

function closestLinePoints(startA, endA, startB, endB)
  local lineA, lineB = between(startA, endA), between(startB, endB)
  local alongA, alongB = nearestOnSkewLines(startA, lineA, startB, lineB)
  if alongA then
    return alongA, alongB
  elseif lineB:squaredLength() == 0 then
    return project(startB, startA, lineA), 0
  end
  return 0, project(startA, startB, lineB)
end

function closestLineSegmentPoints(startA, endA, startB, endB)
  local lineA, lineB = between(startA, endA), between(startB, endB)
  local function nearestOnA(alongB)
    return clamp(project(lineB * clamp(alongB, 0, 1) + startB, startA, lineA), 0, 1)
  end
  local function nearestOnB(alongA)
    return clamp(project(lineA * clamp(alongA, 0, 1) + startA, startB, lineB), 0, 1)
  end

  local alongA, alongB = nearestOnSkewLines(startA, lineA, startB, lineB)
  if alongA then
    return nearestOnA(alongB), nearestOnB(alongA)
  end
  alongB = nearestOnB(0)
  return nearestOnA(alongB), alongB
end

-- Boxes

-- Returns how far a box reaches from its centre along `direction`, times that vector's length.
local function reach(direction, x, y, z)
  return abs(x:dot(direction)) + abs(y:dot(direction)) + abs(z:dot(direction))
end

-- Two boxes overlap unless one of their axes, or a cross product of two, separates them.
function overlapsOBB_OBB(centreA, xA, yA, zA, centreB, xB, yB, zB)
  local directions = { xA, yA, zA, xB, yB, zB }
  for _, axisA in ipairs { xA, yA, zA } do
    for _, axisB in ipairs { xB, yB, zB } do
      directions[#directions + 1] = axisA:cross(axisB)
    end
  end

  local gap = centreB - centreA
  for _, direction in ipairs(directions) do
    if abs(gap:dot(direction)) > reach(direction, xA, yA, zA) + reach(direction, xB, yB, zB) then
      return false
    end
  end
  return true
end

-- Returns whether a box holds a shape around `point`, whose reach along an axis is `reachOf(axis)`.
local function boxContains(centre, axes, point, reachOf)
  local gap = point - centre
  for _, axis in ipairs(axes) do
    if abs(gap:dot(axis)) + reachOf(axis) > axis:squaredLength() then
      return false
    end
  end
  return true
end

function containsOBB_OBB(centre, x, y, z, innerCentre, innerX, innerY, innerZ)
  return boxContains(centre, { x, y, z }, innerCentre, function(axis)
    return reach(axis, innerX, innerY, innerZ)
  end)
end

function containsOBB_Sphere(centre, x, y, z, sphereCentre, radius)
  return boxContains(centre, { x, y, z }, sphereCentre, function(axis)
    return radius * axis:length()
  end)
end

function containsOBB_point(centre, x, y, z, point)
  return containsOBB_Sphere(centre, x, y, z, point, 0)
end

function OBBsquaredDistance(centre, x, y, z, point)
  if containsOBB_point(centre, x, y, z, point) then
    return 0
  end
  local nearest = centre
  for _, axis in ipairs { x, y, z } do
    nearest = nearest + axis * clamp(project(point, centre, axis), -1, 1)
  end
  return nearest:squaredDistance(point)
end

function overlapsOBB_Sphere(centre, x, y, z, sphereCentre, radius)
  return OBBsquaredDistance(centre, x, y, z, sphereCentre) <= radius * radius
end

function overlapsOBB_Plane(centre, x, y, z, planePoint, normal)
  return abs((centre - planePoint):dot(normal)) <= reach(normal, x, y, z)
end

-- Returns the height of a box's highest corner above a plane.
function altitudeOBB_Plane(centre, x, y, z, planePoint, normal)
  return (centre - planePoint):dot(normal) + reach(normal, x, y, z)
end

-- Round shapes

function containsSphere_OBB(sphereCentre, radius, centre, x, y, z)
  for _, diagonal in ipairs { x + y + z, x + y - z, x - y + z, x - y - z } do
    for _, corner in ipairs { centre + diagonal, centre - diagonal } do
      if corner:squaredDistance(sphereCentre) > radius * radius then
        return false
      end
    end
  end
  return true
end

-- Returns `vector` in the coordinates in which an ellipsoid is a sphere of radius 1.
local function toUnitSphere(vector, x, y, z)
  local function along(axis)
    return vector:dot(axis) / (axis:squaredLength() + TINY)
  end
  return vectors.new(along(x), along(y), along(z))
end

function containsEllipsoid_Point(centre, x, y, z, point)
  return toUnitSphere(point - centre, x, y, z):squaredLength() <= 1
end

-- The spelling is the game's.
function constainsCylinder_Point(bottom, top, radius, point)
  local xnorm, squaredDistance = point:xnormSquaredDistanceToLineSegment(bottom, top)
  return 0 <= xnorm and xnorm <= 1 and squaredDistance <= radius * radius
end

-- Rays

local function planeDistance(origin, direction, planePoint, normal)
  return min(huge, (planePoint - origin):dot(normal) / direction:dot(normal))
end

intersectsRay_Plane = planeDistance

-- Narrows a stretch of a ray to what lies between two planes with the same normal.
local function clipToSlab(entry, exit, origin, direction, pointA, pointB, normal)
  local toA = planeDistance(origin, direction, pointA, normal)
  local toB = planeDistance(origin, direction, pointB, normal)
  return max(entry, min(toA, toB)), min(exit, max(toA, toB))
end

function intersectsRay_OBB(origin, direction, centre, x, y, z)
  local entry, exit = -huge, huge
  for _, axis in ipairs { x, y, z } do
    entry, exit = clipToSlab(entry, exit, origin, direction, centre - axis, centre + axis, axis)
  end
  return entry <= exit and entry or huge, exit
end

-- The direction must have the length 1.
local function sphereDistances(origin, direction, centre, radius)
  local toCentre = centre - origin
  local nearest = direction:dot(toCentre)
  local squaredHalfChord = radius ^ 2 - (toCentre:squaredLength() - nearest ^ 2)
  if squaredHalfChord < 0 then
    return huge, huge
  end
  return nearest - sqrt(squaredHalfChord), nearest + sqrt(squaredHalfChord)
end

intersectsRay_Sphere = sphereDistances

-- Like `sphereDistances` for a ray from the world's origin, with a direction of any length.
local function scaledSphereDistances(direction, centre, radius)
  local entry, exit = sphereDistances(vectors.new(0, 0, 0), direction:normalized(), centre, radius)
  return entry / direction:lengthGuarded(), exit / direction:lengthGuarded()
end

function intersectsRay_Ellipsoid(origin, direction, centre, x, y, z)
  local toCentre = toUnitSphere(centre - origin, x, y, z)
  return scaledSphereDistances(toUnitSphere(direction, x, y, z), toCentre, 1)
end

function intersectsRay_Cylinder(origin, direction, bottom, top, radius)
  local axis = (top - bottom):normalized()
  local toAxis = (bottom - origin):projectToOriginPlane(axis)
  local entry, exit = scaledSphereDistances(direction:projectToOriginPlane(axis), toAxis, radius)
  entry, exit = clipToSlab(entry, exit, origin, direction, bottom, top, axis)
  return entry <= exit and entry or huge, exit
end

-- Returns the distance, and the weights of the corners `a` and `b` in the hit.
function intersectsRay_Triangle(origin, direction, a, b, c)
  local distance = planeDistance(origin, direction, c, (a - c):cross(b - c))
  if distance >= 0 and distance < huge then
    local weightA, weightB = (origin + direction * distance):triangleBarycentricNorm(a, b, c)
    if weightA >= 0 and weightB >= 0 and weightA + weightB <= 1 then
      return distance, weightA, weightB
    end
  end
  return huge, -1, -1
end
