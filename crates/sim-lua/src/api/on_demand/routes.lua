-- Routes between two positions, the road rules, and a vehicle's view of the other vehicles: further
-- members of `map` (ge/map.lua) and `mapmgr` (vehicle/mapmgr.lua).

local mock = ...
local roads = mock.loadFile('roads')

-- The search for a route's first link doubles its reach while that stays within this distance.
local MAX_REACH_M = 1000

-- Adds an arrival to a binary heap that has the cheapest arrival first.
local function push(heap, arrival)
  local index = #heap + 1
  while index > 1 do
    local parent = math.floor(index / 2)
    if heap[parent].cost <= arrival.cost then
      break
    end
    heap[index] = heap[parent]
    index = parent
  end
  heap[index] = arrival
end

-- Removes and returns the heap's cheapest arrival.
local function pop(heap)
  local cheapest = heap[1]
  local last = table.remove(heap)
  if #heap == 0 then
    return cheapest
  end

  local index = 1
  while 2 * index <= #heap do
    local child = 2 * index
    if heap[child + 1] and heap[child + 1].cost < heap[child].cost then
      child = child + 1
    end
    if last.cost <= heap[child].cost then
      break
    end
    heap[index] = heap[child]
    index = child
  end
  heap[index] = last
  return cheapest
end

-- Returns the cost of leaving the roads for `offset`, which grows with the distance's fourth power.
local function offRoadCost(search, offset)
  return (offset.x ^ 2 + offset.y ^ 2 + (search.heightWeight * offset.z) ^ 2) ^ 2
end

-- Returns the cost of driving the whole link towards the node `toName`.
local function linkCost(search, link, toName)
  local cost = link.len
  if link.oneWay and link.inNode == toName then
    cost = cost * search.wrongWayFactor
  end
  return cost * (link.drivability > search.drivability and search.goodFactor or search.poorFactor)
end

-- Returns the fraction of `stretch` at which the point at `offset` from its start is closest.
local function fractionAlong(stretch, offset)
  return stretch:dot(offset) / math.max(stretch:squaredLength(), 1e-30)
end

-- Keeps the cheapest route that leaves the roads between `position` and the node `nextName`.
-- `arrival` tells how `position` is reached, and `stretchCost` is the cost from there to the node.
local function considerExit(search, arrival, position, nextName, stretchCost)
  local stretch = search.graphpath.positions[nextName] - position
  local toGoal = search.goal - position
  local fraction = fractionAlong(stretch, toGoal)
  if fraction <= 0 or fraction >= 1 then
    return
  end

  local exitCost = offRoadCost(search, toGoal - stretch * fraction)
  local cost = arrival.cost + stretchCost * fraction + exitCost
  if cost < search.best.cost then
    search.best = { cost = cost, name = nextName, previous = arrival }
  end
end

-- Returns the half side of the first square in which the game looks for a link to start on.
local function firstReach(graphpath)
  local largestRadius = 4
  for _, radius in next, graphpath.radius do
    largestRadius = math.max(largestRadius, radius)
  end
  return 5 * largestRadius
end

-- Describes the point of `link` that is closest to `start`. The entry's `reach` is doubled until a
-- square of that half side touches the link's bounding box.
local function describeEntry(search, start, link, reach)
  local positions, radii = search.graphpath.positions, search.graphpath.radius
  local from, fromRadius, toRadius = positions[link.inNode], radii[link.inNode], radii[link.outNode]
  local stretch = positions[link.outNode] - from
  local fraction = clamp(fractionAlong(stretch, start - from), 0, 1)
  local position = from + stretch * fraction

  local function beyondBox(axis)
    local half = stretch[axis] / 2
    return math.abs(start[axis] - from[axis] - half) - math.abs(half)
  end
  local neededReach = math.max(beyondBox('x'), beyondBox('y')) - math.min(fromRadius, toRadius)
  while reach < neededReach do
    reach = 2 * reach
  end

  -- Only the way to the road's edge counts.
  local distance = start:distance(position)
  local beyondEdge = math.max(distance - math.max(fromRadius, toRadius), 0)
  local cost = offRoadCost(search, (start - position) * (beyondEdge / math.max(distance, 1e-30)))
  return { link = link, fraction = fraction, position = position, reach = reach, cost = cost }
end

-- Lists the entries to all links in the order in which the game finds them: square by square, and
-- within a square by cost. So an entry can come after a dearer one.
local function listEntries(search, start)
  local reach = firstReach(search.graphpath)
  local entries = {}
  for name, links in pairs(search.graphpath.graph) do
    for _, link in pairs(links) do
      if link.inNode == name then
        entries[#entries + 1] = describeEntry(search, start, link, reach)
      end
    end
  end
  table.sort(entries, function(one, other)
    if one.reach ~= other.reach then
      return one.reach < other.reach
    end
    return one.cost < other.cost
  end)
  return entries
end

-- Queues the nodes that are reached from an entry.
local function enter(search, entry)
  local link, fraction, position, cost = entry.link, entry.fraction, entry.position, entry.cost
  local fromName, toName = link.inNode, link.outNode
  if fraction == 0 or fraction == 1 then
    push(search.heap, { cost = cost, name = fraction == 0 and fromName or toName })
    return
  end

  -- A route that stays on the link only for this point names no node.
  local straightCost = cost + offRoadCost(search, search.goal - position)
  if straightCost < search.best.cost then
    search.best = { cost = straightCost }
  end

  -- A route that starts within a link names the node behind its start first.
  local function driveTowards(name, nameBehind, share)
    local joined = { cost = cost, name = nameBehind }
    local stretchCost = linkCost(search, link, name) * share
    considerExit(search, joined, position, name, stretchCost)
    push(search.heap, { cost = cost + stretchCost, name = name, previous = joined })
  end
  driveTowards(toName, fromName, 1 - fraction)
  driveTowards(fromName, toName, fraction)
end

-- Tries to end the route at an arrival's node or on its links, and queues the node's neighbours.
local function visit(search, arrival)
  search.isVisited[arrival.name] = true
  local position = search.graphpath.positions[arrival.name]
  local straightCost = arrival.cost + offRoadCost(search, search.goal - position)
  if straightCost < search.best.cost then
    search.best = { cost = straightCost, previous = arrival }
  end

  local previousName = arrival.previous and arrival.previous.name
  for nextName, link in pairs(search.graphpath.graph[arrival.name]) do
    if nextName ~= previousName then
      local cost = linkCost(search, link, nextName)
      considerExit(search, arrival, position, nextName, cost)
      if not search.isVisited[nextName] then
        push(search.heap, { cost = arrival.cost + cost, name = nextName, previous = arrival })
      end
    end
  end
end

-- Visits the queued nodes, the cheapest first, as long as they cost at most `maxCost` and less than
-- the best route.
local function visitUpTo(search, maxCost)
  local heap = search.heap
  while heap[1] and heap[1].cost <= maxCost and heap[1].cost < search.best.cost do
    local arrival = pop(heap)
    if not search.isVisited[arrival.name] then
      visit(search, arrival)
    end
  end
end

-- Returns the names of the nodes on the cheapest route, with both ends of its first and its last
-- link. The list is empty if going straight across country costs less, or if no road is in reach.
-- The four arguments after the positions are those of `map.getPath`.
local function findRoute(start, goal, drivability, wrongWayFactor, goodFactor, poorFactor, weight)
  if not start or not goal then
    return {}
  end
  local search = {
    graphpath = roads.map.getGraphpath(),
    goal = vec3(goal),
    drivability = drivability or 0,
    wrongWayFactor = wrongWayFactor or 1,
    goodFactor = goodFactor or 1,
    poorFactor = poorFactor or 10000,
    heightWeight = weight or 4,
    heap = {},
    isVisited = {},
  }
  start = vec3(start)
  local entries = listEntries(search, start)
  if not entries[1] or entries[1].reach > MAX_REACH_M then
    return {}
  end

  local acrossCountry = { cost = offRoadCost(search, search.goal - start) }
  search.best = acrossCountry
  for _, entry in ipairs(entries) do
    visitUpTo(search, entry.cost)
    if search.best ~= acrossCountry and search.best.cost <= entry.cost then
      break
    end
    enter(search, entry)
  end
  visitUpTo(search, math.huge)

  local names = {}
  local step = search.best
  while step do
    names[#names + 1] = step.name
    step = step.previous
  end
  return arrayReverse(names)
end

local map = {}

-- The game ignores the seventh argument.
function map.getPointToPointPath(start, goal, drivability, wrongWay, good, poor, _, heightWeight)
  return findRoute(start, goal, drivability, wrongWay, good, poor, heightWeight)
end

-- `rightHandDrive` means that traffic keeps to the left. The mock knows the side of each road, so
-- the level's rule is that of most two-way links.
function map.getRoadRules()
  local leftMajority = 0
  for _, links in next, roads.map.getGraphpath().graph do
    for _, link in next, links do
      if not link.oneWay then
        leftMajority = leftMajority + (link.lanes:sub(1, 1) == '+' and 1 or -1)
      end
    end
  end
  return { rightHandDrive = leftMajority > 0, turnOnRed = false }
end

local manager = { getObjects = roads.map.getTrackedObjects }

function manager.getPointToPointPath(...)
  if not roads.mapmgr.mapData then
    return {}
  end
  return findRoute(...)
end

return { map = map, mapmgr = manager }
