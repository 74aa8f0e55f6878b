"""Signal logs in both their forms, and the sample recorder."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, start


@pytest.fixture
def ego(bng):
    vehicle = car()
    start(bng, vehicle)
    return vehicle


@pytest.fixture
def folder(bng):
    return Path(bng.user_with_version)


def ask(vehicle, kind, **fields):
    return vehicle.connection.send({"type": kind, **fields}).recv()


def columns(path):
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))


@pytest.mark.fail_at_end
def test_a_log_has_a_row_every_so_many_ticks(mock, bng, ego, folder):
    names = "vehiclePositionY vehicleVelocityY vehicleAccelerationY vehicleYaw wheelSpeedFL wheelSpeedFR rpm gear"
    signals = [*names.split(), "throttleInput", "gearbox gearRatio", "vehicleGroundSpeed", "imuAccelerationX", '=1,"2']
    ego.logging.start("logs/a.csv", signals=signals, steps=10)
    ego.control(throttle=0.9, steering=0.05)
    bng.control.step(180)
    ego.logging.stop()
    bng.control.step(1)
    log = columns(folder / "logs/a.csv")
    assert list(log) == ["timestamp", *signals[:-1], "'=1,\"2"] and set(log["imuAccelerationX"]) == {""}
    assert "'imuAccelerationX'" in mock.notices()[0]["message"] and log["gear"][-1] == "D"
    it = {name: np.array(cells, float) for name, cells in log.items() if cells[-1] not in ("", "D")}
    assert it["timestamp"] == pytest.approx(np.arange(1, 601) * 0.005) and set(it["throttleInput"]) == {0.9}
    assert it["vehicleVelocityY"].sum() * 0.005 == pytest.approx(it["vehiclePositionY"][-1], abs=0.15)
    assert it["vehicleAccelerationY"].sum() * 0.005 == pytest.approx(it["vehicleVelocityY"][-1], abs=0.15)
    assert len(set(it["vehiclePositionY"][-100:])) == 100 and it["vehicleYaw"][-1] < -0.1
    assert it["wheelSpeedFL"][-1] > it["vehicleGroundSpeed"][-1] > it["wheelSpeedFR"][-1] > 10
    assert it["vehicleGroundSpeed"][-1] == pytest.approx(speed_mps(ego), abs=0.15)
    assert it["rpm"][-1] == pytest.approx(read(ego, "electrics")["rpm"], rel=0.05) and it["gearbox gearRatio"][-1] > 1


def test_a_log_is_whole_when_its_vehicle_goes_and_stays_in_the_user_folder(bng, ego, folder):
    ego.logging.start()
    for path in ("../out.csv", "."):
        with pytest.raises(BNGError, match="Could not write"):
            ego.logging.start(path)
    bng.control.step(3)
    bng.vehicles.despawn(ego)
    assert len(columns(folder / "vsl_signals_log.csv")["vehiclePositionZ"]) == 100
    assert not (folder / "../out.csv").exists()


def test_older_clients_log_into_five_files_by_their_settings(bng, ego, folder):
    ask(ego, "WriteVSLSettingsToJSON")
    settings = json.loads((folder / "template.json").read_text())
    assert (settings["outputDir"], settings["updatePeriod"], settings["useStat"]["General"]["rpm"]) == ("VSL", 5, True)
    settings["updatePeriod"], settings["useModule"]["Engine"], settings["useStat"]["General"]["rpm"] = 0.5, False, False
    (folder / "mine.json").write_text(json.dumps(settings))
    ask(ego, "ApplyVSLSettingsFromJSON", fileName="mine.json")
    with pytest.raises(BNGError, match=r"none\.json"):
        ask(ego, "ApplyVSLSettingsFromJSON", fileName="none.json")
    ask(ego, "StartVSLLogging", outputDir="run")
    ego.control(throttle=0.5)
    bng.control.step(121)
    ask(ego, "StopVSLLogging")

    logs = {path.stem: columns(path) for path in (folder / "run").iterdir()}
    assert logs.keys() == {"General", "Inputs", "Wheels", "Engine", "Powertrain"}
    assert (folder / "run/Inputs.csv").read_text().endswith(",0.5,0,0,0,0,")
    general = logs["General"]
    assert np.array(general["time"], float) == pytest.approx(np.arange(5) / 2 + 1 / 60)
    assert float(general["vehicle y-position"][-1]) == pytest.approx(read(ego)["pos"][1])
    assert float(general["velocity (m/s)"][-1]) == pytest.approx(speed_mps(ego)) and speed_mps(ego) > 3
    assert set(general["revolutions per minute"]) == {""} and logs["Engine"]["thermals: oilTemperature"] == ()
    assert float(logs["Wheels"]["RL: wheelSpeed"][-1]) == pytest.approx(speed_mps(ego))
    assert (logs["Wheels"]["FL: isBroken"][0], logs["Wheels"]["FL: tireVolume"][0]) == ("false", "nil")


def test_the_sample_recorder_hands_over_each_sample_once(bng, ego):
    quantities = [
        {"name": "mass_properties", "data": {"without_wheels": False}},
        {"name": "node_info", "key": "nodes", "data": {"nodes": ["fw1l", "fw1r"]}},
    ]
    assert ask(ego, "StartRecording", quantities=quantities, steps=100)["type"] == "StartRecording"
    ego.control(throttle=1)
    bng.control.step(60)
    first = ask(ego, "FetchRecordedData")["data"]
    assert ask(ego, "FetchRecordedData")["data"] == []
    bng.control.step(30)
    samples = first + ask(ego, "StopRecording")["data"]
    assert [sample["time"] for sample in samples] == pytest.approx(np.arange(1, 31) * 0.05) and len(first) == 20
    assert samples[-1]["mass_properties"]["center_of_gravity"] == pytest.approx(ego.get_center_of_gravity())
    ahead_m = [it["mass_properties"]["center_of_gravity"][1] - it["nodes"][0]["pos"][1] for it in samples]
    assert ahead_m == pytest.approx([1.41] * 30) and samples[-1]["nodes"][1]["pos"][1] < -3
    with pytest.raises(BNGError, match="No samples"):
        ask(ego, "FetchRecordedData")
    with pytest.raises(BNGError, match="not 'beams'"):
        ask(ego, "StartRecording", quantities=[{"name": "beams"}])
