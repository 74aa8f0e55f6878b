"""The AI stands where the game's stands, drives where the game's drives, and differs between releases as it does."""

import math

import numpy as np
import pytest
from beamngpy import Scenario

from support.drives import begin, car, read, speed_mps, yaw
from support.roads import causes, road, stage, watch

NORTH = yaw(180)
OLDER, NEWER = "v1.26", "v1.27"


def on_long_road(bng):
    ego = car()
    stage(bng, {ego: ((2, 0, 0), NORTH)}, roads=[road((0, -20), (0, 3000), rid="a")], waypoints={"end": (0, 3000, 0)})
    return ego


@pytest.mark.parametrize(
    ("protocol", "mode", "aggression", "expected_mps"),
    [
        (OLDER, "set", 0.3, 12.9),
        (OLDER, "limit", 0.3, 12.9),
        (NEWER, "set", 0.3, 14),
        (NEWER, "limit", 0.3, 14),
        # The limit of a road of 8 m is 60 km/h. The older game scales it by 0.4 plus twice the aggression.
        (OLDER, "legal", 0.3, 16.5),
        (OLDER, "legal", 0.5, 23.1),
        (NEWER, "legal", 0.3, 16.67),
        (NEWER, "legal", 0.5, 16.67),
    ],
)
def test_each_release_settles_at_its_own_speed(serve, speak, protocol, mode, aggression, expected_mps):
    speak(protocol)
    ego = on_long_road(bng := serve("--strict").open())
    ego.ai.set_speed(14, mode)
    ego.ai.set_aggression(aggression)
    ego.ai.set_waypoint("end")
    bng.control.step(40 * 60)
    assert speed_mps(ego) == pytest.approx(expected_mps, abs=0.15)


@pytest.mark.parametrize(("protocol", "least", "most"), [("v1.19", 0.1, 0.4), ("v1.20", 0.9, 1)])
def test_the_oldest_games_take_up_a_higher_speed_slowly(serve, speak, protocol, least, most):
    speak(protocol)
    ego = on_long_road(bng := serve().open())
    ego.ai.set_speed(6, "set")
    ego.ai.set_aggression(1)
    ego.ai.set_waypoint("end")
    bng.control.step(20 * 60)
    ego.ai.set_speed(14, "set")
    bng.control.step(15)
    # After a quarter of a second, 5 % of the step has come through the slow lag, and 63 % through the quick one.
    assert least < read(ego, "electrics")["throttle_input"] <= most


def test_the_newer_game_accelerates_within_its_aggression(bng):
    ego = on_long_road(bng)
    ego.ai.set_speed(25, "set")
    ego.ai.set_aggression(0.2)
    ego.ai.set_waypoint("end")
    [track] = watch(bng, [ego], 12, 60)
    assert 0.7 * 0.2 * 9.81 < np.diff(track.speed).max() < 0.2 * 9.81


@pytest.mark.parametrize("protocol", [OLDER, NEWER])
def test_a_set_speed_carries_the_car_off_a_tight_bend_and_a_limit_does_not(serve, speak, protocol):
    speak(protocol)
    bng = serve().open()
    bend = [(20 - 20 * math.cos(angle), 200 + 20 * math.sin(angle)) for angle in np.linspace(0, math.pi, 9)]
    places = [(0, y) for y in range(-20, 200, 10)] + bend + [(40, y) for y in range(190, 90, -10)]
    farthest_m = {}
    for mode in ("limit", "set"):
        stage(bng, {(ego := car()): ((2, 0, 0), NORTH)}, roads=[road(*places)], waypoints={"end": (40, 100, 0)})
        ego.ai.set_speed(25, mode)
        ego.ai.set_aggression(0.5)
        ego.ai.drive_in_lane(True)
        ego.ai.set_waypoint("end")
        [track] = watch(bng, [ego], 25, 6)
        farthest_m[mode] = track.distances_m((20, 200))[track.pos[:, 1] > 200].max()
    assert farthest_m["limit"] < 20.5 and farthest_m["set"] > 24


@pytest.mark.parametrize(
    ("pos", "scale", "is_reached"),
    [((0.9, 150, 0), 1, True), ((2, 150, 0), 1, False), ((2, 150, 0), 3, True), ((0, 150, 10), 1, False)],
)
def test_a_checkpoint_joins_a_road_within_its_scale_of_the_middle(bng, mock, pos, scale, is_reached):
    ego, scenario = car(), Scenario("tech_ground", "checkpoint")
    scenario.add_vehicle(ego, pos=(2, 0, 0), rot_quat=NORTH)
    scenario.add_road(road((0, -20), (0, 400)))
    scenario.add_checkpoints([pos], [(scale,) * 3], ids=["goal"])
    begin(bng, scenario)
    ego.ai.set_waypoint("goal")
    [track] = watch(bng, [ego], 30)
    assert track.length_m == pytest.approx(148 if is_reached else 0, abs=2)
    assert ["waypoint 'goal' lies on no road" in cause for cause in causes(mock)] == [True] * (not is_reached)


@pytest.mark.parametrize(("x", "expected"), [(120, []), (135, ["no road lies within 128 m of it"])])
def test_the_search_for_a_road_ends_at_128_m(bng, mock, x, expected):
    ego = car()
    stage(bng, {ego: ((x, 0, 0), NORTH)}, roads=[road((0, -20), (0, 400))], waypoints={"end": (0, 400, 0)})
    ego.ai.set_waypoint("end")
    [track] = watch(bng, [ego], 10)
    assert causes(mock) == expected and (track.length_m == 0) == bool(expected)


def test_the_second_node_of_a_straight_road_is_its_far_end(bng):
    stage(bng, {(ego := car()): ((2, 0, 0), NORTH)}, roads=[road((0, -20), (0, 90), (0, 200), rid="a")])
    ego.ai.set_waypoint("a2")
    watch(bng, [ego], 30)
    assert read(ego)["front"][1] == pytest.approx(200, abs=1)


@pytest.mark.parametrize(
    "interrupt", [lambda ego: ego.ai.set_mode("stop"), lambda ego: ego.teleport((2, 30, 0), NORTH)]
)
def test_a_script_outlasts_a_stop_and_a_teleport(bng, interrupt):
    ego = on_long_road(bng)
    ego.ai.set_script([{"x": 2, "y": 10 * t, "z": 0, "t": t} for t in range(1, 60)])
    watch(bng, [ego], 4)
    interrupt(ego)
    assert watch(bng, [ego], 15)[0].speed[-1] == pytest.approx(10, abs=1)


def test_stopping_is_no_mode_so_the_car_drives_on(bng, mock):
    ego = on_long_road(bng)
    ego.ai.set_waypoint("end")
    before = watch(bng, [ego], 4)[0].speed[-1]
    ego.ai.set_mode("stopping")
    assert watch(bng, [ego], 4)[0].speed[-1] > before > 5
    assert ["there is no mode 'stopping'" in cause for cause in causes(mock)] == [True]


@pytest.mark.parametrize("then", [lambda ego: ego.ai.set_mode("manual"), lambda ego: ego.teleport((2, 30, 0), NORTH)])
def test_a_waypoint_that_no_frame_has_taken_up_outlasts_the_next_order(bng, then):
    ego = on_long_road(bng)
    ego.ai.set_waypoint("end")
    then(ego)
    assert watch(bng, [ego], 6)[0].speed[-1] > 10


def test_gear_p_parks_a_car_that_the_ai_drives(bng):
    ego = on_long_road(bng)
    ego.ai.set_waypoint("end")
    bng.control.step(1)
    ego.control(gear=1)
    assert watch(bng, [ego], 6)[0].length_m < 0.1 and read(ego, "electrics")["gear"] == "P"
