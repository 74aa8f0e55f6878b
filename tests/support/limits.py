"""What the trials of limits share."""

import json
import subprocess

from support.process import BINARY, environment

MIB = 1 << 20
CAPPED = ["prlimit", f"--data={10**9}", BINARY]


def error_of(reply):
    return (reply.get("bngError") or reply["bngValueError"]).decode()


def refusal(*arguments):
    """What a command says that must not start, in a process that may take 1 GB."""
    variables = environment(BEAMNG_MOCK_PORT=0, BEAMNG_MOCK_ADMIN_PORT=0)
    result = subprocess.run([*CAPPED, *arguments], env=variables, capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    return result.stderr


def http_head(request, length_bytes):
    fields = ["Host: localhost", "Content-Type: application/json", f"Content-Length: {length_bytes}"]
    return "\r\n".join([f"{request} HTTP/1.1", *fields, "", ""]).encode()


def load(ge, items, level="smallgrid"):
    prefab = "\n".join(map(json.dumps, items))
    path = ge.ask("CreateScenario", level=level, name="a", prefab=prefab, info={}, json=True)["result"]
    return ge.ask("LoadScenario", path=path)
