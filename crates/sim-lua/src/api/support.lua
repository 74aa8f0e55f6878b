-- The helpers from which the game's API is built: requests to the simulation, notices, and the
-- makings of a module. A user's chunk sees only `nop` and `type` of them.

local mock = ...
local pairs = pairs
local getmetatable = getmetatable
local stockType = type
local STRUCT_METATABLE = mock.STRUCT_METATABLE

-- Sends a request to the simulation and returns the reply. An error reply is raised as a Lua error.
-- To handle the error instead, call `mock.host`, which returns false and the cause.
function mock.ask(request)
  local reply, cause = mock.host(request)
  if not reply then
    error(cause, 0)
  end
  return reply
end

-- Tells the user that the mock may behave differently from the game here (docs/notices.md).
function mock.notice(text)
  mock.ask { type = 'Notice', text = text }
end

-- Returns whether the helpers of the game's common/ folder are those of the newer releases.
function mock.hasNewerHelpers()
  return mock.ask { type = 'HelperRelease' }.isNewer
end

function mock.isVectorOrQuaternion(value)
  return getmetatable(value) == STRUCT_METATABLE
end

-- In the game, vectors and quaternions are C structs.
function type(value)
  local valueType = stockType(value)
  if valueType == 'table' and getmetatable(value) == STRUCT_METATABLE then
    return 'cdata'
  end
  return valueType
end

-- Returns whether `name` is in one of the lists of on_demand/game_names.lua.
function mock.isListed(name, list)
  return stockType(name) == 'string' and list:find(' ' .. name .. ' ', 1, true) ~= nil
end

-- The file under `on_demand/` that has further computed members of a module, by the module's name.
mock.getterFiles = {}

-- Makes reading a missing member of `module` raise a notice, unless the game is known to lack that
-- member too. Returns `module`. The optional table `computedMembers` holds functions that give a
-- member's value on each read.
function mock.watchMembers(moduleName, module, computedMembers)
  local function readMissingMember(_, key)
    local compute = computedMembers and computedMembers[key]
    if not compute and mock.getterFiles[moduleName] then
      compute = mock.loadFile(mock.getterFiles[moduleName])[moduleName][key]
    end
    if compute then
      return compute()
    end

    local kind = moduleName:find('^wheels%.%d') and 'wheel' or moduleName
    local gameMembers = mock.loadFile('game_names').members[kind]
    if not gameMembers or mock.isListed(key, gameMembers) then
      local template = "Lua reads '%s.%s', which the game may have and the mock has not"
      mock.notice(template:format(moduleName, key))
    end
  end
  return setmetatable(module, { __index = readMissingMember, isOfTheMock = true })
end

function nop() end

-- Returns a table of functions that do nothing, for those that in the game act only on the screen,
-- the speakers or input devices. The names are separated by spaces.
function mock.noOpModule(functionNames)
  local module = {}
  for name in functionNames:gmatch('%S+') do
    module[name] = nop
  end
  return module
end

-- Returns the getter methods of a scene object. `inspect(object)` must return the object's current
-- description, as in the reply to an `Inspect` request.
function mock.objectGetters(inspect)
  -- Each getter's name, with the key of the description that it returns.
  local VECTOR_GETTERS = {
    getPosition = 'position',
    getVelocity = 'velocity',
    getScale = 'scale',
    getDirectionVector = 'forward',
    getDirectionVectorUp = 'up',
  }
  local PLAIN_GETTERS = { getID = 'id', getId = 'id', getName = 'name', getClassName = 'class' }

  local getters = {}
  for name, key in pairs(VECTOR_GETTERS) do
    getters[name] = function(self)
      return vec3(inspect(self)[key])
    end
  end
  for name, key in pairs(PLAIN_GETTERS) do
    getters[name] = function(self)
      return inspect(self)[key]
    end
  end
  function getters:getRotation()
    return quat(inspect(self).rotation)
  end
  return getters
end
