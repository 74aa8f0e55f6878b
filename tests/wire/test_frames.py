"""Bytes on the socket, good and bad."""

import contextlib
import math
import random
import struct

import msgpack
import pytest

from support.process import get_json, wait_until


@pytest.fixture
def mock(serve):
    return serve("--start", "two_cars", "--clock", "stepped")


def test_replies_are_encoded_as_the_game_does_it(serve):
    ge = serve().raw()
    ge.send("GetCurrentVehicles")
    assert ge.receive_bytes() == b"\x83\xa4type\xc4\x12GetCurrentVehicles\xa6result\x90\xa3_id\xcb" + bytes(8)
    assert ge.ask("GetCurrentScenario") == {"bngValueError": b"No scenario loaded.", "_id": 1}
    assert ge.ask(None) == {"bngError": b"Got message without message type.", "_id": 2}
    assert ge.ask("Pause", _id=None) == {"type": b"Paused"}


def test_each_connection_has_its_own_dialect_and_a_silent_one_inherits(serve):
    mock = serve()
    old, new = mock.raw(), mock.raw()
    assert new.ask("Hello", protocolVersion="v1.27")["protocolVersion"] == b"v1.27"
    assert old.ask("Hello", protocolVersion="v1.21")["protocolVersion"] == b"v1.21"
    assert [client.ask("GetCurrentVehicles")["result"] for client in (new, old, mock.raw())] == [[], {}, {}]


def test_the_oldest_framing_gets_text_and_integers(mock):
    ge = mock.raw(ascii_lengths=True)
    assert ge.ask("Hello", _id=None, protocolVersion="v1.19") == {"type": "Hello", "protocolVersion": "v1.19"}
    port = ge.ask("StartVehicleConnection", vid="ego")["result"]
    assert type(port) is int
    assert mock.raw(port, ascii_lengths=True).ask("Hello")["protocolVersion"] == "v1.19"


def test_an_insisted_protocol_turns_other_clients_away(serve):
    mock = serve("--protocol", "v1.22")
    with pytest.raises(Exception, match="Mismatching BeamNGpy protocol versions"):
        mock.open()
    assert mock.raw(ascii_lengths=True).ask("Hello")["bngError"].startswith("Unsupported client version.")


def test_frames_may_be_split_and_merged_and_some_get_no_reply(mock):
    ge = mock.raw()
    for byte in ge.request("Pause"):
        ge.socket.sendall(bytes([byte]))
    ge.socket.sendall(ge.request("Step", count=3, ack=False) + ge.request("HideHUD") + ge.request("Resume"))
    ge.socket.shutdown(1)
    assert list(iter(ge.receive, None)) == [{"type": b"Paused", "_id": 0}, {"type": b"Resumed", "_id": 3}]


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("Frobnicate", "no known request type"), ("OpenShmem", "not served"), ("Control", "a vehicle's port")],
)
def test_what_is_not_served_says_so(mock, kind, reason):
    error = mock.raw().ask(kind)["bngError"].decode()
    assert error.startswith("The request was not handled by BeamNG.tech.") and reason in error and kind in error
    assert reason in mock.notices()[0]["message"]


BAD_FIELDS = [
    ("Step", {"ack": True}, "count"),
    ("Step", {"count": 0, "ack": True}, "count"),
    ("Step", {"count": 1.5, "ack": True}, "count"),
    ("Step", {"count": 10**12, "ack": True}, "count"),
    ("FPSLimit", {"fps": 0}, "fps"),
    ("SetGravity", {"gravity": math.nan}, "gravity"),
    ("Teleport", {"vehicle": "ego", "pos": [0, math.inf, 0]}, "pos"),
    ("Teleport", {"vehicle": "ego", "pos": [0, 1]}, "pos"),
    ("Teleport", {"vehicle": "ego", "pos": [0, 1e300, 0]}, "pos"),
    ("Teleport", {"vehicle": "ego", "pos": [9, 9, 100], "rot": [0, 0, 0, 0]}, "rot"),
    ("SpawnVehicle", {"name": "x", "pos": [0, 0, 0]}, "model"),
    ("SpawnVehicle", {"name": "x", "model": "etki", "pos": [0, 0, 0], "color": "nan 0 0 1"}, "color"),
    ("LoadScenario", {"path": 7}, "path"),
    ("Control", {"throttle": 1, "steering": "left"}, "steering"),
    ("Control", {"throttle": 1, "brake": math.nan}, "brake"),
    ("SensorRequest", {"sensors": {"a": {}}}, "sensors.a.type"),
]


def test_a_bad_field_is_named_and_changes_nothing(mock):
    ge = mock.raw()
    ego = mock.raw_vehicle(ge, "ego")
    before = ego.state()
    for kind, fields, field in BAD_FIELDS:
        error = (ego if kind in ("Control", "SensorRequest") else ge).ask(kind, **fields)["bngError"].decode()
        assert error.startswith(kind) and f"'{field}" in error, error
    ge.ask("Step", count=60, ack=True)
    assert ego.state() == {key: pytest.approx(value) for key, value in (before | {"time": 1}).items()}


@pytest.mark.parametrize(
    "payload", [b"", b"\xc1", b"\x01", b"\x80\x00", b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff"], ids=len
)
def test_a_malformed_payload_gets_an_error_and_the_connection_lives(mock, payload):
    ge = mock.raw()
    ge.socket.sendall(ge.frame(payload))
    assert list(ge.receive()) == ["bngError"]
    assert ge.ask("Pause")["type"] == b"Paused"


@pytest.mark.parametrize(
    ("start", "cause"),
    [(struct.pack(">I", 2**26 + 1) + bytes(100_000), "over the limit"), (b"GET / HTTP/1.1\r\n\r\n", "This is HTTP")],
    ids=["large", "http"],
)
def test_an_oversized_frame_costs_only_its_connection(mock, start, cause):
    bystander, ge = mock.raw(), mock.raw()
    ge.socket.sendall(start)
    assert cause in ge.receive()["bngError"].decode()
    assert ge.receive() is None
    assert bystander.ask("Pause")["type"] == b"Paused"
    wait_until(lambda: cause in mock.log())


def test_corrupted_requests_each_get_one_reply(mock):
    ge, dice = mock.raw(), random.Random(1)
    good = [msgpack.packb({"type": kind, "_id": 1} | fields) for kind, fields, _ in BAD_FIELDS if kind != "Step"]
    for _ in range(3000):
        payload = bytearray(dice.choice(good))
        payload[dice.randrange(len(payload))] = dice.randrange(256)
        ge.socket.sendall(ge.frame(payload))
        assert ge.receive()
    assert ge.ask("Pause", _id=7) == {"type": b"Paused", "_id": 7}


def test_a_client_that_never_reads_is_dropped_and_holds_nobody_up(mock):
    ge = mock.raw()
    deaf = mock.raw_vehicle(ge, "ego")
    request = deaf.request("SensorRequest", sensors={str(name): {"type": "Electrics"} for name in range(200)})
    with contextlib.suppress(ConnectionError):
        deaf.socket.sendall(request * 400)
    assert ge.ask("Pause")["type"] == b"Paused"
    wait_until(lambda: "does not read its replies" in mock.log())
    assert get_json(mock.admin_port, "/health")["status"] == "ready"


def test_a_clients_text_cannot_forge_a_log_line(serve):
    mock = serve("--log", "debug")
    mock.raw().ask("x\nERROR forged \x1b[31m")
    wait_until(lambda: mock.log().count("forged") >= 2)
    assert "\nERROR" not in mock.log() and "\x1b" not in mock.log()


def test_a_failure_that_nobody_awaits_is_a_notice_and_does_not_shift_an_old_clients_replies(mock):
    ge = mock.raw(ascii_lengths=True)
    ge.send("Step", count=30.5, ack=False)
    assert ge.ask("Pause")["type"] == "Paused"
    (notice,) = mock.notices()
    assert notice["kind"] == "unseen" and "'count'" in notice["message"]
