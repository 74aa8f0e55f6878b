"""Recording from the mock, through the proxy, as the game does, and by the client's own log."""

import resource
import sys
from multiprocessing.shared_memory import SharedMemory

import msgpack
import pytest
from beamngpy import BeamNGpy
from beamngpy.logging import BNGError

from support.drives import quick_start, three_cars_that_redial
from support.process import BINARY, HOST, ROOT, Mock, free_ports, info, run, succeed, wait_until
from support.sample_run import FIXTURES, check_sights, drive, look, recorded, records, set_up


def closed_after(script, mock):
    bng = mock.open()
    seen = script(bng)
    bng.close()
    return seen


@pytest.mark.parametrize("ports", ["any", "shared"])
@pytest.mark.parametrize("is_proxied", [False, True], ids=["mock", "proxy"])
def test_record_then_replay_gives_identical_values_run_after_run(serve, tmp_path, is_proxied, ports):
    tape = tmp_path / "runs.tcap"
    mode = ["proxy", "--to", f"localhost:{serve().port}"] if is_proxied else ["serve"]
    recorder = serve(*mode, "--record", tape, "--vehicle-ports", ports)
    live = closed_after(drive, recorder)
    closed_after(three_cars_that_redial, recorder)

    # The recorder is still running: what came before a Quit is on disk by its ack.
    for match in ("sequence", "request", "time"):
        mock = serve("replay", tape, "--match", match, "--vehicle-ports", ports, "--strict")
        for _ in range(2):
            assert closed_after(drive, mock) == live
            closed_after(three_cars_that_redial, mock)
        assert mock.stop() == 0 and "no unused record" in mock.log()
    assert (info(tape)["runs"], info(tape)["vehicles"]) == (2, ["ego", "first", "late", "other", "second"])


def test_two_recorded_clients_may_interleave_otherwise(serve, tmp_path):
    def script(mock, order):
        clients, gravities = [mock.raw(), mock.raw()], []
        requests = [[("SetGravity", {"gravity": -1}), ("GetGravity", {})], [("Pause", {}), ("Resume", {})]]
        for index in order:
            kind, fields = requests[index].pop(0)
            gravities.append(clients[index].ask(kind, **fields).get("gravity"))
        return gravities

    recorder = serve("--record", tmp_path / "a.tcap")
    script(recorder, [0, 1, 0, 1])
    recorder.stop()
    mock = serve("replay", tmp_path / "a.tcap")
    assert script(mock, [1, 1, 0, 0]) == [None, None, None, -1] and mock.stop() == 0


def test_the_proxy_changes_only_the_announced_ports(serve):
    game = serve("--start", "two_cars", "--clock", "stepped")
    proxy = serve("proxy", "--to", f"{HOST}:{game.port}")
    direct, proxied = game.raw(), proxy.raw()
    for frame in (direct.request("GetLevels", _id=-7), direct.request("Nonsense"), direct.frame(b"\xc1")):
        for client in (direct, proxied):
            client.socket.sendall(frame)
        assert proxied.receive_bytes() == direct.receive_bytes()

    games_port = direct.ask("StartVehicleConnection", vid="ego")["result"]
    games, own = (client.ask("GetCurrentVehicles", _id=0) for client in (direct, proxied))
    own_port = own["result"]["ego"]["port"]
    assert own_port != games_port and proxy.raw(own_port).state() == game.raw(games_port).state()
    own["result"]["ego"]["port"] = games_port
    assert msgpack.packb(own) == msgpack.packb(games)

    game.stop()
    assert proxied.receive() is None
    with pytest.raises(BNGError, match=f"cannot reach the game at {HOST}:{game.port}"):
        proxy.open()


def test_the_proxy_launches_the_game_again_after_each_quit_and_ends_it(serve, tmp_path):
    succeed("home", tmp_path / "home")
    proxy = serve("proxy", "--launch", tmp_path / "home", "--record", tmp_path / "a.tcap")
    for _ in range(2):
        closed_after(quick_start, proxy)
    assert proxy.open().home == str(tmp_path / "home")
    assert proxy.stop() == 0 and proxy.log().count("launching") == 3
    games_port = proxy.log().split("on port ")[1].split()[0]
    assert run("health", "--port", games_port, "--admin-port", "off").returncode == 1
    assert info(tmp_path / "a.tcap")["runs"] == 3


def test_the_proxy_refuses_to_be_its_own_game():
    (port,) = free_ports(1)
    assert "cannot both have port" in run("proxy", "--port", port, "--to", f"localhost:{port}").stderr


def test_shared_memory_is_recorded_and_restored(serve, tmp_path):
    def script(bng):
        cars = set_up(bng)
        drive(bng, cars)
        check_sights(*look(bng, cars[0], shared=True))

    game = serve("replay", FIXTURES / "newer/tcomOutput.log")
    closed_after(script, serve("proxy", "--to", f"{HOST}:{game.port}", "--record", tmp_path / "a.tcap"))
    assert info(tmp_path / "a.tcap")["shared_memory_bytes"] == 2 * 4 * 32 * 24 + 48 * (12 + 3)
    closed_after(script, serve("replay", tmp_path / "a.tcap", "--strict"))
    succeed("capture", "convert", tmp_path / "a.tcap", tmp_path / "b.log")
    closed_after(script, serve("replay", tmp_path / "b.log"))


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/shm")
def test_what_a_sensor_streams_comes_back_at_the_same_step(serve, tmp_path):
    """The test itself writes the segment, in the game's place."""

    def script(mock, is_game):
        ge, segment, seen = mock.raw(), SharedMemory(create=True, size=4), []
        ge.ask("OpenUltrasonic", name="u", isStreaming=True, shmemHandle=segment.name)
        for step in range(1, 4):
            if is_game:
                segment.buf[0] = step
            ge.ask("Step", count=1, ack=True)
            seen.append(segment.buf[0])
        segment.close()
        segment.unlink()
        return seen

    replies = "".join(
        f'{time}\nGE\n{{"type":"{kind}"}}\n' for time, kind in enumerate(["OpenedUltrasonic"] + ["Stepped"] * 3)
    )
    (tmp_path / "game.log").write_text("TECH RESPONSE v1 COMPLETE\n" + replies)
    recorder = serve("replay", tmp_path / "game.log", "--record", tmp_path / "a.tcap")
    script(recorder, is_game=True)
    recorder.stop()
    for match in ("sequence", "time"):
        assert script(serve("replay", tmp_path / "a.tcap", "--match", match), is_game=False) == [1, 2, 3]


def test_a_killed_recorder_leaves_a_readable_file_that_is_not_overwritten(serve, tmp_path):
    tape = tmp_path / "a.tcap"
    recorder = serve("--record", tape, "--seed", 7, TMPDIR=tmp_path)
    live = drive(recorder.open())
    wait_until(lambda: info(tape)["responses"] == 114)
    recorder.process.kill()
    assert drive(serve("replay", tape).open()) == live
    assert info(tape)["options"] == {"seed": "7", "physics": "dynamic", "clock": "real", "speed": "1"}

    assert "cut short" in run("capture", "info", tape).stderr

    whole = tape.read_bytes()
    for command in (["serve"], ["replay", tape, "--overwrite"]):
        result = run(*command, "--port", 0, "--record", tape)
        assert result.returncode == 2 and f"cannot write {tape}" in result.stderr and tape.read_bytes() == whole
    tape.write_bytes(whole[:-9])
    result = run("capture", "info", tape)
    assert result.returncode == 0 and "cut short" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it needs prlimit")
def test_a_full_disk_is_reported_and_serving_goes_on(tmp_path):
    ignoring_the_signal = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"]
    with Mock([*ignoring_the_signal, BINARY, "--port", 0, "--record", tmp_path / "a.tcap"]) as mock:
        resource.prlimit(mock.process.pid, resource.RLIMIT_FSIZE, (4000, 4000))
        for _ in range(2):
            closed_after(drive, mock)
        wait_until(lambda: "recording has stopped" in mock.log())
        checked = run("check", "--admin-port", mock.admin_port, "--allow", "all")
        assert checked.returncode == 1 and "the recording is incomplete" in checked.stdout
        assert mock.stop() == 1


def test_tcom_debug_writes_the_requests_as_the_game_does(tmp_path):
    succeed("home", tmp_path / "home")
    with BeamNGpy(HOST, free_ports(1)[0], home=str(tmp_path / "home"), user=str(tmp_path), debug=True) as bng:
        drive(bng)
    files = sorted((tmp_path / "current").glob("tcomCapture.*.log"))
    assert [file.read_text().split("\n")[0] for file in files] == ["TECH CAPTURE v1 INTERMEDIATE"] * 3
    succeed("capture", "merge", files[0])
    own, games = (records(folder / "tcomCapture.log") for folder in (tmp_path / "current", FIXTURES / "older"))
    assert [message["type"] for _, _, message in own] == [message["type"] for _, _, message in games] + ["Quit"]
    assert [record[1:] for record in own if record[1] != "GE"] == [
        (files[context == "18869"].name.split(".")[1], message) for _, context, message in games if context != "GE"
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_clients_own_log_is_a_recording(serve, tmp_path, encoding):
    log = tmp_path / "client.log"
    script = f"""
import logging, os, beamngpy
from support.sample_run import *
beamngpy.set_up_simple_logging({str(log)!r}, level=logging.DEBUG, log_communication=True)
with beamngpy.BeamNGpy("localhost", int(os.environ["BEAMNG_MOCK_PORT"])) as bng:
    cars = set_up(bng)
    drive(bng, cars)
    look(bng, cars[0])
"""
    source = ["replay", FIXTURES / "newer/tcomOutput.log", "--port", 0]
    assert run(*source, "--", sys.executable, "-c", script, PYTHONPATH=ROOT / "tests").returncode == 0
    log.write_text(log.read_text(), encoding=encoding)
    mock = serve("replay", log, "--strict")
    cars = set_up(bng := mock.open())
    assert drive(bng, cars) == recorded("newer")
    check_sights(*look(bng, cars[0]))
    assert mock.stop() == 0 and "does not say which vehicle" in mock.log()


def test_pipelined_requests_and_a_script_on_another_port_are_recorded(serve, tmp_path):
    def burst(mock):
        ge = mock.raw()
        ge.socket.sendall(b"".join(ge.request("GetGravity") for _ in range(2000)))
        return [ge.receive() for _ in range(2000)]

    proxy = serve("proxy", "--to", f"{HOST}:{serve().port}", "--record", tmp_path / "a.tcap")
    live = burst(proxy)
    proxy.stop()
    assert burst(serve("replay", tmp_path / "a.tcap")) == live

    script = f"import beamngpy\nwith beamngpy.BeamNGpy('{HOST}', {free_ports(1)[0]}) as bng: bng.control.pause()"
    succeed("--port", 0, "--record", tmp_path / "b.tcap", "--", sys.executable, "-c", script)
    assert info(tmp_path / "b.tcap")["types"]["Pause"] == 1
