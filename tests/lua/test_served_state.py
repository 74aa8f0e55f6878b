"""Lua reaches what the requests read and set, under the names that the game's handlers call."""

import json

import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import GPS

from support.drives import car, read, speed_mps, start, yaw
from support.lua import run, value
from support.roads import one_way_and_detour, stage


@pytest.fixture
def ego(bng):
    vehicle = car()
    start(bng, vehicle, car("other", "pickup"), rot=yaw(30))
    return vehicle


def test_gravity_time_of_day_and_weather(mock, bng, ego):
    run(bng, "core_environment.setGravity(-3.7)")
    assert bng.env.get_gravity() == value(bng, "core_environment.getGravity()") == -3.7
    assert value(ego, "obj:getGravity()") == -3.7

    run(bng, "local day = core_environment.getTimeOfDay() day.time = 0.25 core_environment.setTimeOfDay(day)")
    run(bng, "core_environment.setTimeOfDay{play = true}")
    assert (bng.env.get_tod()["timeStr"], bng.env.get_tod()["play"]) == ("18:00:00", False)
    run(bng, "setTimeOfDay{hours = 6, mins = 30, secs = 0}")
    assert value(bng, "{getTimeOfDay(true), getTimeOfDay().mins}") == ["06:30:00", 30]

    assert "foggy_night" in value(bng, "extensions.core_weather.getPresets()")
    run(bng, "core_weather.activate('foggy_night')")
    assert bng.env.get_tod()["time"] == 0.5 and mock.notices() == []


def test_a_vehicles_state_mass_and_damage(mock, bng, ego):
    ego.control(throttle=1, parkingbrake=0)
    bng.control.step(60)
    state = read(ego)
    assert value(ego, "obj:getSimTime()") == pytest.approx(state["time"])
    assert value(ego, "obj:getFrontPosition():toTable()") == pytest.approx(state["front"])
    assert value(ego, "obj:calcCenterOfGravity(true):toTable()") == pytest.approx(ego.get_center_of_gravity(True))
    assert value(ego, "sensors.gy2") == pytest.approx(read(ego, "gforces")["gy2"]) != 0
    assert 1000 < value(ego, "require('tech/techVehicleUtils').computeMassProperties().mass") < 2500

    run(ego, "beamstate.breakHinges() beamstate.deflateTires()")
    assert value(ego, "beamstate.damage") == pytest.approx(read(ego, "damage")["damage"]) != 0
    assert value(ego, "{beamstate.lowpressure}") == [True]
    run(ego, "recovery.startRecovering() recovery.stopRecovering()")
    assert read(ego, "damage")["damage"] == 0 and mock.notices() == []


def test_lights_gears_and_stability_control(mock, bng, ego):
    keys = ["signal_left_input", "signal_right_input", "hazard_enabled", "lights_state", "fog"]
    for calls, expected in [
        ("toggle_left_signal() toggle_lights() toggle_lights()", [1, 0, 0, 2, 0]),
        ("toggle_right_signal() toggle_fog_lights() toggle_lights()", [0, 1, 0, 0, 1]),
        ("toggle_warn_signal() set_fog_lights(0)", [1, 1, 1, 0, 0]),
        ("toggle_left_signal()", [1, 0, 0, 0, 0]),
        ("toggle_left_signal()", [0, 0, 0, 0, 0]),
    ]:
        run(ego, " ".join(f"electrics.{call}" for call in calls.split()))
        bng.control.step(1)
        assert value(ego, "{" + ", ".join(f"electrics.values.{key}" for key in keys) + "}") == expected

    run(ego, "drivetrain.setShifterMode(0) drivetrain.shiftToGear(-1)")
    bng.control.step(30)
    assert read(ego, "electrics")["gear"] == "R"
    run(ego, "modes = controller.getController('driveModes') modes.setDriveMode('sport') modes.nextDriveMode()")
    assert run(ego, "return modes.getCurrentDriveModeKey()") == "off" and mock.notices() == []


def test_scripts_are_recorded_and_followed(mock, bng, ego):
    run(ego, "ai.startRecording() ai.stateChanged()")
    ego.control(throttle=0.5, parkingbrake=0)
    bng.control.step(240)
    run(ego, "recording = ai.stopRecording()")
    ends = []
    for follow in (
        lambda: run(ego, "ai.startFollowing(recording)"),
        lambda: ego.ai.execute_script(value(ego, "recording.path"), cling=False),
    ):
        follow()
        assert read(ego)["pos"][:2] == pytest.approx([0, 0], abs=3)
        bng.control.step(240)
        ends.append(read(ego)["pos"])
    assert ends[0] == pytest.approx(ends[1], abs=0.5) and ends[0][1] < -20 and mock.notices() == []


def test_vehicles_are_moved_measured_and_changed(mock, bng, ego):
    corner = ego.get_bbox()["front_bottom_left"]
    run(bng, "box = scenetree.ego:getSpawnWorldOOBB()")
    points = [value(bng, f"box:getPoint({index}):toTable()") for index in range(8)]
    assert pytest.approx(list(corner)) in points

    run(bng, "local ego = scenetree.ego ego:setClusterPosRelRot(ego:getRefNodeId(), 50, 60, 1, 0, 0, 1, 0)")
    assert read(ego)["pos"] + read(ego)["dir"] == pytest.approx([50, 60, 1, 0.5, 0.866, 0], abs=0.02)

    run(bng, "be:enterVehicle(0, scenetree.ego) core_vehicles.setPlateText('LUA')")
    run(bng, "scenetree.ego:setColor(Point4F(1, 0, 0, 1))")
    config = ego.get_part_config()
    assert value(bng, "core_vehicle_partmgmt.getConfig()").keys() == config.keys()
    assert "LUA" in json.dumps(config)

    assert value(bng, "core_vehicles.getModelList().models").keys() == bng.vehicles.get_available().keys()
    assert value(bng, "{core_vehicles.getModel('pickup').model.key, core_vehicles.getModel('no').model}") == ["pickup"]
    run(bng, "core_vehicles.replaceVehicle('etki', {}, scenetree.other)")
    assert bng.vehicles.get_current_info()["other"]["model"] == "etki"

    run(bng, "core_camera.setByName(0, 'chase') core_camera.setFOV(be:getPlayerVehicleID(0), 33)")
    chase = bng.camera.get_player_modes("ego")["chase"]
    assert (chase["focused"], chase["fov"]) == (True, 33) and mock.notices() == []


def test_scenarios_restart_and_end(mock, bng, ego):
    ego.teleport((40, 40, 1))
    bng.control.step(60)
    assert value(bng, "scenario_scenarios.getScenario().timer") == pytest.approx(1)
    assert run(bng, "return scenario_scenarios.getscenarioName()") == bng.scenario.get_name()
    assert run(bng, "return core_levels.getLevelByName('SmallGrid').levelName") == "smallgrid"
    run(bng, "scenario_scenarios.restartScenario()")
    assert read(ego)["pos"][:2] == pytest.approx([0, 0], abs=0.1)
    run(bng, "returnToMainMenu()")
    assert bng.control.get_gamestate()["state"] == "menu" and mock.notices() == []


def test_a_scenario_is_read_by_its_path_and_then_started(mock, bng, ego):
    path = "/levels/tech_ground/scenarios/test/test.json"
    run(bng, f"returnToMainMenu() loader = scenario_scenariosLoader it = loader.loadScenario('{path.upper()}', 'key')")
    fields = value(bng, "{it.sourceFile, it.levelName, it.scenarioName, it.scenarioKey}")
    assert fields == [path, "tech_ground", "test", "key"] and bng.control.get_gamestate()["state"] == "menu"
    assert run(bng, "return loader.loadScenario('/levels/tech_ground/scenarios/none.json')") == "nil"
    run(bng, "loader.start(it)")
    assert bng.vehicles.get_current_info().keys() == {"ego", "other"} and mock.notices() == []


@pytest.fixture
def on_roads(bng):
    vehicle = car()
    stage(bng, {vehicle: ((0, 50, 0), yaw(180))}, roads=one_way_and_detour(1))
    return vehicle


def test_the_closest_road_is_found_on_both_sides(mock, bng, on_roads):
    assert value(bng, "select(3, map.findClosestRoad(vec3(30, 200, 40)))") == pytest.approx(50, abs=0.1)
    assert run(bng, "return dumps(map.findClosestRoad(vec3(30, 200, 0), 20) == nil)") == "true"
    assert value(bng, "select(3, map.findClosestRoad(vec3(150, 200, 0)))") == 128
    assert value(bng, "select(3, map.findBestRoad(vec3(1, 200, 0), vec3(0, 1, 0)))") == pytest.approx(1, abs=0.1)
    assert value(bng, "map.objects[be:getPlayerVehicleID(0)].pos.y") == pytest.approx(50, abs=0.1)

    with pytest.raises(BNGError, match="requestMap"):
        run(on_roads, "mapmgr.findClosestRoad()")
    run(on_roads, "mapmgr.requestMap()")
    weighted_m = (30**2 + 1.85 * 40**2) ** 0.5
    assert value(on_roads, "select(3, mapmgr.findClosestRoad(vec3(30, 200, 40)))") == pytest.approx(weighted_m, abs=0.1)
    assert mock.notices() == []


def test_paths_go_against_a_one_way_road_unless_that_costs_more(mock, bng, on_roads):
    run(
        bng,
        """for name, node in pairs(map.getMap().nodes) do
             if node.pos:distance(vec3(0, 0, 0)) < 5 then south = name end
             if node.pos:distance(vec3(0, 400, 0)) < 5 then north = name end
             for other, link in pairs(node.links) do assert(link.inNode == other) end
           end""",
    )
    assert value(bng, "map.getPathLen(map.getPath(north, south))") == pytest.approx(400, abs=5)
    assert value(bng, "map.getPathLen(map.getPath(south, north, 0, 1e4))") == pytest.approx(400, abs=5)
    assert 495 < value(bng, "map.getPathLen(map.getPath(north, south, 0, 1e4))") < 540
    assert value(bng, "{#map.getPath(north, 'none'), map.getNodeLinkCount(north), map.getNodeLinkCount('')}") == [
        0,
        2,
        -1,
    ]
    assert mock.notices() == []


def test_traffic_and_parked_cars_each_replace_only_their_own_kind(mock, bng, on_roads):
    def ids():
        return {name: info["id"] for name, info in bng.vehicles.get_current_info().items()}

    assert value(bng, "{gameplay_parking.setupVehicles(1), gameplay_traffic.setupTraffic(2)}") == [True, True]
    assert value(bng, "{be:getObjectCount(), gameplay_traffic.getNumOfTraffic()}") == [4, 2]
    for call, replaced in [
        ("gameplay_parking.setupVehicles(1)", {"parked_1"}),
        ("gameplay_traffic.setupTraffic(2)", {"traffic_1", "traffic_2"}),
    ]:
        before = ids()
        run(bng, call)
        after = ids()
        assert after.keys() == before.keys() and {name for name in after if after[name] != before[name]} == replaced
    run(bng, "gameplay_traffic.forceTeleportAll() gameplay_traffic.deactivate(true)")
    assert value(bng, "gameplay_traffic.getNumOfTraffic()") == 0
    run(bng, "be:enterVehicle(0, scenetree.parked_1) gameplay_traffic.activate{scenetree.ego:getID()}")
    bng.control.step(180)
    assert value(bng, "gameplay_traffic.getNumOfTraffic()") == 1 and speed_mps(on_roads) > 2 and mock.notices() == []


@pytest.mark.parametrize(
    ("protocol", "argument", "count"), [("v1.27", "{police = true}", 1), ("v1.27", "0.5", 0), ("v1.26", "0.5", 2)]
)
def test_the_argument_for_the_police_is_that_of_the_release(mock, speak, protocol, argument, count):
    speak(protocol)
    stage(bng := mock.open(), {car(): ((0, 50, 0), yaw(180))}, roads=one_way_and_detour(1))
    run(bng, f"gameplay_traffic.setupTraffic(4, {argument})")
    files = [info["config"]["partConfigFilename"] for info in bng.vehicles.get_current_info().values()]
    assert (len(files), sum("police" in file for file in files)) == (5, count)


def test_platoons_and_signals(bng, ego):
    platoon = value(bng, "extensions.tech_platooning.create(scenetree.ego:getID(), scenetree.other:getID())")
    assert platoon == 1
    assert value(bng, "{tech_platooning.join(1, 9999), tech_platooning.disband(1)}") == [False, True]
    assert value(bng, "#extensions.tech_trafficSignalsFunctions.listInstances()") == 0
    assert "nowhere" in run(bng, "return select(2, tech_trafficSignalsFunctions.getInstanceState('nowhere'))")


@pytest.mark.fail_at_end
def test_an_older_release_lacks_the_newest_modules(mock, speak):
    speak("v1.26")
    bng = mock.open()
    assert run(bng, "return tech_platooning") == "nil"
    assert "'tech_platooning'" in mock.notices()[0]["message"]
    bng.disconnect()


def test_unloading_the_cruise_control_switches_it_off(mock, bng, ego):
    run(ego, "tech_ACC.load(10)")
    bng.control.step(600)
    assert speed_mps(ego) == pytest.approx(10, abs=0.5)
    run(ego, "extensions.unload('tech_ACC')")
    bng.control.step(600)
    assert speed_mps(ego) < 9 and mock.notices() == []


def test_the_games_modules_are_required_by_their_paths(mock, bng, ego):
    assert value(bng, "require('scenario/scenariosLoader') == scenario_scenariosLoader") is True
    assert value(bng, "scenario_scenariosLoader.startByPath('levels/smallgrid/scenarios/none')") is False
    assert value(bng, "(pcall(require, 'my/optional'))") is False
    run(bng, "be:queueObjectLua(scenetree.ego:getID(), 'greeting = 7')")
    assert value(ego, "greeting") == 7 and mock.notices() == []


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        ("pcall(require, 'tech/techUtils')", "requires 'tech/techUtils'"),
        ("extensions.unload('core_weather')", "unloading the game's extension 'core_weather'"),
    ],
)
def test_a_gap_in_the_games_modules_raises_a_notice(serve, chunk, cause):
    mock = serve("--allow", "lua")
    run(mock.open(), chunk)
    assert [cause in notice["message"] for notice in mock.notices()] == [True]


def test_sensors_are_created_and_read_by_id(mock, bng, ego):
    run(
        bng,
        """sensors, id = extensions.tech_sensors, scenetree.ego:getID()
           camera = sensors.createCamera(id, {size = {8, 4}, pos = vec3(0, 0, 3), requestedUpdateTime = 0.25})
           lidar = sensors.createLidar(id, {verticalResolution = 4, maxDistance = 30})
           sonar, radar = sensors.createUltrasonic(id, {}), sensors.createRadar(id, {})
           imu = sensors.createAdvancedIMU(id, {})
           sensors.setLidarUpdatePriority(lidar, 0.5)""",
    )
    gps = GPS("gps", bng, ego, is_send_immediately=True)
    bng.control.step(30)
    properties = "sensors.getCameraRequestedUpdateTime(camera), sensors.getLidarMaxDistance(lidar)"
    assert value(bng, "{" + properties + ", sensors.getLidarUpdatePriority(lidar)}") == [0.25, 30, 0.5]
    assert value(bng, "#sensors.getCameraData(camera).colour") in (8 * 4 * 3, 8 * 4 * 4)
    assert value(bng, "sensors.getCameraSensorPosition(camera).z") == pytest.approx(3, abs=0.7)
    assert value(bng, "sensors.getUltrasonicReadings(sonar).distance") > 0
    assert value(bng, "tableSize(sensors.getAdvancedIMUReadings(imu))") > 10
    assert value(ego, f"extensions.tech_GPS.getGPSReading({gps.sensorId}).x") == pytest.approx(gps.poll()["x"])

    images = "#sensors.getCameraImage(camera), #sensors.getCameraAnnotations(camera), #sensors.getCameraDepth(camera)"
    run(bng, "all = sensors.getCameraData(camera)")
    assert value(bng, "{" + images + "}") == value(bng, "{#all.colour, #all.annotation, #all.depth}")
    assert value(bng, "sensors.isVluaRequestComplete(9999)") is True

    run(bng, "request = sensors.sendLidarRequest(lidar)")
    assert (
        run(bng, "return sensors.isRequestComplete(request) and #sensors.collectLidarRequest(request).pointCloud > 0")
        == "true"
    )
    run(bng, "sensors.removeSensor(radar) sensors.removeAdvancedIMU(id, imu)")
    assert value(
        bng, "{sensors.doesSensorExist(radar), sensors.doesSensorExist(imu), sensors.doesSensorExist(sonar)}"
    ) == [False, False, True]
    with pytest.raises(BNGError, match="no sensor with the id"):
        run(bng, "sensors.getRadarReadings(radar)")
    assert mock.notices() == []


def test_every_module_loads_and_a_chunks_own_definitions_stay(bng, ego):
    for target, own, other in (bng, "map", "core_weather.getPresets"), (ego, "sensors", "imu.addIMU"):
        assert run(target, f"{own} = 7 setmetatable(_G, {{}}) return {own} .. type({other})") == "7function"
