"""Quirks of the handlers on a vehicle's port: recordings, tyres, couplers and the AI's target."""

import json
from pathlib import Path

import pytest
from beamngpy.logging import BNGError

from support.drives import car, read, speed_mps, start


def messages(mock):
    return [notice["message"] for notice in mock.notices()]


@pytest.mark.parametrize(("protocol", "notice_count"), [("v1.26", 0), ("v1.27", 1)])
def test_the_newest_release_warns_of_recording_a_script(mock, speak, protocol, notice_count):
    speak(protocol)
    start(bng := mock.open(), ego := car())
    ego.ai.start_recording()
    ego.control(throttle=1)
    bng.control.step(120)
    ego.ai.stop_recording("a.json")
    assert len(json.loads((Path(bng.user_with_version) / "a.json").read_text())["path"]) > 3
    assert ["Wrong ACK" in message for message in messages(mock)] == [True] * notice_count


def test_an_ai_mode_ends_a_recording_and_the_stop_ends_that_mode(mock, bng):
    start(bng, ego := car(), car("other"), level="west_coast_usa", pos=(-717, 101, 118))

    def stop():
        ego.ai.stop_recording("a.json")
        return json.loads((Path(bng.user_with_version) / "a.json").read_text())["path"]

    assert not stop() and any("no recording is running" in message for message in messages(mock))
    ego.ai.start_recording()
    bng.control.step(1)
    ego.ai.set_mode("span")
    bng.control.step(300)
    assert speed_mps(ego) > 1 and len(stop()) == len(stop()) == 1
    bng.control.step(60)
    assert read(ego, "electrics")["throttle_input"] == 0


@pytest.mark.parametrize(("protocol", "flat_count"), [("v1.26", 4), ("v1.27", 1)])
def test_older_releases_deflate_all_tyres_unless_lua_asks(mock, speak, protocol, flat_count):
    speak(protocol)
    start(mock.open(), ego := car(), scripted := car("scripted"))
    ego.deflate_tire(2)
    scripted.queue_lua_command("beamstate.deflateTire(2)")
    assert (read(ego, "damage")["damage"], read(scripted, "damage")["damage"]) == (1000 * flat_count, 1000)
    if flat_count == 4:
        ego.deflate_tire(9)
        assert "deflates all tyres" in messages(mock)[0]
    else:
        with pytest.raises(BNGError, match="wheelId"):
            ego.deflate_tire(9)


@pytest.mark.parametrize(
    ("options", "is_towed"),
    [({}, False), ({"nodetag": "tow_hitch"}, True), ({"nodetag": "tow_hitch", "force_auto_coupling": True}, False)],
)
def test_a_second_toggle_ends_only_a_timed_search(bng, options, is_towed):
    start(bng, ego := car(model="pickup"), trailer := car("trailer", "boxutility"))
    for _ in range(2):
        ego.couplers.toggle(**options)
    x, y, z = read(ego)["pos"]
    trailer.teleport((x, y + 5.4, z))
    bng.control.step(30)
    ego.control(throttle=0.5)
    bng.control.step(180)
    assert (speed_mps(trailer) > 1) == is_towed


def test_an_unknown_target_leaves_the_ai_its_old_one(mock, bng):
    start(bng, ego := car(), car("other"), car("third"), level="west_coast_usa", pos=(-717, 101, 118))
    ego.ai.set_target("other", "flee")
    ego.ai.set_target("nobody", "flee")
    bng.control.step(300)
    assert abs(speed_mps(ego)) > 1 and "there is no vehicle 'nobody', so the AI keeps its target" in messages(mock)
