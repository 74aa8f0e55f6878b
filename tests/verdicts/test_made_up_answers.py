"""What the mock makes up fails the run: at its end where there is a verdict to give, and otherwise at once."""

import pytest
from beamngpy import BeamNGpy
from beamngpy.logging import BNGError
from beamngpy.sensors import Radar, Ultrasonic

from support.drives import car, start
from support.process import BINARY, HOST, free_ports, run, succeed
from support.scripts import failures_in, run_script

MISTAKES = """
start(bng, ego := car(model="etk8000"), level="west_cost_usa", pos=(0, 0, 100))
ego.ai.set_waypoint("Bridge26_3")
bng.queue_lua_command("core_lacking.call()")
print("reached the end")
"""


def test_a_command_runs_to_its_end_and_then_fails_with_every_notice_and_its_remedy():
    result = run_script(MISTAKES, "serve")
    assert result.returncode == 1 and "reached the end" in result.stdout
    for kind, name, data in [
        ("level", "west_cost_usa", "levels/NAME.toml"),
        ("model", "etk8000", "vehicles/NAME.toml"),
        ("waypoint", "Bridge26_3", "under waypoints"),
        ("lua", "core_lacking", "under lua/"),
    ]:
        listed = failures_in(result).partition(f" x {kind}: ")[2].partition(f"--allow {kind}")
        assert name in listed[0] and data in listed[0] and listed[1], result.stderr


@pytest.mark.parametrize(("allowed", "status"), [("all", 0), ("level,model,waypoint,lua", 0), ("level,model,lua", 1)])
def test_allow_accepts_the_kinds_that_it_names(allowed, status):
    result = run_script(MISTAKES, "serve", "--allow", allowed)
    assert result.returncode == status and "etk8000" in result.stderr and "etk8000" not in failures_in(result)


def test_a_failing_command_keeps_its_own_status():
    assert run_script(MISTAKES + "raise SystemExit(7)", "serve").returncode == 7


def test_strict_refuses_at_once_under_a_command_too():
    result = run_script(MISTAKES, "serve", "--strict")
    assert result.returncode == 1 and "reached the end" not in result.stdout
    assert "BNGError: Refused under --strict: level 'west_cost_usa'" in result.stderr


def test_a_server_on_its_own_refuses_the_request_and_changes_nothing(mock, bng):
    start(bng, ego := car(), level="west_coast_usa", pos=(-717, 101, 118))
    with pytest.raises(BNGError, match=r"'etk8000' has no data file.*vehicles/NAME\.toml.*--allow model"):
        bng.vehicles.spawn(car("other", "etk8000"), (-700, 101, 118))
    with pytest.raises(BNGError, match=r"has no waypoint 'Bridge26_3'.*--allow waypoint"):
        ego.ai.set_waypoint("Bridge26_3")
    with pytest.raises(BNGError, match=r"core_lacking.*--allow lua"):
        bng.queue_lua_command("core_lacking.call()")
    assert list(mock.api("GET /state")["vehicles"]) == ["ego"]
    assert [waypoint.name for waypoint in bng.scenario.find_objects_class("BeamNGWaypoint")] == ["Bridge26_2"]
    assert mock.stop() == 0


def test_a_mock_that_the_client_launches_refuses_too(tmp_path):
    succeed("home", tmp_path)
    with BeamNGpy(HOST, free_ports(1)[0], home=str(tmp_path)) as bng, pytest.raises(BNGError, match="--allow model"):
        start(bng, car(model="etk8000"))


def test_notices_of_a_script_on_another_port_reach_the_first_mock():
    body = "assert bng.process is not None" + MISTAKES + "bng.close()"
    result = run_script(body, "serve", DIALLED_PORT=free_ports(1)[0])
    assert result.returncode == 1 and "reached the end" in result.stdout and "etk8000" in failures_in(result)


def test_two_launched_games_that_share_one_world_fail_the_run():
    first, second = free_ports(2)
    result = run_script(f"BeamNGpy('127.0.0.1', {second}).open()", "serve", DIALLED_PORT=first)
    assert result.returncode == 1 and "both share one world" in failures_in(result)


def test_a_script_on_another_port_keeps_the_user_folder_and_the_flags_of_its_launch(tmp_path):
    body = f"""
        bng.close()
        bng = BeamNGpy("127.0.0.1", {free_ports(1)[0]}, user={str(tmp_path)!r}, nogpu=True).open()
        start(bng, ego := car())
        try:
            bng.connection.send(dict(type="OpenCamera", name="it")).recv()
        except Exception as error:
            print(error)
        bng.close()
    """
    result = run_script(body, "serve")
    assert result.returncode == 0 and "requires a rendering backend" in result.stdout, result.stderr
    assert (tmp_path / "current/levels/tech_ground/scenarios/test/test.json").exists()


def test_what_the_game_would_do_too_fails_nothing():
    body = """
        start(bng, ego := car())
        ego.teleport((0, 0, -30), safe_spawn=False)
        ego.ai.set_mode("span")
        bng.control.step(60)
        other = BeamNGpy("127.0.0.1", bng.port).open(launch=False)
        bng.close()
    """
    result = run_script(body, "serve")
    harmless = result.stderr.partition("notices that fail nothing:")[2]
    assert result.returncode == 0 and all(f" x {kind}: " in harmless for kind in ("ground", "ai", "quit"))


@pytest.mark.parametrize(("kind", "is_refused"), [("SFXEmitter", False), ("TSStatic", True)])
def test_only_scenery_that_can_change_a_result_is_refused(mock, kind, is_refused):
    prefab = f'{{"class": "{kind}", "name": "it", "position": [0, 9, 0], "shapeName": "/art/a.dae"}}'
    ge = mock.raw()
    path = ge.ask("CreateScenario", level="smallgrid", name="a", prefab=prefab, info={}, json=True)["result"]
    assert ("bngError" in ge.ask("LoadScenario", path=path)) == is_refused
    assert [notice["kind"] for notice in mock.notices()] == ["object"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("bng.queue_lua_command('pcall(function() be:lacking() end)')", "lacking"),
        ("try: bng.queue_lua_command('return be:lacking()', response=True)\nexcept Exception: pass", "lacking"),
        ("start(bng, ego := car())\nego.queue_lua_command('wheels.wheels[0].brakeTorque = 0')", "'brakeTorque'"),
        ("start(bng, ego := car())\nego.queue_lua_command('if obj.lacking then return end')", "'obj.lacking'"),
        (
            "start(bng, ego := car())\nego.queue_lua_command('x = beamstate.monetaryDamage or 0')",
            "'beamstate.monetaryDamage'",
        ),
        ("start(bng, ego := car())\nego.queue_lua_command('x = wheels.wheels[0].treadCoef')", "'wheels.0.treadCoef'"),
        ("start(bng, ego := car())\nego.queue_lua_command('electrics.values.brakeOverride = 1')", "brakeOverride"),
        ("start(bng, car())\nbng.queue_lua_command('be:getPlayerVehicle(0).position = vec3()')", "'position'"),
        ("try: bng.connection.send({'type': 'Nonsense'}).recv()\nexcept Exception: pass", "'Nonsense'"),
        ("bng.control.step(1.5, wait=False)\nbng.env.get_gravity()", "unseen"),
    ],
    ids=["pcall", "caught", "copy", "method", "field", "part", "override", "object", "request", "unseen"],
)
def test_a_gap_that_the_program_does_not_notice_fails_the_run(body, cause):
    result = run_script(body, "serve")
    assert result.returncode == 1 and cause in failures_in(result) and "Traceback" not in result.stderr


@pytest.mark.parametrize("sensor", [Radar, Ultrasonic])
def test_a_beam_shape_that_changes_no_reading_is_refused(bng, sensor):
    start(bng, ego := car())
    sensor("usual", bng, ego)
    with pytest.raises(BNGError, match="has a range_focus of its own"):
        sensor("narrow", bng, ego, range_focus=0.9)


def check(mock, *options):
    result = run("check", "--admin-port", mock.admin_port, *options)
    return result.returncode, result.stdout


def test_check_counts_what_came_before_a_reset(serve):
    mock = serve("--fail-at-end")
    assert check(mock) == (0, "Nothing fails the run.\n")
    start(mock.open(), car(model="hover\x1b[2J"))
    mock.api("POST /reset")
    assert check(mock) == (
        1,
        "What fails the run:\n"
        "     1 x model: model 'hover\\u{1b}[2J' has no data file\n"
        "         Correct the name, or supply vehicles/NAME.toml in --scenarios. To accept it: --allow model\n",
    )
    for options in (["--allow", "model"], ["--allow", "all"], ["--since-start=false"]):
        assert check(mock, *options)[0] == 0
    mock.api("DELETE /notices")
    assert check(mock)[0] == 0


def test_check_fails_a_job_whose_program_has_caught_the_refusal(mock, bng):
    with pytest.raises(BNGError):
        start(bng, car(model="hover"))
    assert check(mock)[0] == 1


def test_check_lists_the_rules_that_never_fired_and_passes(mock):
    mock.api("POST /rules", {"name": "late", "when": {"type": "Pause"}, "then": {"delay_ms": 1}})
    mock.api("POST /rules", {"name": "lost", "when": {"type": "Step"}, "then": {"drop": True}})
    mock.raw().ask("Pause")
    mock.api("POST /reset")
    assert check(mock) == (0, "Rules that never fired:\n    rule 2 (lost)\nNothing fails the run.\n")


def test_check_finds_its_server_and_needs_its_token(serve):
    mock = serve("--admin-token", "sesame")
    assert check(mock, "--admin-token", "sesame")[0] == 0
    refused = run("check", "--admin-url", f"http://localhost:{mock.admin_port}/")
    assert refused.returncode == 2 and "--admin-token" in refused.stderr
    mock.stop()
    assert check(mock)[0] == 2
    assert run("--port", 0, "--", BINARY, "check").returncode == 0


def test_play_and_the_clean_run_of_fuzz_fail_on_what_is_made_up(serve, tmp_path):
    recorder = serve("--allow", "model", "--record", tmp_path / "a.tcap")
    start(recorder.open(), car(model="hover"))
    recorder.stop()
    assert run("play", tmp_path / "a.tcap", "--speed", "max").returncode == 0
    succeed("capture", "convert", tmp_path / "a.tcap", tmp_path / "a.log")
    played = run("play", tmp_path / "a.log", "--speed", "max")
    assert played.returncode == 1 and "'hover'" in failures_in(played)
    fuzzed = run_script("start(bng, car(model='hover'))", "fuzz", "--out", tmp_path / "findings")
    assert fuzzed.returncode == 2 and "the clean run has failed" in fuzzed.stderr and "'hover'" in fuzzed.stderr
