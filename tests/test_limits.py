"""Past each limit comes a refusal that names it, from a process that may take no more than 1 GB."""

import contextlib
import gzip
import resource
import socket
import struct
import subprocess
import time

import msgpack
import pytest
import zstandard
from PIL import Image

from support.process import BINARY, Mock, environment, run, wait_until

MIB = 1 << 20
CAPPED = ["prlimit", f"--data={10**9}", BINARY]


@pytest.fixture
def capped():
    with Mock([*CAPPED, "--port", 0, "--start", "two_cars", "--clock", "stepped"]) as mock:
        yield mock
        assert mock.raw().ask("Pause")["type"] == b"Paused" and "panicked" not in mock.log()


def error_of(reply):
    return (reply.get("bngError") or reply["bngValueError"]).decode()


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def road(length_m):
    return [{"x": 0, "y": 0, "width": 8}, {"x": length_m, "y": 0, "width": 8}]


GROUND = {"DOI": 1, "margin": 1}
TOO_MUCH = [
    ("", "Echo", {"data": nested(64)}, "64 deep"),
    ("", "Echo", {"data": lambda: [None] * 60_000_000}, "4000000 values"),
    ("", "Echo", {"data": [float("nan")]}, "finite"),
    ("", "SpawnVehicle", {"name": "a" * 4097, "model": "etk800", "pos": [0, 0, 0]}, "4096 bytes"),
    ("", "Step", {"count": 1_000_001, "ack": True}, "1000000"),
    ("", "FPSLimit", {"fps": 10_001}, "10000"),
    ("", "SetPhysicsDeterministic", {"speedFactor": 101}, "100"),
    ("", "SetGravity", {"gravity": 1001}, "1000"),
    ("", "Teleport", {"vehicle": "ego", "pos": [1.1e7, 0, 0]}, "pos"),
    ("", "SpawnTraffic", {"max_amount": 4097}, "4096"),
    ("", "OpenCamera", {"name": "a", "size": [8193, 1]}, "8192"),
    ("", "OpenCamera", {"name": "a", "size": [8192, 8192]}, "36000000"),
    ("", "OpenLidar", {"name": "a", "vRes": 4097}, "4096"),
    ("", "OpenUltrasonic", {"name": "a", "size": [2000, 2000]}, "3200000"),
    ("", "OpenRadar", {"name": "a", "range_bins": 2000, "azimuth_bins": 2000}, "1000000"),
    ("", "PeaksAndRoadImport", GROUND | {"peaks": [{"x": 0, "y": 0, "z": 0}] * 1001, "roads": []}, "1000"),
    ("", "PeaksAndRoadImport", GROUND | {"peaks": [{"x": 0, "y": 0, "z": 0}], "roads": [road(2.1e6)]}, "2000 km"),
    ("", "ImportHeightmap", {"w": 8193, "h": 1, "zMin": 0, "zMax": 1}, "8192"),
    ("", "ChangeSetting", {"key": "a", "value": "a" * 16384}, "16384"),
    ("", "QueueLuaCommandGE", {"chunk": "while true do end"}, "budget"),
    ("", "QueueLuaCommandGE", {"chunk": "local a = ('a'):rep(2^10):rep(2^16) local b, c = a .. 1, a .. 2"}, "memory"),
    ("ego", "SetVelocity", {"velocity": 1001}, "1000"),
    ("ego", "SensorRequest", {"sensors": {str(name): {"type": "State"} for name in range(257)}}, "256"),
    ("ego", "SetAiLine", {"line": [{"pos": [0, 0, 0]}, {"pos": [1.1e6, 0, 0]}]}, "1000 km"),
    ("ego", "DriveUsingPath", {"wpTargetList": ["a"] * 2001}, "2000"),
    ("ego", "StartVSLLogging", {"data": {"filepath": "a.csv", "signals": ["rpm"] * 1025}}, "1024"),
    ("ego", "StartRecording", {"quantities": [{"name": "node_info"}] * 65}, "64"),
]


@pytest.mark.parametrize(("vehicle", "kind", "fields", "limit"), TOO_MUCH, ids=[f"{it[1]}-{it[3]}" for it in TOO_MUCH])
def test_one_request(capped, vehicle, kind, fields, limit):
    client = capped.raw_vehicle(capped.raw(), vehicle) if vehicle else capped.raw()
    assert limit in error_of(client.ask(kind, **{key: it() if callable(it) else it for key, it in fields.items()}))


def spot(number):
    return [20 + number % 64 * 8, number // 64 * 8, 100]


@pytest.mark.parametrize(
    ("kind", "fields", "limit", "at_start"),
    [
        ("SpawnVehicle", lambda number: {"model": "etk800", "pos": spot(number), "safe_spawn": False}, 4096, 2),
        ("OpenCamera", lambda _: {"size": [1920, 1080]}, 1024, 0),
        ("OpenGPS", lambda _: {"vid": "ego"}, 1024, 0),
        ("ChangeSetting", lambda number: {"key": str(number), "value": "a" * 16000}, 4096, 0),
    ],
    ids=["vehicles", "cameras", "gps", "settings"],
)
def test_one_too_many(capped, kind, fields, limit, at_start):
    ge = capped.raw()
    *served, refused = (ge.ask(kind, name=f"n{number}", **fields(number)) for number in range(limit - at_start + 1))
    assert all("type" in reply for reply in served) and str(limit) in error_of(refused)
    assert ge.ask("Step", count=2, ack=True)["type"] == b"Stepped"


def test_connections(capped):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    clients = []
    for _ in range(8192):
        clients.append(capped.raw())
        assert clients[-1].ask("Pause")["type"] == b"Paused"
    assert "8192 connections are open" in error_of(capped.raw().ask("Pause"))
    assert "8192 connections" in capped.notices()[0]["message"]
    for client in clients[:9]:
        client.close()
    wait_until(lambda: "type" in capped.raw().ask("Pause"))


def test_frames_that_never_end_make_room_for_newer_ones(capped):
    clients, start = [capped.raw() for _ in range(20)], struct.pack(">I", 64 * MIB) + bytes(60 * MIB)
    for client in clients:
        client.socket.sendall(start)
    assert capped.raw().ask("Pause", filler=bytes(60 * MIB))["type"] == b"Paused"
    assert all("arriving at once" in error_of(client.receive()) for client in clients[:17])
    clients[17].socket.sendall(bytes(4 * MIB))
    assert "arriving" not in error_of(clients[17].receive())


def test_a_connection_does_not_keep_the_room_of_its_largest_frame(capped):
    for _ in range(20):
        assert capped.raw().ask("Pause", filler=bytes(60 * MIB))["type"] == b"Paused"


def test_small_frames_of_many_values_are_not_all_unpacked_at_once(capped):
    stepper, clients = capped.raw(), [capped.raw() for _ in range(12)]
    request = stepper.request("Pause", filler=[None] * 3_900_000)
    stepper.send("Step", count=300_000, ack=True)
    for client in clients:
        client.socket.sendall(request)
    assert [client.receive()["type"] for client in clients] == [b"Paused"] * 12


def test_many_clients_that_each_leave_a_little_unread(capped):
    request = capped.raw().request("Echo", data=bytes(10 * MIB))
    for _ in range(16):
        with contextlib.suppress(ConnectionError):
            capped.raw().socket.sendall(request * 9)
    assert "does not read its replies" in capped.log()


def leave_unread(mock, client, size_mib):
    """Returns when all have been served."""
    client.socket.sendall(client.request("Echo", data=bytes(MIB)) * size_mib)
    client.send("SetGravity", gravity=-(mark := client.socket.getsockname()[1] / 1000))
    with mock.raw() as ge:
        wait_until(lambda: ge.ask("GetGravity")["gravity"] == pytest.approx(-mark))


def test_a_client_that_reads_outlives_those_that_do_not(capped):
    for _ in range(6):
        leave_unread(capped, capped.raw(), 48)
    assert "does not read" not in capped.log()
    assert len(capped.raw().ask("Echo", data=bytes(60 * MIB))["data"]) == 60 * MIB
    wait_until(lambda: "does not read" in capped.log())


@pytest.mark.parametrize("is_delayed", [False, True])
def test_a_client_in_the_middle_of_a_large_reply_outlives_those_that_read_nothing(capped, is_delayed):
    reader, others = capped.raw(), [capped.raw() for _ in range(7)]
    if is_delayed:
        capped.rule({"type": "Echo"}, times=1, delay_ms=1)
    reader.send("Echo", data=bytes(60 * MIB))
    left = struct.unpack(">I", reader.input.read(4))[0]
    for client in others:
        leave_unread(capped, client, 50)
        left -= len(reader.input.read(7 * MIB))
    assert len(reader.input.read(left)) == left and "does not read" in capped.log()


def test_a_client_that_has_closed_its_end_may_read_for_as_long_as_it_takes(capped):
    (client := capped.raw()).send("Echo", data=bytes(60 * MIB))
    client.socket.shutdown(socket.SHUT_WR)
    left = struct.unpack(">I", client.input.read(4))[0]
    for _ in range(6):
        left -= len(client.input.read(7 * MIB))
        time.sleep(1)
    assert len(client.input.read(left)) == left


def test_a_step_ends_with_its_client_however_much_that_has_sent_since(serve):
    mock = serve("--start", "two_cars", "--clock", "paced")
    with mock.raw() as ge:
        ge.ask("Pause")
        ge.send("Step", count=100_000, ack=True)
        ge.socket.sendall(ge.request("GameStateRequest") * 1000)
    assert mock.raw().ask("Pause")["type"] == b"Paused"


def test_clients_that_close_their_end_and_never_read(capped):
    for _ in range(14):
        leave_unread(capped, client := capped.raw(), 110)
        client.socket.shutdown(socket.SHUT_WR)


def test_a_connection_does_not_keep_the_room_of_its_longest_backlog(capped):
    for _ in range(32):
        leave_unread(capped, client := capped.raw(), 20)
        assert [len(client.receive()["data"]) for _ in range(20)] == [MIB] * 20


DEEP_TOML = (".".join("a" * 79) + " = {") * 78 + "b = 1" + "}" * 78
DATA_FILES = [
    ("vehicles/deep.toml", lambda: f"format = 1\n[base]\n{DEEP_TOML}", "deep.toml:3: values may be nested at most 64"),
    ("levels/large.toml", lambda: "format = 1\n" + "#" * 4 * MIB, "at most 4194304 bytes"),
    ("levels/dense.toml", lambda: "format = 1\na = [" + "0," * (2 * MIB - 9) + "]", "unknown field `a`"),
    ("lua/ge/large.lua", lambda: "-" * (4 * MIB + 1), "at most 4194304 bytes"),
    ("lua/ge/slow.lua", lambda: "if a then " + "elseif a then " * 200_000 + "end", "budget"),
]


@pytest.mark.parametrize(("name", "make", "limit"), DATA_FILES, ids=[file[0] for file in DATA_FILES])
def test_an_uploaded_data_file(capped, name, make, limit):
    assert limit in str(capped.api(f"PUT /scenarios/{name}", make().encode(), status=400))


@pytest.mark.parametrize(
    ("text", "limit"), [(DEEP_TOML, "128 deep"), ("#" * 4 * MIB, "4194304")], ids=["deep", "large"]
)
def test_a_rules_file(tmp_path, text, limit):
    (rules := tmp_path / "a.toml").write_text(f"[[rules]]\n[rules.then.reply]\n{text}")
    result = run("--port", 0, "--rules", rules, "--", "true")
    assert result.returncode == 2 and limit in result.stderr


def gzipped(start, filler, size_mib):
    """Members follow each other, so one is packed for all."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * size_mib


def tcap(*parts):
    return b"TCAP\r\n\x1a\x01" + b"".join(zstandard.compress(part) * count for part, count in parts)


def record(**fields):
    return struct.pack(">I", len(packed := msgpack.packb(fields))) + packed


HEADER = record(kind="header", requests=True, replies=True), 1
MEMORY = record(kind="memory", time=0, connection=1, sensor="a", segment="b", offset=0, bytes=bytes(MIB))
GAME = b'TECH RESPONSE v1 COMPLETE\n0\nGE\n{"a":'
BOMBS = [
    ("replay", "line.log.gz", lambda: gzipped(GAME + b'"', b"a", 4000), "over 536870912 bytes long"),
    ("replay", "values.log.gz", lambda: gzipped(GAME + b"[", b"0,", 100) + gzip.compress(b"]}\n"), "too many values"),
    ("replay", "client.txt.gz", lambda: gzipped(b"Sending {", b"a", 4000), "over 536870912 bytes long"),
    ("replay", "record.tcap", lambda: tcap(HEADER, (b"\xff" * MIB, 4200)), "too long"),
    ("replay", "memory.tcap", lambda: tcap(HEADER, (MEMORY, 4000)), "shared memory wait"),
    ("play", "bytes.csv.gz", lambda: gzipped(b"time,brake\n", b"0,1\n", 4000), "at most 268435456 bytes"),
    ("play", "rows.csv.gz", lambda: gzipped(b"time,brake\n", b"0,1\n", 250), "at most 1000000 rows"),
    ("play", "cells.csv.gz", lambda: gzipped(b"time,brake\n", b",", 250), "over 1048576 bytes long"),
    ("view", "text.json.gz", lambda: gzipped(b'{"frames": ["', b"a", 4000), "over 67108864 bytes long"),
]


@pytest.mark.parametrize(("command", "name", "make", "limit"), BOMBS, ids=[bomb[1] for bomb in BOMBS])
def test_a_small_file_that_unpacks_to_gigabytes(tmp_path, command, name, make, limit):
    assert (tmp_path / name).write_bytes(make()) < 5 * MIB
    variables = environment(BEAMNG_MOCK_PORT=0, BEAMNG_MOCK_ADMIN_PORT=0)
    result = subprocess.run([*CAPPED, command, tmp_path / name], env=variables, capture_output=True, text=True)
    assert result.returncode == 2 and name in result.stderr and limit in result.stderr, result.stderr


def test_images_and_attachments_without_end(capped, tmp_path):
    Image.new("1", (40_000, 40_000)).save(tmp_path / "a.png")
    capped.api("PUT /files/a.png", (tmp_path / "a.png").read_bytes())
    reply = capped.raw().ask("TerrainAndRoadImport", pngPath="a.png", zMax=1, roads=[], **GROUND)
    assert "too large" in error_of(reply)
    (tmp_path / "a.pcd").symlink_to("/dev/zero")
    polls = ['"PollCamera", "data": {"colour": "a.png"}', '"PollRadar", "data": "a.pcd"']
    (tmp_path / "a.log").write_text(
        "TECH RESPONSE v1 COMPLETE" + "".join(f'\n0\nGE\n{{"type": {it}}}\n' for it in polls)
    )
    log = subprocess.run([*CAPPED, "capture", "info", tmp_path / "a.log"], capture_output=True, text=True).stderr
    assert "too large" in log and "not a plain file" in log
