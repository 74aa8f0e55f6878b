"""Limits that are reached together meet one budget, in a process that may take 1 GB."""

import gzip

import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import Camera

from support.drives import car, start
from support.limits import MIB, error_of, load, refusal
from support.process import http

REFUSAL = "memory budget of 850 MB has no room"


def test_a_small_capture_that_holds_one_huge_string(tmp_path):
    opening = b'TECH RESPONSE v1 COMPLETE\n0\nGE\n{"type":"Echo","data":"'
    packed = gzip.compress(opening) + gzip.compress(b"a" * MIB) * 400 + gzip.compress(b'"}\n')
    (tmp_path / "a.log.gz").write_bytes(packed)
    assert f"a.log.gz:4: the {REFUSAL}" in refusal("replay", tmp_path / "a.log.gz")


def test_many_4k_cameras_in_shared_memory(serve_capped):
    bng = serve_capped("--clock", "stepped").open()
    start(bng, ego := car())
    cameras, options = [], {"resolution": (3840, 2160), "is_using_shared_memory": True, "is_streaming": True}
    try:
        with pytest.raises(BNGError, match=f"OpenCamera is refused, since the {REFUSAL}"):
            for number in range(40):
                cameras.append(Camera(f"n{number}", bng, ego, **options))
        bng.control.step(10)
        assert len(cameras) >= 4 and any(cameras[-1].stream_raw()["colour"][:1000])
        cameras.pop().remove()
        cameras.append(Camera("in its place", bng, ego, **options))
    finally:
        for camera in cameras:
            camera.remove()


def test_many_snapshots_of_a_large_level(serve_capped):
    ge = (mock := serve_capped("--clock", "stepped")).raw()
    waypoints = [{"class": "BeamNGWaypoint", "name": f"w{index}", "position": [index, 0, 0]} for index in range(90_000)]
    for number in range(32):
        if "type" not in (loaded := load(ge, waypoints)):
            cause = error_of(loaded)
            break
        status, answer = http(mock.admin_port, "PUT", f"/snapshots/n{number}")
        if status != 200:
            cause = answer["error"]
            break
    assert number >= 5 and REFUSAL in cause
    for name in ("n0", "n1", "n2", "n3"):
        mock.api(f"DELETE /snapshots/{name}")
    assert load(ge, waypoints)["type"] == b"MapLoaded"


def test_the_budget_can_be_given(serve):
    ge = serve("--memory-mb", 100, "--start", "two_cars").raw()
    ge.ask("OpenCamera", name="it", size=[6000, 6000], renderColours=True)
    assert "memory budget of 100 MB has no room" in error_of(ge.ask("PollCamera", name="it"))


def test_a_journal_that_does_not_fit_stops_the_start():
    assert f"--journal-mb is too large: the {REFUSAL}" in refusal("--journal-mb", "1024")
