"""A client that sends anything, and converts nothing."""

import itertools
import select
import socket
import struct

import msgpack


class RawClient:
    def __init__(self, host, port, ascii_lengths=False):
        self.socket = socket.create_connection((host, port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.ascii_lengths = ascii_lengths
        self.ids = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def frame(self, payload):
        return (b"%016d" % len(payload) if self.ascii_lengths else struct.pack(">I", len(payload))) + payload

    def request(self, kind, **fields):
        return self.frame(msgpack.packb({"type": kind, "_id": next(self.ids)} | fields))

    def send(self, kind, **fields):
        self.socket.sendall(self.request(kind, **fields))

    def receive_bytes(self):
        """The next payload, or None at the end of the stream."""
        prefix = self.input.read(16 if self.ascii_lengths else 4)
        if not prefix:
            return None
        return self.input.read(int(prefix) if self.ascii_lengths else struct.unpack(">I", prefix)[0])

    def receive(self):
        payload = self.receive_bytes()
        return payload and msgpack.unpackb(payload, strict_map_key=False)

    def has_input(self):
        """Whether bytes have arrived that no `receive` has touched."""
        return bool(select.select([self.socket], [], [], 0)[0])

    def ask(self, kind, **fields):
        self.send(kind, **fields)
        return self.receive()

    def state(self):
        return self.ask("SensorRequest", sensors={"it": {"type": "State"}})["data"]["it"]["state"]

    def timer_s(self):
        return self.ask("SensorRequest", sensors={"it": {"type": "Timer", "vehicle": "ego"}})["data"]["it"]["time"]


def tour(mock):
    """A few requests on both kinds of port. Gives the vehicle's state."""
    ge = mock.raw()
    for kind in ("GetGravity", "GetLevels", "Pause"):
        ge.ask(kind)
    ego = mock.raw_vehicle(ge, "ego")
    ego.ask("Control", throttle=1)
    ge.ask("Step", count=60, ack=True)
    return ego.state()
