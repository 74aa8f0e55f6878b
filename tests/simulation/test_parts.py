"""Part configurations, part annotations, mass and nodes."""

import json
from pathlib import Path

import numpy as np
import pytest
from beamngpy.logging import BNGError, BNGValueError
from beamngpy.sensors import Camera

from support.drives import car, read, speed_mps, start, yaw
from support.roads import damage
from support.sights import CAR, colours_in, middle

MANUAL = {"etk800_transmission": "etk800_transmission_844_150_M"}


def slots(config):
    return config["partsTree"]["children"]


def chosen(config):
    return {slot: node["chosenPartName"] for slot, node in slots(config).items()}


def speed_after_4_s(bng, vehicle):
    vehicle.teleport((0, 0, 0.21))
    vehicle.control(throttle=1)
    bng.control.step(240)
    return speed_mps(vehicle)


def test_parts_change_the_car_and_read_back(mock, bng):
    ego = car(license="KEPT")
    start(bng, ego)
    config, stock_mps = ego.get_part_config(), speed_after_4_s(bng, ego)
    engine = slots(config)["etk800_engine"]
    assert (engine["path"], engine["decisionMethod"]) == ("/etk800_engine/", "default")
    assert engine["chosenPartName"] == engine["suitablePartNames"][0] == "etk800_engine_854_190d_A"
    assert slots(config)["etk800_lightbar"]["decisionMethod"] == "default-empty"

    ego.deflate_tire(0)
    pos, engine["chosenPartName"] = read(ego)["pos"], "etk800_engine_856_ttsport_DCT"
    ego.set_part_config(config)
    assert (read(ego)["pos"], speed_mps(ego), damage(ego)) == (pytest.approx([*pos[:2], 0.205], abs=1e-6), 0, 0)
    assert chosen(ego.get_part_config()) == chosen(config) and ego.get_part_config()["licenseName"] == "KEPT"
    assert bng.vehicles.get_current_info()["ego"]["config"] == ego.get_part_config()
    assert speed_after_4_s(bng, ego) > stock_mps + 2 and read(ego, "electrics")["maxrpm"] == 6800

    ego.set_part_config({"parts": {"etk800_engine": ""}})
    assert speed_after_4_s(bng, ego) == 0
    ego.set_part_config({"partConfigFilename": "vehicles/etk800/844_150_M.pc"})
    assert ego.get_mass_properties()["mass"] == 1480 and read(ego, "electrics")["gear"] == 0
    assert mock.notices() == []


def test_all_parts_of_a_configuration_make_that_configuration(bng):
    first, second = car("first"), car("second", part_config="vehicles/etk800/856_ttsport_DCT.pc")
    start(bng, first, second)
    wanted = bng.vehicles.get_part_config_for_config("etk800", "vehicles/etk800/856_ttsport_DCT.pc")
    assert chosen(wanted) == chosen(second.get_part_config()) != chosen(first.get_part_config())
    first.set_part_config({"partsTree": wanted["partsTree"]})
    for vehicle in (first, second):
        vehicle.control(throttle=1)
    bng.control.step(300)
    assert speed_mps(first) == pytest.approx(speed_mps(second), abs=1e-6) and speed_mps(first) > 20


def test_a_table_and_a_file_of_the_users_configure_a_new_vehicle(mock, bng):
    file = Path(bng.user_with_version) / "vehicles/etk800/mine.pc"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"format": 2, "parts": MANUAL}))
    forms = [{"parts": MANUAL}, "vehicles/etk800/mine.pc"]
    cars = [car(f"car{number}", part_config=form) for number, form in enumerate(forms * 2)]
    start(bng, *cars[:2])
    for number, late in enumerate(cars[2:], 2):
        bng.vehicles.spawn(late, (10 * number, 0, 0))
    assert [read(vehicle, "electrics")["maxGearIndex"] for vehicle in cars] == [6] * 4 and mock.notices() == []
    file.write_text('{"parts": ')
    for form, cause in [("vehicles/etk800/mine.pc", "mine.pc"), ("{(function() while 1 do end end)()}", "budget")]:
        with pytest.raises(BNGError, match=f"'partConfig'.*{cause}"):
            bng.vehicles.spawn(car("bad", part_config=form), (0, 30, 0))


@pytest.mark.fail_at_end
def test_the_games_own_parts_are_stored_with_a_notice(mock, bng):
    ego = car()
    start(bng, ego)
    parts = {"etk800_hood": "", "etk800_engine": "etk_engine_v8", "etk800_tires": ""}
    ego.set_part_config({"parts": parts, "vars": {"$fuel": 10}})
    assert chosen(ego.get_part_config()).items() >= parts.items() and ego.get_part_config()["vars"] == {"$fuel": 10}
    said = " ".join(notice["message"] for notice in mock.notices())
    assert all(name in said for name in ("'etk800_hood'", "'etk_engine_v8'", "empty etk800_tires", "'$fuel'"))


def test_older_clients_get_slots_without_a_tree(mock, bng):
    start(bng, car())
    old = mock.raw()
    old.ask("Hello", protocolVersion="v1.22")
    options = old.ask("GetPartOptions", vid="ego")["options"]
    parts = old.ask("GetPartConfig", vid="ego")["config"]["parts"]
    assert parts.keys() == options.keys() and b"etk800_transmission_844_150_M" in options["etk800_transmission"]
    old.send("SetPartConfig", vid="ego", config={"parts": parts | MANUAL})
    assert old.ask("WaitForSpawn", name="ego")["name"] == b"ego"
    assert mock.raw_vehicle(old, "ego").ask("GetESCMode")["data"] == b"comfort"
    assert old.ask("GetPartConfig", vid="ego")["config"]["parts"]["etk800_transmission"].endswith(b"150_M")


def test_annotated_parts_show_in_their_colours(bng):
    ego = car()
    start(bng, ego)
    camera = Camera("side", bng, ego, pos=(5, 0, 1), dir=(-1, 0, 0), resolution=(200, 100), is_render_annotations=True)
    colours = {part: tuple(colour) for part, colour in bng.vehicles.get_part_annotations(ego).items()}
    assert tuple(bng.vehicles.get_part_annotation("etk800_cabin")) == colours["etk800_cabin"]
    assert bng.vehicles.get_part_annotation("etk800_wings") is None
    ego.annotate_parts()
    seen = colours_in(camera.poll()["annotation"])
    assert {colours[f"etk800_{part}"] for part in ("body", "cabin", "wheel_FL", "wheel_RL")} <= seen and CAR not in seen
    ego.revert_annotations()
    seen = colours_in(camera.poll()["annotation"])
    assert CAR in seen and not seen & set(colours.values())


def test_mass_and_nodes_agree_with_the_car(bng):
    ego = car()
    start(bng, ego)
    whole, bare = ego.get_mass_properties(), ego.get_mass_properties(without_wheels=True)
    assert whole["mass"] == 1644 and bare["mass"] == pytest.approx(1644 - 4 * 21.4, abs=1)
    assert whole["center_of_gravity"] == pytest.approx(ego.get_center_of_gravity())
    assert bare["center_of_gravity"] == pytest.approx(ego.get_center_of_gravity(without_wheels=True))
    assert bare["center_of_gravity"][2] > whole["center_of_gravity"][2] == pytest.approx(0.535, abs=0.01)
    inertia = whole["inertia"]
    assert (
        2500 < inertia["x"] < inertia["z"] < 3200 and 500 < inertia["y"] < 800 and bare["inertia"]["z"] < inertia["z"]
    )

    names = ego.get_ref_nodes()
    ref, back, left, up = (np.array(it["pos"]) for it in ego.get_node_info([names[key] for key in list(names)[:4]]))
    assert ref == pytest.approx(read(ego)["pos"])
    assert np.sign(np.round([left - ref, back - ref, up - ref], 6)).tolist() == np.eye(3).tolist()
    hubs = np.array([it["pos"] for it in ego.get_node_info(["fw1l", "fw1r", "rw1l", "rw1r"])])
    assert hubs.mean(axis=0) == pytest.approx([middle(ego)[0], whole["center_of_gravity"][1], 0.33])
    nodes = ego.get_node_info()
    assert sum(node["mass"] for node in nodes) == pytest.approx(1644) and ego.get_node_info([7]) == [nodes[7]]
    with pytest.raises(BNGValueError, match="no node 'b1l'"):
        ego.get_node_info(["b1l"])

    ego.teleport((0, 0, 0.205), yaw(90))
    assert ego.get_mass_properties()["inertia"]["x"] == pytest.approx(inertia["y"])
    ego.teleport((0, 0, 0.205), yaw(45))
    assert ego.get_mass_properties()["inertia"]["xy"] == pytest.approx((inertia["y"] - inertia["x"]) / 2)
