"""Lua's vectors, quaternions and general helpers."""

import pytest
from beamngpy import BeamNGpy

from beamng_mock.conformance import expect, lua_text

# Older releases do not send a chunk's result back.
pytestmark = pytest.mark.protocols(since="v1.23")


def test_a_vector_is_no_table(bng: BeamNGpy) -> None:
    expect("the type of a vector", lua_text(bng, "type(vec3())"), "cdata")
    for misuse in ("vec3() * vec3()", "pairs(vec3())", "vec3()[1]"):
        expect(f"whether {misuse} works", lua_text(bng, f"(pcall(function() return {misuse} end))"), "false")


def test_the_default_quaternion_is_half_a_turn(bng: BeamNGpy) -> None:
    expect("quat()", lua_text(bng, "quat()"), "quat(1,0,0,0)")


def test_relaxed_json_and_the_layout_of_dumps(bng: BeamNGpy) -> None:
    expect("the dump", lua_text(bng, "dumps(jsonDecode('{a: [1,, 2,] /* c */}'))"), "{\n  a = { 1, 2 }\n}")
