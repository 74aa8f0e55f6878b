"""Rules, the journal and the HTTP API."""

import contextlib
import socket

import pytest

from support.limits import MIB, http_head
from support.process import HOST


def stub(size):
    return {"when": {"type": "Nothing"}, "then": {"error": "a" * size}}


def regexes(text, count=1):
    return {"when": {"fields": {"data": [{"$regex": text}] * count}}, "then": {"error": "fits"}}


REFUSED_RULES = [
    ({"rules": [stub(1)] * 1001}, "at most 1000"),
    ({"then": {"delay_ms": 3_600_001}}, "3600000"),
    (regexes("(?:a{999}){999}"), "65536 bytes"),
    (regexes("()" * 511), "256 bytes"),
    (regexes("a{1500}", 40_000), "1000 regular expressions"),
]


@pytest.mark.parametrize(("body", "limit"), REFUSED_RULES, ids=[limit for _, limit in REFUSED_RULES])
def test_a_rule(capped, body, limit):
    assert limit in capped.api("POST /rules", body, 400)["error"]


def test_the_size_of_all_rules(capped):
    for _ in range(16):
        capped.api("POST /rules", stub(1_000_000))
    assert "16777216 bytes" in capped.api("POST /rules", stub(1_000_000), 400)["error"]


def test_the_values_of_all_rules(capped):
    rule = {"when": {"fields": {"a": [{"": 0}] * 90_000}}, "then": {"drop": True}}
    capped.api("POST /rules", {"then": {"error": ",[{\\" * 200_000}, "when": {"type": "Nothing"}})
    for _ in range(2):
        capped.api("POST /rules", rule)
    assert "500000 values" in capped.api("POST /rules", rule, 400)["error"]


def test_the_regular_expressions_of_all_rules(capped):
    capped.api("POST /rules", regexes("(a|b{1500})", 1000))
    assert capped.raw().ask("Echo", data=["a"] * 1000)["bngError"] == b"fits"
    assert "1000 regular expressions" in capped.api("POST /rules", regexes("a"), 400)["error"]


def test_what_a_patch_adds(capped):
    capped.rule({"type": "Echo"}, patch={"set": {"data.*": "a" * 500_000}})
    sizes = [len(item) for item in capped.raw().ask("Echo", data=["b"] * 100_000)["data"]]
    assert sizes == [500_000] * 135 + [1] * 99_865
    assert "64 MiB" in capped.notices()[0]["message"]


def test_replies_that_are_kept_for_stale(capped):
    capped.rule({"type": "Echo", "from_nth": 10**6}, stale=True)
    client = capped.raw()
    for number in range(250):
        assert client.ask("Echo", data=[number, bytes(4 * MIB)])["data"][0] == number


def test_the_number_of_replies_that_are_kept_for_stale(capped):
    capped.rule({"type": "GetGravity", "from_nth": 258}, stale=True)
    ge = capped.raw()
    (then,) = {ge.ask("GetGravity", key=number)["gravity"] for number in range(257)}
    ge.ask("SetGravity", gravity=-2)
    assert [ge.ask("GetGravity", key=number)["gravity"] for number in (1, 0)] == [then, -2]


def test_the_depth_of_an_upload(capped):
    capped.api("PUT /files" + "/a" * 16, b"a")
    assert "at most 16 names" in capped.api("PUT /files" + "/b" * 17, b"a", 400)["error"]


def test_the_journal(capped):
    client = capped.raw()
    for _ in range(1200):
        client.ask("Pause", filler=bytes(MIB - 1000))
    journal = capped.api("GET /journal")
    assert (len(journal["entries"]), journal["dropped"]) == (8, 1192)


def test_snapshots(capped):
    for number in range(32):
        capped.api(f"PUT /snapshots/n{number}")
    assert "32 snapshots" in capped.api("PUT /snapshots/more", status=409)["error"]


def answer_to_endless_body(mock, request):
    """Sends until the server answers."""
    with socket.create_connection((HOST, mock.admin_port), timeout=60) as connection:
        connection.sendall(http_head(request, 1 << 40))
        with contextlib.suppress(ConnectionError):
            while True:
                connection.sendall(b" " * MIB)
        return connection.recv(1000).decode()


@pytest.mark.parametrize(("request_line", "limit"), [("POST /rules", MIB), ("PUT /captures/a", 1024 * MIB)])
def test_a_body(capped, request_line, limit):
    answer = answer_to_endless_body(capped, request_line)
    assert answer.startswith("HTTP/1.1 413") and f"{limit} bytes" in answer


def test_an_upload_that_is_replaced_leaves_its_room(capped):
    for _ in range(2):
        assert capped.api("PUT /captures/a", bytes(520 * MIB))["files"] == [{"path": "a", "bytes": 520 * MIB}]


def test_the_number_of_uploads(serve_capped, tmp_path):
    mock = serve_capped(TMPDIR=tmp_path)
    mock.api("PUT /captures/first", b"a")
    # Each upload is answered with a list of all, so the rest are put beside it.
    (first,) = tmp_path.glob("*/captures/first")
    for number in range(9998):
        first.with_name(str(number)).touch()
    assert len(mock.api("PUT /captures/last", b"a")["files"]) == 10_000
    assert "10000 uploads" in mock.api("PUT /captures/more", b"a", 413)["error"]


def test_a_body_that_stalls_lets_the_next_upload_in(capped):
    with socket.create_connection((HOST, capped.admin_port), timeout=60) as connection:
        connection.sendall(http_head("PUT /captures/a", 9) + b"a")
        assert connection.recv(12) == b"HTTP/1.1 408"
        assert capped.api("PUT /captures/b", b"b")["files"] == [{"path": "b", "bytes": 1}]


def test_headers(capped):
    capped.api("GET /health", headers={"Cookie": "a" * 60_000})
    with socket.create_connection((HOST, capped.admin_port), timeout=30) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nCookie: " + b"a" * 70_000)
        assert connection.recv(12) == b"HTTP/1.1 431"
