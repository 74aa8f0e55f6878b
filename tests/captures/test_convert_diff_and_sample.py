"""`capture info`, `merge`, `convert` and `diff`, and `sample`."""

import csv
import gzip
import json
import math
import signal
import subprocess

import pytest

from support.drives import car, raw_state, start
from support.process import BINARY, HOST, environment, info, run, running, succeed, wait_until
from support.sample_run import FIXTURES, check_sights, drive, look, recorded, records, set_up

PAIR = [FIXTURES / "newer/tcomCapture.log", FIXTURES / "newer/tcomOutput.log"]

KEPT = """"chunk":"cd('/home/user'); return '/levels/a/media/sign.dae'","""


def convert(*arguments):
    succeed("capture", "convert", *arguments)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_info_counts():
    counts = [(found["requests"], found["responses"]) for found in (info(PAIR[0]), info(PAIR[1]), info(*PAIR))]
    assert counts == [(120, 0), (0, 120), (120, 120)]
    assert "40  Control" in succeed("capture", "info", *PAIR)


@pytest.mark.parametrize("name", ["older/tcomCapture", "newer/tcomOutput"])
def test_merge_gives_the_games_own_file_and_keeps_its_input(samples, name):
    merged, part = samples / f"{name}.log", samples / f"{name}.GE.log"
    assert run("capture", "merge", part).returncode == 2
    merged.unlink()
    succeed("capture", "merge", part)
    assert merged.read_bytes() == (FIXTURES / f"{name}.log").read_bytes() and part.exists()


@pytest.mark.parametrize("files", [PAIR, PAIR[1:]], ids=["pair", "alone"])
def test_to_tcap_and_back_loses_nothing(serve, tmp_path, files):
    convert(*files, tmp_path / "a.tcap")
    convert(tmp_path / "a.tcap", tmp_path / "b.log")
    for path in (tmp_path / "a.tcap", tmp_path / "b.log"):
        assert "No difference in 117 exchanges" in succeed("capture", "diff", PAIR[1], path, "--tolerance", 0)
        cars = set_up(bng := serve("replay", path).open())
        assert drive(bng, cars) == recorded("newer")
        check_sights(*look(bng, cars[0]))
    if len(files) == 2:
        assert [message for *_, message in records(tmp_path / "b.log")] == [message for *_, message in records(PAIR[0])]


def test_diff_names_the_first_difference_and_sums_up_the_rest(samples):
    changed = samples / "newer/tcomCapture.log"
    text = changed.read_text().replace('"steering":0.25', '"steering":0.26')
    changed.write_text("\n".join(line for index, line in enumerate(text.split("\n")) if index not in (40, 41, 42)))
    result = run("capture", "diff", PAIR[0], changed)
    first, count, steering, pause = result.stdout.splitlines()
    assert result.returncode == 1 and first == f"First difference: Pause on GE at {PAIR[0]}:43 is only in the first."
    assert (count, pause.strip()) == (
        "13 of 117 exchanges differ (requests only):",
        "1 x Pause on GE: only in the first",
    )
    assert steering.strip() == "12 x Control on vehicle 'ego': request steering, by up to 0.01"
    for option in (["--tolerance", 0.02], ["--ignore", "steering"]):
        assert "1 of 117" in run("capture", "diff", PAIR[0], changed, *option).stdout


def test_convert_keeps_a_range_vehicles_types_and_signals(tmp_path):
    options = ["--from", 4, "--until", 5, "--vehicle", "ego", "--type", "SensorRequest,Step", "--signal", "rpm"]
    convert(*PAIR, tmp_path / "a.tcap", *options)
    assert (info(tmp_path / "a.tcap")["types"], info(tmp_path / "a.tcap")["vehicles"]) == (
        {"SensorRequest": 4, "Step": 4},
        ["ego"],
    )
    convert(tmp_path / "a.tcap", tmp_path / "b.log", "--only", "responses")
    values = [
        message["data"]["electrics"]["values"] for *_, message in records(tmp_path / "b.log") if "data" in message
    ]
    assert values == [{"rpm": rpm} for _, rpm, _ in recorded("newer")[2:6]]
    for option in ("--vehicle", "--type", "--signal"):
        result = run("capture", "convert", *PAIR, tmp_path / "c.tcap", option, "nothing")
        assert result.returncode == 2 and "'nothing'" in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tcap", "b.log"]


def test_scrub_takes_the_users_name_out(samples, tmp_path):
    requests = samples / "newer/tcomCapture.log"
    requests.write_text(requests.read_text().replace('"name":"two_cars"', KEPT + r'"name":"C:\\Users\\driver\\x"'))
    for options, count in (([], 3), (["--scrub", "--overwrite"], 0)):
        convert(requests, PAIR[1], tmp_path / "a.log", *options)
        assert sum(path.read_text().count("driver") for path in tmp_path.glob("a*.log")) == count
        assert KEPT in (tmp_path / "a.log").read_text()


def test_a_chart_has_a_column_for_each_signal_and_drives_the_same_way(serve, tmp_path):
    recorder = serve("--record", tmp_path / "a.tcap", "--clock", "stepped")
    live = drive(recorder.open())
    recorder.stop()
    convert(tmp_path / "a.tcap", tmp_path / "a.csv")
    egos = [row for row in rows(tmp_path / "a.csv") if row["vehicle"] == "ego"]
    assert [float(row["time"]) for row in egos] == pytest.approx([lap / 6 for lap in range(21)], abs=1e-6)
    assert [row["steering"] for row in egos] == ["0"] * 8 + ["0.25"] * 13
    for row, (state, rpm, _) in zip(egos[1:], live, strict=True):
        expected = [*state["pos"], math.hypot(*state["vel"]), rpm]
        assert [float(row[key]) for key in ("x", "y", "z", "speed", "rpm")] == pytest.approx(expected, abs=1e-6)

    convert(
        tmp_path / "a.tcap",
        tmp_path / "b.csv",
        "--vehicle",
        "ego",
        "--signal",
        "throttle,brake,steering,parkingbrake",
        "--changes-only",
    )
    assert [row["time"] for row in rows(tmp_path / "b.csv")] == ["0", "1.333333", "2.666667"]
    mock = serve("--warm-up", tmp_path / "b.csv", "--until", 20 / 6, "--start", "two_cars", "--clock", "stepped")
    assert raw_state(mock, mock.raw(), "ego")["vel"] == pytest.approx(live[-1][0]["vel"], abs=0.01)


def test_names_in_a_chart_stay_text(serve, tmp_path):
    recorder, names = serve("--record", tmp_path / "a.tcap", "--start", "two_cars"), ["=1+1", "@x", "007", 'é,"b"']
    ge = recorder.raw()
    for name in names:
        ge.ask("SpawnVehicle", name=name, model="etk800", pos=[9, 9, 100])
        recorder.raw_vehicle(ge, name).state()
    ge.ask("Quit")
    convert(tmp_path / "a.tcap", tmp_path / "a.csv")
    assert [row["vehicle"] for row in rows(tmp_path / "a.csv")] == ["'=1+1", "'@x", "'007", 'é,"b"']
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def load(path):
    sample = json.loads(gzip.decompress(path.read_bytes()))
    times = [frame["time"] for frame in sample["frames"]]
    assert sample["nframes"] == len(times) and sample["caprate"] == pytest.approx(
        (len(times) - 1) / (times[-1] - times[0])
    )
    return sample


@pytest.mark.parametrize("files", [PAIR, PAIR[1:]], ids=["pair", "alone"])
def test_a_capture_becomes_a_sample_file(tmp_path, files):
    convert(*files, tmp_path / "a.json.gz")
    sample = load(tmp_path / "a.json.gz")
    assert [frame["vehicles"] for frame in sample["frames"]] == [
        {"ego": ego, "other": other} for ego, _, other in recorded("newer")
    ]
    assert sample["caprate"] == pytest.approx(6)


@pytest.mark.parametrize("end", ["interrupt", "disconnect"])
def test_sample_starts_a_file_for_each_scenario_and_saves_at_the_end(serve, tmp_path, end):
    mock = serve("--start", "two_cars", "--log", "debug")
    command = [BINARY, "sample", "--to", f"{HOST}:{mock.port}", "--rate", "50", "--out", tmp_path / "run.json.gz"]

    def await_samples():
        before = mock.log().count("SensorRequest")
        wait_until(lambda: mock.log().count("SensorRequest") > before + 30)

    with running(command, env=environment(), stdout=subprocess.PIPE, text=True) as sampler:
        await_samples()
        start(mock.open(), car("solo"), pos=(3, 4, 0))
        await_samples()
        sampler.send_signal(signal.SIGINT) if end == "interrupt" else mock.stop()
        assert sampler.wait() == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run-2.json.gz", "run.json.gz"]
    first, second = load(tmp_path / "run.json.gz"), load(tmp_path / "run-2.json.gz")
    assert {tuple(frame["vehicles"]) for frame in first["frames"]} == {("ego", "other")}
    assert {tuple(frame["vehicles"]) for frame in second["frames"]} == {("solo",)}
    assert second["frames"][-1]["vehicles"]["solo"]["pos"] == pytest.approx([3, 4, 0.205])
    assert first["nframes"] > 10 and first["caprate"] < 55


def test_sample_drops_a_short_run_and_needs_a_simulator(serve, tmp_path):
    mock = serve("--start", "two_cars")
    command = ["sample", "--to", f"{HOST}:{mock.port}", "--out", tmp_path / "a.json.gz", "--duration", 0.5]
    assert "nothing is saved" in run(*command, "--min-length", 60).stderr and list(tmp_path.iterdir()) == []
    mock.stop()
    assert (result := run(*command)).returncode == 2 and "cannot reach" in result.stderr


def test_a_filter_does_not_change_the_time_of_a_chart(tmp_path):
    convert(*PAIR, tmp_path / "a.csv", "--type", "SensorRequest", "--vehicle", "ego", "--from", 4)
    assert [float(row["time"]) for row in rows(tmp_path / "a.csv")] == pytest.approx(
        [lap / 6 for lap in range(18)], abs=1e-6
    )


def test_new_requests_are_not_left_beside_old_replies(tmp_path):
    convert(*PAIR, tmp_path / "a.log")
    assert "(requests and replies)" in succeed("capture", "diff", tmp_path / "a.log", f"{PAIR[0]},{PAIR[1]}")
    succeed("play", tmp_path / "a.log", "--speed", "max", "--output", tmp_path / "a_response", "--overwrite")
    convert(*PAIR, tmp_path / "a.log", "--only", "requests", "--overwrite")
    assert info(tmp_path / "a.log")["responses"] == 0
