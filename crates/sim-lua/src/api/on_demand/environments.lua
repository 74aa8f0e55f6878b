-- LuaJIT's `setfenv` and `getfenv`, and the game's variants of `require` (common/luaCore.lua).

local mock = ...
local globals = _G

-- The environments of functions that use no global, and for which Lua 5.2 thus keeps none.
local unusedEnvironments = setmetatable({}, { __mode = 'k' })

-- Returns `target` if it is a function, and otherwise the function at that level of the stack.
local function findFunction(target, callerName)
  if type(target) == 'function' then
    return target
  end
  -- This function and its caller lie between level 1 and the primitive.
  local found = type(target) == 'number' and target >= 1 and mock.functionAt(target + 2)
  if not found then
    error(("bad argument #1 to '%s' (invalid level)"):format(callerName), 3)
  end
  return found
end

function getfenv(target)
  if target == 0 then
    return globals
  end
  local found = findFunction(target or 1, 'getfenv')
  return mock.environmentOf(found) or unusedEnvironments[found] or globals
end

function setfenv(target, environment)
  mock.checkArgument(environment, 'table', 2, 'setfenv')
  if target == 0 then
    mock.notice('setfenv(0, ...) has no effect')
    return
  end
  local found = findFunction(target, 'setfenv')
  if not mock.setEnvironment(found, environment) then
    error("'setfenv' cannot change environment of given object", 2)
  end
  unusedEnvironments[found] = not mock.environmentOf(found) and environment or nil
  return found
end

function require_optional(name)
  local ok, module = pcall(require, name)
  if ok then
    return module
  end
  return nil
end

function rerequire(name)
  package.loaded[name] = nil
  return require(name)
end

function unrequire(name)
  package.loaded[name] = nil
  globals[name] = nil
end
