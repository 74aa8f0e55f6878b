-- The game's modules that its request handlers call, which are loaded on first use.
--
-- Each of their files under on_demand/ returns a table. Its keys are the names of globals, of
-- extensions and of `require`d modules. Under the name of a module that exists from the start, the
-- table holds further members of that module.

local mock = ...
local globals = _G
local getmetatable = getmetatable
local setmetatable = setmetatable
local next = next
local rawget = rawget
local rawset = rawset
local type = type

-- Gives `module` the members that the named file has under `moduleName`.
local function extend(module, moduleName, fileName)
  local metatable = getmetatable(module) or {}
  local readMissing = metatable.__index
  function metatable.__index(_, key)
    local member = mock.loadFile(fileName)[moduleName][key]
    if member ~= nil then
      return member
    elseif type(readMissing) == 'function' then
      return readMissing(module, key)
    end
    return readMissing and readMissing[key]
  end
  setmetatable(module, metatable)
end

-- The file of each module or global function. A name with a slash is only for `require`.
local fileNames
-- The modules that only the game's newest scripts are known to have.
local NEWEST_ONLY = {
  core_trafficSignals = true,
  tech_ACC = true,
  tech_adasInput = true,
  tech_adasUltrasonic = true,
  tech_platooning = true,
  tech_trafficSignalsFunctions = true,
  ['tech/techVehicleUtils'] = true,
}
-- The file with further members of a module, until the module has been loaded and given them.
local furtherFileNames = { map = 'routes', mapmgr = 'routes', tech_sensors = 'shared_sensors' }

if mock.id then
  extend(obj, 'obj', 'body')
  extend(beamstate, 'beamstate', 'body')
  extend(controller, 'controller', 'signal_logger')
  extend(ai, 'ai', 'driving')
  extend(electrics, 'electrics', 'lights')
  fileNames = {
    sensors = 'body',
    recovery = 'body',
    ['tech/techVehicleUtils'] = 'body',
    drivetrain = 'driving',
    tech_ACC = 'driving',
    tech_adasInput = 'driving',
    mapmgr = 'roads',
    lpack = 'signal_logger',
    imu = 'vehicle_sensors',
    vehicleStatsLogger = 'vehicle_sensors',
    tech_advancedIMU = 'vehicle_sensors',
    tech_GPS = 'vehicle_sensors',
    tech_idealRADARSensor = 'vehicle_sensors',
    tech_mesh = 'vehicle_sensors',
    tech_powertrainSensor = 'vehicle_sensors',
    tech_roadsSensor = 'vehicle_sensors',
  }
else
  extend(be, 'be', 'time')
  extend(be, 'be', 'meshes')
  extend(Engine, 'Engine', 'system')
  extend(FS, 'FS', 'system')
  extend(scenario_scenarios, 'scenario_scenarios', 'scenarios')
  extend(core_vehicles, 'core_vehicles', 'vehicles')
  extend(mock.objectMethods, 'objectMethods', 'objects')
  extend(mock.objectMethods, 'objectMethods', 'meshes')
  extend(mock.vehicleMethods, 'vehicleMethods', 'objects')
  fileNames = {
    simTimeAuthority = 'time',
    bullettime = 'time',
    core_environment = 'environment',
    core_weather = 'environment',
    getTimeOfDay = 'environment',
    setTimeOfDay = 'environment',
    tech_terrainImporter = 'environment',
    map = 'roads',
    core_levels = 'scenarios',
    scenario_scenariosLoader = 'scenarios',
    returnToMainMenu = 'scenarios',
    core_vehicle_partmgmt = 'vehicles',
    tech_partAnnotations = 'vehicles',
    tech_adasUltrasonic = 'vehicles',
    Point4F = 'objects',
    createObject = 'meshes',
    ['util/trackBuilder/proceduralPrimitives'] = 'meshes',
    util_trackBuilder_proceduralPrimitives = 'meshes',
    tech_openDriveExporter = 'exporters',
    tech_openStreetMapExporter = 'exporters',
    tech_sumoExporter = 'exporters',
    gameplay_traffic = 'traffic',
    gameplay_parking = 'traffic',
    tech_platooning = 'traffic',
    tech_trafficSignalsFunctions = 'traffic',
    core_trafficSignals = 'traffic_signals',
    tech_sensors = 'engine_sensors',
    core_camera = 'screen',
    core_settings_graphic = 'screen',
    commands = 'screen',
    debugDrawer = 'screen',
    ColorF = 'screen',
    AnnotationManager = 'system',
    ResearchVerifier = 'system',
  }
end

-- Returns the module or function of that name, and makes it a global. Returns nil if the game's
-- release has none, or if the user has an extension of the same name.
function mock.loadGameModule(name)
  local fileName = fileNames[name]
  if not fileName or mock.ask { type = 'Module', name = name, isExtension = true }.path then
    return nil
  end
  if NEWEST_ONLY[name] and not mock.hasNewerHelpers() then
    return nil
  end

  local module = mock.loadFile(fileName)[name]
  if furtherFileNames[name] then
    extend(module, name, furtherFileNames[name])
    furtherFileNames[name] = nil
  end
  if rawget(globals, name) == nil and not name:find('/', 1, true) then
    rawset(globals, name, module)
  end
  return module
end

function mock.loadAllGameModules()
  for name in next, fileNames do
    mock.loadGameModule(name)
  end
end
