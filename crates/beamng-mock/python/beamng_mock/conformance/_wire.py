"""What the checks change in BeamNGpy's connections: every reply has a deadline, and `Quit` is never sent."""

from __future__ import annotations

import socket
import sys
from typing import Any, NoReturn

import pytest
from beamngpy.connection import Connection
from beamngpy.connection.prefixed_length_socket import PrefixedLengthSocket

from beamng_mock.conformance._expectations import Difference

# The first load of a level compiles its shaders, which can take minutes.
_LOAD_TIMEOUT_FACTOR = 10
# The game counts as lost once its own port has left this many requests in a row unanswered.
_MAX_UNANSWERED = 2


def protocol_minor(version: str) -> int:
    """Returns 27 for "v1.27"."""
    return int(version.partition(".")[2])


class Wire:
    """The patches to the client, whose own `socket_timeout` is new in 1.36 and leaves out the vehicles' sockets."""

    def __init__(self, patch: pytest.MonkeyPatch, game_port: int, timeout_s: float) -> None:
        self._game_port, self._timeout_s = game_port, timeout_s
        self._unanswered = 0
        self._last_request = "Hello"
        self._new_socket = PrefixedLengthSocket._initialize_socket
        self._send, self._receive = Connection.send, Connection.recv

        # A lambda becomes a method of the client's class, which a bound method of this class would not.
        patch.setattr(PrefixedLengthSocket, "_initialize_socket", lambda *_: self._socket_with_deadline())
        patch.setattr(Connection, "send", lambda connection, data: self._send_with_deadline(connection, data))
        patch.setattr(Connection, "recv", lambda connection, req_id: self._receive_and_count(connection, req_id))
        # After a timeout the client would connect again, and wait there for a reply that cannot come.
        patch.setattr(PrefixedLengthSocket, "reconnect", lambda stream: self._give_up(stream))

    @property
    def has_lost_the_game(self) -> bool:
        """Whether the game has ended or hangs. Every further request then fails at once."""
        return self._unanswered >= _MAX_UNANSWERED

    def _socket_with_deadline(self) -> socket.socket:
        stream = self._new_socket()
        stream.settimeout(self._timeout_s)
        return stream

    def _send_with_deadline(self, connection: Any, data: dict[str, Any]) -> Any:
        if data["type"] == "Quit":
            raise RuntimeError("a check must not end the game")
        if self.has_lost_the_game:
            raise Difference(f"the reply to {data['type']}", "a reply", "none, since the game has stopped answering")

        self._last_request = data["type"]
        if connection.skt:
            factor = _LOAD_TIMEOUT_FACTOR if data["type"] == "LoadScenario" else 1
            connection.skt.skt.settimeout(self._timeout_s * factor)
        return self._send(connection, data)

    def _receive_and_count(self, connection: Any, request_id: int) -> Any:
        is_game_port = connection.port == self._game_port
        try:
            reply = self._receive(connection, request_id)
        except Exception:
            self._unanswered += is_game_port
            raise
        if is_game_port:
            self._unanswered = 0
        return reply

    def _give_up(self, stream: Any) -> NoReturn:
        # The client reconnects while it handles the socket's error.
        error = sys.exc_info()[1]
        if isinstance(error, socket.timeout):
            actual = f"none within {stream.skt.gettimeout():g} s"
        else:
            actual = repr(error)
            if stream.port == self._game_port:
                self._unanswered = _MAX_UNANSWERED
        raise Difference(f"the reply to {self._last_request}", "a reply", actual) from None
