"""The fixtures `beamng_mock` and `beamng`, their markers, and the options that put a real game behind them."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import weakref
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from beamng_mock import ApiError, Json, MockServer, binary

_LAST_REQUESTS = 15
_MAX_LINE_CHARS = 200
_MAX_PARAMETER_CHARS = 80
# A server is kept for each set of options, up to this many.
_MAX_SERVERS = 4
# These mean something to a proxy too.
_PROXY_OPTIONS = ("host", "port", "admin_port", "admin_token", "vehicle_ports", "rules", "seed", "journal_mb", "log")


@dataclass
class _Use:
    """A test's use of a server."""

    server: MockServer
    must_not_miss: bool = False
    has_passed: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._earlier_log_chars = len(self.server.log())

    def log(self) -> str:
        return self.server.log()[self._earlier_log_chars :]

    def hidden_failure(self) -> str | None:
        """One that the test has caught, or could not see."""
        report = self.server.api("GET", "/notices")
        if self.must_not_miss and report["misses"]:
            return "the replay has missed a request"
        return "under `strict` a request has failed unseen" if report["unseen_refusal"] else None


# pytest loads this plugin in every project, so it uses nothing newer than pytest 6.2, which has no `Item.stash`.
_USES: weakref.WeakKeyDictionary[pytest.Item, _Use] = weakref.WeakKeyDictionary()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("beamng-mock")
    group.addoption("--beamng-game", metavar="HOST:PORT", help="run the tests against this real game")
    group.addoption(
        "--beamng-record", metavar="HOST:PORT", help="record the capture of each beamng_replay test from this game"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "beamng_mock(**options): options of this test's MockServer")
    config.addinivalue_line("markers", "beamng_replay(capture, **options): answer from this file, beside the test's")
    games = {option: game for option in ("--beamng-game", "--beamng-record") if (game := config.getoption(option))}
    for option, game in games.items():
        if not re.fullmatch(r".+:\d+", game):
            raise pytest.UsageError(f"{option} takes HOST:PORT, such as localhost:25252, not {game!r}")
    if games and config.getoption("numprocesses", None):
        raise pytest.UsageError("a real game has one world, so its tests cannot run side by side; pass -n 0")


@pytest.fixture(scope="session")
def beamng_mock_options() -> dict[str, object]:
    """The options of every test's MockServer. Override this fixture to set some."""
    return {}


@pytest.fixture(scope="session")
def _beamng_servers() -> Iterator[dict[str, MockServer]]:
    servers: dict[str, MockServer] = {}
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def beamng_mock(
    request: pytest.FixtureRequest, beamng_mock_options: dict[str, object], _beamng_servers: dict[str, MockServer]
) -> Iterator[MockServer]:
    """A running MockServer, as it was at its start."""
    options = dict(beamng_mock_options)
    for marker in reversed(list(request.node.iter_markers("beamng_mock"))):
        if marker.args:
            pytest.fail("the marker beamng_mock takes only keywords, such as strict=True", pytrace=False)
        options |= marker.kwargs
    capture = None
    if replay := request.node.get_closest_marker("beamng_replay"):
        if len(replay.args) != 1:
            pytest.fail("beamng_replay takes the path of one capture", pytrace=False)
        capture = _test_file(request.node).parent / str(replay.args[0]).replace("{test}", _file_name(request.node))
        options |= {"replay": capture, **replay.kwargs}

    source = request.config.getoption("--beamng-record") if capture else None
    if game := source or request.config.getoption("--beamng-game"):
        yield from _through_proxy(request.node, game, options, capture if source else None)
        return
    if capture and not capture.exists():
        pytest.fail(f"{capture} is missing; record it with --beamng-record=HOST:PORT", pytrace=False)
    server = _fresh(_beamng_servers, options)
    _USES[request.node] = _Use(server, must_not_miss=options.get("on_miss") != "sim")
    yield server


def _test_file(item: pytest.Item) -> Path:
    # `Item.path` came with pytest 7, and `Item.fspath` is on its way out.
    return item.path if hasattr(item, "path") else Path(item.fspath)


def _file_name(item: pytest.Item) -> str:
    """No two tests of a folder share one, even where a file system ignores case."""
    name, bracket, parameters = f"{_test_file(item).stem}.{item.nodeid.partition('::')[2]}".replace(
        "::", "."
    ).partition("[")
    plain = re.sub(r"[^a-z0-9_.-]", "_", parameters[:-1].lower())[:_MAX_PARAMETER_CHARS]
    checksum = "" if plain == parameters[:-1] else f"-{zlib.crc32(parameters.encode()):08x}"
    return f"{name}-{plain}{checksum}" if bracket else name


def _fresh(servers: dict[str, MockServer], options: dict[str, object]) -> MockServer:
    key = repr(sorted(options.items()))
    server = servers.pop(key, None) or MockServer(**options)
    if server.is_running:
        try:
            # This reset also ends a replay that a test has uploaded.
            server.api("DELETE", "/replay")
        except (OSError, ApiError):
            server.stop()
    servers[key] = server.start()
    while len(servers) > _MAX_SERVERS:
        servers.pop(next(iter(servers))).stop()
    return server


def _through_proxy(
    item: pytest.Item, game: str, options: dict[str, object], capture: Path | None
) -> Iterator[MockServer]:
    if capture and capture.suffix != ".tcap":
        pytest.fail(f"only a .tcap can be recorded, not {capture.name}", pytrace=False)
    draft = capture and capture.with_name(f".{capture.name}.{os.getpid()}.tmp")
    if draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        own = {name: options[name] for name in _PROXY_OPTIONS if name in options}
        # The next test needs the game too.
        with MockServer(to=game, record=draft, on_quit="ignore", **own) as proxy:
            use = _USES[item] = _Use(proxy)
            yield proxy
        if capture and draft and use.has_passed:
            if proxy.stop() != 0:
                pytest.fail(f"{capture} was not recorded:\n{proxy.log()}", pytrace=False)
            draft.replace(capture)
    finally:
        if draft:
            draft.unlink(missing_ok=True)


@pytest.fixture
def beamng(beamng_mock: MockServer, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """A BeamNGpy that points at `beamng_mock`, and has not been opened."""
    from beamngpy import BeamNGpy

    # Old releases insist on a home, and with the real one a failed attach would launch the game.
    home = tmp_path_factory.getbasetemp() / "beamng-mock-home"
    if not home.exists():
        subprocess.run([binary(), "home", home], check=True, capture_output=True)
    client = BeamNGpy(beamng_mock.host, beamng_mock.port, home=str(home))
    yield client
    # Not `close()`, which would wait for a reply that a rule may hold back.
    with contextlib.suppress(Exception):
        client.disconnect()
    if client.process:
        client.process.kill()


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    use = _USES.get(item)
    if use is None or report.when == "teardown":
        return
    try:
        if report.when == "call" and report.passed and (failure := use.hidden_failure()):
            report.outcome, report.longrepr = "failed", f"The test has passed, but {failure}."
        if report.failed:
            report.sections += _sections(use.server)
    except OSError:
        if report.failed:
            report.sections.append(("beamng-mock has ended; its log", use.log()))
    use.has_passed = report.when == "call" and report.passed


def _sections(server: MockServer) -> list[tuple[str, str]]:
    notices = [f"{item['count']} x {item['kind']}: {item['message']}" for item in server.notices() + server.misses()]
    requests = [_describe(entry) for entry in server.journal(last=_LAST_REQUESTS)]
    parts = {"beamng-mock notices": notices, "beamng-mock last requests": requests}
    return [(title, "\n".join(lines)) for title, lines in parts.items() if lines]


def _describe(entry: Json) -> str:
    """As JSON, which keeps a client's text on its line."""
    reply = entry["reply"]
    fields = {key: value for key, value in entry["request"].items() if key not in ("type", "_id")}
    answer = (
        json.dumps(reply.get("bngError") or reply.get("bngValueError") or reply.get("type")) if reply else "no reply"
    )
    port, kind = (json.dumps(text)[1:-1] for text in (entry["vehicle"] or "engine", entry["type"] or "(no type)"))
    rules = "".join(f" [rule {rule}]" for rule in entry["rules"])
    asked = json.dumps(fields)[:_MAX_LINE_CHARS]
    return f"{entry['number']:>4} {port}: {kind} {asked} -> {answer[:_MAX_LINE_CHARS]}{rules}"
