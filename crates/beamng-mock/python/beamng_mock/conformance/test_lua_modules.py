"""Lua's routes, meshes and exporters, and the loading and unloading of modules."""

import pytest
from beamngpy import BeamNGpy, Vehicle

from beamng_mock.conformance import ROAD_LENGTH_M, Undo, above, advance, expect, lua_number, lua_text, near, read

pytestmark = pytest.mark.protocols(since="v1.23")

_PLACE_CUBE = """
local shape = require('util/trackBuilder/proceduralPrimitives').createCube(vec3(4, 4, 4))
local cube = createObject('ProceduralMesh')
cube:registerObject('conformance_lua_cube')
scenetree.MissionGroup:add(cube.obj)
cube:createMesh({{shape}})
cube:setPosition(vec3(60, 0, 2))
be:reloadCollision()
"""
_REMOVE_CUBE = "scenetree.findObject('conformance_lua_cube'):delete() be:reloadCollision()"

_DEFINE_EXTENSION = """
package.loaded['conformance/probe'] = {
  answer = 42,
  onExtensionUnloaded = function() conformanceProbeIsUnloaded = true end,
}
"""
_REMOVE_EXTENSION = "package.loaded['conformance/probe'] = nil conformanceProbeIsUnloaded = nil"


def test_a_route_follows_the_road_if_that_is_in_reach(bng: BeamNGpy) -> None:
    route = "map.getPointToPointPath(vec3({}, -90, 0), vec3(1, 890, 0))"
    length_m = lua_number(bng, f"map.getPathLen({route.format(1)})")
    expect("the length of a route from the road's first link to its last", length_m, near(ROAD_LENGTH_M, 1))
    expect("the count of nodes from 600 m beside the road", lua_number(bng, "#" + route.format(600)), above(1))
    expect("the count of nodes from 700 m beside the road", lua_number(bng, "#" + route.format(700)), 0)
    expect("whether traffic keeps to the left", lua_text(bng, "map.getRoadRules().rightHandDrive"), "false")


def test_a_mesh_from_lua_is_listed_and_stops_a_ray(bng: BeamNGpy, undo: Undo) -> None:
    bng.queue_lua_command(_PLACE_CUBE, response=True)
    undo(bng.queue_lua_command, _REMOVE_CUBE)
    advance(bng, 0.1)
    positions = {mesh.name: mesh.pos for mesh in bng.scenario.find_objects_class("ProceduralMesh")}
    expect("the mesh's position", positions.get("conformance_lua_cube"), near((60, 0, 2), 0.01))
    distance_m = lua_number(bng, "castRayStatic(vec3(60, 0, 10), vec3(0, 0, -1), 50)")
    expect("the distance from a height of 10 m to the cube's top", distance_m, near(6, 0.05))


def test_each_exporter_has_its_function(bng: BeamNGpy) -> None:
    # An export would leave files in the user folder, which no request can delete.
    for name in ("tech_openDriveExporter", "tech_openStreetMapExporter", "tech_sumoExporter"):
        expect(f"the type of {name}.export", lua_text(bng, f"type(extensions.{name}.export)"), "function")


def test_an_extension_is_loaded_through_require_and_unloaded(bng: BeamNGpy, undo: Undo) -> None:
    undo(bng.queue_lua_command, _REMOVE_EXTENSION)
    bng.queue_lua_command(_DEFINE_EXTENSION + "extensions.load('conformance/probe')", response=True)
    expect("a member of the extension's global", lua_text(bng, "conformance_probe.answer"), "42")
    is_required = lua_text(bng, "require('conformance/probe') == conformance_probe")
    expect("whether require gives the extension", is_required, "true")

    bng.queue_lua_command("extensions.unload('conformance_probe')", response=True)
    expect("whether the hook has run", lua_text(bng, "conformanceProbeIsUnloaded"), "true")
    expect("whether it is loaded", lua_text(bng, "extensions.isExtensionLoaded('conformance_probe')"), "false")
    expect("whether an unknown module loads", lua_text(bng, "(pcall(require, 'conformance/none'))"), "false")


@pytest.mark.protocols(since="v1.27")
def test_unloading_the_cruise_control_releases_the_throttle(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.acc.start(20)
    advance(bng, 0.5)
    expect("the throttle under the cruise control", read(ego, "electrics")["throttle_input"], above(0.03))
    ego.queue_lua_command("extensions.unload('tech_ACC')", response=True)
    advance(bng, 0.5)
    expect("the throttle after the unloading", read(ego, "electrics")["throttle_input"], near(0, 0.001))
