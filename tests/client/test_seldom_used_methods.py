"""Methods that few programs call, and requests that only older clients send, or none."""

import math

import numpy as np
import pytest
from beamngpy import ProceduralCube, Scenario, ScenarioObject
from beamngpy.logging import BNGError, BNGValueError
from beamngpy.sensors import GPS, AdvancedIMU, Camera, Lidar, Mesh, State
from beamngpy.sensors.vehicle_feeder import VehicleFeeder
from beamngpy.tools import Terrain_Importer

from support.drives import begin, car, read, speed_mps, start, yaw
from support.roads import damage, road, stage, watch
from support.sights import FACE_Y, cube_scene, middle


def ask(target, kind, **fields):
    return target.connection.send({"type": kind, **fields}).recv()


def xyz(named):
    return [named[axis] for axis in "xyz"]


def test_the_game_describes_itself(bng):
    assert (bng.host_os(), bng.tech_enabled()) == ("linux", True) and f"-tport {bng.port}" in bng.get_launch_arguments()
    models = bng.vehicles.get_available()
    assert models["pickup"]["type"] == "Truck" and "854_police_A" in models["etk800"]["configurations"]
    levels, scenarios = bng.scenario.get_levels_and_scenarios()
    assert [it.level for it in scenarios["hirochi_raceway"]] == [levels["hirochi_raceway"]]


def test_a_scenario_is_found_and_edited_while_it_runs(bng):
    first, second, scenario = car("first"), car("second"), Scenario("tech_ground", "edited")
    for number, vehicle in enumerate([first, second]):
        scenario.add_vehicle(vehicle, pos=(10 * number, 0, 0))
    scenario.set_initial_focus("second")
    begin(bng, scenario)
    assert bng.vehicles.get_player_vehicle_id()["vid"] == "second" and bng.scenario.get_vehicle("first") is first
    assert Scenario(bng.scenario.get_levels()["tech_ground"], "edited").find(bng) == scenario.path
    scenario.update()
    assert second.state["pos"][0] == pytest.approx(10)
    bng.vehicles.set_license_plate(first, "NEW")
    with pytest.warns(match="deprecated"):
        assert first.get_part_options()["licenseName"] == "NEW"
    assert first._ge_api.get_part_options() == ask(bng, "GetPartOptions", vid="first")["options"] != []

    scenario.add_procedural_mesh(cube := ProceduralCube(pos=(0, -9, 1), size=(2, 2, 2), name="cube"))
    (found,) = scenario.find_procedural_meshes()
    assert (found.name, tuple(found.pos)) == ("cube", (0, -9, 1))
    (told,) = ask(bng, "FindObjectsClass", **{"class": "ProceduralMesh"})["objects"]
    assert ScenarioObject.from_game_dict({key: told[key] for key in ("name", "position")}).pos == [0, -9, 1]
    scenario.remove_procedural_mesh(cube)
    scenario.remove_vehicle(second)
    assert scenario.find_procedural_meshes() == [] and list(bng.vehicles.get_current()) == ["first"]
    first.sensors.attach("more", more := State())
    first.sensors.detach("timer")
    assert read(first, "more") == read(first) == more and "timer" not in first.sensors.data
    first.disconnect()
    bng.control.return_to_main_menu()
    assert bng.control.get_gamestate()["state"] == "menu"


def test_a_recorded_script_is_imported_and_driven_again(bng):
    start(bng, ego := car())
    ego.ai.start_recording()
    ego.control(throttle=0.3, steering=0.1)
    bng.control.step(360)
    ego.ai.stop_recording("lap.json")
    end = read(ego)["front"]
    ego.ai.execute_script(ego.ai.import_script_ai_file("lap.json"))
    assert math.dist(read(ego)["front"], end) > 20
    bng.control.step(900)
    assert math.dist(read(ego)["front"], end) < 3


@pytest.mark.parametrize("avoids", [True, False])
def test_the_ai_spans_and_avoids_cars_only_if_told(bng, avoids):
    ego, parked = car(), car("parked")
    stage(bng, {ego: ((0, 0, 0), yaw(0)), parked: ((0, -60, 0), yaw(0))}, roads=[road((0, 5), (0, -400), width_m=3)])
    ego.ai.set_avoid_cars(avoids)
    ask(ego, "SetAiSpan", span=True)
    assert watch(bng, [ego], 12)[0].speed.max() > 5 and (damage(parked) == 0) == avoids


def test_a_trailer_is_detached(bng):
    ego, trailer = car(model="pickup"), car("trailer", "boxutility")
    stage(bng, {ego: ((0, 0, 0), yaw(0)), trailer: ((0, 5.4, 0), yaw(0))})
    ego.couplers.attach()
    ego.control(throttle=1)
    assert watch(bng, [trailer], 3)[0].speed[-1] > 3
    ego.couplers.detach()
    read(ego)
    assert watch(bng, [trailer], 8)[0].speed[-1] == 0


def test_an_older_platoon_is_joined_launched_and_sped_up(bng):
    cars = [car(f"car{index}") for index in range(3)]
    stage(
        bng, {one: ((-2, 12 * index, 0), yaw(0)) for index, one in enumerate(cars)}, roads=[road((0, 99), (0, -4000))]
    )
    ask(bng, "LoadPlatoon", leaderID="car0", follower1ID="car1", speed=5)
    ask(bng, "JoinPlatoon", leaderID="car0", vid="car2", speed=5)
    for kind, fields in [("LaunchPlatoon", {"mode": 3, "speed": 10}), ("PlatoonSpeed", {"speed": 16})]:
        ask(bng, kind, leaderID="car0", **fields)
        assert [it.speed[-1] for it in watch(bng, cars, 30, 600)] == pytest.approx([fields["speed"]] * 3, abs=1)


def test_the_old_imu_sits_at_a_place_or_a_node(bng):
    start(bng, ego := car())
    ask(ego, "AddIMUPosition", name="placed", pos=[0, 0, 0])
    ask(ego, "AddIMUNode", name="node", node=0)
    ego.control(throttle=0.3)
    # By then the body has stopped pitching, so every place on it has the same acceleration.
    bng.control.step(95)
    poll = {name: {"type": "IMU", "name": name} for name in ("placed", "node")}
    seen = ask(ego, "SensorRequest", sensors=poll)["data"]
    assert [seen[name]["gY"] for name in poll] == pytest.approx([read(ego, "gforces")["gy"]] * 2, abs=0.01)
    assert speed_mps(ego) > 1
    ask(ego, "RemoveIMU", name="node")
    with pytest.raises(BNGValueError, match="Unknown IMU"):
        ask(ego, "RemoveIMU", name="node")


def test_older_getters_and_setters_of_sensors(mock, bng):
    ego, centre = cube_scene(bng)
    AdvancedIMU("imu", bng, ego, pos=(1, 0, 2), dir=(1, 0, 0))
    Camera("eye", bng, ego, resolution=(8, 8), up=(1, 0, 0))
    lidar = Lidar("lidar", bng, ego, is_streaming=True)
    assert xyz(ask(bng, "GetAdvancedIMUSensorPosition", name="imu")["data"]) == pytest.approx(np.add(centre, (1, 0, 2)))
    assert xyz(ask(bng, "GetAdvancedIMUSensorDirection", name="imu")["data"]) == pytest.approx([1, 0, 0])
    with pytest.raises(BNGError, match="fails in this release of the game too"):
        ask(bng, "GetCameraSensorUp", name="eye")
    bng.connection.send({"type": "CompletedSetLidarMaxPendingGpuRequests", "name": "lidar", "maxPendingGpuRequests": 3})
    assert lidar.get_max_pending_requests() == 3
    points = lidar.stream()["pointCloud"]
    assert points[points[:, 2] > 2][:, 1] == pytest.approx(FACE_Y, abs=0.01) and mock.notices() == []


def test_the_oldest_releases_read_a_cameras_up_vector(serve):
    ge = serve("--start", "two_cars").raw()
    ge.ask("Hello", protocolVersion="v1.21")
    ge.ask("OpenCamera", name="eye", vid=0, size=[8, 8], up=[1, 0, 0])
    assert ge.ask("GetCameraSensorUp", name="eye")["data"] == pytest.approx({"x": 1, "y": 0, "z": 0})


def test_the_meshs_triangles_are_queried(bng):
    start(bng, ego := car())
    Mesh("mesh", bng, ego)
    bng.control.step(1)
    nodes = np.array([node["pos"] for node in ego.get_node_info()])
    assert len(ask(bng, "PollMeshGE", name="mesh")["data"][0]["nodes"]) == len(nodes) - 10
    triangles = [list(map(int, it)) for it in ask(bng, "GetFullTriangleData", vid="ego")["data"].values()]
    wheel = [list(map(int, it)) for it in ask(bng, "GetWheelTriangleData", vid="ego", wheelIndex=3)["data"].values()]
    hub = ego.get_node_info(["fw1l"])[0]["pos"]
    assert all(it in triangles for it in wheel) and np.linalg.norm(nodes[wheel] - hub, axis=2).max() < 0.4
    above = np.add(middle(ego), (0, 0.5, 3)).tolist()
    nearest = ask(bng, "GetClosestMeshPointToGivenPoint", vid="ego", point=above)["data"]
    assert xyz(nearest) == pytest.approx([*above[:2], 1.445])
    corners = ask(bng, "GetClosestTriangle", vid="ego", point=above)["data"].values()
    assert nodes[list(map(int, corners))][:, 2] == pytest.approx(1.445)


@pytest.mark.fail_at_end
def test_what_has_no_effect_is_acknowledged_and_the_rest_refused(mock, bng):
    start(bng, ego := car())
    before = read(ego)
    for sensor in (AdvancedIMU("imu", bng, ego), GPS("gps", bng, ego)):
        sensor.set_is_visualised(False)
    Terrain_Importer.open_close_world_editor(bng, True)
    acks = [ask(bng, kind)["type"] for kind in ("EngineFlags", "ResetNavgraph")]
    acks += [ask(bng, kind, name="x")["type"] for kind in ("CloseShmem", "CloseVehicleFeeder")]
    assert acks == ["SetEngineFlags", "ResetNavgraph", "ClosedShmem", "ClosedVehicleFeeder"]
    assert ask(ego, "StopCosimulation")["type"] == "CosimulationStopped"
    assert read(ego) == before and mock.notices() == []
    assert ask(bng, "IsTimeEvolutionComplete", vid="ego")["data"] is True and len(mock.notices()) == 1
    with pytest.raises(BNGError, match="makers' own measurements"):
        VehicleFeeder("feeder", bng, ego, "test")
    with pytest.raises(BNGError, match="game's own pieces"):
        bng.scenario.load_trackbuilder_track("track.json")
