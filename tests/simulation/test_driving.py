"""A car under the real client's control."""

import math

import pytest

from support.drives import car, quick_start, read, speed_mps, start, yaw


def test_quick_start_needs_no_invention(serve):
    mock = serve("--strict")
    bng = mock.open()
    quick_start(bng)
    bng.close()
    assert mock.notices() == []
    assert mock.stop() == 0
    assert mock.log().count("'west_coast_usa' is a stand-in") == 1


def test_gearbox_lesson(bng):
    start(bng, ego := car())
    ego.set_shift_mode("realistic_automatic")

    def after(frames, **controls):
        ego.control(**controls)
        bng.control.step(frames)
        return read(ego, "electrics")

    assert after(60, gear=0, parkingbrake=1)["gear"] == "N"
    assert speed_mps(ego) == 0
    assert after(300, gear=2, parkingbrake=0, throttle=0.08)["gear"] == "D"
    assert 1 < speed_mps(ego) < 12
    after(400, throttle=0, brake=0.5)
    assert speed_mps(ego) == pytest.approx(0, abs=1e-6)

    idle_rpm = after(180, gear=0, brake=0, parkingbrake=1)["rpm"]
    stopped_at = read(ego)["pos"]
    revving = after(120, throttle=0.5)
    assert idle_rpm == pytest.approx(800, abs=50)
    assert revving["rpm"] > 2000 and revving["parkingbrake"] == 1
    assert read(ego)["pos"] == pytest.approx(stopped_at, abs=1e-6)

    reversing = after(240, gear=-1, parkingbrake=0, throttle=0.15)
    assert (reversing["gear"], reversing["gear_index"], reversing["reverse"]) == ("R", -1, 1)
    assert speed_mps(ego) < -1 and reversing["wheelspeed"] > 1
    after(400, gear=0, throttle=0, parkingbrake=1)
    assert speed_mps(ego) == pytest.approx(0, abs=1e-6)


def test_gear_one_parks_an_automatic_and_is_first_in_a_manual(bng):
    automatic, manual = car("automatic"), car("manual", part_config="vehicles/etk800/844_150_M.pc")
    start(bng, automatic, manual)
    for vehicle in (automatic, manual):
        vehicle.control(gear=1, throttle=1, parkingbrake=0)
    bng.control.step(600)
    assert (read(automatic, "electrics")["gear"], speed_mps(automatic)) == ("P", 0)
    electrics = read(manual, "electrics")
    assert (electrics["gear"], electrics["gearboxMode"]) == (1, "realistic")
    # Held at the limiter: 6800 rpm through 4.11 and 3.23 to a tyre of 0.33 m.
    assert speed_mps(manual) == pytest.approx(6800 * math.tau / 60 / 4.11 / 3.23 * 0.33, rel=0.04)

    manual.control(clutch=1)
    bng.control.step(120)
    assert speed_mps(manual) < electrics["wheelspeed"] - 0.3


def test_holding_the_brake_in_arcade_reverses(bng):
    start(bng, ego := car())
    ego.control(brake=1, parkingbrake=0)
    bng.control.step(120)
    electrics = read(ego, "electrics")
    assert speed_mps(ego) < -2
    assert (electrics["gear"], electrics["throttle"], electrics["brake"]) == ("R", 1, 0)


@pytest.mark.parametrize(("degrees", "direction"), [(0, (0, -1)), (90, (-1, 0)), (180, (0, 1)), (-90, (1, 0))])
def test_heading_follows_the_games_quaternion(bng, degrees, direction):
    placed, spawned, teleported = cars = [car(name) for name in ("placed", "spawned", "teleported")]
    start(bng, placed, teleported, rot=yaw(degrees))
    bng.vehicles.spawn(spawned, (50, 50, 0), yaw(degrees))
    teleported.teleport((-50, -50, 0.3), yaw(17))
    teleported.teleport((-50, -50, 0.3), yaw(degrees))
    for vehicle in cars:
        vehicle.control(throttle=1)
    bng.control.step(120)
    for vehicle in cars:
        state = read(vehicle)
        # The nose rises under power.
        assert state["dir"][:2] == pytest.approx(direction, abs=1e-3) and 0.005 < state["dir"][2] < 0.02
        assert state["vel"][:2] == pytest.approx([part * speed_mps(vehicle) for part in direction], abs=2e-3)
        assert speed_mps(vehicle) > 5
        alignment = sum(own * given for own, given in zip(state["rotation"], yaw(degrees), strict=True))
        assert abs(alignment) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("side", [1, -1], ids=["right", "left"])
def test_steering_and_lateral_g_signs(bng, side):
    start(bng, ego := car())
    ego.control(throttle=0.3, steering=0.2 * side)
    bng.control.step(200)
    state, electrics, forces = (read(ego, sensor) for sensor in ("state", "electrics", "gforces"))
    # Facing -Y, the right hand is at -X.
    assert state["dir"][0] * side < -0.2 and state["pos"][0] * side < -1
    assert electrics["steering_input"] == pytest.approx(0.2 * side, abs=1e-3)
    assert electrics["steering"] == pytest.approx(-102 * side, abs=0.5)
    bng.control.step(1)
    turned_rad = math.dist(state["dir"], read(ego)["dir"])
    assert forces["gx"] == pytest.approx(-side * speed_mps(ego) * turned_rad * 60, rel=0.15)


def test_lengthwise_and_vertical_g_signs(bng):
    start(bng, ego := car())
    bng.control.step(120)
    parked = read(ego, "gforces")
    assert [parked[key] for key in ("gx", "gy", "gz", "gz2")] == pytest.approx([0, 0, -9.81, -9.81], abs=0.01)

    for controls, frames, sign in (({"throttle": 1}, 200, -1), ({"throttle": 0, "brake": 0.5}, 70, 1)):
        ego.control(**controls)
        bng.control.step(frames)
        before_mps = speed_mps(ego)
        bng.control.step(1)
        assert read(ego, "gforces")["gy"] == pytest.approx((before_mps - speed_mps(ego)) * 60, abs=0.01)
        assert read(ego, "gforces")["gy"] * sign > 1

    ego.teleport((0, 0, 100))
    bng.control.step(60)
    assert read(ego, "gforces")["gz"] == pytest.approx(0, abs=0.1)
    assert read(ego)["pos"][2] == pytest.approx(100 - 9.81 / 2, abs=0.15)


def test_electrics_of_a_new_car_are_those_of_the_game(bng):
    start(bng, ego := car())
    bng.control.step(120)
    electrics = read(ego, "electrics")
    observed = {
        "gear": "N", "gear_index": 0, "gear_a": 1 / 6, "maxGearIndex": 8, "gearboxMode": "arcade", "parkingbrake": 1,
        "brake": 0.3, "brake_input": 0, "brake_lights": 1, "throttle": 0, "clutch_ratio": 1, "wheelspeed": 0,
        "idlerpm": 800, "maxrpm": 5500, "fuel": 1, "fuel_capacity": 50, "boost": -3.5, "boostMax": 26.51,
        "ignitionLevel": 2, "hasABS": 1, "accZSmooth": -9.8, "altitude": 0.2, "headlights": 0,
    }  # fmt: skip
    assert {key: electrics[key] for key in observed} == pytest.approx(observed, abs=0.01)
    booleans = {key for key, value in electrics.items() if isinstance(value, bool)}
    assert booleans == {
        "running", "ignition", "check_engine", "lowfuel", "freezeState", "two_step", "is_shifting", "esc_active",
        "tcs_active", "left_signal", "right_signal", "hazard_signal",
    }  # fmt: skip
    assert not any(type(value) is int for value in electrics.values())


def test_driving_burns_fuel_turns_the_odometer_and_heats_the_brakes(bng):
    start(bng, ego := car())
    ego.control(throttle=1)
    bng.control.step(1200)
    ego.control(throttle=0, brake=1)
    bng.control.step(120)
    electrics = read(ego, "electrics")
    assert electrics["odometer"] == pytest.approx(-read(ego)["pos"][1], rel=0.01)
    # 20 s at about 130 kW, with a diesel's efficiency, is a fifth of a litre.
    assert 50 - electrics["fuel_volume"] == pytest.approx(0.2, abs=0.08)
    brakes = electrics["wheelThermals"]
    assert brakes["FL"]["brakeSurfaceTemperature"] > brakes["RL"]["brakeSurfaceTemperature"] > 40


def test_lights_read_back_after_one_frame_on_their_own_car(bng):
    start(bng, ego := car(), other := car("other"))
    ego.set_lights(left_signal=True, headlights=2, fog_lights=2)
    bng.control.step(1)
    keys = ("left_signal", "right_signal", "headlights", "highbeam", "fog_lights")
    assert [read(ego, "electrics")[key] for key in keys] == [True, False, 2, 1, 2]
    assert not any(read(other, "electrics")[key] for key in keys)


def test_damage_has_the_games_shape(bng):
    start(bng, ego := car())
    damage = read(ego, "damage")
    assert (damage["damage"], damage["lowpressure"], damage["part_damage"]) == (0, False, [])
    expected = {"eventCount": 0, "damage": 0, "maxEvents": 100, "invMaxEvents": 0.01}
    assert damage["deform_group_damage"]["driveshaft"] == expected


def test_set_velocity_pushes_and_recover_stops_on_the_spot(bng):
    start(bng, ego := car())
    ego.control(gear=0, parkingbrake=0)
    bng.control.step(30)
    ego.set_velocity(20, dt=0.5)
    bng.control.step(30)
    assert speed_mps(ego) == pytest.approx(20, abs=0.3)
    pos = read(ego)["pos"]
    assert ego.get_center_of_gravity() == pytest.approx([pos[0] + 0.33, pos[1] + 0.23, 0.53], abs=0.01)
    ego.recover()
    assert (speed_mps(ego), read(ego)["pos"]) == (0, pytest.approx([*pos[:2], 0.205], abs=1e-6))


@pytest.mark.fail_at_end
def test_a_car_climbs_the_ground_between_two_spawn_points(bng):
    start(bng, ego := car(), level="hill")
    bng.vehicles.spawn(car("summit"), (0, -200, 20))
    ego.control(throttle=1)
    bng.control.step(400)
    before = read(ego)
    bng.control.step(1)
    after = read(ego)
    squat_rad = 0.007
    assert 5 < after["pos"][2] < 15 and after["dir"][2] > 0.1
    assert (after["pos"][2] - before["pos"][2]) / math.dist(after["pos"], before["pos"]) == pytest.approx(
        after["dir"][2] - squat_rad, abs=0.005
    )
