"""A scene of known geometry for the sensors that see."""

import math

import numpy as np
from beamngpy import ProceduralCube

from support.drives import car, yaw
from support.roads import stage

SKY, ASPHALT, CAR, OBSTACLES = (128, 196, 255), (128, 128, 128), (0, 255, 0), (0, 196, 196)
# The cube's near face is 10 m ahead of the car's middle. It spans 2 m to each side, and is 4 m high.
FACE_Y = -10


def cube_scene(bng, **options):
    """A car at the origin, whose middle in plan is given with it, and the cube."""
    ego = car(**options)
    cube = ProceduralCube(pos=(0, FACE_Y - 2, 2), size=(4, 4, 4), name="cube")
    stage(bng, {ego: ((0, 0, 0), yaw(0))}, meshes=[cube])
    return ego, middle(ego)


def middle(vehicle):
    """The origin of its vehicle space, on flat ground at height 0."""
    return np.mean(list(vehicle.get_bbox().values()), axis=0) * (1, 1, 0)


def focal_px(height_px, fov_deg):
    return height_px / 2 / math.tan(math.radians(fov_deg) / 2)


def colours_in(image):
    return {tuple(colour) for colour in np.unique(np.array(image)[..., :3].reshape(-1, 3), axis=0).tolist()}


def mask(image, colour):
    return (np.array(image)[..., :3] == colour).all(axis=-1)


def ad_hoc(sensor):
    request = sensor.send_ad_hoc_poll_request()
    assert sensor.is_ad_hoc_poll_request_ready(request)
    return sensor.collect_ad_hoc_poll_request(request)
