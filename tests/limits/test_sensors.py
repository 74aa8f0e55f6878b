"""What sensors and logs may take."""

import numpy as np
import pytest

from support.limits import MIB, error_of, load


def test_a_full_request_of_the_largest_camera(capped):
    assert "type" in (ge := capped.raw()).ask("OpenCamera", name="it", size=[6000, 6000], renderColours=True)
    assert "at most 33553408 pixels" in error_of(ge.ask("GetFullCameraRequest", name="it"))


def test_pixels_of_classical_cameras(capped):
    camera = {"type": "Camera", "pos": [0, 0, 2], "direction": [0, 1, 0], "fov": 60, "near_far": [0.1, 50]}
    sensors = {name: camera | {"resolution": [4000, 1700]} for name in "abc"}
    assert "at most 20000000 pixels" in error_of(capped.raw().ask("SensorRequest", sensors=sensors))


def test_a_classical_camera_names_its_own_field_of_view(capped):
    camera = {"type": "Camera", "pos": [0, 0, 2], "direction": [0, 1, 0], "near_far": [0.1, 50], "resolution": [8, 8]}
    assert "'fov' must be from" in error_of(capped.raw().ask("SensorRequest", sensors={"it": camera | {"fov": 180}}))


@pytest.mark.fail_at_end
def test_unpolled_samples_of_many_sensors(capped):
    ge = capped.raw()
    for number in range(100):
        ge.ask("OpenGPS", name=f"n{number}", vid="ego", physicsUpdateTime=0, GFXUpdateTime=0)
    ge.ask("Step", count=1000, ack=True)
    assert len(ge.ask("PollGPSGE", name="n0")["data"]) == 6000
    assert "polled so late" in capped.notices()[0]["message"]


def test_uncollected_ad_hoc_readings(capped):
    (ge := capped.raw()).ask("OpenCamera", name="it", size=[1920, 1080], renderColours=True)
    requests = [ge.ask("SendAdHocRequestCamera", name="it")["data"] for _ in range(2000)]
    lost, kept = (ge.ask("CollectAdHocPollRequestCamera", requestId=request) for request in requests[-257:-255])
    assert not lost.get("data") and "left for too long" in capped.notices()[-1]["message"]
    assert len(kept["data"]["colour"]) >= 1920 * 1080 * 3


def test_samples_of_one_sensor_and_of_ad_hoc_readings(capped):
    (ge := capped.raw()).ask("OpenGPS", name="it", vid="ego", physicsUpdateTime=0, GFXUpdateTime=1000)
    requests = []
    for _ in range(8):
        ge.ask("Step", count=1000, ack=True)
        requests.append(ge.ask("SendAdHocRequestGPS", name="it", vid="ego")["data"])
    lost, kept = (ge.ask("CollectAdHocPollRequestGPS", requestId=request).get("data") for request in requests[1:3])
    assert not lost and len(kept) == 30_000


@pytest.mark.fail_at_end
def test_unfetched_samples_of_the_recorder(capped):
    ego = capped.raw_vehicle(ge := capped.raw(), "ego")
    ego.ask("StartRecording", steps=1, quantities=[{"name": "mass_properties", "key": key} for key in "abcd"])
    ge.ask("Step", count=3000, ack=True)
    samples = ego.ask("FetchRecordedData")["data"]
    assert (len(samples), samples[-1]["time"]) == (25_000, pytest.approx(49.9995))
    assert "oldest were dropped" in capped.notices()[0]["message"]


def classes_seen(ge, pos, direction):
    """How many there are before a camera that would see for 100 km."""
    view = {"pos": pos, "dir": direction, "fovY": 20, "nearFarPlanes": [1, 1e5], "isStatic": True}
    ge.ask("OpenCamera", name="it", size=[64, 64], renderAnnotations=True, **view)
    picture = ge.ask("PollCamera", name="it")["data"]["annotation"]
    return len(np.unique(np.frombuffer(picture, np.uint8, offset=1).reshape(64 * 64, 3), axis=0))


def test_triangles_in_sight(capped):
    ge = capped.raw()
    ge.ask("CreateCube", name="far", pos=[70, -500, 400], size=[50, 50, 50])
    from_behind_the_rings = ([70, 380, 103], [0, -5, 0.85])
    with_the_cube = classes_seen(ge, *from_behind_the_rings)
    # The rings have the class of the sky, so that they add none to the picture.
    ring = {"radius": 1, "thickness": 0.2, "annotation": "SKY"}
    for number in range(10_000):
        ge.ask("CreateRing", name=f"n{number}", pos=[number % 140, 50 + number // 140, 103], **ring)
    assert classes_seen(ge, *from_behind_the_rings) == with_the_cube - 1
    # Rings behind the camera do not count.
    assert classes_seen(ge, [70, 0, 103], [0, -5, 3]) == 2


@pytest.mark.parametrize(("away_m", "classes"), [(45_000, 2), (55_000, 1)])
def test_how_far_sensors_see(capped, away_m, classes):
    (ge := capped.raw()).ask("CreateCube", name="far", pos=[0, away_m, 20_000], size=[2000, 2000, 2000])
    assert classes_seen(ge, [0, 0, 20_000], [0, 1, 0]) == classes


@pytest.mark.parametrize(("away_m", "classes"), [(3500, 2), (5000, 1)])
def test_how_far_sensors_see_roads(capped, away_m, classes):
    road = {"class": "DecalRoad", "drivability": 1, "nodes": [[-100, away_m, 0, 100], [100, away_m, 0, 100]]}
    load(ge := capped.raw(), [road])
    assert classes_seen(ge, [0, 0, 2000], [0, away_m, -2000]) == classes


def test_a_log_that_nobody_stops(serve_capped, tmp_path):
    mock = serve_capped("--start", "two_cars", "--clock", "stepped", "--user-path", tmp_path)
    ego = mock.raw_vehicle(ge := mock.raw(), "ego")
    ego.ask("Control", throttle=0.3, steering=0.1)
    ego.ask("StartVSLLogging", data={"filepath": "a.csv", "signals": ["vehiclePositionY"] * 1024})
    for _ in range(20):
        ge.ask("Step", count=100, ack=True)
    log = tmp_path / "current/a.csv"
    size_bytes = log.stat().st_size
    log.unlink()
    assert 1023 * MIB < size_bytes <= 1024 * MIB and "reached 1 GiB" in mock.notices()[0]["message"]
