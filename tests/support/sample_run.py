"""The client's steps behind the sample captures, and what those hold, read without the product."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from beamngpy import Scenario, Vehicle
from beamngpy.logging import BNGValueError
from beamngpy.sensors import Camera, Electrics, Lidar

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
ROUNDS = 20


def records(path):
    """The time, the context and the message of each record in one of the game's files."""
    lines = Path(path).read_bytes().splitlines()[1:]
    return [(float(lines[i]), lines[i + 1].decode(), json.loads(lines[i + 2])) for i in range(0, len(lines), 3)]


def recorded(form):
    """What `drive` must give."""
    ego, other = (
        [message["data"] for _, _, message in records(FIXTURES / form / name) if message["type"] == "SensorData"]
        for name in ("tcomOutput.20614.log", "tcomOutput.20651.log")
    )
    assert len(ego) == ROUNDS
    return [
        (own["state"]["state"], own["electrics"]["values"]["rpm"], others["state"]["state"])
        for own, others in zip(ego, other, strict=True)
    ]


def set_up(bng):
    with pytest.raises(BNGValueError, match="No scenario loaded"):
        bng.scenario.get_current()
    ego, other = Vehicle("ego", model="etk800", license="EGO"), Vehicle("other", model="etk800")
    ego.sensors.attach("electrics", Electrics())
    scenario = Scenario("smallgrid", "two_cars")
    scenario.add_vehicle(ego, pos=(0, 0, 0))
    scenario.add_vehicle(other, pos=(6, -10, 0))
    scenario.make(bng)
    bng.scenario.load(scenario)
    bng.scenario.start()
    bng.control.pause()
    return ego, other


def control(ego, other, lap):
    ego.control(throttle=0.6 * (lap < 16), brake=0.5 * (lap >= 16), steering=0.25 * (lap >= 8), parkingbrake=0)
    other.control(throttle=0.3, parkingbrake=0)


def poll(ego, other):
    ego.sensors.poll()
    other.sensors.poll()
    return dict(ego.sensors["state"]), ego.sensors["electrics"]["rpm"], dict(other.sensors["state"])


def drive(bng, cars=None):
    ego, other = cars or set_up(bng)
    seen = []
    for lap in range(ROUNDS):
        control(ego, other, lap)
        bng.control.step(10)
        seen.append(poll(ego, other))
    return seen


def look(bng, ego, shared=False, integer_depth=False):
    """The last steps of the newer sample. Gives the colour image, the depth image and the points."""
    options = {"resolution": (32, 24), "is_render_annotations": False, "integer_depth": integer_depth}
    camera = Camera("front_cam", bng, ego, pos=(0, -1, 1.5), is_using_shared_memory=shared, **options)
    options = {"vertical_resolution": 3, "max_distance": 20, "is_visualised": False}
    lidar = Lidar("roof_lidar", bng, ego, is_using_shared_memory=shared, **options)
    images, cloud = camera.poll(), lidar.poll()
    camera.remove()
    lidar.remove()
    return np.array(images["colour"]), np.array(images["depth"]), cloud["pointCloud"]


def check_sights(colour, depth, points):
    assert colour.tolist() == [[[8 * x, 10 * y, 230 if y < 12 else 40] for x in range(32)] for y in range(24)]
    depth = depth / 255 if depth.dtype == np.uint8 else depth
    expected = np.array([[1 if y < 12 else 0.9 / (y - 11)] * 32 for y in range(24)])
    assert depth == pytest.approx(expected, abs=0.51 / 255)
    centre = (*recorded("newer")[-1][0]["pos"][:2], 0)
    assert sorted(math.dist(point, centre) for point in points) == pytest.approx(
        [5] * 16 + [7.5] * 16 + [10] * 16, 1e-5
    )
