-- The switches of a vehicle's lights (vehicle/electrics.lua).

local mock = ...
local ask = mock.ask

-- Returns the switches as last commanded. `electrics.values` shows them only from the next frame.
local function switches()
  return ask { type = 'LightSwitches' }
end

local function setLights(request)
  request.type = 'SetLights'
  ask(request)
end

-- Switching one indicator on also ends the hazard lights.
local function toggleIndicator(key, side)
  local signal = switches().signal
  setLights { hazardSignal = false }
  setLights { [key] = signal ~= side }
end

local lights = {}

function lights.toggle_left_signal()
  toggleIndicator('leftSignal', 'left')
end

function lights.toggle_right_signal()
  toggleIndicator('rightSignal', 'right')
end

-- The game takes any true value for on, even 0. Switching off also ends a single indicator.
function lights.set_warn_signal(isOn)
  setLights { hazardSignal = true }
  if not isOn then
    setLights { hazardSignal = false }
  end
end

function lights.toggle_warn_signal()
  lights.set_warn_signal(switches().signal ~= 'hazard')
end

function lights.toggle_lights()
  setLights { headLights = (switches().headlights + 1) % 3 }
end

function lights.set_fog_lights(state)
  if type(state) ~= 'number' then
    state = state and 1 or 0
  end
  setLights { fogLights = state }
end

function lights.toggle_fog_lights()
  lights.set_fog_lights(switches().fog == 0)
end

function lights.set_lightbar_signal(state)
  setLights { lightBar = state % 3 }
end

function lights.toggle_lightbar_signal()
  lights.set_lightbar_signal(switches().lightbar + 1)
end

return { electrics = lights }
