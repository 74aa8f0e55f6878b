"""How a check states what it expects: `expect("speed in m/s", speed, near(10, 0.5))`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from beamngpy.logging import BNGError, BNGValueError

# A picture or a scene tree would fill the report.
_MAX_VALUE_CHARS = 1000


class Difference(AssertionError):
    """The game gave another value than a check expects. Both values are kept as text."""

    def __init__(self, subject: str, expected: str, actual: str) -> None:
        super().__init__(f"{subject}: expected {expected}, got {actual}")
        self.subject, self.expected, self.actual = subject, expected, actual


@dataclass(frozen=True, repr=False)
class Condition:
    """An expected value that is not exact."""

    description: str
    holds_for: Callable[[Any], object]

    def __repr__(self) -> str:
        return self.description


def expect(subject: str, actual: object, expected: object) -> None:
    """Fails the check unless `actual` matches `expected`.

    `expected` is a value or a condition such as `near(1, 0.1)`, or a list or dict of either. Lists, tuples and arrays
    count as the same type.
    """
    __tracebackhide__ = True
    if not _matches(actual, expected):
        raise Difference(subject, _show(expected), _show(actual))


@contextlib.contextmanager
def expect_error(subject: str, kind: type[Exception] = BNGError, text: str = "") -> Iterator[None]:
    """Fails the check unless the `with` block raises a `kind` whose message holds `text`."""
    __tracebackhide__ = True
    expected = f"{kind.__name__} with {text!r}" if text else kind.__name__
    try:
        yield
    except (kind, BNGError, BNGValueError) as error:
        if not isinstance(error, kind) or text not in str(error):
            raise Difference(subject, expected, _show(error)) from None
    else:
        raise Difference(subject, expected, "no error")


def near(value: Any, tolerance: float) -> Condition:
    """A number within `tolerance` of `value`, or a vector whose every component is."""

    def holds_for(actual: Any) -> object:
        return np.shape(actual) == np.shape(value) and np.all(np.abs(np.subtract(actual, value)) <= tolerance)

    return Condition(f"{_show(value)} +/- {tolerance:g}", holds_for)


def between(low: float, high: float) -> Condition:
    """A number from `low` to `high`, both included."""
    return Condition(f"{low:g} to {high:g}", lambda actual: low <= actual <= high)


def above(limit: float) -> Condition:
    """A number greater than `limit`."""
    return Condition(f"above {limit:g}", lambda actual: actual > limit)


def below(limit: float) -> Condition:
    """A number less than `limit`."""
    return Condition(f"below {limit:g}", lambda actual: actual < limit)


def instance_of(*kinds: type) -> Condition:
    """A value of one of these types."""
    return Condition(f"any {' or '.join(kind.__name__ for kind in kinds)}", lambda actual: isinstance(actual, kinds))


def containing(*members: object, **entries: object) -> Condition:
    """A collection or a text that holds all `members`, or a dict that holds all `entries`. It may hold more."""

    def holds_for(actual: Any) -> bool:
        has_members = all(member in actual for member in members)
        return has_members and all(key in actual and _matches(actual[key], value) for key, value in entries.items())

    parts = [*map(repr, members), *(f"{key}={value!r}" for key, value in entries.items())]
    return Condition(f"containing({', '.join(parts)})", holds_for)


def satisfying(description: str, predicate: Callable[[Any], object]) -> Condition:
    """A value for which `predicate` is true. The report shows `description` as the expected value."""
    return Condition(description, predicate)


def _matches(actual: Any, expected: Any) -> bool:
    if isinstance(actual, (np.ndarray, np.generic)) and not isinstance(expected, Condition):
        actual = actual.tolist()
    if isinstance(expected, Condition):
        try:
            return bool(expected.holds_for(actual))
        except (TypeError, ValueError, LookupError):
            # A value of another type or shape is a difference like any other.
            return False
    if isinstance(expected, Mapping):
        has_same_keys = isinstance(actual, Mapping) and actual.keys() == expected.keys()
        return has_same_keys and all(_matches(actual[key], value) for key, value in expected.items())
    if isinstance(expected, (list, tuple)):
        has_same_length = isinstance(actual, (list, tuple)) and len(actual) == len(expected)
        return has_same_length and all(map(_matches, actual, expected))
    # Python takes `True` for 1, but they differ on the wire.
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)


def _show(value: object) -> str:
    text = repr(value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value)
    return text if len(text) <= _MAX_VALUE_CHARS else f"{text[:_MAX_VALUE_CHARS]}..."
