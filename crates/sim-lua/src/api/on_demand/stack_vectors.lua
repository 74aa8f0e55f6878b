-- `push3`, with which the game's scripts compute without garbage (common/mathlib.lua).
--
-- The game keeps the operands on a stack, and uses each up. Here each is an object of its own.

local mock = ...
local new = mock.loadFile('vectors').new

local Operand = {}
Operand.__index = Operand

local function wrap(vector)
  return setmetatable({ vector = vector }, Operand)
end

function push3(x, y, z)
  if y == nil then
    return wrap(new(x:xyz()))
  end
  return wrap(new(x, y, z))
end

function Operand.__add(a, b)
  return wrap(a.vector + new(b:xyz()))
end

function Operand.__sub(a, b)
  return wrap(a.vector - new(b:xyz()))
end

function Operand.__unm(a)
  return wrap(-a.vector)
end

function Operand.__mul(a, b)
  if type(a) == 'number' then
    return wrap(b.vector * a)
  end
  return wrap(a.vector * b)
end

function Operand.__div(a, divisor)
  return wrap(a.vector / divisor)
end

function Operand:__tostring()
  return ('push3(%.10g,%.10g,%.10g)'):format(self:xyz())
end

for _, name in ipairs { 'xyz', 'length', 'squaredLength' } do
  Operand[name] = function(self)
    return self.vector[name](self.vector)
  end
end

for _, name in ipairs { 'z0', 'normalized', 'resized' } do
  Operand[name] = function(self, argument)
    return wrap(self.vector[name](self.vector, argument))
  end
end

function Operand:dot(other)
  return self.vector:dot(new(other:xyz()))
end

function Operand:cross(other)
  return wrap(self.vector:cross(new(other:xyz())))
end

-- Older releases forget to subtract this operand's height.
function Operand:squaredDistance(other)
  local from = mock.hasNewerHelpers() and self.vector or self.vector:z0()
  return from:squaredDistance(new(other:xyz()))
end

function Operand:distance(other)
  return math.sqrt(self:squaredDistance(other))
end

if mock.hasNewerHelpers() then
  function Operand:copy()
    return self.vector:copy()
  end
end
