-- The small functions that the game engine and the vehicles share: the log, helpers for tables,
-- and the settings.

local mock = ...
local type = type
local tostring = tostring
local concat = table.concat
local toLiteral = serialize

local function joinArguments(toText, separator, ...)
  local pieces = {}
  for index = 1, select('#', ...) do
    local argument = select(index, ...)
    pieces[index] = toText(argument)
  end
  return concat(pieces, separator)
end

function print(...)
  mock.ask { type = 'Log', text = joinArguments(tostring, '\t', ...) }
end

function dump(...)
  mock.ask { type = 'Log', text = joinArguments(toLiteral, ', ', ...) }
end

-- Messages of the debug level, `D`, are dropped.
function log(level, ...)
  if level ~= 'D' then
    mock.ask { type = 'Log', text = joinArguments(tostring, ' ', level, ...) }
  end
end

function tableSize(object)
  local count = 0
  for _ in next, object or {} do
    count = count + 1
  end
  return count
end

function tableIsEmpty(object)
  return type(object) ~= 'table' or next(object) == nil
end

function deepcopy(value)
  if type(value) ~= 'table' then
    return value
  end
  local copy = {}
  for key, item in next, value do
    copy[key] = deepcopy(item)
  end
  return setmetatable(copy, getmetatable(value))
end

guihooks = mock.noOpModule('trigger message')

settings = {}

function settings.setValue(key, value)
  mock.ask { type = 'ChangeSetting', key = key, value = value }
end

function settings.getValue(key, default)
  local value = mock.ask { type = 'Setting', key = key }.value
  if value == nil then
    return default
  end
  return value
end
