"""A replay passes only a client that does what the recorded one did."""

import pytest
from beamngpy.logging import BNGError

from support.process import run
from support.sample_run import FIXTURES
from support.scripts import failures_in, run_script

DRIVE = """
ego = bng.vehicles.get_current()["ego"]
ego.connect(bng)
ego.control(throttle=1, steering=0.2)
bng.control.step(30)
print(read(ego)["pos"])
ego.control(brake=1)
bng.close()
"""
EDITS = {
    "changed": ("steering=0.2", "steering=-0.2", "differs from the recording in steering"),
    "new": ("bng.control.step", "ego.set_lights(headlights=1); bng.control.step", "SetLights on vehicle 'ego' is not"),
    "removed": ("ego.control(throttle=1, steering=0.2)", "", "passes over a recorded Control"),
    "repeated": ("bng.control.step", "ego.control(throttle=1, steering=0.2); bng.control.step", "sent more often"),
    "changed last": ("brake=1", "brake=0.5", "differs from the recording in brake"),
    "new last": ("bng.close()", "bng.env.set_gravity(-1); bng.close()", "SetGravity on GE is not"),
    "removed last": ("ego.control(brake=1)", "", "recorded setters that were not sent: 1 on vehicle 'ego'"),
    "removed last, no quit": ("ego.control(brake=1)\nbng.close()", "", "recorded setters that were not sent"),
}


@pytest.fixture(scope="module")
def tape(tmp_path_factory):
    path = tmp_path_factory.mktemp("tape") / "drive.tcap"
    assert run_script(DRIVE, "--start", "two_cars", "--clock", "stepped", "--record", path).returncode == 0
    return path


@pytest.mark.parametrize("edit", EDITS)
def test_by_time_another_setter_fails_the_run(tape, edit):
    old, new, cause = EDITS[edit]
    result = run_script(DRIVE.replace(old, new), "replay", tape, "--match", "time")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert cause in failures_in(result) and "--allow replay" in failures_in(result)


@pytest.mark.parametrize("option", [["--ignore", "steering"], ["--allow", "replay"]])
def test_by_time_a_changed_setter_can_be_accepted(tape, option):
    assert run_script(DRIVE.replace("=0.2", "=-0.2"), "replay", tape, "--match", "time", *option).returncode == 0


def test_by_time_polls_may_still_come_and_go(tape):
    for new in ("", "read(ego); read(ego)"):
        body = DRIVE.replace('print(read(ego)["pos"])', new)
        assert run_script(body, "replay", tape, "--match", "time").returncode == 0


def test_by_request_a_removed_setter_fails_the_run(tape):
    result = run_script(DRIVE.replace("ego.control(brake=1)", ""), "replay", tape, "--match", "request")
    assert result.returncode == 1 and "recorded setters that were not sent" in failures_in(result)


SLALOM = """
ego = bng.vehicles.get_current()["ego"]
ego.connect(bng)
for steering in [0.3, 0.3, -0.3, -0.3]:
    ego.control(throttle=0.5, steering=steering)
    bng.control.step(STEPS) if STEPS else None
    read(ego)
bng.close()
"""


@pytest.mark.parametrize(
    ("match", "steps", "cause"),
    [("time", 0, "in another order"), ("request", 0, "in another order"), ("request", 30, "another count of steps")],
)
def test_the_same_controls_in_another_order_fail_the_run(tmp_path, match, steps, cause):
    body, replay = f"STEPS = {steps}{SLALOM}", ["replay", tmp_path / "a.tcap", "--match", match]
    assert run_script(body, "--start", "two_cars", "--record", tmp_path / "a.tcap").returncode == 0
    assert run_script(body, *replay).returncode == 0
    mirrored = run_script(body.replace("steering=steering", "steering=-steering"), *replay)
    assert mirrored.returncode == 1 and cause in failures_in(mirrored)


def test_by_request_a_further_step_fails_the_run(tape):
    result = run_script(DRIVE.replace("print(", "bng.control.step(30); print("), "replay", tape, "--match", "request")
    assert result.returncode == 1 and "Step on GE is sent more often" in failures_in(result)


@pytest.mark.parametrize(
    ("match", "edit", "cause"),
    [("sequence", "changed", "lacks a setter that the client has sent"), ("time", "removed last", "were not sent")],
)
def test_a_simulation_for_the_misses_hides_no_other_setter(tape, match, edit, cause):
    options = ["--match", match, "--on-miss", "sim", "--start", "two_cars"]
    result = run_script(DRIVE.replace(*EDITS[edit][:2]), "replay", tape, *options)
    assert result.returncode == 1 and cause in failures_in(result)


def test_a_replay_on_its_own_refuses_a_changed_setter(serve, tape):
    bng = serve("replay", tape, "--match", "time").open()
    (ego := bng.vehicles.get_current()["ego"]).connect(bng)
    with pytest.raises(BNGError, match=r"differs from the recording in steering.*--allow replay"):
        ego.control(throttle=1, steering=-0.2)


@pytest.mark.parametrize("ending", ["", "bng.close()"])
def test_in_sequence_a_client_that_stops_early_fails_the_run(tape, ending):
    body = DRIVE.partition("bng.control.step")[0] + ending
    result = run_script(body, "replay", tape)
    assert result.returncode == 1 and "unused records: 1 on GE, from Step at" in failures_in(result)
    assert run_script(body, "replay", tape, "--allow", "replay").returncode == 0


@pytest.mark.parametrize("match", ["sequence", "request", "time"])
def test_a_replay_that_no_client_has_used_fails(serve, tape, match):
    absent = run("replay", tape, "--match", match, "--port", 0, "--", "true")
    greeting = run_script("bng.close()", "replay", tape, "--match", match)
    for result in (absent, greeting):
        assert result.returncode == 1 and "no client has used the replay" in failures_in(result)
    mock = serve("replay", tape, "--match", match)
    assert run("check", "--admin-port", mock.admin_port).returncode == 1 and mock.stop() == 1


def test_a_run_that_was_never_begun_may_stay_unused(tape, tmp_path):
    (second := tmp_path / "second.tcap").write_bytes(tape.read_bytes())
    assert run_script(DRIVE, "replay", tape, second).returncode == 0


def test_filler_for_what_the_games_format_drops_fails_nothing():
    body = """
        from support.sample_run import drive, look, set_up
        drive(bng, cars := set_up(bng))
        look(bng, cars[0])
    """
    result = run_script(body, "replay", FIXTURES / "newer/tcomOutput.log")
    assert result.returncode == 0 and "the recording lacks the colours of Lidar" in result.stderr
