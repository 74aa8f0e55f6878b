"""Results, earlier recordings and a user's running game outlive what the mock does."""

import re
from pathlib import Path

import pytest

from support.drives import car, start
from support.process import HOST, info, run, succeed
from support.scripts import run_script

LOGGING = """
start(bng, ego := car())
ego.logging.start("logs/a.csv", signals=["rpm"], steps=100)
bng.control.step(60)
ego.logging.stop()
bng.close()
"""


def test_a_log_in_the_temporary_user_folder_is_kept_and_the_log_says_where(tmp_path):
    result = run_script(LOGGING, "serve", TMPDIR=tmp_path)
    folder = Path(re.search(r"are kept in (\S+) \(current/logs/a\.csv\)", result.stderr)[1])
    assert result.returncode == 0 and list(tmp_path.iterdir()) == [folder]
    assert len((folder / "current/logs/a.csv").read_text().splitlines()) == 21


def test_a_temporary_user_folder_with_only_scenarios_and_uploads_is_removed(serve, tmp_path):
    assert run_script("start(bng, car())", "serve", TMPDIR=tmp_path).returncode == 0
    mock = serve(TMPDIR=tmp_path)
    mock.api("PUT /files/a.txt", b"mine")
    assert mock.api("GET /results")["files"] == [] and mock.stop() == 0
    assert list(tmp_path.iterdir()) == []


def test_a_result_is_one_even_among_the_scenarios_or_in_the_place_of_an_upload(mock, bng):
    start(bng, ego := car())

    def record(path):
        ego.ai.start_recording()
        ego.ai.stop_recording(path)

    record(among_scenarios := "levels/tech_ground/scenarios/drive.json")
    mock.api("PUT /files/a.json", b"x" * mock.api("GET /results")["files"][0]["bytes"])
    record("a.json")
    assert [result["path"] for result in mock.api("GET /results")["files"]] == ["a.json", among_scenarios]


@pytest.fixture
def old(tmp_path):
    assert run_script("bng.env.get_gravity()", "--record", tmp_path / "a.tcap").returncode == 0
    return tmp_path / "a.tcap"


@pytest.mark.parametrize(("command", "status"), [("false", 1), ("true", 0), ("no-such-program", 2)])
def test_overwrite_keeps_the_old_recording_if_nothing_was_recorded(old, command, status):
    before = old.read_bytes()
    assert run("--port", 0, "--record", old, "--overwrite", "--", command).returncode == status
    assert old.read_bytes() == before and list(old.parent.iterdir()) == [old]


def test_overwrite_replaces_the_old_recording_only_after_a_run_that_passed(old):
    before = old.read_bytes()
    failed = run_script("bng.control.pause(); bng.close(); raise SystemExit(3)", "--record", old, "--overwrite")
    assert failed.returncode == 3 and old.read_bytes() == before and "is in " + str(old.parent) in failed.stderr
    assert "Pause" in info(old.with_name("a.new.tcap"))["types"]
    made_up = run_script("start(bng, car(model='hover'))", "--record", old, "--overwrite")
    assert made_up.returncode == 1 and old.read_bytes() == before
    assert run_script("bng.control.resume()", "--record", old, "--overwrite").returncode == 0
    assert "Resume" in info(old)["types"] and "GetGravity" not in info(old)["types"]


def test_a_failed_play_replaces_no_earlier_output(old):
    before, chart = old.read_bytes(), old.with_name("a.csv")
    chart.write_text("time,vehicle,throttle\n0,nobody,1\n")
    result = run("play", chart, "--speed", "max", "--output", old, "--overwrite")
    assert result.returncode != 0 and old.read_bytes() == before and sorted(old.parent.iterdir()) == [chart, old]


def test_a_server_on_its_own_replaces_the_old_recording_at_the_first_quit(serve, old):
    before = old.read_bytes()
    (ge := serve("--record", old, "--overwrite").raw()).ask("Pause")
    assert old.read_bytes() == before
    ge.ask("Quit")
    assert list(info(old)["types"]) == ["Pause", "Quit"]


@pytest.mark.parametrize(("options", "is_ended"), [([], False), (["--on-quit", "exit"], True)])
def test_quit_reaches_a_game_that_its_user_started_only_if_asked_for(serve, tmp_path, options, is_ended):
    def assert_fate(game):
        if is_ended:
            assert game.process.wait() == 0
        else:
            assert game.raw().ask("GetGravity")["gravity"] == -2

    game = serve("--on-quit", "exit")
    proxy = ["proxy", "--to", f"{HOST}:{game.port}", "--record", tmp_path / "a.tcap", *options]
    assert run_script("bng.env.set_gravity(-2); bng.close()", *proxy).returncode == 0
    assert_fate(game)

    game = serve("--on-quit", "exit")
    succeed("play", tmp_path / "a.tcap", "--to", f"{HOST}:{game.port}", "--speed", "max", *options)
    assert_fate(game)


def test_scrub_takes_a_name_that_it_has_learnt_out_of_every_path(serve, tmp_path):
    texts = {
        r"D:\alice\x": r"D:\user\x",
        r"\\nas\Users\alice": r"\\nas\Users\user",
        "file:///home/alice": "file:///home/user",
        r"C:\Users\Bob O'Brien": r"C:\Users\user",
        "dofile('/home/alice/a.lua')": "dofile('/home/user/a.lua')",
        r'{"log": "C:\\Users\\alice\\a.csv"}': r'{"log": "C:\\Users\\user\\a.csv"}',
        "see /home/alice and more": "see /home/user and more",
        "alice drives to /data/malice": "alice drives to /data/malice",
    }
    recorder = serve("--record", tmp_path / "raw.tcap")
    recorder.raw().ask("Echo", data=list(texts))
    recorder.stop()
    succeed("capture", "convert", tmp_path / "raw.tcap", tmp_path / "a.tcap", "--scrub")
    replayed = serve("replay", tmp_path / "a.tcap").raw().ask("Echo", data=list(texts.values()))
    assert [text.decode() for text in replayed["data"]] == list(texts.values())
