"""Past each limit comes a refusal that names it, from a process that may take no more than 1 GB."""

import contextlib

import pytest

from support.limits import CAPPED
from support.process import Mock


@pytest.fixture
def serve_capped(server_variables):
    """Each server must still answer at the end of the test."""
    with contextlib.ExitStack() as stack:

        def start(*options, **variables):
            mock = stack.enter_context(Mock([*CAPPED, *options], **server_variables, **variables))
            stack.callback(check_lives, mock)
            return mock

        yield start


def check_lives(mock):
    assert mock.raw().ask("Pause")["type"] == b"Paused" and "panicked" not in mock.log()


@pytest.fixture
def capped(serve_capped):
    return serve_capped("--start", "two_cars", "--clock", "stepped")
