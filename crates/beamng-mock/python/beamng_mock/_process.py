"""Finds the server's binary, starts it and ends it."""

from __future__ import annotations

import os
import queue
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

_BINARY_NAME = "beamng-mock.exe" if sys.platform == "win32" else "beamng-mock"
_READY_LINE = re.compile(r"ready tcom=(\S+):(\d+) admin=\S+:(\d+)")
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
# The server logs this line when it keeps its temporary user folder.
KEPT_FILES_LINE = re.compile(r"the files that clients wrote are kept in (.*)")
# A stopping server may have much of a recording left to write. A server that never became ready has none.
_STOP_TIMEOUT_S = 60
_ABORT_TIMEOUT_S = 10


class StartError(RuntimeError):
    """The server could not be started. The message is the server's own, where it has given one."""


def _binary_candidates() -> Iterator[object]:
    """Yields the places where the binary may be, the most specific first."""
    try:
        yield from (file.locate() for file in metadata.files("beamng-mock") or [] if file.name == _BINARY_NAME)
    except metadata.PackageNotFoundError:
        yield Path(sysconfig.get_path("scripts"), _BINARY_NAME)
    # `pip install --target` puts the binary here, but records another path in the package's metadata.
    yield Path(__file__).parents[1] / "bin" / _BINARY_NAME
    yield shutil.which(_BINARY_NAME)


def binary() -> Path:
    """Returns the server binary that came with this package, or the one that `BEAMNG_MOCK_BINARY` names."""
    if chosen := os.environ.get("BEAMNG_MOCK_BINARY"):
        if not shutil.which(chosen):
            raise StartError(f"BEAMNG_MOCK_BINARY is {chosen!r}, which is no program")
        return Path(chosen)
    for candidate in _binary_candidates():
        if candidate and Path(str(candidate)).is_file():
            return Path(str(candidate)).resolve()
    raise StartError(f"{_BINARY_NAME} is not installed; install the package again, or set BEAMNG_MOCK_BINARY")


def _to_flags(options: Mapping[str, object]) -> Iterator[str]:
    """Turns keyword options into flags: `vehicle_ports="shared"` gives `--vehicle-ports=shared`."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name in ("noise", "gpu") and isinstance(value, bool):
            yield f"{flag}={'on' if value else 'off'}"
        elif value is True:
            yield flag
        elif isinstance(value, (list, tuple, set, frozenset)):
            yield from (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


class ServerProcess:
    """The process of a server that is ready. The server ends when its parent does, however that happens."""

    def __init__(self, command: str, options: Mapping[str, object], timeout_s: float) -> None:
        # `strict=False` gives no flag but must still override `BEAMNG_MOCK_STRICT`, so such variables are removed.
        overridden = {f"BEAMNG_MOCK_{name.upper()}" for name, value in options.items() if value is not None}
        command_line = [str(binary()), command, "--exit-with-parent", *_to_flags(options)]
        # The log file has no name, so it cannot be left behind. Append mode allows reading while the server writes.
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._popen = subprocess.Popen(
            command_line,
            env={name: value for name, value in os.environ.items() if name not in overridden},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Ctrl-C must reach only the tests, since their teardown still needs the server.
            start_new_session=True,
        )
        self._final_log: str | None = None
        try:
            ready = _READY_LINE.match(self._read_first_line(timeout_s))
        except BaseException:
            self.stop(_ABORT_TIMEOUT_S)
            raise
        if not ready:
            self.stop()
            raise StartError(self.log().strip() or "the server has no HTTP API, which MockServer needs")
        self.host = _LOOPBACK_FOR_WILDCARD.get(ready[1], ready[1])
        self.port, self.admin_port, self.pid = int(ready[2]), int(ready[3]), self._popen.pid

    def _read_first_line(self, timeout_s: float) -> str:
        # Windows cannot wait on a pipe with a timeout, so a thread reads it.
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        output = self._popen.stdout
        threading.Thread(target=lambda: lines.put(output.readline() if output else b""), daemon=True).start()
        try:
            return lines.get(timeout=timeout_s).decode(errors="replace")
        except queue.Empty:
            cause = f"the server is not ready after {timeout_s:g} s; if it needs longer, use start(timeout_s=...)"
            raise StartError(f"{cause}\n{self.log()}".strip()) from None

    def is_running(self) -> bool:
        return self._popen.poll() is None

    def log(self) -> str:
        if self._final_log is not None:
            return self._final_log
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def stop(self, timeout_s: float = _STOP_TIMEOUT_S) -> int:
        """Ends the server, and returns its exit status. A server that takes over `timeout_s` is killed."""
        if self._final_log is None:
            # On Windows `terminate` would kill the server. There it stops because `communicate` closes its stdin.
            if sys.platform != "win32":
                self._popen.terminate()
            try:
                self._popen.communicate(timeout=timeout_s)
            except subprocess.TimeoutExpired:
                self._popen.kill()
                self._popen.communicate()
            self._final_log = self.log()
            self._log.close()
            # The log is shown only on request, so this line is repeated where the user sees it.
            if kept := KEPT_FILES_LINE.search(self._final_log):
                print(f"beamng-mock: {kept[0]}", file=sys.stderr)
        return self._popen.returncode
