-- The API that the game engine and the vehicles share: requests to the simulation, the log, JSON and literals.
local mock = ...
local pairs, type, tostring, concat = pairs, type, tostring, table.concat

-- Sends a request to the simulation and returns the reply. An error reply is raised as a Lua error.
function mock.ask(request)
  local reply, cause = mock.host(request)
  return reply or error(cause, 0)
end

function mock.notice(text) mock.ask { type = 'Notice', text = text } end

-- Makes reading a missing member of `module` raise a notice. The functions in `readers` compute members on each read.
function mock.watchMembers(name, module, readers)
  local function read(_, key)
    if readers and readers[key] then return readers[key]() end
    mock.notice(("Lua reads '%s.%s', which the game may have and the mock has not"):format(name, key))
  end
  return setmetatable(module, { __index = read })
end

function nop() end

-- Returns a table of functions that do nothing. In the game they act only on the screen, speakers or input devices.
function mock.noOpModule(names)
  local module = {}
  for name in names:gmatch('%S+') do module[name] = nop end
  return module
end

local function joinArguments(show, separator, ...)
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

local function quote(text) return '"' .. text:gsub('[\\"\n\r\t]', ESCAPES) .. '"' end

local function joinEntries(object, show)
  local pieces = {}
  for key, value in pairs(object) do pieces[#pieces + 1] = show(key, value) end
  return concat(pieces, ',')
end

local function toJson(value)
  local kind = type(value)
  if kind == 'string' then return quote(value) end
  if kind == 'boolean' then return tostring(value) end
  if kind == 'number' then return value - value == 0 and tostring(value) or '-9e999' end -- Inf - Inf is NaN.
  if kind ~= 'table' then return 'null' end
  if mock.isVector(value) then
    local rest = value.w and (',"w":%.10g'):format(value.w) or ''
    return ('{"x":%.10g,"y":%.10g,"z":%.10g%s}'):format(value.x, value.y, value.z, rest)
  end
  if isList(value) then return '[' .. joinEntries(value, function(_, item) return toJson(item) end) .. ']' end
  return '{' .. joinEntries(value, function(key, item) return quote(tostring(key)) .. ':' .. toJson(item) end) .. '}'
end

local function toLiteral(value)
  local kind = type(value)
  if kind == 'string' then return quote(value) end
  if kind == 'number' and value - value ~= 0 then return value ~= value and '0/0' or value > 0 and '1/0' or '-1/0' end
  if kind == 'number' or kind == 'boolean' or mock.isVector(value) then return tostring(value) end
  if kind ~= 'table' then return 'nil' end
  local isPlain = isList(value)
  local function show(key, item) return (isPlain and '' or '[' .. toLiteral(key) .. ']=') .. toLiteral(item) end
  return '{' .. joinEntries(value, show) .. '}'
end

jsonEncode, jsonEncodePretty, serialize, dumps = toJson, toJson, toLiteral, toLiteral

function jsonDecode(text) return mock.ask { type = 'DecodeJson', text = text }.value end
function deserialize(text) return text and assert(load('return ' .. text))() end

function print(...) mock.ask { type = 'Log', text = joinArguments(tostring, '\t', ...) } end
function dump(...) mock.ask { type = 'Log', text = joinArguments(toLiteral, ', ', ...) } end

function log(level, ...)
  if level ~= 'D' then mock.ask { type = 'Log', text = joinArguments(tostring, ' ', level, ...) } end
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

guihooks = mock.noOpModule 'trigger message'

settings = {
  setValue = function(key, value) mock.ask { type = 'ChangeSetting', key = key, value = value } end,
  getValue = function(key, default)
    local value = mock.ask { type = 'Setting', key = key }.value
    if value == nil then return default end
    return value
  end,
}

-- Returns the getter methods of a scene object. `find(object)` must return the object's current description.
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
