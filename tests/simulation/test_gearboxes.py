"""The game's own gearbox parts, the sequential gearbox, and the lever's low positions."""

import json
import math
from pathlib import Path

import pytest

from support.drives import car, read, speed_mps, start

SEQUENTIAL = {"scintilla_transaxle": "scintilla_transaxle_6M_SQ"}


def gear_after(bng, vehicle, frames, **controls):
    vehicle.control(**controls)
    bng.control.step(frames)
    return read(vehicle, "electrics")["gear_index"]


@pytest.fixture
def racer(bng):
    start(bng, vehicle := car(model="scintilla", part_config={"parts": SEQUENTIAL}))
    return vehicle


def test_a_gearbox_part_is_fitted_by_a_table_a_file_and_a_change(mock, bng):
    file = Path(bng.user_with_version) / "vehicles/scintilla/mine.pc"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"format": 2, "parts": SEQUENTIAL}))
    forms = [{"parts": SEQUENTIAL}, "vehicles/scintilla/mine.pc", None]
    cars = [car(f"car{number}", "scintilla", part_config=form) for number, form in enumerate(forms)]
    start(bng, *cars)
    assert (read(cars[2], "electrics")["gear"], read(cars[2], "electrics")["maxGearIndex"]) == ("N", 7)

    cars[2].set_part_config({"parts": SEQUENTIAL})
    # A configuration that is read back and set again keeps the gearbox.
    cars[2].set_part_config(cars[2].get_part_config())
    for vehicle in cars:
        vehicle.control(throttle=1)
    bng.control.step(420)
    for vehicle in cars:
        electrics = read(vehicle, "electrics")
        assert 2 <= electrics["gear"] == electrics["gear_index"] < electrics["maxGearIndex"] == 6
        assert vehicle.queue_lua_command("return powertrain.getDevice('gearbox').type", True) == "sequentialGearbox"
    assert mock.notices() == []


@pytest.mark.fail_at_end
@pytest.mark.parametrize(
    ("model", "slot", "part", "gear", "gear_count", "notice"),
    [
        ("etk800", "etk_transmission", "6M_diesel", 0, 6, ""),
        ("etk800", "etk_transmission", "7DCT", "N", 7, ""),
        ("etkc", "etk_transmission", "8A", "N", 8, "ratios of 'etk_transmission_8A' are estimated"),
        ("pickup", "pickup_transmission", "5M", 0, 5, ""),
        ("pickup", "pickup_transmission", "6A_Diesel", "N", 6, "are estimated"),
        ("sunburst", "sunburst_transmission", "CVT", 0, 5, "no part 'sunburst_transmission_CVT'"),
        ("etk800", "pickup_transmission", "5M", "N", 8, "no slot 'pickup_transmission'"),
        ("etk800", "etk_transmission", "99M", "N", 8, "no slot 'etk_transmission'"),
    ],
)
def test_a_parts_name_gives_the_kind_and_the_gears(mock, bng, model, slot, part, gear, gear_count, notice):
    start(bng, ego := car(model=model, part_config={"parts": {slot: f"{slot}_{part}"}}))
    electrics = read(ego, "electrics")
    assert (electrics["gear"], electrics["maxGearIndex"]) == (gear, gear_count)
    assert [notice in raised["message"] for raised in mock.notices()] == ([True] if notice else [])


def test_tuning_variables_set_the_ratios_of_a_racing_gearbox(mock, bng, racer):
    racer.set_part_config({"parts": SEQUENTIAL, "vars": {"$gear_1": 4}})
    assert gear_after(bng, racer, 600, gear=1, throttle=1, parkingbrake=0) == 1
    # Held at the limiter: 8600 rpm through 4 and 4.4 to a tyre of 0.35 m.
    assert speed_mps(racer) == pytest.approx(8600 * math.tau / 60 / 4 / 4.4 * 0.35, rel=0.04)
    assert mock.notices() == []


def test_a_sequential_gearbox_shifts_one_gear_a_request(bng, racer):
    assert [gear_after(bng, racer, 1, gear=gear) for gear in (6, 6, 6, 0, 1, -1)] == [1, 2, 3, 3, 2, 1]
    # Neutral comes only 0.75 s after the request.
    assert (gear_after(bng, racer, 40, gear=0), gear_after(bng, racer, 10)) == (1, 0)
    assert gear_after(bng, racer, 1, gear=-1) == -1


def test_a_sequential_gearbox_stands_in_first_gear_in_arcade_mode(bng, racer):
    assert gear_after(bng, racer, 20, throttle=0.1) == 1
    assert gear_after(bng, racer, 900, throttle=0, parkingbrake=1) == 1
    assert speed_mps(racer) == pytest.approx(0, abs=1e-6)


def test_the_lever_positions_2_and_1_force_a_downshift(bng):
    start(bng, ego := car(model="pickup"))
    ego.set_velocity(20)
    assert gear_after(bng, ego, 300, gear=2, throttle=0.2, parkingbrake=0) >= 3
    for number, label, gear in [(4, "2", 2), (5, "1", 1)]:
        assert gear_after(bng, ego, 1, gear=number, throttle=0) == gear
        assert gear_after(bng, ego, 40) == gear and read(ego, "electrics")["gear"] == label


def test_asking_for_d_again_drops_an_automatic_to_its_lowest_safe_gear(bng):
    start(bng, ego := car())
    cruising_gear = gear_after(bng, ego, 1200, gear=2, throttle=0.15, parkingbrake=0)
    assert gear_after(bng, ego, 1, gear=2) < cruising_gear - 1
    assert gear_after(bng, ego, 300) >= cruising_gear


@pytest.mark.parametrize(("config", "label"), [("854_190d_A", "M2"), ("856_ttsport_DCT", "M1")])
def test_the_position_m_shifts_down_as_the_car_stops(bng, config, label):
    start(bng, ego := car(part_config=f"vehicles/etk800/{config}.pc"))
    gear_after(bng, ego, 600, throttle=1)
    assert gear_after(bng, ego, 1, gear=6) >= 3
    gear_after(bng, ego, 900, throttle=0, brake=0.5)
    assert read(ego, "electrics")["gear"] == label
