"""Random streams follow from names, so neither earlier loads nor the order of a client's calls change them."""

import pytest
from beamngpy.sensors import Lidar

from support.drives import car, read, start
from support.roads import TOWN


def test_a_scenario_that_is_loaded_twice_runs_the_same_way(serve):
    bng = serve("--clock", "stepped").open()

    def drive():
        start(bng, ego := car(), **TOWN)
        lidar = Lidar("roof", bng, ego, vertical_resolution=2, is_using_shared_memory=False)
        ego.ai.set_mode("random")
        bng.control.step(3600)
        seen = (
            read(ego)["pos"],
            lidar.poll()["pointCloud"].tolist(),
            ego.queue_lua_command("return math.random()", True),
        )
        lidar.remove()
        return seen

    first = drive()
    assert first[0][:2] != list(TOWN["pos"][:2]) and first[1] and drive() == first


def test_a_random_ai_takes_the_same_way_after_each_restart(serve):
    bng, ends = serve("--clock", "stepped").open(), []
    start(bng, ego := car(), **TOWN)
    for _ in range(4):
        ego.ai.set_mode("random")
        bng.control.step(3600)
        ends.append(read(ego)["pos"])
        bng.scenario.restart()
    assert all(end == pytest.approx(ends[0], abs=1) for end in ends), ends


def test_a_probability_hits_the_same_requests_of_a_vehicle_in_any_order(serve):
    def hits(order):
        mock = serve("--start", "two_cars", "--clock", "stepped")
        mock.rule({"type": "Control", "probability": 0.5}, error="boom")
        ge = mock.raw()
        ports, failed = {vid: mock.raw_vehicle(ge, vid) for vid in ("ego", "other")}, {"ego": [], "other": []}
        for vid in order:
            failed[vid].append("bngError" in ports[vid].ask("Control", throttle=1))
        return failed

    in_turns = hits(["ego", "other"] * 40)
    assert in_turns == hits(["other"] * 40 + ["ego"] * 40) and in_turns["ego"] != in_turns["other"]
    assert 10 < sum(in_turns["ego"]) < 30
