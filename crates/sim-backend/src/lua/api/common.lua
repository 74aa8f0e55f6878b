-- What the game engine and the vehicles both have: requests to the simulation, the log, JSON and literals.
local mock = ...
local pairs, type, tostring, concat = pairs, type, tostring, table.concat

-- Gives the reply. An error reply is raised.
function mock.ask(request)
  local reply, cause = mock.host(request)
  return reply or error(cause, 0)
end

function mock.notice(text) mock.ask { type = 'Notice', text = text } end

-- Makes a table of the game's raise a notice for a member that it lacks. Each of `readers` gives a member anew each time.
function mock.live(name, module, readers)
  local function read(_, key)
    if readers and readers[key] then return readers[key]() end
    mock.notice(("Lua reads '%s.%s', which the game may have and the mock has not"):format(name, key))
  end
  return setmetatable(module, { __index = read })
end

function nop() end

-- A table of functions that act only on the screen, the speakers or the player's own devices.
function mock.ignoring(names)
  local module = {}
  for name in names:gmatch('%S+') do module[name] = nop end
  return module
end

local function joined(show, separator, ...)
  local pieces = {}
  for index = 1, select('#', ...) do pieces[index] = show((select(index, ...))) end
  return concat(pieces, separator)
end

local function isList(object)
  local count = 0
  for _ in next, object do count = count + 1 end
  for index = 1, count do
    if rawget(object, index) == nil then return false end
  end
  return count > 0
end

local ESCAPES = { ['\\'] = '\\\\', ['"'] = '\\"', ['\n'] = '\\n', ['\r'] = '\\r', ['\t'] = '\\t' }

local function quoted(text) return '"' .. text:gsub('[\\"\n\r\t]', ESCAPES) .. '"' end

local function items(object, show)
  local pieces = {}
  for key, value in pairs(object) do pieces[#pieces + 1] = show(key, value) end
  return concat(pieces, ',')
end

local function json(value)
  local kind = type(value)
  if kind == 'string' then return quoted(value) end
  if kind == 'boolean' then return tostring(value) end
  if kind == 'number' then return value - value == 0 and tostring(value) or '-9e999' end
  if kind ~= 'table' then return 'null' end
  if mock.isVector(value) then
    local rest = value.w and (',"w":%.10g'):format(value.w) or ''
    return ('{"x":%.10g,"y":%.10g,"z":%.10g%s}'):format(value.x, value.y, value.z, rest)
  end
  if isList(value) then return '[' .. items(value, function(_, item) return json(item) end) .. ']' end
  return '{' .. items(value, function(key, item) return quoted(tostring(key)) .. ':' .. json(item) end) .. '}'
end

local function literal(value)
  local kind = type(value)
  if kind == 'string' then return quoted(value) end
  if kind == 'number' and value - value ~= 0 then return value ~= value and '0/0' or value > 0 and '1/0' or '-1/0' end
  if kind == 'number' or kind == 'boolean' or mock.isVector(value) then return tostring(value) end
  if kind ~= 'table' then return 'nil' end
  local isPlain = isList(value)
  local function show(key, item) return (isPlain and '' or '[' .. literal(key) .. ']=') .. literal(item) end
  return '{' .. items(value, show) .. '}'
end

jsonEncode, jsonEncodePretty, serialize, dumps = json, json, literal, literal

function jsonDecode(text) return mock.ask { type = 'DecodeJson', text = text }.value end
function deserialize(text) return text and assert(load('return ' .. text))() end

function print(...) mock.ask { type = 'Log', text = joined(tostring, '\t', ...) } end
function dump(...) mock.ask { type = 'Log', text = joined(literal, ', ', ...) } end

function log(level, ...)
  if level ~= 'D' then mock.ask { type = 'Log', text = joined(tostring, ' ', level, ...) } end
end

function tableSize(object)
  local count = 0
  for _ in next, object or {} do count = count + 1 end
  return count
end

function tableIsEmpty(object) return type(object) ~= 'table' or next(object) == nil end

function deepcopy(value)
  if type(value) ~= 'table' then return value end
  local copy = {}
  for key, item in next, value do copy[key] = deepcopy(item) end
  return setmetatable(copy, getmetatable(value))
end

guihooks = mock.ignoring 'trigger message'

settings = {
  setValue = function(key, value) mock.ask { type = 'ChangeSetting', key = key, value = value } end,
  getValue = function(key, default)
    local value = mock.ask { type = 'Setting', key = key }.value
    if value == nil then return default end
    return value
  end,
}

-- The getters of a scene object. `find` gives its description.
function mock.getters(find)
  local getters = {}
  local VECTORS = {
    getPosition = 'position', getVelocity = 'velocity', getScale = 'scale',
    getDirectionVector = 'forward', getDirectionVectorUp = 'up',
  }
  for name, key in pairs(VECTORS) do getters[name] = function(self) return vec3(find(self)[key]) end end
  for name, key in pairs { getID = 'id', getId = 'id', getName = 'name', getClassName = 'class' } do
    getters[name] = function(self) return find(self)[key] end
  end
  function getters:getRotation() return quat(find(self).rotation) end
  return getters
end
