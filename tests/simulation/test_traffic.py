"""Traffic, its signals and trailers."""

import itertools
import math

import numpy as np
import pytest
from beamngpy import Vehicle
from beamngpy.logging import BNGError, BNGValueError
from beamngpy.sensors import Damage

from support.drives import car, read, speed_mps, yaw
from support.roads import TOWN, beyond_edge_m, damage, road_graph, stage, watch

NORTH = yaw(180)


def in_town(bng):
    ego = car()
    stage(bng, {ego: (TOWN["pos"], yaw(45))}, level=TOWN["level"])
    return ego


def names(bng, prefix):
    return [name for name in bng.vehicles.get_current_info() if name.startswith(prefix)]


def damages(bng):
    found = {}
    for name in bng.vehicles.get_current_info():
        vehicle = Vehicle(name, model="etk800")
        vehicle.sensors.attach("damage", Damage())
        vehicle.connect(bng)
        found[name] = damage(vehicle)
        vehicle.disconnect()
    return found


@pytest.mark.parametrize(("seed", "protocol"), [(0, "v1.27"), (1, "v1.27"), (2, "v1.26"), (0, "v1.26")])
def test_twenty_cars_cross_junctions_for_ten_minutes_without_a_collision(serve, speak, seed, protocol):
    """The player's car stands in a lane all the while."""
    speak(protocol)
    mock = serve("--seed", seed, "--strict")
    bng = mock.open()
    in_town(bng)
    bng.traffic.spawn(max_amount=20, parked_amount=6)
    tracks = watch(bng, names(bng, "traffic"), 600, 60)
    assert len(tracks) == 20 and min(track.length_m for track in tracks) > 2000
    assert set(damages(bng).values()) == {0}
    assert max(track.speed.max() for track in tracks) > 13

    graph = road_graph(bng)
    forks = [graph["coords"][name][:2] for name, links in graph["graph"].items() if len(links) > 2]
    for track in tracks:
        is_crossing = np.min([track.distances_m(fork) for fork in forks], axis=0) < 12
        assert np.sum(np.diff(is_crossing.astype(int)) == 1) >= 4


def test_traffic_is_spawned_parked_reset_and_stopped(bng):
    ego = in_town(bng)
    bng.traffic.spawn(max_amount=3)
    bng.traffic.spawn(max_amount=6, police_ratio=0.5, parked_amount=2)
    listed, driving, parked = bng.vehicles.get_current_info(), names(bng, "traffic"), names(bng, "parked")
    assert (len(driving), len(parked), bng.vehicles.get_player_vehicle_id()["vid"]) == (6, 2, "ego")
    assert sum("police" in info["config"]["partConfigFilename"] for info in listed.values()) == 2
    tracks = watch(bng, driving + parked, 10)
    assert [track.length_m > 20 for track in tracks] == [True] * 6 + [False] * 2
    assert list(beyond_edge_m(bng, [track.pos[0] for track in tracks]) < 0) == [True] * 6 + [False] * 2

    bng.traffic.start([ego])
    bng.traffic.reset()
    assert read(ego)["pos"][:2] == pytest.approx(TOWN["pos"][:2], abs=0.01)
    for before, after in zip(tracks, watch(bng, driving, 1, 1), strict=False):
        assert after.distances_m(TOWN["pos"][:2])[0] > 45 and after.distances_m(before.xy[-1])[0] > 5
    bng.traffic.stop(stop=True)
    assert max(track.speed[-1] for track in watch(bng, [ego, *driving], 5)) < 0.01
    with pytest.raises(BNGValueError, match="Vehicle not present for traffic: ghost"):
        bng.traffic.start([car("ghost")])


@pytest.mark.parametrize(
    ("protocol", "amount", "ratio", "police"),
    [("v1.26", 6, 0.5, 3), ("v1.26", 4, 0.1, 1), ("v1.27", 5, 0.01, 2), ("v1.27", 2, 1, 0), ("v1.27", 4, 0, 0)],
)
def test_the_number_of_police_cars_depends_on_the_release(mock, speak, protocol, amount, ratio, police):
    speak(protocol)
    bng = mock.open()
    in_town(bng)
    bng.traffic.spawn(max_amount=amount, police_ratio=ratio, parked_amount=0)
    listed = bng.vehicles.get_current_info().values()
    assert sum("police" in info["config"]["partConfigFilename"] for info in listed) == police


def test_traffic_drives_any_car_but_the_players_and_a_spawn_deletes_only_what_it_drives(mock, bng):
    ego = in_town(bng)
    bng.traffic.spawn(max_amount=1, parked_amount=0)
    bng.traffic.stop(stop=True)
    bng.traffic.start([ego])
    assert watch(bng, [ego], 2)[0].length_m < 0.01
    assert "player's vehicle" in mock.notices()[-1]["message"]

    bng.vehicles.switch("traffic_1")
    bng.traffic.start([ego])
    assert watch(bng, [ego], 10)[0].length_m > 50
    bng.traffic.spawn(max_amount=1, parked_amount=0)
    assert sorted(bng.vehicles.get_current_info()) == ["traffic_1", "traffic_2"]


def test_traffic_without_roads_is_a_notice(serve):
    bng = serve("--strict").open()
    stage(bng, {car(): ((0, 0, 0), NORTH)})
    with pytest.raises(BNGError, match="room for only 0 of 8"):
        bng.traffic.spawn()
    assert list(bng.vehicles.get_current_info()) == ["ego"]


def test_a_car_waits_at_a_red_light_and_goes_on_green(bng):
    ego, signals = in_town(bng), bng.traffic_signals
    name = signals.list_instances()[0]["name"]
    light = signals.get_traffic_light(name, 80)
    heading = np.array(light["signal_dir"])
    ego.teleport(light["pos"], yaw(math.degrees(math.atan2(-heading[0], -heading[1]))), safe_spawn=True)
    # A forced state lasts only until the controller changes, so the controller is stopped first.
    signals.set_controller_state_duration(signals.get_editor_signals(name)["controller"]["name"], 1, -1)
    assert signals.set_instance_strict_state(name, 3)["after"]["state"] == "redTrafficLight"
    ego.ai.set_mode("traffic")
    bng.control.step(60 * 60)
    assert -4 < (np.array(read(ego)["front"]) - light["signal_pos"]) @ heading < 0.5 and abs(speed_mps(ego)) < 0.01
    entries = [entry for ways in signals.get_map_node_signals().values() for found in ways.values() for entry in found]
    assert [entry["action"] for entry in entries if entry["instance"] == name] == [2]
    signals.set_instance_strict_state(name, 1)
    assert watch(bng, [ego], 10)[0].length_m > 40


def test_lights_take_turns_for_the_times_that_are_set(bng):
    in_town(bng)
    signals = bng.traffic_signals
    own = signals.get_editor_signals("signal_1")
    directions = {one["name"]: one["dir"] for one in signals.get_editor_signals()["instances"]}
    # A new duration starts the cycle again.
    bng.control.step(14 * 60)
    signals.set_controller_state_duration(own["controller"]["name"], 1, 5)
    assert signals.get_editor_signals("signal_1")["controller"]["states"][0]["duration"] == 5
    assert len(signals.get_timing_snapshot()["controllers"]) == len(signals.list_instances()) / 2
    bng.control.step(30)
    shown = []
    for _ in range(27):
        junction = [one for one in signals.list_instances() if one["sequence_id"] == own["sequence"]["id"]]
        open_ways = [directions[one["name"]] for one in junction if one["state"] != "redTrafficLight"]
        assert all(abs(np.dot(*pair)) > 0.9 for pair in itertools.combinations(open_ways, 2))
        shown.append(signals.get_instance_state("signal_1")["state"][0])
        bng.control.step(60)
    assert "".join(shown) == "g" * 5 + "y" * 4 + "r" * 18


def test_a_forced_light_lasts_until_its_controller_changes_or_the_timer_is_reset(bng):
    in_town(bng)
    signals = bng.traffic_signals

    def state_after(seconds):
        bng.control.step(60 * seconds)
        return signals.get_instance_state("signal_1")["state"]

    signals.set_instance_strict_state("signal_1", 3)
    assert [state_after(11), state_after(2)] == ["redTrafficLight", "yellowTrafficLight"]
    state_after(5)
    # The other controller's changes, at 29 s and 33 s, leave this signal alone.
    assert signals.set_instance_strict_state("signal_1", 4)["after"]["state"] == "none"
    assert [state_after(15), state_after(2)] == ["none", "greenTrafficLight"]

    signals.set_instance_strict_state("signal_1", 2)
    assert signals.set_instance_strict_state("signal_1")["after"]["state"] == "greenTrafficLight"
    signals.set_instance_strict_state("signal_1", 2)
    signals.set_controller_state_duration("controller_2", 1, 20)
    assert (signals.get_editor_signals()["timer"], state_after(1)) == (0, "greenTrafficLight")


def test_signal_replies_have_the_games_keys(bng):
    in_town(bng)
    signals = bng.traffic_signals
    bng.control.step(18 * 60)
    listed, state = signals.list_instances()[0], signals.get_instance_state("signal_1")
    assert set(listed) == {"name", "state", "action", "controller_id", "sequence_id", "pos"}
    assert state == listed | {"dir": state["dir"]} and len(state["dir"]) == 3 and isinstance(state["dir"], list)
    entries = [entry for ways in signals.get_map_node_signals().values() for found in ways.values() for entry in found]
    assert dict(zip("xyz", state["pos"], strict=True)) in [entry["pos"] for entry in entries]

    stored, snapshot = signals.get_editor_signals(), signals.get_timing_snapshot()
    assert set(stored) == {"timer", "instances", "controllers", "sequences"}
    assert set(stored["instances"][0]) == {"id", "name", "pos", "dir", "controllerId", "sequenceId", "startDisabled"}
    assert set(stored["sequences"][0]) == {"id", "name", "phases", "startTime", "startDisabled", "ignoreTimer"}
    ids = [one["id"] for kind in ("instances", "controllers", "sequences") for one in stored[kind]]
    assert len(set(ids)) == len(ids)
    assert stored["sequences"][0]["phases"][0] == {"controllerIds": [state["controller_id"]], "totalDuration": 17}
    assert (snapshot["active"], snapshot["loaded"], snapshot["instances"]) == (True, True, stored["instances"])
    assert snapshot["controllers"][0] == stored["controllers"][0] | {"totalDuration": 17}
    progress = {"active": True, "currStep": 4, "currPhase": 2, "totalDuration": 34}
    assert snapshot["sequences"][0] == stored["sequences"][0] | progress

    forced = signals.set_instance_strict_state("signal_1", 1)
    after = state | {"state": "greenTrafficLight", "action": "none"}
    assert forced == {"instance": "signal_1", "state_index": 1, "before": state, "after": after}
    changed = signals.set_controller_state_duration("controller_1", 2, 3)
    assert changed.pop("before") == changed.pop("after") == signals.get_editor_signals("signal_1")["controller"]
    assert changed == {"controller_name": "controller_1", "state_index": 2, "duration_sec": 3}

    stage(bng, {})
    snapshot = signals.get_timing_snapshot()
    assert (snapshot["timer"], snapshot["active"], snapshot["loaded"]) == (-1, False, False)


def test_bad_signal_requests_get_the_games_value_errors(mock, bng):
    in_town(bng)
    duration = {"controller_name": "controller_1", "state_index": 1, "duration_sec": 1}
    ge = mock.raw()
    for kind, fields, text in [
        ("GetTrafficSignalInstanceState", {}, b"instance_name is required"),
        ("GetTrafficSignalEditorData", {"instance_name": "signal_0"}, b"signal not found: signal_0"),
        ("SetTrafficSignalStrictState", {"instance_name": "signal_1", "state_index": 0}, b"state_index must be"),
        ("SetTrafficSignalControllerDuration", duration | {"controller_name": "x"}, b"controller not found: x"),
        ("SetTrafficSignalControllerDuration", duration | {"state_index": 4}, b"state index out of range: 4"),
        ("SetTrafficSignalControllerDuration", duration | {"duration_sec": -2}, b"duration_sec must be >= -1"),
    ]:
        assert ge.ask(kind, **fields)["bngValueError"].startswith(text)


def test_traffic_on_the_drag_strip_keeps_moving(bng):
    stage(bng, {car(): ((0, 0, 100), NORTH)}, level="gridmap_v2")
    bng.traffic.spawn(parked_amount=0)
    tracks = watch(bng, [f"traffic_{number}" for number in range(1, 9)], 300, 60)
    assert min(track.length_m for track in tracks) > 2000 and set(damages(bng).values()) == {0}


def test_a_trailer_follows_its_hitch_until_it_is_let_go(bng):
    ego, alone, trailer = car(model="pickup"), car("alone", "pickup"), car("trailer", "boxutility")
    stage(bng, {ego: ((0, 0, 0), NORTH), alone: ((-50, 0, 0), NORTH), trailer: ((0, -5.4, 0), NORTH)})
    ego.couplers.attach()
    for vehicle in (ego, alone):
        vehicle.control(throttle=1)
    own, light, towed = watch(bng, [ego, alone, trailer], 4)
    assert 0.65 < own.speed[-1] / light.speed[-1] < 0.85 and towed.speed[-1] == pytest.approx(own.speed[-1], rel=0.02)

    ego.control(throttle=0.15, steering=0.3)
    own, towed = watch(bng, [ego, trailer], 15)
    assert np.linalg.norm(own.xy - towed.xy, axis=1) == pytest.approx(5, abs=0.2)
    lag_deg = np.degrees(np.arccos(own.dir[-1] @ towed.dir[-1]))
    assert 5 < lag_deg < 30 and damage(trailer) == 0

    ego.control(steering=0)
    ego.couplers.toggle()
    read(ego)
    own, towed = watch(bng, [ego, trailer], 10)
    assert towed.speed[-1] == 0 and math.dist(own.pos[-1], towed.pos[-1]) > 40


def test_a_whole_world_repeats_byte_for_byte(serve):
    def replies():
        mock = serve("--clock", "stepped", "--seed", 7)
        ge, seen = mock.raw(), []

        def ask(client, kind, **fields):
            client.send(kind, **fields)
            seen.append(client.receive_bytes())
            assert b"bngError" not in seen[-1] and b"bngValueError" not in seen[-1], seen[-1]

        ask(ge, "LoadScenario", path="/levels/west_coast_usa/scenarios/bus/bus_wcusa.json")
        ask(ge, "StartScenario")
        ask(ge, "SpawnTraffic", max_amount=20)
        ask(ge, "CreateCube", name="wall", pos=[-2050, 0, 50], size=[30, 1, 9])
        for index, mode in enumerate(["random", "span", "chase", "flee", None]):
            ask(ge, "SpawnVehicle", name=f"car{index}", model="etk800", pos=[-2000, 9 * index - 36, 50], rot=yaw(90))
            vehicle = mock.raw_vehicle(ge, f"car{index}")
            ask(vehicle, "SetAiTarget", target="traffic_1")
            ask(vehicle, "SetAiMode", mode=mode) if mode else ask(vehicle, "Control", throttle=1)
        for _ in range(30):
            ask(ge, "Step", count=240, ack=True)
            ask(ge, "FindObjectsClass", **{"class": "BeamNGVehicle"})
        ask(vehicle, "SensorRequest", sensors={"it": {"type": "Damage"}})
        assert b"bumper_F" in seen[-1]
        for kind in ("GetRoadGraph", "SyncScene", "ListTrafficSignalInstances"):
            ask(ge, kind)
        return seen

    assert replies() == replies()
