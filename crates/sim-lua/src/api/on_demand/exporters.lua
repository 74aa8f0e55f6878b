-- The modules that write the road network to files in the user folder.

local mock = ...

local REQUEST_TYPES = {
  tech_openDriveExporter = 'ExportOpenDrive',
  tech_openStreetMapExporter = 'ExportOpenStreetMap',
  tech_sumoExporter = 'ExportSumo',
}

local modules = {}
for moduleName, requestType in next, REQUEST_TYPES do
  local function export(fileName)
    mock.ask { type = requestType, filename = fileName }
  end
  modules[moduleName] = mock.watchMembers(moduleName, { export = export })
end
return modules
