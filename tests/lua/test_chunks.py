"""Lua chunks, their results, and the game's API."""

import math

import numpy as np
import pytest
from beamngpy import ProceduralCube
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, start, states, yaw
from support.lua import value
from support.roads import damage, road, stage, watch


def xyz(target, expression):
    return value(target, f"({expression}):toTable()")


@pytest.fixture
def ego(bng):
    vehicle = car()
    start(bng, vehicle, car("other", "pickup"), rot=yaw(30))
    return vehicle


RESULTS = {
    "return": "nil",
    "return 4/2, 7": "2",
    "return 1/3": "0.33333333333333",
    "return 1e100": "1e+100",
    "return 1/0 .. ' ' .. tostring(0/0)": "inf nan",
    "return 2^53 + 1 == 2^53": "true",
    "return ('%d %5.1f %s'):format(2.9, 1, nil)": "2   1.0 nil",
    "return vec3(1, 2, 3) * 2 - vec3{0, 0, 0.5}": "vec3(2,4,5.5)",
    "return quat(0, 0, 0, 1)": "quat(0,0,0,1)",
    "return {}": "table: 0x7f0000000040",
    "local n = 0 for i = 1, 5 do if i % 2 == 0 then goto skip end n = n + i ::skip:: end return n": "9",
    "return bit.bor(bit.lshift(1, 31), 1) .. bit.tohex(255, 2) .. bit.band(-1, 6)": "-2147483647ff6",
    "return loadstring('return ...')(select(2, unpack{1, 2})) + table.getn{1, 2, 3}": "5",
    "return [==[a]]b]==]": "a]]b",
    "local s = '' for k in pairs{b = 1, a = 1, 7, 8, [0.5] = 1} do s = s .. k .. ' ' end return s": "0.5 1 2 a b ",
    "local t = {3, 1, 2} table.sort(t) table.insert(t, 2, 9) return table.remove(t, 1) .. table.concat(t)": "1923",
    "return select(2, xpcall(error, function(e) return e .. '!' end, 'x'))": "x!",
    "local f = coroutine.wrap(function() pcall(coroutine.yield, 1) return 2 end) return f() + f()": "3",
    r"return jsonEncode{{}, {1, 'a\n'}, {x = 1/0}, vec3(1, 2, 3), {[0] = true}, print}": (
        r'[{},[1,"a\n"],{"x":9e999},{"x":1,"y":2,"z":3},{"0":true},null]'
    ),
    """return jsonDecode('{"a": [1, {"b": "c"}]}').a[2].b .. tostring(jsonDecode('{oops'))""": "cnil",
    "return serialize{1, {a = 'b'}, vec3(1, 2, 3)}": '{1,{["a"]="b"},vec3(1,2,3)}',
    "return deserialize(serialize{n = -1/0}).n": "-inf",
    "return tostring(SimulationManager) .. tostring(getCurrentLevelIdentifier()) .. getMissionFilename()": "nilnil",
    "guihooks.message('hi') ui_visibility.set(false) core_replay.toggleRecording() return be:executeJS('x')": "nil",
}


def test_results_are_text_as_luajit_writes_it(mock, bng):
    assert {chunk: bng.queue_lua_command(chunk, True) for chunk in RESULTS} == RESULTS
    assert bng.queue_lua_command("return 1") is None and mock.notices() == []


@pytest.mark.fail_at_end
def test_errors_are_those_of_the_game_and_unseen_ones_are_notices(mock, bng):
    with pytest.raises(BNGError) as error:
        bng.queue_lua_command("before = 1 foo.bar()", True)
    assert str(error.value) == """[string "before = 1 foo.bar()"]:1: attempt to index global 'foo' (a nil value)"""
    assert bng.queue_lua_command("return before", True) == "1" and mock.notices() == []
    with pytest.raises(BNGError, match="table value"):
        bng.queue_lua_command("error({})")
    assert mock.raw().ask("QueueLuaCommandGE", chunk="x = = 1", resp=True) == {"_id": 0}
    assert bng.queue_lua_command("y = = 1") is None and bng.queue_lua_command("error('quiet')") is None
    assert bng.queue_lua_command("return core_multiSpawn and 1 or 2", True) == "2"
    wanted = ["x = = 1", "y = = 1", "quiet", "'core_multiSpawn'"]
    assert all(text in notice["message"] for text, notice in zip(wanted, mock.notices(), strict=True))


def test_strict_turns_an_unseen_error_into_a_reply(serve):
    with pytest.raises(BNGError, match=r"--strict.*attempt to call global 'setValue'"):
        vehicle = car()
        start(serve("--strict").open(), vehicle)
        vehicle.queue_lua_command("setValue('throttle', 1)")


def test_globals_last_as_long_as_their_state(mock, bng, ego):
    bng.queue_lua_command("name = 'engine'")
    ego.queue_lua_command("name = 'vehicle'")
    assert mock.raw().ask("QueueLuaCommandGE", chunk="return name", resp=True)["resp"] == b"engine"
    assert ego.queue_lua_command("return name .. tostring(be)", True) == "vehiclenil"
    bng.vehicles.switch(ego)
    bng.queue_lua_command("return core_vehicle_manager.reloadVehicle(0)")
    bng.vehicles.await_reconnect("ego")
    ego.connect(bng, tries=1)
    assert ego.queue_lua_command("return name", True) == "nil"
    start(bng, car())
    assert bng.queue_lua_command("return name", True) == "engine"
    bng.control.quit_beamng()
    assert mock.open().queue_lua_command("return name", True) == "nil"


def test_chance_follows_the_seed(serve):
    draws = [serve("--seed", seed).open().queue_lua_command("return math.random(1e6)", True) for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


def test_quaternions_turn_as_the_games_do(bng):
    assert xyz(bng, f"quat{yaw(30)} * vec3(0, -1, 0)") == pytest.approx([-0.5, -math.sqrt(0.75), 0])
    assert xyz(bng, "quatFromEuler(0, 0, math.rad(30))") == pytest.approx(yaw(30))
    ahead, up = np.array([1, 2, 2]) / 3, np.array([2, 1, -2]) / 3
    turn = "quatFromDir(vec3(1, 2, 2), vec3(2, 1, -2))"
    assert xyz(bng, f"{turn} * vec3(0, 1, 0)") == pytest.approx(ahead)
    assert xyz(bng, f"{turn} * vec3(0, 0, 1)") == pytest.approx(up)
    assert xyz(bng, "vec3(1, 0, 0):cross(vec3(0, 3, 0)):normalized()") == [0, 0, 1]


def test_both_sides_read_the_state_sensors_values(bng, ego):
    ego.control(throttle=1)
    bng.control.step(90)
    state, listed = read(ego), bng.vehicles.get_current_info()
    bng.queue_lua_command("it = scenetree.findObject('ego')")
    getters = {"Position": "pos", "Velocity": "vel", "DirectionVector": "dir", "DirectionVectorUp": "up"}
    for target, name in ((bng, "it"), (ego, "obj")):
        for getter, key in (getters | {"Rotation": "rotation"}).items():
            assert xyz(target, f"{name}:get{getter}()") == pytest.approx(state[key], abs=1e-9)
        assert value(target, f"{name}:getID()") == listed["ego"]["id"]
    pitch_rad = math.asin(state["dir"][2])
    assert value(ego, "{obj:getRollPitchYaw()}") == pytest.approx([0, pitch_rad, -math.radians(30)], abs=1e-6)
    described = "{it:getName(), it:getJBeamFilename(), it:getClassName(), it == be:getPlayerVehicle(0)}"
    assert value(bng, described) == ["ego", "etk800", "BeamNGVehicle", True]
    assert value(bng, "{be:getObjectCount(), be:getObject(1):getName(), #getAllVehicles()}") == [2, "other", 2]
    assert value(bng, "scenetree.findClassObjects('BeamNGVehicle')") == ["ego", "other"]
    assert value(bng, "{scenetree.findObject('nobody') == nil, be:getObject(2) == nil}") == [True, True]
    bng.queue_lua_command("all = {} for id, one in activeVehiclesIterator() do all[one:getName()] = id end")
    assert value(bng, "all") == {name: info["id"] for name, info in listed.items()}
    level = "{getCurrentLevelIdentifier(), getMissionFilename(), scenario_scenarios.getScenario().state}"
    assert value(bng, level) == ["tech_ground", "/levels/tech_ground/main.level.json", "running"]
    assert value(bng, "FS:getUserPath()") == bng.system.get_environment_paths()["user"] + "/"


def test_inputs_drive_and_a_reset_returns(bng, ego):
    home = read(ego)["pos"]
    ego.queue_lua_command("input.event('throttle', 0.8, FILTER_DIRECT) input.event('nitro', 3, 1)")
    bng.control.step(120)
    assert speed_mps(ego) > 5 and read(ego, "electrics")["throttle_input"] == 0.8
    assert value(ego, "{input.lastInputs['local'].throttle, input.lastInputs['local'].nitro}") == [0.8, 3]
    assert value(ego, "wheels.wheels[2].wheelSpeed") == pytest.approx(speed_mps(ego), abs=0.05)
    bng.queue_lua_command("getPlayerVehicle(0):setPositionNoPhysicsReset(vec3(50, 60, 0.21))")
    assert read(ego)["pos"] == pytest.approx([50, 60, 0.21]) and speed_mps(ego) > 5
    ego.queue_lua_command("beamstate.breakHinges()")
    assert damage(ego) > 1000
    bng.queue_lua_command("be:getPlayerVehicle(0):requestReset()")
    assert (read(ego)["pos"], speed_mps(ego), damage(ego)) == (pytest.approx(home), 0, 0)


def test_electrics_are_live_and_take_keys_of_their_own(bng, ego):
    ego.queue_lua_command("kept = electrics.values kept.mine = {1, 2} kept.rpm = -1 electrics.horn(true)")
    ego.queue_lua_command("controller.mainController.setGearboxMode('realistic') input.event('throttle', 1)")
    bng.control.step(60)
    seen = read(ego, "electrics")
    assert (seen["mine"], seen["horn"], seen["gearboxMode"]) == ([1, 2], 1, "realistic")
    assert value(ego, "kept.rpm") == pytest.approx(seen["rpm"]) and seen["rpm"] > 3000
    assert value(ego, "{powertrain.getDevice('gearbox').type, v.data.input.steeringWheelLock}") == [
        "automaticGearbox",
        510,
    ]
    ego.queue_lua_command("electrics.setIgnitionLevel(0) kept.mine = nil")
    bng.control.step(600)
    seen = read(ego, "electrics")
    assert (seen["rpm"], seen["running"], seen["ignitionLevel"], "mine" in seen) == (0, False, 0, False)
    ego.queue_lua_command("electrics.setIgnitionLevel(3)")
    bng.control.step(120)
    assert read(ego, "electrics")["rpm"] > 3000


@pytest.mark.parametrize(("mode", "locks"), [("realistic", False), ("off", True)])
def test_a_push_and_the_brakes_without_abs(bng, ego, mode, locks):
    ego.control(parkingbrake=0, gear=0)
    bng.control.step(30)
    ego.queue_lua_command(
        f"wheels.setABSBehavior('{mode}') thrusters.applyVelocity(obj:getDirectionVector() * 20, 0.1)"
    )
    bng.control.step(7)
    assert speed_mps(ego) == pytest.approx(20, abs=0.3)
    ego.control(brake=1)
    bng.control.step(40)
    assert speed_mps(ego) > 10 and (read(ego, "electrics")["wheelspeed"] < 0.1) == locks


def test_the_ai_takes_paths_and_speeds(bng):
    ego = car()
    stage(bng, {ego: ((0, 0, 0), yaw(0))}, roads=[road((0, 20), (0, -900))], waypoints={"end": (0, -800, 0)})
    script = "{{x = 0, y = -5, z = 0}, {x = 0, y = -60, z = 0}, {x = 20, y = -120, z = 0}}"
    ego.queue_lua_command(f"ai.driveUsingPath{{script = {script}, routeSpeed = 8, routeSpeedMode = 'limit'}}")
    (track,) = watch(bng, [ego], 30)
    assert track.speed.max() == pytest.approx(8, abs=0.5) and track.distances_m((20, -120))[-1] < 4
    ego.queue_lua_command("ai.driveUsingPath{wpTargetList = {'end'}} ai.setSpeed(12) ai.setSpeedMode('limit')")
    ego.queue_lua_command("ai.driveInLane('on') ai.setAggression(0.5) ai.setAvoidCars('off')")
    (track,) = watch(bng, [ego], 30)
    assert track.speed[-1] == pytest.approx(12, abs=0.5) and track.xy[-1][0] == pytest.approx(-2, abs=0.8)
    ego.queue_lua_command("ai.setMode('stop')")
    assert watch(bng, [ego], 8)[0].speed[-1] == 0


def test_objects_are_hit_by_rays_spawned_and_deleted(bng):
    stage(bng, {car(): ((0, 0, 0), yaw(0))}, meshes=[ProceduralCube(pos=(0, -12, 2), size=(4, 4, 4), name="cube")])
    assert value(bng, "castRayStatic(vec3(0, 5, 1), vec3(0, -1, 0), 100)") == pytest.approx(15, abs=1e-3)
    assert xyz(bng, "Engine.castRay(vec3(1, -12, 50), vec3(1, -12, -50), true, true).pt") == pytest.approx([1, -12, 4])
    bng.queue_lua_command("scenetree.findObject('cube'):delete()")
    assert value(bng, "castRayStatic(vec3(0, 5, 1), vec3(0, -1, 0), 100)") == 100
    assert value(bng, "castRayStatic(vec3(1, -12, 50), vec3(0, 0, -1), 100)") == pytest.approx(50, abs=1e-3)
    assert bng.queue_lua_command("return Engine.castRay(vec3(0, 0, 1), vec3(0, 0, 9))", True) == "nil"
    assert bng.scenario.find_objects_class("ProceduralMesh") == []

    options = "{pos = vec3(30, 0, 0), rot = quatFromDir(vec3(1, 0, 0)), config = 'd15_M', vehicleName = 'new'}"
    assert value(bng, f"core_vehicles.spawnNewVehicle('pickup', {options}):getName()") == "new"
    state = states(bng, ["new"])["new"]
    assert (state["pos"][0], state["dir"]) == (pytest.approx(30), pytest.approx([1, 0, 0]))
    bng.queue_lua_command("scenetree.new:delete()")
    assert list(bng.vehicles.get_current()) == ["ego"]


def test_the_two_sides_send_each_other_chunks(bng, ego):
    back = "obj:queueGameEngineLua('heard = ' .. serialize{obj:getID()})"
    assert bng.queue_lua_command(f"scenetree.ego:queueLuaCommand([[{back}]]) return heard", True) == "nil"
    assert value(bng, "heard") == [bng.vehicles.get_current_info()["ego"]["id"]]
    ego.queue_lua_command("n = 0 function again() n = n + 1 obj:queueLuaCommand('again()') end again()")
    before = value(ego, "n")
    bng.control.step(100)
    assert value(ego, "n") - before == 108


def test_settings_are_shared_with_the_client_and_set_the_frame(bng, ego):
    bng.settings.change("GraphicOverallQuality", "Low")
    assert value(bng, "{settings.getValue('GraphicOverallQuality'), settings.getValue('none', 7)}") == ["Low", 7]
    assert value(bng, "settings.getValue('fpsLimit')") == 60
    for change, frame_s in [
        (lambda: bng.queue_lua_command("settings.setValue('fpsLimit', 20)"), 0.05),
        (lambda: bng.settings.change("fpsLimit", "10"), 0.1),
        (lambda: bng.settings.change("fpsLimitEnabled", False), 1 / 60),
        (lambda: bng.queue_lua_command("be:setPhysicsSpeedFactor(2)"), 0.1),
        (bng.settings.set_nondeterministic, 1 / 60),
        (lambda: bng.settings.set_steps_per_second(25), 0.04),
        (bng.settings.remove_step_limit, 1 / 60),
    ]:
        change()
        before_s = read(ego)["time"]
        bng.control.step(10)
        assert read(ego)["time"] - before_s == pytest.approx(10 * frame_s)


def test_a_refusal_that_ends_a_chunk_is_told_once(serve):
    mock = serve("--strict")
    error = mock.raw().ask("QueueLuaCommandGE", chunk="x = core_foo")["bngError"]
    assert error.startswith(b"Refused under --strict: Lua reads 'core_foo'") and error.count(b"--allow") == 1
    assert len(mock.notices()) == 1
