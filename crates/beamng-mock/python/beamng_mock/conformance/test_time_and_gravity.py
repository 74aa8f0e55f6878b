"""Pausing, stepping and gravity."""

from beamngpy import BeamNGpy, Vehicle

from beamng_mock.conformance import STEPS_PER_S, Undo, advance, expect, near, read


def test_a_paused_game_moves_only_by_steps(bng: BeamNGpy, ego: Vehicle) -> None:
    start_s = read(ego, "timer")["time"]
    expect("the time without a step", read(ego, "timer")["time"], near(start_s, 0.001))

    bng.control.step(STEPS_PER_S)
    expect("the seconds that 60 steps take", read(ego, "timer")["time"] - start_s, near(1, 0.1))


def test_a_vehicle_falls_by_the_gravity_that_is_set(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    expect("the gravity of a level", bng.env.get_gravity(), near(-9.81, 0.01))

    undo(bng.env.set_gravity, -9.81)
    bng.env.set_gravity(-2)
    expect("the gravity that was set", bng.env.get_gravity(), near(-2, 0.001))

    ego.teleport((0, 0, 50))
    advance(bng, 1)
    expect("the vertical speed after 1 s", read(ego)["vel"][2], near(-2, 0.4))
