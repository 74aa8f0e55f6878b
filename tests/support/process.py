"""The built binary, run as users run it."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from beamngpy import BeamNGpy

from support.raw import RawClient

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# `make dev-test` names the folder of the unoptimised build.
BINARY = TARGET / os.environ.get("TESTED_BUILD", "release") / "beamng-mock"
HOST = "127.0.0.1"
# What makes the Python package work from its source.
PACKAGE = {"PYTHONPATH": ROOT / "crates/beamng-mock/python", "BEAMNG_MOCK_BINARY": BINARY}


def environment(**variables):
    """This process's, without what would configure a mock."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("BEAMNG_MOCK_", "BNG_"))}
    return kept | {name: str(value) for name, value in variables.items()}


def run(*arguments, timeout_s=240, **variables):
    command = [BINARY, *map(str, arguments)]
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": timeout_s}
    return subprocess.run(command, env=environment(**variables), check=False, **options)


@contextlib.contextmanager
def running(command, **options):
    """A process that ends with the block. `Popen` alone would wait for it for good, even once a test has timed out."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def free_ports(count):
    """A run of free ports, below those that the system hands out by itself."""
    for first in range(20000 + os.getpid() % 50 * 100, 30000, min(count, 100)):
        with contextlib.suppress(OSError):
            for port in range(first, first + count):
                with socket.socket() as probe:
                    probe.bind(("", port))
            return range(first, first + count)
    raise OSError("no free ports")


def is_alive(process_id):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process_id}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    return False


def wait_until(condition, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def http(port, method, route, body=None, headers=()):
    """The status and the body. What is not bytes travels as JSON."""
    own = {} if body is None or isinstance(body, bytes) else {"Content-Type": "application/json"}
    with contextlib.closing(HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request(method, route, json.dumps(body) if own else body, own | dict(headers))
        response = connection.getresponse()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.load(response) if is_json else response.read()


def get_json(port, route):
    status, body = http(port, "GET", route)
    assert status == 200, body
    return body


class Mock(contextlib.ExitStack):
    """A server that has printed its ready line. Leaving it ends the process and its bare clients."""

    def __init__(self, command, **variables):
        super().__init__()
        self._log_path = Path(self.enter_context(tempfile.TemporaryDirectory())) / "log"
        with self._log_path.open("w") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
            self.process = self.enter_context(running(list(map(str, command)), env=environment(**variables), **streams))
        self.ready_line = self.process.stdout.readline()
        ready = re.fullmatch(r"ready tcom=(?:off|\S+:(\d+)) admin=(?:off|\S+:(\d+))\n", self.ready_line)
        assert ready, self.log()
        self.port, self.admin_port = ready[1] and int(ready[1]), ready[2] and int(ready[2])

    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, text):
        """A thread of the server writes the log, so a line may come later than the reply that it is about."""
        wait_until(lambda: text in self.log())

    def stop(self):
        """Gives the exit status."""
        self.process.terminate()
        return self.process.wait()

    def notices(self):
        return get_json(self.admin_port, "/notices")["notices"]

    def api(self, request, body=None, status=200, headers=()):
        """The answer to a request such as `POST /reset`, which must have that status."""
        found, answer = http(self.admin_port, *request.split(" "), body, headers)
        assert found == status, answer
        return answer

    def rule(self, when=None, times=None, **then):
        return self.api("POST /rules", {"when": when or {}, "times": times, "then": then})["id"]

    def open(self, **options):
        return BeamNGpy(HOST, self.port, **options).open(launch=False)

    def raw(self, port=None, **options):
        return self.enter_context(RawClient(HOST, int(port or self.port), **options))

    def raw_vehicle(self, ge, vid):
        return self.raw(ge.ask("StartVehicleConnection", vid=vid)["result"])


def let_a_world_run(mock, span_s):
    """Returns once the world of a server under the real clock is that much older."""
    until_s = mock.api("GET /state")["time"] + span_s
    wait_until(lambda: mock.api("GET /state")["time"] >= until_s)


def succeed(*arguments, **options):
    """What a command prints, which must exit with 0."""
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def info(*files):
    return json.loads(succeed("capture", "info", *files, "--json"))
