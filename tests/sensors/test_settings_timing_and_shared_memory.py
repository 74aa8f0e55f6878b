"""What all rendered sensors share: settings, timing, noise, names, limits and shared memory."""

import os
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import numpy as np
import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import GPS, AdvancedIMU, Camera, Lidar, Radar, Ultrasonic

from support.drives import car, start
from support.process import wait_until
from support.roads import TOWN
from support.sights import OBSTACLES, ad_hoc, cube_scene, mask

RENDERED = [Camera, Lidar, Radar, Ultrasonic]
BUMPER = {"pos": (0, -2.6, 1)}
on_linux = pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="only Linux shows shared memory as files")


def gap_m(sensor, reading):
    """To the cube, which is all that is level with the sensor."""
    if isinstance(sensor, Camera):
        return np.array(reading["depth"])[32, 32] / 255 * 10
    if isinstance(sensor, Lidar):
        points = reading["pointCloud"]
        return sensor.get_position()[1] - points[(points[:, 2] > 2)][:, 1].mean()
    return reading[reading[:, 3] < 0, 0].min() if isinstance(sensor, Radar) else reading["distance"]


def facing_cube(kind, bng, ego, **options):
    reach = {
        Camera: {"resolution": (64, 64), "near_far_planes": (0.001, 10)},
        Ultrasonic: {"near_far_planes": (0.1, 10), "range_direct_max_cutoff": 10},
    }
    return kind("it", bng, ego, **BUMPER, **reach.get(kind, {}), **options)


def segments_of(sensor):
    return [Path("/dev/shm", it.name) for it in vars(sensor).values() if isinstance(it, SharedMemory)]


@pytest.mark.parametrize("kind", RENDERED)
def test_getters_give_what_was_set(bng, kind):
    ego, centre = cube_scene(bng)
    sensor = kind("it", bng, ego, dir=(3, -4, 0), update_priority=0.25, **BUMPER)

    def settings():
        return sensor.get_requested_update_time(), sensor.get_update_priority(), sensor.get_max_pending_requests()

    assert settings() == (0.1, 0.25, 10)
    sensor.set_requested_update_time(0.3)
    sensor.set_update_priority(0.5)
    sensor.set_max_pending_requests(5)
    assert settings() == (0.3, 0.5, 5)
    assert [*sensor.get_position(), *sensor.get_direction()] == pytest.approx([*centre + BUMPER["pos"], 0.6, -0.8, 0])
    if kind in (Lidar, Ultrasonic):
        assert sensor.get_is_visualised() is True
        sensor.set_is_visualised(False)
        assert sensor.get_is_visualised() is False


def test_the_setters_of_a_lidar_change_its_cloud(mock, bng):
    ge, lidar = mock.raw(), Lidar("it", bng, cube_scene(bng)[0])
    lidar.set_is_annotated(True)
    assert lidar.get_is_annotated() and (lidar.poll()["colours"] == OBSTACLES).all(axis=1).any()
    for name, value in {"MaxDistance": 9, "VerticalResolution": 32, "Frequency": 5}.items():
        ge.ask(f"SetLidar{name}", name="it", **{name[0].lower() + name[1:]: value})
        assert ge.ask(f"GetLidar{name}", name="it")["data"] == value
    assert 8 < np.linalg.norm(lidar.poll()["pointCloud"] - lidar.get_position(), axis=1).max() < 9.01


@pytest.mark.parametrize("kind", [Camera, Radar, Ultrasonic])
def test_a_poll_gives_the_last_due_reading_and_an_ad_hoc_request_this_moment(bng, kind):
    ego, _ = cube_scene(bng)
    sensor = facing_cube(kind, bng, ego, requested_update_time=0.5)
    ego.control(throttle=1)
    true_m = []
    for _ in range(5):
        true_m.append(sensor.get_position()[1] + 10)
        assert gap_m(sensor, sensor.poll()) == pytest.approx(true_m[(len(true_m) - 1) // 2 * 2], abs=0.05)
        request = sensor.send_ad_hoc_poll_request()
        bng.control.step(15)
        assert gap_m(sensor, sensor.collect_ad_hoc_poll_request(request)) == pytest.approx(true_m[-1], abs=0.05)
    assert true_m[3] < true_m[2] - 0.3


@pytest.mark.parametrize("kind", RENDERED)
def test_a_negative_update_time_leaves_only_ad_hoc_readings(bng, kind):
    ego, centre = cube_scene(bng)
    sensor = facing_cube(kind, bng, ego, requested_update_time=-1)
    bng.control.step(30)
    is_idle = {
        Camera: lambda images: set(images.values()) == {None},
        Lidar: lambda cloud: cloud["pointCloud"].size == cloud["colours"].size == 0,
        Radar: lambda returns: returns.size == 0,
        Ultrasonic: lambda echo: min(echo.values()) >= 9999,
    }
    assert gap_m(sensor, ad_hoc(sensor)) == pytest.approx(centre[1] + 7.4, abs=0.05)
    assert is_idle[kind](sensor.poll())
    sensor.set_requested_update_time(0.1)
    assert gap_m(sensor, sensor.poll()) == pytest.approx(centre[1] + 7.4, abs=0.05)


def test_an_idle_camera_leaves_its_shared_memory_zero(bng):
    camera = Camera("it", bng, cube_scene(bng)[0], requested_update_time=-1, is_using_shared_memory=True)
    assert [np.array(image).max() for image in camera.poll().values()] == [0, 0, 0]


@pytest.mark.parametrize("clock", ["real", "paced", "stepped"])
def test_a_stream_is_current_when_a_step_is_acknowledged(serve, clock):
    bng = serve("--clock", clock).open()
    ego, _ = cube_scene(bng)
    camera = facing_cube(Camera, bng, ego, is_using_shared_memory=True, is_streaming=True)
    ego.control(throttle=1)
    for _ in range(6):
        bng.control.step(12)
        assert gap_m(camera, camera.stream()) == pytest.approx(camera.get_position()[1] + 10, abs=0.05)
    assert gap_m(camera, camera.stream()) < 6


def test_a_stream_follows_time_that_runs_freely(bng):
    ego, _ = cube_scene(bng)
    camera = facing_cube(Camera, bng, ego, is_using_shared_memory=True, is_streaming=True)
    ego.control(throttle=1)
    bng.control.resume()
    assert wait_until(lambda: 0 < gap_m(camera, camera.stream()) < 6)


def town_readings(mock, extra_polls=0):
    bng, ego = mock.open(), car()
    start(bng, ego, car("other", "pickup"), **TOWN)
    # The cars settle on their springs.
    bng.control.step(120)
    camera, lidar, radar = Camera("camera", bng, ego), Lidar("lidar", bng, ego), Radar("radar", bng, ego)
    sonar, imu = Ultrasonic("sonar", bng, ego, dir=(0, 0, -1)), AdvancedIMU("imu", bng, ego, is_send_immediately=True)
    for _ in range(extra_polls):
        lidar.poll()
        ad_hoc(radar)
    rounds = []
    for _ in range(2):
        bng.control.step(12)
        noisy = [lidar.poll()["pointCloud"], radar.poll()[:, :2], list(sonar.poll().values()), imu.poll()["accRaw"]]
        rounds.append([np.array(reading) for reading in [*noisy, *camera.poll().values()]])
    return rounds


def same(one, other):
    return [np.array_equal(*pair) for pair in zip(one, other, strict=True)]


def test_noise_is_small_and_follows_the_seed_alone(serve):
    first, second = town_readings(serve("--clock", "stepped", "--threads", 1))
    assert all(same(second, town_readings(serve("--clock", "stepped", "--threads", 5), extra_polls=2)[1]))
    assert same(first, second) == [False] * 4 + [True] * 3
    assert same(first, town_readings(serve("--clock", "stepped", "--seed", 1))[0]) == [False] * 4 + [True] * 3

    exact, again = town_readings(serve("--clock", "stepped", "--noise", "off"))
    assert all(same(exact, again))
    assert [np.std(first[index] - exact[index]) for index in (0, 1)] == pytest.approx([0.001, 0.002], rel=0.1)
    # The client's own tests demand that every figure of a parked car's reading changes.
    assert (first[0][0] != second[0][0]).all() and (first[2] != second[2]).all()


@pytest.mark.fail_at_end
def test_unknown_and_repeated_names_raise_notices(mock, bng):
    ge, (ego, _) = mock.raw(), cube_scene(bng)
    first = Camera("eye", bng, ego, resolution=(8, 8))
    Camera("eye", bng, ego, resolution=(8, 8), dir=(0, 1, 0))
    assert first.get_direction() == pytest.approx((0, 1, 0))
    first.remove()
    first.remove()
    assert ge.ask("PollCamera", name="eye", isUsingSharedMemory=False).keys() == {"type", "_id"}
    assert ge.ask("PollGPSGE", name="none")["data"] == [] and "data" not in ge.ask("GetGPSId", name="none")
    assert ge.ask("CollectAdHocPollRequestGPS", requestId=7)["data"] is False
    assert [(notice["kind"], notice["message"][:27], notice["count"]) for notice in mock.notices()] == [
        ("sensor", "Camera 'eye' is opened agai", 1),
        ("sensor", "there is no Camera 'eye'; i", 2),
        ("sensor", "there is no GPS 'none'; it ", 2),
        ("sensor", "an ad-hoc GPS reading is un", 1),
    ]
    assert mask(Camera("eye", bng, ego).poll()["annotation"], OBSTACLES).any()


def test_sensors_go_with_their_vehicle(serve):
    bng, ego, other = serve("--strict").open(), car(), car("other")
    start(bng, ego, other)
    gone, kept = ([Radar(f"r{it.vid}", bng, it), GPS(f"g{it.vid}", bng, it)] for it in (ego, other))
    bng.control.step(12)
    bng.vehicles.despawn(ego)
    for sensor in gone:
        with pytest.raises(BNGError, match="went with its vehicle"):
            sensor.poll()
    assert all(len(sensor.poll()) > 5 for sensor in kept)
    with pytest.raises(BNGError, match='Vehicle not found: "ego"'):
        Radar("late", bng, ego)


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (Camera, {"resolution": (8193, 8)}, "'size"),
        (Camera, {"resolution": (0, 8)}, "'size"),
        (Camera, {"resolution": (8000, 8000)}, "at most 36000000 pixels"),
        (Camera, {"field_of_view_y": 180}, "'fovY'"),
        (Camera, {"near_far_planes": (5, 5)}, "'nearFarPlanes'"),
        (Ultrasonic, {"range_min_cutoff": 9}, "'range_min_cutoff'"),
        (Lidar, {"density": 0}, "'density'"),
        (Lidar, {"vertical_resolution": 5000}, "'vRes'"),
        (Radar, {"size": (4000, 4000)}, "at most 3200000 rays"),
        (Radar, {"range_bins": 2000, "azimuth_bins": 2000}, "'azimuth_bins' must make at most 1000000 bins"),
        (Ultrasonic, {"pos": (float("nan"), 0, 0)}, "'pos"),
        *[
            (kind, {key: (0, 0, 0)}, f"'{key}' must be a dir")
            for kind in [*RENDERED, AdvancedIMU]
            for key in ("dir", "up")
        ],
    ],
)
def test_bad_settings_are_refused_by_name(bng, kind, options, cause):
    ego, _ = cube_scene(bng)
    with pytest.raises(BNGError, match=cause):
        kind("it", bng, ego, **options, **({"is_using_shared_memory": False} if kind is Lidar else {}))


@on_linux
@pytest.mark.parametrize("ending", ["remove", "despawn", "load", "quit", "signal"])
def test_segments_are_unlinked_however_a_sensor_ends(mock, ending):
    bng = mock.open()
    ego, _ = cube_scene(bng)
    sensors = [Lidar("lidar", bng, ego), Camera("camera", bng, ego, is_using_shared_memory=True)]
    sensors += [kind("it", bng, ego, is_streaming=True) for kind in (Radar, Ultrasonic)]
    segments = [segment for sensor in sensors for segment in segments_of(sensor)]
    assert len(segments) == 8 and all(segment.exists() for segment in segments)
    endings = {
        "remove": lambda: [sensor.remove() for sensor in sensors],
        "despawn": lambda: bng.vehicles.despawn(ego),
        "load": lambda: start(bng, car()),
        "quit": bng.close,
        "signal": mock.stop,
    }
    endings[ending]()
    wait_until(lambda: not any(segment.exists() for segment in segments), patience_s=10)


@on_linux
@pytest.mark.fail_at_end
def test_a_segment_that_shrinks_gives_an_error_or_a_notice(mock, bng):
    ego, _ = cube_scene(bng)
    polled, streamed = Lidar("polled", bng, ego), Lidar("streamed", bng, ego, is_streaming=True)
    for lidar in (polled, streamed):
        os.truncate(segments_of(lidar)[0], 100)
    bng.control.step(12)
    with pytest.raises(BNGError, match="Lidar/polled is too small: it has 100 bytes"):
        polled.poll()
    assert "Lidar/streamed is too small" in mock.notices()[0]["message"]
    assert segments_of(streamed)[0].stat().st_size == 100


def test_only_a_clients_own_segments_of_the_right_size_are_opened(mock, bng):
    cube_scene(bng)
    ge, small, foreign = mock.raw(), SharedMemory(create=True, size=16), SharedMemory(f"own{os.getpid()}", True, 4096)

    def refusal(name):
        fields = {"size": (32, 32), "useSharedMemory": True, "colourShmemName": name, "colourShmemSize": 4096}
        return ge.ask("OpenCamera", name="eye", vid="ego", **fields)["bngError"].decode()

    try:
        assert "--ipc=host" in refusal("psm_00000000") and "is_using_shared_memory=False" in refusal("psm_00000000")
        assert "gives a segment such a name" in refusal(foreign.name)
        assert "are needed" in refusal(small.name)
        assert not any(foreign.buf) and not any(small.buf)
    finally:
        # This fails if the mock has removed one.
        small.unlink()
        foreign.unlink()


@on_linux
@pytest.mark.parametrize("digits", [1, 16])
def test_a_segment_that_beamng_rs_has_named_is_written(serve, digits):
    segment = SharedMemory(f"shmem_{os.getpid():0{digits}X}", create=True, size=4 * 8 * 6)
    ge, view = serve("--start", "two_cars").raw(), {"pos": [0, 0, 200], "dir": [0, 1, 1], "isStatic": True}
    memory = {"useSharedMemory": True, "colourShmemName": f"/{segment.name}", "colourShmemSize": segment.size}
    assert "type" in ge.ask("OpenCamera", name="it", size=[8, 6], renderColours=True, **view, **memory)
    ge.ask("PollCamera", name="it", isUsingSharedMemory=True)
    red, green, blue = segment.buf[:3]
    assert 0 < red < green < blue
    segment.close()
    segment.unlink()
