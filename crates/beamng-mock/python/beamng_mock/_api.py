"""The HTTP API of a server, as methods."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote

#: A JSON object, as the HTTP API sends it.
Json = dict[str, Any]

# `POST /verify` answers with this status when the check fails. Its body is a result, not an error.
_VERIFICATION_FAILED = 417
_TIMEOUT_S = 600


class ApiError(RuntimeError):
    """The server has refused a request. `status` is its HTTP status, and `message` the cause."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message


class IncompleteJournalError(RuntimeError):
    """The journal has dropped requests that the answer might have held."""


def _to_jsonable(value: Any) -> object:
    """Converts what `json` cannot encode by itself: any mapping, and NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


class Api:
    """The methods of `MockServer` that act on a running server."""

    def _endpoint(self) -> tuple[str, str | None]:
        """Returns the address of the HTTP API as `HOST:PORT`, and its token if it has one."""
        raise NotImplementedError

    def api(self, method: str, route: str, body: object = None) -> Any:
        """Calls any route of the HTTP API. A `body` of bytes is sent as it is, and any other as JSON."""
        address, token = self._endpoint()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        if body is not None and not isinstance(body, bytes):
            body, headers["Content-Type"] = json.dumps(body, default=_to_jsonable).encode(), "application/json"
        with closing(HTTPConnection(address, timeout=_TIMEOUT_S)) as connection:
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
        """Returns the simulated time, and each vehicle's position, speed and gauges."""
        return dict(self.api("GET", "/state"))

    def add_rule(self, rule: Mapping[str, object] | None = None, /, **parts: object) -> int:
        """Adds a rule, given whole or as the keywords `when`, `then` and `times`. Returns the rule's id."""
        return int(self.api("POST", "/rules", {**(rule or {}), **parts})["id"])

    def rules(self) -> list[Json]:
        """Returns all rules, the spent ones too, each with how often it has `fired`."""
        listing = self.api("GET", "/rules")
        return sorted(listing["rules"] + listing["spent"], key=lambda rule: rule["id"])

    def remove_rule(self, rule_id: int) -> None:
        """Deletes one rule."""
        self.api("DELETE", f"/rules/{rule_id}")

    def clear_rules(self) -> None:
        """Deletes all rules."""
        self.api("DELETE", "/rules")

    def journal(self, *, last: int | None = None, **when: object) -> list[Json]:
        """Returns the matching requests with their replies, oldest first. `last` keeps only that many of the newest.

        `when` takes the keys of a rule's `when`, such as `type`, `vehicle` and `fields`.
        Raises `IncompleteJournalError` if the journal has dropped requests that might belong in the list.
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
        """Asserts how many requests `journal(**when)` holds. Without a count, there must be at least one.

        The `AssertionError` lists the requests that came nearest to matching.
        """
        __tracebackhide__ = True
        verdict = self.api("POST", "/verify", {"when": when, "times": times, "at_least": at_least, "at_most": at_most})
        if not verdict["passed"]:
            raise AssertionError(verdict["message"])

    def notices(self) -> list[Json]:
        """Returns what the mock has invented or ignored, each with `kind`, `message` and `count`."""
        return list(self.api("GET", "/notices")["notices"])

    def misses(self) -> list[Json]:
        """Returns the requests that a replay could not answer, each with `kind`, `message` and `count`."""
        return list(self.api("GET", "/notices")["misses"])

    def failures(self) -> list[Json]:
        """Returns what fails the run so far, over all resets, each with `kind`, `message`, `count` and `remedy`."""
        return list(self.api("GET", "/notices?since_start=true")["failures"])

    def snapshot(self, name: str = "default") -> str:
        """Saves a copy of the world, which outlives a reset. Returns `name`."""
        self.api("PUT", f"/snapshots/{quote(name, safe='')}")
        return name

    def restore(self, name: str = "default") -> None:
        """Returns the world to a snapshot."""
        self.api("POST", f"/snapshots/{quote(name, safe='')}/restore")

    def snapshots(self) -> list[str]:
        """Returns the names of the snapshots."""
        return list(self.api("GET", "/snapshots")["snapshots"])
