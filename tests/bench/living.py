"""What a server costs to start, to load, to leave idle, and to have many of."""

import contextlib
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from beamngpy import Scenario
from measuring import Row, cpu_of, resident_mb, server, timed

from support.drives import car, quick_start, read, yaw
from support.process import HOST, free_ports, http


def own_start_s():
    began_s = time.perf_counter()
    with server() as mock:
        assert mock.raw().ask("Hello")["type"] == b"Hello"
        return time.perf_counter() - began_s


def moto_start_s():
    (port,), began_s = free_ports(1), time.perf_counter()
    command = [Path(sys.executable).with_name("moto_server"), "-H", HOST, "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as moto:
        try:
            while moto.poll() is None:
                with contextlib.suppress(ConnectionError):
                    http(port, "GET", "/moto-api/data.json")
                    return time.perf_counter() - began_s
                time.sleep(0.002)
            raise RuntimeError("moto_server has ended")
        finally:
            moto.terminate()


def load_s():
    """On a new server, which has never loaded the level."""
    with server() as mock:
        bng, scenario, ego = mock.open(), Scenario("west_coast_usa", "load"), car()
        scenario.add_vehicle(ego, pos=(-717, 101, 118), rot_quat=yaw(45))
        scenario.make(bng)
        return timed(lambda: (bng.scenario.load(scenario), bng.scenario.start(), read(ego)))


def rows(effort):
    own_s, peer_s = effort.medians(own_start_s, moto_start_s)
    figures = f"{1000 * own_s:.1f} ms", f"moto_server: {1000 * peer_s:,.0f} ms", peer_s / own_s
    yield Row("Process start to first reply", *figures, "times faster", 40)
    (time_s,) = effort.medians(load_s)
    work = "Load `west_coast_usa`, and connect a car"
    yield Row(work, "", "the game: 5 to 45 s", 1000 * time_s, "ms", 50, is_least=False)

    with server() as mock:
        quick_start(mock.open())
        idle_s = effort.of(10, 0.2)
        share = cpu_of(mock, lambda: time.sleep(idle_s)) / idle_s
        yield Row("Idle and paused on that level, resident", "", "", resident_mb(mock), "MB", 20, is_least=False)
        yield Row("The same, CPU", "", "", 100 * share, "% of a core", 0.1, is_least=False)

    with contextlib.ExitStack() as stack:
        mocks = [stack.enter_context(server()) for _ in range(effort.of(64, 2))]
        with ThreadPoolExecutor(len(mocks)) as threads:
            list(threads.map(lambda mock: quick_start(mock.open()), mocks))
        work = f"{len(mocks)} servers at once, each with a checked drive, resident"
        yield Row(work, "", "", sum(map(resident_mb, mocks)), "MB", 1300, is_least=False)
