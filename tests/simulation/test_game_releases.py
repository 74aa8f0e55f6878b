"""The requests that each game release has, and how it runs a scenario from its start to its end."""

import json
from pathlib import Path

import pytest
from beamngpy import Scenario
from beamngpy.logging import BNGError, BNGValueError

from support.drives import begin, car, read, start, states, yaw
from support.process import wait_until

NOT_HANDLED = "The request was not handled by BeamNG.tech"


@pytest.mark.parametrize("protocol", ["v1.22", "v1.27"])
def test_get_states_is_an_error_from_release_0_31_on(mock, speak, protocol):
    speak(protocol)
    start(bng := mock.open(), car())
    with pytest.raises(BNGError, match=NOT_HANDLED):
        bng.vehicles.get_states(["ego"])
    assert mock.notices() == []


def test_get_states_gives_poses_up_to_release_0_30(mock, speak):
    speak("v1.21")
    start(bng := mock.open(), car(), pos=(7, 8, 0))
    assert bng.vehicles.get_states(["ego"])["ego"]["pos"] == pytest.approx([7, 8, 0.205])


@pytest.mark.parametrize(
    ("protocol", "kind", "is_in_game"),
    [
        ("v1.21", "GetRoadNetwork", False),
        ("v1.22", "SyncScene", False),
        ("v1.23", "GetRoadNetwork", True),
        ("v1.19", "EngineFlags", True),
        ("v1.27", "EngineFlags", False),
        ("v1.27", "GetSceneTree", True),
        ("v1.22", "SetCameraSensorUp", False),
        ("v1.27", "SetCameraSensorUp", True),
    ],
)
def test_only_a_pinned_release_refuses_the_requests_that_it_lacks(serve, protocol, kind, is_in_game):
    def is_handled(*options):
        ge = serve("--start", "two_cars", *options).raw()
        ge.ask("Hello", protocolVersion=protocol)
        return NOT_HANDLED not in str(ge.ask(kind).get("bngError"))

    assert (is_handled("--protocol", protocol), is_handled()) == (is_in_game, True)


def test_a_restart_ends_a_pause_and_leaves_a_despawned_vehicle_gone(mock, bng):
    start(bng, ego := car(), other := car("other"))
    bng.vehicles.despawn(other)
    bng.scenario.restart()
    assert list(bng.vehicles.get_current_info()) == ["ego"]
    wait_until(lambda: read(ego, "timer")["time"] > 0)
    assert not mock.api("GET /state")["paused"]


def test_a_restart_resets_vehicles_that_are_not_the_scenarios(serve):
    bng = serve("--clock", "stepped").open()
    start(bng, car())
    bng.vehicles.spawn(guest := car("guest"), (20, 0, 0))
    guest.control(throttle=1)
    bng.control.step(120)
    assert read(guest)["pos"][1] < -3
    bng.scenario.restart()
    assert states(bng, ["guest"])["guest"]["pos"][:2] == pytest.approx([20, 0], abs=0.01)


def race(bng, checkpoints):
    """Starts a scenario with checkpoints of radius 3 m, and rolls its second car along -Y at 10 m/s."""
    scenario = Scenario("tech_ground", "race")
    scenario.add_vehicle(car("watcher"), pos=(50, 0, 0), rot_quat=yaw(0))
    scenario.add_vehicle(ego := car(), pos=(0, 0, 0), rot_quat=yaw(0))
    names = [f"point{index}" for index in range(len(checkpoints))]
    scenario.add_checkpoints(checkpoints, [(1, 3, 1)] * len(checkpoints), names)
    scenario.restrict_actions = True
    begin(bng, scenario)
    ego.control(parkingbrake=0, gear=0)
    ego.set_velocity(10, 0.1)
    return ego


def step_duration_s(bng, vehicle, frames):
    before_s = read(vehicle)["time"]
    bng.control.step(frames)
    return read(vehicle)["time"] - before_s


def test_the_last_checkpoint_stops_the_timer_and_then_slows_time(serve):
    bng = serve("--clock", "stepped").open()
    ego = race(bng, [(0, -10, 0), (0, -24, 0)])
    bng.control.step(90)
    assert bng.control.get_gamestate()["scenario_state"] == "running"

    assert step_duration_s(bng, ego, 180) == pytest.approx(3)
    final_s = read(ego, "timer")["time"]
    assert final_s == pytest.approx(2.1, abs=0.25)
    assert bng.control.get_gamestate()["scenario_state"] == "finished"

    bng.control.step(60)
    assert step_duration_s(bng, ego, 60) == pytest.approx(1 / 8)
    assert (read(ego, "timer")["time"], bng.control.get_gamestate()["scenario_state"]) == (final_s, "post")

    bng.scenario.restart()
    assert step_duration_s(bng, ego, 60) == pytest.approx(1) == read(ego, "timer")["time"]


@pytest.mark.parametrize(
    "checkpoints",
    [[(0, -24, 0), (0, -10, 0)], [(5, -10, 0)], [(0, -10, 4)]],
    ids=["out of order", "beside", "above"],
)
def test_a_missed_checkpoint_keeps_the_scenario_running(bng, checkpoints):
    ego = race(bng, checkpoints)
    bng.control.step(240)
    assert read(ego)["pos"][1] < -30 and read(ego, "timer")["time"] == pytest.approx(4)


@pytest.mark.parametrize(("protocol", "state"), [("v1.21", "scenario"), ("v1.22", "menu"), ("v1.27", "menu")])
def test_a_scenario_with_the_controls_of_free_roam_counts_as_the_menu(mock, speak, protocol, state):
    speak(protocol)
    start(bng := mock.open(), car())
    assert bng.control.get_gamestate()["state"] == state


def test_a_second_start_is_an_error_in_the_release_that_would_hang(mock, speak):
    speak("v1.22")
    scenario = start(bng := mock.open(), ego := car())
    bng.control.step(60)
    with pytest.raises(BNGError, match="would hang"):
        bng.scenario.start()
    assert read(ego, "timer")["time"] == pytest.approx(1)

    bng.scenario.restart()
    bng.scenario.start()
    bng.scenario.load(scenario)
    bng.scenario.start()


def test_a_second_start_zeroes_the_timer_in_the_newest_release(bng):
    start(bng, ego := car())
    bng.control.step(60)
    bng.scenario.start()
    assert read(ego, "timer")["time"] == 0


def test_lua_sets_the_game_state_until_the_next_restart(mock, bng):
    start(bng, car())
    for state, reported in [
        ("'freeroam'", "freeroam"),
        ("nil", "freeroam"),
        ("'garage'", "garage"),
        ("'mine'", "menu"),
    ]:
        bng.queue_lua_command(f"core_gamestate.setGameState({state}, 'layout')")
        assert bng.control.get_gamestate()["state"] == reported
    bng.queue_lua_command("core_gamestate.setGameState('scenario')")
    assert bng.control.get_gamestate()["scenario_state"] == "running"

    bng.scenario.restart()
    assert bng.control.get_gamestate()["state"] == "menu" and mock.notices() == []


@pytest.mark.parametrize(("protocol", "file"), [("v1.26", "test.json"), ("v1.27", "test/test.json")])
def test_a_created_scenario_has_its_own_folder_in_the_newest_release(mock, speak, protocol, file):
    speak(protocol)
    scenario = start(bng := mock.open(), car())
    path = f"/levels/tech_ground/scenarios/{file}"
    assert scenario.path == path == bng.scenario.get_current(connect=False).path
    if protocol == "v1.27":
        with pytest.raises(BNGValueError, match="Scenario not found"):
            bng.scenario.load(Scenario("tech_ground", "test", path="/levels/tech_ground/scenarios/test.json"))
    scenario.delete(bng)
    assert list(Path(bng.user_with_version).glob("levels/**/test*.json")) == []


def test_waiting_for_a_spawn_that_is_not_under_way_is_an_error(bng):
    start(bng, car())
    for wait in (bng.vehicles.await_spawn, bng.vehicles.await_reconnect):
        for name in ("ego", "nobody"):
            with pytest.raises(BNGError, match="The game would hang"):
                wait(name)
        bng.queue_lua_command("core_vehicle_manager.reloadVehicle(0)")
        wait("ego")

    bng.queue_lua_command("core_vehicles.spawnNewVehicle('pickup', {pos = vec3(30, 0, 0), vehicleName = 'new'})")
    bng.vehicles.await_spawn("new")
    bng.vehicles.spawn(car("late"), (50, 0, 0), connect=False)
    with pytest.raises(BNGError, match="The game would hang"):
        bng.vehicles.await_spawn("late")


def test_waiting_for_a_refused_part_change_gives_the_cause_of_the_refusal(bng):
    start(bng, ego := car("ego", "scintilla"))
    with pytest.raises(BNGError, match=r"Refused by beamng-mock.*scintilla_spoiler.*--allow config"):
        ego.set_part_config({"parts": {"scintilla_spoiler": "scintilla_spoiler_race"}})
    with pytest.raises(BNGError, match="The game would hang"):
        bng.vehicles.await_reconnect("ego")


def test_a_flowgraph_fails_the_run(bng):
    path = "levels/smallgrid/scenarios/graph.json"
    file = Path(bng.user_with_version, path)
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps([{"name": "graph", "flowgraph": "graph.flow.json"}]))
    with pytest.raises(BNGError, match=r"flowgraph .* is not run"):
        bng.scenario.load(Scenario("smallgrid", "graph", path=f"/{path}"))


@pytest.mark.parametrize(("keeps_loaded", "vehicles"), [(True, ["ego"]), (False, [])])
def test_overwriting_the_loaded_prefab_ends_the_scenario_unless_the_client_says_not_to(bng, keeps_loaded, vehicles):
    start(bng, car())
    request = {"level": "tech_ground", "name": "test", "prefab": "", "info": {}, "noAutoReload": keeps_loaded}
    bng.connection.message("CreateScenario", **request)
    assert list(bng.vehicles.get_current_info()) == vehicles


def test_the_newest_release_lists_the_files_of_configurations(mock, bng):
    model = bng.vehicles.get_available()["pickup"]
    config = model["configurations"][model["default_configuration"]]
    assert (config["author"], config["type"]) == (model["author"], "Truck")
    assert config["pc_file_path"] == f"/vehicles/pickup/{config['key']}.pc"
    start(bng, car(model="pickup", part_config=config["pc_file_path"]))
    assert mock.notices() == []


def test_older_releases_list_no_files_of_configurations(mock, speak):
    speak("v1.26")
    model = mock.open().vehicles.get_available()["pickup"]
    assert "default_configuration" not in model
    assert set(model["configurations"]["d15_M"]) == {"author", "key", "model_key", "name", "type"}


def test_the_newest_release_checks_more_of_a_vehicles_requests(bng):
    start(bng, ego := car())
    with pytest.raises(BNGValueError, match="No such vehicle: nobody"):
        bng.connection.message("GetPartConfig", vid="nobody")

    bng.connection.send({"type": "Teleport", "vehicle": "ego", "pos": [5, 5, 9], "cling": True}).recv()
    assert read(ego)["pos"][2] < 1

    bng.settings.change("SkipGenerateLicencePlate", True)
    with pytest.raises(BNGError, match="Dynamic license plates are disabled"):
        bng.vehicles.set_license_plate(ego, "NEW")
