"""The user's own Lua modules, and the game's capture entry points."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
from beamngpy import Vehicle
from beamngpy.logging import BNGDisconnectedError, BNGError, BNGValueError

from support.drives import car, read, speed_mps, start, states
from support.process import BINARY, Mock, free_ports, info, run, wait_until

MODULES = {
    "common/units.lua": "return {kmh = function(mps) return 3.6 * mps end}",
    "ge/extensions/my/referee.lua": """
        local M = {seconds = 0}
        function M.onExtensionLoaded() M.greeting = 'ready' end
        function M.onUpdate(_, simulated) M.seconds = M.seconds + simulated end
        function M.onSocketMessage(request)
          if request.type == 'Speed' then
            local vehicle = scenetree.findObject(request.vid)
            if not vehicle then return request:sendBNGValueError('no such car') end
            request:sendResponse{type = 'Speed', result = {kmh = require('units').kmh(vehicle:getVelocity():length())}}
          elseif request.type == 'Trip' then
            error('tripped')
          end
        end
        return M""",
    "ge/extensions/spinner.lua": "return {onUpdate = function() while true do end end, onVehicleSpawned = print}",
    "vehicle/extensions/governor.lua": """
        local M = {}
        function M.updateGFX() input.event('throttle', electrics.values.wheelspeed < 5 and 1 or 0) end
        function M.onSocketMessage(request) if request.type == 'Ping' then request:sendACK('Pong') end end
        return M""",
    "vehicle/extensions/auto/tally.lua": """
        return {updateGFX = function() electrics.values.frames = (electrics.values.frames or 0) + 1 end}""",
}


@pytest.fixture
def mod(tmp_path):
    for name, source in MODULES.items():
        (tmp_path / "mod/lua" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "mod/lua" / name).write_text(source)
    return tmp_path / "mod"


def test_extensions_add_functions_hooks_and_message_types(serve, mod):
    mock = serve("--scenarios", mod, "--strict")
    bng, ego, other = mock.open(), car(extensions=["governor"]), car("other")
    bng.disconnect()
    bng.open(extensions=["my/referee"], launch=False)
    assert bng.queue_lua_command("return extensions.isExtensionLoaded('my/referee') and my_referee.greeting", True)
    start(bng, ego, other)
    bng.control.step(600)
    assert speed_mps(ego) == pytest.approx(5, abs=0.7) and speed_mps(other) == 0
    assert read(ego, "electrics")["frames"] == read(other, "electrics")["frames"] == 600
    assert float(bng.queue_lua_command("return my_referee.seconds", True)) == pytest.approx(10)
    assert bng.connection.message("Speed", vid="ego") == {"kmh": pytest.approx(3.6 * speed_mps(ego), abs=1e-3)}
    ego.connection.send({"type": "Ping"}).ack("Pong")
    with pytest.raises(BNGValueError, match="no such car"):
        bng.connection.message("Speed", vid="nobody")
    with pytest.raises(BNGError, match=r"referee.lua:11: tripped"):
        bng.connection.message("Trip")
    assert mock.notices() == []

    bng.queue_lua_command("extensions.unload('my_referee')")
    with pytest.raises(BNGError, match="not handled"):
        bng.connection.message("Speed", vid="ego")
    assert bng.queue_lua_command("return extensions.my_referee.seconds", True) == "0"


@pytest.mark.fail_at_end
def test_what_an_extension_cannot_have_is_a_notice(serve, mod):
    mock = serve("--scenarios", mod)
    bng, ego = mock.open(), car()
    start(bng, ego)
    assert bng.queue_lua_command("extensions.load('spinner', 'a/b') return extensions.a_b", True) == "nil"
    ego.control(throttle=1)
    bng.control.step(120)
    wanted = ["onVehicleSpawned of extension 'spinner' is never called", "no extension 'a_b'", "budget of work"]
    assert all(text in notice["message"] for text, notice in zip(wanted, mock.notices(), strict=True))
    assert mock.notices()[-1]["count"] == 1 and speed_mps(ego) > 5


def test_a_module_that_does_not_compile_stops_the_server(mod):
    (mod / "lua/common/units.lua").write_text("\nreturn = 1")
    result = run("--scenarios", mod, "--port", 0)
    assert result.returncode == 2 and f"{mod / 'lua/common/units.lua'}:2: " in result.stderr


def test_lua_given_at_launch_is_run(mod):
    lua = "extensions.load('tech/techCore');extensions.load('my/referee');word = 'a;b'"
    with Mock([BINARY, "-tport", free_ports(1)[0], "-lua", lua], BEAMNG_MOCK_SCENARIOS=mod) as mock:
        assert mock.open().queue_lua_command("return my_referee.greeting .. word", True) == "readya;b"


def captured_drive(bng):
    """Gives the user folder, and where the car has come to."""
    bng.queue_lua_command("extensions.tech_techCapture.enableRequestCapture('runs/one')")
    ego = car()
    start(bng, ego)
    ego.control(throttle=1, steering=0.1)
    bng.control.step(90)
    pos = read(ego)["pos"]
    bng.queue_lua_command("extensions.tech_techCapture.disableRequestCapture()")
    bng.scenario.stop()
    return Path(bng.user_with_version) / "runs", pos


def last_position(responses):
    last = next(line for line in responses.read_text().splitlines()[::-1] if '"VehicleUpdate"' in line)
    return json.loads(last)["data"]["state"]["state"]["pos"]


@pytest.mark.fail_at_end
def test_requests_are_captured_merged_and_played(mock, bng):
    folder, pos = captured_drive(bng)
    assert len(list(folder.iterdir())) == 2
    merge = "return extensions.tech_capturePlayer.mergeCaptures('runs/one.log', 'REQUEST', false)"
    assert bng.queue_lua_command(merge, True) == "runs/one.log" and len(list(folder.iterdir())) == 3
    requests = info(folder / "one.log")["requests"]

    bng.queue_lua_command("extensions.tech_capturePlayer.playCapture('runs/one.GE.log', true, 0)")
    with pytest.raises(BNGError, match="being played already"):
        bng.queue_lua_command("tech_capturePlayer.playCapture('runs/one.log')", True)
    wait_until((folder / "one_response.log").exists)
    assert sorted(path.name for path in folder.iterdir()) == ["one.log", "one_response.log"]
    assert info(folder / "one_response.log")["responses"] == requests > 10
    assert last_position(folder / "one_response.log") == pytest.approx(pos) and pos[1] < -3
    assert states(bng, ["ego"])["ego"]["pos"] == pytest.approx(pos)
    with pytest.raises(BNGError, match="response capture"):
        bng.queue_lua_command("tech_capturePlayer.playCapture('runs/one_response.log')", True)
    assert bng.queue_lua_command("return tech_capturePlayer.mergeCaptures('none.log')", True) == "nil"
    assert ["mergeCaptures has failed" in notice["message"] for notice in mock.notices()] == [True]


def test_a_launch_plays_a_capture_and_quits(serve, tmp_path):
    folder, pos = captured_drive(serve("--user-path", tmp_path).open())
    lua = "extensions.tech_capturePlayer.playCapture('runs/one.GE.log', 'runs/out.log', -1, true, true)"
    assert run("-tport", free_ports(1)[0], "-userpath", tmp_path, "-lua", lua).returncode == 0
    assert last_position(folder / "out.log") == pytest.approx(pos)


def test_a_frame_hook_that_deletes_a_vehicle_closes_its_port(serve, mod):
    (mod / "lua/ge/extensions/spinner.lua").write_text("return {onUpdate = function() return scenetree.x:delete() end}")
    mock = serve("--scenarios", mod)
    bng = mock.open()
    start(bng, Vehicle("x", "etk800"))
    socket = mock.raw_vehicle(mock.raw(), "x")
    socket.state()
    bng.queue_lua_command("extensions.load('spinner')")
    bng.control.step(1)
    assert socket.receive() is None


def test_a_capture_with_a_step_plays_under_a_stepped_clock(serve):
    bng = serve("--clock", "stepped").open()
    folder, pos = captured_drive(bng)
    bng.queue_lua_command("extensions.tech_capturePlayer.playCapture('runs/one.GE.log', true, 0)")
    bng.control.step(600)
    assert last_position(folder / "one_response.log") == pytest.approx(pos)


def warm_up_that_plays(serve, tmp_path, arguments, frames):
    """A server whose warm-up has started a captured drive and stepped, and where that drive ends."""
    options = ("--user-path", tmp_path, "--clock", "stepped")
    folder, pos = captured_drive(serve(*options).open())
    # Playing merges the capture's files and deletes them, and the warm-up needs them again.
    shutil.copytree(folder, tmp_path / "unplayed")
    recorder = serve(*options, "--record", tmp_path / "warm.tcap")
    bng = recorder.open(quit_on_close=False)
    bng.queue_lua_command(f"extensions.tech_capturePlayer.playCapture('runs/one.GE.log', {arguments})")
    # A capture that quits the game at its end cuts the step off.
    with contextlib.suppress(BNGDisconnectedError):
        bng.control.step(frames)
    recorder.stop()
    shutil.rmtree(folder)
    shutil.move(tmp_path / "unplayed", folder)
    return serve(*options, "--warm-up", tmp_path / "warm.tcap"), folder, pos


def test_a_capture_that_a_warm_up_has_started_plays_on_for_the_client(serve, tmp_path):
    mock, folder, pos = warm_up_that_plays(serve, tmp_path, "'runs/out.log', 0", frames=5)
    assert not (folder / "out.log").exists()
    mock.open().control.step(600)
    assert last_position(folder / "out.log") == pytest.approx(pos)


def test_a_warm_up_ends_before_the_quit_of_a_capture_that_it_plays(serve, tmp_path):
    mock, _, pos = warm_up_that_plays(serve, tmp_path, "'runs/out.log', 0, true, true", frames=600)
    assert mock.api("GET /state")["vehicles"]["ego"]["pos"] == pytest.approx(pos)


def test_a_refused_capture_leaves_the_running_one(bng):
    bng.queue_lua_command("extensions.tech_techCapture.enableRequestCapture('z')")
    with pytest.raises(BNGError, match="may not hold"):
        bng.queue_lua_command("tech_techCapture.enableRequestCapture('../z')", True)
    bng.env.get_gravity()
    assert "GetGravity" in (Path(bng.user_with_version) / "z.GE.log").read_text()


@pytest.mark.fail_at_end
def test_frame_hooks_share_the_memory_of_all_states_and_a_stopped_one_is_named(serve, mod):
    hog = "local kept, mb = {}, ('x'):rep(1e3):rep(1e3) return {updateGFX = function() kept[#kept + 1] = mb .. 1 end}"
    (mod / "lua/vehicle/extensions/hog.lua").write_text(hog)
    mock = serve("--scenarios", mod, "--clock", "stepped")
    bng = mock.open()
    start(bng)
    for number in range(7):
        bng.vehicles.spawn(Vehicle(f"car{number}", "etk800", extensions=["hog"]), (10 * number, 0, 0.5))
    bng.control.step(90)
    stopped = [notice["message"] for notice in mock.notices()]
    assert stopped and all("hooks of 'car" in text and "not enough memory" in text for text in stopped)


@pytest.mark.fail_at_end
def test_a_missing_member_of_a_vehicle_table_raises_a_notice(mock, bng):
    start(bng, ego := Vehicle("ego", "etk800"))
    assert ego.queue_lua_command("return v.data.nodes or ai.mode or jsonDecode('1,\"x\":2')", True) == "nil"
    assert [notice["message"].split("'")[1] for notice in mock.notices()] == ["v.data.nodes", "ai.mode"]
