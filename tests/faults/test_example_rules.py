"""Each file of examples/rules does to the real client what it says."""

import json
import socket
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from beamngpy import BeamNGpy, Scenario
from beamngpy.logging import BNGDisconnectedError, BNGError, BNGValueError
from beamngpy.sensors import Camera, Lidar

from support.drives import car, quick_start, read, start
from support.process import HOST, ROOT, http, run, wait_until

RULES = ROOT / "examples/rules"


@pytest.fixture
def troubled(serve):
    return lambda name, *options: serve("--rules", next(RULES.glob(f"{name}.*")), *options)


@pytest.fixture
def troubled_for_long(serve, tmp_path):
    """A server with an example whose delay is a thousand times as long."""

    def start_server(name):
        example = json.loads((RULES / f"{name}.json").read_text())
        example["rules"][0]["then"]["delay_ms"] *= 1000
        (path := tmp_path / "longer.json").write_text(json.dumps(example))
        return serve("--rules", path)

    return start_server


def driving(mock):
    bng, ego = mock.open(), car()
    start(bng, ego)
    return bng, ego


def assert_hangs(mock, action):
    """It still waits once the server has dealt with its request, and ends only with the server."""
    errors = []

    def attempt():
        with pytest.raises((BNGDisconnectedError, OSError)) as error:
            action()
        errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    wait_until(lambda: any(rule["fired"] for rule in mock.api("GET /rules")["rules"]))
    thread.join(1)
    assert thread.is_alive()
    mock.stop()
    thread.join(60)
    assert errors


def test_every_example_has_a_test_and_is_in_the_manual():
    source, manual = Path(__file__).read_text(), (ROOT / "docs/rules.md").read_text()
    for file in RULES.iterdir():
        assert f'"{file.stem}"' in source and f"`{file.name}`" in manual


@pytest.mark.parametrize("name", ["lost-reply", "reset-before-reply", "reset-mid-reply"])
def test_the_client_waits_for_ever_for_the_third_poll(troubled, name):
    mock = troubled(name)
    _, ego = driving(mock)
    read(ego), read(ego)
    assert_hangs(mock, lambda: read(ego))


def test_a_type_that_is_never_answered(troubled):
    mock = troubled("unanswered-type")
    _, ego = driving(mock)
    assert_hangs(mock, lambda: ego.control(throttle=1))


def test_a_load_that_never_ends(troubled):
    mock = troubled("endless-load")
    assert_hangs(mock, lambda: driving(mock))


def test_some_polls_stall(troubled, troubled_for_long):
    mock = troubled("stalling-polls")
    _, ego = driving(mock)
    while not mock.api("GET /rules")["rules"][0]["fired"]:
        assert read(ego)["vel"] == [0, 0, 0]

    stalling = troubled_for_long("stalling-polls")
    _, ego = driving(stalling)
    assert_hangs(stalling, lambda: [read(ego) for _ in range(200)])


@pytest.mark.parametrize(
    ("name", "error", "text"),
    [
        ("closed-during-load", BNGDisconnectedError, "ended the connection"),
        ("accepted-and-closed", BNGDisconnectedError, "ended the connection"),
        ("other-version", BNGError, "Mismatching.*"),
        ("missing-port", KeyError, "result"),
    ],
)
def test_the_set_up_fails(troubled, name, error, text):
    with pytest.raises(error, match=text):
        driving(troubled(name))


def test_a_vehicles_port_is_dead_after_a_part_change(troubled, monkeypatch):
    _, ego = driving(troubled("dead-vehicle-port"))
    port = ego.connection.port
    monkeypatch.setattr("beamngpy.connection.connection.sleep", lambda _: None)
    with pytest.raises(BNGError, match="Error connecting to vehicle ego"):
        ego.set_part_config(ego.get_part_config())
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOST, port))


def test_the_process_dies_on_a_request(troubled):
    mock = troubled("dies-on-request")
    bng, _ = driving(mock)
    bng.control.step(1), bng.control.step(1)
    with pytest.raises(BNGDisconnectedError):
        bng.control.step(1)
    assert mock.process.wait(30) == 139


def test_a_command_outlives_the_server_that_dies_under_it():
    drive = [sys.executable, ROOT / "examples/drive.py"]
    result = run("--port", 0, "--rules", RULES / "dies-on-request.json", "--", *drive)
    assert result.returncode == 1 and "BNGDisconnectedError" in result.stderr and result.stdout.count("km/h") == 2


def test_the_process_dies_after_many_scenarios(troubled):
    mock = troubled("dies-after-many-scenarios")
    bng, scenario = mock.open(), Scenario("smallgrid", "again")
    scenario.make(bng)
    for _ in range(199):
        bng.scenario.load(scenario)
    with pytest.raises(BNGDisconnectedError):
        bng.scenario.load(scenario)
    assert mock.process.wait(30) == 139


def test_the_port_opens_late(troubled, troubled_for_long):
    later = troubled_for_long("late-port")
    mock = troubled("late-port")
    client = BeamNGpy(HOST, mock.port)

    def opens():
        try:
            return client.open(launch=False)
        except BNGDisconnectedError:
            return None

    quick_start(wait_until(opens))
    wait_until(lambda: http(mock.admin_port, "GET", "/health")[0] == 200)
    assert http(later.admin_port, "GET", "/health")[0] == 503
    with pytest.raises(ConnectionRefusedError):
        later.raw()


@pytest.mark.parametrize("is_proxied", [False, True])
def test_physics_freezes_while_replies_go_on(serve, troubled, pass_time, is_proxied):
    rules = ["--rules", RULES / "frozen-physics.json"]
    bng, ego = driving(
        serve("proxy", "--to", f"{HOST}:{serve().port}", *rules) if is_proxied else troubled("frozen-physics")
    )
    ego.control(throttle=1)
    states = [bng.control.step(60) or read(ego) for _ in range(4)]
    assert states[0]["pos"] != states[1]["pos"] and states[1] == states[2] == states[3]
    bng.control.resume()
    pass_time(0.2)
    assert read(ego) == states[1] and states[1]["vel"][1] < -3


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_camera_frame_goes_stale(troubled, is_shared):
    bng, ego = driving(troubled("stale-frame"))
    options = {"resolution": (64, 48), "requested_update_time": 0.01, "is_using_shared_memory": is_shared}
    camera = Camera("eye", bng, ego, pos=(0, -3, 2), **options)
    ego.control(throttle=1, steering=0.3)
    frames = [bng.control.step(60) or np.array(camera.poll()["colour"]).tobytes() for _ in range(4)]
    assert frames[0] != frames[1] == frames[2] == frames[3]
    camera.remove()


def test_an_input_sticks(troubled):
    bng, ego = driving(troubled("stuck-input"))
    ego.control(throttle=0.5)
    ego.control(throttle=0, brake=1)
    bng.control.step(60)
    assert [read(ego, "electrics")[key] for key in ("throttle_input", "brake_input")] == [0.5, 0]


def test_the_players_car_is_swapped(troubled):
    bng, _ = driving(troubled("swapped-player"))
    players = [bng.control.step(1) or bng.vehicles.get_player_vehicle_id()["vid"] for _ in range(2)]
    assert players == ["ego", "stranger"]


def test_a_drive_survives_a_bad_network(troubled):
    mock = troubled("bad-network")
    quick_start(mock.open())
    assert mock.api("GET /rules")["rules"][0]["fired"] == len(mock.api("GET /journal")["entries"]) > 20


def test_rendered_sensors_are_refused(troubled):
    bng, ego = driving(troubled("no-gpu"))
    for sensor in (Camera, Lidar):
        with pytest.raises(BNGValueError, match="requires a rendering backend"):
            sensor("eye", bng, ego, is_using_shared_memory=False)
    assert read(ego)["vel"] == [0, 0, 0]


def test_stubs_answer_for_a_mod(troubled):
    bng = troubled("stubs", "--strict").open()
    assert bng.connection.message("GetLapTime", vid="ego") == 83.2
    assert [bng.queue_lua_command(f"return {call}", True) for call in ("my_race.getLap()", "1 + 1")] == ["3", "2"]
