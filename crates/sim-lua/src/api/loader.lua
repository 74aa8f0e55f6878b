-- Loads the larger families of the API when a chunk first uses one, so that a state starts quickly
-- and stays small. The files are those of `ON_DEMAND_API` in sources.rs.

local mock = ...
local globals = _G
local rawget = rawget
local rawset = rawset
local ipairs = ipairs
local gmatch = string.gmatch

-- The files that define globals, each with the names of its globals as one text.
local families = {}
-- The file that defines each global. This index is built when a global is first missed.
local filesByGlobal = nil
-- The result of each file that has been loaded, or true if the file returns nothing.
local results = {}

-- The environment of the files. A chunk may have defined a global before the file that defines it
-- too is loaded. The chunk's value then stays, as it would in the game.
local environment = setmetatable({}, {
  __index = globals,
  __newindex = function(_, name, value)
    if rawget(globals, name) == nil then
      rawset(globals, name, value)
    end
  end,
})

-- Runs the named file unless it has run before, and returns the file's result.
function mock.loadFile(fileName)
  if not results[fileName] then
    results[fileName] = mock.compileFile(fileName, environment)(mock) or true
  end
  return results[fileName]
end

-- Has the named file loaded when one of its globals is first read. The names are separated by
-- white space. While it loads, the file must not read one of these before it has defined it.
function mock.loadOnFirstUse(fileName, globalNames)
  families[#families + 1] = { fileName = fileName, globalNames = globalNames }
  filesByGlobal = nil
end

-- Loads the file that defines the missing global `name`, and returns the global's value. Returns
-- nil if no file that is still to be loaded defines it.
function mock.loadGlobal(name)
  if not filesByGlobal then
    local index = {}
    for _, family in ipairs(families) do
      for globalName in gmatch(family.globalNames, '%S+') do
        index[globalName] = family.fileName
      end
    end
    filesByGlobal = index
  end

  if filesByGlobal[name] then
    mock.loadFile(filesByGlobal[name])
  end
  return rawget(globals, name)
end

-- Loads every file that defines globals.
function mock.loadAllGlobals()
  for _, family in ipairs(families) do
    mock.loadFile(family.fileName)
  end
end
