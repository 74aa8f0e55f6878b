"""Each mode and setting of the AI does its job."""

import json
import math
import os

import numpy as np
import pytest
from beamngpy import Scenario
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, yaw
from support.roads import TOWN, beyond_edge_m, causes, damage, road, road_graph, stage, watch

NORTH, EAST, SOUTH = yaw(180), yaw(-90), yaw(0)
HIROCHI = {
    "quickrace_wp1": (47, 256, 28),
    "quickrace_wp2": (393, -130, 34),
    "quickrace_wp3": (-12, -65, 29),
    "quickrace_wp4": (-220, 368, 27),
    "quickrace_wp11": (-413, 467, 34),
    "hr_start": (-402, 244, 25),
}
# The AI uses the whole width of the raceway.
HALF_TRACK_M = 6


def in_town(bng, *others, rot=45):
    ego = car()
    stage(bng, {ego: (TOWN["pos"], yaw(rot)), **dict(others)}, level=TOWN["level"])
    return ego


def on_straight(bng, *others):
    """A road north along x = 0, with the waypoint `end` at y = 600."""
    ego = car()
    cars = {ego: ((2, 0, 0), NORTH), **dict(others)}
    stage(bng, cars, roads=[road((0, -20), (0, 300), (0, 640))], waypoints={"mid": (0, 300, 0), "end": (0, 600, 0)})
    return ego


def on_raceway(bng):
    ego = car(model="scintilla")
    stage(bng, {ego: ((-408.4, 260.23, 25.423), (0, 0, -0.3, 1))}, level="hirochi_raceway")
    return ego


@pytest.mark.parametrize("mode", ["random", "span", "traffic"])
@pytest.mark.parametrize("rot", [45, -45])
def test_a_wandering_driver_keeps_going_on_the_roads(bng, mock, mode, rot):
    ego = in_town(bng, rot=rot)
    ego.ai.set_mode(mode)
    [track] = watch(bng, [ego], 240, 60)
    assert track.length_m > 2000
    assert track.speed[8:23].min() > 2
    assert np.mean(beyond_edge_m(bng, track.pos) < 0.5) > 0.97
    assert (damage(ego), mock.notices()) == (0, [])


def test_span_covers_every_road_and_random_depends_on_the_seed(serve):
    def drive(mode, seed):
        bng, ego = serve("--seed", seed).open(), car()
        stage(bng, {ego: ((0, 0, 10), SOUTH)}, level="Utah")
        ego.ai.set_mode(mode)
        roads = bng.scenario.get_road_network().values()
        return watch(bng, [ego], 600, 30)[0], np.array([edge["middle"][:2] for one in roads for edge in one["edges"]])

    track, places = drive("span", 0)
    assert np.mean([track.distances_m(place).min() < 15 for place in places]) > 0.97
    first, again, other = (drive("random", seed)[0].pos for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_manual_waits_for_a_waypoint_and_parks_at_it(bng):
    ego = on_straight(bng)
    ego.ai.set_mode("manual")
    assert watch(bng, [ego], 2)[0].length_m == 0
    ego.ai.set_waypoint("mid")
    [track] = watch(bng, [ego], 40)
    assert read(ego)["front"][1] == pytest.approx(300, abs=1) and track.speed[-1] == 0
    assert read(ego, "electrics")["parkingbrake"] == 1

    # A waypoint behind the car makes it turn around.
    ego.ai.set_waypoint(min(road_graph(bng)["coords"].items(), key=lambda node: node[1][1])[0])
    [track] = watch(bng, [ego], 110)
    assert read(ego)["front"][1] == pytest.approx(-20, abs=1) and track.dir[-1, 1] < -0.99


@pytest.mark.parametrize("aggression", [0.3, 0.8])
def test_aggression_sets_the_speed_in_a_curve_and_lane_keeping_the_side(bng, aggression):
    ego, circle = (
        car(),
        [(60 * math.cos(step * math.pi / 12), 60 * math.sin(step * math.pi / 12)) for step in range(24)],
    )
    stage(bng, {ego: ((60, 0, 0), NORTH)}, roads=[road(*circle, looped=True)])
    ego.ai.set_aggression(aggression)
    for keeps_lane, least_m, most_m in ((False, 56, 63), (True, 60, 64)):
        ego.ai.drive_in_lane(keeps_lane)
        ego.ai.set_mode("random")
        [track] = watch(bng, [ego], 40)
        radii_m = track.distances_m((0, 0))[-40:]
        assert least_m < radii_m.min() and radii_m.max() < most_m
        assert np.mean(track.speed[-40:] ** 2 / radii_m) == pytest.approx(aggression * 9.81, rel=0.25)


def test_a_lap_of_the_raceway_one_waypoint_at_a_time(bng, mock):
    ego = on_raceway(bng)
    ego.ai.set_aggression(0.8)
    names, passed, sent = list(HIROCHI), [], 0
    ego.ai.set_waypoint(names[0])
    for _ in range(6000):
        bng.control.step(3)
        pos = read(ego)["pos"]
        # As one program does, it sends the next while it is still far from the present one.
        if sent == len(passed) and sent < 5 and math.dist(pos, HIROCHI[names[sent]]) < 150:
            sent += 1
            ego.ai.set_waypoint(names[sent])
        if math.dist(pos, HIROCHI[names[len(passed)]]) < HALF_TRACK_M:
            passed.append(names[len(passed)])
        if passed == names:
            break
    assert (passed, damage(ego), mock.notices()) == (names, 0, [])


def test_a_list_of_waypoints_with_laps_and_speeds(bng):
    ego = on_raceway(bng)
    ego.ai.drive_using_waypoints(["hr_start", *HIROCHI], wp_speeds={"quickrace_wp3": 8}, no_of_laps=2, aggression=0.8)
    [track] = watch(bng, [ego], 420, 6)
    near = track.distances_m(HIROCHI["quickrace_wp3"]) < HALF_TRACK_M
    assert np.sum(np.diff(near.astype(int)) == 1) == 2
    assert 8 <= track.speed[near].min() < 10.5 and track.speed.max() > 35
    assert track.distances_m(HIROCHI["hr_start"])[-1] < HALF_TRACK_M and track.speed[-1] == 0


def test_the_flow_of_the_road_testing_tools(serve, tmp_path):
    """They write the road into the level before each load, here once in each of the folders that they use."""
    mock = serve("--user-path", tmp_path, "--strict")
    bng = mock.open()
    for age_s, folder, side in ((100, "0.26", 1), (50, ".", -1)):
        nodes = [[side * 40 * (1 - math.cos(y / 40)), y, -28, 8] for y in range(0, 201, 10)]
        items = [
            {"name": "street_1", "class": "DecalRoad", "drivability": 1, "nodes": nodes, "overObjects": True},
            {"name": "waypoint_goal", "class": "BeamNGWaypoint", "position": nodes[-1][:3], "scale": [3, 3, 3]},
        ]
        path = tmp_path / folder / "levels/tig/main/MissionGroup/generated/items.level.json"
        path.parent.mkdir(parents=True)
        path.write_text("\n".join(map(json.dumps, items)))
        os.utime(path, (path.stat().st_mtime - age_s,) * 2)
        ego = car()
        stage(bng, {ego: ((2, 2.5, -28), NORTH)}, level="tig")
        ego.ai.set_aggression(0.7)
        ego.ai.set_speed(70 / 3.6, "limit")
        ego.ai.drive_in_lane(True)
        ego.ai.set_waypoint("waypoint_goal")
        [track] = watch(bng, [ego], 35)
        x, y = track.xy.T
        right_m = (x - side * 40 * (1 - np.cos(y / 40))) / np.hypot(1, np.sin(y / 40))
        assert right_m.min() > 1.2 and right_m.max() < 4
        assert track.distances_m(nodes[-1][:2])[-1] < 4 and track.speed[-1] == 0


def test_chase_rams_and_follow_keeps_a_gap(bng):
    for mode in ("chase", "follow"):
        other = car("other")
        ego = on_straight(bng, (other, ((2, 120, 0), NORTH)))
        other.ai.set_speed(8, "limit")
        other.ai.drive_in_lane(True)
        other.ai.set_waypoint("end")
        ego.ai.set_target("other", mode)
        own, theirs = watch(bng, [ego, other], 30)
        gaps_m = theirs.pos[:, 1] - own.pos[:, 1] - 4.75
        if mode == "chase":
            assert "etk800_bumper_R" in read(other, "damage")["part_damage"]
        else:
            assert damage(ego) == 0 and gaps_m[-20:] == pytest.approx(9, abs=2)


def test_chase_finds_a_standing_target_across_town_and_pulls_up(bng):
    other = car("other")
    ego = in_town(bng, (other, ((-453, 700, 75), yaw(-45))))
    ego.ai.set_speed(22.2, "limit")
    ego.ai.set_target("other", "chase")
    own, theirs = watch(bng, [ego, other], 200, 60)
    assert own.distances_m(theirs.pos[-1])[-1] < 13 and own.speed[-1] < 0.1 and damage(ego) == 0


@pytest.mark.parametrize("has_road", [True, False])
def test_flee_turns_away(bng, has_road):
    ego, other = car(), car("other")
    cars = {ego: ((2, 0, 0), NORTH), other: ((2, 60, 0), SOUTH)}
    stage(bng, cars, roads=[road((0, -900), (0, 900))] * has_road)
    ego.ai.set_target("other", "flee")
    [track] = watch(bng, [ego], 25)
    assert track.pos[-1, 1] < -200 and damage(ego) == 0
    assert abs(track.pos[-1, 0]) < 4 or not has_road


def test_stop_parks_and_disabled_coasts_and_both_give_the_gearbox_back(bng):
    for mode in ("stop", "disabled"):
        ego = on_straight(bng)
        ego.set_shift_mode("realistic_automatic")
        ego.ai.set_mode("traffic")
        bng.control.step(600)
        ego.control(throttle=0, brake=1)
        bng.control.step(60)
        assert speed_mps(ego) > 12 and read(ego, "electrics")["throttle_input"] > 0
        ego.ai.set_mode(mode)
        bng.control.step(180)
        electrics = read(ego, "electrics")
        assert (speed_mps(ego) > 8, electrics["parkingbrake"]) == (mode == "disabled", mode == "stop")
        assert electrics["gearboxMode"] == "realistic"


@pytest.mark.parametrize("avoids", [True, False])
def test_avoiding_cars_swerves_around_one_that_stands(bng, avoids):
    ego = on_straight(bng, (car("other"), ((2, 100, 0), NORTH)))
    ego.ai.drive_using_waypoints(["mid"], avoid_cars=avoids)
    watch(bng, [ego], 50)
    assert (damage(ego) == 0) == avoids
    assert not avoids or read(ego)["front"][1] == pytest.approx(300, abs=1)


def test_a_driver_that_keeps_its_lane_waits_behind_a_car_that_stands(bng, mock):
    ego = on_straight(bng, (car("other"), ((2, 100, 0), NORTH)))
    ego.ai.drive_using_waypoints(["mid"], drive_in_lane=True, avoid_cars=True)
    [track] = watch(bng, [ego], 50)
    assert 80 < track.pos[-1, 1] < 94 and damage(ego) == 0
    assert causes(mock) == ["a vehicle stands in its lane"]


def test_two_drivers_that_meet_in_the_middle_of_the_road_give_way(bng):
    other = car("other")
    ego = on_straight(bng, (other, ((0, 600, 0), SOUTH)))
    for vehicle in (ego, other):
        vehicle.ai.set_speed(20, "limit")
        vehicle.ai.set_mode("span")
    own, theirs = watch(bng, [ego, other], 30)
    assert own.pos[-1, 1] > theirs.pos[-1, 1] + 200 and damage(ego) == 0


def test_a_script_ends_in_time(bng):
    """The last phase of the client's own test."""
    ego = in_town(bng)
    ego.teleport((-719.19, 106.10, 118.53), yaw(45), reset=False)
    nodes = [(-719, 106, 118, 0), (-758, 67, 118, 5), (-825, 0, 117, 12)]
    ego.ai.set_script([dict(zip("xyzt", node, strict=True)) for node in nodes])
    bng.control.step(540)
    # The car loses half a second in its launch, and the game's law makes up for that at only 0.4 m/s.
    assert math.dist(read(ego)["front"][:2], (-791.5, 33.5)) < 1.5
    bng.control.step(264)
    assert math.dist(read(ego)["pos"], (-825, 0, 117)) < 2.5
    bng.control.step(180)
    assert math.dist(read(ego)["pos"], (-825, 0, 117)) < 2 and speed_mps(ego) == pytest.approx(0, abs=1e-6)


def test_the_mode_script_keeps_a_script_running(serve):
    ego = on_straight(bng := serve("--strict").open())
    with pytest.raises(BNGError, match="it has no script"):
        ego.ai.set_mode("script")
    ego.ai.execute_script([{"x": 50, "y": y, "z": 0, "t": y / 5} for y in (0, 30)])
    ego.ai.set_mode("script")
    bng.control.step(500)
    # The car brakes from 5 m/s once it has reached the last point.
    assert read(ego)["front"][:2] == pytest.approx([50, 31.5], abs=0.3)


def test_a_script_waits_for_its_delay_and_its_pause(bng):
    ego = on_straight(bng)
    nodes = [{"x": 50, "y": y, "z": 0, "t": t} for y, t in ((0, 0), (30, 6), (30, 12), (60, 18))]
    ego.ai.execute_script(nodes, start_delay=2)
    assert read(ego)["front"][:2] == pytest.approx([50, 0], abs=0.01)
    [track] = watch(bng, [ego], 12)
    assert track.speed[:7].max() == 0 and track.speed[-1] < 0.5
    assert read(ego)["front"][1] == pytest.approx(30, abs=2)
    watch(bng, [ego], 12)
    assert read(ego)["front"][1] == pytest.approx(61.5, abs=0.3)


def test_a_script_that_lies_behind_the_car_is_driven_in_reverse(bng):
    ego = on_straight(bng)
    ego.ai.set_script([{"x": 1.7, "y": 2 - 2 * t, "z": 0, "t": t} for t in range(1, 6)])
    [track] = watch(bng, [ego], 10)
    assert track.dir[:, 1].min() > 0.99 and read(ego)["front"][1] == pytest.approx(-8, abs=1)


def test_a_line_starts_at_its_first_point_and_has_its_speeds(bng):
    ego = on_straight(bng)
    ego.ai.set_line(
        [{"pos": (100 + x, 10 * math.sin(x / 30), 0), "speed": 6 if x < 150 else 14} for x in range(0, 301, 5)]
    )
    [track] = watch(bng, [ego], 50)
    x, y = track.xy.T
    assert np.abs(y - 10 * np.sin((x - 100) / 30))[x < 400].max() < 0.8
    assert np.interp([200, 340], x, track.speed) == pytest.approx([6, 14], abs=0.5)
    # The last point has its speed too, so the car brakes only beyond it.
    assert 410 < x[-1] < 420 and track.speed[-1] == 0


def test_a_recorded_script_drives_the_same_way(serve, tmp_path):
    bng = serve("--user-path", tmp_path).open()
    ego = on_straight(bng)
    ego.ai.start_recording()
    ego.control(throttle=0.3, steering=0.05)
    [driven] = watch(bng, [ego], 12)
    ego.ai.stop_recording("scripts/mine.json")
    script = json.loads((tmp_path / "current/scripts/mine.json").read_text())
    assert script["path"][0]["dir"]["y"] == pytest.approx(1, abs=0.02)
    start = ego.ai.get_initial_spawn_position_orientation(script)
    assert [start["pos"][axis] for axis in "xyz"] == pytest.approx([2, 0, 0.205], abs=0.1)
    ego.ai.execute_script(script)
    [again] = watch(bng, [ego], 12)
    assert driven.length_m > 80 and np.linalg.norm(driven.xy - again.xy, axis=1)[:36].max() < 3


@pytest.mark.fail_at_end
def test_an_unknown_waypoint_on_a_stand_in_is_one_distant_node(bng, mock):
    places = []
    for _ in range(2):
        ego = in_town(bng, rot=-45)
        ego.ai.set_waypoint("Pier9")
        [found] = [it for it in bng.scenario.find_objects_class("BeamNGWaypoint") if it.name == "Pier9"]
        places.append(found.pos)
    assert places[0] == places[1] and math.dist(places[0], TOWN["pos"]) > 1000
    [track] = watch(bng, [ego], 400, 60)
    assert track.distances_m(places[0])[-1] < 3
    assert [(notice["kind"], "'Pier9'" in notice["message"]) for notice in mock.notices()] == [("waypoint", True)]


def test_a_stock_scenario_loads_by_its_path(bng):
    path = "/gameplay/missions/west_coast_usa/aiRace/002-highway/info.json"
    [found] = [one for one in bng.scenario.get_level_scenarios("west_coast_usa") if one.path == path]
    assert isinstance(found, Scenario)
    bng.scenario.load(found)
    assert bng.scenario.get_current().path == path and "clone" in bng.vehicles.get_current()
