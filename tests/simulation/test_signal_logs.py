"""Signal logs in both their forms, and the sample recorder."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from beamngpy.logging import BNGError, BNGValueError

from support.drives import car, read, speed_mps, start, yaw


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
    assert it["timestamp"] == pytest.approx(np.arange(1, 601) * 0.005) and it["throttleInput"][-1] == 0.9
    assert it["vehicleVelocityY"].sum() * 0.005 == pytest.approx(it["vehiclePositionY"][-1], abs=0.15)
    # The vehicle's own Y axis points backwards.
    assert -it["vehicleAccelerationY"].sum() * 0.005 == pytest.approx(it["vehicleGroundSpeed"][-1], abs=0.3)
    assert len(set(it["vehiclePositionY"][-100:])) == 100 and 0.1 - np.pi < it["vehicleYaw"][-1] < 0
    assert it["wheelSpeedFL"][-1] > it["vehicleGroundSpeed"][-1] > it["wheelSpeedFR"][-1] > 10
    assert it["vehicleGroundSpeed"][-1] == pytest.approx(speed_mps(ego), abs=0.15)
    assert it["rpm"][-1] == pytest.approx(read(ego, "electrics")["rpm"], rel=0.05) and it["gearbox gearRatio"][-1] > 1


def last_row(bng, vehicle, folder, signals, frames):
    vehicle.logging.start("a.csv", signals=signals, steps=100)
    bng.control.step(frames)
    vehicle.logging.stop()
    return {name: float(cells[-1]) if cells[-1] else None for name, cells in columns(folder / "a.csv").items()}


def test_a_log_has_the_games_axes_and_angles(bng, ego, folder):
    ego.teleport((0, 0, 0.205), yaw(-90))
    ego.control(throttle=1)
    vectors = ["vehicleAcceleration", "vehicleForward", "vehicleUp", "vehicleRight"]
    row = last_row(bng, ego, folder, ["vehicleYaw", *(name + axis for name in vectors for axis in "XYZ")], 60)
    acceleration, *axes = ([row[name + axis] for axis in "XYZ"] for name in vectors)
    forces = read(ego, "gforces")
    assert acceleration == pytest.approx([forces["gx"], forces["gy"], forces["gz"]])
    # The nose is up, which tilts the axes and turns a little of the acceleration into Z.
    rise = read(ego)["dir"][2]
    assert acceleration[1] < -2 and acceleration[2] == pytest.approx(-9.807 - rise * acceleration[1], abs=0.05)
    assert np.array(axes) == pytest.approx(np.array([[1, 0, rise], [-rise, 0, 1], [0, -1, 0]]), abs=0.001)
    assert row["vehicleYaw"] == pytest.approx(np.pi / 2, abs=0.01)
    assert (folder / "a.csv").read_bytes().count(b"\r\n") == 21

    ego.teleport((0, 0, 50), (0.1, 0.2, 0, 0.95**0.5))
    signals = ["vehicleRoll", "vehiclePitch", "vehicleForwardZ", "vehicleRightZ", "vehicleUpZ", "downforceFL"]
    row = last_row(bng, ego, folder, signals, 3)
    assert abs(row["vehiclePitch"]) > 0.1 and row["vehiclePitch"] == pytest.approx(-np.arcsin(row["vehicleForwardZ"]))
    assert abs(row["vehicleRoll"]) > 0.1 and row["downforceFL"] == 0
    assert row["vehicleRoll"] == pytest.approx(np.arctan2(row["vehicleRightZ"], row["vehicleUpZ"]))


def test_a_log_has_each_wheels_load_and_torques(mock, bng, ego, folder):
    wheels = ["FL", "FR", "RL", "RR"]
    signals = [name + wheel for name in ("downforce", "propulsionTorque", "brakingTorque") for wheel in wheels]
    signals += ["angularVelocityFL", "wheelSpeed FL", "wheelSpeed3", "brake", "parkingBrake", "vehicleInitialLength"]
    parked = last_row(bng, ego, folder, signals, 30)
    assert [parked[f"downforce{wheel}"] for wheel in wheels] == pytest.approx([1644 * 9.81 / 4] * 4, rel=0.01)
    # The signal `brake` is the driver's input, which lacks the brake that arcade mode adds.
    assert (parked["brake"], parked["parkingBrake"], parked["vehicleInitialLength"]) == (0, 1, None)
    # The parking brake acts on the rear wheels.
    assert parked["brakingTorqueRL"] > parked["brakingTorqueFL"] > 0
    assert ["only in a log that its editor starts" in notice["message"] for notice in mock.notices()] == [True]

    ego.control(throttle=1, steering=0.1)
    row = last_row(bng, ego, folder, signals, 120)
    assert row["downforceRL"] > row["downforceFL"] > row["downforceFR"] > 0
    assert sum(row[f"downforce{wheel}"] for wheel in wheels) == pytest.approx(1644 * 9.81, rel=0.01)
    assert row["propulsionTorqueRR"] > 100 > -100 > row["propulsionTorqueRL"]
    assert row["propulsionTorqueFL"] == row["brakingTorqueFL"] == 0
    assert row["wheelSpeed FL"] == row["wheelSpeed3"] == pytest.approx(-row["angularVelocityFL"] * 0.33)


def test_a_log_is_whole_when_its_vehicle_goes_and_stays_in_the_user_folder(bng, ego, folder):
    ego.logging.start()
    for path in ("../out.csv", "."):
        with pytest.raises(BNGError, match="Could not write"):
            ego.logging.start(path)
    bng.control.step(3)
    bng.vehicles.despawn(ego)
    assert len(columns(folder / "vsl_signals_log.csv")["vehiclePositionZ"]) == 100
    assert not (folder / "../out.csv").exists()


def test_the_newest_release_has_no_log_of_statistics(ego, folder):
    for kind, fields in [
        ("WriteVSLSettingsToJSON", {"fileName": "mine.json"}),
        ("ApplyVSLSettingsFromJSON", {"fileName": "mine.json"}),
        ("StartVSLLogging", {"outputDir": "run"}),
    ]:
        with pytest.raises(BNGValueError, match=f"{kind} is not available"):
            ask(ego, kind, **fields)
    assert not (folder / "mine.json").exists() and not (folder / "run").exists()


def test_older_clients_log_into_five_files_by_their_settings(mock, speak):
    speak("v1.26")
    start(bng := mock.open(), ego := car())
    folder = Path(bng.user_with_version)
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
    assert float(general["velocity (m/s)"][-1]) == pytest.approx(speed_mps(ego), abs=0.002)
    assert speed_mps(ego) > 3
    assert set(general["revolutions per minute"]) == {""} and logs["Engine"]["thermals: oilTemperature"] == ()
    assert float(logs["Wheels"]["FL: wheelSpeed"][-1]) == pytest.approx(speed_mps(ego), abs=0.05)
    assert 1.01 < float(logs["Wheels"]["RL: wheelSpeed"][-1]) / speed_mps(ego) < 1.1, "a driven wheel slips"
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
    assert [sample["time"] for sample in samples] == pytest.approx(np.arange(30) * 0.05) and len(first) == 20
    # The last sample was taken 99 ticks before the end.
    sampled_at = np.array(ego.get_center_of_gravity()) - np.array(read(ego)["vel"]) * 99 * 0.0005
    assert samples[-1]["mass_properties"]["center_of_gravity"] == pytest.approx(sampled_at, abs=0.02)
    ahead_m = [it["mass_properties"]["center_of_gravity"][1] - it["nodes"][0]["pos"][1] for it in samples]
    assert ahead_m == pytest.approx([1.41] * 30, abs=0.005) and samples[-1]["nodes"][1]["pos"][1] < -3
    for request in ("FetchRecordedData", "StopRecording"):
        with pytest.raises(BNGValueError, match="No samples"):
            ask(ego, request)


def test_the_sample_recorder_keeps_its_clock_and_its_samples_over_a_new_start(mock, bng, ego):
    for name in ("beams", "mass_properties"):
        ask(ego, "StartRecording", quantities=[{"name": name}], steps=1000)
        bng.control.step(60)
    samples = ask(ego, "StopRecording")["data"]
    assert [(sample["time"], len(sample)) for sample in samples] == [(0, 1), (0.5, 1), (1, 2), (1.5, 2)]
    assert "lack 'beams'" in mock.notices()[0]["message"]
