"""Wheels, rays and sensors find the same surfaces, and a level file sets their grip."""

import json
import math

import numpy as np
import pytest
from beamngpy import ProceduralCube
from beamngpy.sensors import Lidar
from beamngpy.tools import Terrain_Importer

from support.drives import car, read, speed_mps, yaw
from support.roads import stage
from support.sights import OBSTACLES


def lidar_cloud(bng, pos):
    return Lidar("scan", bng, pos=pos, is_static=True, is_annotated=True, is_using_shared_memory=False).poll()


def ray_m(bng, origin, direction):
    """The distance at which a static ray stops, or 500."""
    return float(bng.queue_lua_command(f"return castRayStatic(vec3{origin}, vec3{direction}, 500)", True))


def surface_m(bng, x, y):
    return 100 - ray_m(bng, (float(x), float(y), 100), (0, 0, -1))


def import_heights(bng, heights):
    """Imports an array that is indexed by column and row, at a metre a sample."""
    data = {x: dict(enumerate(column)) for x, column in enumerate(heights.tolist())}
    Terrain_Importer.import_heightmap(bng, data, *heights.shape, 1, 0, 50, True)


def test_lidar_points_lie_on_rough_terrain_and_on_its_cliff(bng):
    stage(bng, {})
    heights = np.random.default_rng(1).random((255, 255))
    heights[170:] += 8
    import_heights(bng, heights)
    points = lidar_cloud(bng, (0, 0, 6))["pointCloud"][::50]
    ranges_m = np.linalg.norm(points - (0, 0, 6), axis=1)
    on_cliff = (points[:, 2] > 1.5) & (points[:, 2] < 7.5)
    assert ranges_m.max() > 100 and on_cliff.sum() > 10
    assert np.abs(points[on_cliff, 0] - 41.5).max() < 0.51

    errors_m = np.abs([surface_m(bng, x, y) - z for x, y, z in points])
    # The lidar's own noise of 1 mm moves a point along the slope too.
    noise_m = np.where(np.abs(points[:, 0] - 41.5) < 0.6, 0.03, 0.006)
    assert (errors_m < 0.005 + 0.0002 * ranges_m + noise_m).all()


@pytest.mark.parametrize("rows", [20, 21])
def test_the_diagonals_of_imported_terrain_alternate_from_the_corner_of_the_games_square(bng, rows):
    stage(bng, {})
    heights = np.zeros((20, rows))
    heights[5, 10] = heights[10, 10] = 2
    import_heights(bng, heights)
    # The square has 128 samples a side, and row 10 becomes its row 117. Diagonals meet where the indexes' sum is even.
    assert [surface_m(bng, column - 64, 117 - 64) for column in (5, 10)] == pytest.approx([2, 2])
    assert [surface_m(bng, column - 63.5, 117 - 63.5) for column in (5, 10)] == pytest.approx([1, 0], abs=1e-6)


def test_a_tilted_slab_is_seen_and_met_at_its_tilt(bng):
    tilt = math.radians(20)
    rot = (math.sin(tilt / 2), 0, 0, math.cos(tilt / 2))
    stage(bng, {}, meshes=[ProceduralCube(pos=(0, 0, 3), size=(16, 6, 0.2), rot_quat=rot, name="slab")])

    # The game's quaternions turn the other way, so the slab rises towards -Y.
    def top_m(y):
        return 3 - y * math.tan(tilt) + 0.1 / math.cos(tilt)

    assert [surface_m(bng, 1, y) for y in (-7, 0, 7)] == pytest.approx([top_m(-7), top_m(0), top_m(7)], abs=1e-6)
    assert ray_m(bng, (-10, -6, 2), (1, 0, 0)) == 500
    assert ray_m(bng, (-10, 0, 3), (1, 0, 0)) == pytest.approx(7)

    cloud = lidar_cloud(bng, (0, 25, 5))
    _, y, z = cloud["pointCloud"][(cloud["colours"] == OBSTACLES).all(axis=1)].T
    on_top = y < 7.4
    assert np.ptp(y[on_top]) > 12 and np.abs(z - top_m(y))[on_top].max() < 0.006


@pytest.mark.parametrize("collision_type", ["None", "Collision Mesh"])
def test_an_object_without_a_collider_is_seen_but_not_hit(serve, tmp_path, collision_type):
    wall = {"class": "TSStatic", "name": "wall", "position": [0, -15, 0], "scale": [10, 2, 4]}
    path = tmp_path / "current/levels/tech_ground/main/MissionGroup/items.level.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(wall | {"collisionType": collision_type}))
    bng, ego = serve("--user-path", tmp_path, "--allow", "object").open(), car()
    stage(bng, {ego: ((0, 0, 0), yaw(0))})
    is_solid = collision_type != "None"

    cloud = lidar_cloud(bng, (0, -6, 2))
    seen = cloud["pointCloud"][(cloud["colours"] == OBSTACLES).all(axis=1)]
    assert len(seen) > 100 and np.abs(seen[:, 1] + 14).max() < 0.006
    assert ray_m(bng, (0, 0, 2), (0, -1, 0)) == pytest.approx(14 if is_solid else 500)
    drawn = bng.queue_lua_command("return Engine.castRay(vec3(0, 0, 2), vec3(0, -50, 2), true, true).dist", True)
    assert float(drawn) == pytest.approx(14, abs=1e-3)

    ego.control(throttle=0.5, parkingbrake=0)
    bng.control.step(360)
    assert (read(ego)["pos"][1] > -14) == is_solid


LEVEL = """format = 1
flat_ground_m = 0
ground_model = "ice"

[[roads]]
nodes = [[0, 50], [0, -500]]
width_m = 8
ground_model = "Concrete"

[[roads]]
nodes = [[20, 50], [20, -500]]
width_m = 8
"""


def test_a_level_file_sets_the_grip_of_its_ground_and_its_roads(serve, tmp_path):
    (tmp_path / "levels").mkdir()
    (tmp_path / "levels/lake.toml").write_text(LEVEL)
    bng = serve("--scenarios", tmp_path).open()
    cars = [car(name) for name in ("paved", "unpaved", "beside")]
    stage(bng, {vehicle: ((20 * index, 0, 0), yaw(0)) for index, vehicle in enumerate(cars)}, level="lake")
    for vehicle in cars:
        vehicle.control(parkingbrake=0, gear=0)
        vehicle.set_velocity(25, 1)
    bng.control.step(90)
    for vehicle in cars:
        vehicle.control(brake=1)
    bng.control.step(20)
    before_mps = np.array([speed_mps(vehicle) for vehicle in cars])
    bng.control.step(60)
    paved, unpaved, beside = before_mps - [speed_mps(vehicle) for vehicle in cars]
    assert paved > 9 and unpaved == pytest.approx(beside, rel=0.01)
    assert 0.28 < beside / paved < 0.45
