-- Imitates the C structs of LuaJIT's FFI, which the game's vectors and quaternions are.
--
-- A struct is a table with only its components in it. Unlike a table, a struct has no length,
-- cannot be iterated over, and raises an error for any member that it lacks.

local mock = ...
local type = type
local error = error

local structs = {}

-- Returns `value` as the component of a struct. Like C, this takes a boolean for 0 or 1.
function structs.toDouble(value)
  local valueType = type(value)
  if valueType == 'number' then
    return value
  end
  if valueType == 'boolean' then
    return value and 1 or 0
  end
  error(("cannot convert '%s' to 'double'"):format(valueType), 0)
end

-- Returns the metatable of the struct `structName`. A method that `methods` lacks is looked for
-- again after each of `methodFiles` has been loaded.
function structs.newMetatable(structName, methods, methodFiles)
  local function refuseMember(_, key)
    local template = "'struct %s' has no member named '%s'"
    if type(key) ~= 'string' then
      error(("'struct %s' cannot be indexed with '%s'"):format(structName, type(key)), 2)
    end
    error(template:format(structName, key), 2)
  end

  local function findRareMethod(_, key)
    for _, fileName in ipairs(methodFiles) do
      mock.loadFile(fileName)
      if rawget(methods, key) then
        return rawget(methods, key)
      end
    end
    return refuseMember(nil, key)
  end

  local function refuseIteration()
    error("bad argument #1 to 'pairs' (table expected, got cdata)", 0)
  end

  return {
    __metatable = mock.STRUCT_METATABLE,
    __index = setmetatable(methods, { __index = findRareMethod }),
    __newindex = refuseMember,
    __pairs = refuseIteration,
    __ipairs = refuseIteration,
    __len = function()
      error(("attempt to get length of 'struct %s'"):format(structName), 2)
    end,
  }
end

-- Returns a component as `tostring` shows it, with ten significant digits.
function structs.formatComponent(number)
  if number * 0 == 0 then
    return ('%.10g'):format(number)
  end
  if mock.hasNewerHelpers() then
    return number > 0 and '9e999' or '-9e999'
  end
  return tostring(number)
end

return structs
