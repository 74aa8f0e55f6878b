-- The core of the sandbox. Removes the standard functions that reach outside the state, and
-- replaces those that could evade the meter or catch its error.
--
-- Standard functions are kept in locals, because a user's chunk may replace the globals.

local mock = ...
local charge = mock.charge
local chargeSource = mock.chargeSource
local sortedKeys = mock.sortedKeys
local type = type
local error = error
local select = select
local next = next
local globals = _G
local getmetatable = getmetatable
local rawequal = rawequal
local rawget = rawget
local rawset = rawset
local stockPcall = pcall
local stockLoad = load
local stockSetmetatable = setmetatable
local stockPairs = pairs
local stockCollectgarbage = collectgarbage
local create = coroutine.create
local resume = coroutine.resume
local wrap = coroutine.wrap
local concat = table.concat

local UNITS_PER_CAUGHT_ERROR = 50
-- A new coroutine counts its instructions from zero and may end before the meter's hook runs, so
-- creating one is charged.
local UNITS_PER_COROUTINE = 200

-- A vector or a quaternion shows this in place of its metatable, as LuaJIT's C structs do.
mock.STRUCT_METATABLE = 'ffi'
mock.stockType = type
mock.stockSetmetatable = stockSetmetatable

dofile = nil
loadfile = nil
string.dump = nil

-- Checks the type of an argument. Raises Lua's own error text, at the line that called the function
-- whose argument is wrong. A number passes for a string.
local function checkArgument(value, expectedType, position, functionName)
  local actualType = type(value)
  if actualType ~= expectedType and not (expectedType == 'string' and actualType == 'number') then
    local template = "bad argument #%d to '%s' (%s expected, got %s)"
    error(template:format(position, functionName, expectedType, actualType), 3)
  end
end
mock.checkArgument = checkArgument

-- Passes on the results of a protected call. Rust's errors, which are userdata, and a lack of
-- memory end the run instead.
local function rethrowIfFatal(ok, ...)
  if not ok then
    local cause = ...
    if cause == 'not enough memory' then
      mock.runOutOfMemory()
    end
    if type(cause) == 'userdata' then
      error(cause, 0)
    end
    charge(UNITS_PER_CAUGHT_ERROR)
  end
  return ok, ...
end

-- The API's own `pcall`. Unlike the global one, it raises no notice for a missing function.
function mock.pcall(...)
  return rethrowIfFatal(stockPcall(...))
end

-- Passes on the results of a protected call. Raises a notice if the call failed for lack of a
-- function, since the chunk would then silently take another branch than in the game.
local function noticeMissingFunction(ok, ...)
  local cause = ...
  if not ok and type(cause) == 'string' then
    if cause:find('attempt to call', 1, true) and cause:find('a nil value', 1, true) then
      mock.notice('Lua lacks a function: ' .. cause)
    end
  end
  return ok, ...
end

local function pcall(...)
  return noticeMissingFunction(mock.pcall(...))
end
_G.pcall = pcall

-- Lua's own `xpcall` runs the handler with the meter's hook off, so this version runs the handler
-- after the stack has unwound.
function xpcall(action, handler, ...)
  local function applyHandler(ok, ...)
    if ok then
      return true, ...
    end
    local cause = ...
    local handlerResult = select(2, pcall(handler, cause))
    return false, handlerResult
  end
  return applyHandler(pcall(action, ...))
end

function coroutine.create(body)
  charge(UNITS_PER_COROUTINE)
  return create(body)
end

function coroutine.wrap(body)
  charge(UNITS_PER_COROUTINE)
  return wrap(body)
end

function coroutine.resume(...)
  return rethrowIfFatal(resume(...))
end

-- Charges the compilation in advance. The mode argument is ignored, so bytecode never loads.
function load(source, chunkName, _, environment)
  if type(source) == 'function' then
    local pieces = {}
    for piece in source do
      if piece == '' then
        break
      end
      pieces[#pieces + 1] = piece
    end
    source = concat(pieces)
    chunkName = chunkName or '=(load)'
  end
  checkArgument(source, 'string', 1, 'load')
  chargeSource(source)
  return stockLoad(source, chunkName or source, 't', environment or _G)
end

-- Hides `__gc` while the metatable is set, since a finalizer would run with the meter's hook off.
-- LuaJIT has no finalizers for tables either.
function setmetatable(object, metatable)
  checkArgument(object, 'table', 1, 'setmetatable')
  -- The metatable of `_G` loads globals on their first use, which a chunk's own would not do.
  if rawequal(object, globals) and getmetatable(globals) then
    mock.loadAllGlobals()
    mock.loadAllGameModules()
  end
  if type(metatable) ~= 'table' then
    return stockSetmetatable(object, metatable)
  end
  local finalizer = rawget(metatable, '__gc')
  rawset(metatable, '__gc', nil)
  stockSetmetatable(object, metatable)
  rawset(metatable, '__gc', finalizer)
  return object
end

-- The meter controls the garbage collector, so a chunk may only read the memory in use.
function collectgarbage(option)
  if option == 'count' then
    local kilobytes = stockCollectgarbage('count')
    return kilobytes
  end
  return 0
end

-- Iterates in sorted order, so that runs repeat. A `__pairs` metamethod keeps its own order.
function pairs(object)
  checkArgument(object, 'table', 1, 'pairs')
  local iterator, state, firstKey = stockPairs(object)
  if iterator ~= next then
    return iterator, state, firstKey
  end

  local keys = sortedKeys(object)
  local index = 0
  local function nextSorted()
    while true do
      index = index + 1
      local key = keys[index]
      if key == nil then
        return nil
      end
      -- The loop's body may have removed the key since the keys were sorted.
      local value = rawget(object, key)
      if value ~= nil then
        return key, value
      end
    end
  end
  return nextSorted, object, nil
end
