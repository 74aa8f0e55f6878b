-- The functions on numbers and the curves of the game's common/mathlib.lua.

local mock = ...
local abs = math.abs
local floor = math.floor
local min = math.min
local max = math.max

local TINY = 1e-30

-- A NaN gives the lower limit, as in the game.
local function limit(number, lower, upper)
  return min(upper, max(lower, number))
end

local function signOf(number)
  if number == 0 then
    return number
  end
  return number < 0 and -1 or 1
end

local function mix(from, to, fraction)
  return from + (to - from) * fraction
end

clamp = limit
sign = signOf
fsign = signOf
lerp = mix

-- Like `sign`, but zero gives 1.
function sign2(number)
  return number < 0 and -1 or 1
end

function signApply(signSource, magnitude)
  return signOf(signSource) * abs(magnitude)
end

-- Returns a number that is safe to divide by.
function guardZero(number)
  return 1 / limit(1 / number, -1e300, 1e300)
end

function square(number)
  return number * number
end

function round(number)
  return floor(number + 0.5)
end

function roundNear(number, step)
  return floor(number / step + 0.5) * step
end

function isnan(number)
  return number ~= number
end

function isinf(number)
  return abs(number) == math.huge
end

function isnaninf(number)
  return number - number ~= 0
end

function nanError(number)
  if not number or number ~= number then
    error('NaN found')
  end
  return number
end

-- Scales

function inverseLerp(from, to, value)
  if abs(to - from) > 1e-60 then
    return (value - from) / (to - from)
  end
  return 0
end

function rescale(value, fromInput, toInput, fromOutput, toOutput)
  return fromOutput + (toOutput - fromOutput) * (value - fromInput) / (toInput - fromInput)
end

-- Like `rescale`, but stays between the two outputs.
function linearScale(value, fromInput, toInput, fromOutput, toOutput)
  return mix(fromOutput, toOutput, limit((value - fromInput) / (toInput - fromInput), 0, 1))
end

function smoothstep(x)
  x = limit(x, 0, 1)
  return 3 * x ^ 2 - 2 * x ^ 3
end

function smootherstep(x)
  x = limit(x, 0, 1)
  return 10 * x ^ 3 - 15 * x ^ 4 + 6 * x ^ 5
end

function smootheststep(x)
  x = limit(x, 0, 1)
  return 35 * x ^ 4 - 84 * x ^ 5 + 70 * x ^ 6 - 20 * x ^ 7
end

function smoothmin(a, b, width)
  width = width or 0.1
  local weight = limit(0.5 + (b - a) / width, 0, 1)
  return weight * a + (1 - weight) * b - weight * (1 - weight) * width / 2
end

function smoothmax(a, b, width)
  return smoothmin(a, b, -width)
end

function biasFun(x, bias)
  return x * (1 + bias) / (1 + x * bias)
end

-- Barron's generalization of Schlick's bias and gain.
function biasGainFun(x, threshold, slope)
  threshold = threshold or 0.5
  slope = slope or 0.25
  local function lowerBranch(position, corner)
    return corner * position / (position + slope * (corner - position) + 1e-20)
  end
  if x < threshold then
    return lowerBranch(x, threshold)
  end
  return 1 - lowerBranch(1 - x, 1 - threshold)
end

function sigmoid1(x, softness)
  return x / (abs(x) + (softness or 1))
end

-- Goes smoothly from `leftY` to `peakY` around `riseX`, and on to `rightY` around `fallX`.
function bumpFun(x, riseX, fallX, riseSoftness, fallSoftness, leftY, peakY, rightY, steepness)
  leftY = leftY or 0
  peakY = peakY or 1
  local function step(stepX, softness)
    return (1 + sigmoid1((steepness or 10) * (x - stepX), softness)) / 2
  end
  local rise = (peakY - leftY) * step(riseX, riseSoftness)
  local fall = ((rightY or 0) - peakY) * step(fallX, fallSoftness)
  return leftY + rise + fall
end

-- Random numbers

function randomGauss3()
  return math.random() + math.random() + math.random()
end

-- Returns the number that follows `state` in the game's repeatable sequence.
function randomState(state)
  local PRIME = 4294967291
  return max(floor(state * 5779561388494110) % PRIME, 1) / (PRIME - 1)
end

function getBlueNoise1d(previous)
  local GOLDEN_RATIO_FRACTION = 0.6180339887498949
  return (previous + GOLDEN_RATIO_FRACTION) % 1
end

-- Curves. Their points may be numbers or vectors, unless the curve needs their distances.

local function hermite(from, to, fromTangent, toTangent, t)
  local rest = 1 - t
  local position = from * (rest * rest * (1 + 2 * t)) + to * (t * t * (1 + 2 * rest))
  return position + fromTangent * (t * rest * rest) - toTangent * (t * t * rest)
end

-- Goes from `p1` to `p2`. The three gaps are the lengths of the intervals between the points.
function cardinalSpline(p0, p1, p2, p3, t, tension, gap01, gap12, gap23)
  gap01 = max(gap01 or 1, TINY)
  gap12 = gap12 or 1
  gap23 = max(gap23 or 1, TINY)
  local scale = 2 * (tension or 0.5)
  local chord = p2 - p1
  local fromTangent = chord + ((p1 - p0) / gap01 - (p2 - p0) / (gap01 + gap12)) * gap12
  local toTangent = chord + ((p3 - p2) / gap23 - (p3 - p1) / (gap12 + gap23)) * gap12
  return hermite(p1, p2, fromTangent * scale, toTangent * scale, t)
end

function catmullRom(p0, p1, p2, p3, t, tension)
  return cardinalSpline(p0, p1, p2, p3, t, tension)
end

local function splineWithGaps(exponent)
  return function(p0, p1, p2, p3, t, tension)
    local gap01 = p0:distance(p1) ^ exponent
    local gap12 = p1:distance(p2) ^ exponent
    local gap23 = p2:distance(p3) ^ exponent
    return cardinalSpline(p0, p1, p2, p3, t, tension, gap01, gap12, gap23)
  end
end

catmullRomChordal = splineWithGaps(1)
catmullRomCentripetal = splineWithGaps(0.5)

-- Returns the slope at the middle one of three points, by Steffen's method.
local function steffenSlope(y0, y1, y2, x0, x1, x2)
  local before = (y1 - y0) / (x1 - x0 + TINY)
  local after = (y2 - y1) / (x2 - x1 + TINY)
  local parabola = (before * (x2 - x1) + after * (x1 - x0)) / (x2 - x0 + TINY)
  return (signOf(before) + signOf(after)) * min(abs(before), abs(after), abs(parabola) / 2)
end

function monotonicSteffen(y0, y1, y2, y3, x0, x1, x2, x3, x)
  local width = max(x2 - x1, TINY)
  local fromTangent = steffenSlope(y0, y1, y2, x0, x1, x2) * width
  local toTangent = steffenSlope(y1, y2, y3, x1, x2, x3) * width
  return hermite(y1, y2, fromTangent, toTangent, (x - x1) / width)
end

function conicBezier(from, control, to, t, weight)
  local fromWeight = (1 - t) ^ 2
  local controlWeight = 2 * t * (1 - t) * (weight or 1)
  local toWeight = t ^ 2
  local sum = from * fromWeight + control * controlWeight + to * toWeight
  return sum / (fromWeight + controlWeight + toWeight)
end

function quadraticBezier(from, control, to, t)
  return conicBezier(from, control, to, t, 1)
end

-- A quadratic B-spline, which passes near its points.
function biQuadratic(p0, p1, p2, p3, t)
  local middle = mix(p1, p2, t / 2 + (mock.hasNewerHelpers() and 0.75 or 0.25))
  if t <= 0.5 then
    return mix(mix(p0, p1, t / 2 + 0.75), middle, t + 0.5)
  end
  return mix(middle, mix(p2, p3, t / 2 - 0.25), t - 0.5)
end
