-- The player's camera (ge/extensions/core/camera.lua), and the calls that only draw in the window.

local mock = ...
local ask = mock.ask

local camera = mock.watchMembers('core_camera', { setPosRot = nop })

function camera.getCameraDataById(id)
  return ask { type = 'GetPlayerCameraMode', vid = id }.cameraData
end

local function activeMode(id)
  for name, mode in next, camera.getCameraDataById(id) do
    if mode.focused then
      return name
    end
  end
end

function camera.getActiveCamName(player)
  local vehicle = getPlayerVehicle(player or 0)
  return vehicle and activeMode(vehicle:getID())
end

function camera.setVehicleCameraByNameWithId(id, name)
  ask { type = 'SetPlayerCameraMode', vid = id, mode = name }
end

-- The player's number may be left out.
function camera.setByName(player, name)
  if type(player) ~= 'number' then
    player, name = 0, player
  end
  local vehicle = getPlayerVehicle(player)
  if vehicle then
    camera.setVehicleCameraByNameWithId(vehicle:getID(), name)
  end
end

local function configure(id, config)
  ask { type = 'SetPlayerCameraMode', vid = id, mode = activeMode(id), config = config }
end

function camera.setFOV(id, degrees)
  configure(id, { fov = degrees })
end

function camera.setDistance(id, metres)
  configure(id, { distance = metres })
end

function camera.setOffset(id, offset)
  configure(id, { offset = vec3(offset):toTable() })
end

function camera.setRotation(id, angles)
  configure(id, { rotation = vec3(angles):toTable() })
end

local function windowOnly(moduleName, functionNames)
  return mock.watchMembers(moduleName, mock.noOpModule(functionNames))
end

local function colorF(red, green, blue, alpha)
  return { r = red, g = green, b = blue, a = alpha }
end

return {
  core_camera = camera,
  core_settings_graphic = windowOnly('core_settings_graphic', 'applyGraphicsState'),
  commands = windowOnly('commands', 'setFreeCamera setGameCamera'),
  debugDrawer = windowOnly(
    'debugDrawer',
    'drawSphere drawLine drawCylinder drawTriSolid drawQuadSolid drawText drawSquarePrism'
  ),
  ColorF = colorF,
}
