"""The real client against recordings."""

import gzip
import re
import socket
import sys
from pathlib import Path

import pytest
from beamngpy import ProceduralCube
from beamngpy.logging import BNGError
from beamngpy.sensors import Electrics, Lidar

from support.process import HOST, ROOT, free_ports, run, succeed
from support.roads import stage
from support.sample_run import FIXTURES, check_sights, control, drive, look, poll, recorded, set_up

OLDER, NEWER = FIXTURES / "older", FIXTURES / "newer"
PAIR = [OLDER / "tcomCapture.log", OLDER / "tcomOutput.log"]


@pytest.mark.parametrize("form", ["older", "newer"])
@pytest.mark.parametrize(
    ("names", "match"),
    [
        ("tcomOutput.log", "sequence"),
        ("tcomOutput.20651.log", "sequence"),
        ("tcomOutput.GE.log", "time"),
        ("tcomCapture.log tcomOutput.log", "sequence"),
        ("tcomOutput.GE.log tcomCapture.18832.log", "request"),
        ("*", "time"),
    ],
)
def test_each_sample_form_gives_the_recorded_values(serve, form, names, match):
    files = [path for name in names.split() for path in sorted((FIXTURES / form).glob(name))]
    mock = serve("replay", *files, "--match", match)
    # The second client follows one that left without Quit, the third one that sent it.
    for has_quit in (False, True, True):
        bng = mock.open(quit_on_close=has_quit)
        assert bng.home == "/opt/BeamNG.tech/"
        cars = set_up(bng)
        assert drive(bng, cars) == recorded(form)
        if form == "newer":
            check_sights(*look(bng, cars[0]))
        bng.close()
    assert mock.stop() == 0
    assert "no miss, and no unused record" in mock.log()


def test_wire_types_are_restored_and_the_environment_alone_selects_replay(serve):
    ge = serve(BEAMNG_MOCK_REPLAY=OLDER / "tcomOutput.log").raw()
    assert ge.ask("Hello", _id=41, protocolVersion="v1.22") == {
        "type": b"Hello",
        "protocolVersion": b"v1.22",
        "_id": 41,
    }
    assert ge.ask("GetCurrentScenario", _id=7) == {"bngValueError": b"No scenario loaded.", "_id": 7}
    ge.ask("CreateScenario"), ge.ask("LoadScenario")
    assert repr(ge.ask("GetCurrentVehicles")["result"]["ego"]["id"]) == "20614.0"


@pytest.mark.parametrize("name", ["run.tcap", "run.log"])
def test_an_empty_map_is_replayed_as_a_map(serve, tmp_path, name):
    def find_meshes(mock):
        with mock.open() as bng:
            scenario = stage(bng, {}, meshes=[ProceduralCube((0, 9, 1), (1, 1, 1), "cube")])
            return [(mesh.name, mesh.opts) for mesh in scenario.find_procedural_meshes()]

    recorder = serve("--record", tmp_path / "recorded.tcap")
    assert find_meshes(recorder) == [("cube", {})]
    assert recorder.stop() == 0
    succeed("capture", "convert", tmp_path / "recorded.tcap", tmp_path / name)
    assert find_meshes(serve("replay", *tmp_path.glob("run*"))) == [("cube", {})]


def test_a_recording_keeps_empty_maps_and_lists_apart_in_any_reply(serve, tmp_path):
    def echo(mock):
        return mock.raw().ask("Echo", data={"list": [], "deep": [{"map": []}]})["data"]

    emptying = {"when": {"type": "Echo"}, "then": {"patch": {"remove": ["data.deep.0.map"]}}}
    game = serve()
    game.api("POST /rules", emptying)
    proxy = serve("proxy", "--to", f"{HOST}:{game.port}", "--record", tmp_path / "a.tcap")
    assert echo(proxy) == {"list": [], "deep": [{}]}
    assert proxy.stop() == 0
    assert echo(serve("replay", tmp_path / "a.tcap")) == {"list": [], "deep": [{}]}


def test_numeric_keys_empty_tables_raw_bytes_and_second_acks(serve, tmp_path):
    capture = tmp_path / "roads.log"
    capture.write_bytes(
        b'TECH RESPONSE v1 COMPLETE\n1\nGE\n{"type":"RoadNetwork","data":{"7.5":{"a":{},"b":-9e999,"c":"\xff\0"}}}\n'
        b'2\nGE\n{"type":"GetRoadGraph","data":{"12":1}}\n'
    )
    ge = serve("replay", capture).raw()
    assert ge.ask("GetRoadNetwork")["data"] == {7.5: {"a": [], "b": -float("inf"), "c": b"\xff\0"}}
    ge.ask("Hello", protocolVersion="v1.21")
    assert ge.ask("GetRoadGraph")["data"] == {"12": 1}
    assert ge.receive() == {"type": b"CompletedGetRoadGraph", "_id": 2}


@pytest.mark.parametrize(("shared", "integer_depth"), [(False, True), (True, True), (True, False)])
def test_attachments_take_the_form_that_the_live_client_asks_for(serve, shared, integer_depth):
    mock = serve("replay", NEWER / "tcomOutput.log", "--vehicle-ports", "shared")
    cars = set_up(bng := mock.open())
    drive(bng, cars)
    check_sights(*look(bng, cars[0], shared, integer_depth))
    assert [notice["message"] for notice in mock.notices()] == [
        "the recording lacks the colours of Lidar/roof_lidar; filler or an empty reading stands in"
    ]


def test_only_the_clients_own_shared_memory_is_opened(serve):
    ge = serve("replay", NEWER / "tcomOutput.log").raw()
    for name, cause in (("../secret", b"a segment such a name"), ("psm_00000000", b"--ipc=host")):
        assert cause in ge.ask("OpenLidar", name="a", pointCloudShmemHandle=name)["bngError"]


def test_a_miss_names_connection_record_and_fields_and_fails_the_run(serve):
    mock = serve("replay", *PAIR)
    ego, other = set_up(bng := mock.open())
    expected = r"Control on vehicle 'ego': expected Control at \S+tcomCapture.log:46, where throttle is 0.9 now, 0.6 in"
    with pytest.raises(BNGError, match=expected):
        ego.control(throttle=0.9, brake=0, steering=0, parkingbrake=0)
    with pytest.raises(BNGError, match=r"Resume on GE: expected Step at \S+:52"):
        bng.control.resume()
    # Both the recorded request and the one after it can follow a miss.
    with pytest.raises(BNGError, match="parkingbrake is absent now"):
        other.control(throttle=0.3)
    other.control(throttle=0.3, parkingbrake=0)
    bng.control.step(10)
    assert poll(ego, other) == recorded("older")[0]
    assert mock.stop() == 1
    summary = mock.log().split("replay: misses: 3")[1]
    assert "throttle is 0.9" in summary and "unused records: 19 on GE, from Step at" in summary


def test_replies_alone_catch_another_type_and_other_sensors(serve):
    ego, other = set_up(serve("replay", OLDER / "tcomOutput.log").open())
    with pytest.raises(BNGError, match="expected the reply Controlled at"):
        ego.sensors.poll()
    control(ego, other, 0)
    with pytest.raises(BNGError, match="which is for 'electrics, state', not 'state'"):
        ego.sensors.poll("state")


def test_by_request_in_any_order_with_tolerance_and_repeats(serve):
    leniency = ["--tolerance", 0.01, "--ignore", "parkingbrake", "--allow", "replay"]
    mock = serve("replay", *PAIR, "--match", "request", *leniency)
    ego, other = set_up(bng := mock.open())
    expected = recorded("older")
    assert [poll(ego, other) for _ in range(22)] == expected + expected[-1:] * 2
    ego.control(throttle=0, brake=0.505, steering=0.25)
    bng.control.pause()
    with pytest.raises(BNGError, match=r"nearest recorded request is Control at \S+, where brake is 0.6 now, 0.5 in"):
        ego.control(throttle=0, brake=0.6, steering=0.25)
    with pytest.raises(BNGError, match="has no Resume on this connection"):
        bng.control.resume()


@pytest.mark.fail_at_end
def test_by_time_polls_may_come_and_go_and_setters_may_change(serve):
    mock = serve("replay", *PAIR, "--match", "time")
    ego, other = set_up(bng := mock.open())
    expected = recorded("older")
    ego.sensors.attach("renamed", Electrics())
    for lap in range(0, 20, 2):
        ego.control(throttle=1, brake=0, steering=0, parkingbrake=0)
        ego.set_lights(headlights=1)
        bng.control.step(3)
        bng.control.step(7, wait=False)
        bng.control.pause()
        other.sensors.poll()
        ego.sensors.poll("renamed")
        assert ego.sensors["renamed"]["rpm"] == expected[lap][1]
        assert poll(ego, other) == poll(ego, other) == expected[lap]
        bng.control.step(10)
    notices = [notice["message"] for notice in mock.notices()]
    assert "Control on vehicle 'ego' differs from the recording in throttle," in notices[0]
    assert "SetLights on vehicle 'ego' is not in the recording at this step" in notices[1]
    assert "passes over a recorded Control on vehicle 'other'" in notices[2]

    bng.control.step(5)
    with pytest.raises(BNGError, match="no SensorRequest after 205 steps; the nearest is after 200"):
        ego.sensors.poll()


def test_by_time_a_poll_stays_on_its_side_of_a_teleport(serve, tmp_path):
    def script(mock, polls_before):
        ge = mock.raw()
        ego = mock.raw_vehicle(ge, "ego")
        before = [ego.state()["pos"][0] for _ in range(polls_before)]
        ge.ask("Teleport", vehicle="ego", pos=[50, 0, 101])
        after = ego.state()["pos"][0]
        ge.ask("Quit")
        return [round(x) for x in [*before, after]]

    script(serve("--start", "two_cars", "--clock", "stepped", "--record", tmp_path / "a.tcap"), 2)
    mock = serve("replay", tmp_path / "a.tcap", "--match", "time")
    assert (script(mock, 0), script(mock, 4)) == ([50], [0, 0, 0, 0, 50])


def test_a_simulation_that_has_heard_everything_answers_the_misses(serve):
    mock = serve("replay", *PAIR, "--on-miss", "sim", "--clock", "stepped")
    cars = set_up(bng := mock.open())
    assert drive(bng, cars) == recorded("older")
    assert mock.notices() == []
    simulated = drive(serve("--clock", "stepped").open())
    assert poll(*cars) == simulated[-1] != recorded("older")[-1]
    assert "answered by the simulation" in mock.notices()[0]["message"]
    assert mock.stop() == 0 and "misses: 2" in mock.log()


def load_and_greet(mock):
    ge = mock.raw()
    ge.send("LoadScenario", path="/levels/smallgrid/scenarios/two_cars.json", precompileShaders=True)
    ge.send("Hello")
    return ge


@pytest.mark.parametrize("files", [PAIR, PAIR[1:]], ids=["pair", "alone"])
def test_recorded_timing_makes_the_load_slow_again(serve, files, tmp_path):
    # In the copies every time is a thousand times later, so their load takes most of an hour.
    copies = [tmp_path / file.name for file in files]
    for file, copy in zip(files, copies, strict=True):
        copy.write_text(re.sub(r"(?m)^\d+\.\d+$", lambda time_s: str(1000 * float(time_s[0])), file.read_text()))
    options = ["--timing", "recorded", "--match", "time"]
    slower = load_and_greet(serve("replay", *copies, *options))
    ge = load_and_greet(serve("replay", *files, *options))
    assert [ge.receive()["type"] for _ in range(2)] == [b"MapLoaded", b"Hello"]
    assert not slower.has_input()


def test_recorded_timing_does_not_wait_for_a_client_that_has_left(serve, tmp_path):
    records = "".join(f'{time_s}\nGE\n{{"type": "Echo", "data": {time_s}}}\n' for time_s in (0, 3000, 3000.1))
    (tmp_path / "a.log").write_text("TECH RESPONSE v1 COMPLETE\n" + records)
    mock = serve("replay", tmp_path / "a.log", "--timing", "recorded")
    (first := mock.raw()).socket.sendall(first.request("Echo") * 2)
    assert first.receive()["data"] == 0
    first.socket.shutdown(socket.SHUT_WR)
    assert first.receive() is None and mock.raw().ask("Echo")["data"] == 3000.1


def test_files_as_people_keep_them(serve, samples):
    folder = samples / "older"
    for path in folder.glob("tcomOutput.*.log"):
        text = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
        cut = text[:-30] if "20651" in path.name else text
        (folder / path.name.replace("tcomOutput", "My run-1.v2").replace(".log", ".LOG.gz")).write_bytes(
            gzip.compress(cut)
        )
    mock = serve("replay", folder / "My run-1.v2.GE.LOG.gz")
    ego, other = set_up(bng := mock.open())
    with pytest.raises(BNGError, match="vehicle 'other': the recording of this connection has ended"):
        drive(bng, (ego, other))
    assert dict(ego.sensors["state"]) == recorded("older")[-1][0]
    mock.wait_for_log("20651.LOG.gz:124: the last record is cut short")


@pytest.mark.fail_at_end
def test_a_missing_attachment_is_a_warning_and_filler(serve, samples):
    (samples / "newer/tcomOutput_front_cam_34_colour.png").unlink()
    mock = serve("replay", samples / "newer/tcomOutput.log")
    cars = set_up(bng := mock.open())
    drive(bng, cars)
    colour, _, points = look(bng, cars[0])
    assert (colour.shape, colour.min(), len(points)) == ((24, 32, 3), 255, 48)
    mock.wait_for_log("colour.png is lost")
    assert "colour image" in mock.notices()[0]["message"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("TECH RESPONSE v2 COMPLETE\n", ":1: expected TECH CAPTURE or"),
        ("TECH RESPONSE v1 COMPLETE\nsoon\nGE\n{}\n", ":2: expected a time, not 'soon'"),
        ("TECH RESPONSE v1 COMPLETE\n1\nego\n{}\n", ":3: expected GE or a vehicle's id"),
        ('TECH RESPONSE v1 COMPLETE\n1\nGE\n{"a":}\n', ":4: column 6: expected a value"),
        ("TECH CAPTURE v1 COMPLETE\n", ": it holds only requests. Give its response capture too, or make one with"),
        ("TECH RESPONSE v1 COMPLETE\n", ": it holds no record"),
        ("hello\n", ":1: this is no .tcap"),
        ("x |Sending {'a' 1}.\n", ":1: in the message, column 6"),
        ("TCAP\r\n\x1a\x09", ": it is a .tcap of version 9"),
        ("", ": it is empty"),
    ],
)
def test_anything_else_is_refused_with_file_line_and_cause(tmp_path, text, cause):
    (path := tmp_path / "bad.log").write_bytes(text.encode())
    result = run("replay", path, "--port", 0)
    assert (result.returncode, result.stdout) == (2, "") and f"error: {path}{cause}" in result.stderr


def test_by_request_says_that_it_needs_the_requests():
    result = run("replay", OLDER / "tcomOutput.log", "--match", "request", "--port", 0)
    assert result.returncode == 2 and "needs the requests" in result.stderr


def test_a_command_that_passed_after_a_miss_fails():
    script = (
        "import os, beamngpy\nbng = beamngpy.BeamNGpy('localhost', int(os.environ['BEAMNG_MOCK_PORT'])).open()\n"
        "try: bng.control.resume()\nexcept Exception: print('passed')"
    )
    # The second time the script dials another port, and launches a mock from BNG_HOME.
    for text in (script, script.replace("os.environ['BEAMNG_MOCK_PORT']", str(free_ports(1)[0]))):
        result = run("replay", *PAIR, "--port", 0, "--", sys.executable, "-c", text)
        assert result.returncode == 1 and "passed" in result.stdout and "misses: 1" in result.stderr


def test_the_default_lidar_reads_shared_memory(serve):
    cars = set_up(bng := serve("replay", NEWER / "tcomOutput.log", "--match", "time").open())
    drive(bng, cars)
    lidar = Lidar("roof_lidar", bng, cars[0])
    assert lidar.poll()["pointCloud"].shape == (48, 3)
    segment = Path("/dev/shm", lidar.point_cloud_shmem.name)
    assert segment.exists() == (sys.platform == "linux")
    lidar.remove()
    assert not segment.exists()


def test_the_readmes_replay_prints_what_the_simulation_does():
    demo = ["--port", 0, "--strict", "--", sys.executable, ROOT / "examples/drive.py"]
    replayed = succeed("replay", ROOT / "captures/drive.tcap", *demo).splitlines()[1:]
    assert len(replayed) == 14 and replayed == succeed("serve", *demo).splitlines()[1:]


@pytest.fixture
def replayed(serve, tmp_path):
    """Records a script from the simulation, and gives a replay of that."""

    def record(script, *options):
        recorder = serve("--start", "two_cars", "--clock", "stepped", "--record", tmp_path / "a.tcap")
        script(recorder)
        recorder.stop()
        return serve("replay", tmp_path / "a.tcap", *options)

    return record


@pytest.mark.fail_at_end
def test_by_time_a_query_follows_the_setter_before_it_or_says_so(replayed):
    def script(mock):
        ge = mock.raw()
        ego = mock.raw_vehicle(ge, "ego")
        ge.ask("GetGravity"), ge.ask("SetGravity", gravity=-1), ge.ask("GetGravity")
        ego.state(), ge.ask("Teleport", vehicle="ego", pos=[50, 0, 101])

    mock = replayed(script, "--match", "time")
    ge = mock.raw()
    ego = mock.raw_vehicle(ge, "ego")
    ge.ask("SetGravity", gravity=-1)
    assert (ge.ask("GetGravity")["gravity"], mock.notices()) == (-1, [])
    ge.ask("Teleport", vehicle="ego", pos=[50, 0, 101])
    ego.state()
    assert "from the other side of a change" in mock.notices()[0]["message"]


def test_in_sequence_a_poll_at_another_step_is_owned_up_to(serve):
    ego, other = set_up(serve("replay", *PAIR, "--strict").open())
    control(ego, other, 0)
    with pytest.raises(BNGError, match="was recorded after another count of steps"):
        ego.sensors.poll()


@pytest.mark.parametrize("match", ["sequence", "request", "time"])
def test_a_recorded_reconnect_stays_in_its_run_and_a_new_client_starts_the_next(replayed, match):
    def client(mock, gravity):
        with mock.raw() as ge:
            ge.ask("Hello")
            assert ge.ask("SetGravity", gravity=gravity)["type"] == b"GravitySet"
            seen = ge.ask("GetGravity")["gravity"]
        with mock.raw() as ge:
            ge.ask("Hello")
            ge.ask("Quit")
        return seen

    mock = replayed(lambda mock: [client(mock, gravity) for gravity in (-1, -2, -3)], "--match", match, "--strict")
    assert [client(mock, gravity) for gravity in (-1, -2, -3, -1)] == [-1, -2, -3, -1]
    with mock.raw() as ge:
        ge.ask("Hello")
    with mock.raw() as ge:
        ge.ask("Hello")
    assert client(mock, -3) == -3 and mock.stop() == 0
