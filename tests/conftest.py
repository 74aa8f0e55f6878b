import contextlib
import shutil
import signal

import pytest
from beamngpy.connection import Connection

pytest.register_assert_rewrite("support")

from support.coverage import Coverage  # noqa: E402
from support.process import BINARY, HOST, ROOT, Mock, let_a_world_run  # noqa: E402
from support.raw import tour  # noqa: E402


def pytest_addoption(parser):
    text = "fail unless the run has used every served request type, and every public method of the client"
    parser.addoption("--whole-api", action="store_true", help=text)


def pytest_configure(config):
    # A script's background job ignores SIGINT, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("--whole-api"):
        config.pluginmanager.register(Coverage())


def pytest_collection_modifyitems(items):
    # Were the longest test to start late, the other workers would have to wait for it.
    items.sort(key=lambda item: item.get_closest_marker("longest") is None)


@pytest.fixture
def server_variables(request):
    return {"BEAMNG_MOCK_PORT": 0} | (
        {"BEAMNG_MOCK_FAIL_AT_END": 1} if request.node.get_closest_marker("fail_at_end") else {}
    )


@pytest.fixture
def serve(server_variables):
    """Starts servers on free ports. None may have panicked by the end of the test."""
    with contextlib.ExitStack() as stack:

        def start(*options, **variables):
            mock = stack.enter_context(Mock([BINARY, *options], **server_variables, **variables))
            stack.callback(check_log, mock)
            return mock

        yield start


@pytest.fixture
def speak(monkeypatch):
    """Makes the client announce another protocol version, so that it meets that release of the game."""
    return lambda protocol: monkeypatch.setattr(Connection, "PROTOCOL_VERSION", protocol)


@pytest.fixture
def pass_time(serve):
    """Waits for a span of simulated time on another server. What takes an hour must still be waiting then."""
    return lambda span_s: let_a_world_run(serve("--start", "two_cars"), span_s)


@pytest.fixture
def samples(tmp_path):
    """A copy of the sample captures, to spoil."""
    return shutil.copytree(ROOT / "tests/fixtures", tmp_path / "samples")


def check_log(mock):
    assert "panicked" not in mock.log()


@pytest.fixture
def mock(serve):
    return serve()


@pytest.fixture(params=["simulation", "replay", "proxy"])
def any_mock(request, serve, tmp_path):
    """Each kind of server in turn, in a world with `ego` and `other`. It knows the requests of `support.raw.tour`.

    The replay answers them in any order and number.
    """
    world = ["--start", "two_cars", "--clock", "stepped"]
    if request.param == "simulation":
        return serve(*world)
    if request.param == "proxy":
        return serve("proxy", "--to", f"{HOST}:{serve(*world).port}")
    recorder = serve(*world, "--record", tmp_path / "tour.tcap")
    tour(recorder)
    recorder.stop()
    return serve("replay", tmp_path / "tour.tcap", "--match", "request", "--allow", "replay")


@pytest.fixture
def bng(mock):
    client = mock.open()
    yield client
    client.disconnect()
