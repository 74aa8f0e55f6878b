"""The AI's modes, routes, lines and scripts, and vehicles that drive together."""

from typing import Any

import pytest
from beamngpy import BeamNGpy, Vehicle

from beamng_mock.conformance import Spawn, Undo, above, advance, below, between, expect, near, read, speed_mps


def test_the_ai_keeps_to_its_lane_and_its_speed_limit(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.ai.set_mode("span")
    ego.ai.drive_in_lane(True)
    ego.ai.set_speed(10, mode="limit")
    advance(bng, 12)
    expect("the speed under a limit of 10 m/s", speed_mps(ego), between(8, 10.5))
    state = read(ego)
    expect("the offset to the right of the road's middle", state["pos"][0] * state["dir"][1], between(0.5, 3.5))


def test_the_ai_drives_to_a_node_of_the_graph(bng: Any, ego: Vehicle) -> None:
    nodes = bng.connection.send({"type": "GetRoadGraph"}).recv()["data"]["coords"]
    ego.ai.set_waypoint(max(nodes, key=lambda name: nodes[name][1]))
    ego.ai.set_speed(10, mode="limit")
    advance(bng, 8)
    expect("x and y after 8 s towards the road's north end", read(ego)["pos"][:2], [near(0, 4), between(20, 85)])


def test_the_ai_follows_a_line(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.ai.set_line([{"pos": (0, y, 0), "speed": 8} for y in range(0, 201, 10)])
    advance(bng, 10)
    expect("the velocity on a line of 8 m/s", read(ego)["vel"], near((0, 8, 0), 1.5))


def test_the_ai_keeps_the_times_of_a_script(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.ai.set_script([{"x": 0, "y": 5 * time_s, "z": 0, "t": time_s} for time_s in range(21)])
    advance(bng, 10)
    expect("x and y after 10 s at 5 m/s", read(ego)["pos"][:2], [near(0, 1.5), near(50, 6)])


def test_a_vehicle_drives_as_traffic_until_that_is_stopped(
    bng: BeamNGpy, ego: Vehicle, spawn: Spawn, undo: Undo
) -> None:
    other = spawn("other", pos=(2, 20, 0.25))
    # The game gives the player's own vehicle no traffic AI.
    bng.vehicles.switch(ego)
    undo(bng.traffic.stop)
    bng.traffic.start([other])
    advance(bng, 5)
    expect("the speed in traffic", speed_mps(other), above(3))

    bng.traffic.stop(stop=True)
    advance(bng, 10)
    expect("the speed after the traffic has stopped", speed_mps(other), below(0.5))


@pytest.mark.protocols(since="v1.27")
def test_a_platoon_s_follower_keeps_behind_its_leader(bng: BeamNGpy, ego: Vehicle, spawn: Spawn, undo: Undo) -> None:
    leader = spawn("leader", pos=(0, 12, 0.25))
    platoon = bng.platoon.create(leader, ego)
    undo(bng.platoon.disband, platoon)
    for vehicle in (leader, ego):
        vehicle.control(parkingbrake=0)
    bng.platoon.launch(platoon, leader_mode=3, speed=10)
    advance(bng, 15)
    expect("the speeds of the leader and the follower", [speed_mps(leader), speed_mps(ego)], near((10, 10), 2))
    expect("the distance between their positions", read(leader)["pos"][1] - read(ego)["pos"][1], between(5, 25))
