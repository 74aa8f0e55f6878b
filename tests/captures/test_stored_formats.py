"""Files that an earlier release has written must open for ever. Never write these fixtures anew."""

import zlib

import numpy as np
from beamngpy.sensors import Camera, Lidar

from support.drives import car, read, start
from support.process import ROOT, info, wait_until


def recorded_run(mock):
    """What the fixture has recorded: both framings, both kinds of port, and shared memory."""
    with mock.raw(ascii_lengths=True) as oldest:
        gravity = oldest.ask("GetGravity")["gravity"]
    with mock.open() as bng:
        ego = car()
        start(bng, ego)
        lidar = Lidar("roof", bng, ego, vertical_resolution=2, density=5000)
        ego.control(throttle=1)
        bng.control.step(60)
        points = np.reshape(lidar.poll()["pointCloud"], (-1, 3))
        return gravity, read(ego)["pos"], len(points), points[0].tolist()


def test_a_tcap_of_version_1(serve):
    fixture = ROOT / "tests/fixtures/version-1.tcap"
    assert fixture.read_bytes().startswith(b"TCAP\r\n\x1a\x01")
    assert (info(fixture)["requests"], info(fixture)["responses"]) == (24, 24)
    mock = serve("replay", fixture)
    assert recorded_run(mock) == (
        -9.807,
        [0.0, -2.8513416809526553, 0.20499999999999996],
        216,
        [0.5407190918922424, 11.888912200927734, 0.00010183429549215361],
    )
    assert mock.stop() == 0 and "no miss, and no unused record" in mock.log()


def streamed_run(mock):
    """What the fixture of version 2 has recorded: a stream that changes between requests, and then stands still."""
    with mock.open() as bng:
        start(bng, ego := car(), level="west_coast_usa", pos=(-717, 101, 118))
        layers = {"is_render_annotations": False, "is_render_depth": False}
        camera = Camera("it", bng, ego, resolution=(8, 6), is_using_shared_memory=True, is_streaming=True, **layers)

        def frame():
            return zlib.crc32(bytes(camera.stream_raw()["colour"]))

        bng.control.step(120)
        standing = []
        for _ in range(3):
            bng.control.step(10)
            standing.append(frame())
        ego.control(throttle=1, steering=1)
        bng.control.resume()
        wait_until(lambda: frame() != standing[-1])
        bng.control.pause()
        camera.remove()
        return standing


def test_a_tcap_of_version_2(serve):
    fixture = ROOT / "tests/fixtures/version-2.tcap"
    assert fixture.read_bytes().startswith(b"TCAP\r\n\x1a\x02")
    mock = serve("replay", fixture)
    assert streamed_run(mock) == [1326010628] * 3
    assert mock.stop() == 0 and "no miss, and no unused record" in mock.log()
