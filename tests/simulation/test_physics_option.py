"""The choice between the dynamic and the kinematic model."""

import math

import pytest
from beamng_mock import MockServer
from beamngpy import BeamNGpy

from support.drives import car, read, start
from support.process import BINARY, ROOT, info, run


def rolls_in_a_bend(bng, vehicle):
    """Only a dynamic body leans on its springs."""
    vehicle.ai.set_mode("disabled")
    vehicle.teleport((500, 500, 0.3), (0, 0, 0, 1))
    vehicle.control(parkingbrake=0, throttle=0, brake=0, steering=0.3)
    vehicle.set_velocity(15, dt=0.01)
    bng.control.step(45)
    return math.degrees(math.acos(min(read(vehicle)["up"][2], 1))) > 0.5


def new_car_rolls(mock):
    with mock.open() as bng:
        start(bng, ego := car())
        return rolls_in_a_bend(bng, ego)


def test_the_default_is_dynamic_and_the_choice_outlasts_a_reset_and_a_replay(serve):
    assert new_car_rolls(serve())
    assert new_car_rolls(serve("--physics", "dynamic", BEAMNG_MOCK_PHYSICS="kinematic"))
    assert not new_car_rolls(serve(BEAMNG_MOCK_PHYSICS="kinematic"))
    mock = serve("--physics", "kinematic")
    assert not new_car_rolls(mock)
    mock.api("POST /reset")
    assert not new_car_rolls(mock)
    mock.api("PUT /captures/drive.tcap", (ROOT / "captures/drive.tcap").read_bytes())
    mock.api("POST /replay", {"captures": ["drive.tcap"]})
    mock.api("DELETE /replay")
    assert not new_car_rolls(mock)


def test_the_python_package_takes_the_option(monkeypatch):
    monkeypatch.setenv("BEAMNG_MOCK_BINARY", str(BINARY))
    with MockServer(physics="kinematic") as server:
        start(bng := BeamNGpy(server.host, server.port).open(launch=False), ego := car())
        assert not rolls_in_a_bend(bng, ego)
        bng.disconnect()


def test_another_model_is_refused():
    result = run("--physics", "soft", "--port", 0)
    assert result.returncode == 2 and "'soft'" in result.stderr and "--physics" in result.stderr


@pytest.mark.parametrize(("recorded", "other"), [("dynamic", "kinematic"), ("kinematic", "dynamic")])
def test_a_recording_brings_its_model(serve, tmp_path, recorded, other):
    tape = tmp_path / "a.tcap"
    recorder = serve("--physics", recorded, "--clock", "stepped", "--record", tape)
    new_car_rolls(recorder)
    recorder.stop()
    assert info(tape)["options"]["physics"] == recorded
    assert run("verify", tape, "--max-error", 0.001).returncode == 0
    assert run("verify", tape, "--max-error", 0.001, "--physics", other).returncode == 1


@pytest.mark.parametrize(("capture", "model"), [("version-1.tcap", "kinematic"), ("newer/tcomCapture.log", "dynamic")])
def test_only_a_recording_of_an_earlier_mock_is_played_as_kinematic(tmp_path, capture, model):
    played = tmp_path / "played.tcap"
    result = run("play", ROOT / "tests/fixtures" / capture, "--output", played, "--allow", "all", "--speed", "max")
    assert result.returncode == 0, result.stderr
    assert info(played)["options"]["physics"] == model


@pytest.mark.parametrize("model", ["dynamic", "kinematic"])
def test_a_car_is_kinematic_while_traffic_drives_it(serve, model):
    bng = serve("--physics", model).open()
    start(bng, ego := car(), other := car("other"), level="gridmap_v2")
    is_dynamic = model == "dynamic"
    other.ai.set_mode("traffic")
    assert rolls_in_a_bend(bng, other) == is_dynamic

    other.teleport((10, 0, 0.3))
    bng.vehicles.switch(ego)
    bng.traffic.start([ego, other])
    bng.traffic.start([other])
    assert not rolls_in_a_bend(bng, other)
    other.teleport((10, 0, 0.3))
    assert rolls_in_a_bend(bng, ego) == is_dynamic

    ego.teleport((0, 0, 0.3))
    bng.traffic.stop()
    assert rolls_in_a_bend(bng, other) == is_dynamic


def test_the_cars_that_traffic_spawns_stay_kinematic(bng):
    start(bng, car(), level="gridmap_v2")
    bng.traffic.spawn(max_amount=1, parked_amount=1)
    vehicles = bng.vehicles.get_current()
    bng.traffic.start([vehicles["parked_1"]])
    bng.traffic.stop()
    for name in ("traffic_1", "parked_1"):
        vehicles[name].connect(bng)
        assert not rolls_in_a_bend(bng, vehicles[name])
        bng.vehicles.despawn(vehicles[name])
