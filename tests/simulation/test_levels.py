"""Stand-in levels, real maps, the scene tree, terrain and exports."""

import json
import math
import sys

import jsonschema
import numpy as np
import pytest
import tomli
from beamngpy import ProceduralCone, ProceduralCube, ProceduralCylinder, Scenario, ScenarioObject, StaticObject
from beamngpy.logging import BNGError
from beamngpy.tools import (
    NavigraphData,
    Terrain_Importer,
)
from PIL import Image

from support.drives import car, read, yaw
from support.process import ROOT, run
from support.roads import TOWN, beyond_edge_m, damage, length_m, level_file, middles, road, stage, watch

NORTH = yaw(180)
FLAT = {"smallgrid", "tech_ground", "gridmap_v2", "tig"}
LEVELS = sorted(path.stem for path in (ROOT / "scenarios/levels").glob("*.toml"))


def is_connected(bng):
    graph = NavigraphData(bng).graph
    seen, front = set(), {next(iter(graph))}
    while front:
        seen |= front
        front = {other for name in front for other in graph[name]} - seen
    return seen == set(graph)


def road_under(bng, vehicle):
    """Whether one runs its way there."""
    state = read(vehicle)
    for described in bng.scenario.get_road_network().values():
        points = middles(described)[:, :2]
        steps = np.diff(points, axis=0)
        along = np.abs(steps @ state["dir"][:2]) / np.linalg.norm(steps, axis=1) > 0.84
        if np.any(along & (np.linalg.norm(points[1:] - state["pos"][:2], axis=1) < 6.5)):
            return True
    return False


@pytest.mark.parametrize("level", [*sorted(set(LEVELS) - FLAT), "unheard_of"])
@pytest.mark.fail_at_end
def test_connected_roads_form_under_the_cars(bng, level):
    ego, beside, far = car(), car("beside"), car("far")
    stage(bng, {ego: ((-1500, 40, 90), yaw(20)), beside: ((-1480, 45, 90), yaw(100))}, level=level)
    before, standing = bng.scenario.get_road_network(), read(ego)["pos"]
    bng.vehicles.spawn(far, (1900, -1700, 60), yaw(-130))
    after = bng.scenario.get_road_network()
    assert all(road_under(bng, vehicle) for vehicle in (ego, beside, far)) and is_connected(bng)
    assert all(np.array_equal(middles(before[key])[:, :2], middles(after[key])[:, :2]) for key in before)
    assert read(far)["pos"][2] == pytest.approx(60, abs=0.05) and read(ego)["pos"] == pytest.approx(standing, abs=1e-3)

    objects = np.array([found.pos for found in bng.scenario.find_objects_class("TSStatic")])
    assert np.linalg.norm(objects - read(far)["pos"], axis=1).min() < 50
    assert beyond_edge_m(bng, objects[::5]).min() > 1


def test_a_load_brings_the_same_level_back(bng):
    seen = []
    for _ in range(2):
        ego = car()
        stage(bng, {ego: ((5, 5, 30), yaw(70))}, level="italy")
        seen.append(bng.scenario.get_road_network())
        ego.teleport((3000, 0, 500), NORTH)
        assert len(bng.scenario.get_road_network()) > len(seen[-1])
    assert seen[0] == seen[1]


def test_the_circuit_that_programs_look_up(bng):
    stage(bng, {}, level="west_coast_usa")
    roads = bng.scenario.get_road_network()
    circuit = roads[59564]
    points = middles(circuit)
    assert circuit["persistentId"] == "064a5d03-61d1-4ed7-9136-905b40928f01"
    assert length_m(points) == pytest.approx(4300, rel=0.03) == max(length_m(middles(one)) for one in roads.values())
    start = np.linalg.norm(points - (394.5, -247.9, 145.25), axis=1).argmin()
    assert math.dist(points[start], (394.5, -247.9, 145.25)) < 0.5 and points[start + 1, 0] < points[start, 0] - 3
    left, right = (np.array([edge[side] for edge in circuit["edges"]]) for side in ("left", "right"))
    assert length_m(left) > length_m(right) and np.linalg.norm((left - right)[:, :2], axis=1) == pytest.approx(11)
    assert bng.scenario.get_road_edges("59564") == circuit["edges"]
    assert beyond_edge_m(bng, [np.array(TOWN["pos"])]) < 0 and is_connected(bng)


def test_the_strip_and_the_barrier_of_gridmap(bng):
    ego = car()
    stage(bng, {ego: ((-268, 114, 101), (0, 0, -1, 0))}, level="gridmap_v2")
    [strip] = bng.scenario.get_road_network().values()
    assert np.unique(middles(strip)[:, 1:].round(6), axis=0).tolist() == [[405, 100]]
    ego.control(throttle=1)
    bng.control.step(600)
    assert damage(ego) > 1e5 and read(ego)["pos"][1] < 234


@pytest.mark.fail_at_end
def test_the_scene_lists_what_the_scenario_holds(bng, mock):
    ego, scenario = car(), Scenario("tech_ground", "My_Scene")
    scenario.add_vehicle(ego, rot_quat=NORTH)
    scenario.add_road(road((0, 0), (0, 100), rid="main", one_way=True))
    scenario.add_checkpoints([(0, 50, 0)], [(2, 2, 2)], ids=["half"])
    scenario.add_object(StaticObject("rock", (0, 20, 0), (4, 1, 2), "/art/rock.dae", yaw(0)))
    scenario.add_object(ScenarioObject("zone", None, "BeamNGTrigger", (9, 9, 0), (1, 1, 1), yaw(0), mode="Overlaps"))
    scenario.add_procedural_mesh(ProceduralCube((5, 5, 1), (1, 1, 2), "cube", material="stone"))
    scenario.make(bng)
    bng.control.pause()
    bng.scenario.load(scenario)
    bng.scenario.start()
    assert [notice["message"].split()[0] for notice in mock.notices()] == ["BeamNGTrigger", "TSStatic"]

    scenario.sync_scene()
    [group] = [child for child in scenario.scene.children if child.name == "ScenarioObjectsGroup"]
    [prefab] = group.children
    own = {child.name: child for child in prefab.children}
    assert (prefab.name, set(own)) == ("my_scene", {"ego", "main", "half", "rock", "zone"})
    assert own["main"].lines == bng.scenario.get_road_edges("main") and own["main"].one_way == "1"
    tree = bng.connection.message("GetSceneTree")
    cube = bng.connection.message("GetObject", id=tree["children"][0]["id"])
    assert (cube["name"], cube["position"], cube["material"]) == ("cube", [5, 5, 1], "stone")
    [rock], [half] = scenario.find_static_objects(), scenario.find_waypoints()
    assert (rock.scale, rock.opts["shapeName"]) == ((4, 1, 2), "/art/rock.dae")
    assert bng.scenario.find_objects_class("BeamNGVehicle")[0].rot[:3] == pytest.approx((0, 0, 0), abs=1e-9)
    assert NavigraphData(bng).coords3d["half"].y == pytest.approx(50, abs=2)

    bng.scenario.teleport_object(half, (5, 5, 9), cling=True, offset=1)
    assert scenario.find_waypoints()[0].pos == pytest.approx((5, 5, 3))
    ego.control(throttle=0.4)
    bng.control.step(400)
    assert damage(ego) > 0 and read(ego)["pos"][1] < 18
    bng.scenario.teleport_object(rock, (30, 0, 0))
    assert watch(bng, [ego], 5)[0].pos[-1, 1] > 30
    scenario.find_procedural_meshes()[0].remove(bng)
    bng.connection.send({"type": "RemoveObject", "name": "main"}).ack("RemovedObject")
    assert (scenario.find_procedural_meshes(), bng.scenario.get_road_network()) == ([], [])
    with pytest.raises(BNGError, match="Object not found in scenetree: 'main'"):
        bng.connection.send({"type": "RemoveObject", "name": "main"}).ack("RemovedObject")


def test_round_meshes_have_half_the_radius_and_a_cone_without_a_rotation_is_upside_down(mock, bng):
    meshes = [
        ProceduralCylinder((0, 0, 2), 4, 4, "cylinder"),
        ProceduralCone((20, 0, 2), 4, 4, "upright", rot_quat=yaw(0)),
        ProceduralCone((40, 0, 2), 4, 4, "unturned"),
    ]
    scenario = stage(bng, {}, waypoints={"probe": (0, 50, 0)}, meshes=meshes)

    def top_m(x):
        bng.scenario.teleport_object(scenario.find_waypoints()[0], (x, 0, 9), cling=True)
        return scenario.find_waypoints()[0].pos[2]

    assert [top_m(x) for x in (1.5, 2.5, 20, 22.5, 41.5, 42.5)] == pytest.approx([4, 0] * 3, abs=0.15)
    assert [abs(mesh.rot[0]) for mesh in scenario.find_procedural_meshes()] == [0, 0, 1]
    [notice] = mock.notices()
    assert "upside down" in notice["message"] and notice["count"] == 1


def test_a_negative_size_of_a_mesh_counts_as_positive(bng):
    meshes = [ProceduralCylinder((0, 0, 2), -4, -4, "cylinder"), ProceduralCube((20, 0, 2), (-4, -4, -4), "cube")]
    scenario = stage(bng, {}, waypoints={"probe": (0, 50, 0)}, meshes=meshes)

    def top_m(x):
        bng.scenario.teleport_object(scenario.find_waypoints()[0], (x, 0, 9), cling=True)
        return scenario.find_waypoints()[0].pos[2]

    assert [top_m(x) for x in (1.5, 2.5, 21.5, 22.5)] == pytest.approx([4, 0] * 2, abs=0.15)


def test_meshes_without_a_name_are_numbered_from_one(bng):
    stage(bng, {car(): ((0, 0, 0), NORTH)})
    for y in (10, 20):
        ProceduralCube((0, y, 1), (1, 1, 1), None).place(bng)
    assert [mesh.name for mesh in bng.scenario.find_objects_class("ProceduralMesh")] == ["procObj1", "procObj2"]


def test_groups_cannot_be_found_by_their_class(bng):
    stage(bng, {car(): ((0, 0, 0), NORTH)})
    with pytest.raises(BNGError, match="a group has no scale"):
        bng.scenario.find_objects_class("SimGroup")


def test_only_a_drivability_of_minus_one_counts_as_not_drivable_and_the_tree_has_no_persistent_ids(bng):
    roads = [road((10 * value, 0), (10 * value, 50), rid=f"road{value + 1}", drivability=value) for value in (-1, 0, 1)]
    stage(bng, {}, roads=roads)
    listed = bng.scenario.get_road_network(drivable_only=True)
    assert [one["drivability"] for one in listed.values()] == ["0", "1"]
    road_id = min(listed)
    described = bng.connection.message("GetObject", id=road_id)
    assert "persistentId" in listed[road_id] and "persistentId" not in described and described["name"] == "road1"


def ground_m(bng, vehicle, x, y):
    vehicle.teleport((x, y, 300), NORTH, safe_spawn=True)
    return read(vehicle)["pos"][2] - 0.205


@pytest.mark.parametrize("is_flipped", [False, True])
def test_a_heightmap_becomes_the_ground_and_is_always_flipped(mock, bng, is_flipped):
    ego = car()
    stage(bng, {ego: ((0, 0, 0), NORTH)})
    heights = {x: {y: 10 + 0.1 * x + 0.05 * y for y in range(100)} for x in range(100)}
    Terrain_Importer.import_heightmap(bng, heights, 100, 100, 1, 10, 50, is_flipped)
    assert ground_m(bng, ego, -14, 44) == pytest.approx(0.1 * 50 + 0.05 * 20, abs=0.08)
    assert any("isYFlipped" in notice["message"] for notice in mock.notices()) != is_flipped
    with pytest.raises(BNGError, match="field 'data' must hold a finite height"):
        Terrain_Importer.import_heightmap(bng, heights, 101, 100)
    with pytest.raises(BNGError, match="in dicts and not in lists"):
        Terrain_Importer.import_heightmap(bng, [[5.0] * 100] * 100, 100, 100)


@pytest.mark.fail_at_end
def test_a_terrain_import_on_a_level_without_terrain(mock, bng):
    stage(bng, {}, level="smallgrid")
    Terrain_Importer.peaks_and_road_import(bng, [{"x": 0, "y": 0, "z": 9}], [], 50, 3)
    assert "the game imports nothing" in mock.notices()[0]["message"]


@pytest.mark.parametrize("level", ["west_coast_usa", "hirochi_raceway"])
def test_no_link_of_the_graph_is_without_length(bng, level):
    stage(bng, {}, level=level)
    data = NavigraphData(bng)
    lengths_m = [
        (data.coords2d[one] - data.coords2d[other]).length() for one in data.graph for other in data.graph[one]
    ]
    assert min(lengths_m) >= 0.01 and is_connected(bng)


def test_imported_terrain_has_roads_until_it_is_reset(serve, tmp_path):
    bng, ego = serve("--user-path", tmp_path).open(), car()
    stage(bng, {ego: ((0, 0, 0), NORTH)})
    roads = [[{"x": 0, "y": y, "width": 8} for y in range(-300, 301, 100)]]
    peaks = [{"x": 200, "y": 200, "z": 60}, {"x": -200, "y": -200, "z": 10}]
    Terrain_Importer.peaks_and_road_import(bng, peaks, roads, 50, 3)
    assert ground_m(bng, ego, 200, 200) == pytest.approx(60, abs=0.1)
    assert [ground_m(bng, ego, x, 0) for x in (-5.5, 0, 5.5)] == pytest.approx([35] * 3, abs=0.3)
    ego.teleport((2, -250, 99), NORTH, safe_spawn=True)
    ego.ai.set_mode("traffic")
    assert watch(bng, [ego], 40)[0].pos[-1, 2] > 40 and damage(ego) == 0

    Image.fromarray(np.tile(np.arange(1500, dtype=np.uint16) * 40, (1500, 1))).save(tmp_path / "current/hill.png")
    Terrain_Importer.terrain_and_road_import(bng, "hill.png", roads, 50, 3, 100)
    assert ground_m(bng, ego, -524, 0) == pytest.approx(100 * 500 * 40 / 65535, abs=0.1)
    assert len(bng.scenario.get_road_network()) == 1
    Terrain_Importer.reset(bng)
    assert (ground_m(bng, ego, 200, 200), bng.scenario.get_road_network()) == (pytest.approx(0), [])


BRIDGE = """<OpenDRIVE><header revMajor="1" revMinor="4"/>
<road id="1" length="400" junction="-1"><type s="0" type="town"><speed max="30" unit="km/h"/></type>
<planView><geometry s="0" x="-200" y="0" hdg="0" length="400"><line/></geometry></planView>{lanes}</road>
<road id="2" length="400" junction="-1">
<planView><geometry s="0" x="0" y="-200" hdg="1.5707963" length="400"><arc curvature="0.0005"/></geometry></planView>
<elevationProfile><elevation s="0" a="0" b="0.08" c="-0.0002" d="0"/></elevationProfile>{lanes}</road>
</OpenDRIVE>"""
LANE = '<{0}><lane id="{1}" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane></{0}>'


def test_an_opendrive_level_has_its_bridge_and_its_speed_limit(serve, tmp_path):
    lanes = f'<lanes><laneSection s="0">{LANE.format("left", 1)}{LANE.format("right", -1)}</laneSection></lanes>'
    (level_file(tmp_path, 'opendrive = "map.xodr"') / "levels/map.xodr").write_text(BRIDGE.format(lanes=lanes))
    bng, low, high = serve("--scenarios", tmp_path, "--strict").open(), car("low"), car("high")
    stage(bng, {low: ((-130, -1.75, 0.2), yaw(-90)), high: ((1.75, -190, 1), NORTH)}, level="mine")
    assert not is_connected(bng)
    for vehicle in (low, high):
        vehicle.ai.set_mode("traffic")
    under, over = watch(bng, [low, high], 28)
    assert under.pos[:, 2] == pytest.approx(0.205, abs=0.01) and under.pos[-1, 0] > 50 and under.speed.max() < 8.4
    assert over.pos[:, 2].max() == pytest.approx(8.2, abs=0.05) and over.pos[-1, 1] > 100
    assert damage(low) == damage(high) == 0


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ('hdg="1.5707963" ', "", 4, '"2"'),
        ('"0.0005"', '"0,0005"', 4, '"2"'),
        ("<arc", "<ark", 4, '"2"'),
        ('b="0.08"', 'b="0,08"', 4, "elevation"),
        ("km/h", "kph", 2, "kph"),
        ('a="3.5"', 'a="3,5"', 2, '"1"'),
    ],
)
def test_a_mistake_in_an_opendrive_file_names_its_road(tmp_path, right, wrong, line, cause):
    lanes = f'<lanes><laneSection s="0">{LANE.format("right", -1)}</laneSection></lanes>'
    text = BRIDGE.format(lanes=lanes).replace(right, wrong)
    (level_file(tmp_path, 'opendrive = "map.xodr"') / "levels/map.xodr").write_text(text)
    result = run("--port", 0, "--scenarios", tmp_path, "--", "true")
    assert result.returncode == 2 and f"map.xodr: line {line}: " in result.stderr and cause in result.stderr


def test_an_opendrive_include_is_not_left_out_in_silence(tmp_path):
    lanes = f'<lanes><laneSection s="0">{LANE.format("right", -1)}</laneSection></lanes>'
    text = BRIDGE.format(lanes=lanes).replace("</OpenDRIVE>", '<include file="more.xodr"/></OpenDRIVE>')
    (level_file(tmp_path, 'opendrive = "map.xodr"') / "levels/map.xodr").write_text(text)
    result = run("--port", 0, "--scenarios", tmp_path, "--", "true")
    assert result.returncode == 2 and '<include> is not followed; paste "more.xodr"' in result.stderr


def test_a_prefab_that_is_listed_over_and_over_is_refused(mock):
    ge, long_road = mock.raw(), {"class": "DecalRoad", "nodes": [[0, 19000 * index, 0, 8] for index in range(100)]}
    ge.ask("CreateScenario", level="tig", name="one", prefab=json.dumps(long_road), info={}, json=True)
    ge.ask(
        "CreateScenario", level="tig", name="all", info={"prefabs": ["/levels/tig/scenarios/one/one.prefab.json"] * 200}
    )
    assert b"may hold 1000000 objects" in ge.ask("LoadScenario", path="/levels/tig/scenarios/all/all.json")["bngError"]


@pytest.mark.parametrize("query", ["network", "edges", "graph"])
def test_a_level_made_from_a_capture(serve, tmp_path, query):
    recorded = serve("--record", tmp_path / "roads.tcap")
    game = recorded.open()
    stage(game, {}, level="hirochi_raceway")
    [original] = game.scenario.get_road_network().values()
    scenario = stage(game, {}, level="hirochi_raceway")
    goal = {found.name: found.pos for found in scenario.find_waypoints()}["quickrace_wp2"]
    if query == "network":
        game.scenario.get_road_network()
    elif query == "edges":
        [game.scenario.get_road_edges(name) for name in game.scenario.get_roads()]
    else:
        NavigraphData(game)
    game.disconnect()
    recorded.stop()

    bng, ego = (
        serve("--scenarios", level_file(tmp_path, 'capture = "../roads.tcap"', "italy"), "--strict").open(),
        car(),
    )
    stage(bng, {ego: ((-408.4, 260.23, 25.423), (0, 0, -0.3, 1))}, level="italy")
    [copy] = bng.scenario.get_road_network().values()
    assert copy["oneWay"] == "1" and length_m(middles(copy)) == pytest.approx(length_m(middles(original)), abs=5)
    ego.ai.set_waypoint("quickrace_wp2")
    [track] = watch(bng, [ego], 110, 30)
    assert math.dist(read(ego)["front"], goal) < 2 and damage(ego) == 0
    assert beyond_edge_m(bng, track.pos).max() < 0


def test_the_example_records_the_roads_of_a_level(mock, serve, tmp_path):
    script = [sys.executable, ROOT / "examples/dump_roads.py", "west_coast_usa"]
    proxy = ["proxy", "--port", 0, "--to", f"localhost:{mock.port}", "--record", tmp_path / "roads.tcap"]
    assert run(*proxy, "--", *script).returncode == 0
    originals = mock.open().scenario.get_road_network()
    bng = serve("--scenarios", level_file(tmp_path, 'capture = "../roads.tcap"'), "--strict").open()
    stage(bng, {}, level="mine")
    lengths_m = [
        {name: length_m(middles(it)) for name, it in roads.items()}
        for roads in (originals, bng.scenario.get_road_network())
    ]
    assert len(originals) > 5 and lengths_m[1] == pytest.approx(lengths_m[0], rel=0.01)


def test_a_level_file_with_its_own_junction(serve, tmp_path):
    text = """flat_ground_m = 5
signals = [[0, 0]]
roads = [{ nodes = [[-90, 0], [90, 0]], width_m = 8 }, { nodes = [[0, -90], [0, 90]], width_m = 8 }]
waypoints = { east = [70, 0, 5] }"""
    bng, ego = serve("--scenarios", level_file(tmp_path, text), "--strict").open(), car()
    stage(bng, {ego: ((2, -70, 5), NORTH)}, level="mine")
    assert len(bng.traffic_signals.list_instances()) == 4
    ego.ai.drive_in_lane(True)
    ego.ai.set_waypoint("east")
    [track] = watch(bng, [ego], 30)
    assert math.dist(read(ego)["front"][:2], (70, -2)) < 1 and beyond_edge_m(bng, track.pos).max() < 1


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('title = "x"\n[[roads]]\nnodes = [[0, 0]]\nwidth_m = 8', 3, "two different points"),
        ("[[roads]]\nnodes = [[0, 0], [1, 1]]\nwidth_m = -8", 2, "must be from 0 to 1000 m wide"),
        ("[[roads]]\nnodes = [[0, 0], [1, 1]]\nwidth = 8", 4, "unknown field `width`"),
        ("\nsignals = [[0, 0]]", 3, "no junction"),
        ("streets = [{ pos = [0, 0], facing = [0, 0] }]", 2, "facing must be a direction"),
        ("[waypoints]\nend = [0, nan, 0]", 3, "a waypoint must be finite"),
        ('opendrive = "gone.xodr"', 2, "gone.xodr: No such file"),
        ('opendrive = "mine.toml"', 2, "XML"),
        (f'capture = "{ROOT}/captures/drive.tcap"', 2, "it holds no road"),
    ],
)
def test_a_mistake_in_a_level_file_names_its_line(tmp_path, text, line, cause):
    result = run("--port", 0, "--scenarios", level_file(tmp_path, text))
    assert result.returncode == 2 and f"mine.toml:{line}: " in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("kind", "folder"), [("vehicle", "vehicles"), ("level", "levels"), ("scenario", ".")])
def test_the_schemas_take_the_stock_files_and_no_unknown_key(kind, folder):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / f"docs/schemas/{kind}.json").read_text()))
    files = [tomli.loads(path.read_text()) for path in (ROOT / "scenarios" / folder).glob("*.toml")]
    assert len(files) > 3 and all(map(validator.is_valid, files))
    assert not any(validator.is_valid(files[0] | mistake) for mistake in ({"colour": 1}, {"format": 2}))
