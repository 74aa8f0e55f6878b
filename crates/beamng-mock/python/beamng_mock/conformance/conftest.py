"""The fixtures of the checks.

A check starts in a paused game, and lets time pass with `advance`. Whatever else it changes, beyond its own vehicles
and the clock, it takes back through `undo`. The game may be on another machine, so a check uses no shared memory and
no local file.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.connection import Connection

from beamng_mock import MockServer
from beamng_mock.conformance._expectations import Difference
from beamng_mock.conformance._game import NORTH, Game, Load, Spawn, Undo, advance
from beamng_mock.conformance._report import Report
from beamng_mock.conformance._wire import Wire, protocol_minor
from beamng_mock.pytest_plugin import CONFORMANCE_REPORT, REPLY_TIMEOUT_S

# A real vehicle drops onto its springs when it spawns.
_SETTLING_TIME_S = 0.5


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "protocols(since, until): the protocol versions that this check holds for")
    address = config.getoption("--beamng-game", None)
    config.pluginmanager.register(Report(address and address.rpartition(":")[0]), CONFORMANCE_REPORT)


def _report_of(config: pytest.Config) -> Report:
    report = config.pluginmanager.get_plugin(CONFORMANCE_REPORT)
    assert isinstance(report, Report)
    return report


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    result: pytest.TestReport = (yield).get_result()
    # A node id would hold the path of the installed package.
    check = f"{Path(item.location[0]).name}::{item.name}"
    if result.failed and call.excinfo:
        _report_of(item.config).add_failure(check, call.when, call.excinfo.value)
    elif result.skipped or call.when == "call":
        _report_of(item.config).add_outcome(check, result.outcome)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if path := config.getoption("--beamng-report", None):
        terminalreporter.line(f"beamng-mock: the report is in {path}")


def pytest_sessionfinish(session: pytest.Session) -> None:
    if path := session.config.getoption("--beamng-report", None):
        _report_of(session.config).write(session.config.invocation_params.dir / path)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    # The checks with scenarios of their own run last, so that the shared scenario is loaded once.
    items.sort(key=lambda item: {"_game", "load"} <= set(getattr(item, "fixturenames", ())))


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
def _address(pytestconfig: pytest.Config) -> Iterator[tuple[str, int]]:
    if address := pytestconfig.getoption("--beamng-game", None):
        host, _, port = address.rpartition(":")
        yield host, int(port)
    else:
        with MockServer() as server:
            yield server.host, server.port


@pytest.fixture(scope="session")
def _wire(_address: tuple[str, int], pytestconfig: pytest.Config) -> Iterator[Wire]:
    with pytest.MonkeyPatch.context() as patch:
        yield Wire(patch, _address[1], pytestconfig.getoption("--beamng-timeout", REPLY_TIMEOUT_S))


@pytest.fixture(scope="session")
def _game(_address: tuple[str, int], _wire: Wire, request: pytest.FixtureRequest) -> Iterator[Game]:
    try:
        game = Game(*_address)
    except Exception as error:
        advice = "start it with -tcom -tport PORT, and use the release of BeamNGpy that goes with it"
        request.session.shouldfail = f"no game answers at {_address[0]}:{_address[1]}; {advice}"
        raise Difference("the connection", "a game that answers", f"{type(error).__name__}: {error}") from None

    for folder in game.folders:
        _report_of(request.config).hide_user_of(folder)
    with contextlib.closing(game):
        yield game


@pytest.fixture
def bng(_game: Game, _wire: Wire, request: pytest.FixtureRequest) -> Iterator[BeamNGpy]:
    """The client of a paused game, in the shared scenario: `LEVEL` with the straight `ROAD` through the origin."""
    try:
        if "load" not in request.fixturenames:
            _game.enter_shared_scenario()
        yield _game.bng
        _game.hold_time()
    finally:
        if _wire.has_lost_the_game:
            request.session.shouldfail = "the game has stopped answering"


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
