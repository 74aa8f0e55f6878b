"""Procedural meshes: their place, their size and their solidity."""

from typing import Any

import pytest
from beamngpy import BeamNGpy, ProceduralCube, ProceduralCylinder, Vehicle
from beamngpy.sensors import Damage

from beamng_mock.conformance import Undo, above, advance, below, between, expect, expect_error, lua_number, near, read


def test_a_procedural_mesh_is_found_moved_and_removed(bng: BeamNGpy) -> None:
    def meshes() -> dict[object, Any]:
        return {mesh.name: mesh for mesh in bng.scenario.find_objects_class("ProceduralMesh")}

    post = ProceduralCylinder((30, 40, 0), radius=1, height=2, name="conformance_post")
    post.place(bng)
    try:
        expect("the position", meshes()[post.name].pos, near((30, 40, 0), 0.01))
        bng.scenario.teleport_object(meshes()[post.name], (35, 45, 1))
        expect("the position after a teleport", meshes()[post.name].pos, near((35, 45, 1), 0.01))
    finally:
        post.remove(bng)
    expect("whether the removed mesh is listed", post.name in meshes(), False)
    with expect_error("removing the mesh again", text="not found"):
        post.remove(bng)


def test_a_procedural_cube_stops_a_vehicle(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    wall = ProceduralCube((0, 20, 2), size=(6, 6, 6), name="conformance_wall")
    wall.place(bng)
    undo(wall.remove, bng)
    ego.sensors.attach("damage", Damage())
    expect("the damage of a new vehicle", read(ego, "damage")["damage"], below(10))

    ego.control(throttle=1, parkingbrake=0)
    advance(bng, 5)
    expect("the vehicle's y before a wall at y = 17", read(ego)["pos"][1], between(12, 17))
    expect("the damage after the crash", read(ego, "damage")["damage"], above(100))


@pytest.mark.protocols(since="v1.23")
def test_the_negative_size_of_a_mesh_counts_as_positive(bng: BeamNGpy, undo: Undo) -> None:
    post = ProceduralCylinder((30, 40, 2), radius=-4, height=-4, name="conformance_post")
    post.place(bng)
    undo(post.remove, bng)
    advance(bng, 0.1)
    # A cylinder's `radius` is its diameter.
    distances_m = [lua_number(bng, f"castRayStatic(vec3({x}, 40, 10), vec3(0, 0, -1), 50)") for x in (31.5, 32.5)]
    expect("the distances down to the top, and to the ground beside it", distances_m, near((6, 10), 0.05))
