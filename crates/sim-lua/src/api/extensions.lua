-- Extensions, `require`, and the notice for a global that the mock lacks. The game manages its
-- extensions in common/extensions.lua.
--
-- Only the user's own modules are loaded from source. The built-in extensions are always there:
-- later files register them with `mock.addBuiltInExtension`.

local mock = ...
local pcall = mock.pcall
local ipairs = ipairs
local rawget = rawget
local rawset = rawset
local type = type

-- The hooks that the game calls and the mock does not. An extension that defines one gets a notice.
local UNSUPPORTED_HOOKS = {
  'onPhysicsStep',
  'onReset',
  'onVehicleSpawned',
  'onVehicleDestroyed',
  'onVehicleResetted',
  'onVehicleSwitched',
  'onClientStartMission',
  'onClientPostStartMission',
  'onClientEndMission',
  'onWorldReadyState',
  'onScenarioLoaded',
  'onBeamNGTrigger',
  'onSensorCreated',
  'onSensorRemoved',
  'onTrafficSignalUpdate',
}

-- The built-in extensions and the user's loaded ones, each by its global name.
local builtIn = {}
local loaded = {}
-- The names of the user's loaded extensions, oldest first.
local loadOrder = {}

-- The results of `require`, and the functions that stand in for a module's file, each by name.
local required = {
  bit = bit,
  math = math,
  string = string,
  table = table,
  ['table.new'] = table.new,
  ['table.clear'] = table.clear,
}
local preload = {}
package = mock.watchMembers('package', { loaded = required, preload = preload })

-- Registers `module` as an extension that is always loaded, and as a global.
function mock.addBuiltInExtension(name, module)
  builtIn[name] = mock.watchMembers(name, module)
  _G[name] = module
end

-- Returns a user's module as a function, or nil if there is no such module.
local function compileModule(name, isExtension)
  local reply = mock.ask { type = 'Module', name = name, isExtension = isExtension }
  return reply.source and assert(load(reply.source, '@' .. reply.path .. '.lua'))
end

-- Calls `action`, and returns its first result. An error gives false and a notice, since the game
-- only logs an extension's error.
local function callOrNotice(extensionName, action, ...)
  local ok, result = pcall(action, ...)
  if not ok then
    mock.notice(("extension '%s' has failed: %s"):format(extensionName, tostring(result)))
    return false
  end
  return result
end

local function callHook(extensionName, hookName, ...)
  local module = loaded[extensionName]
  if module and type(module[hookName]) == 'function' then
    callOrNotice(extensionName, module[hookName], ...)
  end
end

-- Turns the path `my/lap_timer` into the name `my_lap__timer`, as in common/extensions.lua.
local function pathToName(path)
  local name = path:gsub('[_/]', { _ = '__', ['/'] = '_' })
  return name
end

local function nameToPath(name)
  local path = name:gsub('__?', { __ = '_', _ = '/' })
  return path
end

-- Takes an extension's path or its global name. An extension in `auto/` has its file's name.
local function globalName(pathOrName)
  local text = tostring(pathOrName):gsub('^/', '')
  if not text:find('/', 1, true) then
    return text
  end
  return text:match('^auto/(.*)') or pathToName(text)
end

-- Returns a function that gives the extension's module, or nil. The game loads an extension through
-- `require`, and so also finds a plain module, or one that a chunk has put in `package`.
local function findExtensionBody(name)
  local path = nameToPath(name)
  if required[path] then
    return function()
      return required[path]
    end
  end
  return preload[path] or compileModule(name, true) or compileModule(path, false)
end

-- Returns the extension with the global name `name`, and loads it if need be. A failure gives nil
-- and a notice.
local function loadExtension(name)
  if builtIn[name] or loaded[name] ~= nil then
    return builtIn[name] or loaded[name] or nil
  end
  local gameModule = mock.loadGameModule(name)
  if gameModule then
    builtIn[name] = gameModule
    return gameModule
  end
  local body = findExtensionBody(name)
  if not body then
    mock.notice(("there is no extension '%s'; add it under lua/ in --scenarios"):format(name))
    return nil
  end

  -- An extension is marked false while it loads, so that asking for itself does not start it over.
  loaded[name] = false
  local module = callOrNotice(name, body, nameToPath(name))
  if type(module) ~= 'table' then
    loaded[name] = nil
    if module ~= false then
      mock.notice(("extension '%s' returns no table"):format(name))
    end
    return nil
  end
  loaded[name] = module
  required[nameToPath(name)] = module
  loadOrder[#loadOrder + 1] = name
  rawset(_G, name, module)

  for _, dependency in ipairs(module.dependencies or {}) do
    loadExtension(globalName(dependency))
  end
  for _, hookName in ipairs(UNSUPPORTED_HOOKS) do
    if module[hookName] then
      mock.notice(("%s of extension '%s' is never called"):format(hookName, name))
    end
  end
  callHook(name, 'onExtensionLoaded')
  callHook(name, 'onInit')
  return module
end

local api = { luaPathToExtName = pathToName, extNameToLuaPath = nameToPath }

-- Takes the names either as separate arguments or as one list.
function api.load(...)
  local names = ...
  if type(names) ~= 'table' then
    names = { ... }
  end
  for _, name in ipairs(names) do
    loadExtension(globalName(name))
  end
end

function api.unload(name)
  name = globalName(name)
  if not loaded[name] then
    -- The game's driving aids switch themselves off when they are unloaded.
    local gameModule = builtIn[name] or mock.loadGameModule(name)
    if type(gameModule) == 'table' and rawget(gameModule, 'unload') then
      gameModule.unload()
    elseif gameModule then
      mock.notice(("unloading the game's extension '%s' has no effect"):format(name))
    end
    return
  end

  callHook(name, 'onExtensionUnloaded')
  loaded[name] = nil
  required[nameToPath(name)] = nil
  rawset(_G, name, nil)
  for index = #loadOrder, 1, -1 do
    if loadOrder[index] == name then
      table.remove(loadOrder, index)
    end
  end
end

function api.reload(name)
  api.unload(name)
  api.load(name)
end

function api.isExtensionLoaded(name)
  name = globalName(name)
  if builtIn[name] or loaded[name] or mock.loadGameModule(name) then
    return true
  end
  return false
end

function api.hook(hookName, ...)
  -- A hook may load or unload extensions, so the loop runs over a copy.
  local names = { table.unpack(loadOrder) }
  for _, name in ipairs(names) do
    callHook(name, hookName, ...)
  end
end

-- Reading `extensions.<name>` loads that extension.
extensions = setmetatable(api, {
  __index = function(_, name)
    return loadExtension(globalName(name))
  end,
})
mock.loadExtensions = api.load
mock.callHooks = api.hook

-- Returns the extensions' functions named `hookName`, in the order in which they were loaded.
function mock.findHooks(hookName)
  local hooks = {}
  for _, name in ipairs(loadOrder) do
    if type(loaded[name][hookName]) == 'function' then
      hooks[#hooks + 1] = loaded[name][hookName]
    end
  end
  return hooks
end

-- The game's own modules and folders of modules, as the first part of a name for `require`.
local GAME_MODULES = ' \z
  core editor freeroam gameplay graphpath jbeam libs scenario scriptai socket tech ui util utils '

function require(name)
  mock.checkArgument(name, 'string', 1, 'require')
  if required[name] == nil then
    local body = preload[name] or compileModule(name, false)
    if not body then
      required[name] = mock.loadGameModule(name) or mock.loadGameModule(globalName(name))
      if required[name] then
        return required[name]
      end
      if mock.isListed(name:match('^[^/.]*'), GAME_MODULES) then
        local template = "Lua requires '%s', which the game may have and the mock has not; \z
          write a stand-in under --scenarios"
        mock.notice(template:format(name))
      end
      error(("module '%s' not found"):format(name), 2)
    end
    local module = body(name)
    if module == nil then
      module = true
    end
    -- The module may have filled in its own entry of `package.loaded`.
    if required[name] == nil then
      required[name] = module
    end
  end
  return required[name]
end

-- The game's globals that the mock lacks. A key that ends in `_` is a prefix of extensions' names.
local GAME_GLOBALS = {
  io = true,
  ffi = true,
  jit = true,
  editor = true,
  core_ = true,
  tech_ = true,
  gameplay_ = true,
  scenario_ = true,
  ui_ = true,
  util_ = true,
  freeroam_ = true,
  career_ = true,
}

-- Raises a notice if a missing global looks like one of the game's, since a chunk that tests for it
-- would silently take another branch. The name of a user's extension raises none.
local function readMissingGlobal(_, name)
  if type(name) ~= 'string' then
    return
  end
  local value = mock.loadGlobal(name)
  if value == nil then
    value = mock.loadGameModule(name)
  end
  if value ~= nil then
    return value
  end

  local listed = mock.loadFile('game_names').globals
  local isGameGlobal = GAME_GLOBALS[name]
    or GAME_GLOBALS[name:match('^%l+_') or '']
    or mock.isListed(name, listed.common)
    or mock.isListed(name, mock.id and listed.vehicle or listed.engine)
  if isGameGlobal and not mock.ask { type = 'Module', name = name, isExtension = true }.path then
    local template = "Lua reads '%s', which the game may have and the mock has not; \z
      write a stand-in under --scenarios"
    mock.notice(template:format(name))
  end
end

setmetatable(_G, { __index = readMissingGlobal })
