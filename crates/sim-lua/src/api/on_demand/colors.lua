-- The helpers for colours of the game's common/utils.lua. A packed colour is the number 0xRRGGBBAA.

local abs = math.abs
local floor = math.floor
local min = math.min
local max = math.max

local function toUnit(number)
  return max(0, min(number, 1))
end

local function toByte(number)
  return max(0, min(floor(number), 255))
end

local function pack(red, green, blue, alpha)
  return ((toByte(red) * 256 + toByte(green)) * 256 + toByte(blue)) * 256 + toByte(alpha or 255)
end

color = pack

function colorHex(rgb, alpha)
  return rgb * 256 + toByte(alpha or 255)
end

function colorGetRGBA(packed)
  local red = floor(packed / 2 ^ 24)
  return red, floor(packed / 2 ^ 16) % 256, floor(packed / 256) % 256, packed % 256
end

function tableToColor(channels)
  return channels and pack(channels.r, channels.g, channels.b, channels.a) or 0
end

-- Takes a table with named channels, a text like `#rrggbbaa`, or nil.
function parseColor(value)
  if value == nil or type(value) == 'table' then
    return tableToColor(value)
  end
  if type(value) == 'string' and #value >= 8 and value:sub(1, 1) == '#' then
    local function channel(index)
      return tonumber('0x' .. value:sub(2 * index, 2 * index + 1))
    end
    return pack(channel(1), channel(2), channel(3), channel(4))
  end
end

function RGBtoHSV(red, green, blue)
  local GUARD = 1e-10
  local value = max(red, green, blue)
  local chroma = value - min(red, green, blue)

  local sixths
  if value == red then
    sixths = (green - blue) / (chroma + GUARD) % 6
  elseif value == green then
    sixths = 2 + (blue - red) / (chroma + GUARD)
  else
    sixths = 4 + (red - green) / (chroma + GUARD)
  end
  return sixths / 6, chroma / (value + GUARD), value
end

function HSVtoRGB(hue, saturation, value)
  local chroma = value * saturation
  local function channel(strength)
    return value - chroma + chroma * toUnit(strength)
  end
  local sixths = 6 * hue
  local red = channel(abs(sixths - 3) - 1)
  return red, channel(2 - abs(sixths - 2)), channel(2 - abs(sixths - 4))
end

-- Returns the channels of the palette that goes from blue over green to red.
local function jet(position)
  local fromMiddle = 4 * position - 2
  return toUnit(fromMiddle), toUnit(2 - abs(fromMiddle)), toUnit(-fromMiddle)
end

function jetColor(position, alpha)
  local red, green, blue = jet(position)
  return pack(255 * red, 255 * green, 255 * blue, alpha)
end

-- Returns a list of channels, which go up to 255 by default, and to 1 for any other `scale`.
function rainbowColor(stepCount, step, scale)
  local red, green, blue = jet(step / max(stepCount, 1e-10))
  if scale and scale ~= 255 then
    return { red, green, blue, 1 }
  end
  return { floor(255 * red), floor(255 * green), floor(255 * blue), 255 }
end

-- The palette of a thermal camera. The coefficients are the game's.
function ironbowColor(heat, alpha)
  local red = 1.55 * heat / (heat + 0.11) - 0.4
  local green = 1.47 * heat - 0.35
  local blue = max(6 * heat - 5, 0.63544 - 9.4 * (heat - 0.26) ^ 2)
  return pack(255 * red, 255 * green, 255 * blue, alpha)
end
