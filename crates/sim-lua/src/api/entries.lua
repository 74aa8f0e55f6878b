-- The entry points through which Rust calls into a state. `Interpreter::call` passes the name of a
-- function of `entries` to `mock.enter`, and run.rs reads the table that the function returns.

local mock = ...
local pcall = mock.pcall
local load = load
local tostring = tostring
local type = type
local ipairs = ipairs

-- The hooks that the game calls in each frame (vehicle/main.lua and ge/main.lua). `mock.id` is the
-- vehicle's id, and nil in the game engine's state.
local FRAME_HOOKS = mock.id and { 'updateGFX' } or { 'onUpdate', 'onPreRender' }

local entries = {}
local hasLoadedAutoExtensions = false

-- Returns the result of an entry point whose Lua has compiled, and then raised `cause`.
local function errorResult(cause)
  local isText = type(cause) == 'string' or type(cause) == 'number'
  local text = isText and tostring(cause) or ('error object is a %s value'):format(type(cause))
  return { error = text, isCompiled = true, isUnprintable = not isText }
end

-- Runs a chunk, and returns its first result as text.
function entries.chunk(source)
  local body, cause = load(source)
  if not body then
    return { error = cause }
  end

  local ok, result = pcall(function()
    local firstResult = body()
    return tostring(firstResult)
  end)
  if not ok then
    return errorResult(result)
  end
  return { result = result }
end

function entries.load(extensionNames)
  mock.loadExtensions(extensionNames)
end

-- The game engine's hooks take a real, a simulated and a raw time step (ge/main.lua). In the mock
-- the three are equal.
function entries.frame(frameSeconds)
  for _, hookName in ipairs(FRAME_HOOKS) do
    mock.callHooks(hookName, frameSeconds, frameSeconds, frameSeconds)
  end
end

-- Offers a request of a type that the mock does not know to the extensions. The request gets the
-- methods of the game's `Request` (common/tech/techCommunication.lua).
function entries.request(request)
  -- `replies` stays nil unless an extension handles the request.
  local replies = nil
  local haveHooksReturned = false
  local methods = {}

  function methods.markHandled()
    replies = replies or {}
  end

  function methods.sendResponse(_, reply)
    if haveHooksReturned then
      error('a request must be answered within onSocketMessage', 2)
    end
    methods.markHandled()
    -- The game overwrites a reply's id with the request's (common/tech/techCommunication.lua).
    reply._id = nil
    replies[#replies + 1] = reply
  end

  function methods:sendACK(replyType)
    self:sendResponse { type = replyType }
  end

  function methods:sendBNGError(text)
    self:sendResponse { bngError = text }
  end

  function methods:sendBNGValueError(text)
    self:sendResponse { bngValueError = text }
  end

  setmetatable(request, { __index = methods })
  for _, hook in ipairs(mock.findHooks('onSocketMessage')) do
    local ok, cause = pcall(hook, request)
    if not ok then
      return errorResult(cause)
    end
  end
  haveHooksReturned = true
  return { replies = replies }
end

-- In a vehicle's state, electrics.lua replaces both functions.
mock.beforeRun = nop
mock.afterRun = nop

-- Runs the named entry point, while `host` serves the API's requests. Returns the entry point's
-- result, and whether any extension has a frame hook.
function mock.enter(host, entryName, argument)
  mock.host = host
  mock.beforeRun()
  if not hasLoadedAutoExtensions then
    hasLoadedAutoExtensions = true
    mock.loadExtensions(mock.ask { type = 'AutomaticExtensions' }.names or {})
  end

  local result = entries[entryName](argument)
  mock.afterRun()

  for _, hookName in ipairs(FRAME_HOOKS) do
    if #mock.findHooks(hookName) > 0 then
      return result, true
    end
  end
  return result, false
end
