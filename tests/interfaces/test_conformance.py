"""The conformance checks of the Python package, run as a licence holder runs them. A second mock plays the game."""

import collections
import getpass
import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from beamng_mock.conformance import above, between, containing, expect, expect_error, instance_of, near
from beamng_mock.conformance._expectations import Difference
from beamng_mock.conformance._report import Report
from beamng_mock.conformance._wire import Wire
from beamngpy.logging import BNGError, BNGValueError

from support.process import HOST, PACKAGE, ROOT, environment

# tests/release sets this to environments with other releases of pytest.
USERS_PYTHON = os.environ.get("USERS_PYTHON", sys.executable)
GRAVITY_CHECK = "test_a_vehicle_falls_by_the_gravity_that_is_set"
# This plugin notes the requests that checks send by themselves, apart from those of their fixtures.
REQUEST_LOGGER = """
import pytest
from beamngpy.connection import Connection

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    pack = Connection._pack_data
    with open("requests.txt", "a") as log, pytest.MonkeyPatch.context() as patch:
        def noting(connection, data):
            print(data["type"], file=log)
            return pack(connection, data)

        patch.setattr(Connection, "_pack_data", noting)
        yield
"""


@pytest.fixture
def conform(tmp_path):
    """Runs the checks in an empty folder, and gives the exit status and the output."""

    def run(*options, target=("--pyargs", "beamng_mock.conformance")):
        command = [USERS_PYTHON, "-m", "pytest", "-p", "beamng_mock.pytest_plugin", "--strict-markers", *target]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run([*command, *options], cwd=tmp_path, env=environment(**PACKAGE), check=False, **streams)
        return result.returncode, result.stdout

    return run


@pytest.fixture
def conform_on(conform, tmp_path):
    """Runs the checks on a server, and gives the exit status, the output and the report."""

    def run(port, *options):
        status, output = conform(f"--beamng-game={HOST}:{port}", "--beamng-report", "report.json", *options)
        return status, output, json.loads((tmp_path / "report.json").read_text())

    return run


def failures(report):
    return {
        difference["check"].partition("::")[2]: (difference["expected"], difference["actual"])
        for difference in report["differences"]
    }


def families():
    """The request types under each heading of docs/coverage.md. A type in two families stands for neither."""
    sections = [text.split("\n", 1) for text in (ROOT / "docs/coverage.md").read_text().split("\n## ")[1:]]
    types = {title: set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) for title, table in sections}
    counts = collections.Counter(kind for kinds in types.values() for kind in kinds)
    return {title: {kind for kind in kinds if counts[kind] == 1} for title, kinds in types.items() if kinds}


def assert_is_as_at_its_start(game, user_folder):
    assert game.process.poll() is None
    assert not [path for path in user_folder.rglob("*") if path.is_file()]
    state = game.api("GET /state")
    assert (state["vehicles"], state["paused"]) == ({}, False)
    assert game.open().control.get_gamestate()["state"] == "menu"


def test_the_checks_pass_on_their_own_mock_and_use_every_family_of_requests(conform, tmp_path):
    (tmp_path / "request_logger.py").write_text(REQUEST_LOGGER)
    status, output = conform("-p", "request_logger")
    assert status == 0, output

    used = set((tmp_path / "requests.txt").read_text().split())
    unused = [title for title, kinds in families().items() if not kinds & used]
    # The game serves what the mock refuses, so no check of that can pass on both.
    assert len(families()) > 30 and unused == ["Refused requests"]


def test_the_checks_pass_on_a_game_and_leave_it_as_they_found_it(serve, conform_on, tmp_path):
    game = serve("--user-path", tmp_path / "user", "--on-quit", "exit")
    status, output, report = conform_on(game.port)
    assert status == 0, output
    assert (report["target"], report["protocol"], report["beamngpy"]) == ("game", "v1.27", "1.36")
    assert report["differences"] == [] and f"{report['checks']['passed']} passed" in output
    assert_is_as_at_its_start(game, tmp_path / "user")
    assert game.api("GET /notices?since_start=true")["failures"] == []


def test_exactly_the_checks_of_changed_replies_fail(serve, conform_on, tmp_path):
    game = serve("--user-path", tmp_path / "user", "--advertise-user-path", "/home/ada/BeamNG")
    game.rule({"type": "GetPlayerCameraMode"}, patch={"set": {"cameraData.orbit.fov": 65.5}})
    game.rule({"type": "CameraWorldPointToPixel"}, patch={"set": {"data.x": 7}})
    game.rule({"type": "GetNodeInfo", "fields": {"nodes": ["no_such_node"]}}, reply={"type": "GetNodeInfo", "data": []})
    private = f"Ada of {socket.gethostname()} and {getpass.getuser()} at {HOST} cannot read {tmp_path}/my cpu.txt"
    game.rule({"type": "GetSystemInfo", "fields": {"cpu": True, "os": False}}, error=private)

    status, output, report = conform_on(game.port)
    assert status == 1 and report["checks"]["failed"] == 4 and " 4 failed" in output, output
    assert failures(report) == {
        "test_the_player_camera_keeps_its_field_of_view": ("50 +/- 0.1", "65.5"),
        "test_a_camera_projects_its_axis_onto_the_middle_of_the_image": ("(32, 24) +/- 1", "(7, 24)"),
        "test_an_unknown_node_is_an_error": ("BNGValueError", "no error"),
        "test_the_system_is_described_as_far_as_asked": (
            "no error",
            "BNGError: <name> of <name> and <name> at <name> cannot read <path>",
        ),
    }
    assert not any(text in json.dumps(report) for text in (str(tmp_path), str(ROOT), sys.prefix, HOST))
    assert_is_as_at_its_start(game, tmp_path / "user")


def test_a_failed_check_is_undone_and_the_game_returns_to_its_scenario(serve, conform_on):
    game = serve("--start", "two_cars")
    bng = game.open()
    bng.settings.change("fpsLimit", 25)
    bng.settings.change("fpsLimitEnabled", True)
    game.rule({"type": "GetGravity", "nth": 2}, patch={"set": {"gravity": 5}})

    _, _, report = conform_on(game.port, "-k", GRAVITY_CHECK)
    assert failures(report) == {GRAVITY_CHECK: ("-2 +/- 0.001", "5.0")}
    sent = [entry["request"] for entry in game.api("GET /journal")["entries"]]
    assert [request["gravity"] for request in sent if request["type"] == "SetGravity"] == [-2, -9.81]
    assert [request["fps"] for request in sent if request["type"] == "FPSLimit"][-1] == 25
    assert sorted(game.api("GET /state")["vehicles"]) == ["ego", "other"]


@pytest.mark.parametrize(
    ("silent_on", "check"),
    [("GetGravity", GRAVITY_CHECK), ("GetCenterOfGravity", "test_the_centre_of_gravity_lies_low_in_the_body")],
    ids=["game", "vehicle"],
)
def test_a_missing_reply_fails_only_its_check(mock, conform_on, silent_on, check):
    mock.rule({"type": silent_on}, drop=True)
    _, _, report = conform_on(mock.port, "--beamng-timeout=3", "-k", f"{check} or test_a_name_spawns_only_once")
    assert failures(report) == {check: ("a reply", "none within 3 s")}
    assert report["checks"] == {"passed": 1, "failed": 1, "skipped": 0}


@pytest.mark.parametrize("fault", [{"drop": True}, {"exit": True}], ids=["hangs", "ends"])
def test_a_lost_game_stops_the_run(mock, conform_on, fault):
    mock.rule({"port": "ge", "from_nth": 30}, **fault)
    status, output, report = conform_on(mock.port, "--beamng-timeout=2")
    assert status == 1 and "the game has stopped answering" in output, output
    assert 1 <= report["checks"]["failed"] <= 2


def test_a_game_that_is_absent_or_of_another_release_is_named_once(serve, conform_on, request):
    # A port that is bound but not listening refuses connections.
    closed = socket.socket()
    request.addfinalizer(closed.close)
    closed.bind((HOST, 0))
    for port, cause in [(closed.getsockname()[1], "Error connecting"), (serve("--protocol", "v1.22").port, "v1.22")]:
        status, output, report = conform_on(port)
        assert status == 1 and f"no game answers at {HOST}:{port}" in output, output
        (difference,) = report["differences"]
        assert cause in difference["actual"]


def test_a_check_of_another_protocol_is_skipped(conform, tmp_path):
    (tmp_path / "older.py").write_text(
        "from beamngpy.connection import Connection\nConnection.PROTOCOL_VERSION = 'v1.24'"
    )
    status, output = conform("-p", "older", "-k", "test_the_mass_includes_the_wheels or test_a_name_spawns_only_once")
    assert status == 0 and "1 passed, 1 skipped" in output, output


def test_quit_never_reaches_the_game(mock, bng, monkeypatch):
    Wire(monkeypatch, mock.port, 60)
    with pytest.raises(RuntimeError, match="must not end the game"):
        bng.control.quit_beamng()
    assert bng.control.get_gamestate()["state"] == "menu"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(([f"--beamng-game={bad}"], "takes HOST:PORT") for bad in ("", "25252", f"{HOST}:65536", f"tcp://{HOST}:1")),
        *(([f"--beamng-report={bad}"], "cannot write the file") for bad in ("", "missing/report.json")),
        (["--beamng-report=report.json", "-n", "2"], "pass -n 0"),
        (["--beamng-report=report.json"], "add --pyargs beamng_mock.conformance"),
        (["--beamng-timeout=0"], "takes over 0"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused(conform, tmp_path, options, message):
    status, output = conform(*options, target=())
    assert status == pytest.ExitCode.USAGE_ERROR and message in output, output
    assert not (tmp_path / "report.json").exists()


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (r"cannot open C:\Users\Jo O'Neil\a.json", "cannot open <path>"),
        (repr({"user": r"D:\Jo Smith\BeamNG", "count": 2}), "{'user': '<path>', 'count': 2}"),
        (repr(r"\\server\share\jo"), "'<path>'"),
        ("c:/users/jo/x", "<path>"),
        ("['/Users/jo/x', '/mnt/jo/y', '~/jo/z']", "['<path>', '<path>', '<path>']"),
        ("jo_laptop of JO, a major", "<name>_laptop of <name>, a major"),
        ("'/levels/italy/info.json' at 3 +/- 1 m/s", "'/levels/italy/info.json' at 3 +/- 1 m/s"),
    ],
)
def test_the_report_holds_no_personal_text(tmp_path, text, cleaned):
    report = Report(game_host=None)
    report.hide_user_of(r"C:\Users\jo\AppData")
    report.add_failure("check", "call", Difference(text, text, text))
    report.write(tmp_path / "report.json")
    (difference,) = json.loads((tmp_path / "report.json").read_text())["differences"]
    assert [difference[key] for key in ("subject", "expected", "actual")] == [cleaned] * 3


@pytest.mark.parametrize(
    ("expected", "fitting", "others"),
    [
        (1, 1.0, [True, "1", None, [1], np.array([1, 1])]),
        (near((1, 2), 0.1), np.array([1.05, 2]), [(1, 2.2), (1, float("nan")), 1, None, ("a", "b")]),
        (between(1, 2), 2, [0.9, 2.1, None]),
        ([above(0), "a"], (1, "a"), [(0, "a"), (1,), "1a"]),
        ({"a": instance_of(list)}, {"a": []}, [{"a": {}}, {"a": [], "b": 1}, []]),
        (containing("a", b=2), {"a": 0, "b": 2, "c": 0}, [{"b": 2}, {"a": 0, "b": 3}, ["a", "b"], None]),
    ],
    ids=repr,
)
def test_an_expectation_takes_only_what_fits(expected, fitting, others):
    expect("value", fitting, expected)
    for other in others:
        with pytest.raises(Difference):
            expect("value", other, expected)


@pytest.mark.parametrize("error", [BNGValueError("not found"), BNGError("busy")], ids=repr)
def test_an_error_of_another_kind_or_text_is_a_difference(error):
    with pytest.raises(Difference, match=re.escape(repr(error))), expect_error("request", BNGError, "not found"):
        raise error
