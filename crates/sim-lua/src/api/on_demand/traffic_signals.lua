-- The signals, controllers and sequences of `core_trafficSignals`
-- (ge/extensions/core/trafficSignals.lua), as far as the game's requests read or set them.

local mock = ...
local ask = mock.ask
local watchMembers = mock.watchMembers

local signals = watchMembers('core_trafficSignals', {})

local function readTiming()
  return ask { type = 'GetTrafficSignalTimingSnapshot' }.data
end

local function readEditorData()
  return ask { type = 'GetTrafficSignalEditorData' }.data
end

local function findBy(key, value, elements)
  for _, element in ipairs(elements) do
    if element[key] == value then
      return element
    end
  end
  return nil
end

local function makeSignal(signal)
  local name = signal.name
  signal.pos, signal.dir = vec3(signal.pos), vec3(signal.dir)

  function signal.getState()
    local row = ask { type = 'GetTrafficSignalInstanceState', instance_name = name }.data
    return row.state, watchMembers('a signal state', { action = row.action })
  end

  function signal.setStrictState(_, stateIndex)
    ask { type = 'SetTrafficSignalStrictState', instance_name = name, state_index = stateIndex }
  end

  function signal.getController()
    return signals.getElementById(signal.controllerId)
  end

  function signal.getSequence()
    return signals.getElementById(signal.sequenceId)
  end

  function signal.onSerialize()
    return ask { type = 'GetTrafficSignalEditorData', instance_name = name }.data.instance
  end

  -- These fields are nil in the game too, for a valid signal that is in no group.
  return watchMembers('a signal', signal, { _invalid = nop, group = nop, useCurrentLane = nop })
end

local function makeController(controller)
  local name = controller.name
  local appliedStates = deepcopy(controller.states)

  local function totalDuration()
    return findBy('name', name, readTiming().controllers).totalDuration
  end

  -- Applies the durations that a chunk has written into `states`.
  function controller.calcDuration()
    for index, applied in ipairs(appliedStates) do
      local duration = controller.states[index].duration or -1
      if duration ~= applied.duration then
        ask {
          type = 'SetTrafficSignalControllerDuration',
          controller_name = name,
          state_index = index,
          duration_sec = math.max(duration, -1),
        }
        applied.duration = duration
      end
    end
    return totalDuration()
  end

  function controller.onSerialize()
    return findBy('name', name, readEditorData().controllers)
  end

  return watchMembers('a signal controller', controller, { totalDuration = totalDuration })
end

local function makeSequence(sequence)
  local name = sequence.name
  local progress = {}
  for _, key in ipairs { 'active', 'currStep', 'currPhase', 'totalDuration' } do
    progress[key] = function()
      return findBy('name', name, readTiming().sequences)[key]
    end
  end

  sequence.calcDuration = progress.totalDuration

  function sequence.onSerialize()
    return findBy('name', name, readEditorData().sequences)
  end

  return watchMembers('a signal sequence', sequence, progress)
end

-- Returns the lists of all three kinds of element. They are kept until the world is next edited, so
-- that a duration which a chunk has written is still there when it asks for the controller again.
local cache = nil
local function readElements()
  local revision = ask { type = 'EditCount' }.count
  if cache and cache.revision == revision then
    return cache
  end

  local elements = readEditorData()
  local makers = { instances = makeSignal, controllers = makeController, sequences = makeSequence }
  for kind, make in next, makers do
    for index, description in ipairs(elements[kind]) do
      elements[kind][index] = make(description)
    end
  end
  elements.revision = revision
  cache = elements
  return cache
end

local KINDS = { Signal = 'instances', Controller = 'controllers', Sequence = 'sequences' }

for noun, kind in next, KINDS do
  signals['get' .. noun .. 's'] = function()
    return readElements()[kind]
  end
  signals['get' .. noun .. 'ByName'] = function(name)
    return findBy('name', name, readElements()[kind])
  end
end

function signals.getElementById(id)
  local elements = readElements()
  return findBy('id', id, elements.instances)
    or findBy('id', id, elements.controllers)
    or findBy('id', id, elements.sequences)
end

function signals.getMapNodeSignals()
  local nodes = ask { type = 'GetTrafficSignalMapNodes' }.data
  for _, links in next, nodes do
    for _, signalsOnLink in next, links do
      for _, signal in ipairs(signalsOnLink) do
        signal.pos = vec3(signal.pos)
      end
    end
  end
  return nodes
end

function signals.getTimer()
  return readTiming().timer
end

function signals.resetTimer()
  ask { type = 'ResetSignalTimer' }
end

function signals.getData()
  local timing = readTiming()
  local data = { active = timing.active, loaded = timing.loaded }
  return watchMembers('core_trafficSignals.getData()', data)
end

function signals.onSerialize()
  local data, state = readEditorData(), signals.getData()
  data.timer = nil
  data.active, data.loaded = state.active, state.loaded
  return data
end

return { core_trafficSignals = signals }
