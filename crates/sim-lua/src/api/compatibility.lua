-- The standard functions that the game's LuaJIT has and this Lua 5.2 state lacks. Time and random
-- numbers come from the simulation, so that runs repeat.

local mock = ...
local floor = math.floor
local bit32 = bit32

_G.bit32 = nil
_VERSION = 'Lua 5.1'
unpack = table.unpack
loadstring = load
string.gfind = string.gmatch
math.mod = math.fmod

function math.log10(number)
  return math.log(number, 10)
end

function table.getn(list)
  return rawlen(list)
end

function table.new()
  return {}
end

function table.clear(object)
  for key in next, object do
    object[key] = nil
  end
end

function table.maxn(object)
  local largest = 0
  for key in next, object do
    if type(key) == 'number' and key > largest then
      largest = key
    end
  end
  return largest
end

-- The two ranges may overlap.
function table.move(source, first, last, targetFirst, target)
  target = target or source
  mock.checkArgument(source, 'table', 1, 'move')
  mock.checkArgument(target, 'table', 5, 'move')
  local shift = targetFirst - first
  local step = 1
  if shift > 0 and targetFirst <= last and rawequal(source, target) then
    first, last, step = last, first, -1
  end
  for index = first, last, step do
    rawset(target, index + shift, rawget(source, index))
  end
  return target
end

-- LuaJIT's `bit` returns signed numbers, whereas Lua's `bit32` returns unsigned ones.
local function toSigned(number)
  if number >= 2 ^ 31 then
    return number - 2 ^ 32
  end
  return number
end

bit = {}

function bit.tobit(number)
  return toSigned(bit32.bor(number))
end

for _, name in ipairs { 'band', 'bor', 'bxor', 'bnot' } do
  bit[name] = function(...)
    return toSigned(bit32[name](...))
  end
end

-- The shifts and rotations of `bit`, each with its name in `bit32`.
local SHIFTS = {
  lshift = 'lshift',
  rshift = 'rshift',
  arshift = 'arshift',
  rol = 'lrotate',
  ror = 'rrotate',
}
for name, bit32Name in pairs(SHIFTS) do
  bit[name] = function(number, places)
    return toSigned(bit32[bit32Name](number, places % 32))
  end
end

function bit.bswap(number)
  local evenBytes = bit32.band(bit32.lrotate(number, 8), 0x00ff00ff)
  local oddBytes = bit32.band(bit32.rrotate(number, 8), 0xff00ff00)
  return toSigned(evenBytes + oddBytes)
end

-- A negative number of digits asks for upper case.
function bit.tohex(number, digits)
  digits = digits or 8
  local template = digits < 0 and '%08X' or '%08x'
  local allDigits = template:format(bit32.bor(number))
  return allDigits:sub(-math.min(math.abs(digits), 8))
end

-- `math.random` is a Lehmer generator, whose products fit a double exactly.
local MODULUS = 2147483647
local MULTIPLIER = 48271
local randomState = 1

-- Returns a number that is at least 0 and less than 1.
local function nextRandom()
  randomState = randomState * MULTIPLIER % MODULUS
  return (randomState - 1) / (MODULUS - 1)
end

function math.randomseed(seed)
  randomState = floor(math.abs(seed)) % (MODULUS - 1) + 1
  -- The first numbers after a small seed are small too, so they are skipped.
  for _ = 1, 4 do
    nextRandom()
  end
end

function math.random(lower, upper)
  if not lower then
    return nextRandom()
  end
  if not upper then
    upper = lower
    lower = 1
  end
  return lower + floor(nextRandom() * (upper - lower + 1))
end

math.randomseed(mock.seed)

local function simulatedSeconds()
  return mock.ask { type = 'Time' }.time
end

os = {
  clock = simulatedSeconds,
  clockhp = simulatedSeconds,
  time = function()
    return floor(simulatedSeconds())
  end,
}

debug = {
  traceback = function(message)
    return message or ''
  end,
}
