"""MockServer and the pytest plugin, from their source. tests/release installs them."""

import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from beamng_mock import ApiError, IncompleteJournalError, MockServer, StartError
from beamngpy import BeamNGpy
from beamngpy.logging import BNGError

from support.drives import car, read, start
from support.process import BINARY, HOST, PACKAGE, ROOT, environment, info, is_alive, wait_until
from support.raw import RawClient

# tests/release sets this to environments with other releases of pytest.
USERS_PYTHON = os.environ.get("USERS_PYTHON", sys.executable)


@pytest.fixture(autouse=True)
def own_binary(monkeypatch):
    monkeypatch.setenv("BEAMNG_MOCK_BINARY", str(BINARY))


@pytest.fixture
def suite(tmp_path):
    """Runs a user's test file, and gives the exit status and the output."""

    def run(source, *options):
        (tmp_path / "test_own.py").write_text("import pytest\n" + textwrap.dedent(source))
        command = [USERS_PYTHON, "-m", "pytest", "-p", "beamng_mock.pytest_plugin", "--strict-markers", *options]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(command, cwd=tmp_path, env=environment(**PACKAGE), check=False, **streams)
        return result.returncode, result.stdout

    return run


def test_every_method_of_the_server():
    with MockServer(clock="stepped", allow=["model", "level"], noise=False, strict=True, admin_token="t") as server:
        assert server.admin_url.startswith(f"http://{server.host}:")
        bng = BeamNGpy(server.host, server.port).open(launch=False)
        start(bng, ego := car(model="hovercraft"))
        assert [notice["kind"] for notice in server.notices()] == ["model"]
        wait_until(lambda: "hovercraft" in server.log())

        rule = server.add_rule(when={"type": "Control"}, then={"error": "boom"}, times=1)
        with pytest.raises(BNGError, match="boom"):
            ego.control(throttle=0.5)
        ego.control(throttle=1)
        assert [(listed["id"], listed["fired"]) for listed in server.rules()] == [(rule, 1)]
        assert [entry["request"]["throttle"] for entry in server.journal(type="Control", vehicle="ego")] == [0.5, 1]
        server.verify(type="Control", fields={"throttle": np.float32(1)}, times=1)
        with pytest.raises(AssertionError, match=r"throttle is 0\.5, not 1"):
            server.verify(type="Control", fields={"throttle": 1}, at_least=2)
        with pytest.raises(ApiError, match=r"then\.dorp"):
            server.add_rule({"then": {"dorp": True}})
        server.remove_rule(rule)
        server.add_rule({"then": {"drop": True}})
        server.clear_rules()

        assert [server.snapshot("a/b")] == server.snapshots()
        bng.control.step(60)
        assert server.state()["vehicles"]["ego"]["pos"] == read(ego)["pos"]
        server.restore("a/b")
        assert read(ego)["vel"] == [0, 0, 0]
        server.reset()
        assert (server.state()["vehicles"], server.notices(), server.journal(), server.misses()) == ({}, [], [], [])
    assert (server.is_running, is_alive(server.pid), server.stop()) == (False, False, 0)


def test_a_bare_server_refuses_what_it_would_make_up():
    with MockServer() as server:
        with pytest.raises(BNGError, match="--allow model"):
            start(BeamNGpy(server.host, server.port).open(launch=False), car(model="hovercraft"))
        assert [failure["kind"] for failure in server.failures()] == ["model"]


def test_a_journal_that_has_dropped_requests_gives_no_short_list():
    with MockServer(journal_mb=1) as server, RawClient(server.host, server.port) as ge:
        for number in range(40):
            ge.ask("Echo", data=bytes(50_000), number=number)
        with pytest.raises(IncompleteJournalError, match="larger journal_mb"):
            server.journal(type="Echo")
        assert [entry["request"]["number"] for entry in server.journal(last=2)] == [38, 39]


def test_a_start_that_never_ends(tmp_path):
    os.mkfifo(tmp_path / "rules")
    with pytest.raises(StartError, match=r"not ready after 0\.2 s"):
        MockServer(rules=tmp_path / "rules").start(timeout_s=0.2)


def test_a_start_that_times_out_ends_the_game_that_it_launched(tmp_path):
    (game := tmp_path / "BinLinux/BeamNG.tech.x64").parent.mkdir()
    game.write_text(f"#!/bin/sh\necho $$ > '{tmp_path}/id'\nexec sleep 60\n")
    game.chmod(0o755)
    # The game must have been launched by the time that the start gives up, which takes longer on a busy machine.
    for timeout_s in (1, 4, 16, 50):
        with pytest.raises(StartError, match=f"not ready after {timeout_s} s"):
            MockServer(launch=tmp_path).start(timeout_s=timeout_s)
        if (tmp_path / "id").exists() and (tmp_path / "id").read_text():
            break
    wait_until(lambda: not is_alive(int((tmp_path / "id").read_text())))


def test_a_server_without_a_gpu():
    with MockServer(gpu=False, start="freeroam") as server, RawClient(server.host, server.port) as ge:
        assert b"rendering backend" in ge.ask("OpenLidar", name="it")["bngValueError"]


def test_a_bad_option_gives_the_servers_own_words():
    with pytest.raises(StartError, match="give real, paced or stepped"):
        MockServer(clock="sundial").start()
    with pytest.raises(RuntimeError, match="has not been started"):
        _ = MockServer().port


@pytest.mark.parametrize("has_forked", [False, True])
def test_the_server_ends_when_python_is_killed(tmp_path, has_forked):
    script = f"""
import os, time, beamng_mock
server = beamng_mock.MockServer().start()
if {has_forked} and os.fork() == 0:
    time.sleep(600)
print(server.pid, flush=True)
time.sleep(600)
"""
    options = {"env": environment(**PACKAGE, TMPDIR=tmp_path), "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **options) as python:
        try:
            server_id = int(python.stdout.readline())
            assert is_alive(server_id) and list(tmp_path.iterdir())
            python.kill()
            wait_until(lambda: not is_alive(server_id))
        finally:
            os.killpg(python.pid, signal.SIGKILL)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_test_gets_a_fresh_server_and_a_closed_client(suite, options):
    source = """
        @pytest.fixture(scope="session")
        def beamng_mock_options():
            return {"start": "two_cars"}

        @pytest.mark.parametrize("turn", range(6))
        def test_fresh(beamng, beamng_mock, turn):
            assert beamng.connection is None and beamng_mock.journal() == beamng_mock.rules() == []
            assert sorted(beamng.open().vehicles.get_current_info()) == ["ego", "other"]
            beamng.vehicles.despawn(beamng.vehicles.get_current()["other"])
            beamng_mock.add_rule(then={"exit": True} if turn == 2 else {"drop": True})
            beamng.connection.send({"type": "Pause"})

        @pytest.mark.beamng_mock(start="freeroam")
        def test_own_options(beamng_mock):
            assert list(beamng_mock.state()["vehicles"]) == ["thePlayer"]
    """
    status, output = suite(source, *options)
    assert status == 0 and "7 passed" in output, output


def test_a_failure_shows_the_notices_and_the_last_requests(suite):
    source = """
        def test_fails(beamng):
            beamng.open().env.set_gravity(-1.6)
            beamng.connection.send({"type": "Non\\nsense"}).recv()
    """
    status, output = suite(source)
    assert status == 1 and "1 x message: 'Non\\nsense' is no known request type" in output
    assert 'engine: SetGravity {"gravity": -1.6} -> "GravitySet"' in output and "engine: Non\\nsense {}" in output


def test_a_capture_is_recorded_replayed_and_its_test_run_against_the_game(suite, mock, tmp_path):
    source = """
        @pytest.mark.beamng_replay("captures/{test}.tcap")
        def test_gravity(beamng):
            with beamng as bng:
                assert bng.env.get_gravity() == GRAVITY

        def test_plain(beamng):
            assert beamng.open().env.get_gravity() == PLAIN
    """

    def run(gravity, plain, *options):
        return suite(source.replace("GRAVITY", str(gravity)).replace("PLAIN", str(plain)), *options)

    game, capture = f"{HOST}:{mock.port}", tmp_path / "captures/test_own.test_gravity.tcap"
    mock.raw().ask("SetGravity", gravity=-1.5)
    assert "is missing; record it with --beamng-record" in run(-1.5, -9.807)[1]
    assert run(-1.5, -9.807, f"--beamng-record={game}")[0] == 0 and info(capture)["source"] == "proxy"
    recorded = capture.read_bytes()
    assert run(0, -9.807, f"--beamng-record={game}")[0] == 1
    assert (capture.read_bytes(), list(capture.parent.iterdir())) == (recorded, [capture])

    mock.raw().ask("SetGravity", gravity=-3)
    assert run(-3, -3, f"--beamng-game={game}")[0] == 0
    assert "pass -n 0" in run(-3, -3, f"--beamng-game={game}", "-n", "2")[1]
    mock.stop()
    assert run(-1.5, -9.807)[0] == 0


def test_a_replay_miss_fails_a_test_that_has_caught_it(suite):
    source = f"""
        @pytest.mark.beamng_replay({str(ROOT / "captures/drive.tcap")!r})
        def test_swallows(beamng):
            with pytest.raises(Exception):
                beamng.open().env.get_gravity()
    """
    status, output = suite(source)
    assert status == 1 and "1 x miss: Replay miss of GetGravity" in output


def test_what_would_pass_by_mistake_fails(suite):
    source = """
        def test_unseen(beamng):
            beamng.open().control.step(1.5, wait=False)
            beamng.env.get_gravity()

        def test_after_it(beamng):
            beamng.open().env.get_gravity()

        @pytest.mark.beamng_mock({"strict": True})
        def test_positional(beamng): ...
    """
    output = suite(source)[1]
    assert "1 failed, 1 passed, 1 error" in output and "1 x unseen: " in output and "only keywords" in output
    assert "--beamng-game takes HOST:PORT" in suite(source, "--beamng-game=localhost")[1]


MISSPELT = """
    from beamngpy import Vehicle

    pytestmark = pytest.mark.beamng_mock(start="freeroam")

    def spawn(bng, model):
        bng.open().vehicles.spawn(Vehicle(model, model=model), (9, 0, 101))
"""


def test_a_made_up_answer_fails_only_the_test_that_met_it(suite):
    source = """
    def test_misspelt(beamng):
        spawn(beamng, "etk8000")
        beamng.queue_lua_command("core_lacking.call()")
        print("reached the end")

    def test_right(beamng):
        spawn(beamng, "etk800")

    @pytest.mark.beamng_mock(allow="model")
    def test_accepted(beamng):
        spawn(beamng, "etk8000")

    def test_reset(beamng, beamng_mock):
        spawn(beamng, "etk8000")
        beamng_mock.reset()

    @pytest.fixture
    def late(beamng):
        yield
        spawn(beamng, "etk8000")

    def test_in_teardown(late): ...
    """
    status, output = suite(MISSPELT + source, "-rfE")
    assert status == 1 and "2 failed, 3 passed, 1 error" in output, output
    assert all(f"test_own.py::test_{name}" in output for name in ("misspelt", "reset", "in_teardown"))
    assert all(text in output for text in ("reached the end", "vehicles/NAME.toml", "--allow model", "--allow lua"))


def test_a_test_that_leaves_its_replay_unused_fails(suite):
    source = f"""
        @pytest.mark.beamng_replay({str(ROOT / "captures/drive.tcap")!r})
        def test_does_nothing(beamng): ...
    """
    status, output = suite(source)
    assert status == 1 and "1 failed" in output and "no client has used the replay" in output


def test_the_log_that_a_test_wrote_outlives_the_next_test(suite, tmp_path):
    source = """
        pytestmark = pytest.mark.beamng_mock(start="two_cars", clock="stepped")

        def test_logs(beamng):
            (ego := beamng.open().vehicles.get_current()["ego"]).connect(beamng)
            ego.logging.start("a.csv", signals=["rpm"], steps=100)
            beamng.control.step(60)
            ego.logging.stop()

        def test_next(beamng_mock):
            assert beamng_mock.api("GET", "/files")["files"] == []
    """
    status, output = suite(source, f"--basetemp={tmp_path / 'kept'}")
    folder = re.search(r"the files that test_own.py::test_logs wrote are kept in (\S+)", output)[1]
    assert status == 0 and len(Path(folder, "a.csv").read_text().splitlines()) == 21


@pytest.mark.skipif(sys.platform != "linux", reason="it needs prlimit")
def test_a_full_disk_fails_the_test_that_is_being_recorded(suite, tmp_path):
    (binary := tmp_path / "ignores-the-signal").write_text(f'#!/bin/sh\ntrap "" XFSZ\nexec "{BINARY}" "$@"\n')
    binary.chmod(0o755)
    source = f"""
        import os, resource

        os.environ["BEAMNG_MOCK_BINARY"] = {str(binary)!r}

        @pytest.mark.beamng_mock(record="a.tcap")
        def test_records(beamng, beamng_mock):
            resource.prlimit(beamng_mock.pid, resource.RLIMIT_FSIZE, (4000, 4000))
            beamng.open().connection.send(dict(type="Echo", data=os.urandom(9000).hex())).recv()
    """
    status, output = suite(source)
    assert status == 1 and "1 failed" in output and "the recording is incomplete" in output


def test_each_test_records_its_own_capture_and_none_ends_the_game(suite, serve, tmp_path):
    source = """
        pytestmark = pytest.mark.beamng_replay("{test}.tcap")

        class TestOne:
            @pytest.mark.parametrize("sign", ["+", "*", "a", "A"])
            def test_same(self, beamng, beamng_mock, sign):
                beamng_mock.clear_rules()
                with beamng as bng:
                    bng.env.set_gravity(-ord(sign))

        class TestTwo(TestOne): ...
    """
    game = serve("--on-quit", "exit")
    assert suite(source, f"--beamng-record={HOST}:{game.port}")[0] == 0
    assert game.raw().ask("GetGravity")["gravity"] == -ord("A")
    assert len({path.name.lower() for path in tmp_path.glob("*.tcap")}) == 8 and suite(source)[0] == 0


@pytest.mark.parametrize(
    "ending",
    [
        "beamng_mock.stop()",
        "beamng_mock.stop(); beamng_mock.start()",
        "beamng.close()",
        "beamng_mock.add_rule(then={'exit': True}); pytest.raises(Exception, beamng.control.pause)",
    ],
    ids=["stop", "restart", "quit", "rule"],
)
def test_a_server_that_has_ended_still_gives_its_verdict(suite, ending):
    source = f"""
        @pytest.mark.beamng_mock(on_quit="exit")
        @pytest.mark.parametrize("chunk", ["lacking()", "return 1"])
        def test_it(beamng, beamng_mock, chunk):
            beamng.open().queue_lua_command(chunk)
            {ending}
    """
    status, output = suite(source)
    assert status == 1 and "1 failed, 1 passed" in output and "--allow lua" in output


def test_an_option_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("BEAMNG_MOCK_STRICT", "1")
    with MockServer(strict=False) as server:
        start(BeamNGpy(server.host, server.port).open(launch=False), ego := car())
        ego.teleport((0, 0, -30), safe_spawn=False)
        assert [notice["kind"] for notice in server.notices()] == ["ground"]
        assert list(server.state()["vehicles"]) == ["ego"]
    monkeypatch.setenv("BEAMNG_MOCK_BINARY", "no-such-program")
    with pytest.raises(StartError, match="BEAMNG_MOCK_BINARY is 'no-such-program'"):
        MockServer().start()
