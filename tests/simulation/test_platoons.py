"""Platoons, as the newest client and older ones command them."""

import itertools
import math

import numpy as np
import pytest
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, yaw
from support.roads import beyond_edge_m, damage, road, stage, watch

NORTH = yaw(180)
CAR_LENGTH_M = 4.75


def queue(bng, count):
    cars = [car(f"car{index}") for index in range(count)]
    stage(bng, {one: ((2, -12 * index, 0), NORTH) for index, one in enumerate(cars)}, roads=[road((0, -99), (0, 4000))])
    return cars


def cruising(bng, count, speed):
    """A platoon that has settled behind a leader on cruise control, and its cars."""
    cars = queue(bng, count)
    platoon = bng.platoon.create(*cars[:2])
    for one in cars[2:]:
        bng.platoon.join(platoon, one)
    bng.platoon.launch(platoon, 3, speed)
    bng.control.step(40 * 60)
    return platoon, cars


def gaps_m(cars):
    places = [read(one)["pos"] for one in cars]
    return [math.dist(one, other) - CAR_LENGTH_M for one, other in itertools.pairwise(places)]


def speeds_after(bng, cars, seconds):
    bng.control.step(seconds * 60)
    return [speed_mps(one) for one in cars]


def pedals(vehicle):
    electrics = read(vehicle, "electrics")
    return electrics["throttle_input"], electrics["brake_input"]


def test_a_platoon_keeps_two_metres_and_a_third_of_a_second(bng):
    _, cars = cruising(bng, 4, 20)
    # The law closes a small gap much faster than it opens one, so each gap swings around its target.
    for one, other in itertools.pairwise(watch(bng, cars, 30)):
        gaps = np.linalg.norm(one.xy - other.xy, axis=1) - CAR_LENGTH_M
        assert gaps.mean() == pytest.approx(2 + 0.32 * 20, abs=0.5) and gaps.min() > 6


def test_a_platoon_follows_its_leader_through_town(bng):
    cars = [car(f"car{index}") for index in range(4)]
    stage(bng, {one: ((0, 12 * index, 10), yaw(0)) for index, one in enumerate(cars)}, level="Utah")
    platoon = bng.platoon.create(*cars[:2])
    bng.platoon.join(platoon, cars[3])
    bng.platoon.join(platoon, cars[2], index=2)
    bng.platoon.launch(platoon, 2, 12)
    tracks = watch(bng, cars, 180)
    assert min(track.length_m for track in tracks) > 1200
    for one, other in itertools.pairwise(tracks):
        distances_m = np.linalg.norm(one.xy - other.xy, axis=1)
        assert np.median(distances_m) == pytest.approx(CAR_LENGTH_M + 2 + 0.32 * np.median(one.speed), abs=1)
        assert distances_m.max() < 40
    assert beyond_edge_m(bng, tracks[-1].pos[::4]).max() < 1.5
    assert {damage(one) for one in cars} == {0}


def test_only_a_leader_that_the_ai_drives_changes_speed(bng, mock):
    platoon, cars = cruising(bng, 2, 10)
    bng.platoon.change_speed(platoon, 18)
    assert speeds_after(bng, cars, 20) == pytest.approx([10, 10], abs=0.4)
    assert "is on already" in mock.notices()[0]["message"]
    bng.platoon.launch(platoon, 2, 12)
    bng.platoon.change_speed(platoon, 15)
    assert speeds_after(bng, cars, 30) == pytest.approx([15, 15], abs=0.4)


def test_the_leader_of_a_split_keeps_its_speed_for_catching_up(bng):
    platoon, cars = cruising(bng, 4, 10)
    assert bng.platoon.split(platoon, 2) == platoon + 1
    cars[0].acc.change_speed(20)
    assert speeds_after(bng, cars, 30) == pytest.approx([20, 20, 15, 15], abs=0.4)


def test_nobody_brakes_on_leaving_or_disbanding(bng):
    platoon, cars = cruising(bng, 4, 20)
    bng.platoon.leave(platoon, cars[3])
    bng.control.step(30)
    assert pedals(cars[3]) == (0, 0) and pedals(cars[2])[0] > 0
    bng.platoon.disband(platoon)
    assert min(speeds_after(bng, cars, 2)) > 17 and {pedals(one) for one in cars} == {(0, 0)}


def test_a_follower_that_brakes_leaves_and_a_platoon_of_two_ends(bng):
    _, cars = cruising(bng, 3, 15)
    for leaver, coasting in [(cars[2], [False, False, True]), (cars[1], [True] * 3)]:
        leaver.control(brake=0.1)
        bng.control.step(6)
        leaver.control(brake=0)
        bng.control.step(120)
        assert [pedals(one) == (0, 0) for one in cars] == coasting


def test_the_followers_of_a_removed_vehicle_drop_out(bng):
    _, cars = cruising(bng, 4, 15)
    bng.vehicles.despawn(cars.pop(1))
    bng.control.step(120)
    assert [pedals(one) == (0, 0) for one in cars] == [False, True, True]


def test_impossible_requests_are_acknowledged_but_for_create_and_split(bng, mock):
    first, second, third = queue(bng, 3)
    with pytest.raises(BNGError, match="Failed to create platoon"):
        bng.platoon.create(first, first)
    platoon = bng.platoon.create(first, second)
    for wanted in (platoon, 9):
        with pytest.raises(BNGError, match="Failed to split platoon"):
            bng.platoon.split(wanted, 1)

    bng.platoon.join(9, third)
    bng.platoon.launch(9, 3, 10)
    bng.platoon.change_speed(9, 10)
    bng.platoon.leave(9, second)
    bng.platoon.disband(-1)
    bng.platoon.join(platoon, second)
    bng.platoon.join(platoon, third, index=-1)
    bng.platoon.join(platoon, third, index=3)
    bng.platoon.leave(platoon, third)
    causes = {notice["message"].partition("since ")[2] for notice in mock.notices()}
    assert len(causes) == 4 and "there is no such platoon" in causes
    bng.platoon.launch(platoon, 3, 10)
    assert speeds_after(bng, [first, second, third], 30) == pytest.approx([10, 10, 0], abs=0.4)


def test_the_platoons_of_older_clients_go_by_their_leader(mock, speak):
    speak("v1.26")
    cars = queue(bng := mock.open(), 4)
    ask = bng.connection.send
    ask({"type": "LoadPlatoon", "leaderID": "car0", "follower1ID": "car2", "follower2ID": "car3", "speed": 15}).ack(
        "platoonLoaded"
    )
    ask({"type": "JoinMiddlePlatoon", "leaderID": "car0", "vPid": "car2", "vid": "car1", "speed": 15}).ack(
        "platoonJoined"
    )
    bng.control.step(40 * 60)
    # The AI of this release settles below its desired speed, which adds to its gap of 5 m + 0.5 s.
    assert gaps_m(cars) == pytest.approx([16] * 3, abs=1)
    bng.vehicles.despawn(cars.pop(1))
    ask({"type": "LeavePlatoon", "leaderID": "car0", "vid": "car3"}).ack("platoonLeft")
    assert [speed > 13 for speed in speeds_after(bng, cars, 10)] == [True, True, False]
