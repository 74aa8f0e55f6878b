-- Procedural meshes, as the game's request handlers make them: a shape from
-- ge/extensions/util/trackBuilder/proceduralPrimitives.lua, in an object from `createObject`.

local mock = ...
local ask = mock.ask

-- The request that creates each shape. The mock's shapes have no vertices that Lua could read.
local requestsByShape = setmetatable({}, { __mode = 'k' })

local function newShape(request)
  local shape = mock.watchMembers('mesh', {})
  requestsByShape[shape] = request
  return shape
end

local primitives = mock.watchMembers('proceduralPrimitives', {})

function primitives.createCube(size, material)
  return newShape { type = 'CreateCube', size = vec3(size):toTable(), material = material }
end

function primitives.createCylinder(radius, height, material)
  return newShape { type = 'CreateCylinder', radius = radius, height = height, material = material }
end

function primitives.createCone(radius, height, material)
  return newShape { type = 'CreateCone', radius = radius, height = height, material = material }
end

function primitives.createRing(radius, thickness, material)
  local request = { type = 'CreateRing', radius = radius, thickness = thickness }
  request.material = material
  return newShape(request)
end

function primitives.createBump(length, width, height, upperLength, upperWidth, material)
  return newShape {
    type = 'CreateBump',
    length = length,
    width = width,
    height = height,
    upperLength = upperLength,
    upperWidth = upperWidth,
    material = material,
  }
end

-- Converts the text of a `rotation` field, an axis and an angle in degrees, to a quaternion's list.
local function parseRotation(text)
  local numbers = {}
  for word in tostring(text):gmatch('%S+') do
    numbers[#numbers + 1] = tonumber(word)
  end
  if #numbers ~= 4 then
    error(("the rotation '%s' is not four numbers"):format(tostring(text)), 3)
  end

  local halfAngle = math.rad(numbers[4]) / 2
  local axis = vec3(numbers[1], numbers[2], numbers[3]):normalized() * math.sin(halfAngle)
  return { axis.x, axis.y, axis.z, math.cos(halfAngle) }
end

local unnamedCount = 0

-- Returns a mesh object, which enters the scene when it gets its shape.
local function newMeshObject()
  local name = nil
  local position = { 0, 0, 0 }
  local rotation = { 0, 0, 0, 1 }
  -- The proxy of the object in the scene.
  local placed = nil
  local object = {}
  object.obj = object

  local function move()
    if placed then
      ask { type = 'TeleportScenarioObject', id = placed:getID(), pos = position, rot = rotation }
    end
  end

  function object:registerObject(newName)
    name = newName
    if not name or name == '' then
      unnamedCount = unnamedCount + 1
      name = 'Lua mesh ' .. unnamedCount
    end
  end

  -- `details` lists the levels of detail, and each of those lists shapes.
  function object:createMesh(details)
    if not name then
      error('call registerObject before createMesh', 2)
    end
    local shapeRequest = #details == 1 and #details[1] == 1 and requestsByShape[details[1][1]]
    if not shapeRequest then
      mock.notice('createMesh has no effect, as it takes only one shape of proceduralPrimitives')
      return
    end

    local namesake = scenetree.findObject(name)
    if namesake and namesake:getClassName() ~= 'ProceduralMesh' then
      mock.notice(("createMesh has no effect, as another object is named '%s'"):format(name))
      return
    end

    local request = { name = name, pos = position, rot = rotation }
    for key, value in next, shapeRequest do
      request[key] = value
    end
    ask(request)
    placed = scenetree.findObject(name)
  end

  function object:setPosition(newPosition)
    position = vec3(newPosition):toTable()
    move()
  end

  function object:setPosRot(x, y, z, ...)
    position, rotation = { x, y, z }, { ... }
    move()
  end

  function object:setScale(scale)
    if vec3(scale) ~= vec3(1, 1, 1) then
      mock.notice('Lua scales a procedural mesh, which has no effect')
    end
  end

  function object:setField(fieldName, _, text)
    if fieldName == 'rotation' then
      rotation = parseRotation(text)
      move()
    else
      mock.notice(("Lua writes the field '%s' of an object, which has no effect"):format(fieldName))
    end
  end

  -- All further members are those of the object in the scene.
  local function readMember(_, key)
    if not placed then
      mock.notice(("Lua reads '%s' of a procedural mesh that has no shape yet"):format(key))
      return nil
    end
    local member = placed[key]
    if type(member) ~= 'function' then
      return member
    end
    return function(_, ...)
      return member(placed, ...)
    end
  end

  local function writeMember(_, key, value)
    if key == 'scale' then
      object:setScale(value)
    elseif key == 'canSave' then
      rawset(object, key, value)
    else
      object:setField(key, 0, value)
    end
  end

  return setmetatable(object, { __index = readMember, __newindex = writeMember })
end

local function createObject(class)
  if class ~= 'ProceduralMesh' then
    mock.notice(("createObject makes only a ProceduralMesh, and no '%s'"):format(tostring(class)))
    return nil
  end
  return newMeshObject()
end

-- Every object is within `MissionGroup` from its creation on, and cannot change its group.
local function addToGroup(group)
  if group:getName() ~= 'MissionGroup' then
    mock.notice(("Lua adds an object to '%s', which has no effect"):format(group:getName()))
  end
end

return {
  ['util/trackBuilder/proceduralPrimitives'] = primitives,
  util_trackBuilder_proceduralPrimitives = primitives,
  createObject = createObject,
  objectMethods = { add = addToGroup, addObject = addToGroup },
  -- The mock's collisions follow every change by themselves.
  be = { reloadCollision = nop },
}
