"""The client's helpers that work on what the simulator gives: importers, plots, boxes and the lane keeper."""

import math
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from beamngpy import Road, Scenario
from beamngpy.sensors import Camera, Electrics, Mesh, Radar
from beamngpy.tools import NavigraphData, OpenDriveImporter, OpenStreetMapImporter, SumoImporter
from beamngpy.vehicle.lka import LaneKeepingAssist

from support.drives import begin, car, read, start, yaw
from support.process import wait_until
from support.roads import road, stage
from support.sights import cube_scene

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
matplotlib.use("Agg")

GEOMETRIES = [
    "<line/>",
    '<arc curvature="0.01"/>',
    '<spiral curvStart="0" curvEnd="0.02"/>',
    '<spiral curvStart="0" curvEnd="0.00001"/>',
    '<poly3 a="0" b="0" c="0.001" d="0"/>',
    '<paramPoly3 aU="0" bU="50" cU="0" dU="0" aV="0" bV="0" cV="2" dV="0" pRange="normalized"/>',
]
ROAD = """<road id="{0}" length="50"><planView><geometry s="0" x="0" y="{0}00" hdg="0" length="50">{1}</geometry>
</planView><elevationProfile><elevation s="0" a="0" b="0" c="0" d="0"/></elevationProfile><lanes><laneSection s="0">
<right><lane id="-1" type="driving"><width sOffset="0" a="4" b="0" c="0" d="0"/></lane></right></laneSection></lanes>
</road>"""


def carries_a_car(bng, scenario):
    """Whether a car that is dropped on the middle of each imported road stands on it."""
    roads = scenario.mesh_roads
    places = [np.mean([node[:3] for node in it.nodes[len(it.nodes) // 2 - 1 :][:2]], axis=0) for it in roads]
    cars = [car(f"car{number}") for number in range(len(places))]
    for vehicle, place in zip(cars, places, strict=True):
        # A car's position lies right of its middle, and the narrowest road is only 2 m wide.
        scenario.add_vehicle(
            vehicle, pos=(place + np.array([0, 0.33, 0.5])).tolist(), rot_quat=yaw(90), safe_spawn=False
        )
    begin(bng, scenario)
    bng.control.step(60)
    heights = [read(vehicle)["pos"][2] - place[2] for vehicle, place in zip(cars, places, strict=True)]
    return len(roads) > 0 and heights == pytest.approx([0.205] * len(cars), abs=0.02)


def test_imported_opendrive_roads_carry_cars(bng, tmp_path):
    roads = "".join(ROAD.format(*numbered) for numbered in enumerate(GEOMETRIES, 1))
    (tmp_path / "a.xodr").write_text(f"<OpenDRIVE>{roads}</OpenDRIVE>")
    OpenDriveImporter.import_xodr(str(tmp_path / "a.xodr"), scenario := Scenario("tech_ground", "imported"))
    assert carries_a_car(bng, scenario) and len(scenario.mesh_roads) == len(GEOMETRIES)


def test_imported_osm_and_sumo_roads_carry_cars(bng, tmp_path):
    nodes = '<node id="1" lon="0" lat="0"/><node id="2" lon="0.001" lat="0"/>'
    width = '<tag k="width" v="8"/>'
    (tmp_path / "a.osm").write_text(f'<osm>{nodes}<way id="3"><nd ref="1"/><nd ref="2"/>{width}</way></osm>')
    OpenStreetMapImporter.import_osm(str(tmp_path / "a.osm"), scenario := Scenario("tech_ground", "osm"))
    assert carries_a_car(bng, scenario) and len(bng.scenario.find_objects_class("MeshRoad")) == 1

    (tmp_path / "b.nod.xml").write_text(
        '<nodes><node id="a" x="0" y="0" z="3"/><node id="b" x="90" y="0" z="3"/></nodes>'
    )
    (tmp_path / "b.edg.xml").write_text('<edges><edge id="c" from="a" to="b" numLanes="2"/></edges>')
    SumoImporter.import_sumo(str(tmp_path / "b"), scenario := Scenario("tech_ground", "sumo"))
    assert carries_a_car(bng, scenario)


@pytest.mark.parametrize(("given", "width_m"), [("4 m", 4), ("narrow", 1)])
@pytest.mark.fail_at_end
def test_an_osm_width_in_words(mock, bng, tmp_path, given, width_m):
    nodes = '<node id="1" lon="0" lat="0"/><node id="2" lon="0.001" lat="0"/>'
    way = f'<way id="3"><nd ref="1"/><nd ref="2"/><tag k="width" v="{given}"/></way>'
    (tmp_path / "a.osm").write_text(f"<osm>{nodes}{way}</osm>")
    OpenStreetMapImporter.import_osm(str(tmp_path / "a.osm"), scenario := Scenario("tech_ground", "osm"))
    [road] = scenario.mesh_roads
    x, y, z = np.mean([node[:3] for node in road.nodes], axis=0).tolist()
    begin(bng, scenario)
    heights_m = [
        float(bng.queue_lua_command(f"return castRayStatic(vec3({x}, {y + aside_m}, 99), vec3(0, 0, -1), 200)", True))
        for aside_m in (width_m / 2 - 0.1, width_m / 2 + 0.1)
    ]
    assert heights_m == pytest.approx([99 - z, 99], abs=0.001) and z > 0
    assert "a list for a width" in mock.notices()[0]["message"]


def test_a_lane_that_tapers_to_a_rounding_error(bng):
    (road := Road("asphalt", rid="taper", interpolate=False)).add_nodes((0, 0, 0, 3.5), (0, 30, 0, -0.00001))
    (scenario := Scenario("tech_ground", "taper")).add_road(road)
    begin(bng, scenario)
    end = bng.scenario.get_road_edges("taper")[-1]
    assert end["left"] == end["right"] == [0, 30, 0]


def plotted(plot, *arguments):
    """How many things it has drawn."""
    plt.close("all")
    plot(*arguments)
    axes = [axis for number in plt.get_fignums() for axis in plt.figure(number).axes]
    return sum(len(axis.lines) + len(axis.collections) for axis in axes)


def test_the_road_graph_splits_into_paths_at_a_crossing(bng):
    stage(bng, {}, roads=[road((-50, 0), (0, 0), (50, 0)), road((0, -50), (0, 0), (0, 50))])
    graph = NavigraphData(bng)
    paths = graph.compute_path_segments()
    ends = {
        tuple(round(abs(part)) for part in (graph.coords3d[it[end]].x, graph.coords3d[it[end]].y))
        for it in paths.values()
        for end in (0, -1)
    }
    assert {(50, 0), (0, 50), (0, 0)} <= ends and plotted(graph.plot_path_segments, paths, graph.coords3d) > 0


def test_mesh_and_radar_readings_plot(bng, tmp_path):
    ego, _ = cube_scene(bng)
    mesh, radar = Mesh("mesh", bng, ego), Radar("radar", bng, ego, size=(20, 20))
    ego.control(throttle=1)
    bng.control.step(30)
    nodes, returns = mesh.poll()["nodes"], radar.poll()
    assert len(mesh.compute_beam_line_segments()[0].get_segments()) == len(mesh.beams) > len(nodes)
    assert plotted(mesh.mesh_plot) > 0
    for plot in (mesh.mass_distribution_plot, mesh.force_distribution_plot, mesh.force_direction_plot):
        assert plotted(plot, nodes) > 0
    assert plotted(mesh.velocity_distribution_plot, nodes) > 0 and plotted(mesh.velocity_direction_plot, nodes) > 0
    shape = [(20, 20), 70, 0.1, 100, 20, 20]
    speeds, *_ = np.histogram2d(returns[:, 0], returns[:, 2], bins=20, weights=returns[:, 1])
    assert plotted(radar.plot_data, returns, *shape) > 0 and plotted(radar.plot_velocity_data, speeds, *shape) > 0
    radar.save_plot(tmp_path / "radar.png", returns, *shape)
    assert (tmp_path / "radar.png").read_bytes().startswith(b"\x89PNG")


def test_boxes_are_drawn_and_exported_where_the_car_is(bng):
    start(bng, car())
    options = {"pos": (0.33, -12, 1), "dir": (0, 1, 0), "resolution": (96, 64), "is_render_instance": True}
    camera = Camera("eye", bng, is_render_annotations=True, **options)
    images = camera.get_full_poll_request()
    classes = bng.camera.get_annotation_classes(bng.camera.get_annotations())
    found = Camera.extract_bounding_boxes(images["annotation"], images["instance"], classes)
    (box,) = [it for it in found if it["class"] == "CAR"]
    left, top, right, _ = box["bbox"]
    assert (left + right) / 2 == pytest.approx(47.5, abs=1)
    assert ElementTree.fromstring(Camera.export_bounding_boxes_xml([box])).findtext(".//xmin") == str(left)
    font = Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"
    drawn = Camera.draw_bounding_boxes([box], images["colour"], font=str(font))
    assert drawn.getpixel((left, top))[:3] == tuple(box["color"][:3])


def test_the_lane_keeper_brakes_for_a_bend_that_it_sees(serve):
    bng, ego = serve("--clock", "stepped").open(), car()
    bend = [(-70 + 70 * math.cos(angle), -200 - 70 * math.sin(angle)) for angle in np.linspace(0, 2, 12)]
    stage(bng, {ego: ((-2.3, 0, 0), yaw(0))}, roads=[road((0, 20), (0, -100), (0, -150), *bend)])
    keeper = LaneKeepingAssist(bng, ego, electrics=ego.sensors["electrics"])
    polls = []
    ego.sensors["electrics"].decode_response = lambda reply: polls.append(0) or Electrics().decode_response(reply)
    keeper.start()
    # The keeper's thread has the first connection to itself.
    driver = bng.vehicles.get_current()["ego"]
    driver.sensors.attach("electrics", Electrics())
    driver.connect(bng)
    driver.control(throttle=1)
    brakes = {}
    while (y := read(driver)["pos"][1]) > -205:
        brakes[y] = read(driver, "electrics")["brake_input"]
        bng.control.step(12)
        polls.clear()
        wait_until(lambda: len(polls) > 2)
    keeper.stop()
    assert max(brake for y, brake in brakes.items() if y > -60) == 0 < max(brakes.values())
