"""What a client has seen through the proxy, it sees in the replay."""

import contextlib
import hashlib
import socket
import sys
import threading

import msgpack
import pytest
from beamngpy.sensors import Camera

from support.drives import car, start
from support.process import HOST, run, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/shm")


def streaming_camera(bng, ego, resolution):
    layers = {"is_render_annotations": False, "is_render_depth": False}
    return Camera("it", bng, ego, resolution=resolution, is_using_shared_memory=True, is_streaming=True, **layers)


def frame_of(camera):
    return hashlib.sha256(bytes(camera.stream_raw()["colour"])).hexdigest()


def test_a_stream_changes_in_the_replay_with_no_request_between_its_frames(serve, tmp_path):
    def watch(mock, is_enough):
        with mock.open() as bng:
            start(bng, ego := car(), level="west_coast_usa", pos=(-717, 101, 118))
            camera, frames = streaming_camera(bng, ego, (64, 48)), set()
            ego.control(throttle=0.5, steering=0.3)
            bng.control.resume()
            wait_until(lambda: frames.add(frame_of(camera)) or is_enough(frames))
            camera.remove()
            return frames

    proxy = serve("proxy", "--to", f"{HOST}:{serve().port}", "--record", tmp_path / "a.tcap")
    live = watch(proxy, lambda frames: len(frames) >= 60)
    assert proxy.stop() == 0
    # A reader on a busy machine misses frames, and the recording has five times as many as it must see.
    replay = serve("replay", tmp_path / "a.tcap")
    watch(replay, lambda frames: len(frames & live) >= 12)
    assert replay.stop() == 0


def test_a_still_picture_is_stored_once_and_replayed_at_each_step(serve, tmp_path):
    def stand(mock, steps):
        with mock.open() as bng:
            start(bng, ego := car(), level="west_coast_usa", pos=(-717, 101, 118))
            bng.control.step(120)
            camera, frames = streaming_camera(bng, ego, (640, 480)), set()
            for _ in range(steps):
                bng.control.step(10)
                frames.add(frame_of(camera))
            camera.remove()
            return frames

    for steps in (1, 60):
        recorder = serve("--clock", "stepped", "--record", tmp_path / f"{steps}.tcap")
        live = stand(recorder, steps)
        assert len(live) == 1 and recorder.stop() == 0
    assert (tmp_path / "60.tcap").stat().st_size < 1.2 * (tmp_path / "1.tcap").stat().st_size
    assert stand(serve("replay", tmp_path / "60.tcap"), 60) == live


@contextlib.contextmanager
def fake_game(count):
    """Gives the port of a game that answers one request with that many numbers."""

    def answer(listener):
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as requests:
            request = msgpack.unpackb(requests.read(int.from_bytes(requests.read(4), "big")))
            reply = msgpack.packb({"type": "Echo", "_id": request["_id"], "data": [0.5] * count})
            connection.sendall(len(reply).to_bytes(4, "big") + reply)

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=answer, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]


def test_a_reply_of_millions_of_numbers_is_replayed_whole(serve, tmp_path):
    with fake_game(4_100_000) as port:
        proxy = serve("proxy", "--to", f"{HOST}:{port}", "--record", tmp_path / "a.tcap")
        assert proxy.raw().ask("Echo")["data"] == [0.5] * 4_100_000 and proxy.stop() == 0
    replay = serve("replay", tmp_path / "a.tcap")
    assert replay.raw().ask("Echo")["data"] == [0.5] * 4_100_000 and replay.stop() == 0


def test_a_reply_beyond_the_limit_reaches_its_client_and_fails_the_recording(serve, tmp_path):
    with fake_game(8_000_001) as port:
        proxy = serve("proxy", "--to", f"{HOST}:{port}", "--record", tmp_path / "a.tcap")
        assert len(proxy.raw().ask("Echo")["data"]) == 8_000_001
        checked = run("check", "--admin-port", proxy.admin_port)
        assert checked.returncode == 1 and "more than 8000000 values" in checked.stdout and proxy.stop() == 1
