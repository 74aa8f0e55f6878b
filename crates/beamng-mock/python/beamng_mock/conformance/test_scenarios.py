"""Scenarios from their start to their end, and the requests that list vehicles and roads."""

import time

import pytest
from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.logging import BNGValueError
from beamngpy.sensors import Timer

from beamng_mock.conformance import (
    LEVEL,
    NORTH,
    ROAD,
    Load,
    Undo,
    above,
    advance,
    containing,
    expect,
    expect_error,
    near,
    read,
)


@pytest.mark.protocols(since="v1.22")
def test_get_states_is_not_handled(bng: BeamNGpy) -> None:
    with expect_error("get_states()", text="not handled"):
        bng.vehicles.get_states(["parked"])


@pytest.mark.protocols(since="v1.22")
def test_a_scenario_with_the_controls_of_free_roam_counts_as_the_menu(bng: BeamNGpy) -> None:
    expect("the game's state after a start", bng.control.get_gamestate()["state"], "menu")


@pytest.mark.filterwarnings("ignore:Function get_roads")
def test_roads_are_listed_by_id_or_by_name(bng: BeamNGpy, protocol: int) -> None:
    keys = set(bng.scenario.get_roads())
    expect("whether the roads' keys are names", ROAD in keys, protocol < 23)
    if protocol >= 23:
        expect("the keys of get_roads()", keys, set(bng.scenario.get_road_network(drivable_only=False)))


@pytest.mark.protocols(since="v1.27")
def test_a_model_names_the_file_of_its_default_configuration(bng: BeamNGpy) -> None:
    model = bng.vehicles.get_available()["etk800"]
    expect("the keys of a model", list(model), containing("default_configuration"))
    key = model["default_configuration"]
    expect("a configuration", model["configurations"][key], containing(pc_file_path=f"/vehicles/etk800/{key}.pc"))


@pytest.mark.protocols(since="v1.27")
def test_the_parts_of_an_unknown_vehicle_are_a_value_error(bng: BeamNGpy) -> None:
    with expect_error("the parts of an unknown vehicle", BNGValueError, "No such vehicle"):
        bng._message("GetPartConfig", vid="nobody")


def test_a_created_scenario_lies_in_the_folder_of_its_release(bng: BeamNGpy, protocol: int) -> None:
    name = "beamng_mock_conformance"
    file = f"{name}/{name}.json" if protocol >= 27 else f"{name}.json"
    expect("the path", bng._message("GetCurrentScenario")["sourceFile"], f"/levels/{LEVEL}/scenarios/{file}")


@pytest.mark.protocols(since="v1.22")
def test_lua_sets_the_reported_state(bng: BeamNGpy, undo: Undo) -> None:
    undo(bng.control.queue_lua_command, "core_gamestate.setGameState('exploration')")
    for state, reported in [("freeroam", "freeroam"), ("scenario", "scenario"), ("conformance", "menu")]:
        bng.control.queue_lua_command(f"core_gamestate.setGameState('{state}')")
        expect(f"the reported state for {state}", bng.control.get_gamestate()["state"], reported)


# Release 0.33 would hang, and the releases in between are not known.
@pytest.mark.protocols(since="v1.27")
def test_a_second_start_zeroes_the_timer(bng: BeamNGpy, load: Load) -> None:
    ego = Vehicle("ego", model="etk800")
    ego.sensors.attach("timer", Timer())
    scenario = Scenario(LEVEL, "beamng_mock_second_start")
    scenario.add_vehicle(ego, pos=(0, 0, 0.25), rot_quat=NORTH)
    load(scenario)
    advance(bng, 3)
    expect("the timer before the second start", read(ego, "timer")["time"], above(2))
    bng.scenario.start()
    expect("the timer after the second start", read(ego, "timer")["time"], near(0, 0.5))


def test_a_race_ends_at_its_last_checkpoint_and_a_restart_runs_it_again(bng: BeamNGpy, load: Load) -> None:
    ego, other = Vehicle("ego", model="etk800"), Vehicle("other", model="etk800")
    ego.sensors.attach("timer", Timer())
    scenario = Scenario(LEVEL, "beamng_mock_race")
    scenario.add_vehicle(ego, pos=(0, 0, 0.25), rot_quat=NORTH)
    scenario.add_vehicle(other, pos=(50, 0, 0.25), rot_quat=NORTH)
    scenario.add_checkpoints([(0, 10, 0)], [(4, 4, 4)], ["goal"])
    load(scenario)

    ego.control(throttle=0.5, parkingbrake=0)
    advance(bng, 5)
    final_s = read(ego, "timer")["time"]
    advance(bng, 5)
    expect("the timer after the last checkpoint", read(ego, "timer")["time"], near(final_s, 0.001))
    before_s = read(ego)["time"]
    advance(bng, 1)
    expect("the seconds that 60 steps take after the end", read(ego)["time"] - before_s, near(1 / 8, 0.05))

    bng.vehicles.despawn(other)
    bng.scenario.restart()
    expect("the vehicles after a restart", list(bng.vehicles.get_current_info(include_config=False)), ["ego"])
    before_s = read(ego)["time"]
    time.sleep(0.3)
    expect("the seconds that pass by themselves after a restart", read(ego)["time"] - before_s, above(0))
