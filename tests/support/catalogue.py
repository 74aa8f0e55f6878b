"""The server's catalogue of request types, and the types that a client's source names."""

import ast
import collections
import re
from pathlib import Path

from support.process import ROOT

ROWS = [
    line.split()
    for line in (ROOT / "crates/tcom-protocol/src/catalogue.txt").read_text().splitlines()
    if line and not line.startswith("#")
]
# A name such as `Step?ack` is the row for the requests that have that field.
SUPPORT = {row[0]: row[2] for row in ROWS}
KNOWN_TYPES = {name.split("?")[0] for name in SUPPORT}
KEYS = collections.defaultdict(set)
for kind, *keys in map(str.split, (ROOT / "crates/tcom-protocol/src/keys.txt").read_text().splitlines()):
    KEYS[kind].update(key.rstrip("?") for key in keys)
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
