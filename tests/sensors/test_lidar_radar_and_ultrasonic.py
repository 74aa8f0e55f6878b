"""Lidar, radar and ultrasonic readings of scenes whose geometry is known."""

import numpy as np
import pytest
from beamngpy.sensors import Lidar, Radar, Ultrasonic

from support.drives import car, speed_mps, start, yaw
from support.roads import stage
from support.sights import ASPHALT, CAR, FACE_Y, OBSTACLES, ad_hoc, cube_scene, middle

FAR_FROM_ALL = {"pos": (100, 100, 2), "is_static": True, "is_using_shared_memory": False}


def of_class(cloud, colour):
    return cloud["pointCloud"][(cloud["colours"] == colour).all(axis=1)]


def bearings_deg(lidar):
    """Clockwise from -Y."""
    x, y, _ = (lidar.poll()["pointCloud"] - lidar.get_position()).T
    return np.degrees(np.arctan2(-x, -y))


@pytest.mark.parametrize("route", ["socket", "memory", "stream", "ad hoc"])
def test_lidar_points_lie_on_the_cube_the_ground_and_the_own_car(bng, route):
    ego, centre = cube_scene(bng)
    options = {"is_using_shared_memory": route != "socket", "is_streaming": route in ("stream", "ad hoc")}
    lidar = Lidar("roof", bng, ego, is_annotated=True, density=20, **options)
    cloud = ad_hoc(lidar) if route == "ad hoc" else lidar.poll()
    cube, ground, own = (of_class(cloud, colour) for colour in (OBSTACLES, ASPHALT, CAR))
    assert len(cube) + len(ground) + len(own) == len(cloud["pointCloud"])
    assert np.abs(cube[:, 1] - FACE_Y).max() < 0.006 and np.abs(ground[:, 2]).max() < 0.006
    assert [*cube.min(axis=0)[::2], *cube.max(axis=0)[::2]] == pytest.approx([-2, 0, 2, 4], abs=0.08)
    assert np.abs(own - centre).max(axis=0)[1] < 2.5 and own[:, 2].min() > 1

    ranges_m = np.linalg.norm(ground - lidar.get_position(), axis=1)
    assert ranges_m.min() == pytest.approx(1.7 / np.sin(np.radians(26.9 / 2)), rel=0.03) and ranges_m.max() < 120
    assert not ((ground[:, 1] < FACE_Y - 0.01) & (np.abs(ground[:, 0]) < 2)).any()


def test_a_lidar_has_its_channels_its_range_and_its_density(bng):
    cube_scene(bng)
    options = {"vertical_resolution": 128, "max_distance": 30, **FAR_FROM_ALL}
    sparse, dense = (Lidar(f"d{density}", bng, density=density, **options).poll() for density in (100, 1))
    assert len(dense["pointCloud"]) == pytest.approx(100 * len(sparse["pointCloud"]), rel=0.01)
    ranges_m = np.linalg.norm(sparse["pointCloud"] - (100, 100, 2), axis=1)
    down_deg = np.sort(np.degrees(np.arcsin(2 / ranges_m)))
    rings = 1 + (np.diff(down_deg) > 0.1).sum()
    assert rings == pytest.approx(128 * (26.9 / 2 - np.degrees(np.arcsin(2 / 30))) / 26.9, abs=1)
    near, far = sparse["colours"][[ranges_m.argmin(), ranges_m.argmax()]].astype(int)
    assert near[0] > near[2] and far[2] > far[0]


def test_the_three_lidar_modes_cover_their_sectors(bng):
    cube_scene(bng)
    full = Lidar("full", bng, horizontal_angle=10, **FAR_FROM_ALL)
    options = {"is_360_mode": False, "horizontal_angle": 60, "frequency": 1, **FAR_FROM_ALL}
    fixed, rotating = Lidar("fixed", bng, **options), Lidar("rotating", bng, is_rotate_mode=True, **options)
    counts, _ = np.histogram(bearings_deg(full), bins=16, range=(-180, 180))
    assert counts.min() > 0.9 * counts.max()
    for turned_deg in (0, 72, 144):
        for lidar, middle_deg in [(fixed, 0), (rotating, turned_deg)]:
            bearings = bearings_deg(lidar) - middle_deg
            assert (bearings.min(), bearings.max()) == pytest.approx((-30, 30), abs=1)
        bng.control.step(12)


def test_lidar_colours_that_would_read_as_text_stay_binary(serve, tmp_path):
    (tmp_path / "levels").mkdir()
    (tmp_path / "levels/quarry.toml").write_text('format = 1\nflat_ground_m = 0\nground_class = "ROCK"')
    bng = serve("--scenarios", tmp_path).open()
    start(bng, car(), level="quarry")
    colours = Lidar("roof", bng, is_annotated=True, **FAR_FROM_ALL).poll()["colours"]
    assert len(colours) > 1000 and (colours[1:] == 96).all()


def oncoming(bng, closing_mps):
    """A parked car, and one that rolls towards it from 60 m ahead."""
    ego, other = car(), car("other")
    stage(bng, {ego: ((0, 0, 0), yaw(0)), other: ((-6, -60, 0), yaw(180))})
    other.control(parkingbrake=0, gear=0)
    other.set_velocity(closing_mps, 0.1)
    return ego, other


def radar_rays(azimuth, elevation, fov_deg):
    """The true directions of a radar that looks along -Y. Its angles are in proportion to a pinhole camera's pixels."""
    half_rad = np.radians(fov_deg / 2)
    right, down = np.array([azimuth, elevation]) / half_rad * np.tan(half_rad)
    return -np.array([right, np.ones_like(right), down]) / np.sqrt(1 + right**2 + down**2)


def test_the_radar_columns_follow_the_frames_of_the_game(bng):
    ego, _ = cube_scene(bng)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.4))
    range_m, _, azimuth, elevation, section, signal, weight = radar.poll().T.astype(float)
    assert np.unique(azimuth) == pytest.approx((np.arange(200) - 99.5) * np.radians(70) / 200, abs=1e-6)
    assert elevation[-1] == pytest.approx(99.5 * np.radians(70) / 200)
    assert section == pytest.approx(4 * np.pi * range_m**2 * np.maximum(weight, 1e-7), rel=1e-5)
    assert signal == pytest.approx(8.9242e20 * section / range_m**4, rel=1e-5)

    heights_m = radar.get_position()[2] + range_m * radar_rays(azimuth, elevation, 70)[2]
    assert np.abs(heights_m[elevation > 0.1]).max() < 0.01 and weight[elevation < 0].min() > 0.4
    near_ground, far_ground = weight[range_m < 1], weight[(elevation > 0.1) & (range_m > 2.5)]
    assert (near_ground > 0).mean() == pytest.approx(0.5, abs=0.05) and near_ground.max() < 0.15
    assert len(far_ground) > 100 and not far_ground.any()


def test_radar_and_ultrasonic_polls_ignore_a_request_for_shared_memory(mock, bng):
    ego, _ = cube_scene(bng)
    for kind in (Radar, Ultrasonic):
        sensor = kind("it", bng, ego, is_streaming=True)
        # BeamNGpy does not send this key with these polls.
        extras = ({}, {"isUsingSharedMemory": True})
        replies = [mock.raw().ask(f"Poll{kind.__name__}", name=sensor.name, **extra)["data"] for extra in extras]
        assert len(replies[0]) > 0 and replies[0] == replies[1]


def test_a_closing_car_gives_its_doppler_range_and_bearing(bng):
    ego, other = oncoming(bng, 15)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.6), field_of_view_y=30)
    bng.control.step(60)
    range_m, doppler_mps, azimuth, elevation, section, signal, weight = radar.poll().T
    ray = radar_rays(azimuth, elevation, 30)
    points, moves = (range_m * ray).T + radar.get_position(), np.abs(doppler_mps) > 0.02
    assert 14 < speed_mps(other) < 15.1 and moves.sum() > 100
    assert doppler_mps[moves] == pytest.approx(-speed_mps(other) * ray[1, moves], abs=0.02)
    corners = np.array(list(other.get_bbox().values()))
    assert (points[moves] > corners.min(axis=0) - 0.02).all() and (points[moves] < corners.max(axis=0) + 0.02).all()
    assert np.abs(points[~moves, 2]).max() < 0.01
    assert section.min() > 0 and signal.min() > 0 and weight[moves].max() == pytest.approx(0.49, abs=0.015)
    assert weight[~moves].max() < 0.01
    # The cross-section and the ratio follow from the noisy range.
    measured = [0, 1, 2, 3, 6]
    assert ad_hoc(radar)[:, measured] == pytest.approx(radar.poll()[:, measured], abs=0.02, rel=1e-3)


def test_scenery_closes_on_a_radar_that_drives(bng):
    ego, _ = oncoming(bng, 0)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.6), range_min_cutoff=5, range_direct_max_cutoff=20)
    ego.control(parkingbrake=0, gear=0)
    ego.set_velocity(10, 0.1)
    bng.control.step(60)
    range_m, doppler_mps, azimuth, elevation, *_ = radar.poll().T
    assert doppler_mps == pytest.approx(-speed_mps(ego) * radar_rays(azimuth, elevation, 70)[1], abs=0.05)
    assert 4.99 < range_m.min() < 6 and 15 < range_m.max() < 20.01


def test_the_radar_pictures_show_the_car_in_its_bins(bng):
    ego, other = oncoming(bng, 15)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.6), is_streaming=True, azimuth_bins=100, vel_bins=50)
    bng.control.step(60)
    right_m, ahead_m, _ = radar.get_position() - middle(other)
    plan = radar.stream_ppi()[: 200 * 100 * 4].reshape(100, 200, 4).astype(int)
    rows, columns = np.nonzero(plan[..., 0] > 100)
    assert np.median(rows) == pytest.approx(ahead_m - 2, abs=2)
    assert np.median(columns) == pytest.approx(100 + 2 * right_m, abs=2)

    doppler = radar.get_range_doppler()[: 200 * 50 * 4].reshape(50, 200, 4)
    assert set(np.nonzero(doppler[..., 0])[0]) == {24, 25, 32}
    assert np.nonzero(doppler[32, :, 0])[0].min() == pytest.approx(2 * (ahead_m - 2.2), abs=2)
    assert doppler[32, :, 0].max() > doppler[24:26, 20:, 0].max() > doppler[24:26, 60:, 0].max() > 0
    assert (radar.get_ppi() == radar.stream_ppi()).all()
    assert (radar.stream_range_doppler()[: doppler.size] == doppler.ravel()).all()


def test_ultrasonic_distance_to_the_cube(bng):
    ego, centre = cube_scene(bng)
    sensor = Ultrasonic("bumper", bng, ego, pos=(0, -2.6, 0.5), is_streaming=True)
    assert min(sensor.poll().values()) >= 9999
    ego.teleport((0, -5, 0.21), reset=True)
    gap_m = centre[1] - 5 - 2.6 - FACE_Y
    expected = dict.fromkeys(["distance", "windowMin", "windowMax"], gap_m)
    assert sensor.poll() == pytest.approx(expected, abs=0.01) and ad_hoc(sensor) == pytest.approx(expected, abs=0.01)
    assert sensor.stream() == pytest.approx([sensor.poll()["distance"]])


def test_ultrasonic_distance_between_two_parked_cars(bng):
    ego = car(model="etki")
    stage(bng, {ego: ((0, 0, 0), yaw(0)), car("other", "etki"): ((0, -5, 0), yaw(0))})
    # The game reads 0.406 m. A wide beam also meets the ground, which must not answer first.
    for fov_deg in (5.7, 70):
        sensor = Ultrasonic(f"fov{fov_deg}", bng, ego, pos=(0, -2.3, 0.6), field_of_view_y=fov_deg)
        assert sensor.poll()["distance"] == pytest.approx(0.406, abs=0.05)
