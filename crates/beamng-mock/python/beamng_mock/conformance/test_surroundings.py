"""The time of day, procedural meshes, debug drawing, traffic and its signals."""

import pytest
from beamngpy import BeamNGpy, ProceduralCone, Scenario, Vehicle
from beamngpy.logging import BNGValueError

from beamng_mock.conformance import Load, Undo, advance, below, expect, expect_error, near, speed_mps


def test_the_time_of_day_has_the_keys_of_its_release(bng: BeamNGpy, protocol: int) -> None:
    keys = bng.env.get_tod()
    for key in ("time", "timeStr", "play", "dayLength", "startTime"):
        expect(f"whether get_tod() has {key}", key in keys, True)
    for key in ("dayScale", "nightScale", "azimuthOverride"):
        expect(f"whether get_tod() has {key}", key in keys, protocol < 27)
    for key in ("latitude", "longitude", "year", "month", "day"):
        expect(f"whether get_tod() has {key}", key in keys, protocol >= 27)


def test_a_time_of_day_is_read_as_far_as_it_fits(bng: BeamNGpy, undo: Undo) -> None:
    undo(bng.env.set_tod, bng.env.get_tod()["time"])
    bng.env.set_tod("6:00 pm")
    expect("the fraction of the day, from noon, for '6:00 pm'", bng.env.get_tod()["time"], near(0.75, 0.001))


def test_a_cone_without_a_rotation_is_upside_down(bng: BeamNGpy, undo: Undo) -> None:
    cone = ProceduralCone((50, 50, 1), 1, 2, "conformance_cone")
    cone.place(bng)
    undo(cone.remove, bng)
    [found] = [mesh for mesh in bng.scenario.find_objects_class("ProceduralMesh") if mesh.name == cone.name]
    sizes = [abs(part) for part in found.rot or ()]
    expect("the size of each part of its rotation", sizes, near((1, 0, 0, 0), 0.01))


def test_debug_spheres_get_consecutive_ids(bng: BeamNGpy, undo: Undo) -> None:
    ids = bng.debug.add_spheres([(0, 0, 5), (0, 0, 7)], [1, 1], [(1, 0, 0, 1)] * 2)
    undo(bng.debug.remove_spheres, ids)
    expect("the ids of two spheres", ids, [ids[0], ids[0] + 1])


def test_traffic_does_not_drive_the_players_vehicle(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    ego.switch()
    undo(bng.traffic.stop)
    bng.traffic.start([ego])
    advance(bng, 2)
    expect("the speed after 2 s", speed_mps(ego), below(0.5))


@pytest.mark.protocols(since="v1.27")
def test_traffic_signals(bng: BeamNGpy, load: Load) -> None:
    scenario = Scenario("west_coast_usa", "beamng_mock_signals")
    scenario.add_vehicle(Vehicle("ego", model="etk800"), pos=(-717, 101, 118), rot_quat=(0, 0, 0.3826834, 0.9238795))
    load(scenario)
    signals = bng.traffic_signals
    light = next(one for one in signals.list_instances() if one["state"].endswith("TrafficLight"))
    keys = sorted(set(light) - {"action"})
    expect("the keys of a listed signal", keys, ["controller_id", "name", "pos", "sequence_id", "state"])
    expect("the type of a direction", type(signals.get_instance_state(light["name"])["dir"]).__name__, "list")

    forced = signals.set_instance_strict_state(light["name"], 1)
    expect("the keys of a forced state", sorted(forced), ["after", "before", "instance", "state_index"])

    advance(bng, 2)
    controller = signals.get_editor_signals(light["name"])["controller"]
    signals.set_controller_state_duration(controller["name"], 1, controller["states"][0]["duration"])
    expect("the timer after a new duration", signals.get_timing_snapshot()["timer"], near(0, 0.5))

    with expect_error("an unknown signal", BNGValueError, "signal not found: nowhere"):
        signals.get_instance_state("nowhere")
