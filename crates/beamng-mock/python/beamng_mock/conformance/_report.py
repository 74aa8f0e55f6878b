"""The file of `--beamng-report`: what differed, without anything that names the user or the machines."""

from __future__ import annotations

import contextlib
import getpass
import json
import platform
import re
import socket
from importlib import metadata
from pathlib import Path

from beamngpy.connection import Connection

from beamng_mock.conformance._expectations import Difference

# A path may hold spaces and apostrophes, so it is taken to run to a closing quote or to the end of its line.
_REST_OF_PATH = r"""(?:[^'"\n]|'(?=\w))*"""
_WINDOWS_ROOT = r"(?<!\w)[A-Za-z]:[\\/]|\\\\+[\w.$-]{2,}\\+(?!x[0-9a-f]{2})(?=\w)"
# The folders of the game's own virtual file system are the same for everyone.
_POSIX_ROOT = r"(?<![\w.])~?/(?!(?:levels|vehicles|lua|art|gameplay|settings|tech)/)[\w.~-]+/"
_PATH = re.compile(f"(?:{_WINDOWS_ROOT}|{_POSIX_ROOT}){_REST_OF_PATH}")
_USER_IN_PATH = re.compile(r"[\\/](?:Users|home)[\\/]+([^\\/]+)", re.IGNORECASE)


class Report:
    """The outcomes of a run's checks."""

    def __init__(self, game_host: str | None) -> None:
        self._is_on_game = game_host is not None
        self._outcomes: dict[str, str] = {}
        self._differences: list[dict[str, str]] = []
        self._private_names = {game_host or "", socket.gethostname(), socket.gethostname().partition(".")[0]}
        # A container's user may have neither a name nor a home folder.
        with contextlib.suppress(KeyError, OSError, ImportError, RuntimeError):
            self._private_names.add(getpass.getuser())
            self.hide_user_of(str(Path.home()))

    def hide_user_of(self, folder: str) -> None:
        """Keeps the name in a folder such as `C:\\Users\\NAME\\BeamNG` out of the report, wherever it turns up."""
        self._private_names.update(_USER_IN_PATH.findall(folder))

    def add_outcome(self, check: str, outcome: str) -> None:
        """Notes that a check has `passed`, `failed` or been `skipped`."""
        self._outcomes[check] = outcome

    def add_failure(self, check: str, phase: str, error: BaseException) -> None:
        """Notes why a check has failed in one of pytest's phases: `setup`, `call` or `teardown`."""
        if not isinstance(error, Difference):
            error = Difference("the outcome", "no error", f"{type(error).__name__}: {error}")
        values = {"subject": error.subject, "expected": error.expected, "actual": error.actual}
        self._differences.append({"check": check, "phase": phase, **values})
        self.add_outcome(check, "failed")

    def write(self, path: Path) -> None:
        """Writes the report as JSON."""
        outcomes = list(self._outcomes.values())
        content = {
            "target": "game" if self._is_on_game else "mock",
            "protocol": Connection.PROTOCOL_VERSION,
            "beamngpy": _version_of("beamngpy"),
            "beamng_mock": _version_of("beamng-mock"),
            "python": platform.python_version(),
            "system": platform.system(),
            "checks": {outcome: outcomes.count(outcome) for outcome in ("passed", "failed", "skipped")},
            "differences": [
                difference | {key: self._anonymise(difference[key]) for key in ("subject", "expected", "actual")}
                for difference in self._differences
            ],
        }
        path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")

    def _anonymise(self, text: str) -> str:
        text = _PATH.sub("<path>", text)
        # The longest name goes first, since a host's name may hold its user's.
        for name in sorted(filter(None, self._private_names), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "<name>", text, flags=re.IGNORECASE)
        return text


def _version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "unknown"
