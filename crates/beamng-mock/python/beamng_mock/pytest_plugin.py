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
from urllib.parse import quote

import pytest

from beamng_mock import ApiError, Json, MockServer, binary
from beamng_mock._process import KEPT_FILES_LINE

# The report of a failed test shows this many of its last requests.
_REPORTED_REQUESTS = 15
_MAX_LINE_CHARS = 200
# A capture's file name holds at most this much of its test's parameters.
_MAX_PARAMETER_CHARS = 80
# A server is kept for each set of options, up to this many.
_MAX_SERVERS = 4
# The options that apply to a proxy too. The others are left out in front of a real game.
_PROXY_OPTIONS = (
    *("host", "port", "admin_port", "admin_token", "allow_host", "vehicle_ports", "rules", "seed"),
    *("allow", "strict", "fail_at_end", "journal_mb", "memory_mb", "log"),
)
_RESULTS_SECTION = "beamng-mock results"
_PLUGIN_FIXTURES = {"beamng", "beamng_mock"}
# The failures that a server logs as it ends. The list ends at the next line that starts with a date.
_LOGGED_FAILURES = re.compile(r"what fails the run:\n((?:(?!\d{4}-).+\n)+)")
_ADDRESS = re.compile(r"(?:\[[^\]]+\]|[^\s:/]+):([0-9]{1,5})")
# The conformance checks register their report with pytest under this name.
CONFORMANCE_REPORT = "beamng-mock-conformance-report"
REPLY_TIMEOUT_S = 60
_MAX_REPLY_TIMEOUT_S = 86_400


@dataclass
class _ServerUse:
    """One test's use of a server, which other tests may have used before."""

    server: MockServer
    has_passed: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._earlier_log_chars = len(self.server.log())

    def log(self) -> str:
        """Returns what the server has logged since this test began."""
        return self.server.log()[self._earlier_log_chars :]

    def failure_message(self, *, is_final: bool) -> str | None:
        """Returns why the mock fails a test whose own assertions have passed, or None if it does not.

        Recorded requests that the test has not sent count only if `is_final`, since a teardown may still send them.
        """
        try:
            failures = self.server.failures() if self.server.is_running else []
        except (OSError, ApiError):
            # The server is ending, by a rule or by a `Quit`.
            failures = []
            self.server.stop()
        lines = [logged.rstrip() for logged in _LOGGED_FAILURES.findall(self.log())]
        for failure in failures:
            if is_final or not failure["is_omission"]:
                lines.append(f"{failure['count']} x {failure['kind']}: {failure['message']}\n    {failure['remedy']}")
        if not lines:
            return None
        options = 'In pytest, give an option as @pytest.mark.beamng_mock(allow="KIND"), or in beamng_mock_options.'
        return "\n".join(["The test has passed, but beamng-mock fails it:", *lines, options])


# pytest loads this plugin in every project, so it uses nothing newer than pytest 6.2, which has no `Item.stash`.
_SERVER_USES: weakref.WeakKeyDictionary[pytest.Item, _ServerUse] = weakref.WeakKeyDictionary()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("beamng-mock")
    group.addoption("--beamng-game", metavar="HOST:PORT", help="run the tests against this real game")
    group.addoption(
        "--beamng-record", metavar="HOST:PORT", help="record the capture of each beamng_replay test from this game"
    )
    # pytest reads its options before it finds a package of `--pyargs`, so the conformance checks' own are added here.
    group.addoption("--beamng-report", metavar="FILE", help="write what the conformance checks found to this file")
    group.addoption(
        "--beamng-timeout",
        metavar="SECONDS",
        type=float,
        default=REPLY_TIMEOUT_S,
        help=f"how long a conformance check waits for a reply (default: {REPLY_TIMEOUT_S})",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "beamng_mock(**options): options of this test's MockServer")
    config.addinivalue_line("markers", "beamng_replay(capture, **options): answer from this file, beside the test's")
    options = ("--beamng-game", "--beamng-record")
    games = {option: game for option in options if (game := config.getoption(option)) is not None}
    for option, game in games.items():
        address = _ADDRESS.fullmatch(game)
        if not address or not 1 <= int(address[1]) <= 65535:
            raise pytest.UsageError(f"{option} takes HOST:PORT, such as localhost:25252, not {game!r}")
    if games and config.getoption("numprocesses", None):
        raise pytest.UsageError("a real game has one world, so its tests cannot run side by side; pass -n 0")
    _check_conformance_options(config)


def _check_conformance_options(config: pytest.Config) -> None:
    """Refuses a bad value before the checks run, since they take a real game many minutes."""
    if not 0 < (timeout_s := config.getoption("--beamng-timeout")) <= _MAX_REPLY_TIMEOUT_S:
        raise pytest.UsageError(f"--beamng-timeout takes over 0 and up to {_MAX_REPLY_TIMEOUT_S} s, not {timeout_s:g}")
    if (report := config.getoption("--beamng-report")) is None:
        return
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("--beamng-report needs all checks in one process; pass -n 0")

    path = config.invocation_params.dir / report
    try:
        is_new = not path.exists()
        path.open("a").close()
        if is_new:
            path.unlink()
    except OSError as error:
        raise pytest.UsageError(f"--beamng-report cannot write the file {report!r}: {error.strerror}") from None


def pytest_collection_finish(session: pytest.Session) -> None:
    has_checks = session.config.pluginmanager.has_plugin(CONFORMANCE_REPORT)
    # After an error in collecting, that error is the one to show.
    if session.config.getoption("--beamng-report") and not has_checks and not session.testsfailed:
        raise pytest.UsageError("--beamng-report needs the conformance checks; add --pyargs beamng_mock.conformance")


@pytest.fixture(scope="session")
def beamng_mock_options() -> dict[str, object]:
    """The options of every test's MockServer. Override this fixture to set some."""
    return {}


@pytest.fixture(scope="session")
def _beamng_servers() -> Iterator[dict[str, MockServer]]:
    """The servers that tests share, by their options. The one that was used longest ago comes first."""
    servers: dict[str, MockServer] = {}
    yield servers
    for server in servers.values():
        _reset_and_stop(server)


@pytest.fixture
def beamng_mock(
    request: pytest.FixtureRequest,
    beamng_mock_options: dict[str, object],
    _beamng_servers: dict[str, MockServer],
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[MockServer]:
    """A running MockServer, as it was at its start."""
    options = {"fail_at_end": True, **beamng_mock_options}
    for marker in reversed(list(request.node.iter_markers("beamng_mock"))):
        if marker.args:
            pytest.fail("the marker beamng_mock takes only keywords, such as strict=True", pytrace=False)
        options |= marker.kwargs
    capture = None
    if replay := request.node.get_closest_marker("beamng_replay"):
        if len(replay.args) != 1:
            pytest.fail("beamng_replay takes the path of one capture", pytrace=False)
        capture = _test_file(request.node).parent / str(replay.args[0]).replace("{test}", _capture_name(request.node))
        options |= {"replay": capture, **replay.kwargs}

    source = request.config.getoption("--beamng-record") if capture else None
    if game := source or request.config.getoption("--beamng-game"):
        yield from _serve_through_proxy(request.node, game, options, capture if source else None)
        return
    if capture and not capture.exists():
        pytest.fail(f"{capture} is missing; record it with --beamng-record=HOST:PORT", pytrace=False)
    server = _clean_server(_beamng_servers, options)
    use = _SERVER_USES[request.node] = _ServerUse(server)
    yield server
    _copy_results(request.node, server, tmp_path_factory)
    for kept_by_server in KEPT_FILES_LINE.findall(use.log()):
        request.node.add_report_section("teardown", _RESULTS_SECTION, kept_by_server)
    _check_after_teardown(use)


def _copy_results(item: pytest.Item, server: MockServer, folders: pytest.TempPathFactory) -> None:
    """Copies logs and exports out of the user folder, which the next test's reset empties."""
    with contextlib.suppress(OSError):
        if results := server.api("GET", "/results")["files"]:
            folder = folders.mktemp("beamng-results")
            for result in results:
                (copy := folder / result["path"]).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(server.api("GET", f"/files/{quote(result['path'])}"))
            item.add_report_section("teardown", _RESULTS_SECTION, str(folder))


def _check_after_teardown(use: _ServerUse) -> None:
    """Checks a passed test once more, since its own fixtures may have sent further requests in their teardown."""
    if use.has_passed and (message := use.failure_message(is_final=True)):
        use.has_passed = False
        pytest.fail(message, pytrace=False)


def _reset_and_stop(server: MockServer) -> None:
    # The reset empties the user folder. Otherwise the server would keep results that have been copied already.
    with contextlib.suppress(OSError, ApiError):
        if server.is_running:
            server.reset()
    server.stop()


def _test_file(item: pytest.Item) -> Path:
    # `Item.path` came with pytest 7, and `Item.fspath` is on its way out.
    return item.path if hasattr(item, "path") else Path(item.fspath)


def _capture_name(item: pytest.Item) -> str:
    """Returns the text for `{test}` in a capture's path.

    No two tests of a folder share a name, even on a file system that ignores case.
    """
    name, bracket, parameters = f"{_test_file(item).stem}.{item.nodeid.partition('::')[2]}".replace(
        "::", "."
    ).partition("[")
    plain = re.sub(r"[^a-z0-9_.-]", "_", parameters[:-1].lower())[:_MAX_PARAMETER_CHARS]
    checksum = "" if plain == parameters[:-1] else f"-{zlib.crc32(parameters.encode()):08x}"
    return f"{name}-{plain}{checksum}" if bracket else name


def _clean_server(servers: dict[str, MockServer], options: dict[str, object]) -> MockServer:
    """Returns a running server with `options` in its start-up state. An earlier test's server is reused."""
    key = repr(sorted(options.items()))
    server = servers.pop(key, None) or MockServer(**options)
    if server.is_running:
        try:
            # This reset also ends a replay that a test has uploaded.
            server.api("DELETE", "/replay")
            server.api("DELETE", "/notices")
        except (OSError, ApiError):
            server.stop()
    servers[key] = server.start()
    while len(servers) > _MAX_SERVERS:
        _reset_and_stop(servers.pop(next(iter(servers))))
    return server


def _serve_through_proxy(
    item: pytest.Item, game: str, options: dict[str, object], capture: Path | None
) -> Iterator[MockServer]:
    """Yields a proxy in front of the real `game`. The recording replaces `capture` only if the test passes."""
    if capture and capture.suffix != ".tcap":
        pytest.fail(f"only a .tcap can be recorded, not {capture.name}", pytrace=False)
    draft = capture and capture.with_name(f".{capture.name}.{os.getpid()}.tmp")
    if draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        own = {name: options[name] for name in _PROXY_OPTIONS if name in options}
        with MockServer(to=game, record=draft, **own) as proxy:
            use = _SERVER_USES[item] = _ServerUse(proxy)
            yield proxy
            _check_after_teardown(use)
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

    # Old releases of BeamNGpy insist on a home folder. With the real one, a failed connection would launch the game.
    home = tmp_path_factory.getbasetemp() / "beamng-mock-home"
    if not home.exists():
        subprocess.run([binary(), "home", home], check=True, capture_output=True)
    client = BeamNGpy(beamng_mock.host, beamng_mock.port, home=str(home))
    yield client
    # `close()` is avoided, since it would wait for a reply that a rule may hold back.
    with contextlib.suppress(Exception):
        client.disconnect()
    if client.process:
        client.process.kill()


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Fails a passed test if the mock's run has failed, and adds the mock's view to the report of any failure."""
    report: pytest.TestReport = (yield).get_result()
    use = _SERVER_USES.get(item)
    if use is None or report.when == "teardown":
        return
    if (
        report.when == "call"
        and report.passed
        and (message := use.failure_message(is_final=not _has_user_teardown(item)))
    ):
        report.outcome, report.longrepr = "failed", message
    if report.failed:
        try:
            report.sections += _report_sections(use.server)
        except (OSError, ApiError):
            report.sections.append(("beamng-mock has ended; its log", use.log()))
    use.has_passed = report.when == "call" and report.passed


def _has_user_teardown(item: pytest.Item) -> bool:
    """Whether a fixture of the user's builds on this plugin's, and so may still use the server after the test."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return any(name != "beamng" and _PLUGIN_FIXTURES & set(found[-1].argnames) for name, found in definitions.items())


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Says where the files that each test wrote are kept."""
    for reports in terminalreporter.stats.values():
        for report in reports:
            if getattr(report, "when", None) == "teardown":
                for _, folder in report.get_sections(f"Captured {_RESULTS_SECTION}"):
                    terminalreporter.line(f"beamng-mock: the files that {report.nodeid} wrote are kept in {folder}")


def _report_sections(server: MockServer) -> list[tuple[str, str]]:
    """Returns the titles and texts that show the notices and the last requests in a failed test's report."""
    notices = [f"{item['count']} x {item['kind']}: {item['message']}" for item in server.notices() + server.misses()]
    requests = [_describe_entry(entry) for entry in server.api("GET", f"/journal?last={_REPORTED_REQUESTS}")["entries"]]
    parts = {"beamng-mock notices": notices, "beamng-mock last requests": requests}
    return [(title, "\n".join(lines)) for title, lines in parts.items() if lines]


def _describe_entry(entry: Json) -> str:
    """Formats a journal entry as one line. The client's text is written as JSON, which escapes its newlines."""
    reply = entry["reply"]
    fields = {key: value for key, value in entry["request"].items() if key not in ("type", "_id")}
    answer = (
        json.dumps(reply.get("bngError") or reply.get("bngValueError") or reply.get("type")) if reply else "no reply"
    )
    port, kind = (json.dumps(text)[1:-1] for text in (entry["vehicle"] or "engine", entry["type"] or "(no type)"))
    rules = "".join(f" [rule {rule}]" for rule in entry["rules"])
    asked = json.dumps(fields)[:_MAX_LINE_CHARS]
    return f"{entry['number']:>4} {port}: {kind} {asked} -> {answer[:_MAX_LINE_CHARS]}{rules}"
