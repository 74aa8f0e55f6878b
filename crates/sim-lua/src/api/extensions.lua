-- Extensions and `require`. Only the user's own modules can be loaded; the built-in ones are always there.
local mock = ...
local pairs, ipairs, pcall, rawget, rawset, type = pairs, ipairs, mock.pcall, rawget, rawset, type

local builtIn, loaded, loadOrder, required = {}, {}, {}, {}
-- The hooks that the game calls and the mock does not. An extension that defines one gets a notice.
local UNSUPPORTED_HOOKS = {
  'onPhysicsStep', 'onReset', 'onVehicleSpawned', 'onVehicleDestroyed', 'onVehicleResetted', 'onVehicleSwitched',
  'onClientStartMission', 'onClientPostStartMission', 'onClientEndMission', 'onWorldReadyState', 'onScenarioLoaded',
  'onBeamNGTrigger',
}

function mock.provide(name, module) -- Registers a built-in extension.
  builtIn[name] = mock.watchMembers(name, module)
  _G[name] = module
end

local function compileModule(name, isExtension)
  local found = mock.ask { type = 'Module', name = name, isExtension = isExtension }
  return found.source and assert(load(found.source, '@' .. found.path .. '.lua'))
end

-- Calls `action`, and turns its error into a notice, since the game only logs an extension's error.
local function callOrNotice(name, action, ...)
  local ok, result = pcall(action, ...)
  if not ok then mock.notice(("extension '%s' has failed: %s"):format(name, tostring(result))) end
  return ok and result
end

local function callHook(name, hook, ...)
  local module = loaded[name]
  if module and type(module[hook]) == 'function' then callOrNotice(name, module[hook], ...) end
end

local function globalName(name) return (tostring(name):gsub('^auto/', ''):gsub('/', '_')) end

local function loadExtension(name)
  if builtIn[name] or loaded[name] ~= nil then return builtIn[name] or loaded[name] or nil end
  local body = compileModule(name, true)
  if not body then
    mock.notice(("there is no extension '%s'; add it under lua/ in --scenarios"):format(name))
    return nil
  end
  -- An extension is marked false while it loads, so that one which asks for itself does not start over.
  loaded[name] = false
  local module = callOrNotice(name, body)
  loaded[name] = type(module) == 'table' and module or nil
  if not loaded[name] then
    if module ~= false then mock.notice(("extension '%s' returns no table"):format(name)) end
    return nil
  end
  loadOrder[#loadOrder + 1] = name
  rawset(_G, name, module)
  for _, dependency in ipairs(module.dependencies or {}) do loadExtension(globalName(dependency)) end
  for _, hook in ipairs(UNSUPPORTED_HOOKS) do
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
  for index = #loadOrder, 1, -1 do
    if loadOrder[index] == name then table.remove(loadOrder, index) end
  end
end

function api.reload(name)
  api.unload(name)
  api.load(name)
end

function api.isExtensionLoaded(name) return not not (builtIn[globalName(name)] or loaded[globalName(name)]) end

function api.hook(hook, ...)
  for _, name in ipairs { table.unpack(loadOrder) } do callHook(name, hook, ...) end
end

extensions = setmetatable(api, { __index = function(_, name) return loadExtension(globalName(name)) end })
mock.loadExtensions, mock.hook = api.load, api.hook

-- Returns the extensions' functions that are named `hook`, in the order in which the extensions were loaded.
function mock.hooks(hook)
  local found = {}
  for _, name in ipairs(loadOrder) do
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
    local module = (compileModule(name, false) or error(("module '%s' not found"):format(name), 2))(name)
    if required[name] == nil then required[name] = module == nil or module end
  end
  return required[name]
end

-- Reading a missing global of the game raises a notice. A chunk that tests for one would silently take another branch.
local GAME_GLOBALS = {}
for name in ('io ffi jit editor map createObject setfenv getfenv'):gmatch('%S+') do GAME_GLOBALS[name] = true end
for _, family in ipairs { 'core', 'tech', 'gameplay', 'scenario', 'ui', 'util', 'freeroam', 'career' } do
  GAME_GLOBALS[family .. '_'] = true
end

setmetatable(_G, {
  __index = function(_, name)
    local isGameGlobal = type(name) == 'string' and (GAME_GLOBALS[name] or GAME_GLOBALS[name:match('^%l+_') or ''])
    if isGameGlobal and not mock.ask { type = 'Module', name = name, isExtension = true }.path then
      mock.notice(("Lua reads '%s', which the game may have and the mock has not; write a stand-in under --scenarios"):format(name))
    end
  end,
})
