"""Checks that hold for the mock and for the game: `pytest --pyargs beamng_mock.conformance`.

A check is a pytest test that uses only BeamNGpy and the game's stock content. It takes its fixtures from `conftest`,
and states what it expects with `expect` (`_expectations`), so that the report (`_report`) can give both values.
`_game` holds the connection and the scenario that the checks share, and `_wire` keeps a silent game from hanging them.

The mark `@pytest.mark.protocols(since="v1.23", until="v1.26")` ties a check to those versions; either may be left out.
Every file must import under BeamNGpy 1.30, so a check imports a newer name in its own body.
"""

import re

import pytest

# Without the client, every file of checks would fail with the same traceback.
try:
    import beamngpy
except ImportError as error:
    raise pytest.UsageError(f"the conformance checks need BeamNGpy; run `pip install beamngpy` ({error})") from None
if [int(number) for number in re.findall(r"\d+", beamngpy.__version__)] < [1, 30]:
    raise pytest.UsageError(f"the conformance checks need BeamNGpy 1.30 or newer, not {beamngpy.__version__.strip()}")

from beamng_mock.conformance._expectations import (
    above,
    below,
    between,
    containing,
    expect,
    expect_error,
    instance_of,
    near,
    satisfying,
)
from beamng_mock.conformance._game import (
    EAST,
    LEVEL,
    NORTH,
    ROAD,
    ROAD_LENGTH_M,
    ROAD_WIDTH_M,
    STEPS_PER_S,
    Load,
    Spawn,
    Undo,
    advance,
    read,
    speed_mps,
)
from beamng_mock.conformance._lua import lua_number, lua_text

__all__ = [
    "EAST",
    "LEVEL",
    "NORTH",
    "ROAD",
    "ROAD_LENGTH_M",
    "ROAD_WIDTH_M",
    "STEPS_PER_S",
    "Load",
    "Spawn",
    "Undo",
    "above",
    "advance",
    "below",
    "between",
    "containing",
    "expect",
    "expect_error",
    "instance_of",
    "lua_number",
    "lua_text",
    "near",
    "read",
    "satisfying",
    "speed_mps",
]
