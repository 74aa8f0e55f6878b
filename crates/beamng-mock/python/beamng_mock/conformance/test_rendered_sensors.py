"""The camera, the lidar, the radar and the ultrasonic sensor, each facing a wall."""

from typing import Any

import numpy as np
import pytest
from beamngpy import BeamNGpy, ProceduralCube
from beamngpy.sensors import (
    Camera,
    Lidar,
    Radar,
    Ultrasonic,
)

from beamng_mock.conformance import Undo, above, advance, expect, expect_error, near

# Each sensor stands in the world, 2 m above the ground, and looks along +y at the middle of the wall.
MOUNT: dict[str, Any] = {
    "pos": (100, 0, 2),
    "dir": (0, 1, 0),
    "up": (0, 0, 1),
    "is_static": True,
    "is_visualised": False,
}
WALL_DISTANCE_M = 3
# A real game renders a reading over several frames.
RENDERING_TIME_S = 0.5


@pytest.fixture
def wall(bng: BeamNGpy, undo: Undo) -> None:
    """A cube whose face is 4 m wide, and reaches from the ground to 4 m above it."""
    cube = ProceduralCube((100, WALL_DISTANCE_M + 2, 2), size=(4, 4, 4), name="conformance_wall")
    cube.place(bng)
    undo(cube.remove, bng)


@pytest.mark.usefixtures("wall")
def test_a_camera_sees_a_wall_under_the_sky(bng: BeamNGpy, undo: Undo) -> None:
    camera = Camera(
        "conformance_camera", bng, resolution=(64, 48), field_of_view_y=90, near_far_planes=(0.05, 10), **MOUNT
    )
    undo(camera.remove)
    advance(bng, RENDERING_TIME_S)
    images: dict[str, Any] = camera.poll()
    expect("the images' sizes", [images[kind].size for kind in ("colour", "annotation", "depth")], [(64, 48)] * 3)

    sky = bng.camera.get_annotations()["SKY"]
    expect("the annotation of the top left corner", images["annotation"].getpixel((1, 1))[:3], sky)
    expect("the depth of the wall, as a share of 255", images["depth"].getpixel((32, 24)) / 255, near(0.3, 0.03))


def test_a_camera_projects_its_axis_onto_the_middle_of_the_image(bng: BeamNGpy, undo: Undo) -> None:
    camera = Camera("conformance_camera", bng, resolution=(64, 48), **MOUNT)
    undo(camera.remove)
    advance(bng, RENDERING_TIME_S)
    expect("the pixel of a point straight ahead", camera.world_point_to_pixel((100, 20, 2)), near((32, 24), 1))
    expect("the position", camera.get_position(), near(MOUNT["pos"], 0.01))
    expect("the direction", camera.get_direction(), near(MOUNT["dir"], 0.01))


@pytest.mark.usefixtures("wall")
def test_a_lidar_gives_points_in_the_world(bng: BeamNGpy, undo: Undo) -> None:
    lidar = Lidar("conformance_lidar", bng, vertical_resolution=16, is_using_shared_memory=False, **MOUNT)
    undo(lidar.remove)
    advance(bng, RENDERING_TIME_S)
    points = np.reshape(lidar.poll()["pointCloud"], (-1, 3))
    above_ground = points[points[:, 2] > 0.5]
    expect("the count of points above the ground", len(above_ground), above(10))
    expect("their median x and y", np.median(above_ground, axis=0)[:2], [near(100, 1), near(WALL_DISTANCE_M, 0.05)])


@pytest.mark.usefixtures("wall")
def test_a_radar_gives_the_range_of_a_wall_at_rest(bng: BeamNGpy, undo: Undo) -> None:
    radar = Radar("conformance_radar", bng, **MOUNT)
    undo(radar.remove)
    advance(bng, RENDERING_TIME_S)
    returns = np.asarray(radar.poll())
    expect("the count of returns", len(returns), above(10))
    expect("the shortest range", returns[:, 0].min(), near(WALL_DISTANCE_M, 0.2))
    expect("the median Doppler speed", np.median(returns[:, 1]), near(0, 0.1))


@pytest.mark.usefixtures("wall")
def test_an_ultrasonic_sensor_gives_the_distance_of_a_wall(bng: BeamNGpy, undo: Undo) -> None:
    sensor = Ultrasonic("conformance_ultrasonic", bng, **MOUNT)
    undo(sensor.remove)
    advance(bng, RENDERING_TIME_S)
    expect("the distance", sensor.poll()["distance"], near(WALL_DISTANCE_M, 0.2))


@pytest.mark.protocols(since="v1.23")
def test_a_missing_file_of_sensors_is_an_error(bng: BeamNGpy) -> None:
    from beamngpy.sensors import MapSensorConfig

    with expect_error("opening a missing file", text="not found"):
        MapSensorConfig("conformance_sensors", bng, "/tech/beamng_mock_missing.json")
