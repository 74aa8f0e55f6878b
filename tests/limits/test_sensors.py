"""What sensors and logs may take."""

import pytest

from support.limits import MIB, error_of


def test_a_full_request_of_the_largest_camera(capped):
    assert "type" in (ge := capped.raw()).ask("OpenCamera", name="it", size=[6000, 6000], renderColours=True)
    assert "at most 33553408 pixels" in error_of(ge.ask("GetFullCameraRequest", name="it"))


def test_pixels_of_classical_cameras(capped):
    camera = {"type": "Camera", "pos": [0, 0, 2], "direction": [0, 1, 0], "fov": 60, "near_far": [0.1, 50]}
    sensors = {name: camera | {"resolution": [4000, 1700]} for name in "abc"}
    assert "at most 20000000 pixels" in error_of(capped.raw().ask("SensorRequest", sensors=sensors))


def test_unpolled_samples_of_many_sensors(capped):
    ge = capped.raw()
    for number in range(100):
        ge.ask("OpenGPS", name=f"n{number}", vid="ego", physicsUpdateTime=0)
    ge.ask("Step", count=1000, ack=True)
    assert len(ge.ask("PollGPSGE", name="n0")["data"]) == 6000
    assert "polled so late" in capped.notices()[0]["message"]


def test_uncollected_ad_hoc_readings(capped):
    (ge := capped.raw()).ask("OpenCamera", name="it", size=[1920, 1080], renderColours=True)
    requests = [ge.ask("SendAdHocRequestCamera", name="it")["data"] for _ in range(2000)]
    lost, kept = (ge.ask("CollectAdHocPollRequestCamera", requestId=request) for request in requests[-257:-255])
    assert not lost.get("data") and "left for too long" in capped.notices()[-1]["message"]
    assert len(kept["data"]["colour"]) >= 1920 * 1080 * 3


def test_unfetched_samples_of_the_recorder(capped):
    ego = capped.raw_vehicle(ge := capped.raw(), "ego")
    ego.ask("StartRecording", steps=1, quantities=[{"name": "mass_properties", "key": key} for key in "abcd"])
    ge.ask("Step", count=3000, ack=True)
    samples = ego.ask("FetchRecordedData")["data"]
    assert (len(samples), samples[-1]["time"]) == (25_000, pytest.approx(50))
    assert "oldest were dropped" in capped.notices()[0]["message"]


def test_triangles_in_sight(capped):
    ge = capped.raw()
    for number in range(10_000):
        ge.ask("CreateRing", name=f"n{number}", pos=[number % 140, 50 + number // 140, 103], radius=1, thickness=0.2)
    ge.ask("OpenCamera", name="it", size=[64, 64], pos=[70, 0, 103], dir=[0, 1, 0], renderDepth=True, isStatic=True)
    assert len(ge.ask("PollCamera", name="it")["data"]["depth"]) == 64 * 64 * 4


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
