"""What the checks change in BeamNGpy's connections: every reply has a deadline, and `Quit` is never sent."""

from __future__ import annotations

from typing import Any, NoReturn

import pytest
from beamngpy.connection import Connection
from beamngpy.connection.prefixed_length_socket import PrefixedLengthSocket

# The first load of a level compiles its shaders, which can take minutes.
_LOAD_TIMEOUT_FACTOR = 10


def protocol_minor(version: str) -> int:
    """Returns 27 for "v1.27"."""
    return int(version.partition(".")[2])


def guard_connections(patch: pytest.MonkeyPatch, timeout_s: float) -> None:
    """Patches the client, whose own `socket_timeout` is new in 1.36 and leaves out the vehicles' connections."""
    send = Connection.send

    def send_with_deadline(connection: Any, data: dict[str, Any]) -> Any:
        if data["type"] == "Quit":
            raise RuntimeError("a check must not end the game")
        if connection.skt:
            connection.skt.skt.settimeout(timeout_s * (_LOAD_TIMEOUT_FACTOR if data["type"] == "LoadScenario" else 1))
        return send(connection, data)

    def give_up(_: object) -> NoReturn:
        raise TimeoutError("the game did not answer")

    patch.setattr(Connection, "send", send_with_deadline)
    # After a timeout the client would connect again, and wait there for a reply that cannot come.
    patch.setattr(PrefixedLengthSocket, "reconnect", give_up)
