"""The server's declared request types, and the types that a client's source names."""

import ast
import collections
import re
from pathlib import Path
from typing import NamedTuple

from support.process import ROOT


class Row(NamedTuple):
    # A name such as `Step?ack` is the row for the requests that have that field.
    name: str
    port: str
    protocols: str
    purpose: str
    support: str
    keys: str
    reason: str

    def is_sent_under(self, protocol):
        """Whether the declaration says that clients of a protocol such as `v1.22` send the request."""
        minors = [int(minor) for minor in re.findall(r"v1\.(\d+)", self.protocols)]
        return bool(minors) and minors[0] <= int(protocol.removeprefix("v1.")) <= minors[-1]


def read_rows():
    """The rows of docs/coverage.md, which a Rust test keeps equal to the declarations."""
    for line in (ROOT / "docs/coverage.md").read_text().splitlines():
        if line.startswith("| `"):
            request, *cells = (cell.strip() for cell in line.strip("|").split("|"))
            yield Row("?".join(re.findall(r"`(\w+)`", request)), *cells)


ROWS = list(read_rows())
SUPPORT = {row.name: row.support for row in ROWS}
KNOWN_TYPES = {name.split("?")[0] for name in SUPPORT}
KEYS = collections.defaultdict(set)
for row in ROWS:
    KEYS[row.name.split("?")[0]].update(re.findall(r"\w+", row.keys))
SENDERS = re.compile(r"send_(recv|ack)_|_?message$|_send_sensor_request$|_set_sensor$")
# These are the types of polled sensors, and of what the client makes of a reading.
SENSORS = {"Camera", "Damage", "Electrics", "GForces", "IMU", "Lidar", "State", "Timer"}


def row_of(request):
    kind = request.get("type")
    names = [f"{kind}?{key}" for key, value in request.items() if value is not None and value is not False]
    return next((name for name in names if name in SUPPORT), str(kind))


def request_types(package):
    """Those that a release's source names: as a `type`, or first in a call that sends."""
    named = []
    for node in (node for file in Path(package).rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Call):
            function = getattr(node.func, "attr", getattr(node.func, "id", ""))
            named += node.args[:1] * bool(SENDERS.match(function))
            if function == "dict" or SENDERS.match(function):
                named += [keyword.value for keyword in node.keywords if keyword.arg == "type"]
        elif isinstance(node, ast.Dict):
            named += [it for key, it in zip(node.keys, node.values, strict=True) if getattr(key, "value", 0) == "type"]
        elif isinstance(node, ast.Assign) and getattr(getattr(node.targets[0], "slice", 0), "value", 0) == "type":
            named.append(node.value)
    texts = {it.value for it in named if isinstance(it, ast.Constant) and isinstance(it.value, str)}
    return {text for text in texts if re.fullmatch(r"[A-Z]\w+", text)} - SENSORS


def types_declared_for(protocol):
    return {row.name.split("?")[0] for row in ROWS if row.is_sent_under(protocol)}
