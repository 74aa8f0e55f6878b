"""The fuzzer, on BeamNGpy and on tiny clients with planted bugs."""

import json
import os
import re
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

from support.process import BINARY, ROOT, environment, free_ports, is_alive, run, running, wait_until

TINY = [sys.executable, ROOT / "tests/support/tiny_client.py", "{port}"]
# The tiny client gives up on a lost reply after 5 s, and must not have hung by then.
PATIENT = ["--timeout", 30]
SHORT_SCRIPT = """
import os
from beamngpy import BeamNGpy

bng = BeamNGpy("localhost", int(os.environ["BEAMNG_MOCK_PORT"])).open(launch=False)
ego = bng.vehicles.get_current()["ego"]
ego.connect(bng)
ego.control(throttle=1)
bng.control.step(10)
ego.sensors.poll()
"""


def findings(folder):
    return {file.name.removesuffix(".rules.json"): json.loads(file.read_text()) for file in folder.glob("*.rules.json")}


def test_a_planted_bug_is_found_and_shrunk_to_one_rule(serve, tmp_path):
    result = run("fuzz", "--runs", 40, *PATIENT, "--expect", "^refused", "--out", tmp_path, "--", *TINY, "nan")
    ((name, file),) = findings(tmp_path).items()
    assert result.returncode == 1 and name.startswith("crash-valueerror-tiny-client-py-")
    when = {"type": "GetGravity", "port": "ge", "nth": 1}
    assert file["rules"] == [{"when": when, "times": 1, "then": {"patch": {"mutate": {"gravity": "nan"}}}}]
    port = serve("--rules", tmp_path / f"{name}.rules.json").port
    again = subprocess.run([*TINY[:2], str(port), "nan"], capture_output=True, text=True, check=False)
    assert "cannot convert float NaN" in again.stderr

    assert result.stdout == (tmp_path / "report.txt").read_text() and "   1 x GetGravity" in result.stdout
    assert "40 of 40 runs" in result.stderr
    suite = ET.parse(tmp_path / "junit.xml").find("testsuite")
    assert (suite.get("failures"), int(suite.get("tests"))) == ("1", len(suite))
    assert "cannot convert float NaN" in suite.find(f"testcase[@name='{name}']/failure").text


def test_a_careful_client_passes_and_every_fault_is_tried(tmp_path):
    result = run("fuzz", "--runs", 32, *PATIENT, "--expect", "^refused", "--out", tmp_path, "--", *TINY, "none")
    assert (result.returncode, findings(tmp_path)) == (0, {})
    assert len(re.findall(r"^  [a-z-]+( +\d+){4}$", result.stdout, re.MULTILINE)) == 24


def test_a_failure_that_needs_two_faults_keeps_both(tmp_path):
    script = f"""
import socket, sys, msgpack
def fails(kind):
    with socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=3) as connection:
        try:
            payload = msgpack.packb({{"type": kind, "_id": 0}})
            connection.sendall(len(payload).to_bytes(4, "big") + payload)
            return not connection.recv(999)[4:].endswith(bytes(8))
        except OSError:
            return True
assert not all([fails("Pause"), fails("Resume")]), {"<&>" + chr(27)!r}
"""
    result = run("fuzz", "--runs", 60, *PATIENT, "--out", tmp_path, "--", sys.executable, "-c", script, "{port}")
    shrunk = [sorted(rule["when"]["type"] for rule in file["rules"]) for file in findings(tmp_path).values()]
    assert ["Pause", "Resume"] in shrunk and all(len(types) < 3 for types in shrunk), result.stdout
    assert "\x1b" not in result.stdout
    assert any("<&>" in failure.text for failure in ET.parse(tmp_path / "junit.xml").iter("failure"))


@pytest.mark.parametrize(("bug", "status"), [("none", 0), ("nan", 0), ("one-recv", 1)])
def test_legal_faults_fail_only_a_client_that_is_wrong(tmp_path, bug, status):
    port = ["--port", free_ports(1)[0]] * (bug == "none")
    result = run("fuzz", "--legal", "--runs", 12, *port, "--out", tmp_path, "--", *TINY, bug, 60)
    assert result.returncode == status, result.stdout
    actions = {key for file in findings(tmp_path).values() for rule in file["rules"] for key in rule["then"]}
    assert actions == ({"split_bytes"} if status else set())


@pytest.mark.longest
@pytest.mark.timeout(900)
def test_weaknesses_of_beamngpy_are_found_and_repeat_under_serve(serve, tmp_path):
    (script := tmp_path / "short.py").write_text(SHORT_SCRIPT)
    options = ["--start", "two_cars", "--runs", 16, "--timeout", 5, "--expect", r"\nbeamngpy\.logging\.BNG"]
    assert run("fuzz", *options, "--out", tmp_path, "--", sys.executable, script, timeout_s=800).returncode == 1
    by_line = {file["about"].split(" at ")[1].split()[0].rstrip(":"): name for name, file in findings(tmp_path).items()}
    hangs = [line for line, name in by_line.items() if name.startswith("hang")]
    crashes = [line for line in by_line if line not in hangs and not line.startswith("short")]
    assert hangs and len(crashes) >= 2, by_line
    for line in hangs[:1] + crashes[:2]:
        mock = serve("--start", "two_cars", "--rules", tmp_path / f"{by_line[line]}.rules.json")
        variables = environment(BEAMNG_MOCK_PORT=mock.port, PYTHONFAULTHANDLER=1)
        with running([sys.executable, script], env=variables, stderr=subprocess.PIPE, text=True) as client:
            if line in hangs:
                wait_until(lambda: mock.api("GET /rules")["spent"])  # noqa: B023
                with pytest.raises(subprocess.TimeoutExpired):
                    client.wait(2)
                client.send_signal(signal.SIGINT)
            assert '{}", line {}'.format(*line.split(":")) in client.stderr.read()


def test_a_failing_clean_run_stops_it(tmp_path):
    cases = [
        ([sys.executable, "-c", "raise SystemExit('broken')"], "the clean run has failed (exit status: 1)"),
        ([sys.executable, "-c", "pass"], "has sent no request"),
        (["sh", "-c", '"$@"; sleep 100', "sh", *TINY, "none", 60], "has not ended 2 s after its first request"),
        (["no-such-program"], "cannot run 'no-such-program'"),
    ]
    for command, cause in cases:
        result = run("fuzz", "--timeout", 2, "--out", tmp_path, "--", *command)
        assert result.returncode == 2 and cause in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_no_process_is_left_behind(tmp_path, is_interrupted):
    ids = tmp_path / "ids"
    script = f'sleep 600 & echo $! >>{ids}; setsid sleep 600 & echo $! >>{ids}; "$@" || wait'
    options = ["--runs", "9999" if is_interrupted else "6", "--timeout", "3", "--out", tmp_path]
    command = [BINARY, "fuzz", *options, "--", "sh", "-c", script, "sh", *TINY, "none"]
    with running(command, env=environment(), stdout=subprocess.PIPE) as fuzzer:
        if is_interrupted:
            wait_until(lambda: ids.exists() and len(ids.read_text().split()) > 10)
            os.kill(fuzzer.pid, signal.SIGTERM)
        assert b" runs: " in fuzzer.stdout.read()
    assert len(ids.read_text().split()) > 10
    wait_until(lambda: not any(map(is_alive, ids.read_text().split())))


def test_a_bug_in_the_handler_of_an_expected_error_is_a_crash(tmp_path):
    script = f"import runpy\ntry:\n    runpy.run_path({str(TINY[1])!r})\nexcept SystemExit:\n    misspelt()"
    options = ["--runs", 6, *PATIENT, "--expect", "refused", "--out", tmp_path]
    run("fuzz", *options, "--", TINY[0], "-c", script, "{port}", "none")
    assert list(findings(tmp_path)) == ["crash-nameerror-string-5"]


def test_runs_that_meet_no_fault_prove_nothing(tmp_path):
    once = ["sh", "-c", f'mkdir {tmp_path}/flag || exit 0; "$@"', "sh", *TINY, "none"]
    result = run("fuzz", "--runs", 4, "--out", tmp_path, "--", *once)
    assert result.returncode == 2 and "4 met no fault" in result.stdout and "most runs have met no" in result.stderr


def test_a_client_that_is_slow_to_start_has_not_hung(tmp_path):
    slow = ["sh", "-c", 'sleep 4; "$@"', "sh", *TINY, "none", 60]
    result = run("fuzz", "--legal", "--runs", 2, "--timeout", 3, "--out", tmp_path, "--", *slow)
    assert (result.returncode, findings(tmp_path)) == (0, {}), result.stdout


def counting_runs(tmp_path, script):
    """The options and command of a campaign whose script has the number of its run in `$n`. The clean run is 1."""
    count = f"echo >>{tmp_path}/runs; n=$(wc -l <{tmp_path}/runs); {script}"
    one_at_a_time = ["--user-path", tmp_path / "user"]
    return ["--legal", "--runs", 4, *one_at_a_time, "--out", tmp_path, "--", "sh", "-c", count, "sh", *TINY, "none", 60]


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ('[ $n = 3 ] && { echo bad luck; exit 1; }; "$@"', "1 met no fault"),
        ('"$@"; [ $n != 3 ] || { echo bad luck; exit 1; }', "Failures that did not repeat"),
        ('"$@"; case $n in 3|6) echo bad luck; exit 1; esac', "Failures that did not repeat"),
        ('[ $n = 2 ] || "$@"; [ $n = 1 ] || { echo bad luck; exit 1; }', "Failures that may need no fault"),
    ],
    ids=["before its fault", "after its fault", "twice", "before and after"],
)
def test_a_failure_by_chance_is_shown_but_is_no_finding(tmp_path, script, told):
    result = run("fuzz", *counting_runs(tmp_path, script))
    assert (result.returncode, findings(tmp_path)) == (0, {}), result.stdout
    assert told in result.stdout and "| bad luck" in result.stdout


def test_a_client_that_fails_without_any_fault_gives_no_finding(tmp_path):
    result = run("fuzz", *counting_runs(tmp_path, '"$@"; [ $n = 1 ]'))
    assert (result.returncode, findings(tmp_path)) == (2, {})
    assert "a second clean run has failed" in result.stderr
    assert "Failures that may need no fault" in (tmp_path / "report.txt").read_text()
    assert ET.parse(tmp_path / "junit.xml").find("testsuite").get("errors") == "1"


def test_a_signal_keeps_the_failures_so_far(tmp_path):
    options = counting_runs(tmp_path, f'"$@"; [ $n = 3 ] && touch {tmp_path}/third && sleep 600; [ $n = 1 ]')
    command = [BINARY, "fuzz", "--timeout", "200", *map(str, options)]
    with running(command, env=environment(), stdout=subprocess.PIPE, text=True) as fuzzer:
        wait_until((tmp_path / "third").exists)
        fuzzer.send_signal(signal.SIGINT)
        assert "It is not confirmed" in fuzzer.stdout.read() and fuzzer.wait() == 1
    assert len(findings(tmp_path)) == 1
