"""The cruise control, the inputs of assistance systems, and platoons."""

import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.logging import BNGError

from beamng_mock.conformance import Spawn, Undo, advance, expect, near, read, speed_mps

pytestmark = pytest.mark.protocols(since="v1.27")

CAR_LENGTH_M = 4.7


def pedals_after(bng: BeamNGpy, vehicle: Vehicle, span_s: float) -> list[float]:
    advance(bng, span_s)
    electrics = read(vehicle, "electrics")
    return [electrics["throttle_input"], electrics["brake_input"]]


def gap_m(behind: Vehicle, ahead: Vehicle) -> float:
    return float(read(ahead)["pos"][1] - read(behind)["pos"][1] - CAR_LENGTH_M)


def test_cruise_control_keeps_three_metres_and_a_second(bng: BeamNGpy, ego: Vehicle, spawn: Spawn) -> None:
    lead = spawn("lead", pos=(0, 15, 0.25))
    lead.acc.start(10)
    ego.acc.start(15)
    advance(bng, 20)
    expect("the gap at 10 m/s", gap_m(ego, lead), near(13, 2.5))


def test_cruise_control_changes_speed_gently(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.acc.start(30)
    advance(bng, 4)
    start_mps = speed_mps(ego)
    advance(bng, 4)
    expect("the acceleration", (speed_mps(ego) - start_mps) / 4, near(2, 0.6))

    ego.acc.change_speed(1)
    expect("whether the brake on a free road asks for at most 1.2 m/s²", pedals_after(bng, ego, 2)[1] < 0.14, True)


def test_cruise_control_ignores_a_second_start_and_yields_to_the_driver(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.acc.change_speed(20)
    ego.acc.start(8)
    ego.acc.start(20)
    advance(bng, 12)
    expect("the speed after a second start", speed_mps(ego), near(8, 1.5))

    ego.control(throttle=0.1)
    expect("the throttle under the driver's foot", pedals_after(bng, ego, 0.3)[0], near(0.1, 0.01))
    ego.control(throttle=0)
    ego.acc.change_speed(20)
    expect("whether the cruise control opens the throttle again", pedals_after(bng, ego, 1.5)[0] > 0.03, True)

    ego.control(brake=0.1)
    advance(bng, 0.2)
    ego.control(brake=0)
    expect("the throttle after the driver has braked", pedals_after(bng, ego, 1.5)[0], near(0, 0.001))


def test_an_assistant_holds_a_pedal_and_does_not_steer(bng: BeamNGpy, ego: Vehicle) -> None:
    ego.control(throttle=0.6)
    ego.control(throttle=0.2, steering=0.5, is_adas=True)
    ego.control(throttle=0.8)
    expect("the throttle that an assistant holds", pedals_after(bng, ego, 0.5)[0], near(0.2, 0.01))
    expect("the steering", read(ego, "electrics")["steering_input"], near(0, 0.05))


def test_a_platoon_keeps_close_and_ends_without_braking(bng: BeamNGpy, ego: Vehicle, spawn: Spawn, undo: Undo) -> None:
    leader = spawn("leader", pos=(0, 10, 0.25))
    platoon = bng.platoon.create(leader, ego)
    undo(bng.platoon.disband, platoon)
    bng.platoon.launch(platoon, 3, 10)
    bng.platoon.change_speed(platoon, 20)
    advance(bng, 20)
    expect("the speed of a leader on cruise control after change_speed", speed_mps(leader), near(10, 1))
    expect("the gap at 10 m/s", gap_m(ego, leader), near(5.2, 2.5))

    bng.platoon.disband(platoon)
    expect("the brake after disband", pedals_after(bng, ego, 0.5)[1], near(0, 0.001))


def test_a_bad_join_is_acknowledged_and_a_bad_split_is_not(
    bng: BeamNGpy, ego: Vehicle, spawn: Spawn, undo: Undo
) -> None:
    platoon = bng.platoon.create(spawn("leader", pos=(0, 10, 0.25)), ego)
    undo(bng.platoon.disband, platoon)
    bng.platoon.join(platoon, ego)
    bng.platoon.join(platoon + 1000, ego)
    with pytest.raises(BNGError):
        bng.platoon.split(platoon, 1)
