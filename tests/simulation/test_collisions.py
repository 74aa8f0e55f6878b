"""Crashes, and what is driven over."""

import math

import numpy as np
import pytest
from beamngpy import (
    MeshRoad,
    ProceduralBump,
    ProceduralCone,
    ProceduralCube,
    ProceduralCylinder,
    ProceduralRing,
    angle_to_quat,
)

from support.drives import car, read, speed_mps, yaw
from support.roads import damage, road, stage, watch

NORTH, EAST = yaw(180), yaw(-90)
ETK800_KG, PICKUP_KG = 1644, 2130
# The share of the absorbed energy that the Damage sensor reports.
DAMAGE_PER_J = 0.625


def launch(bng, vehicle, speed):
    vehicle.control(parkingbrake=0, gear=0)
    vehicle.set_velocity(speed, dt=0.01)
    bng.control.step(1)


def parts(vehicle):
    return {name.split("_", 1)[1] for name in read(vehicle, "damage")["part_damage"]}


def test_a_rear_end_crash_keeps_the_momentum_and_shows_in_the_sensors(bng):
    ego, other = car(), car("other", "pickup")
    stage(bng, {ego: ((0.33, 0, 0), NORTH), other: ((0, 12, 0), NORTH)})
    other.control(parkingbrake=0, gear=0)
    launch(bng, ego, 20)
    while not damage(ego):
        before = speed_mps(ego)
        bng.control.step(1)
    assert ETK800_KG * speed_mps(ego) + PICKUP_KG * speed_mps(other) == pytest.approx(ETK800_KG * before, rel=0.01)
    lost_j = (ETK800_KG * (before**2 - speed_mps(ego) ** 2) - PICKUP_KG * speed_mps(other) ** 2) / 2
    assert damage(ego) + damage(other) == pytest.approx(DAMAGE_PER_J * lost_j, rel=0.05)
    assert {"bumper_F", "hood"} <= parts(ego) and {"bumper_R", "tailgate"} <= parts(other)
    assert not parts(ego) & parts(other)
    groups = read(ego, "damage")["deform_group_damage"]
    assert groups["radiator_damage"]["eventCount"] > 0 == groups["taillightglass_L_break"]["eventCount"]
    assert read(ego, "gforces")["gy"] > 100 > -100 > read(other, "gforces")["gy"]
    assert read(ego, "electrics")["accYSmooth"] > 20


def test_a_crash_from_the_side_damages_that_side(bng):
    ego, other = car(), car("other")
    stage(bng, {ego: ((-10, 0, 0), EAST), other: ((0, 0, 0), NORTH)})
    launch(bng, ego, 15)
    bng.control.step(180)
    assert {"door_FL", "door_RL", "mirror_L"} <= parts(other) and not {"door_FR", "door_RR"} & parts(other)
    assert read(other)["pos"][0] > 2
    other.recover()
    assert (damage(other), parts(other)) == (0, set())


@pytest.mark.parametrize("frames_per_s", [60, 5])
@pytest.mark.parametrize(
    "mesh",
    [
        ProceduralCube((0, 40, 1), (0.02, 20, 2), "wall"),
        ProceduralCube((0, 40, 0.25), (0.1, 20, 0.5), "low"),
        ProceduralCube((0, 40, 1), (0.1, 20, 3), "leaning", rot_quat=angle_to_quat((10, 0, 0))),
        ProceduralCylinder((0, 40, 1), 0.1, 2, "post"),
        ProceduralCone((0, 40, 1), 1, 2, "cone", rot_quat=yaw(0)),
        ProceduralRing((4, 40, 1), 2, 0.3, "ring", rot_quat=yaw(90)),
    ],
    ids=lambda mesh: mesh.name,
)
def test_nothing_tunnels_at_300_km_h(bng, mesh, frames_per_s):
    ego = car()
    stage(bng, {ego: ((0.33, 0, 0), NORTH)}, meshes=[mesh])
    bng.settings.set_deterministic(frames_per_s)
    launch(bng, ego, 300 / 3.6)
    [track] = watch(bng, [ego], 1, 1)
    assert track.pos[:, 1].max() < 38.5
    # Only the speed at right angles to the face is lost.
    lean_rad = math.radians({"leaning": 10, "cone": 14}.get(mesh.name, 0))
    assert damage(ego) == pytest.approx(DAMAGE_PER_J * ETK800_KG * (300 / 3.6 * math.cos(lean_rad)) ** 2 / 2, rel=0.1)
    assert "bumper_F" in parts(ego) and read(ego, "electrics")["check_engine"]


def test_two_cars_do_not_pass_through_each_other_at_300_km_h_each(bng):
    ego, other = car(), car("other")
    stage(bng, {ego: ((0.33, 0, 0), NORTH), other: ((-0.33, 50, 0), yaw(0))})
    other.set_velocity(300 / 3.6, dt=0.01)
    launch(bng, ego, 300 / 3.6)
    own, theirs = watch(bng, [ego, other], 1, 1)
    assert np.all(own.pos[:, 1] < theirs.pos[:, 1] - 4)
    assert damage(ego) == pytest.approx(damage(other)) and damage(ego) > DAMAGE_PER_J * 4e6


def test_a_cone_is_knocked_away_and_a_ring_is_driven_through(bng):
    ego, cone = car(), car("cone", "cones")
    ring = ProceduralRing((0, 60, 3), 2, 0.3, "ring", rot_quat=yaw(90))
    stage(bng, {ego: ((0.33, 0, 0), NORTH), cone: ((0.8, 20, 0), NORTH)}, meshes=[ring])
    launch(bng, ego, 15)
    own, knocked = watch(bng, [ego, cone], 6)
    assert own.pos[-1, 1] > 75 and knocked.length_m > 10 and 0 < damage(ego) < 2000


def test_a_car_that_is_dropped_on_another_damages_both(bng):
    ego, other = car(), car("other", "pickup")
    stage(bng, {other: ((0, 0, 0), NORTH)})
    bng.vehicles.spawn(ego, (0, 0, 12), NORTH, cling=False, safe_spawn=False)
    bng.control.step(600)
    assert "undertray" in parts(ego) and "roof" in parts(other)
    # The car stays on the pickup, whose springs give under it.
    roof_m = np.mean([corner[2] for name, corner in other.get_bbox().items() if "top" in name])
    assert roof_m == pytest.approx(1.74 - 0.067, abs=0.02)
    assert read(ego)["pos"][2] == pytest.approx(roof_m - 0.8 * 0.33 + 0.205, abs=0.03)


def test_a_bump_lifts_the_car_without_harm(bng):
    ego = car()
    bump = ProceduralBump((0, 15, 0.1), 8, 6, 0.2, 4, 8, "bump", rot_quat=yaw(0))
    stage(bng, {ego: ((0, 0, 0), NORTH)}, meshes=[bump])
    launch(bng, ego, 5)
    [track] = watch(bng, [ego], 6, 2)
    assert track.pos[:, 2].max() == pytest.approx(0.405, abs=0.03)
    assert track.pos[-1, 2] == pytest.approx(0.205, abs=0.001)
    assert track.dir[:, 2].max() > 0.05 > -0.05 > track.dir[:, 2].min()
    assert track.pos[-1, 1] > 22 and damage(ego) == 0


@pytest.mark.parametrize("gravity", [-9.807, -4])
def test_a_ramp_throws_the_car_as_far_as_gravity_lets_it(bng, gravity):
    ego, slope = car(), math.radians(10)
    ramp = ProceduralCube(
        (0, 30, 10 * math.sin(slope) - 0.3), (20, 8, 0.5), "ramp", rot_quat=angle_to_quat((-10, 0, 0))
    )
    stage(bng, {ego: ((0, 0, 0), NORTH)}, meshes=[ramp])
    bng.env.set_gravity(gravity)
    launch(bng, ego, 25)
    [track] = watch(bng, [ego], 6, 1)
    lip = np.argmax(track.pos[:, 1] > 40)
    # The springs are still swinging from the foot of the ramp, which changes the angle a little.
    assert track.vel[lip, 2] / track.speed[lip] == pytest.approx(math.sin(slope), abs=0.03)
    flying = np.argmax(track.pos[:, 1] > 42.5)
    rise_m = track.vel[flying, 2] ** 2 / -2 / gravity
    assert track.pos[:, 2].max() - track.pos[flying, 2] == pytest.approx(rise_m, rel=0.1)
    # The springs hold the car higher under weaker gravity.
    rest_m = 0.205 + (9.807 + gravity) / (2 * math.pi * 1.7) ** 2
    assert track.pos[-1, 2] == pytest.approx(rest_m, abs=0.01) and "undertray" in parts(ego)


def test_a_mesh_road_is_a_bridge_to_drive_over_and_under(bng):
    ego, below = car(), car("below")
    nodes = [(0, 0, 0), (0, 40, 1), (20, 90, 5), (60, 120, 5), (120, 120, 0), (160, 120, 0)]
    bridge, paint = MeshRoad("asphalt", rid="bridge"), road(rid="paint", over_objects=True)
    bridge.add_nodes(*[(*node, 10, 0.5) for node in nodes])
    paint.add_nodes(*[(*node, 10) for node in nodes])
    cars = {ego: ((0, -10, 0), NORTH), below: ((-20, 90, 0), EAST)}
    stage(bng, cars, roads=[bridge, paint], waypoints={"end": nodes[-1]})
    # The spline rises above the two nodes at 5 m.
    top_m = max(edge["middle"][2] for edge in bng.scenario.get_road_edges("paint"))
    assert top_m == pytest.approx(5.56, abs=0.05)
    ego.ai.set_waypoint("end")
    launch(bng, below, 12)
    own, theirs = watch(bng, [ego, below], 35)
    assert own.pos[:, 2].max() == pytest.approx(top_m + 0.2, abs=0.1)
    assert read(ego)["front"][:2] == pytest.approx(nodes[-1][:2], abs=2)
    assert theirs.pos[:, 2].max() < 0.3 and theirs.pos[-1, 0] > 100 and damage(ego) == damage(below) == 0

    ego.teleport((20, 90, 7), NORTH, safe_spawn=True)
    assert read(ego)["pos"][2] == pytest.approx(5.2, abs=0.1)


def test_a_safe_spawn_finds_a_free_spot(bng):
    ego, second, third = car(), car("second"), car("third")
    stage(bng, {ego: ((0, 0, 0), NORTH)}, meshes=[ProceduralCube((50, 0, 2), (6, 6, 4), "house")])
    bng.vehicles.spawn(second, (0.5, 1, 3), NORTH)
    bng.vehicles.spawn(third, (50, 0, 0), NORTH)
    tracks = watch(bng, [ego, second, third], 1)
    assert [track.length_m for track in tracks] == [0, 0, 0]
    assert 2 < tracks[1].distances_m((0, 0))[0] < 4 and 3.5 < tracks[2].distances_m((50, 0))[0] < 6


def test_a_flat_tyre_shows_and_slows(bng):
    ego, sound = car(), car("sound")
    stage(bng, {ego: ((0, 0, 0), NORTH), sound: ((9, 0, 0), NORTH)})
    for wheel in (0, 1, 1):
        ego.deflate_tire(wheel)
    reading = read(ego, "damage")
    assert (reading["damage"], reading["damage_ext"], reading["lowpressure"]) == (2000, 2000, True)
    assert (read(ego, "electrics")["lowpressure"], read(sound, "electrics")["lowpressure"]) == (1, 0)
    for vehicle in (ego, sound):
        launch(bng, vehicle, 20)
    bng.control.step(600)
    # Each flat tyre drags with 8 % of its load, for 10 s. The slower car meets less air.
    assert speed_mps(sound) - speed_mps(ego) == pytest.approx(0.04 * 9.807 * 10 - 0.45, abs=0.3)
