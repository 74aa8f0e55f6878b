"""Lua reads and sets what the requests do, and a setting reaches new vehicles."""

import pytest
from beamngpy import BeamNGpy, Vehicle

from beamng_mock.conformance import Spawn, Undo, advance, expect, lua_number, near, read

# Older releases do not send a chunk's result back.
pytestmark = pytest.mark.protocols(since="v1.23")


def test_lua_reads_what_the_requests_read(bng: BeamNGpy, ego: Vehicle) -> None:
    expect("the gravity", lua_number(bng, "core_environment.getGravity()"), near(bng.env.get_gravity(), 0.001))
    expect("a vehicle's time", lua_number(ego, "obj:getSimTime()"), near(read(ego)["time"], 0.001))
    height_m = ego.get_center_of_gravity()[2]
    expect("the centre's height", lua_number(ego, "obj:calcCenterOfGravity(false).z"), near(height_m, 0.001))


def test_lua_finds_the_closest_road(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.queue_lua_command("mapmgr.requestMap()")
    advance(bng, 0.2)
    search = "select(3, {}.findClosestRoad(vec3(30, 50, 0)))"
    expect("the distance to the road in the engine", lua_number(bng, search.format("map")), near(30, 0.5))
    expect("the distance to the road in a vehicle", lua_number(ego, search.format("mapmgr")), near(30, 0.5))


def test_a_deterministic_frame_of_lua_lasts_50_ms(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    undo(bng.queue_lua_command, "be:setPhysicsSpeedFactor(-1)")
    bng.queue_lua_command("be:setPhysicsDeterministic(true)")
    start_s = read(ego)["time"]
    bng.control.step(20)
    expect("the seconds that 20 steps take", read(ego)["time"] - start_s, near(1, 0.1))


def test_a_new_vehicle_takes_the_default_gearbox_mode(bng: BeamNGpy, spawn: Spawn, undo: Undo) -> None:
    old = bng.queue_lua_command("return settings.getValue('defaultGearboxBehavior') or 'arcade'", response=True)
    undo(bng.settings.change, "defaultGearboxBehavior", str(old))
    bng.settings.change("defaultGearboxBehavior", "realistic")
    advance(bng, 0.5)
    expect("the gearbox's mode", read(spawn("ego"), "electrics")["gearboxMode"], "realistic")
