-- The game engine's modules for models, parts, licence plates and the parking assistant
-- (ge/extensions/core/vehicles.lua and vehicle/partmgmt.lua).

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local vehicles = {}

-- Without an id, the player's vehicle gets the plate.
function vehicles.setPlateText(text, id)
  local vehicle = id and getObjectByID(id) or not id and getPlayerVehicle(0)
  if vehicle then
    ask { type = 'SetLicensePlate', vid = vehicle:getID(), text = text }
  end
end

function vehicles.replaceVehicle(model, options, vehicle)
  options = options or {}
  vehicle = vehicle or getPlayerVehicle(0)
  if not vehicle then
    return core_vehicles.spawnNewVehicle(model, options)
  end
  ask { type = 'Rebuild', vid = vehicle:getID(), model = model, config = options.config }
  return vehicle
end

function vehicles.removeCurrent()
  local vehicle = getPlayerVehicle(0)
  if vehicle then
    vehicle:delete()
  end
end

-- Returns `{model = ..., configs = ...}` for each model, by its key. The names of the fields are
-- those from which the game's handler of `GetAvailableVehicles` makes its reply.
local function readModels()
  local entries = {}
  for key, model in next, ask { type = 'GetAvailableVehicles' }.vehicles do
    local configs = {}
    for name, config in next, model.configurations do
      configs[name] = { key = config.key, model_key = config.model_key, Name = config.name }
    end
    entries[key] = {
      model = { key = key, Name = model.name, Author = model.author, Type = model.type },
      configs = configs,
    }
  end
  return entries
end

function vehicles.getModel(key)
  return readModels()[key or ''] or {}
end

function vehicles.getModelList(asList)
  local models = {}
  for key, entry in pairs(readModels()) do
    models[asList and #models + 1 or key] = entry.model
  end
  return { models = models }
end

function vehicles.getConfigList(asList)
  local configs = {}
  for modelKey, entry in pairs(readModels()) do
    for key, config in pairs(entry.configs) do
      configs[asList and #configs + 1 or modelKey .. '_' .. key] = config
    end
  end
  return { configs = configs }
end

local function getConfigOfVehicle(id)
  return ask { type = 'GetPartConfig', vid = id }.config
end

local function setConfigOfVehicle(vehicle, config)
  ask { type = 'SetPartConfig', vid = vehicle:getID(), config = config }
end

local parts = watchMembers('core_vehicle_partmgmt', {})

function parts.getConfig()
  return getConfigOfVehicle(be:getPlayerVehicleID(0))
end

function parts.setConfig(config)
  setConfigOfVehicle(getPlayerVehicle(0), config)
end

if mock.hasNewerHelpers() then
  parts.getConfigOfVehicle = getConfigOfVehicle
  parts.setConfigOfVehicle = setConfigOfVehicle
end

local function toColor(channels)
  return channels and { r = channels[1], g = channels[2], b = channels[3] }
end

local annotations = watchMembers('tech_partAnnotations', {})

function annotations.annotateParts(id)
  ask { type = 'AnnotateParts', vid = id }
end

function annotations.revertAnnotations(id)
  ask { type = 'RevertAnnotations', vid = id }
end

function annotations.getPartAnnotations(id)
  local colors = ask { type = 'GetPartAnnotations', vid = id }.colors
  for part, channels in next, colors do
    colors[part] = toColor(channels)
  end
  return colors
end

function annotations.getPartAnnotation(part)
  return toColor(ask { type = 'GetPartAnnotation', part = part }.color)
end

local parkingAssistant = watchMembers('tech_adasUltrasonic', {})

function parkingAssistant.load(id, options)
  options = options or {}
  ask {
    type = 'LoadUltrasonicADAS',
    vid = id,
    parkAssist = options.parkAssist ~= false,
    crawl = options.hasCrawl ~= false,
  }
end

function parkingAssistant.unload()
  ask { type = 'UnloadUltrasonicADAS' }
end

return {
  core_vehicles = vehicles,
  core_vehicle_partmgmt = parts,
  tech_partAnnotations = annotations,
  tech_adasUltrasonic = parkingAssistant,
}
