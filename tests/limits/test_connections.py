"""Connections, frames and unread replies."""

import contextlib
import json
import random
import re
import resource
import socket
import struct
import subprocess
import time
from http.client import HTTPConnection

import pytest

from support.limits import CAPPED, MIB, error_of, http_head
from support.process import HOST, environment, running, wait_until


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
    capped.wait_for_log("does not read its replies")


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
    capped.wait_for_log("does not read")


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
    assert len(reader.input.read(left)) == left
    capped.wait_for_log("does not read")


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


def test_a_frame(capped):
    (client := capped.raw()).socket.sendall(struct.pack(">I", 64 * MIB + 1))
    assert str(64 * MIB) in error_of(client.receive()) and client.receive() is None


def test_requests_that_a_game_never_answers(serve, serve_capped):
    (game := serve()).rule({"type": "Echo"}, drop=True)
    client = serve_capped("proxy", "--to", f"{HOST}:{game.port}").raw()
    client.socket.sendall(client.request("Echo", data=bytes(100_000)) * 12_000)
    assert client.ask("Pause") == {"type": b"Paused", "_id": 1}


def test_recorded_timing_holds_back_only_so_many_replies(serve_capped, tmp_path):
    hours_apart = "".join(f'\n{3600 * hour}\nGE\n{{"type": "Echo", "data": {hour}}}\n' for hour in range(20))
    (tmp_path / "a.log").write_text("TECH RESPONSE v1 COMPLETE" + hours_apart.replace("\n\n", "\n"))
    ge = serve_capped("replay", tmp_path / "a.log", "--timing", "recorded", "--on-miss", "sim").raw()
    ge.socket.sendall(b"".join(ge.request("Echo") for _ in range(20)))
    assert [ge.receive()["data"] for _ in range(4)] == [0, 1, 2, 3]


def test_an_unread_log_does_not_stop_the_server(serve):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running([*CAPPED, "--port", "0", "--log", "debug"], env=environment(), **pipes) as process:
        ge = serve().raw(re.search(r":(\d+)", process.stdout.readline())[1])
        assert all(ge.ask("Pause")["type"] == b"Paused" for _ in range(10_000))
    assert process.returncode == 0


def test_a_recording_of_more_than_fits_in_memory(serve_capped, tmp_path):
    client = serve_capped("--record", tmp_path / "a.tcap").raw()
    # Unlike zeros, this is packed more slowly than it arrives.
    data = random.Random(0).randbytes(15 * MIB).hex().encode()
    for _ in range(24):
        assert client.ask("Echo", data=data)["data"] == data
    (tmp_path / "a.tcap").unlink()


def test_forgotten_http_connections_make_room(capped):
    with contextlib.ExitStack() as stack:
        busy, forgotten = stack.enter_context(contextlib.closing(HTTPConnection(HOST, capped.admin_port))), []
        for number in range(1000):
            forgotten.append(stack.enter_context(socket.create_connection((HOST, capped.admin_port), timeout=30)))
            forgotten[-1].sendall(http_head("POST /rules", MIB) + b" " * (MIB - 1))
            if number % 50 == 0:
                # A new connection is taken only after all those before it.
                capped.api("GET /health")
                busy.request("GET", "/health")
                assert json.load(busy.getresponse())["status"] == "ready"
        forgotten[-1].sendall(b" ")
        assert forgotten[-1].recv(12) == b"HTTP/1.1 400"
        assert [connection.recv(12) for connection in forgotten[:700]] == [b""] * 700


def test_an_http_request_that_is_being_served_outlasts_idle_connections(serve_capped):
    mock = serve_capped("--start", "two_cars", "--clock", "paced")
    paused_at_s = mock.api("POST /pause")["time"]
    with contextlib.ExitStack() as stack:
        stepping = socket.create_connection((HOST, mock.admin_port), 30)
        stack.enter_context(stepping).sendall(http_head("POST /step", len(body := b'{"count": 240}')) + body)
        wait_until(lambda: mock.api("GET /state")["time"] > paused_at_s)
        for _ in range(300):
            stack.enter_context(socket.create_connection((HOST, mock.admin_port), 30))
        assert stepping.recv(12) == b"HTTP/1.1 200"
        assert mock.api("GET /state")["time"] == pytest.approx(paused_at_s + 4)
