"""Short programs for the real client, run as the command of a server."""

import sys
import textwrap

from support.process import ROOT, run

OPENING = """
import os
from beamngpy import BeamNGpy
from support.drives import car, read, start
bng = BeamNGpy("127.0.0.1", int(os.environ.get("DIALLED_PORT") or os.environ["BEAMNG_MOCK_PORT"])).open()
"""


def run_script(body, *options, **variables):
    """The body has an open `bng`. With `DIALLED_PORT` it dials that port, and so launches a second mock."""
    command = [sys.executable, "-c", OPENING + textwrap.dedent(body)]
    return run(*options, "--port", 0, "--", *command, PYTHONPATH=ROOT / "tests", **variables)


def failures_in(result):
    """The part of the log that says what has failed the run."""
    return result.stderr.partition("what fails the run:")[2]
