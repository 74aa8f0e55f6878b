"""Wears one server down while a well-behaved client drives. It fails if anything grows, or that client waits."""

import contextlib
import socket
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from beamngpy import Scenario
from measuring import Effort, resident_mb, server, timed

from support.drives import car
from support.process import HOST, wait_until
from support.raw import RawClient

MOST_GROWTH_MB = 5
MOST_WAIT_S = 0.5


def descriptors(mock):
    """Each socket and each port takes one."""
    return len(list(Path(f"/proc/{mock.process.pid}/fd").iterdir()))


def dial(mock, ge=None):
    """The game engine, or through it the car."""
    return RawClient(HOST, int(ge.ask("StartVehicleConnection", vid="ego")["result"]) if ge else mock.port)


def cycles(mock, count):
    """As a test suite does it. Each cycle has to end where the first did."""
    with mock.open() as bng:
        scenario = Scenario("west_coast_usa", "soak")
        scenario.add_vehicle(car(), pos=(-717, 101, 118))
        scenario.make(bng)
    ends = set()
    for _ in range(count):
        with dial(mock) as ge:
            ge.ask("LoadScenario", path=scenario.path)
            ge.ask("StartScenario")
            with dial(mock, ge) as ego:
                ego.ask("Control", throttle=1)
                ge.ask("OpenLidar", name="it", vid="ego", vRes=2, density=10_000)
                ge.ask("QueueLuaCommandGE", chunk="kept = {}")
                ge.ask("Step", count=10, ack=True)
                ge.ask("PollLidar", name="it")
                ends.add(tuple(ego.state()["pos"]))
                assert ge.ask("Quit")["type"] == b"Quit" and ge.receive() is None
    assert len(ends) == 1


def crowd(mock, count):
    together = threading.Barrier(200)

    def talk(number):
        with dial(mock) as ge, dial(mock, ge) as ego:
            together.wait()
            for _ in range(count):
                assert ge.ask("Echo", data=number)["data"] == number and ego.state()["pos"]

    with ThreadPoolExecutor(200) as clients:
        list(clients.map(talk, range(200)))


def vanishing(mock, count):
    """In the middle of a frame, and every other one by a reset."""
    for number in range(count):
        with dial(mock) as client:
            client.ask("GetGravity")
            client.socket.sendall(client.request("Echo", data=bytes(200_000))[: 1 + number * 997 % 199_000])
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", number % 2, 0))


def dripping(mock, seconds):
    """A byte a second, and then the rest."""
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(dial(mock)) for _ in range(200)]
        request = clients[0].request("Echo", data="a" * 99)
        for part in [*(request[second : second + 1] for second in range(seconds)), request[seconds:]]:
            for client in clients:
                client.socket.sendall(part)
            time.sleep(len(part) == 1)
        assert all(client.receive()["data"] == b"a" * 99 for client in clients)


def deaf(mock, count):
    """Each asks for more than the server keeps for it."""

    def flood(_):
        with dial(mock) as client, contextlib.suppress(ConnectionError):
            # The server reads on for a while after it has dropped a client.
            for _ in range(200):
                client.socket.sendall(client.request("Echo", data=bytes(20_000)) * 50)

    with ThreadPoolExecutor(4) as clients:
        before = mock.log().count("does not read")
        list(clients.map(flood, range(count)))
    wait_until(lambda: mock.log().count("does not read") == before + count)


def longest_wait_s(mock, trial, count):
    """That of a client which steps and polls all the while."""
    with dial(mock) as ge, dial(mock, ge) as ego, ThreadPoolExecutor(1) as other:
        working, waits_s = other.submit(trial, mock, count), []
        while not waits_s or not working.done():
            waits_s.append(timed(lambda: (ge.ask("Step", count=1, ack=True), ego.state())))
            time.sleep(0.005)
        working.result()
        return max(waits_s)


def main():
    effort, failures = Effort("--quick" in sys.argv), []
    trials = [
        ("load and quit cycles", cycles, effort.of(5000, 10)),
        ("rounds of 200 clients at once", crowd, effort.of(300, 2)),
        ("clients that vanish", vanishing, effort.of(5000, 10)),
        ("seconds of 200 clients that send a byte a second", dripping, effort.of(20, 1)),
        ("clients that never read", deaf, effort.of(12, 1)),
    ]
    print("| Trial | Resident before, after | Descriptors | Longest wait beside it |\n|---|---|---|---|")
    # A full journal is part of the state from which nothing may grow.
    with server("--start", "two_cars", "--clock", "stepped", "--journal-mb", 1) as mock:
        at_rest = descriptors(mock)

        def rest():
            with dial(mock) as ge:
                ge.ask("Quit")
            wait_until(lambda: descriptors(mock) == at_rest)
            return resident_mb(mock)

        for name, trial, count in trials:
            trial(mock, max(1, count // 3))
            before_mb = rest()
            # `Quit` would end a second client's run too.
            wait_s = trial(mock, count) if trial is cycles else longest_wait_s(mock, trial, count)
            after_mb, wait = rest(), f"{1000 * wait_s:.0f} ms" if wait_s else ""
            print(
                f"| {count:,} {name} | {before_mb:.1f}, {after_mb:.1f} MB | {at_rest}, {descriptors(mock)} | {wait} |"
            )
            failures += [name] * (after_mb > before_mb + MOST_GROWTH_MB or (wait_s or 0) > MOST_WAIT_S)
        assert "panicked" not in mock.log()
    if failures and not effort.is_quick:
        sys.exit(f"memory grew, or the other client was held up: {', '.join(failures)}")


if __name__ == "__main__":
    main()
