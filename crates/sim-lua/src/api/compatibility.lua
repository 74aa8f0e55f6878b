-- The functions that the game's LuaJIT has and Lua 5.2 lacks. Time and random numbers come from the simulation.
local mock = ...
local bit32, floor = bit32, math.floor
_G.bit32 = nil

_VERSION, unpack, loadstring, string.gfind, math.mod = 'Lua 5.1', table.unpack, load, string.gmatch, math.fmod

function table.getn(list) return rawlen(list) end
function table.new() return {} end
function table.clear(object) for key in next, object do object[key] = nil end end
function math.log10(number) return math.log(number, 10) end

function table.maxn(object)
  local most = 0
  for key in next, object do
    if type(key) == 'number' and key > most then most = key end
  end
  return most
end

local function toSigned(number) return number >= 2 ^ 31 and number - 2 ^ 32 or number end

bit = { tobit = function(number) return toSigned(bit32.bor(number)) end }
for _, name in ipairs { 'band', 'bor', 'bxor', 'bnot' } do
  bit[name] = function(...) return toSigned(bit32[name](...)) end
end
local SHIFTS = { lshift = 'lshift', rshift = 'rshift', arshift = 'arshift', rol = 'lrotate', ror = 'rrotate' }
for name, own in pairs(SHIFTS) do
  bit[name] = function(number, places) return toSigned(bit32[own](number, places % 32)) end
end

function bit.tohex(number, digits)
  digits = digits or 8
  return (digits < 0 and '%08X' or '%08x'):format(bit32.bor(number)):sub(-math.min(math.abs(digits), 8))
end

-- A Lehmer random number generator, whose products fit a double exactly.
local MODULUS, state = 2147483647, 1

local function nextRandom()
  state = state * 48271 % MODULUS
  return (state - 1) / (MODULUS - 1)
end

function math.randomseed(seed)
  state = floor(math.abs(seed)) % (MODULUS - 1) + 1
  for _ = 1, 4 do nextRandom() end -- The first numbers after a small seed are small too.
end

function math.random(least, most)
  if not least then return nextRandom() end
  if not most then least, most = 1, least end
  return least + floor(nextRandom() * (most - least + 1))
end

math.randomseed(mock.seed)

local function now() return mock.ask { type = 'Time' }.time end
os = { clock = now, clockhp = now, time = function() return floor(now()) end }
debug = { traceback = function(message) return message or '' end }
