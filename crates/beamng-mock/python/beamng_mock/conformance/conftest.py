"""The fixtures of the checks.

A check starts in a paused game, and lets time pass with `advance`. Whatever else it changes, beyond its own vehicles
and the clock, it takes back through `undo`. The game may be on another machine, so a check uses no shared memory and
no local file.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.connection import Connection

from beamng_mock import MockServer
from beamng_mock.conformance._game import NORTH, Game, Load, Spawn, Undo, advance
from beamng_mock.conformance._wire import guard_connections, protocol_minor

_TIMEOUT_S = 60
# A real vehicle drops onto its springs when it spawns.
_SETTLING_TIME_S = 0.5


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "protocols(since, until): the protocol versions that this check holds for")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    # The checks with scenarios of their own run last, so that the shared scenario is loaded once.
    items.sort(key=lambda item: "load" in getattr(item, "fixturenames", ()))


def pytest_runtest_setup(item: pytest.Item) -> None:
    """Skips a check that does not hold for the client's protocol, which is the game's too."""
    version = Connection.PROTOCOL_VERSION
    for marker in item.iter_markers("protocols"):
        since, until = marker.kwargs.get("since", version), marker.kwargs.get("until", version)
        if not protocol_minor(since) <= protocol_minor(version) <= protocol_minor(until):
            pytest.skip(f"the check does not hold for protocol {version}")


@pytest.fixture(scope="session")
def protocol() -> int:
    """The minor version of the protocol, such as 27, for a check whose expected value depends on the release."""
    return protocol_minor(Connection.PROTOCOL_VERSION)


@pytest.fixture(scope="session")
def _game(pytestconfig: pytest.Config) -> Iterator[Game]:
    with contextlib.ExitStack() as stack:
        guard_connections(stack.enter_context(pytest.MonkeyPatch.context()), _TIMEOUT_S)
        if address := pytestconfig.getoption("--beamng-game", None):
            host, _, port = address.rpartition(":")
        else:
            server = stack.enter_context(MockServer())
            host, port = server.host, server.port
        yield stack.enter_context(contextlib.closing(Game(host, int(port))))


@pytest.fixture
def bng(_game: Game, request: pytest.FixtureRequest) -> Iterator[BeamNGpy]:
    """The client of a paused game, in the shared scenario: `LEVEL` with the straight `ROAD` through the origin."""
    if "load" not in request.fixturenames:
        _game.enter_shared_scenario()
    yield _game.bng
    _game.hold_time()


@pytest.fixture
def undo(bng: BeamNGpy) -> Iterator[Undo]:
    """`undo(function, *arguments)` calls the function after the check, even one that fails. The last comes first."""
    with contextlib.ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def spawn(_game: Game, undo: Undo) -> Spawn:
    """`spawn("other", pos=(0, 20, 0.25))` gives a new vehicle, facing north. It is removed after the check."""

    def spawn(
        vid: str, pos: Any = (0, 0, 0.25), rot_quat: Any = NORTH, model: str = "etk800", **options: Any
    ) -> Vehicle:
        vehicle = Vehicle(vid, model=model, **options)
        undo(_game.despawn, vehicle)
        _game.spawn(vehicle, pos, rot_quat)
        advance(_game.bng, _SETTLING_TIME_S)
        return vehicle

    return spawn


@pytest.fixture
def ego(spawn: Spawn) -> Vehicle:
    """A new `etk800` at rest at the origin, in the middle of the road, facing north (+y)."""
    return spawn("ego")


@pytest.fixture
def load(_game: Game, bng: BeamNGpy) -> Load:
    """`load(scenario)` makes, loads and starts a check's own scenario, and pauses. The scenario is deleted later.

    A load takes a real game tens of seconds, so this is only for what the shared scenario cannot show, such as a
    restart. Give the scenario a name that starts with `beamng_mock_`, and do not combine this fixture with `ego`.
    """
    return _game.load
