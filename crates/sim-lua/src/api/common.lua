-- The small functions that the game engine and the vehicles share: the log, `deepcopy`,
-- and the settings.

local mock = ...
local type = type
local tostring = tostring
local concat = table.concat

local function joinArguments(separator, ...)
  local pieces = {}
  for index = 1, select('#', ...) do
    local argument = select(index, ...)
    pieces[index] = tostring(argument)
  end
  return concat(pieces, separator)
end

function print(...)
  mock.ask { type = 'Log', text = joinArguments('\t', ...) }
end

-- Messages of the debug level, `D`, are dropped.
function log(level, ...)
  if level ~= 'D' then
    mock.ask { type = 'Log', text = joinArguments(' ', level, ...) }
  end
end

-- `copies` has the copy of each table that has been met, so shared tables stay shared.
local function copyDeeply(value, copies)
  if type(value) ~= 'table' then
    return value
  end
  if not copies[value] then
    local copy = {}
    copies[value] = copy
    for key, item in next, value do
      copy[copyDeeply(key, copies)] = copyDeeply(item, copies)
    end
    setmetatable(copy, getmetatable(value))
  end
  return copies[value]
end

-- As in the game, the copy shares the original's vectors and quaternions.
function deepcopy(value)
  return copyDeeply(value, {})
end

guihooks = mock.watchMembers('guihooks', mock.noOpModule('trigger message'))
mock.watchMembers('os', os)
mock.watchMembers('debug', debug)

settings = {}

-- A vehicle can only read the settings (common/settings.lua).
if not mock.id then
  function settings.setValue(key, value)
    mock.ask { type = 'ChangeSetting', key = key, value = value }
  end
end

function settings.getValue(key, default)
  local value = mock.ask { type = 'Setting', key = key }.value
  if value == nil then
    return default
  end
  return value
end
