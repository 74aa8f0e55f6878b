"""Options, exit statuses and signals."""

import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.process import BINARY, HOST, ROOT, Mock, environment, free_ports, get_json, run, wait_until
from support.raw import RawClient

DRIVE = ROOT / "captures/drive.tcap"
DEMO = ROOT / "examples/drive.py"


def test_two_ports_lead_into_one_world_and_the_api_lies_a_thousand_above():
    first, second = free_ports(1001)[:2]
    with Mock([BINARY, "--port", f"{first},{second}"]) as mock:
        assert mock.ready_line == f"ready tcom={HOST}:{first} admin={HOST}:{first + 1000}\n"
        mock.raw(first).ask("SetGravity", gravity=-2)
        assert mock.raw(second).ask("GetGravity")["gravity"] == -2
        assert get_json(first + 1000, "/health")["status"] == "ready"
        assert run("health", "--port", first).returncode == 0
        assert run("health", BEAMNG_MOCK_PORT=second, BEAMNG_MOCK_ADMIN_PORT="off").returncode == 0
        assert run("health", "--port", 0, "--of-process", mock.process.pid).returncode == (sys.platform != "linux") * 2
        assert run("health", "--admin-port", second).returncode == 1
    assert run("health", "--port", first).returncode == 1


@pytest.mark.parametrize("option", ["--port", "--admin-port"])
def test_a_port_in_use_is_one_line_and_status_2(option):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        result = run(option, port, BEAMNG_MOCK_PORT=0)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(f"error: cannot listen on {HOST}:{port}: the port is in use; .*{option}.*\n", result.stderr)


def listed_options():
    return set(re.findall(r"^ +(--[a-z-]+)", run("serve", "--help").stdout, re.MULTILINE))


def test_every_option_is_read_from_the_environment():
    # These take any text, and other tests show their effect.
    for option in listed_options() - {"--admin-token", "--advertise-user-path", "--ignore"}:
        variable = "BEAMNG_MOCK_" + option[2:].upper().replace("-", "_")
        result = run(**{"BEAMNG_MOCK_PORT": 0, variable: "/dev/null/nonsense"})
        assert result.returncode == 2 and "nonsense" in result.stderr, option


def test_the_manual_lists_exactly_the_options_there_are():
    manual = (ROOT / "docs/command-line.md").read_text() + (ROOT / "docs/replay.md").read_text()
    assert set(re.findall(r"^\| `(--[a-z-]+)", manual, re.MULTILINE)) == listed_options()


def test_the_command_line_wins_and_stray_variables_are_ignored(serve):
    stray = {"BEAMNG_MOCK_SPEED": "", "BEAMNG_MOCK_ADMIN_PORT": "tcp://10.0.0.1:1", "BEAMNG_MOCK_WHAT": "x"}
    mock = serve("--start", "two_cars", BEAMNG_MOCK_START="freeroam", BEAMNG_MOCK_STRICT="0", **stray)
    ge = mock.raw()
    assert list(ge.ask("GetCurrentVehicles")["result"]) == ["ego", "other"]
    assert ge.ask("SpawnVehicle", name="x", model="etk800", pos=[9, 9, 70], safe_spawn=False)["success"]
    assert [notice["kind"] for notice in mock.notices()] == ["ground"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--vehicle-ports", "9-3"], "rising range"),
        (["--speed", "-1"], "from 0.001"),
        (["--speed", "nan"], "from 0.001"),
        (["--allow", "everything"], "the kinds of notice are"),
        (["-strict"], "unexpected argument"),
        (["--start", "nowhere"], "raceway_lap, two_cars"),
        (["python", "a.py"], "put -- before it"),
        (["--rules", DRIVE], "it is a recording; give it to `replay`"),
        (["--scenarios", ROOT / "scenarios/levels"], "give --scenarios the folder above"),
        (["--scenarios", ROOT / "scenarios/two_cars.toml"], "give the folder that holds this file"),
        (["--scenarios", ROOT], "and any other file out"),
        (["--scenarios", "gone"], "check the path"),
        (["--rules", "gone.json"], "check the path"),
        (["--replay", "gone.tcap"], "check the path"),
        (["--rules", ROOT], "name a file in it"),
        (["--replay", ROOT], "name a file in it"),
        (["--host", "192.0.2.1"], "give --host an address of this machine"),
        (["--user-path", "/dev/null/user"], "give --user-path one that can be written to"),
        (["--protocol", "1.36"], "v1.27, which is that of BeamNGpy 1.36"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        (["--", "python a.py"], "put no quotes around"),
        (["--", ROOT / "examples/drive.py"], "name its interpreter first"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    result = run("--port", 0, *arguments)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_cleanly_even_in_a_step(serve, tmp_path, stop):
    mock = serve("--clock", "paced", "--start", "two_cars", TMPDIR=tmp_path)
    ge = mock.raw()
    ge.ask("Pause")
    ego = mock.raw_vehicle(ge, "ego")
    before_s = ego.state()["time"]
    assert Path(ge.ask("GetEnvironmentPaths")["home"].decode()).parent == tmp_path
    ge.send("Step", count=1_000_000, ack=True)
    wait_until(lambda: ego.state()["time"] > before_s)
    mock.process.send_signal(stop)
    assert (mock.process.wait(), mock.process.stdout.read()) == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_on_quit_exit(serve):
    mock = serve("--on-quit", "exit")
    mock.open().close()
    assert mock.process.wait() == 0


def test_a_commands_status_is_the_servers():
    assert run("--port", 0, "--", sys.executable, "-c", "raise SystemExit(7)").returncode == 7


def test_a_signal_reaches_the_command(serve):
    mock = serve("--", sys.executable, "-c", "import time; print(flush=True); time.sleep(100)")
    mock.process.stdout.readline()
    mock.process.terminate()
    assert mock.process.wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize(("options", "status"), [([], 1), (["--strict"], 1), (["--strict", "--allow", "unseen"], 0)])
def test_a_command_that_passed_on_an_error_it_could_not_see_fails(options, status):
    script = (
        f"import os, beamngpy\nwith beamngpy.BeamNGpy('{HOST}', int(os.environ['BEAMNG_MOCK_PORT'])) as bng:\n"
        "    bng.control.step(2.5, wait=False)"
    )
    result = run("--port", 0, *options, "--", sys.executable, "-c", script)
    assert result.returncode == status and "Step failed" in result.stderr


def test_a_mock_that_the_command_leaves_behind_ends_too():
    script = "import subprocess as s, sys; print(s.Popen(sys.argv[1:], stdout=s.PIPE).stdout.readline().split()[0])"
    # The inner mock holds the pipe of stderr, so this returns only once it has ended.
    result = run("--port", 0, "--admin-port", free_ports(1)[0], "--", sys.executable, "-c", script, BINARY, "--port", 0)
    assert (result.returncode, result.stdout.splitlines()[1]) == (0, "b'ready'")


def test_host_is_the_address_of_every_listener(serve):
    mock = serve("--host", "127.0.0.2", "--start", "two_cars")
    with RawClient("127.0.0.2", mock.port) as ge:
        vehicle_port = int(ge.ask("StartVehicleConnection", vid="ego")["result"])
        for port in (mock.port, mock.admin_port, vehicle_port):
            RawClient("127.0.0.2", port).close()
            assert f"0200007F:{port:04X} 00000000:0000" in Path("/proc/net/tcp").read_text()
    assert mock.ready_line == f"ready tcom=127.0.0.2:{mock.port} admin=127.0.0.2:{mock.admin_port}\n"


def test_a_misspelt_variable_and_a_misleading_name_get_a_warning(tmp_path):
    variables = environment(BEAMNG_MOCK_STRCT=1, BEAMNG_MOCK_SERVICE_HOST="a", BEAMNG_MOCK_CLOCK="stepped")
    command = [BINARY, "--port", "0", "--record", tmp_path / "a.log", "--", "true"]
    log = subprocess.run(command, env=variables, capture_output=True, text=True).stderr
    assert log.count("is no option") == 1 and "did you mean BEAMNG_MOCK_STRICT?" in log and "will be a .tcap" in log


def test_the_wrong_kind_of_address_is_named(mock):
    assert "give the HTTP port" in run("check", "--admin-url", f"{HOST}:{mock.port}").stderr
    assert "give HOST:PORT" in run("play", DRIVE, "--to", f"http://{HOST}:{mock.port}").stderr


@pytest.mark.parametrize("start", [[], ["serve"], ["replay", DRIVE], ["fuzz"], ["proxy", "--to", "127.0.0.1:1"]])
@pytest.mark.parametrize("command", [["python", "a.py"], ["python", "-m", "pytest"]])
def test_a_command_without_its_separator(start, command):
    result = run(*start, *command, BEAMNG_MOCK_PORT=0)
    assert result.returncode == 2 and "put -- before it" in result.stderr


@pytest.mark.parametrize("program", ["poetry", "check.py", "./health", r"serve\run"])
def test_a_program_is_not_taken_for_a_misspelt_word(program):
    assert "put -- before it" in (error := run(program).stderr) and "similar" not in error


@pytest.mark.parametrize(
    ("word", "meant"), [("--stirct", "--strict"), ("repaly", "replay"), ("cap", "capture"), ("healthcheck", "health")]
)
def test_a_misspelt_word_is_not_taken_for_a_command(word, meant):
    assert f"'{meant}'" in (error := run(word).stderr) and "put --" not in error


@pytest.mark.parametrize(
    ("idle", "remedy"),
    [
        (["--match", "time"], ["--replay", DRIVE]),
        (["--start", "two_cars", "--replay", DRIVE], ["--on-miss", "sim"]),
        (["--overwrite"], ["--record", "a.tcap"]),
        (["--speed", 2, "--clock", "stepped"], ["--clock", "real"]),
        (["--advertise-port", 9], ["--vehicle-ports", "shared"]),
    ],
)
def test_an_option_without_effect_gets_a_warning(serve, monkeypatch, tmp_path, idle, remedy):
    monkeypatch.chdir(tmp_path)
    vain, sound = serve(*idle), serve(*idle, *remedy)
    vain.stop()
    sound.stop()
    assert f"{idle[0]} has no effect" in vain.log() and "no effect" not in sound.log()


@pytest.mark.parametrize("start", [[], ["serve"]])
@pytest.mark.parametrize("capture", ["drive.tcap", "replay.tcap", "capture.LOG", "/check/captures/drive.tcap"])
def test_a_capture_without_replay(start, capture):
    assert "beamng-mock replay FILE" in (error := run(*start, capture).stderr)
    assert "put --" not in error and "similar" not in error


def test_a_process_that_is_no_server_is_pointed_out(mock):
    result = run("check", "--admin-port", mock.admin_port, "--of-process", os.getpid())
    assert result.returncode == 0 and "is no beamng-mock server" in result.stderr


@pytest.mark.parametrize(
    "command",
    [["serve", "--port", 0], ["play", DRIVE], ["verify", DRIVE], ["fuzz", "--out", "{}", "--", "true"]],
    ids=lambda it: it[0],
)
def test_a_missing_temporary_folder_is_named(tmp_path, command):
    result = run(*(tmp_path if word == "{}" else word for word in command), TMPDIR=tmp_path / "gone")
    assert result.returncode == 2 and "set TMPDIR" in result.stderr


@pytest.mark.parametrize(
    ("version", "is_known"), [("v0.35", False), ("v1.19", True), ("v1.27", True), ("v1.36", False)]
)
def test_a_release_given_as_the_protocol_gets_a_warning(version, is_known):
    result = run("--port", 0, "--protocol", version, "--", "true")
    assert (result.returncode, "suits no known client" in result.stderr) == (0, not is_known)


def test_a_misspelt_option_gets_one_tip():
    error = run("--clok=stepped").stderr
    assert "'--clock'" in error and error.count("tip:") == 1


@pytest.mark.parametrize(
    ("script", "is_told"),
    [("exit(1)", True), ("exit(0)", False), (DEMO.read_text() + "exit(1)", False)],
    ids=["failed", "passed", "came"],
)
def test_a_failed_command_that_never_came_is_told_of_the_port(script, is_told):
    assert ("give that as --port" in run("--port", 0, "--", sys.executable, "-c", script).stderr) == is_told


@pytest.mark.parametrize(
    ("start", "remedy"), [(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"), (b"PK\3\4\0", "as CSV")]
)
def test_what_only_holds_a_capture(tmp_path, start, remedy):
    (tmp_path / "a.tcap").write_bytes(start)
    assert remedy in run("replay", tmp_path / "a.tcap", "--port", 0).stderr
