"""The parts that a crash damages, and what the sensors say of those that it breaks."""

import pytest
from beamngpy import ProceduralCube
from beamngpy.sensors import PowertrainSensor

from support.drives import car, lua_value, read, start, yaw
from support.roads import damage, stage


def crash(bng, vehicle, speed_mps, wall_x_m=0):
    """Rolls north into a wall that is 20 m wide. The car's middle is at X = 0, and its left side is west."""
    wall = ProceduralCube((wall_x_m, 6 + speed_mps / 10, 3), (2, 20, 6), "wall")
    stage(bng, {vehicle: ((0.33, 0, 0), yaw(180))}, meshes=[wall])
    vehicle.control(parkingbrake=0, gear=0)
    vehicle.set_velocity(speed_mps, dt=0.01)
    bng.control.step(180)


def parts(vehicle):
    damaged = read(vehicle, "damage")["part_damage"] or {}
    return {name.split("_", 1)[1]: part["damage"] for name, part in damaged.items()}


def groups(vehicle):
    return {name for name, group in read(vehicle, "damage")["deform_group_damage"].items() if group["eventCount"]}


def on_side(names, letter):
    return {name for name in names if name.endswith(("_F" + letter, "_R" + letter))} | (
        set(names) & {f"{part}_{letter}" for part in ("headlight", "fender", "mirror", "quarterpanel", "taillight")}
    )


def test_a_pickup_at_99_m_s_is_damaged_as_in_the_game(bng):
    crash(bng, ego := car(model="pickup"), 99)
    assert damage(ego) == pytest.approx(6_294_801, rel=0.1)
    assert len(parts(ego)) == pytest.approx(42, abs=4)
    assert parts(ego)["engine"] == parts(ego)["door_FL"] == 1 and "bumperbar_R" not in parts(ego)


def test_the_crush_reaches_deeper_as_the_speed_grows(bng):
    reached = []
    for speed_mps in (3, 8, 16, 40):
        crash(bng, ego := car(), speed_mps)
        reached.append(parts(ego))
    bump, slow, town, fast = reached
    assert list(bump) == ["bumper_F"] and 0 < bump["bumper_F"] < slow["bumper_F"] == 1
    assert {"headlight_L", "headlight_R", "hood"} <= set(slow) and "engine" not in slow
    assert "engine" in town and "transmission" not in town
    assert "transmission" in fast and "seat_FL" not in fast
    assert set(slow) < set(town) < set(fast)


@pytest.mark.parametrize(("wall_x_m", "hit", "spared"), [(-10.5, "L", "R"), (10.5, "R", "L")])
def test_a_hit_on_one_corner_spares_the_other(bng, wall_x_m, hit, spared):
    crash(bng, ego := car(), 14, wall_x_m)
    assert {f"headlight_{hit}", f"fender_{hit}"} <= on_side(parts(ego), hit) and not on_side(parts(ego), spared)
    assert f"headlightglass_{hit}_break" in groups(ego) and f"headlightglass_{spared}_break" not in groups(ego)


PART_ON_SIDE = {
    "front": "bumper_F",
    "rear": "bumper_R",
    "left": "door_FL",
    "right": "door_RR",
    "roof": "roof",
    "floor": "undertray",
}


@pytest.mark.parametrize(("side", "part"), PART_ON_SIDE.items())
def test_injected_damage_reads_back_on_its_side(mock, bng, side, part):
    start(bng, ego := car())
    for total, added in [(10, 10), (1234.5, 1224.5)]:
        mock.api("POST /vehicles/ego/damage", {"energy_j": added, "side": side})
        assert damage(ego) == pytest.approx(total, rel=1e-12) and part in parts(ego)


def test_the_engine_lamp_lights_only_once_the_engine_has_stopped(bng):
    crash(bng, ego := car(), 15)
    electrics = read(ego, "electrics")
    assert (electrics["check_engine"], electrics["engineRunning"]) == (False, 1)

    crash(bng, ego := car(), 40)
    sensor = PowertrainSensor("it", bng, ego, is_send_immediately=True)
    bng.control.step(300)
    electrics, devices = read(ego, "electrics"), sensor.poll()
    assert (electrics["check_engine"], electrics["engineRunning"], electrics["rpm"]) == (True, 0, 0)
    # As in the game, `running` only tells of the ignition.
    assert electrics["running"] and parts(ego)["engine"] == parts(ego)["wheel_FL"] == 1
    assert devices["mainEngine"]["isBroken"] and not devices["wheelaxleRL"]["isBroken"]
    assert lua_value(ego, "powertrain.getDevice('mainEngine').isBroken")
    assert lua_value(ego, "{wheels.wheelCount, wheels.wheelRotatorCount, wheels.wheels[3].isBroken}") == [2, 4, True]

    ego.recover()
    assert not read(ego, "electrics")["check_engine"] and lua_value(ego, "wheels.wheelCount") == 4


def test_a_broken_wheel_gets_no_torque_and_leaves_the_speedometer(mock, bng):
    start(bng, ego := car())
    mock.api("POST /vehicles/ego/damage", {"energy_j": 500_000, "side": "rear"})
    sensor = PowertrainSensor("it", bng, ego, is_send_immediately=True)
    ego.control(throttle=1, parkingbrake=0)
    ego.set_velocity(20, dt=0.01)
    bng.control.step(60)
    axle, electrics = sensor.poll()["wheelaxleRL"], read(ego, "electrics")
    assert (axle["isBroken"], axle["outputTorque1"], axle["outputAV1"]) == (True, 0, 0)
    assert lua_value(ego, "{wheels.wheels[1].isBroken, wheels.wheels[1].propulsionTorque}") == [True, 0]
    assert electrics["wheelspeed"] == pytest.approx(electrics["airspeed"], rel=0.03) and electrics["airspeed"] > 10
