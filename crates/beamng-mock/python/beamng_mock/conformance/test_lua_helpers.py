"""Lua's vectors, quaternions and general helpers."""

import pytest
from beamngpy import BeamNGpy

from beamng_mock.conformance import expect

# Older releases do not send a chunk's result back.
pytestmark = pytest.mark.protocols(since="v1.23")


def _run(bng: BeamNGpy, expression: str) -> object:
    return bng.control.queue_lua_command(f"return tostring({expression})", response=True)


def test_a_vector_is_no_table(bng: BeamNGpy) -> None:
    expect("the type of a vector", _run(bng, "type(vec3())"), "cdata")
    for misuse in ("vec3() * vec3()", "pairs(vec3())", "vec3()[1]"):
        expect(f"whether {misuse} works", _run(bng, f"(pcall(function() return {misuse} end))"), "false")


def test_the_default_quaternion_is_half_a_turn(bng: BeamNGpy) -> None:
    expect("quat()", _run(bng, "quat()"), "quat(1,0,0,0)")


def test_relaxed_json_and_the_layout_of_dumps(bng: BeamNGpy) -> None:
    expect("the dump", _run(bng, "dumps(jsonDecode('{a: [1,, 2,] /* c */}'))"), "{\n  a = { 1, 2 }\n}")
