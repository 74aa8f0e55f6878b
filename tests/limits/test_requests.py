"""What one request may hold, and how much all may bring into the world."""

import pytest

from support.limits import error_of, load


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def road(length_m):
    return [{"x": 0, "y": 0, "width": 8}, {"x": length_m, "y": 0, "width": 8}]


GROUND = {"DOI": 1, "margin": 1}
NAMES = [f"n{number}" for number in range(4097)]
TOO_MUCH = [
    ("", "Echo", {"data": nested(64)}, "64 deep"),
    ("", "Echo", {"data": lambda: [None] * 60_000_000}, "4000000 values"),
    ("", "Echo", {"data": [float("nan")]}, "finite"),
    ("", "SpawnVehicle", {"name": "a" * 4097, "model": "etk800", "pos": [0, 0, 0]}, "4096 bytes"),
    ("", "Step", {"count": 1_000_001, "ack": True}, "1000000"),
    ("", "FPSLimit", {"fps": 10_001}, "10000"),
    ("", "SetPhysicsDeterministic", {"speedFactor": 101}, "100"),
    ("", "SetGravity", {"gravity": 1001}, "1000"),
    ("", "Teleport", {"vehicle": "ego", "pos": [1.1e7, 0, 0]}, "pos"),
    ("", "SpawnTraffic", {"max_amount": 4097}, "4096"),
    ("", "OpenCamera", {"name": "a", "size": [8193, 1]}, "8192"),
    ("", "OpenCamera", {"name": "a", "size": [8192, 8192]}, "36000000"),
    ("", "OpenLidar", {"name": "a", "vRes": 4097}, "4096"),
    ("", "OpenLidar", {"name": "a", "vRes": 4096, "rps": 10**9}, "3200000"),
    ("", "OpenUltrasonic", {"name": "a", "size": [2000, 2000]}, "3200000"),
    ("", "OpenRadar", {"name": "a", "range_bins": 2000, "azimuth_bins": 2000}, "1000000"),
    ("", "PeaksAndRoadImport", GROUND | {"peaks": [{"x": 0, "y": 0, "z": 0}] * 1001, "roads": []}, "1000"),
    ("", "PeaksAndRoadImport", GROUND | {"peaks": [{"x": 0, "y": 0, "z": 0}], "roads": [road(2.1e6)]}, "2000 km"),
    ("", "ImportHeightmap", {"w": 8193, "h": 1, "zMin": 0, "zMax": 1}, "8192"),
    ("", "ExportOpenDrive", {"filename": lambda: "a/" * 9_000_000 + "b"}, "64 names"),
    ("", "ChangeSetting", {"key": "a", "value": "a" * 16384}, "16384"),
    ("", "QueueLuaCommandGE", {"chunk": "while true do end"}, "budget"),
    ("", "QueueLuaCommandGE", {"chunk": "local a = ('a'):rep(2^10):rep(2^16) local b, c = a .. 1, a .. 2"}, "memory"),
    ("", "SetPartConfig", {"vid": "ego", "config": {"parts": dict.fromkeys(NAMES, "a")}}, "4096 slots"),
    ("", "SetPartConfig", {"vid": "ego", "config": {"vars": dict.fromkeys(NAMES, 1)}}, "4096 vars"),
    ("ego", "SetVelocity", {"velocity": 1001}, "1000"),
    ("ego", "SensorRequest", {"sensors": {str(name): {"type": "State"} for name in range(257)}}, "256"),
    ("ego", "SetAiLine", {"line": [{"pos": [0, 0, 0]}, {"pos": [1.1e6, 0, 0]}]}, "1000 km"),
    ("ego", "DriveUsingPath", {"wpTargetList": ["a"] * 2001}, "2000"),
    ("ego", "StartVSLLogging", {"data": {"filepath": "a.csv", "signals": ["rpm"] * 1025}}, "1024"),
    ("ego", "StartVSLLogging", {"data": {"filepath": "a/" * 64 + "a.csv", "signals": ["rpm"]}}, "64 names"),
    ("ego", "StartRecording", {"quantities": [{"name": "node_info"}] * 65}, "64"),
]


@pytest.mark.parametrize(("vehicle", "kind", "fields", "limit"), TOO_MUCH, ids=[f"{it[1]}-{it[3]}" for it in TOO_MUCH])
def test_one_request(capped, vehicle, kind, fields, limit):
    client = capped.raw_vehicle(capped.raw(), vehicle) if vehicle else capped.raw()
    assert limit in error_of(client.ask(kind, **{key: it() if callable(it) else it for key, it in fields.items()}))


def spot(number):
    return [20 + number % 64 * 8, number // 64 * 8, 100]


@pytest.mark.parametrize(
    ("kind", "fields", "limit", "at_start"),
    [
        ("SpawnVehicle", lambda number: {"model": "etk800", "pos": spot(number), "safe_spawn": False}, 4096, 2),
        ("OpenCamera", lambda _: {"size": [1920, 1080]}, 1024, 0),
        ("OpenGPS", lambda _: {"vid": "ego"}, 1024, 0),
        ("ChangeSetting", lambda number: {"key": str(number), "value": "a" * 16000}, 4096, 0),
    ],
    ids=["vehicles", "cameras", "gps", "settings"],
)
def test_one_too_many(capped, kind, fields, limit, at_start):
    ge = capped.raw()
    *served, refused = (ge.ask(kind, name=f"n{number}", **fields(number)) for number in range(limit - at_start + 1))
    assert all("type" in reply for reply in served) and str(limit) in error_of(refused)
    assert ge.ask("Step", count=2, ack=True)["type"] == b"Stepped"


def cones(count):
    return (
        {"class": "TSStatic", "name": f"n{number}", "position": [number % 300, number // 300, 0]}
        for number in range(count)
    )


@pytest.mark.fail_at_end
def test_objects(capped):
    load(ge := capped.raw(), cones(99_999))
    first, second = (ge.ask("CreateCube", name=name, pos=[0, 0, 0], size=[1, 1, 1]) for name in "ab")
    assert "type" in first and "at most 100000 objects" in error_of(second)


def test_objects_of_a_scenario(capped):
    assert "may hold 1000000 objects" in error_of(load(capped.raw(), [{"class": "TSStatic"}] * 1_000_001))


@pytest.mark.fail_at_end
def test_fields_of_an_object(capped):
    load(ge := capped.raw(), [{"class": "TSStatic", "name": "it"} | {f"f{number}": 1 for number in range(10**5)}])
    shown = [key for key in ge.ask("GetObject", id="it")["result"] if key[1:].isdigit()]
    assert 250 < len(shown) <= 256


def zigzag(y, count):
    """A road in which every node is a corner, so that none is thinned out."""
    nodes = [[10 * index, y + 10 * (index % 2), 0, 4] for index in range(count)]
    return {"class": "DecalRoad", "drivability": 1, "nodes": nodes, "useSubdivisions": False, "breakAngle": 360}


def test_nodes_of_the_road_graph(capped):
    load(ge := capped.raw(), (zigzag(50 * row, 500) for row in range(201)))
    assert "at most 100000 nodes" in error_of(ge.ask("GetRoadGraph"))


def test_roads_that_cross_too_often(capped):
    rows = [[[0, 0.6 * number, 0, 0.2], [720, 0.6 * number, 0, 0.2]] for number in range(1200)]
    columns = [[[y, x, z, width_m] for x, y, z, width_m in nodes] for nodes in rows]
    load(ge := capped.raw(), ({"class": "DecalRoad", "drivability": 1, "nodes": nodes} for nodes in rows + columns))
    assert "overlap too often" in error_of(ge.ask("GetRoadGraph"))


CAR = {"class": "BeamNGVehicle", "name": "ego", "jBeam": "etk800", "position": [0, 0, 0]}


def test_anchors(capped):
    capped.api("PUT /scenarios/levels/bare.toml", b"format = 1\ninvent_roads = false")
    load(ge := capped.raw(), [CAR], level="bare")
    ego, heights_m = capped.raw_vehicle(ge, "ego"), []
    for number in range(1, 4100):
        ge.ask("Teleport", vehicle="ego", pos=[number % 64 * 2000, number // 64 * 2000, 9 * (number % 2)])
        if number in (4001, 4099):
            ge.ask("Step", count=120, ack=True)
            heights_m.append(ego.state()["pos"][2])
    assert heights_m[0] == pytest.approx(9, abs=0.5) and heights_m[1] < 1


@pytest.mark.fail_at_end
def test_invented_streets(capped):
    load(ge := capped.raw(), [CAR], level="nowhere")
    counts = []
    for number in range(1, 271):
        ge.ask("Teleport", vehicle="ego", pos=[number * 30_000, 0, 0])
        if number in (250, 260, 270):
            counts.append(len(ge.ask("GetDecalRoadData")["data"]))
    assert counts[0] < counts[1] == counts[2]


def test_different_notices(capped):
    ge = capped.raw()
    for number in range(1100):
        ge.ask(f"Unknown{number}")
    listed = capped.api("GET /notices")
    assert (len(listed["notices"]), listed["dropped"]) == (1000, 100)


def test_queued_lua(capped):
    chunk = "for _ = 1, 4097 do scenetree.ego:queueLuaCommand('') end"
    assert "4096 chunks" in error_of(capped.raw().ask("QueueLuaCommandGE", chunk=chunk, resp=True))


def test_the_bytes_of_queued_lua(capped):
    ge = capped.raw()
    chunk = "local text = (' '):rep(2^10):rep(2^13) for _ = 1, 17 do scenetree.ego:queueLuaCommand(text) end"
    assert "too large a job" in error_of(ge.ask("QueueLuaCommandGE", chunk=chunk, resp=True))


def test_lua_whose_work_cannot_be_counted(capped):
    ge = capped.raw()
    chunk = "local a = ('a'):rep(2^10):rep(2^13) local b = a .. 'b' n = 0 while a < b do n = n + 1 end"
    assert "budget" in error_of(ge.ask("QueueLuaCommandGE", chunk=chunk, resp=True))
    # The units of work would have lasted for millions of rounds.
    assert 0 < int(ge.ask("QueueLuaCommandGE", chunk="return n", resp=True)["resp"]) < 1e6


def test_the_lua_of_all_vehicles(capped):
    ge, replies = capped.raw(), []
    for number in range(70):
        ge.ask("SpawnVehicle", name=f"n{number}", model="etk800", pos=spot(number))
        hoard = "hoard = ('a'):rep(2^10):rep(2^13)"
        replies.append(capped.raw_vehicle(ge, f"n{number}").ask("QueueLuaCommandVE", chunk=hoard, resp=True))
    assert all("type" in reply for reply in replies[:30]) and "not enough memory" in error_of(replies[-1])
