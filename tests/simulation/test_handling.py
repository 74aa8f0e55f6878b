"""The ways in which a car loses control, as a program sees them."""

import math

import numpy as np
import pytest

from support.drives import car, read, speed_mps, start, yaw
from support.roads import level_file, road, stage, watch

SIXTY_MPH_MPS = 26.82
GRASS_WITH_AN_ICY_ROAD = """
flat_ground_m = 0
ground_model = "GRASS"

[[roads]]
nodes = [[0, 50], [0, -500]]
width_m = 8
ground_model = "ICE"
"""


def roll_at(bng, vehicle, speed):
    vehicle.control(gear=0, parkingbrake=0)
    bng.control.step(30)
    vehicle.set_velocity(speed, dt=0.01)
    bng.control.step(1)


def stopping_distance_m(bng, level, x_m, roads=()):
    stage(bng, {(ego := car()): ((x_m, 0, 0), yaw(0))}, level=level, roads=roads)
    roll_at(bng, ego, SIXTY_MPH_MPS)
    before = read(ego)["pos"]
    ego.control(brake=1)
    bng.control.step(600)
    return math.dist(read(ego)["pos"], before)


def side_slips_deg(track):
    moving = track.speed > 2
    cosines = (track.vel * track.dir).sum(axis=1)[moving] / track.speed[moving]
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
def test_a_stop_is_longer_on_grass_and_ice_and_a_scenarios_road_does_not_help(serve, tmp_path, physics):
    bng = serve("--physics", physics, "--scenarios", level_file(tmp_path, GRASS_WITH_AN_ICY_ROAD)).open()
    asphalt_m = stopping_distance_m(bng, "tech_ground", 0)
    grass_m = stopping_distance_m(bng, "mine", 50)
    assert asphalt_m == pytest.approx(32.8, abs=1)
    assert grass_m == pytest.approx(asphalt_m / 0.7, rel=0.03)
    assert stopping_distance_m(bng, "mine", 0) == pytest.approx(asphalt_m / 0.4, rel=0.03)
    assert stopping_distance_m(bng, "mine", 50, [road((50, 50), (50, -500))]) == grass_m


def test_one_side_on_ice_turns_a_braking_car_towards_the_grip(serve, tmp_path):
    bng = serve("--scenarios", level_file(tmp_path, GRASS_WITH_AN_ICY_ROAD)).open()
    # The car's middle is over the road's edge, and its left wheels are on the grass at +X.
    stage(bng, {(ego := car()): ((4 - 0.33, 0, 0), yaw(0))}, level="mine")
    roll_at(bng, ego, 20)
    ego.control(brake=1)
    bng.control.step(30)
    assert read(ego)["dir"][0] > 0.02


@pytest.mark.parametrize(("physics", "least_deg", "most_deg"), [("dynamic", 60, 180), ("kinematic", 0, 10)])
def test_the_parking_brake_and_full_lock_spin_only_a_dynamic_car(serve, physics, least_deg, most_deg):
    start(bng := serve("--physics", physics).open(), ego := car())
    roll_at(bng, ego, 25)
    ego.control(parkingbrake=1, steering=1)
    [track] = watch(bng, [ego], 2, 6)
    assert least_deg < side_slips_deg(track).max() <= most_deg


def test_a_bus_leans_out_of_a_bend(bng):
    start(bng, bus := car(model="citybus"))
    roll_at(bng, bus, 15)
    bus.control(steering=0.3)
    bng.control.step(180)
    state, lateral_g = read(bus), abs(read(bus, "gforces")["gx"]) / 9.807
    left = np.cross([0, 0, 1], state["dir"])
    lean_deg = math.degrees(math.asin(np.dot(state["up"], left)))
    assert lateral_g > 0.25 and lean_deg / lateral_g == pytest.approx(8.5, abs=1)


def test_a_car_stays_on_its_roof_until_it_is_recovered(bng):
    start(bng, ego := car())
    ego.teleport((0, 0, 2), (0, 1, 0, 0))
    ego.control(throttle=1)
    bng.control.step(600)
    assert read(ego)["up"] == pytest.approx([0, 0, -1], abs=0.01) and speed_mps(ego) == 0
    assert read(ego, "gforces")["gz"] == pytest.approx(9.807, abs=0.01)
    ego.recover()
    bng.control.step(120)
    assert read(ego)["up"][2] > 0.99 and speed_mps(ego) > 5
