"""What a request costs: in a training loop, in a replay, and with recording on."""

import contextlib
import tempfile
from pathlib import Path

from beamngpy import Vehicle
from beamngpy.connection.prefixed_length_socket import PrefixedLengthSocket
from beamngpy.sensors import Electrics
from measuring import Row, cpu_of, on_one_core, server, timed

from support.drives import start
from support.process import BINARY, HOST, Mock

SENSORS = {"state": {"type": "State"}, "electrics": {"type": "Electrics"}}


def client(mock):
    bng, ego = mock.open(), Vehicle("ego", "etk800")
    ego.sensors.attach("electrics", Electrics())
    start(bng, ego, level="smallgrid")
    return bng, ego


def loop(bng, ego, steps):
    for step in range(steps):
        ego.control(throttle=0.3, steering=step % 9 / 40)
        bng.control.step(1)
        ego.sensors.poll()
    assert ego.sensors["electrics"]["rpm"] > 0


def responder(stack, folder):
    """A peer with the mock's own reply bytes, and a client that talks to it."""
    mock = stack.enter_context(server())
    bng, ego = client(mock)
    loop(bng, ego, 60)
    ge, own = mock.raw(), mock.raw(ego.connection.port)
    requests = [
        (own, "Control", {}),
        (ge, "Step", {"count": 1, "ack": True}),
        (own, "SensorRequest", {"sensors": SENSORS}),
    ]
    (replies := Path(folder, "replies")).mkdir()
    for socket, kind, fields in requests:
        socket.send(kind, **fields)
        (replies / kind).write_bytes(socket.receive_bytes())
    peer = stack.enter_context(Mock([BINARY.parent / "examples/responder", replies]))
    for connection in (bng.connection, ego.connection):
        connection.skt = PrefixedLengthSocket(HOST, peer.port)
    return peer, (bng, ego)


def rows(effort):
    steps = effort.of(1000, 20)
    with on_one_core(), tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        tape = Path(folder, "loop.tcap")
        peer, peers_client = responder(stack, folder)
        mocks = [stack.enter_context(server(*options)) for options in ([], ["--journal-mb", 0], ["--record", tape])]
        clients = [peers_client, *map(client, mocks)]
        times_s = effort.medians(*(lambda own=own: timed(lambda: loop(*own, steps)) for own in clients))
        theirs, own, bare, recorded = (steps / time_s for time_s in times_s)
        work = "Training loop through BeamNGpy, on one core"
        yield Row(work, f"{own:,.0f} steps/s", f"responder: {theirs:,.0f}", own / theirs, "of its rate", 0.8)
        slower = 100 * (bare / recorded - 1)
        work = "The same, with recording and journal"
        yield Row(work, f"{recorded:,.0f} steps/s", f"both off: {bare:,.0f}", slower, "% slower", 15, is_least=False)

        mocks[2].stop()
        replay = stack.enter_context(server("replay", tape))
        pairs = [(peer, peers_client), (replay, client(replay))]
        times_s = effort.medians(*(lambda pair=pair: cpu_of(pair[0], lambda: loop(*pair[1], steps)) for pair in pairs))
        theirs, own = (1e6 * time_s / (3 * steps) for time_s in times_s)
        work = "Replay, server CPU per request"
        yield Row(work, f"{own:.1f} µs", f"responder: {theirs:.1f} µs", own / theirs, "times", 2, is_least=False)
