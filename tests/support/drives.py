"""Set-ups and drives with the real client."""

import json
import math

import pytest
from beamngpy import Scenario, Vehicle
from beamngpy.sensors import Damage, Electrics, GForces, Timer


def car(vid="ego", model="etk800", **options):
    vehicle = Vehicle(vid, model=model, **options)
    for sensor in (Damage, Electrics, GForces, Timer):
        vehicle.sensors.attach(sensor.__name__.lower(), sensor())
    return vehicle


def read(vehicle, sensor="state"):
    vehicle.sensors.poll()
    return dict(vehicle.sensors[sensor])


def lua_value(vehicle, expression):
    """The value of an expression in a vehicle's Lua."""
    return json.loads(vehicle.queue_lua_command(f"return jsonEncode({{{expression}}})", True))[0]


STATES_CHUNK = """
local states = {}
local function format(v) return string.format('[%.17g, %.17g, %.17g]', v.x, v.y, v.z) end
for index, name in ipairs({NAMES}) do
  local it = scenetree.findObject(name)
  local vectors = {format(it:getPosition()), format(it:getDirectionVector()), format(it:getVelocity())}
  states[index] = table.concat(vectors, ',')
end
return '[[' .. table.concat(states, '],[') .. ']]'
"""


def states(bng, names):
    """The `pos`, `dir` and `vel` of vehicles by name, in one request. The vehicles need not be connected."""
    chunk = STATES_CHUNK.replace("NAMES", ", ".join(f"[==[{name}]==]" for name in names))
    rows = json.loads(bng.queue_lua_command(chunk, True))
    return {name: dict(zip(("pos", "dir", "vel"), row, strict=True)) for name, row in zip(names, rows, strict=True)}


def raw_state(mock, ge, vid):
    """The reading of a vehicle's State sensor, for a test that has no BeamNGpy."""
    reply = mock.raw_vehicle(ge, vid).ask("SensorRequest", sensors={"it": {"type": "State"}})
    return reply["data"]["it"]["state"]


def speed_mps(vehicle):
    """Negative when reversing."""
    state = read(vehicle)
    return sum(velocity * direction for velocity, direction in zip(state["vel"], state["dir"], strict=True))


def yaw(degrees):
    """Clockwise from -Y, as the game's quaternions go."""
    return (0, 0, math.sin(math.radians(degrees) / 2), math.cos(math.radians(degrees) / 2))


def start(bng, *vehicles, level="tech_ground", pos=(0, 0, 0), rot=(0, 0, 0, 1)):
    """A started, paused scenario at 60 frames a second, with the vehicles 10 m apart along X."""
    scenario = Scenario(level, "test")
    for index, vehicle in enumerate(vehicles):
        scenario.add_vehicle(vehicle, pos=(pos[0] + 10 * index, pos[1], pos[2]), rot_quat=rot)
    return begin(bng, scenario)


def begin(bng, scenario):
    scenario.make(bng)
    bng.settings.set_deterministic(60)
    bng.control.pause()
    bng.scenario.load(scenario)
    bng.scenario.start()
    return scenario


def quick_start(bng):
    """The flow of the client's own first example, under manual control."""
    ego = car("ego_vehicle", license="PYTHON")
    start(bng, ego, level="west_coast_usa", pos=(-717, 101, 118), rot=yaw(45))
    before = read(ego)
    assert before["pos"] == pytest.approx([-717, 101, 118.57], abs=0.05)
    assert before["dir"] == pytest.approx([-0.707, -0.707, 0], abs=0.03)

    ego.control(throttle=1)
    bng.control.step(300)
    after, electrics = read(ego), read(ego, "electrics")
    moved = [end - begin for begin, end in zip(before["pos"], after["pos"], strict=True)]
    assert 45 < math.hypot(*moved) < 75
    assert moved[0] == pytest.approx(moved[1], rel=0.02) and moved[0] < 0
    assert 18 < speed_mps(ego) < 27
    assert electrics["wheelspeed"] == pytest.approx(speed_mps(ego), abs=0.5)
    assert (electrics["gear"], electrics["parkingbrake"]) == ("D", 0)
    assert electrics["gear_index"] >= 3
    assert read(ego, "timer")["time"] == pytest.approx(5)

    ego.control(throttle=0, brake=1, gear=2)
    bng.control.step(300)
    assert speed_mps(ego) == pytest.approx(0, abs=1e-3)


def three_cars_that_redial(bng):
    """Each way in which the client opens a vehicle's socket, with equal `_id`s wherever it can be."""
    first, second, late = cars = [car("first"), car("second", "pickup"), car("late", "etki")]
    scenario = start(bng, first, second)
    scenario.add_vehicle(late, pos=(20, 0, 0))
    first.connect(bng)
    second.connect(bng)
    assert [round(read(vehicle)["pos"][0]) for vehicle in cars] == [0, 10, 20]

    # After a socket error the client redials without a Hello.
    second.connection.skt.reconnect()
    second.control(throttle=1)
    first.disconnect()
    first.connect(bng)
    bng.control.step(120)
    assert [round(read(vehicle)["pos"][0]) for vehicle in cars] == [0, 10, 20]
    assert [speed_mps(vehicle) > 3 for vehicle in cars] == [False, True, False]
