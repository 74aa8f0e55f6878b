"""The capture player, the warm-up, typed charts and `verify`."""

import math
import time

import pytest
from beamngpy.sensors import Camera, Lidar, Radar, Ultrasonic

from support.drives import car, read, speed_mps, start, states
from support.process import BINARY, HOST, ROOT, environment, info, run, running, succeed
from support.sample_run import FIXTURES, drive, records

REQUESTS = FIXTURES / "older/tcomCapture.log"


def positions(path):
    return [
        message["data"]["state"]["state"]["pos"] for *_, message in records(path) if message.get("type") == "SensorData"
    ]


def test_the_result_is_the_same_at_any_speed_and_can_be_replayed(serve, tmp_path):
    # At the lowest speed the capture's 8 s take over two hours.
    with running([BINARY, "play", REQUESTS, "--speed", "0.001"], env=environment()) as slowest:
        report = succeed("play", REQUESTS, "--output", tmp_path / "a", "--speed", 10)
        assert slowest.poll() is None
    assert "114 requests. Replies: 114, of which errors: 1" in report
    succeed("play", REQUESTS.with_suffix(".18869.log"), "--output", tmp_path / "b.log", "--speed", "max")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.log", "b.log"]
    assert (tmp_path / "a.log").read_bytes() == (tmp_path / "b.log").read_bytes()

    replayed, simulated = drive(serve("replay", tmp_path / "a.log").open()), drive(serve("--clock", "stepped").open())
    assert [ego["pos"] for ego, *_ in replayed] == positions(tmp_path / "a.log")[::2]
    assert replayed[-1][0]["pos"] == pytest.approx(simulated[-1][0]["pos"], abs=0.01)


def test_no_merge_writes_what_merge_joins(tmp_path):
    succeed("play", REQUESTS, "--output", tmp_path / "whole", "--speed", "max")
    succeed("play", REQUESTS, "--output", tmp_path / "parts", "--speed", "max", "--no-merge")
    assert sorted(path.name for path in tmp_path.glob("parts*")) == [
        "parts.10001.log",
        "parts.10002.log",
        "parts.GE.log",
    ]
    succeed("capture", "merge", tmp_path / "parts.10002.log")
    assert records(tmp_path / "parts.log") == records(tmp_path / "whole.log")


def test_dt_is_the_gap_between_requests(tmp_path):
    succeed("play", REQUESTS, "--output", tmp_path / "a", "--speed", "max", "--dt", 0.5)
    assert [time_s for time_s, *_ in records(tmp_path / "a.log")] == pytest.approx([index / 2 for index in range(114)])


def test_against_a_live_host(serve, tmp_path):
    for ports in ("any", "shared"):
        mock = serve("--clock", "stepped", "--vehicle-ports", ports)
        succeed("play", REQUESTS, "--to", f"{HOST}:{mock.port}", "--dt", 0, "--output", tmp_path / ports)
    simulated = drive(serve("--clock", "stepped").open())
    expected = [state["pos"] for ego, _, other in simulated for state in (ego, other)]
    assert positions(tmp_path / "any.log") == positions(tmp_path / "shared.log") == expected


def test_a_recording_under_the_real_clock_plays_back_to_the_same_replies(serve, tmp_path):
    mock = serve("--record", tmp_path / "a.tcap", "--start", "freeroam", "--speed", 7)
    for _ in range(2):
        bng = mock.open()
        assert list(bng.vehicles.get_current()) == ["thePlayer"]
        start(bng, ego := car())
        bng.control.resume()
        for lap in range(20):
            ego.control(throttle=1, steering=lap / 100)
            time.sleep(0.01)
            bng.control.step(3, wait=lap % 2 == 0)
            read(ego)
        assert speed_mps(ego) > 5
        bng.close()
    succeed("play", tmp_path / "a.tcap", "--speed", "max", "--output", tmp_path / "b")
    report = succeed("capture", "diff", tmp_path / "a.tcap", tmp_path / "b.log", "--tolerance", 0)
    assert int(report.split()[3]) > 150
    assert "largest 0.00 m" in succeed("verify", tmp_path / "a.tcap")


def test_a_warm_up_hands_over_its_world_after_each_quit(serve):
    simulated = drive(serve("--clock", "stepped").open())
    # The fifth step is sent at 4.4 s of the capture, and the sixth at 4.64 s.
    for options, lap in (([], -1), (["--until", 4.5], 4)):
        mock = serve("--warm-up", REQUESTS, *options)
        for _ in range(2):
            bng = mock.open()
            assert states(bng, ["ego"])["ego"]["pos"] == pytest.approx(simulated[lap][0]["pos"], abs=0.01)
            bng.control.step(60)
            bng.close()


CHART = "time,throttle,brake,steering,gear\n0,0.5,0,0,2\n2,,,0.1,\n3.5,0,0.25,,\n4,,,,\n"


def after_chart(serve, tmp_path, data):
    (tmp_path / "chart.csv").write_bytes(data)
    mock = serve("--warm-up", tmp_path / "chart.csv", "--clock", "stepped")
    return mock.raw_vehicle(mock.raw(), "thePlayer").state()


def test_a_chart_drives_as_a_client_would_however_it_was_saved(serve, tmp_path):
    mock = serve("--start", "freeroam", "--clock", "stepped")
    ge = mock.raw()
    player = mock.raw_vehicle(ge, "thePlayer")
    for controls, frames in (
        ({"throttle": 0.5, "gear": 2}, 120),
        ({"steering": 0.1}, 90),
        ({"throttle": 0, "brake": 0.25}, 30),
    ):
        player.ask("Control", **controls)
        ge.ask("Step", count=frames, ack=True)
    expected = player.state()
    assert expected["time"] == 4 and math.hypot(*expected["vel"]) > 5

    german = CHART.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    forms = [
        CHART.encode(),
        b"\xef\xbb\xbf" + ("My drive;;\r\n\r\n" + german.upper().replace("\r\n2;", "\r\n;;;;\r\n2;")).encode(),
        ("Fahrt über Land\n" + german).encode("cp1252"),
        CHART.replace(",", "\t").encode("utf-16"),
        b"\xfe\xff" + CHART.encode("utf-16-be"),
        b'Time (ms),Throttle [%], Brake ,steering,gear,notes\n0,50,0,0,D,go\n2000,,,"0,1"\n3500,0,25%\n4000\n',
    ]
    for data in forms:
        assert after_chart(serve, tmp_path, data) == expected, data


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,throtle\n0,1\n", ":1: column 'throtle' is not known; is it 'throttle'?"),
        ("time,throttle\n\n\n0,50\n", ":4: throttle must be a number from 0 to 1, not '50'"),
        ("time,throttle\n0,0,5\n", ":2: '5' stands under no heading"),
        ("time,throttle\n2,1\n1,1\n", ":3: time runs back from 2 to 1"),
        ("time,throttle,break\n0,1,0\n", ":1: column 'break' is not known; is it 'brake'?"),
        ('time,throttle,note\n0,1,"go\n1,0,\n', ":2: a quote is not closed"),
        ("time,throttle\n#REF!,1\n", ":2: time, in seconds, must be"),
        ("time,gear\n0,fast\n", ":2: gear must be"),
        ("when,throttle\n0,1\n", ":1: no row has a 'time' column"),
        ("time,vehicle,brake\n0,nobody,1\n", ":2: There is no vehicle 'nobody'"),
    ],
)
def test_a_bad_chart_is_refused(tmp_path, text, cause):
    (path := tmp_path / "bad.csv").write_text(text)
    result = run("--port", 0, "--warm-up", path)
    assert result.returncode == 2 and f"{path}{cause}" in result.stderr


def test_several_captures_play_together(tmp_path):
    (tmp_path / "a.csv").write_text("time,throttle\n0,1\n2,\n")
    (tmp_path / "b.csv").write_text("time,vehicle,throttle\n1,other,1\n2,other,\n")
    succeed(
        "play",
        tmp_path / "a.csv",
        tmp_path / "b.csv",
        "--start",
        "two_cars",
        "--speed",
        "max",
        "--output",
        tmp_path / "c",
    )
    *_, ego, other = positions(tmp_path / "c.log")
    assert (ego[0], other[0]) == pytest.approx((0, 4), abs=0.01) and ego[1] < 3 * other[1] < -3
    assert info(ROOT / "captures/slalom.csv")["requests"] == 8


def test_play_harms_neither_its_input_nor_earlier_output(samples):
    before = {path: path.read_bytes() for path in (samples / "older").iterdir()}
    for prefix, options, cause in (("tcomCapture", ["--overwrite"], "is an input"), ("tcomOutput", [], "--overwrite")):
        result = run("play", samples / "older/tcomCapture.GE.log", "--output", samples / "older" / prefix, *options)
        assert result.returncode == 2 and cause in result.stderr
    assert {path: path.read_bytes() for path in (samples / "older").iterdir()} == before
    assert "holds only replies" in run("play", samples / "older/tcomOutput.log").stderr


def test_verify_reports_keys_types_outcomes_and_distance(samples):
    replies = samples / "newer/tcomOutput.log"
    spoilt = replies.read_text().replace('"tech":true', '"tech":1,"extra":{"a":1}')
    replies.write_text(spoilt.replace('"type":"OpenedCamera"', '"bngError":"No licence."'))
    result = run("verify", samples / "newer/tcomCapture.log", replies)
    assert result.returncode == 1
    for line in (
        "1 x GetSystemInfo: extra",
        "GetSystemInfo: tech is a number in the game, a boolean in the mock",
        "OpenCamera: bngError (No licence.) from the game, OpenedCamera",
    ):
        assert line in result.stdout
    succeed("play", REQUESTS, "--output", samples / "own", "--speed", "max")
    distance_m = math.dist(positions(samples / "own.log")[-2], positions(samples / "newer/tcomOutput.20614.log")[-1])
    assert f"last {distance_m:.2f} m, in 20 polls" in result.stdout


def test_overwrite_replaces_only_parts_of_the_earlier_output(tmp_path):
    command = ["play", ROOT / "captures/slalom.csv", "--speed", "max", "--overwrite", "--output"]
    (tmp_path / "out.2024.log").write_text("notes")
    succeed(*command, tmp_path / "out", "--no-merge")
    succeed(*command, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.2024.log", "out.log"]

    succeed(*command, tmp_path / "both.tcap")
    assert "largest 0.00 m" in succeed("verify", tmp_path / "both.tcap")
    assert run(*command, tmp_path / "out", "--start", "two_cars").returncode == 0
    (tmp_path / "lost.csv").write_text("time,vehicle,throttle\n0,nobody,1\n")
    assert run("play", tmp_path / "lost.csv").returncode == 1


def test_verify_agrees_with_the_mock_on_sensors_in_shared_memory(serve, tmp_path):
    mock = serve("--record", tape := tmp_path / "a.tcap", "--clock", "stepped")
    start(bng := mock.open(), ego := car())
    camera = Camera("eye", bng, ego, resolution=(32, 24), is_using_shared_memory=True)
    lidar, radar = (
        Lidar("roof", bng, ego, vertical_resolution=2, density=5000),
        Radar("nose", bng, ego, is_streaming=True),
    )
    sonar = Ultrasonic("sonar", bng, ego, is_streaming=True)
    bng.control.step(30)
    for poll in (camera.poll, lidar.poll, radar.poll, radar.get_ppi, radar.get_range_doppler, sonar.poll):
        poll()
    mock.stop()
    result = run("verify", tape)
    assert result.returncode == 0 and "readings in shared memory" in result.stdout, result.stdout
