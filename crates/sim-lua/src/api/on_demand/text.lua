-- The helpers for text and paths of the game's common/utils.lua. Returns those that the game adds
-- to `string`.

local mock = ...

function trim(text)
  return text:match('^%s*(.-)%s*$')
end

function lpad(value, width, filler)
  local text = tostring(value)
  return string.rep(filler, width - #text) .. text
end

function rpad(value, width, filler)
  local text = tostring(value)
  return text .. string.rep(filler, width - #text)
end

-- Splits at a plain separator, at most `maxCuts` times. An empty text has no pieces.
function split(text, separator, maxCuts)
  local pieces = {}
  if string.len(text) == 0 then
    return pieces
  end
  if separator == '' and (maxCuts or -1) < 0 then
    error('the game would hang: split has an empty separator', 2)
  end

  local start = 1
  while #pieces ~= maxCuts do
    local first, last = string.find(text, separator, start, true)
    if not first then
      break
    end
    pieces[#pieces + 1] = string.sub(text, start, first - 1)
    start = last + 1
  end
  pieces[#pieces + 1] = string.sub(text, start)
  return pieces
end

function bytes_to_string(bytes)
  for index, unit in ipairs { 'GB', 'MB', 'KB' } do
    local unitBytes = 1000 ^ (4 - index)
    if bytes >= unitBytes then
      return ('%.2f %s'):format(bytes / unitBytes, unit)
    end
  end
  return ('%.2f B'):format(bytes)
end

-- Draws a number as a bar of plus or minus signs.
function graphs(number, width)
  local bar = string.rep(number > 0 and '+' or '-', math.min(math.floor(math.abs(number)), width))
  return '[' .. bar .. string.rep(' ', width - #bar) .. ']'
end

-- The constants are those of the game's hash, which takes three bytes at a time.
function stringHash(text)
  local WEIGHTS = { 16776193, 8372226, 3932164 }
  local length = string.len(text)
  local hash = 1
  for start = 1, length, #WEIGHTS do
    hash = math.fmod(hash * 8161, 4294967279)
    for index, weight in ipairs(WEIGHTS) do
      local padding = 256 + length - start
      hash = hash + weight * (string.byte(text, start + index - 1) or padding)
    end
  end
  return math.fmod(hash, 4294967291)
end

-- Paths

local paths = mock.watchMembers('path', {})
path = paths

-- Returns the folder with its last slash, or `.` if there is none.
function paths.dirname(filePath)
  return string.match(filePath, '^.*/') or '.'
end

-- Returns the folder or nil, the file's whole name, and its extension. The extension starts after
-- the last dot, or after the first if `isComposite`.
function paths.split(filePath, isComposite)
  local folder = string.match(filePath, '^.*/')
  local fileName = string.sub(filePath, #(folder or '') + 1)
  local extension = fileName:match(isComposite and '%.(.*)' or '.*%.(.*)')
  return folder, fileName, extension or ''
end

-- The game removes each occurrence of the extension, with any one character before it. A name
-- without an extension thus becomes empty.
function paths.splitWithoutExt(filePath, isComposite)
  local folder, fileName, extension = paths.split(filePath, isComposite)
  local stem = fileName:gsub('.' .. extension, '')
  return folder, stem, extension
end

function paths.getPathLevelMain(level)
  return '/levels/' .. level .. '/main.level.json'
end

function paths.getPathLevelInfo(level)
  return '/levels/' .. level .. '/info.json'
end

-- Returns the level's name and the rest of the path. Older releases need a rest, and take the
-- name's last character for one.
function paths.levelFromPath(filePath)
  local rest = mock.hasNewerHelpers() and '(.*)' or '(.+)'
  return string.match(filePath, 'levels/([%w_]+)' .. rest)
end

-- The methods of strings. `characters` is the inside of a pattern's set, such as `%s,`.

local methods = {}

function methods.startswith(text, prefix)
  return prefix == string.sub(text, 1, string.len(prefix))
end

function methods.endswith(text, suffix)
  return suffix == '' or suffix == string.sub(text, -string.len(suffix))
end

function methods.stripchars(text, characters)
  return text:gsub(('[%s]'):format(characters), '')
end

-- Removes at most one character.
function methods.rstripchars(text, characters)
  return text:gsub(('[%s]$'):format(characters), '')
end

function methods.stripcharsFrontBack(text, characters)
  return text:match(('^[%s]*(.-)[%s]*$'):format(characters, characters))
end

-- Unlike the global `split`, this takes the pattern of the pieces, and not that of the separator.
function methods.split(text, pattern)
  local pieces = {}
  for piece in string.gmatch(text, pattern or '%S+') do
    pieces[#pieces + 1] = piece
  end
  return pieces
end

function methods.sentenceCase(text)
  local sentence = text:gsub('%u', ' %0'):gsub('^%l', string.upper)
  return sentence
end

if not mock.id then
  function methods.c_str(text)
    return text
  end
end

return methods
