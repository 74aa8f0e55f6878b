"""A vehicle's pose, controls, parts, mass and equipment."""

from typing import Any

import numpy as np
import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.logging import BNGValueError
from beamngpy.sensors import Damage, GForces

from beamng_mock.conformance import (
    EAST,
    Spawn,
    Undo,
    above,
    advance,
    below,
    between,
    containing,
    expect,
    expect_error,
    near,
    read,
    speed_mps,
)


def test_a_spawned_vehicle_stands_where_it_was_put(bng: BeamNGpy, spawn: Spawn) -> None:
    state = read(spawn("other", pos=(20, 30, 0.25), rot_quat=EAST))
    expect("the position", state["pos"], near((20, 30, 0.2), 1.5))
    expect("the direction", state["dir"], near((1, 0, 0), 0.05))
    expect("the up vector", state["up"], near((0, 0, 1), 0.05))
    expect("the listed model", bng.vehicles.get_current_info(include_config=False)["other"]["model"], "etk800")


def test_a_name_spawns_only_once(bng: BeamNGpy, ego: Vehicle) -> None:
    expect("the second spawn's success", bng.vehicles.spawn(Vehicle(ego.vid, model="etk800"), (20, 0, 0.25)), False)


def test_a_teleport_moves_a_vehicle_that_exists(bng: BeamNGpy, ego: Vehicle) -> None:
    expect("the teleport's success", ego.teleport((50, 60, 0.25)), True)
    advance(bng, 0.5)
    expect("the position", read(ego)["pos"], near((50, 60, 0.2), 0.5))
    expect("the success for an unknown vehicle", bng.vehicles.teleport("nobody", (0, 0, 0)), False)


def test_the_player_switches_between_vehicles(bng: BeamNGpy, ego: Vehicle, spawn: Spawn) -> None:
    for vehicle in (spawn("other", pos=(10, 0, 0.25)), ego):
        bng.vehicles.switch(vehicle)
        expect("the player's vehicle", bng.vehicles.get_player_vehicle_id()["vid"], vehicle.vid)


def test_the_bounding_box_has_the_size_of_the_model(ego: Vehicle) -> None:
    corners = np.array(list(ego.get_bbox().values()))
    expect("the width, length and height", np.ptp(corners, axis=0), near((2.03, 4.7, 1.45), 0.25))


def test_the_pedals_move_and_stop_a_vehicle(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.set_shift_mode("realistic_automatic")
    ego.control(gear=2, throttle=1, parkingbrake=0)
    advance(bng, 4)
    expect("the speed after 4 s of full throttle", speed_mps(ego), between(10, 28))
    expect("the wheels' speed", read(ego, "electrics")["wheelspeed"], near(speed_mps(ego), 2))

    ego.control(throttle=0, brake=1)
    advance(bng, 4)
    expect("the speed after 4 s of braking", speed_mps(ego), below(0.2))


def test_positive_steering_turns_right(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.control(steering=0.3, throttle=0.3, parkingbrake=0)
    advance(bng, 2.5)
    expect("the x of the direction, from facing +y", read(ego)["dir"][0], above(0.05))


def test_a_set_velocity_is_reached(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.control(parkingbrake=0)
    ego.set_velocity(10, dt=1)
    advance(bng, 1)
    expect("the velocity", read(ego)["vel"], near((0, 10, 0), 2))


def test_the_lights_show_in_electrics(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.set_lights(headlights=2, left_signal=True)
    advance(bng, 0.2)
    electrics = read(ego, "electrics")
    expect("the headlights and the left signal", [electrics["headlights"], electrics["left_signal"]], [2, True])


def test_a_vehicle_at_rest_feels_only_gravity(ego: Vehicle) -> None:
    ego.sensors.attach("forces", GForces())
    forces = read(ego, "forces")
    expect("gx2, gy2 and gz2", [forces["gx2"], forces["gy2"], forces["gz2"]], near((0, 0, -9.81), 1))


def test_the_part_configuration_names_the_model(ego: Vehicle, protocol: int) -> None:
    config = ego.get_part_config()
    if protocol >= 23:
        expect("the root of the tree of parts", config["partsTree"]["chosenPartName"], "etk800")
    else:
        expect("the slots", sorted(config["parts"]), containing("etk800_body"))


def test_the_centre_of_gravity_lies_low_in_the_body(ego: Vehicle) -> None:
    centre = ego.get_center_of_gravity()
    expect("the centre's height", centre[2], between(0.35, 0.75))
    expect("the centre's x and y", centre[:2], near(read(ego)["pos"][:2], 1))


@pytest.mark.protocols(since="v1.26")
def test_the_mass_includes_the_wheels(ego: Vehicle) -> None:
    mass_kg = ego.get_mass_properties()["mass"]
    expect("the mass in kg", mass_kg, between(1400, 1900))
    expect("the wheels' mass in kg", mass_kg - ego.get_mass_properties(without_wheels=True)["mass"], between(40, 160))


@pytest.mark.protocols(since="v1.26")
def test_an_unknown_node_is_an_error(ego: Vehicle) -> None:
    with expect_error("asking for an unknown node", BNGValueError):
        ego.get_node_info(["no_such_node"])


def test_a_deflated_tyre_shows_as_low_pressure(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.sensors.attach("damage", Damage())
    expect("low pressure on a new vehicle", read(ego, "damage")["lowpressure"], False)
    ego.deflate_tire(0)
    advance(bng, 1)
    expect("low pressure after the puncture", read(ego, "damage")["lowpressure"], True)


@pytest.mark.protocols(since="v1.26")
def test_the_recorder_samples_every_so_many_physics_steps(bng: BeamNGpy, ego: Any, undo: Undo) -> None:
    # A signal log would leave a file in the user folder. BeamNGpy's template-car tool sends these requests.
    quantities = [{"name": "mass_properties", "data": {"without_wheels": False}}]
    ego.connection.send({"type": "StartRecording", "quantities": quantities, "steps": 200}).ack("StartRecording")
    undo(lambda: ego.connection.send({"type": "StopRecording"}).recv())
    advance(bng, 1)
    samples = ego.connection.send({"type": "FetchRecordedData"}).recv()["data"]
    expect("the count of samples in 1 s of 2,000 steps", len(samples), between(9, 11))
    expect("the seconds between two samples", samples[2]["time"] - samples[1]["time"], near(0.1, 0.002))
