"""The cruise control, the inputs of assistance systems, and the parking assistant."""

import numpy as np
import pytest
from beamngpy.vehicle.adas_ultrasonic import AdasUltrasonicApi

from support.drives import car, read, speed_mps, start, yaw
from support.roads import damage, road, stage, watch
from support.sights import FACE_Y, cube_scene

NORTH = yaw(180)
CAR_LENGTH_M = 4.75


def pair(bng, distance_m, beside_m=0):
    ego, other = car(), car("other")
    stage(bng, {ego: ((0, 0, 0), NORTH), other: ((beside_m, distance_m, 0), NORTH)})
    return ego, other


def gap_m(ego, other):
    return read(other)["pos"][1] - read(ego)["pos"][1] - CAR_LENGTH_M


def series(bng, vehicle, key, seconds):
    """The values of an Electrics key, ten times a second."""
    values = []
    for _ in range(round(seconds * 10)):
        bng.control.step(6)
        values.append(read(vehicle, "electrics")[key])
    return np.array(values)


def said(mock):
    return " ".join(notice["message"] for notice in mock.notices())


def test_cruise_control_keeps_three_metres_and_a_second(bng):
    ego, other = pair(bng, 40)
    other.acc.start(25)
    ego.acc.start(30)
    for speed in (25, 8):
        other.acc.change_speed(speed)
        bng.control.step(40 * 60)
        # The law closes a small gap much faster than it opens one, so the gap swings around its target.
        own, theirs = watch(bng, [ego, other], 30)
        gaps = theirs.pos[:, 1] - own.pos[:, 1] - CAR_LENGTH_M
        assert (own.speed.mean(), gaps.mean()) == pytest.approx((speed, 3 + speed), abs=0.5)
    other.acc.change_speed(0)
    bng.control.step(40 * 60)
    assert (speed_mps(ego), gap_m(ego, other), damage(ego)) == (0, pytest.approx(3, abs=0.7), 0)


def test_cruise_control_uses_the_whole_brake(bng):
    ego, _ = pair(bng, 900)
    ego.acc.start(40)
    assert series(bng, ego, "brake_input", 40).max() == 1


@pytest.mark.parametrize(("beside_m", "is_seen"), [(1.5, True), (3, False)])
def test_cruise_control_sees_only_its_own_lane(bng, beside_m, is_seen):
    ego, _ = pair(bng, 80, beside_m)
    ego.acc.start(10)
    bng.control.step(30 * 60)
    assert (speed_mps(ego), damage(ego)) == (pytest.approx(0 if is_seen else 10, abs=0.3), 0)


def test_cruise_control_changes_speed_gently(bng):
    start(bng, ego := car())
    ego.acc.start(30)
    speeds = series(bng, ego, "airspeed", 40)
    # The learned model of the throttle lags behind the upshifts, so the car falls short of the 2 m/s² asked for.
    assert 1.6 < (speeds[100] - speeds[40]) / 6 <= 2 and speeds[-1] == pytest.approx(30, abs=0.3)
    electrics = read(ego, "electrics")
    assert electrics["throttle_input"] == electrics["throttle"] > 0
    ego.acc.change_speed(5)
    # The full brake is taken to give 9 m/s², and the learned coasting does a part of the 1.2 m/s² asked for.
    assert 0.05 < series(bng, ego, "brake_input", 10).max() <= 1.2 / 9


def test_cruise_control_opens_the_throttle_wide_until_it_can_learn(bng):
    start(bng, ego := car())
    ego.acc.start(30)
    # The model starts with a gain of 0.3 m/s² and learns only above 1 m/s, so the pedal heads for 1 at 2.3 / s.
    bng.control.step(10)
    assert speed_mps(ego) < 1
    assert read(ego, "electrics")["throttle_input"] == pytest.approx(1 - (1 + 2.3 / 60) ** -10, abs=0.02)


def test_the_drivers_brake_ends_cruise_control(bng):
    start(bng, ego := car())
    ego.acc.start(15)
    for brake, is_on in [(0.03, True), (0.04, False)]:
        bng.control.step(600)
        ego.control(brake=brake)
        bng.control.step(6)
        ego.control(brake=0)
        assert (series(bng, ego, "throttle_input", 2).max() > 0) == is_on

    # The game's script sets both pedals to 0 as it switches off, and that input is the later one.
    ego.acc.start(15)
    ego.control(brake=1)
    assert series(bng, ego, "brake_input", 1)[-1] == 0


def test_cruise_control_stands_aside_for_the_throttle_and_fades_back_in(bng):
    start(bng, ego := car())
    ego.acc.start(5)
    ego.control(throttle=0.8)
    assert set(series(bng, ego, "throttle_input", 6)) == {0.8}
    ego.control(throttle=0)
    brakes = series(bng, ego, "brake_input", 2)
    assert brakes[1] < 0.2 * brakes[-1] and brakes[12] == pytest.approx(brakes[-1], rel=0.15) and brakes[-1] > 0
    bng.control.step(30 * 60)
    assert speed_mps(ego) == pytest.approx(5, abs=0.3)


def test_cruise_control_ignores_a_second_start_and_a_change_while_off(bng, mock):
    start(bng, ego := car())
    ego.acc.change_speed(20)
    ego.acc.start(10)
    ego.acc.start(20)
    bng.control.step(20 * 60)
    assert speed_mps(ego) == pytest.approx(10, abs=0.3)
    assert "is off" in said(mock) and "is on already" in said(mock)
    ego.acc.stop()
    assert set(series(bng, ego, "throttle_input", 1)) == {0}


def test_cruise_control_takes_the_pedals_from_the_ai(bng):
    stage(bng, {(ego := car()): ((0, 0, 0), NORTH)}, roads=[road((0, -99), (0, 4000))])
    ego.ai.set_mode("span")
    ego.ai.set_speed(8, "set")
    ego.acc.start(20)
    bng.control.step(25 * 60)
    assert speed_mps(ego) == pytest.approx(20, abs=0.3)
    ego.acc.stop()
    bng.control.step(15 * 60)
    assert speed_mps(ego) == pytest.approx(8, abs=0.3)


def test_the_cruise_control_of_release_0_38_holds_its_speed_or_ten_metres(mock, speak):
    speak("v1.26")
    ego, other = pair(bng := mock.open(), 400)
    other.acc.start(8)
    ego.acc.start(20)
    bng.control.step(15 * 60)
    electrics = read(ego, "electrics")
    assert speed_mps(ego) == pytest.approx(20, abs=0.3) and electrics["throttle"] > 0 == electrics["throttle_input"]
    for speed in (8, 0):
        other.acc.start(speed)
        bng.control.step(50 * 60)
        assert speed_mps(ego) == pytest.approx(speed, abs=0.3)
        assert gap_m(ego, other) == pytest.approx(10, abs=2)
    ego.acc.stop()
    ego.control(throttle=1)
    bng.control.step(240)
    assert damage(ego) > 0


@pytest.mark.parametrize(("distance_m", "moves"), [(60, False), (30, True)])
def test_the_cruise_control_of_release_0_33_only_follows(mock, speak, distance_m, moves):
    speak("v1.22")
    ego, _ = pair(bng := mock.open(), distance_m)
    ego.acc.start(20)
    bng.control.step(30)
    electrics = read(ego, "electrics")
    assert (electrics["throttle"], electrics["throttle_input"]) == (pytest.approx(0.4 * moves, abs=0.03), 0)
    assert "ignores its speed" in said(mock)


def test_an_assistant_takes_a_pedal_only_to_slow_the_car(bng):
    start(bng, ego := car())
    for command, expected in [
        ({"throttle": 0.6, "brake": 0.05}, (0.6, 0.05)),
        ({"throttle": 1, "brake": 0, "is_adas": True}, (0.6, 0.05)),
        ({"throttle": 0.2, "brake": 0.5, "is_adas": True}, (0.2, 0.5)),
        # The assistant holds both pedals against the driver.
        ({"throttle": 0.1, "brake": 0.9}, (0.2, 0.5)),
        # The assistant hands the pedals back, but they move only with the driver's next input.
        ({"throttle": 1, "brake": 0, "is_adas": True}, (0.2, 0.5)),
        ({"throttle": 0.7, "brake": 0}, (0.7, 0)),
    ]:
        ego.control(**command)
        bng.control.step(3)
        electrics = read(ego, "electrics")
        assert (electrics["throttle_input"], electrics["brake_input"]) == pytest.approx(expected)


@pytest.mark.parametrize(("protocol", "steering"), [("v1.27", 0), ("v1.22", 0.5)])
def test_an_assistant_does_not_steer(mock, speak, protocol, steering):
    speak(protocol)
    start(bng := mock.open(), ego := car())
    ego.control(steering=0.5, is_adas=True)
    bng.control.step(60)
    assert read(ego, "electrics")["steering_input"] == steering
    assert ("force-feedback" in said(mock)) == (steering == 0)


def test_an_assistants_pedal_ignores_the_ai_until_a_reset(bng):
    stage(bng, {(ego := car()): ((0, 0, 0), NORTH)}, roads=[road((0, -99), (0, 4000))])
    ego.control(throttle=1, is_adas=True)
    ego.ai.set_mode("span")
    assert set(series(bng, ego, "throttle_input", 1)) == {0}
    ego.recover()
    assert watch(bng, [ego], 4)[0].speed[-1] > 3


@pytest.mark.parametrize("is_oldest", [False, True])
def test_the_parking_assistant_stops_short_of_a_wall(bng, is_oldest):
    ego, _ = cube_scene(bng)
    assistant = AdasUltrasonicApi(bng, ego)
    if is_oldest:
        assistant.send_ack_ge("LoadUSSADAS", "USSADASloaded", vid="ego", parkAssist=True)
    else:
        assistant.start()
    ego.control(gear=2, parkingbrake=0)
    brakes = []
    for _ in range(400):
        ego.control(throttle=0.02 if speed_mps(ego) < 1.5 else 0, brake=0)
        bng.control.step(6)
        brakes.append((read(ego)["front"][1] - FACE_Y, read(ego, "electrics")["brake_input"]))
    # Braking starts with the second reading within 3 m.
    assert 2.5 < max(distance_m for distance_m, brake in brakes if brake > 0) < 3
    assert 0 < brakes[-1][0] < 0.15 and (read(ego, "electrics")["gear"], damage(ego)) == ("N", 0)

    if is_oldest:
        assistant.send_ack_ge("UnloadUSSADAS", "USSADASunloaded")
    else:
        assistant.stop()
    ego.control(throttle=0.02, brake=0, gear=2)
    bng.control.step(300)
    assert read(ego)["front"][1] == pytest.approx(FACE_Y, abs=0.02)


def test_one_parking_assistant_serves_the_game_and_releases_its_pedals(bng, mock):
    cars = pair(bng, 50)
    for one in cars:
        one.control(throttle=0.5)
        AdasUltrasonicApi(bng, one).start()
    bng.control.step(30)
    assert [read(one, "electrics")["throttle_input"] for one in cars] == [0, 0.5]
    assert "one parking assistant" in said(mock)
