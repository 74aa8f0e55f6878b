"""Lua finds routes, makes meshes, exports maps, shares memory and logs signals, as the game's handlers do."""

from pathlib import Path

import numpy as np
import pytest
from beamngpy import ProceduralBump, ProceduralCone, ProceduralCube, ProceduralCylinder, ProceduralRing
from beamngpy.sensors import Camera, Lidar, Radar
from beamngpy.sensors.shmem import BNGSharedMemory

from support.drives import car, states, yaw
from support.lua import run, value
from support.roads import export_all, level_file, one_way_and_detour, road, road_graph, stage


@pytest.fixture
def ego(bng):
    vehicle = car()
    roads = one_way_and_detour(0.9)
    stage(bng, {vehicle: ((0, 50, 0), yaw(180)), car("other"): ((30, 60, 0), yaw(90))}, roads=roads)
    return vehicle


def route(bng, target, call):
    """The position of each node on a route, by the graph that the request gives."""
    coords = road_graph(bng)["coords"]
    return [tuple(coords[name][:2]) for name in value(target, call)]


def test_a_route_runs_from_behind_its_start_to_beyond_its_goal(mock, bng, ego):
    graph = road_graph(bng)
    straight = sorted(tuple(pos[:2]) for pos in graph["coords"].values() if abs(pos[0]) < 0.01)
    first = max(pos for pos in straight if pos[1] < 51)
    last = min(pos for pos in straight if pos[1] > 351)
    expected = [pos for pos in straight if first <= pos <= last]
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == expected
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0))") == expected[::-1]

    names = value(bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0), 0, 1e4)")
    assert all(after in graph["graph"][before] for before, after in zip(names, names[1:], strict=False))
    assert min(graph["coords"][name][0] for name in names) < -140
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0), 0.95, 1e3)") == expected[::-1]

    assert value(bng, "#map.getPointToPointPath(vec3(100, 0, 0), vec3(105, 0, 0))") == 0
    assert value(ego, "#mapmgr.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == 0
    run(ego, "mapmgr.requestMap()")
    assert route(bng, ego, "mapmgr.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == expected
    assert mock.notices() == []


@pytest.mark.parametrize(("width_m", "reach_m"), [(8, 640), (20, 800)])
def test_a_route_starts_only_within_the_reach_of_the_search(bng, width_m, reach_m):
    stage(bng, {car(): ((0, 50, 0), yaw(180))}, roads=[road((0, 0), (0, 3000), width_m=width_m, interpolate=False)])
    # The search covers a square, which must touch the road's edge.
    edge_m = reach_m + width_m / 2
    for x, y, is_found in [(edge_m - 1, 9, True), (edge_m - 1, 1 - edge_m, True), (edge_m + 1, 9, False)]:
        assert value(bng, f"#map.getPointToPointPath(vec3({x}, {y}, 0), vec3(0, 2900, 0)) > 0") is is_found


def test_a_route_crosses_a_town_within_a_chunks_budget(mock, bng):
    stage(bng, {car(): ((-717.121, 101, 118.675), yaw(0))}, level="west_coast_usa")
    coords = road_graph(bng)["coords"]
    ends = [min(coords, key=coords.get), max(coords, key=coords.get)]
    start, goal = ("vec3({}, {}, {})".format(*coords[name]) for name in ends)
    length_m = value(bng, f"map.getPathLen(map.getPointToPointPath({start}, {goal}))")
    assert length_m == pytest.approx(value(bng, "map.getPathLen(map.getPath('{}', '{}'))".format(*ends)), rel=0.05)
    assert length_m > 500


def test_the_road_rules_and_the_other_vehicles(mock, bng, ego):
    assert value(bng, "map.getRoadRules()") == {"rightHandDrive": False, "turnOnRed": False}
    run(ego, f"other = mapmgr.getObjects()[{value(bng, 'scenetree.other:getID()')}]")
    state = states(bng, ["other"])["other"]
    assert value(ego, "other.pos:toTable()") == pytest.approx(state["pos"])
    assert value(ego, "other.dirVec:toTable()") == pytest.approx(state["dir"])
    assert value(ego, "tableSize(mapmgr.getObjects())") == 2 and mock.notices() == []


@pytest.mark.parametrize("rule", ["RHT", "LHT"])
def test_right_hand_drive_means_that_traffic_keeps_left(serve, tmp_path, rule):
    lane = '<lane id="{}" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>'
    level_file(tmp_path, 'opendrive = "mine.xodr"')
    (tmp_path / "levels/mine.xodr").write_text(
        f'<OpenDRIVE><road id="1" length="200" junction="-1" rule="{rule}"><planView>'
        '<geometry s="0" x="0" y="0" hdg="0" length="200"><line/></geometry></planView><lanes><laneSection s="0">'
        f"<left>{lane.format(1)}</left><right>{lane.format(-1)}</right></laneSection></lanes></road></OpenDRIVE>"
    )
    stage(bng := serve("--scenarios", tmp_path).open(), {car(): ((9, 0, 0), yaw(0))}, level="mine")
    assert value(bng, "map.getRoadRules().rightHandDrive") is (rule == "LHT")


PLACE_MESH = """
local shape = require('util/trackBuilder/proceduralPrimitives').%s
local turn = quat(0, 0, 0.6, 0.8):toTorqueQuat()
made = createObject('ProceduralMesh')
made:registerObject('by_lua')
made.canSave = false
scenetree.MissionGroup:add(made.obj)
made:createMesh({{shape}})
made:setPosition(vec3(200, 0, 5))
made:setField('rotation', 0, table.concat({turn.x, turn.y, turn.z, turn.w}, ' '))
made.scale = vec3(1, 1, 1)
be:reloadCollision()
"""
PLACEMENT = {"pos": (100, 0, 5), "rot_quat": (0, 0, 0.6, 0.8), "name": "by_request"}


@pytest.mark.parametrize(
    ("call", "mesh"),
    [
        ("createCube(vec3(2, 6, 3))", ProceduralCube(size=(2, 6, 3), **PLACEMENT)),
        ("createCylinder(2, 3)", ProceduralCylinder(radius=2, height=3, **PLACEMENT)),
        ("createCone(2, 3)", ProceduralCone(radius=2, height=3, **PLACEMENT)),
        ("createRing(1, 0.5)", ProceduralRing(radius=1, thickness=0.5, **PLACEMENT)),
        (
            "createBump(6, 4, 1, 2, 1)",
            ProceduralBump(length=6, width=4, height=1, upper_length=2, upper_width=1, **PLACEMENT),
        ),
    ],
)
def test_a_mesh_has_the_shape_that_the_request_gives(mock, bng, call, mesh):
    stage(bng, {car(): ((0, 0, 0), yaw(0))}, meshes=[mesh])
    run(bng, PLACE_MESH % call)
    run(
        bng,
        """function depths(x)
             local found = {}
             for dx = -3.1, 3, 0.5 do for y = -3.1, 3, 0.5 do
               found[#found + 1] = castRayStatic(vec3(x + dx, y, 20), vec3(0, 0, -1), 50)
             end end
             return found
           end""",
    )
    depths_m = value(bng, "depths(100)")
    assert value(bng, "depths(200)") == pytest.approx(depths_m, abs=1e-3) and min(depths_m) < 16

    found = {mesh.name: mesh for mesh in bng.scenario.find_objects_class("ProceduralMesh")}
    assert found["by_lua"].rot == pytest.approx(found["by_request"].rot)
    run(bng, "made:delete()")
    assert len(bng.scenario.find_objects_class("ProceduralMesh")) == 1 and mock.notices() == []


@pytest.mark.fail_at_end
def test_other_objects_and_shapes_raise_notices(mock, bng, ego):
    assert run(bng, "return createObject('TSStatic')") == "nil"
    run(bng, "made = createObject('ProceduralMesh') made:registerObject('own') made:createMesh({{{verts = {}}}})")
    run(bng, "made.scale = vec3(2, 2, 2)")
    run(bng, (PLACE_MESH % "createCone(2, 3)").replace("by_lua", "ego"))
    assert value(ego, "obj:getPosition().x") == pytest.approx(0, abs=0.1)
    messages = [notice["message"] for notice in mock.notices()]
    words = ["TSStatic", "createMesh", "scales", "named 'ego'"]
    assert all(word in message for word, message in zip(words, messages, strict=True))


def test_the_exporters_write_the_files_of_the_requests(mock, bng, ego):
    export_all(bng, "by_request")
    for name in ("openDrive", "openStreetMap", "sumo"):
        run(bng, f"extensions.tech_{name}Exporter.export('by_lua')")
    folder = Path(bng.system.get_environment_paths()["user"])
    by_request = {path.name.removeprefix("by_request"): path.read_text() for path in folder.glob("by_request*")}
    by_lua = {path.name.removeprefix("by_lua"): path.read_text() for path in folder.glob("by_lua*")}
    assert by_lua == by_request and len(by_lua) == 4 and mock.notices() == []


@pytest.fixture
def segments():
    made = [BNGSharedMemory(4_000_000) for _ in range(2)]
    yield made
    for segment in made:
        segment.try_close()


def open_by_lua(bng, function, options):
    """Opens a sensor 3 m above the ground, which looks at the vehicle `other`."""
    placement = "pos = vec3(30, 45, 3), dir = vec3(0, 1, 0), up = vec3(0, 0, 1), isStatic = true"
    run(bng, f"sensor = tech_sensors.{function}(0, {{{placement}, isDirWorldSpace = true, {options}}})")
    bng.control.step(30)


SENSOR_PLACEMENT = {"pos": (30, 45, 3), "dir": (0, 1, 0), "is_static": True, "is_dir_world_space": True}


def test_a_camera_writes_to_shared_memory(mock, bng, ego, segments):
    camera = Camera("eye", bng, resolution=(32, 24), is_using_shared_memory=True, **SENSOR_PLACEMENT)
    size = 32 * 24 * 4
    options = f"colourShmemHandle = '{segments[0].name}', colourShmemSize = {size}, renderColours = true"
    open_by_lua(
        bng, "createCameraWithSharedMemory", f"size = {{32, 24}}, fovY = 70, nearFarPlanes = {{0.05, 100}}, {options}"
    )
    assert value(bng, "tech_sensors.getCameraDataShmem(sensor)")["colour"] == size
    image = bytes(segments[0].read(size))
    assert image == bytes(camera.poll_raw()["colour"]) and len(set(image)) > 3 and mock.notices() == []


def test_a_lidar_writes_to_shared_memory(mock, bng, ego, segments):
    lidar = Lidar("roof", bng, vertical_resolution=4, is_using_shared_memory=True, **SENSOR_PLACEMENT)
    options = (
        f"pointCloudShmemName = '{segments[0].name}', pointCloudShmemSize = 4e6, "
        f"colourShmemName = '{segments[1].name}', colourShmemSize = 4e6, verticalResolution = 4"
    )
    open_by_lua(bng, "createLidarWithSharedMemory", options)
    size = value(bng, "tech_sensors.getLidarPointCloudShmem(sensor)")
    points = np.frombuffer(bytes(segments[0].read(size)), np.float32).reshape(-1, 3)
    # Each sensor has its own noise.
    assert len(points) > 100 and np.abs(points - lidar.poll()["pointCloud"]).max() < 0.02
    assert value(bng, "tech_sensors.getLidarColourDataShmem(sensor)") == len(lidar.poll_raw()["colours"])
    assert mock.notices() == []


def test_a_radar_writes_its_plots_to_shared_memory(mock, bng, ego, segments):
    radar = Radar("nose", bng, is_streaming=True, **SENSOR_PLACEMENT)
    options = f"shmemName = '{segments[0].name}', shmemName2 = '{segments[1].name}', shmemSize = 4e6"
    open_by_lua(bng, "createRadar", f"isStreaming = true, {options}")
    run(bng, "tech_sensors.getRadarPPIData(sensor) tech_sensors.getRadarRangeDopplerData(sensor)")
    for segment, expected in zip(segments, [radar.get_ppi(), radar.get_range_doppler()], strict=True):
        plot = np.frombuffer(bytes(segment.read(4_000_000)), np.uint8)
        # Each sensor's own noise moves a few returns to the next pixel.
        pixels, expected_pixels = plot.view(np.uint32), expected.view(np.uint32)
        lit_count = plot.reshape(-1, 4)[:, :3].any(axis=1).sum()
        assert lit_count > 100 and (pixels != expected_pixels).sum() < 0.15 * lit_count
    assert mock.notices() == []


def test_the_closest_point_of_a_vehicles_mesh(bng, ego):
    request = {"type": "GetClosestMeshPointToGivenPoint", "vid": "other", "point": [30, 60, 5]}
    point = value(bng, "tech_sensors.getClosestMeshPointToGivenPoint('other', vec3(30, 60, 5)):toDict()")
    assert point == pytest.approx(bng.connection.send(request).recv()["data"]) and 1 < point["z"] < 2
    triangle = value(bng, "tech_sensors.getClosestTriangle('other', vec3(30, 60, 5), true)")
    assert triangle == bng.connection.send(request | {"type": "GetClosestTriangle"}).recv()["data"]
    assert len(set(triangle.values())) == 3


def test_a_camera_is_rolled_by_its_up_vector(mock, bng, ego):
    open_by_lua(bng, "createCamera", "size = {100, 100}, fovY = 90")
    above_the_axis = "tech_sensors.convertWorldPointToPixel(sensor, vec3(30, 55, 8))"
    assert value(bng, above_the_axis) == pytest.approx({"x": 50, "y": 25}, abs=1)
    run(bng, "tech_sensors.setCameraSensorUp(sensor, vec3(0, 0, -1))")
    assert value(bng, above_the_axis) == pytest.approx({"x": 50, "y": 75}, abs=1) and mock.notices() == []


def test_the_signal_loggers_controller_writes_the_log_of_the_request(mock, bng, ego):
    assert run(ego, "return controller.getController('vslSignalLogger')") == "nil"
    ego.logging.start("by_request.csv", signals=["vehiclePositionY", "rpm"], steps=100)
    bng.control.step(30)
    ego.logging.stop()
    run(
        ego,
        """local signals = {{name = 'vehiclePositionY', groupName = 'Kinematics'},
                            {name = 'rpm', groupName = 'Electrics'}}
           local settings = {filepath = 'by_lua.csv', signals = signals, frequencySteps = 100}
           controller.loadControllerExternal('tech/vslSignalLogger', 'vslSignalLogger', lpack.encode({settings}))""",
    )
    bng.control.step(30)
    run(ego, "controller.getController('vslSignalLogger').stopLogging()")
    bng.control.step(30)
    run(ego, "controller.unloadControllerExternal('vslSignalLogger')")
    assert run(ego, "return controller.getController('vslSignalLogger')") == "nil"

    folder = Path(bng.system.get_environment_paths()["user"])
    by_lua, by_request = (
        np.genfromtxt(folder / f"by_{way}.csv", delimiter=",", names=True) for way in ("lua", "request")
    )
    assert by_lua.dtype.names == by_request.dtype.names and len(by_lua) == 10
    for column in ("timestamp", "vehiclePositionY"):
        assert by_lua[column] == pytest.approx(by_request[column], abs=0.01)
    assert mock.notices() == []
