"""The game's general Lua helpers. The expected values are those of its scripts under LuaJIT."""

import pytest
from beamngpy import Vehicle
from beamngpy.logging import BNGError

from support.drives import car, speed_mps, start

RESULTS = {
    "quat()": "quat(1,0,0,0)",
    "type(vec3()) .. tostring(quat() == quat()) .. tostring(vec3(1, 2) == vec3{1, 2, 0})": "cdatafalsetrue",
    "quatFromAxisAngle(vec3(0, 0, 2), math.pi).z": "2",
    "quatFromDir(vec3(-1, -1, 0))": "quat(0,0,0.9238795325,-0.3826834324)",
    "quatFromEuler(0, 0, 0.5):toEulerYXZ().x": "0.5",
    "vec3(5, 3, 0):distanceToLineSegment(vec3(), vec3(1, 0, 0))": "5",
    "(push3(1, 2, 3) * 2 + vec3(1, 0, 0)):dot(vec3(1, 1, 1))": "13",
    "intersectsRay_Sphere(vec3(), vec3(1, 0, 0), vec3(10, 3, 0), 5)": "6",
    "catmullRom(0, 1, 4, 9, 0.5) .. ' ' .. linearScale(7, 0, 5, 10, 20) .. ' ' .. clamp(0/0, 1, 2)": "2.25 20 1",
    "dumps({1, 'a', k = {vec3(1, 2, 3)}, ['b c'] = {}}, nil, 'say \"x\"')": (
        '{ 1, "a",\n  ["b c"] = {},\n  k = { vec3(1,2,3) }\n}, nil, \'say "x"\''
    ),
    "dumps(nil) .. dumpsz({{1}}, 1)": "{ {...} }",
    "serialize(jsonDecode('/* c */ {a = [1,, 2,] // d\\n}'))": '{["a"]={1,2}}',
    "tostring(jsonDecode('5')) .. tostring(jsonDecode('[0.3]')[1] == 0.3)": "nilfalse",
    r"""jsonDecode([=[["\u0041"]]=])[1]""": r"\u0041",
    "jsonEncodePretty{a = {1, 2}}": '{\n  "a":[\n    1,\n    2\n  ]\n}',
    "serialize(split('a,,b', ',')) .. trim(' x ') .. tostring(('abc'):endswith('bc'))": '{"a","","b"}xtrue',
    "serialize(tableKeysSorted(tableMerge({b = 1}, {7, a = 2})))": '{1,"a","b"}',
    "table.concat({path.splitWithoutExt('a/b.pc')}, ' ') .. colorHex(1, 2)": "a/ b pc258",
    "bit.tohex(bit.bswap(0x12345678)) .. table.concat(table.move({1, 2, 3}, 1, 3, 2))": "785634121123",
    "setfenv(function() return x end, {x = 4})() + (function() setfenv(1, {x = 1}) return x end)()": "5",
}
REFUSED = {
    "vec3() * vec3()": "cannot convert",
    "vec3{1, 2}": "cannot convert",
    "quat(0, 0, 1)": "cannot convert",
    "pairs(vec3())": "pairs",
    "vec3()[1]": "cannot be indexed",
    "vec3().w": "no member named 'w'",
    "(function() vec3().name = 1 end)()": "no member named 'name'",
    "#vec3()": "length",
    "vec3():set{1, 2, 3}": "xyz",
    "setfenv(type, {})": "cannot change environment",
}


def run(target, expression):
    return target.queue_lua_command(f"return {expression}", True)


def test_helpers_give_the_games_results(mock, bng):
    assert {expression: run(bng, expression) for expression in RESULTS} == RESULTS
    assert mock.notices() == []


def test_what_the_game_refuses_or_hangs_on_is_an_error(bng):
    hangs = {"split('a', '')": "would hang", r"""jsonDecode([=[["a\n]=])""": "would hang"}
    for expression, cause in (REFUSED | hangs).items():
        with pytest.raises(BNGError, match=cause):
            run(bng, expression)


@pytest.mark.parametrize(("protocol", "expected"), [("v1.26", "-9e999 nil false"), ("v1.27", "9e999 function true")])
def test_helpers_follow_the_release(mock, speak, protocol, expected):
    speak(protocol)
    expression = "('%s %s %s'):format(jsonEncode(1/0), type(median3), (pcall(function() return vec3():xy() end)))"
    assert run(mock.open(), expression) == expected


def test_a_chunks_own_globals_survive_the_loading_of_helpers(bng):
    bng.queue_lua_command("split = 7 setmetatable(_G, {})")
    assert run(bng, "split .. trim(' a ')") == "7a"


def test_an_extension_is_loaded_through_require(bng):
    bng.queue_lua_command("package.loaded['my/lap_timer'] = {laps = 3} extensions.load('my/lap_timer')")
    assert run(bng, "my_lap__timer.laps") == "3"
    bng.queue_lua_command("extensions.unload('my_lap__timer')")
    assert run(bng, "package.loaded['my/lap_timer']") == "nil"


def test_getters_of_controllers_and_wheels_and_a_safe_teleport(mock, bng):
    start(bng, ego := Vehicle("ego", "etk800", part_config="vehicles/etk800/854_police_A.pc"))
    assert run(ego, "#controller.getControllersByType('lightbar')") == "1"
    assert run(ego, "controller.mainController.engineInfo[18]") == "1"
    assert run(ego, "wheels.wheels[wheels.wheelIDs.FL].name .. wheels.rotatorCount") == "FL0"

    bng.queue_lua_command("spawn.safeTeleport(scenetree.ego, vec3(20, 20, 5), quat(0, 0, 0, 1))")
    ego.sensors.poll()
    assert ego.state["pos"] == pytest.approx((20, 20, 0), abs=1)
    assert ego.state["dir"] == pytest.approx((0, 1, 0), abs=0.01)
    assert mock.notices() == []


def test_a_push_lasts_one_frame_by_default(bng):
    start(bng, ego := car())
    bng.control.step(1)
    ego.queue_lua_command("thrusters.applyVelocity(obj:getDirectionVector() * 10)")
    bng.control.step(2)
    assert speed_mps(ego) == pytest.approx(10, abs=1)


@pytest.mark.fail_at_end
def test_only_a_name_that_the_game_has_raises_a_notice(mock, bng):
    start(bng, ego := car())
    assert run(ego, "wheels.wheels[0].mine or wheels.mine or controller.mine or mine or spawnPrefab") == "nil"
    assert mock.notices() == []

    assert run(ego, "wheels.wheels[0].treadCoef or jsonReadFile or os.date") == "nil"
    assert run(bng, "spawnPrefab or scenetree.ego.getInitialNodePosition") == "nil"
    names = [notice["message"].split("'")[1] for notice in mock.notices()]
    assert names == ["wheels.0.treadCoef", "jsonReadFile", "os.date", "spawnPrefab", "getInitialNodePosition"]


@pytest.mark.fail_at_end
@pytest.mark.parametrize("protocol", ["v1.26", "v1.27"])
def test_a_name_of_the_newer_scripts_raises_a_notice_only_in_their_release(mock, speak, protocol):
    speak(protocol)
    start(bng := mock.open(), ego := car())
    in_vehicle = "wheels.wheels[0].isPunctured or wheels.deflateTire or controller.mainController.hasCustomName"
    assert run(ego, f"{in_vehicle} or wheels.mine or getOwningPrefab") == "nil"
    assert run(bng, "canSpawnAnotherVehicle or spawn.pickSpawnPoint or spawn.mine") == "nil"

    newer_names = [
        "wheels.0.isPunctured",
        "wheels.deflateTire",
        "controller.mainController.hasCustomName",
        "canSpawnAnotherVehicle",
        "spawn.pickSpawnPoint",
    ]
    names = [notice["message"].split("'")[1] for notice in mock.notices()]
    assert names == (newer_names if protocol == "v1.27" else [])


@pytest.mark.fail_at_end
def test_any_missing_member_of_the_newest_main_controller_raises_a_notice(mock, bng):
    start(bng, ego := car())
    assert run(ego, "controller.mainController.setStarter or controller.mainController.addedLater") == "nil"
    names = [notice["message"].split("'")[1] for notice in mock.notices()]
    assert names == ["controller.mainController.setStarter", "controller.mainController.addedLater"]
