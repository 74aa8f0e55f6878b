-- The game engine's `spawn` (ge/spawn.lua).

local mock = ...

local module = {}

-- Sets a vehicle on the ground, facing where `rotation` turns +Y to. The arguments in between
-- steer the game's search for a free place, which the mock does not make.
function module.safeTeleport(vehicle, position, rotation, _, _, _, _, resets)
  local halfTurn = quat(0, 0, 1, 0)
  mock.ask {
    type = 'Teleport',
    vehicle = vehicle:getID(),
    pos = { position.x, position.y, position.z },
    rot = (halfTurn * (rotation or quat(0, 0, 0, -1))):toTable(),
    reset = resets ~= false,
    safe_spawn = true,
  }
end

function module.spawnVehicle(model, config, position, rotation, options)
  options = options or {}
  options.config = config
  options.pos = position
  options.rot = rotation
  options.cling = options.cling ~= false
  return core_vehicles.spawnNewVehicle(model, options)
end

module.clearCache = nop

spawn = mock.watchMembers('spawn', module)
