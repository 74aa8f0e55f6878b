"""The system, the settings, Lua chunks, the environment and the game's window."""

import pytest
from beamngpy import BeamNGpy, Vehicle

from beamng_mock.conformance import Undo, above, advance, containing, expect, near, read


def test_the_system_is_described_as_far_as_asked(bng: BeamNGpy) -> None:
    info = bng.system.get_info(os=False, cpu=True)
    expect("the parts of the description", sorted(info), ["cpu", "tech", "type"])
    expect("whether the game has a licence", info["tech"], True)


def test_the_frame_limit_sets_the_length_of_a_step(bng: BeamNGpy, ego: Vehicle) -> None:
    bng.settings.set_steps_per_second(20)
    start_s = read(ego, "timer")["time"]
    bng.control.step(20)
    expect("the seconds that 20 steps take", read(ego, "timer")["time"] - start_s, near(1, 0.1))


@pytest.mark.protocols(since="v1.23")
def test_a_chunk_gives_its_first_result_as_text(bng: BeamNGpy, ego: Vehicle) -> None:
    expect("the engine's result", bng.control.queue_lua_command("return 6 * 7, 1", response=True), "42")
    expect("the vehicle's result", ego.queue_lua_command("return nil", response=True), "nil")
    expect("a result that was not asked for", bng.control.queue_lua_command("return 1"), None)


def test_the_time_of_day_reads_back(bng: BeamNGpy, undo: Undo) -> None:
    undo(bng.env.set_tod, bng.env.get_tod()["time"])
    bng.env.set_tod(0.25)
    expect("a quarter of a day after noon", bng.env.get_tod(), containing(time=near(0.25, 0.001), timeStr="18:00:00"))


def test_each_annotation_class_has_a_colour(bng: BeamNGpy) -> None:
    colours = bng.camera.get_annotations()
    expect("the classes", sorted(colours), containing("CAR", "SKY", "STREET"))
    expect("the colour of CAR", colours["CAR"], (0, 255, 0))


def test_the_player_camera_keeps_its_field_of_view(bng: BeamNGpy, ego: Vehicle) -> None:
    bng.camera.set_player_mode(ego, "orbit", {"fov": 50})
    advance(bng, 0.1)
    modes = bng.camera.get_player_modes(ego)
    expect("the camera's modes", sorted(modes), containing("orbit", "chase", "driver"))
    expect("the field of view", modes["orbit"]["fov"], near(50, 0.1))


def test_debug_spheres_get_consecutive_ids(bng: BeamNGpy, undo: Undo) -> None:
    ids = bng.debug.add_spheres([(0, 0, 5), (0, 2, 5)], [0.5, 0.5], [(1, 0, 0, 1), (0, 1, 0, 1)])
    undo(bng.debug.remove_spheres, ids)
    expect("the ids of two spheres", ids, [above(0), ids[0] + 1])
