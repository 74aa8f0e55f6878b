"""The player's camera, debug drawing, the weather and the driving aids."""

import numpy as np
import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import Camera

from support.drives import car, read, start
from support.sights import cube_scene

A, B, C, D = (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)


@pytest.mark.fail_at_end
def test_player_cameras_keep_their_settings_for_each_vehicle(mock, bng):
    ego, other = car(), car("other")
    start(bng, ego, other)

    def focused(vehicle):
        return [mode for mode, settings in bng.camera.get_player_modes(vehicle).items() if settings["focused"]]

    bng.camera.set_player_mode(ego, "chase", {"distance": 12, "fov": 40, "rotation": (1, 2, 3), "offset": A})
    bng.camera.set_player_mode(ego, "driver", {})
    chase = bng.camera.get_player_modes(ego)["chase"]
    assert (chase["camDist"], chase["fov"], chase["camRot"], chase["offset"]) == (12, 40, [1, 2, 3], list(A))
    assert (focused(ego), focused(other)) == (["driver"], ["orbit"])
    other.switch()
    bng.camera.set_relative(C, dir=(0, -1, 0))
    assert focused(other) == ["relative"] and bng.camera.get_player_modes(other)["relative"]["pos"] == list(C)
    bng.camera.set_player_mode(ego, "selfie", {})
    assert focused(ego) == ["driver"] and "'selfie'" in mock.notices()[0]["message"]


def test_what_only_the_window_shows_is_acknowledged_and_leaves_no_trace(mock, bng):
    ego, _ = cube_scene(bng)
    camera = Camera("eye", bng, ego, resolution=(64, 64))
    before, debug = np.array(camera.poll()["colour"]), bng.debug
    for expected in (1, 2):
        ids = {
            debug.remove_polyline: debug.add_polyline([A, B], "red"),
            debug.remove_cylinder: debug.add_cylinder([A, B], 1, "red"),
            debug.remove_triangle: debug.add_triangle([A, B, C], "red", cling=True, offset=1),
            debug.remove_rectangle: debug.add_rectangle([A, B, C, D], "red"),
            debug.remove_text: debug.add_text(A, "here", "red"),
            debug.remove_square_prism: debug.add_square_prism([A, B], [(1, 1), (1, 1)], "red"),
        }
        spheres = debug.add_spheres([A, B], [1, 2], "red")
        assert set(ids.values()) == {expected} and spheres == [2 * expected - 1, 2 * expected]
        debug.remove_spheres(spheres)
        for remove, drawing in ids.items():
            remove(drawing)
    bng.ui.hide_hud()
    bng.ui.display_message("hello")
    bng.ui.show_hud()
    bng.settings.set_particles_enabled(False)
    bng.settings.apply_graphics()
    bng.camera.set_free(A, B)
    bng.control.step(12)
    assert (np.array(camera.poll()["colour"])[:24] == before[:24]).all() and mock.notices() == []
    with pytest.raises(BNGError, match=r"'vertices\[0\]'"):
        debug.add_triangle([(0, 0), B, C], "red")
    assert b"'objType'" in mock.raw().ask("RemoveDebugObjects", objType="blobs", objIDs=[1])["bngError"]
    with pytest.raises(BNGError, match="must hold a point"):
        debug.add_polyline([], "red")
    assert mock.raw().ask("AddDebugSpheres", coordinates=[A, B], radii=[1], colors=[[1] * 4])["sphereIDs"] == [5]
    assert mock.raw().ask("Echo", data={"a": [1]})["data"] == {"a": [1]}


@pytest.mark.parametrize(
    ("protocol", "own_keys", "after_a_second"),
    [
        ("v1.26", "dayScale nightScale azimuthOverride", "03:00:00"),
        ("v1.27", "latitude longitude year month day utcOffset dstRule celestialProfile", "01:00:00"),
    ],
)
def test_the_time_of_day_has_the_keys_and_the_rates_of_its_release(mock, speak, protocol, own_keys, after_a_second):
    speak(protocol)
    bng = mock.open()
    start(bng, car())
    assert set(bng.env.get_tod()) == {"time", "timeStr", "play", "dayLength", "startTime", *own_keys.split()}
    bng.env.set_tod("00:00:00", play=True, day_length=24, night_scale=3)
    bng.control.step(60)
    assert bng.env.get_tod()["timeStr"] == after_a_second
    assert ["night_scale" in notice["message"] for notice in mock.notices()] == [True] * (protocol == "v1.27")


def test_a_time_of_day_is_read_as_far_as_it_fits(mock, bng):
    start(bng, car())
    for text, expected in [("7", "07:00:00"), ("25:90", "02:30:00"), ("6:15 pm", "06:15:00"), ("noon", "00:00:00")]:
        bng.env.set_tod(text)
        assert bng.env.get_tod()["timeStr"] == expected
    assert [notice["count"] for notice in mock.notices()] == [2]


@pytest.mark.fail_at_end
def test_fog_comes_in_its_time_and_hides_what_is_far(mock, bng):
    cube_scene(bng)
    camera = Camera("eye", bng, pos=(0, 80, 2), resolution=(64, 64), field_of_view_y=10, requested_update_time=0)

    def contrast():
        image = np.array(camera.poll()["colour"])[..., :3].astype(int)
        return np.abs(image[28, 32] - image[28, 2]).sum()

    bng.env.set_weather_preset("sunny_noon", 0)
    clear = contrast()
    assert bng.env.get_tod()["timeStr"] == "12:00:00" and clear > 100
    bng.env.set_weather_preset("foggy_morning", time=2)
    # As BeamNGpy 1.25.1 sends it.
    bng.connection.send({"type": "TimeOfDayChange", "tod": 0.25}).ack("TimeOfDayChanged")
    assert bng.env.get_tod()["timeStr"] == "18:00:00"
    bng.env.set_tod(0)
    assert contrast() == clear
    bng.control.step(60)
    half = contrast()
    bng.control.step(60)
    assert clear > half > contrast() > 0 and contrast() < clear / 4
    # Without a time, the change takes 15 s.
    mock.raw().ask("SetWeatherPreset", preset="sunny")
    bng.control.step(14 * 60)
    assert contrast() < clear
    bng.control.step(61)
    assert contrast() == clear
    bng.env.set_weather_preset("hail")
    assert "'hail'" in mock.notices()[0]["message"]


@pytest.mark.fail_at_end
def test_esc_modes_cycle_and_off_keeps_it_from_acting(mock, bng):
    ego, truck = car(), car("truck", "pickup")
    start(bng, ego, truck)
    modes = []
    for _ in range(4):
        modes.append(ego.get_esc_mode())
        ego.cycle_esc_mode()
    truck.set_esc_mode("off")
    assert modes == ["comfort", "sport", "off", "comfort"] and truck.get_esc_mode() == "none"
    ego.control(throttle=1)
    bng.control.step(240)
    ego.control(steering=1)
    bng.control.step(30)
    assert read(ego, "electrics")["esc_active"]
    ego.set_esc_mode("off")
    ego.set_esc_mode("drift")
    bng.control.step(1)
    said = " ".join(notice["message"] for notice in mock.notices())
    assert not read(ego, "electrics")["esc_active"] and "'drift'" in said and "'truck' has no ESC" in said
