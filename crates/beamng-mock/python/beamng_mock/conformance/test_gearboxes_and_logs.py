"""Gearbox parts, the lever, and the quirks of recordings and flat tyres."""

import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.logging import BNGValueError
from beamngpy.sensors import Damage

from beamng_mock.conformance import Spawn, above, advance, expect, expect_error, near, read


def test_a_sequential_gearbox_reports_a_number_and_shifts_one_gear_at_a_time(bng: BeamNGpy, spawn: Spawn) -> None:
    racer = spawn("racer", model="scintilla")
    racer.set_part_config({"parts": {"scintilla_transaxle": "scintilla_transaxle_6M_SQ"}})
    advance(bng, 0.5)
    expect("the number of gears", read(racer, "electrics")["maxGearIndex"], 6)

    for gear in (1, 2):
        racer.control(gear=4, clutch=1)
        advance(bng, 0.5)
        expect(f"the gear after request {gear} for fourth", read(racer, "electrics")["gear"], gear)


def test_the_lever_position_1_forces_first_gear(bng: BeamNGpy, spawn: Spawn) -> None:
    truck = spawn("truck", model="pickup")
    truck.set_part_config({"parts": {"pickup_transmission": "pickup_transmission_4A"}})
    truck.control(gear=2, throttle=0.2, parkingbrake=0)
    truck.set_velocity(15)
    advance(bng, 4)
    expect("the gear in D", read(truck, "electrics")["gear_index"], above(1))

    truck.control(gear=5, throttle=0)
    advance(bng, 1)
    expect("the gear in position 1", read(truck, "electrics")["gear_index"], 1)


@pytest.mark.protocols(since="v1.22")
def test_only_the_newest_release_deflates_a_single_tyre(bng: BeamNGpy, ego: Vehicle, protocol: int) -> None:
    ego.sensors.attach("damage", Damage())
    ego.deflate_tire(0)
    advance(bng, 0.1)
    flat_count = 1 if protocol >= 27 else 4
    expect("the damage, at 1000 a flat tyre", read(ego, "damage")["damage_ext"], near(1000 * flat_count, 500))


@pytest.mark.protocols(since="v1.27")
def test_the_sample_recorder_starts_at_time_zero(bng: BeamNGpy, ego: Vehicle) -> None:
    assert ego.connection is not None
    send = ego.connection.send
    with expect_error("a fetch before the start", BNGValueError):
        send({"type": "FetchRecordedData"}).recv()

    quantities = [{"name": "mass_properties", "data": {"without_wheels": False}}]
    send({"type": "StartRecording", "quantities": quantities, "steps": 100}).recv()
    advance(bng, 0.25)
    samples = send({"type": "StopRecording"}).recv()["data"]
    expect("the first times", [sample["time"] for sample in samples[:3]], near([0, 0.05, 0.1], 0.001))
