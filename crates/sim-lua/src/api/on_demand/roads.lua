-- The navigation graph: `map` in the game engine (ge/map.lua), and `mapmgr` in a vehicle
-- (vehicle/mapmgr.lua).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

-- Returns the names of a link's two nodes, and the distance to the link. If no link is in reach,
-- the names are nil and the distance is the radius of the search.
local function findRoad(position, request)
  request.type = 'FindRoad'
  request.pos = vec3(position):toTable()
  local reply = ask(request)
  return reply.from, reply.to, reply.distance
end

local function findBestRoad(position, direction)
  return findRoad(position, { dir = vec3(direction):toTable() })
end

-- Returns the names of the nodes on the cheapest path. The last three arguments multiply the cost
-- of a link: against a one-way road, above the given drivability, and at or below it.
local function getPath(start, goal, drivability, wrongWayFactor, goodFactor, poorFactor)
  return ask {
    type = 'FindPath',
    start = start,
    goal = goal,
    drivability = drivability or 0,
    wrongWayFactor = wrongWayFactor or 1,
    goodFactor = goodFactor or 1,
    poorFactor = poorFactor or 10000,
  }.nodes
end

-- Returns the graph in the two forms that the game has. Converting a large graph is slow, so the
-- result is kept until the world is next edited.
local cache = nil
local function readGraph()
  local revision = ask { type = 'EditCount' }.count
  if cache and cache.revision == revision then
    return cache
  end

  local description = ask { type = 'GetRoadGraph' }.data
  local positions = {}
  local nodes = {}
  for name, coordinates in next, description.coords do
    positions[name] = vec3(coordinates)
    -- `getMap` lists a link only under the node at which the link ends.
    local links = {}
    for otherName, link in next, description.graph[name] or {} do
      if link.inNode == otherName then
        links[otherName] = link
      end
    end
    nodes[name] = {
      pos = positions[name],
      radius = description.widths[name],
      normal = vec3(description.normals[name]),
      links = links,
    }
  end

  local graphpath = {
    graph = description.graph,
    positions = positions,
    radius = description.widths,
  }
  function graphpath:getPath(start, goal, wrongWayFactor)
    return getPath(start, goal, 0, wrongWayFactor, 1, 1)
  end
  function graphpath:getFilteredPath(...)
    return getPath(...)
  end

  cache = {
    revision = revision,
    map = watchMembers('map.getMap()', { nodes = nodes }),
    graphpath = watchMembers('graphpath', graphpath),
  }
  return cache
end

-- Returns the motion of each vehicle, by its id.
local function trackedObjects()
  local objects = {}
  for _, vehicle in next, ask { type = 'GetCurrentVehicles' }.result do
    local description = ask { type = 'Inspect', name = vehicle.id }.object
    objects[vehicle.id] = watchMembers('map.objects[id]', {
      id = vehicle.id,
      active = true,
      pos = vec3(description.position),
      vel = vec3(description.velocity),
      dirVec = vec3(description.forward),
      dirVecUp = vec3(description.up),
    })
  end
  return objects
end

-- The mock's graph follows every change by itself, so there is nothing to load or to reset.
local map = watchMembers('map', {
  findBestRoad = findBestRoad,
  getPath = getPath,
  getTrackedObjects = trackedObjects,
  assureLoad = nop,
  load = nop,
  reset = nop,
}, { objects = trackedObjects })

function map.findClosestRoad(position, searchLimit)
  return findRoad(position, { limit = searchLimit })
end

function map.getMap()
  return readGraph().map
end

function map.getGraphpath()
  return readGraph().graphpath
end

function map.getNodeLinkCount(name)
  local links = readGraph().graphpath.graph[name]
  return links and tableSize(links) or -1
end

function map.getPathLen(path)
  local positions = readGraph().graphpath.positions
  local length = 0
  for index = 2, #(path or {}) do
    length = length + positions[path[index - 1]]:distance(positions[path[index]])
  end
  return length
end

-- A vehicle has no graph until Lua or the vehicle's AI has requested one.
local hasRequestedMap = false

local function hasMap()
  hasRequestedMap = hasRequestedMap or ask { type = 'Aids' }.isAiOn
  return hasRequestedMap
end

local function checkHasMap()
  if not hasMap() then
    error('the vehicle has no map; call mapmgr.requestMap() first', 3)
  end
end

local function mapData()
  return hasMap() and readGraph().graphpath or nil
end

local manager = watchMembers('mapmgr', {}, { mapData = mapData })

function manager.requestMap()
  hasRequestedMap = true
end

-- `heightWeight` multiplies the square of the difference in height.
function manager.findClosestRoad(position, heightWeight)
  checkHasMap()
  return findRoad(position or obj:getPosition(), { inVehicle = true, heightWeight = heightWeight })
end

function manager.findBestRoad(position, direction)
  checkHasMap()
  return findBestRoad(position or obj:getPosition(), direction or obj:getDirectionVector())
end

return { map = map, mapmgr = manager }
