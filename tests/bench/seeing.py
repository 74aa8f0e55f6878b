"""What a camera frame and a lidar sweep cost, beside Embree casting the same rays."""

import itertools
import time

import numpy as np
from beamngpy import ProceduralCube, Road, Scenario
from beamngpy.sensors import Camera, Lidar
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from measuring import Row, cpu_of, server, timed

from support.drives import begin

BOXES = [((-1) ** number * (8 + number % 3 * 4), -15 - 8 * number, 2) for number in range(20)]
BOX_M, EYE, FOV_DEG, RANGE_M = 4, (0, 0, 2), 70, 120
BOX_COLOUR, GROUND_TRIANGLES = (0, 196, 196), 4
LOOK = {"pos": EYE, "dir": (0, -1, 0), "up": (0, 0, 1), "requested_update_time": 0.001, "is_static": True}


def street(mock):
    bng, scenario, road = mock.open(), Scenario("smallgrid", "street"), Road("road", rid="main")
    road.add_nodes((0, 20, 0, 10), (0, -480, 0, 10))
    scenario.add_road(road)
    for number, pos in enumerate(BOXES):
        scenario.add_procedural_mesh(ProceduralCube(pos=pos, size=(BOX_M,) * 3, name=f"box{number}"))
    begin(bng, scenario)
    return bng


def embree():
    """The same street: the ground, the road and the boxes."""
    quads = [
        [(x, y, z) for x in xs for y in ys] for xs, ys, z in [((-1e4, 1e4),) * 2 + (0,), ((-5, 5), (-480, 20), 0.01)]
    ]
    for middle, axis, side in itertools.product(BOXES, range(3), (-1, 1)):
        corners = [corner for corner in itertools.product((-1, 1), repeat=3) if corner[axis] == side]
        quads.append(np.array(middle) + np.array(corners) * BOX_M / 2)
    scene = EmbreeScene()
    TriangleMesh(scene, np.array(quads, np.float32)[:, [[0, 1, 2], [1, 3, 2]]].reshape(-1, 3, 3))
    return scene


def rays(directions):
    directions = np.ascontiguousarray(directions / np.linalg.norm(directions, axis=1, keepdims=True), np.float32)
    return np.tile(np.float32(EYE), (len(directions), 1)), directions


def casting_s(scene, rays, count):
    """As many times in a row as the mock renders, so that its caches are as warm."""
    return timed(lambda: [scene.run(*rays, query="DISTANCE") for _ in range(count)], time.process_time) / count


def polls(bng, poll, count):
    for _ in range(count):
        bng.control.step(1)
        poll()


def fill_memory(bng):
    """Without the client's own copy of the images."""
    sizes = bng.connection.send({"type": "PollCamera", "name": "eye", "isUsingSharedMemory": True}).recv()["data"]
    assert sizes["colour"] == 4 * 1920 * 1080


def rows(effort):
    scene, count = embree(), effort.of(20, 1)
    layers = {"is_render_annotations": True, "is_render_depth": True, "near_far_planes": (0.1, 1000)}
    with server() as mock:
        bng = street(mock)
        camera = Camera("eye", bng, resolution=(640, 480), field_of_view_y=FOV_DEG, **layers, **LOOK)
        assert all(len(image) >= 640 * 480 for image in camera.poll_raw().values())
        across, up = np.meshgrid(np.arange(640) - 319.5, np.arange(480) - 239.5)
        ahead = np.full(across.size, -240 / np.tan(np.radians(FOV_DEG / 2)))
        pixels = rays(np.stack([-across.ravel(), ahead, -up.ravel()], axis=1))
        on_a_box = (np.array(camera.poll()["annotation"])[..., :3] == BOX_COLOUR).all(axis=-1).ravel()
        assert (on_a_box != (scene.run(*pixels) >= GROUND_TRIANGLES)).sum() < 0.02 * on_a_box.sum()
        own_s, peer_s = effort.medians(
            lambda: cpu_of(mock, lambda: polls(bng, camera.poll_raw, count)) / count,
            lambda: casting_s(scene, pixels, count),
        )
        work = "640 × 480 colour, depth and annotation by socket, CPU per frame"  # noqa: RUF001
        yield Row(work, f"{1000 * own_s:.1f} ms", f"Embree: {1000 * peer_s:.1f} ms", peer_s / own_s, "times faster", 5)
        camera.remove()

        lidar = Lidar("roof", bng, vertical_resolution=64, max_distance=RANGE_M, is_using_shared_memory=False, **LOOK)
        points = lidar.poll()["pointCloud"]
        # Embree gets only the rays that return, and so wastes none on the sky.
        beams = rays(points - EYE)
        hits = (scene.run(*beams, query="DISTANCE") < RANGE_M).sum()
        assert hits > 0.98 * len(points) > 10_000
        own_s, peer_s = effort.medians(
            lambda: cpu_of(mock, lambda: polls(bng, lidar.poll_raw, count)) / count,
            lambda: casting_s(scene, beams, count),
        )
        own, theirs = len(points) / own_s / 1e6, hits / peer_s / 1e6
        work = "Lidar of 64 channels by socket, points per CPU second"
        yield Row(work, f"{own:.1f} million", f"Embree: {theirs:.1f} million", own / theirs, "times", 1)

    with server("--threads", 1) as one, server("--threads", 2) as two:
        frames, cameras, count = [], [], effort.of(5, 1)
        for bng in map(street, (one, two)):
            cameras.append(Camera("eye", bng, resolution=(1920, 1080), is_using_shared_memory=True, **layers, **LOOK))
            frames.append(lambda bng=bng: timed(lambda: polls(bng, lambda: fill_memory(bng), count)) / count)
        one_ms, two_ms = (1000 * time_s for time_s in effort.medians(*frames))
        work = "1920 × 1080 into shared memory, on two threads"  # noqa: RUF001
        yield Row(work, f"{two_ms:.1f} ms", f"one thread: {one_ms:.1f} ms", one_ms / two_ms, "times faster", 1.6)
        for camera in cameras:
            camera.remove()
