"""A careful little client. Its second argument plants a bug in it, and a third sets its timeout in seconds."""

import socket
import struct
import sys

import msgpack

BUG = sys.argv[2]
TIMEOUT_S = float(sys.argv[3]) if len(sys.argv) > 3 else 5
connection = socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=TIMEOUT_S)


def refuse(cause):
    sys.exit(f"refused: {cause}")


def take(count):
    data = connection.recv(count)
    while len(data) < count and BUG != "one-recv":
        data += connection.recv(count - len(data)) or refuse("closed")
    return data


def ask(kind, reply_kind, number):
    try:
        payload = msgpack.packb({"type": kind, "_id": number})
        connection.sendall(struct.pack(">I", len(payload)) + payload)
        while True:
            reply = msgpack.unpackb(take(struct.unpack(">I", take(4))[0]), strict_map_key=False)
            if reply["_id"] == number:
                return reply if reply["type"] == reply_kind else refuse("another type")
    except (OSError, ValueError, KeyError, TypeError) as error:
        refuse(error)


gravity = ask("GetGravity", b"Gravity", 0).get("gravity")
if not isinstance(gravity, float) or not (abs(gravity) < 100 or (BUG == "nan" and gravity != gravity)):
    refuse("no gravity")
print("<&>\x1b[2J", round(gravity))
