-- The entry points through which Rust calls into a state (`Interpreter::call`). Each is a function of `entries`.
local mock = ...
local pcall, load, tostring, type, ipairs = mock.pcall, load, tostring, type, ipairs
local FRAME_HOOKS = mock.id and { 'updateGFX' } or { 'onUpdate', 'onPreRender' }
local entries, isStarted = {}, false

local function errorResult(cause)
  local isText = type(cause) == 'string' or type(cause) == 'number'
  local text = isText and tostring(cause) or ('error object is a %s value'):format(type(cause))
  return { error = text, isCompiled = true, isUnprintable = not isText }
end

function entries.chunk(source)
  local body, cause = load(source)
  if not body then return { error = cause } end
  local ok, result = pcall(function() return tostring((body())) end)
  return ok and { result = result } or errorResult(result)
end

function entries.load(names) mock.loadExtensions(names) end

function entries.frame(frameSeconds)
  for _, hook in ipairs(FRAME_HOOKS) do mock.hook(hook, frameSeconds, frameSeconds, frameSeconds) end
end

-- Offers a request of a type that the mock does not know to the extensions (common/tech/techCommunication.lua).
function entries.request(request)
  local replies, isOver, methods = nil, false, {}
  function methods.markHandled() replies = replies or {} end
  function methods.sendResponse(_, reply)
    if isOver then error('a request must be answered within onSocketMessage', 2) end
    methods.markHandled()
    reply._id = nil
    replies[#replies + 1] = reply
  end
  function methods:sendACK(kind) self:sendResponse { type = kind } end
  function methods:sendBNGError(text) self:sendResponse { bngError = text } end
  function methods:sendBNGValueError(text) self:sendResponse { bngValueError = text } end
  setmetatable(request, { __index = methods })
  for _, hook in ipairs(mock.hooks('onSocketMessage')) do
    local ok, cause = pcall(hook, request)
    if not ok then return errorResult(cause) end
  end
  isOver = true
  return { replies = replies }
end

mock.beforeRun, mock.afterRun = nop, nop -- vehicle.lua replaces both.

-- Runs the named entry point, while `host` serves requests. Returns its result, and whether there is a frame hook.
function mock.enter(host, name, argument)
  mock.host = host
  mock.beforeRun()
  if not isStarted then
    isStarted = true
    mock.loadExtensions(mock.ask { type = 'AutomaticExtensions' }.names or {})
  end
  local result, hasHooks = entries[name](argument), false
  mock.afterRun()
  for _, hook in ipairs(FRAME_HOOKS) do hasHooks = hasHooks or #mock.hooks(hook) > 0 end
  return result, hasHooks
end
