"""Lets the AI drive a recorded road, set up as the road-test generators set it up in the game."""

import math
from dataclasses import dataclass

import numpy as np
from beamngpy import BeamNGpy, Road, Scenario, Vehicle
from recorded_roads import Floats, RecordedRoad

FRAMES_PER_S = 60
POLLS_PER_S = 10
START_M = 2.5
LONGEST_DRIVE_S = 90
# A car is stuck once it has moved less than this far in this time.
STUCK_M, STUCK_S = 1, 10


@dataclass(frozen=True)
class Box:
    """How far a shape reaches from a car's `pos`."""

    behind_m: float
    ahead_m: float
    left_m: float
    right_m: float


@dataclass(frozen=True)
class Drive:
    """The car's place and heading at each poll, as rows of x and y."""

    places: Floats
    headings: Floats
    body: Box
    has_arrived: bool


def right_of(directions: Floats) -> Floats:
    return np.stack([directions[..., 1], -directions[..., 0]], axis=-1)


def start_scenario(bng: BeamNGpy, road: RecordedRoad) -> Vehicle:
    """Puts a car in the middle of the right lane, and a waypoint named `goal` on the last node."""
    heading = (road.nodes[1] - road.nodes[0]) / math.dist(road.nodes[1], road.nodes[0])
    x, y = (road.nodes[0] + START_M * heading + road.width_m / 4 * right_of(heading)).tolist()
    half_turn = math.atan2(-heading[0], -heading[1]) / 2
    car = Vehicle("ego", "etk800", part_config=road.part_config)
    scenario = Scenario("tech_ground", "verdicts")
    scenario.add_vehicle(car, pos=(x, y, 0), rot_quat=(0, 0, math.sin(half_turn), math.cos(half_turn)))

    nodes = [(x, y, 0.0) for x, y in road.nodes.tolist()]
    street = Road("track_editor_C_center", rid="street", default_width=road.width_m)
    street.add_nodes(*nodes)
    scenario.add_road(street)
    radius_m = road.width_m / 2
    scenario.add_checkpoints([nodes[-1]], [(radius_m, radius_m, radius_m)], ["goal"])

    scenario.make(bng)
    bng.settings.set_deterministic(FRAMES_PER_S)
    bng.control.pause()
    bng.scenario.load(scenario)
    bng.scenario.start()
    return car


def poll_pose(car: Vehicle) -> tuple[Floats, Floats]:
    """The car's place and heading."""
    car.sensors.poll()
    return np.array(car.state["pos"][:2]), np.array(car.state["dir"][:2])


def measure_body(car: Vehicle) -> Box:
    place, heading = poll_pose(car)
    corners = np.array(list(car.get_bbox().values()))[:, :2] - place
    ahead_m, right_m = corners @ heading, corners @ right_of(heading)
    return Box(-ahead_m.min(), ahead_m.max(), -right_m.min(), right_m.max())


def drive_road(bng: BeamNGpy, road: RecordedRoad) -> Drive:
    car = start_scenario(bng, road)
    body = measure_body(car)
    car.ai.set_aggression(road.aggression)
    car.ai.set_speed(road.speed_limit_mps, "limit")
    car.ai.drive_in_lane(True)
    car.ai.set_waypoint("goal")

    places, headings = [], []
    stuck_polls = STUCK_S * POLLS_PER_S
    for _ in range(LONGEST_DRIVE_S * POLLS_PER_S):
        place, heading = poll_pose(car)
        places.append(place)
        headings.append(heading)
        has_arrived = math.dist(place, road.nodes[-1]) < road.goal_m
        is_stuck = len(places) > stuck_polls and math.dist(place, places[-1 - stuck_polls]) < STUCK_M
        if has_arrived or is_stuck:
            break
        bng.control.step(FRAMES_PER_S // POLLS_PER_S)
    car.disconnect()
    return Drive(np.array(places), np.array(headings), body, has_arrived)
