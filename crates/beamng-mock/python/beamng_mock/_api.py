"""The HTTP API of a server, as methods."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote

#: An object of the HTTP API.
Json = dict[str, Any]

_VERIFICATION_FAILED = 417
_PATIENCE_S = 600


class ApiError(RuntimeError):
    """The server has refused a request. `status` is its HTTP status, and `message` the cause."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message


class IncompleteJournalError(RuntimeError):
    """The journal has dropped requests that the answer might have held."""


def _plain(value: Any) -> object:
    """Any mapping, and NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


class Api:
    """The methods of `MockServer` that act on a running server."""

    def _endpoint(self) -> tuple[str, str | None]:
        """`HOST:PORT`, and the token."""
        raise NotImplementedError

    def api(self, method: str, route: str, body: object = None) -> Any:
        """Any route of the HTTP API. Bytes travel as they are, and all else as JSON."""
        address, token = self._endpoint()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        if body is not None and not isinstance(body, bytes):
            body, headers["Content-Type"] = json.dumps(body, default=_plain).encode(), "application/json"
        with closing(HTTPConnection(address, timeout=_PATIENCE_S)) as connection:
            connection.request(method, route, body, headers)
            response = connection.getresponse()
            content = response.read()
        answer: Any = json.loads(content) if response.getheader("Content-Type") == "application/json" else content
        if response.status not in (200, _VERIFICATION_FAILED):
            raise ApiError(response.status, answer["error"] if isinstance(answer, dict) else repr(answer))
        return answer

    def reset(self) -> None:
        """Closes all sockets, and puts the world, the rules, the journal and the notices back as they started."""
        self.api("POST", "/reset")

    def state(self) -> Json:
        """The time, and each vehicle's place, speed and gauges."""
        return dict(self.api("GET", "/state"))

    def add_rule(self, rule: Mapping[str, object] | None = None, /, **parts: object) -> int:
        """Takes a whole rule, or its `when`, `then` and `times`. Gives its id."""
        return int(self.api("POST", "/rules", {**(rule or {}), **parts})["id"])

    def rules(self) -> list[Json]:
        """All rules, the spent ones too, each with how often it has `fired`."""
        listing = self.api("GET", "/rules")
        return sorted(listing["rules"] + listing["spent"], key=lambda rule: rule["id"])

    def remove_rule(self, rule_id: int) -> None:
        """Deletes one rule."""
        self.api("DELETE", f"/rules/{rule_id}")

    def clear_rules(self) -> None:
        """Deletes all rules."""
        self.api("DELETE", "/rules")

    def journal(self, *, last: int | None = None, **when: object) -> list[Json]:
        """The requests that fit, or the `last` so many of them, with their replies, oldest first.

        `when` is the keys of a rule's `when`, such as `type`, `vehicle` and `fields`.
        Raises `IncompleteJournalError` where the list could be too short.
        """
        page = self.api("POST", "/journal/search", {"when": when, "last": last})
        counts_from_first = "nth" in when or "from_nth" in when
        if page["dropped"] and (len(page["entries"]) != last or counts_from_first):
            raise IncompleteJournalError(
                f"the journal has dropped its oldest {page['dropped']} requests; "
                "start the server with a larger journal_mb, or ask only for the `last` few"
            )
        return list(page["entries"])

    def verify(
        self, *, times: int | None = None, at_least: int | None = None, at_most: int | None = None, **when: object
    ) -> None:
        """Raises an AssertionError with the nearest misses, unless `journal(**when)` has that many, or any."""
        __tracebackhide__ = True
        verdict = self.api("POST", "/verify", {"when": when, "times": times, "at_least": at_least, "at_most": at_most})
        if not verdict["passed"]:
            raise AssertionError(verdict["message"])

    def notices(self) -> list[Json]:
        """What the mock has invented or ignored, each with `kind`, `message` and `count`."""
        return list(self.api("GET", "/notices")["notices"])

    def misses(self) -> list[Json]:
        """The requests that a replay could not answer, in the same form."""
        return list(self.api("GET", "/notices")["misses"])

    def failures(self) -> list[Json]:
        """What fails the run so far, over all resets, each with `kind`, `message`, `count` and `remedy`."""
        return list(self.api("GET", "/notices?since_start=true")["failures"])

    def snapshot(self, name: str = "default") -> str:
        """Keeps a copy of the world, which outlives a reset. Gives its name."""
        self.api("PUT", f"/snapshots/{quote(name, safe='')}")
        return name

    def restore(self, name: str = "default") -> None:
        """Returns the world to a snapshot."""
        self.api("POST", f"/snapshots/{quote(name, safe='')}/restore")

    def snapshots(self) -> list[str]:
        """Their names."""
        return list(self.api("GET", "/snapshots")["snapshots"])
