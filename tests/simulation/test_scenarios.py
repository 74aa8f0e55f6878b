"""The life of scenarios, vehicles and clients."""

import math
import re
from pathlib import Path

import pytest
from beamngpy import Scenario, Vehicle
from beamngpy.logging import BNGError, BNGValueError

from support.drives import car, raw_state, read, speed_mps, start, states, yaw
from support.process import ROOT


def test_a_scenario_from_make_to_delete(serve):
    bng = serve("--clock", "stepped").open()
    scenario = Scenario("tech_ground", "life cycle-1.0")
    scenario.add_vehicle(ego := car(), pos=(3, 4, 0))
    scenario.make(bng)
    assert [found.path for found in bng.scenario.get_level_scenarios("tech_ground")] == [scenario.path]
    assert bng.control.get_gamestate()["state"] == "menu"

    bng.control.pause()
    bng.scenario.load(scenario)
    ego.control(throttle=1)
    bng.control.step(60)
    assert (speed_mps(ego), read(ego, "timer")["time"], read(ego, "electrics")["freezeState"]) == (0, 0, True)
    assert bng.scenario.get_name() == "life cycle-1.0"

    bng.scenario.start()
    bng.control.step(120)
    assert speed_mps(ego) > 5
    bng.scenario.restart()
    assert (speed_mps(ego), read(ego, "timer")["time"]) == (0, 0)
    assert read(ego)["pos"] == pytest.approx([3, 4, 0.205])

    path = scenario.path
    bng.scenario.stop()
    assert bng.vehicles.get_current() == {}
    with pytest.raises(BNGValueError, match="No scenario loaded"):
        bng.scenario.get_current()
    scenario.delete(bng)
    scenario.path = path
    with pytest.raises(BNGValueError, match="Scenario not found"):
        bng.scenario.load(scenario)


def test_spawn_teleport_replace_and_despawn(bng):
    start(bng, ego := car())
    other = car("other", "pickup")
    assert bng.vehicles.spawn(other, (20, 0, 30))
    assert not bng.vehicles.spawn(car("other"), (40, 0, 0))
    assert read(other)["pos"] == pytest.approx([20, 0, 0.2], abs=0.3)

    ego.control(throttle=1)
    bng.control.step(120)
    before_mps = speed_mps(ego)
    ego.teleport((100, 100, 0.205), yaw(90), reset=False)
    assert read(ego)["vel"][:2] == pytest.approx([-before_mps, 0], abs=1e-6)
    ego.teleport((-5, 6, 0.205))
    assert (read(ego)["pos"], speed_mps(ego)) == (pytest.approx([-5, 6, 0.205]), 0)
    assert not bng.vehicles.teleport("nobody", (0, 0, 0))

    bng.vehicles.replace(bus := car("bus", "citybus"), other)
    assert read(bus)["pos"][:2] == pytest.approx([20, 0], abs=1e-6)
    assert {vid: info["model"] for vid, info in bng.vehicles.get_current_info().items()} == {
        "ego": "etk800",
        "bus": "citybus",
    }
    bng.vehicles.despawn(bus)
    assert list(bng.vehicles.get_current()) == ["ego"]


def test_the_bounding_box_turns_with_the_car(bng):
    start(bng, ego := car(), rot=yaw(90))
    box = ego.get_bbox()
    corner = box["front_bottom_left"]
    sides = [math.dist(corner, box[name]) for name in ("rear_bottom_left", "front_bottom_right", "front_top_left")]
    assert sides == pytest.approx([4.75, 2.02, 1.445])
    # Facing -X, the left hand is at -Y.
    assert corner == pytest.approx((-2.05, -0.33 - 1.01, 0), abs=0.01)


def test_two_clients_share_one_world(mock, bng):
    start(bng, ego := car(), other := car("other"))
    second = mock.open(quit_on_close=False)
    assert second.scenario.get_current(connect=False).name == "test"
    borrowed = second.vehicles.get_current()["other"]
    borrowed.connect(second)
    borrowed.control(throttle=1)
    bng.control.step(60)
    second.control.step(60)
    assert read(other) == read(borrowed)
    assert speed_mps(other) > 5 and speed_mps(ego) == 0

    borrowed.disconnect()
    second.close()
    assert read(other, "timer")["time"] == pytest.approx(2)
    assert read(other, "electrics")["throttle_input"] == 1


def test_quit_restores_the_start_but_keeps_created_scenarios(serve):
    mock = serve("--start", "freeroam")
    for _ in range(3):
        bng = mock.open()
        assert bng.control.get_gamestate()["state"] == "freeroam"
        assert list(bng.vehicles.get_current()) == ["thePlayer"]
        assert bng.env.get_gravity() == pytest.approx(-9.807)
        scenario = start(bng, car())
        bng.env.set_gravity(-1)
        bng.close()
    assert [kept.path for kept in mock.open().scenario.get_level_scenarios("tech_ground")] == [scenario.path]
    assert mock.notices() == []


def test_quit_closes_every_socket_and_says_so(mock, bng):
    start(bng, car())
    bystander = mock.raw()
    vehicle = mock.raw_vehicle(bystander, "ego")
    assert vehicle.ask("Control")["type"] == b"Controlled"
    bng.close()
    assert (bystander.receive(), vehicle.receive()) == (None, None)
    assert [notice["kind"] for notice in mock.notices()] == ["quit"]


def test_the_user_folder_outlives_the_server(serve, tmp_path):
    folder = tmp_path / "my földer"
    bng = serve("--user-path", folder).open()
    start(bng, car(), pos=(7, 8, 0))
    assert Path(bng.user) == folder
    assert (Path(bng.user_with_version) / "levels/tech_ground/scenarios/test/test.json").is_file()

    bng = serve("--user-path", folder, "--advertise-user-path", "/seen/outside", "--start", "test").open()
    assert bng.user == "/seen/outside"
    assert states(bng, ["ego"])["ego"]["pos"] == pytest.approx([7, 8, 0.205])


def test_no_scenario_name_leads_out_of_the_user_folder(serve, tmp_path):
    ge = serve("--user-path", tmp_path / "a/b/user").raw()
    for level, name in (("../../..", "out"), ("x", "../../../../../out"), ("x", "too long" * 40)):
        reply = ge.ask("CreateScenario", level=level, name=name, info={"name": "out"}, prefab="", json=True)
        assert reply["bngValueError"].startswith(b"Could not write scenario")
    assert [path.name for path in tmp_path.rglob("*")] == ["a", "b", "user", "current"]


def test_a_prefab_in_the_old_script_dialect(mock):
    prefab = """$ThisPrefab = new SimGroup() {
        new BeamNGVehicle(ego) { JBeam = "pickup"; position = "5 6 0.3"; rotationMatrix = "0 -1 0 1 0 0 0 0 1"; };
    };"""
    ge = mock.raw()
    path = ge.ask("CreateScenario", level="smallgrid", name="old", info={"name": "old"}, prefab=prefab)["result"]
    assert ge.ask("LoadScenario", path=path)["type"] == b"MapLoaded"
    state = mock.raw_vehicle(ge, "ego").state()
    assert state["pos"][:2] + state["dir"] == pytest.approx([5, 6, -1, 0, 0], abs=1e-6)


@pytest.mark.fail_at_end
def test_stand_ins_drive_and_are_owned_up_to(mock, bng):
    start(bng, ego := car(model="hovercar"), level="atlantis", pos=(900, -900, 333))
    bng.vehicles.spawn(car("other", "hovercar"), (910, -900, 333))
    ego.control(throttle=1)
    bng.control.step(300)
    assert speed_mps(ego) > 15 and read(ego)["pos"][2] == pytest.approx(333, abs=0.01)
    level, model = mock.notices()
    assert (level["kind"], level["count"], model["kind"], model["count"]) == ("level", 1, "model", 2)
    assert "'atlantis'" in level["message"] and "'hovercar'" in model["message"]

    mock.process.terminate()
    assert mock.process.wait() == 1
    assert mock.log().count("hovercar") == 2 and "2 x model" in mock.log()


def test_strict_refuses_all_but_the_allowed_kinds(serve):
    bng = serve("--strict", "--allow", "level").open()
    start(bng, car(), level="atlantis")
    with pytest.raises(BNGError, match=r"--strict: model 'hovercar'.*--allow model"):
        bng.vehicles.spawn(Vehicle("other", "hovercar"), (0, 9, 0))
    with pytest.raises(BNGError, match="configuration 'mine'"):
        start(bng, car("next", part_config="vehicles/etk800/mine.pc"))
    assert list(bng.vehicles.get_current()) == ["ego"]


def test_player_plate_and_paint_read_back(bng):
    start(bng, ego := car(license="FIRST"), other := car("other"))
    assert bng.vehicles.get_player_vehicle_id()["vid"] == "ego"
    bng.vehicles.switch(other)
    assert bng.vehicles.get_player_vehicle_id()["vid"] == "other"
    other.set_license_plate("SECOND")
    ego.set_color((0.25, 0.5, 1.0, 1.0))
    configs = {vid: info["config"] for vid, info in bng.vehicles.get_current_info().items()}
    assert [configs[vid]["licenseName"] for vid in ("ego", "other")] == ["FIRST", "SECOND"]
    assert configs["ego"]["paints"][0]["baseColor"] == [0.25, 0.5, 1, 1]


def test_the_manuals_data_files_work_together(serve, tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/data-files.md").read_text(), re.DOTALL)
    for name, text in zip(("vehicles/kart", "levels/mesa", "race"), examples, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.toml").write_text(text)
    bng = serve("--scenarios", tmp_path, "--strict").open()
    (scenario,) = bng.scenario.get_level_scenarios("mesa")
    bng.scenario.load(scenario)
    box = scenario.get_vehicle("ego").get_bbox()
    assert math.dist(box["front_bottom_left"], box["rear_bottom_left"]) == pytest.approx(1.9)
    assert box["front_bottom_left"][2] == pytest.approx(40, abs=0.01)


def test_a_restart_puts_a_replacement_on_its_predecessors_place(serve):
    mock = serve("--start", "two_cars")
    ge = mock.raw()
    ge.ask("SpawnVehicle", name="bus", model="citybus", replace=True, replace_vid="other")
    ge.ask("Teleport", vehicle="bus", pos=[50, 50, 101])
    ge.ask("RestartScenario")
    assert list(ge.ask("GetCurrentVehicles")["result"]) == ["ego", "bus"]
    assert raw_state(mock, ge, "bus")["pos"][:2] == pytest.approx([4, 0], abs=0.01)


@pytest.mark.fail_at_end
def test_a_misspelt_level_or_model_is_guessed(mock):
    (ge := mock.raw()).ask("CreateScenario", level="west_cost_usa", name="it", prefab="", info={})
    ge.ask("LoadScenario", path="/levels/west_cost_usa/scenarios/it/it.json")
    for number, model in enumerate(["etk80", "hovercar"]):
        ge.ask("SpawnVehicle", name=model, model=model, pos=[9 * number, 0, 0])
    assert [notice["message"] for notice in mock.notices()] == [
        "level 'west_cost_usa' has no data file (is it 'west_coast_usa'?)",
        "model 'etk80' has no data file (is it 'etk800'?)",
        "model 'hovercar' has no data file",
    ]
