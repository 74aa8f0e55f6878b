"""Lua works the game's extensions for signals, terrain, parking, IMUs, logs and the steering wheel."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.drives import car, read, speed_mps, start, yaw
from support.lua import run, value
from support.roads import TOWN, damage, stage
from support.sights import FACE_Y, cube_scene


@pytest.fixture
def ego(bng):
    start(bng, vehicle := car())
    return vehicle


@pytest.fixture
def town(bng):
    stage(bng, {car(): (TOWN["pos"], yaw(0))}, level=TOWN["level"])
    run(bng, "signals = core_trafficSignals")
    return bng.traffic_signals


def test_signals_are_read_as_the_requests_read_them(mock, bng, town):
    bng.control.step(90)
    rows = town.list_instances()
    assert value(bng, "#signals.getSignals()") == len(rows) > 1
    for row in rows[:4]:
        run(bng, f"signal = signals.getSignalByName('{row['name']}') state, data = signal:getState()")
        fields = value(bng, "{state, data.action, signal:getController().id, signal:getSequence().id}")
        assert fields == [row[key] for key in ("state", "action", "controller_id", "sequence_id")]
        assert value(bng, "signal.pos:toTable()") == pytest.approx(row["pos"])

    timing = town.get_timing_snapshot()
    assert value(bng, "signals.getTimer()") == pytest.approx(timing["timer"]) == 1.5
    assert value(bng, "{signals.getData().active, signals.getData().loaded}") == [True, True]
    assert value(bng, "signals.getSequences()[1].totalDuration") == timing["sequences"][0]["totalDuration"]
    assert value(bng, "signals.getControllers()[1]:onSerialize().states") == timing["controllers"][0]["states"]
    assert value(bng, "#signals.onSerialize().instances") == len(rows)
    assert value(bng, "tableSize(signals.getMapNodeSignals())") == len(town.get_map_node_signals())
    assert run(bng, "return signals.getSignalByName('nowhere') or signal._invalid") == "nil" and mock.notices() == []


def test_a_signal_is_forced_and_a_controller_is_timed(bng, town):
    def state():
        return town.get_instance_state("signal_1")["state"]

    usual = state()
    run(bng, "signal = signals.getSignalByName('signal_1') signal:setStrictState(2)")
    assert state() == "yellowTrafficLight" != usual
    run(bng, "signal:setStrictState()")
    assert state() == usual

    before_s = value(bng, "signal:getController().totalDuration")
    run(bng, "local green = signal:getController().states[1] green.duration = green.duration + 7")
    assert value(bng, "signal:getController():calcDuration()") == before_s + 7
    states = town.get_editor_signals("signal_1")["controller"]["states"]
    assert sum(state["duration"] for state in states) == before_s + 7

    bng.control.step(30)
    run(bng, "signals.resetTimer()")
    assert town.get_timing_snapshot()["timer"] == 0


def ground_m(bng, x, y):
    return 500 - value(bng, f"castRayStatic(vec3({x}, {y}, 500), vec3(0, 0, -1), 1000)")


def test_a_heightmap_is_imported(mock, bng, ego):
    run(
        bng,
        """local data = {}
           for x = 0, 126 do
             data[x] = {}
             for y = 0, 126 do data[x][y] = 10 + x / 10 end
           end
           tech_terrainImporter.importHeightmap(data, 127, 127, 2, 10, 50, true)""",
    )
    # The square of 128 cells of 2 m is centred on the origin, and heights count from the lowest that is allowed.
    assert [ground_m(bng, x, 20) for x in (-100, 100)] == pytest.approx([1.4, 11.4], abs=0.01) and mock.notices() == []


ROAD = "{{{x = 100, y = -50, width = 8}, {x = 100, y = 0, width = 8}, {x = 100, y = 50, width = 8}}}"


@pytest.mark.parametrize(
    "call",
    [
        f"peaksAndRoadImport({{{{x = 100, y = 0, z = 20}}}}, {ROAD}, 30, 4)",
        f"terrainAndRoadImport('ground.png', {ROAD}, 30, 4, 100)",
    ],
)
def test_ground_with_a_road_is_imported_and_reset(mock, bng, ego, call):
    Image.fromarray(np.full((64, 64), 51, np.uint8)).save(Path(bng.user_with_version) / "ground.png")
    run(bng, f"tech_terrainImporter.{call}")
    (road,) = bng.scenario.get_road_network().values()
    assert road["edges"][0]["middle"][:2] == pytest.approx([100, -50])
    assert ground_m(bng, 100, 0) == pytest.approx(20, abs=1)
    run(bng, "tech_terrainImporter.reset()")
    assert ground_m(bng, 100, 0) == pytest.approx(0, abs=0.01) and len(bng.scenario.get_road_network()) == 0
    assert mock.notices() == []


def test_the_parking_assistant_brakes_before_a_wall_until_it_is_unloaded(mock, bng):
    ego, _ = cube_scene(bng)
    run(bng, "extensions.tech_adasUltrasonic.load(scenetree.ego:getID(), {hasCrawl = false})")
    ego.control(gear=2, parkingbrake=0)
    brakes = []
    for _ in range(300):
        ego.control(throttle=0.02 if speed_mps(ego) < 1.5 else 0, brake=0)
        bng.control.step(6)
        brakes.append(read(ego, "electrics")["brake_input"])
    assert max(brakes) > 0 and 0 < read(ego)["front"][1] - FACE_Y < 3 and damage(ego) == 0

    run(bng, "extensions.unload('tech_adasUltrasonic')")
    ego.control(throttle=0.1, brake=0, gear=2)
    bng.control.step(6)
    electrics = read(ego, "electrics")
    assert (electrics["throttle_input"], electrics["brake_input"]) == (0.1, 0) and mock.notices() == []


def test_imus_are_added_read_and_removed(mock, bng, ego):
    run(ego, "imu.addIMU('placed', vec3(0, 0, 1)) imu.addIMUAtNode('node', 0)")
    ego.control(throttle=0.5, parkingbrake=0)
    bng.control.step(90)
    polls = {name: {"type": "IMU", "name": name} for name in ("placed", "node")}
    polled = ego.connection.send({"type": "SensorRequest", "sensors": polls}).recv()["data"]
    for name, reading in polled.items():
        assert value(ego, f"imu.getIMU('{name}')") == pytest.approx(reading)
        assert abs(reading["gY"]) > 1
    assert value(ego, "imu.removeIMU('node').name") == "node"
    assert run(ego, "return imu.getIMU('node') or imu.removeIMU('node')") == "nil" and mock.notices() == []


def test_the_statistics_logger_follows_its_settings(mock, bng, ego):
    folder = Path(bng.user_with_version)
    run(ego, "vehicleStatsLogger.writeSettingsToJSON('mine.json')")
    settings = json.loads((folder / "mine.json").read_text())
    (folder / "mine.json").write_text(json.dumps(settings | {"updatePeriod": 0.5}))
    run(ego, "logger = vehicleStatsLogger logger.applySettingsFromJSON('mine.json')")
    run(ego, "logger.settings.outputDir = 'run' logger.startLogging()")
    ego.control(throttle=0.5, parkingbrake=0)
    bng.control.step(121)
    speed = speed_mps(ego)
    run(ego, "logger.stopLogging()")
    bng.control.step(60)

    rows = list(csv.DictReader((folder / "run/General.csv").read_text().splitlines()))
    assert [float(row["time"]) for row in rows] == pytest.approx(np.arange(5) / 2 + 1 / 60)
    assert float(rows[-1]["velocity (m/s)"]) == pytest.approx(speed, rel=0.02) and mock.notices() == []


@pytest.mark.fail_at_end
def test_the_virtual_wheel_can_only_be_switched_off(mock, bng, ego):
    run(ego, "hydros.enableVirtualWheel(false)")
    assert mock.notices() == []
    run(ego, "hydros.enableVirtualWheel()")
    assert ["changes the steering" in notice["message"] for notice in mock.notices()] == [True]


@pytest.mark.fail_at_end
def test_an_older_release_has_no_virtual_wheel(mock, speak):
    speak("v1.22")
    start(mock.open(), ego := car())
    assert run(ego, "return hydros.enableVirtualWheel") == "nil"
    assert ["older releases" in notice["message"] for notice in mock.notices()] == [True]
