-- Removes the functions that reach outside the state, and replaces those that could evade the meter or catch its error.
local mock = ...
local charge, chargeSource, sortedKeys = mock.charge, mock.chargeSource, mock.sortedKeys
local type, error, select, rawget, rawset, rawlen, next = type, error, select, rawget, rawset, rawlen, next
local stockPcall, stockLoad, stockSetmetatable, stockPairs = pcall, load, setmetatable, pairs
local create, resume, wrap = coroutine.create, coroutine.resume, coroutine.wrap
local concat, sort, stockUnpack, floor = table.concat, table.sort, table.unpack, math.floor

dofile, loadfile, string.dump = nil, nil, nil

-- Checks the type of an argument, and raises Lua's own error at the position of the checking function's caller.
local function expect(value, wanted, position, name)
  local found = type(value)
  if found ~= wanted and not (wanted == 'string' and found == 'number') then
    error(("bad argument #%d to '%s' (%s expected, got %s)"):format(position, name, wanted, found), 3)
  end
end
mock.expect = expect

-- Passes on the results of a protected call. Rust's errors, which are userdata, and a lack of memory end the run.
local function rethrowIfFatal(ok, ...)
  if not ok then
    local cause = ...
    if cause == 'not enough memory' then mock.runOutOfMemory() end
    if type(cause) == 'userdata' then error(cause, 0) end
    charge(50)
  end
  return ok, ...
end

function mock.pcall(...) return rethrowIfFatal(stockPcall(...)) end

-- Raises a notice if a chunk catches the lack of a function, since it would then silently take another branch.
local function noticeMissingFunction(ok, ...)
  local cause = ...
  if not ok and type(cause) == 'string' and cause:find('attempt to call', 1, true) and cause:find('a nil value', 1, true) then
    mock.notice('Lua lacks a function: ' .. cause)
  end
  return ok, ...
end

local function pcall(...) return noticeMissingFunction(mock.pcall(...)) end
_G.pcall = pcall

-- Lua's own `xpcall` runs the handler with the meter's hook off, so this version runs it after the stack has unwound.
function xpcall(action, handler, ...)
  local function applyHandler(ok, ...)
    if ok then return true, ... end
    return false, (select(2, pcall(handler, (...))))
  end
  return applyHandler(pcall(action, ...))
end

-- A new coroutine counts its instructions from zero and may end before the hook runs, so creating one is charged.
function coroutine.create(body) charge(200) return create(body) end
function coroutine.wrap(body) charge(200) return wrap(body) end
function coroutine.resume(...) return rethrowIfFatal(resume(...)) end

function load(source, name, _, environment)
  if type(source) == 'function' then
    local pieces = {}
    for piece in source do
      if piece == '' then break end
      pieces[#pieces + 1] = piece
    end
    source, name = concat(pieces), name or '=(load)'
  end
  expect(source, 'string', 1, 'load')
  chargeSource(source)
  return stockLoad(source, name or source, 't', environment or _G)
end

-- Hides `__gc` from Lua, since a finalizer would run with the meter's hook off. LuaJIT has none for tables either.
function setmetatable(object, metatable)
  expect(object, 'table', 1, 'setmetatable')
  if type(metatable) ~= 'table' then return stockSetmetatable(object, metatable) end
  local finalizer = rawget(metatable, '__gc')
  rawset(metatable, '__gc', nil)
  stockSetmetatable(object, metatable)
  rawset(metatable, '__gc', finalizer)
  return object
end

local stockCollect = collectgarbage
function collectgarbage(option) return option == 'count' and stockCollect('count') or 0 end

function pairs(object) -- Iterates in sorted order, so that runs repeat.
  expect(object, 'table', 1, 'pairs')
  local step, state, first = stockPairs(object)
  if step ~= next then return step, state, first end
  local keys, index = sortedKeys(object), 0
  return function()
    while true do
      index = index + 1
      local key = keys[index]
      if key == nil then return nil end
      local value = rawget(object, key)
      if value ~= nil then return key, value end
    end
  end, object, nil
end

-- The table functions below ignore `__len`, as LuaJIT's do, so a list cannot claim to have a billion items.
function table.insert(list, ...)
  expect(list, 'table', 1, 'insert')
  local count, last = select('#', ...), rawlen(list)
  if count == 1 then rawset(list, last + 1, (...)) return end
  if count ~= 2 then error("wrong number of arguments to 'insert'", 2) end
  local position, value = ...
  position = floor(position)
  for index = last, position, -1 do rawset(list, index + 1, rawget(list, index)) end
  rawset(list, position, value)
end

function table.remove(list, position)
  expect(list, 'table', 1, 'remove')
  local last = rawlen(list)
  position = floor(position or last)
  if position < 1 or position > last then return end
  local removed = rawget(list, position)
  for index = position, last do rawset(list, index, rawget(list, index + 1)) end
  return removed
end

function table.concat(list, separator, first, last)
  expect(list, 'table', 1, 'concat')
  charge(2 * ((last or rawlen(list)) - (first or 1)))
  return concat(list, separator, first, last or rawlen(list))
end

-- Sorts with a comparison that runs as Lua, so that the meter counts each comparison.
function table.sort(list, isBefore)
  expect(list, 'table', 1, 'sort')
  local copy = {}
  for index = 1, rawlen(list) do copy[index] = rawget(list, index) end
  isBefore = isBefore or function(one, other) return one < other end
  sort(copy, function(one, other) return (isBefore(one, other)) end)
  for index = 1, #copy do rawset(list, index, copy[index]) end
end

function table.unpack(list, first, last)
  expect(list, 'table', 1, 'unpack')
  first, last = first or 1, last or rawlen(list)
  if last - first >= 8000 then error('too many results to unpack', 2) end
  return stockUnpack(list, first, last)
end
