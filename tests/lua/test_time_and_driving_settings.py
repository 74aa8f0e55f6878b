"""A setting or a Lua call that changes time or driving in the game does so here, or raises a notice."""

import pytest
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, start


@pytest.fixture
def ego(bng):
    vehicle = car()
    start(bng, vehicle)
    return vehicle


def spawn(bng, name):
    vehicle = car(name)
    bng.vehicles.spawn(vehicle, (50, 0, 0))
    return vehicle


def test_lua_sets_the_length_of_a_frame(bng, ego):
    for chunk, frame_s in [
        ("be:setPhysicsDeterministic(true)", 0.05),
        ("be:setPhysicsDeterministic(false)", 1 / 60),
        ("Engine.setFPSLimiter(25)", 0.04),
        ("Engine.setFPSLimiterEnabled(false)", 1 / 60),
    ]:
        bng.queue_lua_command(chunk, True)
        before_s = read(ego)["time"]
        bng.control.step(20)
        assert read(ego)["time"] - before_s == pytest.approx(20 * frame_s)


def test_lua_steps_pauses_and_resumes(bng, ego):
    before_s = read(ego)["time"]
    bng.queue_lua_command("for _ = 1, 1000 do be:physicsStep(30) end", True)
    assert read(ego)["time"] - before_s == pytest.approx(0.5)

    assert bng.queue_lua_command("be:setPhysicsRunning(true) return simTimeAuthority.getPause()", True) == "false"
    assert bng.queue_lua_command("simTimeAuthority.togglePause() return be:getEnabled()", True) == "false"


def test_abs_is_off_only_in_cars_that_spawn_after_the_setting(mock, bng, ego):
    bng.queue_lua_command("settings.setValue('absBehavior', 'off')", True)
    cars = [ego, spawn(bng, "late")]
    for vehicle in cars:
        vehicle.control(throttle=1, parkingbrake=0)
    bng.control.step(420)
    for vehicle in cars:
        vehicle.control(throttle=0, brake=1)
    bng.control.step(40)
    assert [bool(read(vehicle, "electrics")["abs_active"]) for vehicle in cars] == [True, False]
    assert mock.notices() == []


def test_the_default_gearbox_mode_outlasts_a_load(bng):
    bng.settings.change("defaultGearboxBehavior", "realistic")
    start(bng, ego := car())
    ego.control(throttle=1, parkingbrake=0)
    bng.control.step(60)
    assert read(ego, "electrics")["gearboxMode"] == "realistic" and speed_mps(ego) == pytest.approx(0, abs=0.01)
    with pytest.raises(BNGError, match="arcade or realistic"):
        bng.settings.change("defaultGearboxBehavior", "fast")


def test_the_ignition_level_holds_for_new_and_reset_cars(bng, ego):
    bng.settings.change("spawnVehicleIgnitionLevel", 1)
    late = spawn(bng, "late")
    bng.control.step(1)
    assert [read(vehicle, "electrics")["ignitionLevel"] for vehicle in (ego, late)] == [2, 1]
    ego.teleport((0, 20, 0.5))
    bng.control.step(1)
    assert read(ego, "electrics")["ignitionLevel"] == 1


@pytest.mark.fail_at_end
def test_what_is_not_simulated_raises_a_notice(mock, bng, ego):
    for key, setting in {"autoClutch": True, "steeringLimitEnabled": False, "uiUnitLength": "imperial"}.items():
        bng.settings.change(key, setting)
    bng.queue_lua_command("simTimeAuthority.set(1) be:executeJS('document.title = 1')", True)
    assert mock.notices() == []

    settings = {
        "absBehavior": "arcade",
        "autoClutch": False,
        "gearboxSafety": False,
        "steeringLimitEnabled": "false",
        "startThermalsPreHeated": False,
        "protocols_outgauge_enabled": True,
    }
    for key, setting in settings.items():
        bng.settings.change(key, setting)
    chunks = {
        "slow motion": "simTimeAuthority.set(0.5)",
        "replay": "core_replay.loadFile('a.rpl')",
        "bngApi": "be:executeJS('bngApi.engineLua(1)')",
    }
    for chunk in chunks.values():
        bng.queue_lua_command(chunk, True)
    assert all(text in notice["message"] for text, notice in zip([*settings, *chunks], mock.notices(), strict=True))


def test_a_vehicle_cannot_change_a_setting(ego):
    with pytest.raises(BNGError, match="setValue"):
        ego.queue_lua_command("settings.setValue('absBehavior', 'off')", True)
