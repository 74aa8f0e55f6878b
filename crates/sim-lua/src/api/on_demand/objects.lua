-- The methods of scene objects with which the game's request handlers move, measure and paint them
-- (ge/extensions/tech/techCore.lua).

local mock = ...
local ask = mock.ask

local Object = {}

-- The arguments after the position are the four components of a quaternion.
function Object:setPosRot(x, y, z, ...)
  ask { type = 'TeleportScenarioObject', id = self:getID(), pos = { x, y, z }, rot = { ... } }
end

-- Returns a road's edges, each as its left, middle and right point.
function Object:getEdgesTable()
  local edges = {}
  for index, edge in ipairs(ask { type = 'GetDecalRoadEdges', road = self:getID() }.edges) do
    edges[index] = { vec3(edge.left), vec3(edge.middle), vec3(edge.right) }
  end
  return edges
end

local Vehicle = {}

function Vehicle:setPosRot(...)
  self:setPositionRotation(...)
end

function Vehicle:getActive()
  return true
end

-- A vehicle is one rigid cluster, so the methods below ignore the node that selects a cluster.
function Vehicle:getRefNodeId()
  return 0
end

function Vehicle:getClusterRotationSlow()
  return self:getRotation()
end

-- Moves the vehicle without a reset, and turns it by the quaternion that follows the position.
function Vehicle:setClusterPosRelRot(_, x, y, z, ...)
  local rotation = self:getRotation() * quat(...)
  ask {
    type = 'Teleport',
    vehicle = self:getID(),
    pos = { x, y, z },
    rot = rotation:toTable(),
    reset = false,
  }
end

function Vehicle:getSpawnWorldOOBB()
  local corners = ask { type = 'GetBBoxCorners', vid = self:getID() }.points
  local box = {}

  -- The game counts the corners from 0.
  function box:getPoint(index)
    return vec3(corners[index + 1])
  end

  function box:getCenter()
    local sum = vec3(0, 0, 0)
    for _, corner in ipairs(corners) do
      sum = sum + vec3(corner)
    end
    return sum / #corners
  end

  return mock.watchMembers('getSpawnWorldOOBB()', box)
end

function Vehicle:setColor(color)
  ask {
    type = 'SetColor',
    portVehicle = self:getID(),
    r = color.x,
    g = color.y,
    b = color.z,
    a = color.w,
  }
end

local function point4(x, y, z, w)
  return { x = x, y = y, z = z, w = w }
end

return { objectMethods = Object, vehicleMethods = Vehicle, Point4F = point4 }
