-- Extensions and `require`. Only the user's own modules can be loaded; the built-in ones are always there.
local mock = ...
local pairs, ipairs, pcall, rawget, rawset, type = pairs, ipairs, mock.pcall, rawget, rawset, type

local builtIn, loaded, order, required = {}, {}, {}, {}
-- Hooks that the game calls and the mock does not.
local UNCALLED = {
  'onPhysicsStep', 'onReset', 'onVehicleSpawned', 'onVehicleDestroyed', 'onVehicleResetted', 'onVehicleSwitched',
  'onClientStartMission', 'onClientPostStartMission', 'onClientEndMission', 'onWorldReadyState', 'onScenarioLoaded',
  'onBeamNGTrigger',
}

function mock.provide(name, module)
  builtIn[name] = mock.live(name, module)
  _G[name] = module
end

local function find(name, isExtension)
  local found = mock.ask { type = 'Module', name = name, isExtension = isExtension }
  return found.source and assert(load(found.source, '@' .. found.path .. '.lua'))
end

-- The game only logs an extension's error.
local function guarded(name, action, ...)
  local ok, result = pcall(action, ...)
  if not ok then mock.notice(("extension '%s' has failed: %s"):format(name, tostring(result))) end
  return ok and result
end

local function callHook(name, hook, ...)
  local module = loaded[name]
  if module and type(module[hook]) == 'function' then guarded(name, module[hook], ...) end
end

local function globalName(name) return (tostring(name):gsub('^auto/', ''):gsub('/', '_')) end

local function loadExtension(name)
  if builtIn[name] or loaded[name] ~= nil then return builtIn[name] or loaded[name] or nil end
  local body = find(name, true)
  if not body then
    mock.notice(("there is no extension '%s'; add it under lua/ in --scenarios"):format(name))
    return nil
  end
  -- False while it loads, so that one which asks for itself does not start over.
  loaded[name] = false
  local module = guarded(name, body)
  loaded[name] = type(module) == 'table' and module or nil
  if not loaded[name] then
    if module ~= false then mock.notice(("extension '%s' returns no table"):format(name)) end
    return nil
  end
  order[#order + 1] = name
  rawset(_G, name, module)
  for _, dependency in ipairs(module.dependencies or {}) do loadExtension(globalName(dependency)) end
  for _, hook in ipairs(UNCALLED) do
    if module[hook] then mock.notice(("%s of extension '%s' is never called"):format(hook, name)) end
  end
  callHook(name, 'onExtensionLoaded')
  callHook(name, 'onInit')
  return module
end

local api = {}

function api.load(...)
  for _, name in ipairs(type((...)) == 'table' and ... or { ... }) do loadExtension(globalName(name)) end
end

function api.unload(name)
  name = globalName(name)
  if not loaded[name] then return end
  callHook(name, 'onExtensionUnloaded')
  loaded[name] = nil
  rawset(_G, name, nil)
  for index = #order, 1, -1 do
    if order[index] == name then table.remove(order, index) end
  end
end

function api.reload(name)
  api.unload(name)
  api.load(name)
end

function api.isExtensionLoaded(name) return not not (builtIn[globalName(name)] or loaded[globalName(name)]) end

function api.hook(hook, ...)
  for _, name in ipairs { table.unpack(order) } do callHook(name, hook, ...) end
end

extensions = setmetatable(api, { __index = function(_, name) return loadExtension(globalName(name)) end })
mock.loadExtensions, mock.hook = api.load, api.hook

-- The functions of that name, in the order in which their extensions were loaded.
function mock.hooks(hook)
  local found = {}
  for _, name in ipairs(order) do
    if type(loaded[name][hook]) == 'function' then found[#found + 1] = loaded[name][hook] end
  end
  return found
end

package = { loaded = required }
for _, name in ipairs { 'bit', 'math', 'string', 'table' } do required[name] = _G[name] end
required['table.new'], required['table.clear'] = table.new, table.clear

function require(name)
  mock.expect(name, 'string', 1, 'require')
  if required[name] == nil then
    local module = (find(name, false) or error(("module '%s' not found"):format(name), 2))(name)
    if required[name] == nil then required[name] = module == nil or module end
  end
  return required[name]
end

-- A chunk that tests for a part of the game would take its other branch without a word.
local GAMES_OWN = {}
for name in ('io ffi jit editor map createObject setfenv getfenv'):gmatch('%S+') do GAMES_OWN[name] = true end
for _, family in ipairs { 'core', 'tech', 'gameplay', 'scenario', 'ui', 'util', 'freeroam', 'career' } do
  GAMES_OWN[family .. '_'] = true
end

setmetatable(_G, {
  __index = function(_, name)
    local isGames = type(name) == 'string' and (GAMES_OWN[name] or GAMES_OWN[name:match('^%l+_') or ''])
    if isGames and not mock.ask { type = 'Module', name = name, isExtension = true }.path then
      mock.notice(("Lua reads '%s', which the game may have and the mock has not; write a stand-in under --scenarios"):format(name))
    end
  end,
})
