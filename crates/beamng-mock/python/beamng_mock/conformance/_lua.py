"""Lua chunks whose result a check needs. Releases before protocol v1.23 do not send a result back."""

from __future__ import annotations

from beamngpy import BeamNGpy, Vehicle


def lua_text(target: BeamNGpy | Vehicle, expression: str) -> str:
    """Returns the value of a Lua expression as text, from the game engine or from a vehicle."""
    return str(target.queue_lua_command(f"return tostring({expression})", response=True))


def lua_number(target: BeamNGpy | Vehicle, expression: str) -> float:
    """Returns the value of a Lua expression that gives a number."""
    return float(lua_text(target, expression))
