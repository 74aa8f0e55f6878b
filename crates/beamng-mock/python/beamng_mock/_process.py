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

_NAME = "beamng-mock.exe" if sys.platform == "win32" else "beamng-mock"
_READY = re.compile(r"ready tcom=(\S+):(\d+) admin=\S+:(\d+)")
_LOOPBACKS = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
KEPT_FILES = re.compile(r"the files that clients wrote are kept in (.*)")
# A server that ends may have much of a recording to write. One that has not started has none.
_PATIENCE_S = 60
_UNSTARTED_PATIENCE_S = 10


class StartError(RuntimeError):
    """The server has not started. The message is its own."""


def _candidates() -> Iterator[object]:
    try:
        yield from (file.locate() for file in metadata.files("beamng-mock") or [] if file.name == _NAME)
    except metadata.PackageNotFoundError:
        yield Path(sysconfig.get_path("scripts"), _NAME)
    # `pip install --target` records a place that it does not use.
    yield Path(__file__).parents[1] / "bin" / _NAME
    yield shutil.which(_NAME)


def binary() -> Path:
    """The server that came with this package, or the one that `BEAMNG_MOCK_BINARY` names."""
    if chosen := os.environ.get("BEAMNG_MOCK_BINARY"):
        if not shutil.which(chosen):
            raise StartError(f"BEAMNG_MOCK_BINARY is {chosen!r}, which is no program")
        return Path(chosen)
    for candidate in _candidates():
        if candidate and Path(str(candidate)).is_file():
            return Path(str(candidate)).resolve()
    raise StartError(f"{_NAME} is not installed; install the package again, or set BEAMNG_MOCK_BINARY")


def flags(options: Mapping[str, object]) -> Iterator[str]:
    """`vehicle_ports="shared"` is `--vehicle-ports=shared`."""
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


class Process:
    """A server that is ready. It ends by itself when this process does, however that happens."""

    def __init__(self, command: str, options: Mapping[str, object], timeout_s: float) -> None:
        # `strict=False` gives no flag, and must still win over its variable.
        overridden = {f"BEAMNG_MOCK_{name.upper()}" for name, value in options.items() if value is not None}
        command_line = [str(binary()), command, "--exit-with-parent", *flags(options)]
        # It has no name, so nothing is left of it. Appending lets it be read while the server writes.
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._popen = subprocess.Popen(
            command_line,
            env={name: value for name, value in os.environ.items() if name not in overridden},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Ctrl-C is for the tests, whose teardown still needs the server.
            start_new_session=True,
        )
        self._final_log: str | None = None
        try:
            ready = _READY.match(self._first_line(timeout_s))
        except BaseException:
            self.stop(_UNSTARTED_PATIENCE_S)
            raise
        if not ready:
            self.stop()
            raise StartError(self.log().strip() or "the server has no HTTP API, which MockServer needs")
        self.host = _LOOPBACKS.get(ready[1], ready[1])
        self.port, self.admin_port, self.pid = int(ready[2]), int(ready[3]), self._popen.pid

    def _first_line(self, timeout_s: float) -> str:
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

    def stop(self, patience_s: float = _PATIENCE_S) -> int:
        """Gives its exit status."""
        if self._final_log is None:
            # On Windows this would kill it. There the end of its stdin stops it.
            if sys.platform != "win32":
                self._popen.terminate()
            try:
                self._popen.communicate(timeout=patience_s)
            except subprocess.TimeoutExpired:
                self._popen.kill()
                self._popen.communicate()
            self._final_log = self.log()
            self._log.close()
            # Nobody sees the log unasked.
            if kept := KEPT_FILES.search(self._final_log):
                print(f"beamng-mock: {kept[0]}", file=sys.stderr)
        return self._popen.returncode
