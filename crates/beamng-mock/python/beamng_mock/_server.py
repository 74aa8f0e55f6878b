"""`MockServer`, which runs a server for the length of a `with` block."""

from __future__ import annotations

import os
import weakref
from typing import TypeVar

from beamng_mock._api import Api
from beamng_mock._process import ServerProcess

_Self = TypeVar("_Self", bound="MockServer")


class MockServer(Api):
    """A beamng-mock process on free ports.

    The options are those of the command line, with underscores: `MockServer(clock="stepped", strict=True)`.
    `replay=FILE` makes it a replay, and `to="HOST:PORT"` a proxy.
    """

    def __init__(self, **options: object) -> None:
        self._options = {"port": 0, "admin_port": 0, **options}
        self._process: ServerProcess | None = None
        self._earlier_logs = ""

    def __enter__(self: _Self) -> _Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self: _Self, timeout_s: float = 600) -> _Self:
        """Returns once clients can connect, or raises `StartError`. A running server is left as it is."""
        if not self.is_running:
            self.stop()
            is_proxy = self._options.get("to") or self._options.get("launch")
            earlier_logs = self.log() if self._process else ""
            self._process = ServerProcess("proxy" if is_proxy else "serve", self._options, timeout_s)
            self._earlier_logs = earlier_logs
            weakref.finalize(self, _stop_if_owner, self._process, os.getpid())
        return self

    def stop(self) -> int | None:
        """Ends the server, and returns its exit status, or None if it was never started."""
        return self._process.stop() if self._process else None

    @property
    def is_running(self) -> bool:
        """Whether the server runs. This is false before `start`, after `stop`, and once a rule has ended it."""
        return self._process is not None and self._process.is_running()

    @property
    def host(self) -> str:
        """The server's address, as `BeamNGpy(host, port)` takes it."""
        return self._require_process().host.strip("[]")

    @property
    def port(self) -> int:
        """The game-engine port."""
        return self._require_process().port

    @property
    def admin_url(self) -> str:
        """The URL of the HTTP API and the viewer."""
        return f"http://{self._endpoint()[0]}"

    @property
    def pid(self) -> int:
        """The id of the server's process."""
        return self._require_process().pid

    def log(self) -> str:
        """Returns all that the server has logged so far, over all its starts."""
        return self._earlier_logs + self._require_process().log()

    def _require_process(self) -> ServerProcess:
        if self._process is None:
            raise RuntimeError("the server has not been started; use `with MockServer() as server:` or start()")
        return self._process

    def _endpoint(self) -> tuple[str, str | None]:
        process = self._require_process()
        token = self._options.get("admin_token") or os.environ.get("BEAMNG_MOCK_ADMIN_TOKEN")
        return f"{process.host}:{process.admin_port}", str(token) if token else None


def _stop_if_owner(process: ServerProcess, owner_pid: int) -> None:
    # A forked copy of the process that started the server must leave the server alone.
    if os.getpid() == owner_pid:
        process.stop()
