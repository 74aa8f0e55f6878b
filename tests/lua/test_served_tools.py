"""Lua finds routes, makes meshes, exports maps, shares memory and logs signals, as the game's handlers do."""

import json

import pytest

from support.drives import car, states, yaw
from support.roads import road, road_graph, stage


def value(target, expression):
    return json.loads(target.queue_lua_command(f"return jsonEncode({expression})", True))


def run(target, chunk):
    return target.queue_lua_command(chunk, True)


@pytest.fixture
def ego(bng):
    """A one-way road runs 400 m north, and a longer road of less drivability joins its two ends."""
    vehicle = car()
    roads = [
        road((0, 0), (0, 200), (0, 400), rid="a", drivability=1, one_way=True, interpolate=False),
        road((0, 0), (-150, 200), (0, 400), rid="b", drivability=0.9, interpolate=False),
    ]
    stage(bng, {vehicle: ((0, 50, 0), yaw(180)), car("other"): ((30, 60, 0), yaw(90))}, roads=roads)
    return vehicle


def route(bng, target, call):
    """The position of each node on a route, by the graph that the request gives."""
    coords = road_graph(bng)["coords"]
    return [tuple(coords[name][:2]) for name in value(target, call)]


def test_a_route_runs_from_behind_its_start_to_beyond_its_goal(mock, bng, ego):
    graph = road_graph(bng)
    straight = sorted(tuple(pos[:2]) for pos in graph["coords"].values() if abs(pos[0]) < 0.01)
    first = max(pos for pos in straight if pos[1] < 51)
    last = min(pos for pos in straight if pos[1] > 351)
    expected = [pos for pos in straight if first <= pos <= last]
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == expected
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0))") == expected[::-1]

    names = value(bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0), 0, 1e4)")
    assert all(after in graph["graph"][before] for before, after in zip(names, names[1:], strict=False))
    assert min(graph["coords"][name][0] for name in names) < -140
    assert route(bng, bng, "map.getPointToPointPath(vec3(1, 351, 0), vec3(1, 51, 0), 0.95, 1e3)") == expected[::-1]

    assert value(bng, "#map.getPointToPointPath(vec3(100, 0, 0), vec3(105, 0, 0))") == 0
    assert value(ego, "#mapmgr.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == 0
    run(ego, "mapmgr.requestMap()")
    assert route(bng, ego, "mapmgr.getPointToPointPath(vec3(1, 51, 0), vec3(1, 351, 0))") == expected
    assert mock.notices() == []


def test_a_route_crosses_a_town_within_a_chunks_budget(mock, bng):
    stage(bng, {car(): ((-717.121, 101, 118.675), yaw(0))}, level="west_coast_usa")
    coords = road_graph(bng)["coords"]
    ends = [min(coords, key=coords.get), max(coords, key=coords.get)]
    start, goal = ("vec3({}, {}, {})".format(*coords[name]) for name in ends)
    length_m = value(bng, f"map.getPathLen(map.getPointToPointPath({start}, {goal}))")
    assert length_m == pytest.approx(value(bng, "map.getPathLen(map.getPath('{}', '{}'))".format(*ends)), rel=0.05)
    assert length_m > 500


def test_the_road_rules_and_the_other_vehicles(mock, bng, ego):
    assert value(bng, "map.getRoadRules()") == {"rightHandDrive": False, "turnOnRed": False}
    run(ego, f"other = mapmgr.getObjects()[{value(bng, 'scenetree.other:getID()')}]")
    state = states(bng, ["other"])["other"]
    assert value(ego, "other.pos:toTable()") == pytest.approx(state["pos"])
    assert value(ego, "other.dirVec:toTable()") == pytest.approx(state["dir"])
    assert value(ego, "tableSize(mapmgr.getObjects())") == 2 and mock.notices() == []
