"""Each route of the HTTP API, and who is kept out of it."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from beamngpy.sensors import AdvancedIMU, Camera

from support.drives import car, quick_start, read, start, states
from support.process import HOST, ROOT, environment, http, info, run
from support.raw import tour

WORLD = ["--start", "two_cars", "--clock", "stepped"]


@pytest.fixture
def world(serve):
    return serve(*WORLD)


def test_the_state_is_what_the_client_reads(any_mock):
    state, seen = tour(any_mock), any_mock.api("GET /state")
    assert (seen["time"], seen["paused"]) == (state["time"], True) and state["vel"] != [0, 0, 0]
    assert all(seen["vehicles"]["ego"][key] == state[key] for key in ("pos", "dir", "vel", "rotation"))


@pytest.mark.parametrize("is_proxied", [False, True])
def test_the_world_is_changed_from_outside(serve, world, is_proxied):
    front = serve("proxy", "--to", f"{HOST}:{world.port}") if is_proxied else world
    bng = front.open()
    assert front.api("POST /pause")["paused"] and world.api("GET /state")["paused"]
    front.api("POST /resume")
    front.api("POST /step", {"count": 30})
    front.api("POST /step")
    assert [world.api("GET /state")[key] for key in ("time", "paused")] == [pytest.approx(31 / 60), False]

    front.api("POST /vehicles", {"vid": "a b/<i>", "model": "pickup", "pos": [50, 0, 100]})
    assert "taken" in front.api("POST /vehicles", {"vid": "ego", "model": "pickup", "pos": [9, 9, 100]}, 409)["error"]
    assert bng.vehicles.get_player_vehicle_id()["vid"] == "ego"
    front.api("POST /vehicles/a%20b%2F%3Ci%3E/teleport", {"pos": [70, 20, 100.5], "rot": [0, 0, 1, 0]})
    state = states(bng, ["a b/<i>"])["a b/<i>"]
    assert state["pos"][:2] == pytest.approx([70, 20]) and state["dir"] == pytest.approx([0, 1, 0], abs=0.01)
    front.api("POST /player", {"vid": "other"})
    assert bng.vehicles.get_player_vehicle_id()["vid"] == "other"
    after = front.api("DELETE /vehicles/ego")
    assert (after["player"], after["vehicles"]["a b/<i>"]["pos"]) == ("other", list(state["pos"]))
    assert after["vehicles"]["a b/<i>"]["dir"] == pytest.approx(state["dir"], abs=1e-9)
    assert [abs(part) for part in after["vehicles"]["a b/<i>"]["rotation"]] == pytest.approx([0, 0, 1, 0], abs=0.01)
    assert sorted(after["vehicles"]) == sorted(bng.vehicles.get_current_info()) == ["a b/<i>", "other"]
    assert front.api("POST /player", {"vid": "ego"}, 404) == {"error": "there is no vehicle 'ego'"}
    assert "count" in front.api("POST /step", {"count": 0}, 409)["error"]
    assert front.api("GET /journal?type=Step")["entries"] == []


def test_damage_shows_in_the_sensor(mock, bng):
    start(bng, ego := car())
    state = mock.api("POST /vehicles/ego/damage", {"energy_j": 5000, "side": "rear"})
    damage = read(ego, "damage")
    assert damage["damage"] == state["vehicles"]["ego"]["damage"] == 5000
    assert sorted(damage["part_damage"]) == ["etk800_bumper_R"]
    assert "energy_j" in mock.api("POST /vehicles/ego/damage", {"energy_j": -1}, 400)["error"]


def test_a_replay_has_no_world_to_change(serve):
    mock = serve("replay", ROOT / "captures/drive.tcap")
    assert "no world" in mock.api("POST /pause", status=409)["error"]
    assert "only a simulation" in mock.api("PUT /snapshots/a", status=409)["error"]


def test_a_client_drives_on_from_a_snapshot_with_its_sensors(serve):
    mock = serve("--clock", "stepped", "--noise", "off")
    bng = mock.open()
    start(bng, ego := car())
    camera = Camera("eye", bng, ego, pos=(0, -3, 2), resolution=(64, 48), is_using_shared_memory=True)
    imu = AdvancedIMU("imu", bng, ego)
    ego.control(throttle=1, steering=0.2)
    bng.control.step(60)
    assert mock.api("PUT /snapshots/moving") == mock.api("GET /snapshots") == {"snapshots": ["moving"]}

    def drive_on():
        bng.control.step(60)
        return read(ego), np.array(camera.poll()["colour"]).tobytes(), imu.poll()[-1]["time"]

    first = drive_on()
    bng.vehicles.spawn(late := car("late"), (30, 0, 0))
    assert drive_on()[0] != first[0]
    assert list(mock.api("POST /snapshots/moving/restore")["vehicles"]) == ["ego"]
    assert drive_on() == (*first[:2], pytest.approx(first[2]))
    assert late.connection.skt.skt.recv(1) == b""
    camera.remove()

    mock.api("POST /reset")
    mock.api("POST /snapshots/moving/restore")
    ge = mock.raw()
    ge.ask("Step", count=60, ack=True)
    assert mock.raw_vehicle(ge, "ego").state()["pos"] == first[0]["pos"]
    mock.api("DELETE /snapshots/moving")
    mock.api("POST /snapshots/moving/restore", status=404)


def test_the_number_of_snapshots_is_limited(mock):
    for number in [*range(32), 0]:
        mock.api(f"PUT /snapshots/{number}")
    assert "32 snapshots" in mock.api("PUT /snapshots/more", status=409)["error"]


def test_a_reset_equals_a_fresh_start_byte_for_byte(serve, tmp_path):
    (tmp_path / "r.json").write_text('{"rules": [{"when": {"probability": 0.5}, "then": {"shuffle_keys": true}}]}')
    options = [*WORLD, "--seed", 5, "--rules", tmp_path / "r.json", "--vehicle-ports", "shared", "--advertise-port", 9]

    def transcript(mock):
        ge, found = mock.raw(), []
        requests = [
            ("GetScenarios", {"levels": ["tech_ground"]}),
            ("QueueLuaCommandGE", {"chunk": "return tostring(left) .. math.random()", "resp": True}),
            ("SpawnTraffic", {"max_amount": 3}),
            ("OpenLidar", {"name": "l", "vid": "ego", "pos": [0, 0, 2], "dir": [0, -1, 0], "up": [0, 0, 1], "vRes": 8}),
            ("Step", {"count": 120, "ack": True}),
            ("PollLidar", {"name": "l"}),
            ("GetCurrentVehicles", {}),
            ("GetGravity", {}),
        ]
        for kind, fields in requests:
            ge.send(kind, **fields)
            found.append(ge.receive_bytes())
        assert not any(b"bngError" in reply for reply in found) and len(found[5]) > 10_000
        journal = [entry | {"wall_s": 0} for entry in mock.api("GET /journal")["entries"]]
        return found, journal, [mock.api(f"GET /{route}") for route in ("state", "rules", "notices", "files")]

    fresh, used = serve(*options), serve(*options)
    transcript(used)
    ge = used.raw()
    ge.ask("QueueLuaCommandGE", chunk="left = 1")
    ge.ask("SetGravity", gravity=-1)
    ge.ask("CreateScenario", name="left", level="tech_ground", prefab="", info={"name": "left"}, json=True)
    ge.ask("Nonsense")
    assert used.api("GET /files")["files"]
    used.rule(error="left")
    ge.send("Step", count=1_000_000)
    assert used.api("POST /reset") == fresh.api("GET /state")
    # The verdict alone outlives a reset.
    used.api("DELETE /notices")
    assert transcript(used) == transcript(fresh)


def test_a_reset_closes_sockets_and_starts_every_kind_of_server_over(any_mock):
    before, client = tour(any_mock), any_mock.raw()
    client.ask("Control")
    any_mock.api("POST /reset")
    assert client.receive() is None
    lists = {name: [] for name in ("notices", "misses", "failures", "idle_rules")}
    assert any_mock.api("GET /notices") == {"dropped": 0, "unseen_refusal": False, **lists}
    assert any_mock.api("GET /journal") == {"entries": [], "dropped": 0}
    assert tour(any_mock)["time"] in (before["time"], pytest.approx(2))


def test_a_reset_leaves_the_users_own_folder_alone(serve, tmp_path):
    mock = serve("--user-path", tmp_path)
    start(mock.open(), car())
    files = mock.api("GET /files")
    mock.api("POST /reset")
    assert mock.api("GET /files") == files != {"files": []}


def test_the_journal_pairs_requests_with_replies(any_mock):
    any_mock.rule({"type": "Pause"}, error="boom")
    tour(any_mock)
    entries = any_mock.api("GET /journal?type=&vehicle=")["entries"]
    assert [(entry["number"], entry["connection"]) for entry in entries] == list(enumerate([1, 1, 1, 1, 2, 1, 2], 1))
    assert (entries[2]["reply"], entries[2]["rules"]) == ({"bngError": "boom", "_id": 2}, [1])
    (control,) = any_mock.api("GET /journal?type=Control&vehicle=ego")["entries"]
    assert (control["request"], control["reply"]["type"]) == (
        {"type": "Control", "_id": 0, "throttle": 1},
        "Controlled",
    )

    def numbers(page):
        return [entry["number"] for entry in page["entries"]]

    assert numbers(any_mock.api("GET /journal?port=ge&after=1&last=2")) == [4, 6]
    assert numbers(any_mock.api("POST /journal/search", {"when": {"fields": {"count": {"$min": 1}}}})) == [6]
    assert "vehicel" in any_mock.api("GET /journal?vehicel=ego", status=400)["error"]


def test_verification_shows_the_nearest_misses(mock, bng):
    start(bng, ego := car(), other := car("other"))
    for vehicle, throttle in [(ego, 1), (ego, 0.5), (ego, 0.5), (other, 1), (ego, 1)]:
        vehicle.control(throttle=throttle)
    when = {"type": "Control", "vehicle": "ego", "fields": {"throttle": 1}}
    for bounds in ({}, {"times": 2}, {"at_most": 2}, {"at_least": 2, "at_most": 3}):
        assert mock.api("POST /verify", {"when": when} | bounds)["passed"]
    for bounds in ({"times": 0}, {"at_most": 1}):
        assert mock.api("POST /verify", {"when": when} | bounds, 417)["count"] == 2
    verdict = mock.api("POST /verify", {"when": when, "at_least": 3}, 417)
    assert [(miss["count"], miss["differences"]) for miss in verdict["nearest"]] == [
        (2, ["throttle is 0.5, not 1"]),
        (1, ["it was sent to vehicle 'other'"]),
    ]
    assert "expected at least 3, found 2.\n  2 x Control" in verdict["message"]


def test_a_slip_or_a_shortened_request_proves_no_absence(mock):
    mock.raw().ask("Pause", filler="x" * 2_000_000)
    cases = [
        ({"type": "Contorl"}, "is it Control?"),
        ({"type": "Teleport", "vehicle": "ego"}, "goes to the game engine"),
        ({"type": "Pause", "fields": {"filler": {"$contains": "xx"}}}, "shortened 1"),
    ]
    for when, cause in cases:
        assert cause in mock.api("POST /verify", {"when": when, "times": 0}, 417)["message"]
    assert mock.api("POST /verify", {"when": {"type": "Control", "vehicle": "ego"}, "times": 0})["passed"]


def test_a_full_journal_says_so_and_proves_no_absence(serve):
    mock = serve("--journal-mb", 1)
    client = mock.raw()
    client.ask("Pause")
    for _ in range(30):
        client.ask("GetGravity", filler="x" * 100_000)
    journal = mock.api("GET /journal")
    assert (journal["dropped"], len(journal["entries"])) == (21, 10)
    assert "dropped 21" in mock.api("POST /verify", {"when": {"type": "Pause"}, "times": 0}, 417)["message"]
    assert mock.api("POST /verify", {"when": {"type": "GetGravity"}, "at_least": 10})["passed"]
    mock.api("POST /verify", {"when": {"type": "GetGravity", "nth": 1}}, 417)
    off = serve("--journal-mb", 0)
    off.raw().ask("Pause")
    assert off.api("GET /journal") == {"entries": [], "dropped": 1}


def test_camera_frames_do_not_flush_the_journal(mock, bng):
    start(bng, ego := car())
    camera = Camera("eye", bng, ego, resolution=(800, 600))
    for _ in range(10):
        camera.poll_raw()
    journal = mock.api("GET /journal?type=PollCamera")
    assert journal["dropped"] == 0 and journal["entries"][9]["reply"]["data"]["colour"] == "<1440000 bytes>"


@pytest.mark.fail_at_end
def test_a_level_is_uploaded_and_a_bad_one_changes_nothing(mock, bng):
    mock.api("PUT /scenarios/levels/mesa.toml", b"format = 1\nflat_ground_m = 40")
    refusal = mock.api("PUT /scenarios/levels/mesa.toml", b"format = 1\nflat_ground = 9", 400)
    assert refusal["error"].startswith("levels/mesa.toml:2: ")
    for path in ("/etc/passwd", "../../x.xodr"):
        text = f"format = 1\nopendrive = '{path}'".encode()
        assert "its own folder" in mock.api("PUT /scenarios/levels/spy.toml", text, 400)["error"]
    assert "nothing would read" in mock.api("PUT /scenarios/level/a.toml", b"format = 1", 400)["error"]
    listed = mock.api("PUT /scenarios/lua/common/answer.lua", b"return 42")["files"]
    assert [file["path"] for file in listed] == ["levels/mesa.toml", "lua/common/answer.lua"]
    assert bng.queue_lua_command("return require('answer')", True) == "42"
    mock.api("POST /reset")
    start(bng := mock.open(), ego := car(), level="mesa", pos=(0, 0, 42))
    bng.control.step(120)
    assert read(ego)["pos"][2] == pytest.approx(40.2, abs=0.2) and mock.notices() == []
    mock.api("DELETE /scenarios/levels/mesa.toml")
    start(bng, car(), level="mesa")
    assert [notice["kind"] for notice in mock.notices()] == ["level"]


def test_files_go_into_and_come_out_of_the_user_folder(mock, bng):
    waypoint = json.dumps({"class": "BeamNGWaypoint", "name": "goal", "position": [5, 6, 7]}).encode()
    path = "levels/smallgrid/main/MissionGroup/items.level.json"
    mock.api(f"PUT /files/{path}", waypoint)
    scenario = start(bng, car(), level="smallgrid")
    assert [(found.name, list(found.pos)) for found in scenario.find_waypoints()] == [("goal", [5, 6, 7])]
    made = [file["path"] for file in mock.api("GET /files")["files"] if file["path"] != path]
    assert mock.api(f"GET /files/{made[0]}") == (Path(bng.user_with_version) / made[0]).read_bytes()
    mock.api("POST /reset")
    assert mock.api("GET /files") == {"files": [{"path": path, "bytes": len(waypoint)}]}
    mock.api(f"DELETE /files/{path}")
    mock.api("POST /reset")
    mock.api(f"GET /files/{path}", status=404)


@pytest.mark.parametrize(
    ("asked", "status", "remedy"),
    [
        ("PUT /files/a/b/c", 409, "is a file; delete that first"),
        ("PUT /files/a", 409, "name a file in it"),
        ("DELETE /files/a", 409, "name a file in it"),
        ("GET /nowhere", 404, "/openapi.json"),
        ("PUT /health", 405, "Allow header"),
    ],
)
def test_a_refusal_says_what_to_do(mock, asked, status, remedy):
    mock.api("PUT /files/a/b", b"kept")
    assert remedy in mock.api(asked, status=status)["error"]
    assert mock.api("GET /files/a/b") == b"kept"


def test_no_path_leads_out_of_its_folder(serve, tmp_path):
    mock = serve("--user-path", tmp_path / "user")
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "user/current/link").symlink_to(tmp_path)
    for path in ("../../secret", "%2e%2e/%2e%2e/secret", "..%5c..%5csecret", f"{tmp_path}/secret", "C:/a", "a%00"):
        for route in ("GET /files", "PUT /files", "DELETE /files", "PUT /captures", "PUT /scenarios"):
            mock.api(f"{route}/{path}", b"", 400)
    for method in ("GET", "PUT", "DELETE"):
        mock.api(f"{method} /files/link/secret", b"", 409)
    mock.api("POST /replay", {"captures": [str(ROOT / "captures/drive.tcap")]}, 400)
    assert (tmp_path / "secret").read_text() == "secret" and mock.api("GET /files") == {"files": []}


def test_a_recording_is_downloaded_from_one_server_and_replayed_by_another(serve, mock, tmp_path):
    mock.api("GET /recording", status=404)
    recorder = serve("--record", tmp_path / "live.tcap")
    quick_start(recorder.open())
    (tmp_path / "copy.tcap").write_bytes(tape := recorder.api("GET /recording"))
    assert info(tmp_path / "copy.tcap")["responses"] == len(recorder.api("GET /journal")["entries"])

    mock.api("PUT /captures/junk.tcap", b"junk")
    assert mock.api("POST /replay", {"captures": ["junk.tcap"]}, 400)["error"].startswith("junk.tcap")
    mock.api("DELETE /captures/junk.tcap")
    mock.api("PUT /captures/drive.tcap", tape)
    mock.api("POST /replay", {"captures": ["drive.tcap"], "match": "sequence"})
    for count in (1, 2):
        quick_start(mock.open())
        assert b"Replay miss" in mock.raw().ask("GetGravity")["bngError"]
        checked = run("check", "--admin-port", mock.admin_port)
        assert checked.returncode == 1 and f" {count} x miss: Replay miss of GetGravity" in checked.stdout
        mock.api("POST /reset")
    mock.api("DELETE /replay")
    assert mock.raw().ask("GetGravity")["gravity"] == -9.807
    assert mock.stop() == 1


def test_a_web_page_cannot_drive_the_api(mock):
    rule, own = b'{"then": {"drop": true}}', f"localhost:{mock.admin_port}"
    as_json = {"Content-Type": "application/json; charset=utf-8"}
    for headers in (
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:1", "Host": own},
    ):
        mock.api("POST /rules", rule, 403, as_json | headers)
        mock.api("POST /reset", None, 403, headers)
    mock.api("GET /state", None, 403, {"Host": "evil.example", "Origin": "http://evil.example"})
    mock.api("GET /state", None, 403, {"Host": "localhost.evil.example:80"})
    for kind in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data"):
        mock.api("POST /rules", rule, 415, {"Content-Type": kind})
    mock.api("POST /rules", b" " * (1 << 20) + rule, 413, as_json)
    assert mock.api("GET /rules")["rules"] == []
    mock.api("POST /rules", rule, 200, as_json | {"Host": own, "Origin": f"http://{own}"})


def test_on_every_interface_the_api_answers_only_to_names_that_no_page_can_have(serve):
    mock = serve("--host", "0.0.0.0", "--allow-host", "mock.example.com")
    for host in ("localhost:1", "10.1.2.3:26252", "[fd00::1]:26252", "simulator:26252", "Mock.Example.com:80"):
        mock.api("GET /state", None, 200, {"Host": host})
    for host in ("evil.example", "localhost.evil.example:80", "mock.example.com.evil.example", "simulator."):
        assert "--allow-host" in mock.api("GET /state", None, 403, {"Host": host})["error"]
        mock.api("GET /", None, 403, {"Host": host})


def test_the_token_guards_every_route_but_health(serve):
    mock = serve("--admin-token", "sesame")
    paths = mock.api("GET /openapi.json", headers={"Authorization": "Bearer sesame"})["paths"]
    names = [operation["operationId"] for methods in paths.values() for operation in methods.values()]
    assert len(set(names)) == len(names) and paths["/rules"]["post"]["operationId"] == "add_rule"
    routes = [(method.upper(), path.replace("{", "").replace("}", "")) for path in paths for method in paths[path]]
    for given in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": "Bearer sesamee"}):
        passed = [path for method, path in routes if http(mock.admin_port, method, path, None, given)[0] != 401]
        assert passed == ["/health"]
    assert "sesame" not in mock.log() + run("--help", BEAMNG_MOCK_ADMIN_TOKEN="sesame").stdout


def test_the_manual_lists_every_route(mock):
    manual = (ROOT / "docs/http-api.md").read_text().splitlines()
    for path, methods in mock.api("GET /openapi.json")["paths"].items():
        for method in methods:
            assert any(f"{path}`" in line and f"`{method.upper()}" in line for line in manual), (method, path)


@pytest.mark.timeout(600)
def test_schemathesis_finds_no_server_error(world, tmp_path):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance,status_code_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"http://{HOST}:{world.admin_port}/openapi.json"]
    options = ["--checks", checks, "--max-examples", "30", "--seed", "1", "--phases", "coverage,fuzzing"]
    # A generated step may have a million frames.
    options += ["--request-timeout", "300", "--suppress-health-check", "too_slow"]
    variables = environment(NO_PROXY=HOST, no_proxy=HOST)
    result = subprocess.run(command + options, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-6000:]
    world.api("POST /reset")
    assert tour(world)["time"] == pytest.approx(1)


def test_the_advertised_port_is_set_for_good(serve, world):
    assert "shared" in world.api("PUT /advertised-port", {"port": 4000}, 409)["error"]
    mock = serve(*WORLD, "--vehicle-ports", "shared")
    mock.api("PUT /advertised-port", {"port": 4000})
    mock.api("POST /reset")
    assert mock.raw().ask("StartVehicleConnection", vid="ego")["result"] == 4000
