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


def test_a_closing_car_gives_its_doppler_range_and_bearing(bng):
    ego, other = oncoming(bng, 15)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.6), field_of_view_y=30)
    bng.control.step(60)
    range_m, doppler_mps, azimuth, elevation, section, signal, facing = radar.poll().T
    ray = np.array([-np.sin(azimuth) * np.cos(elevation), -np.cos(azimuth) * np.cos(elevation), np.sin(elevation)])
    points, moves = (range_m * ray).T + radar.get_position(), np.abs(doppler_mps) > 0.02
    assert 14 < speed_mps(other) < 15.1 and moves.sum() > 100
    assert doppler_mps[moves] == pytest.approx(-speed_mps(other) * ray[1, moves], abs=0.02)
    corners = np.array(list(other.get_bbox().values()))
    assert (points[moves] > corners.min(axis=0) - 0.02).all() and (points[moves] < corners.max(axis=0) + 0.02).all()
    assert np.abs(points[~moves, 2]).max() < 0.01
    assert section.min() > 0 and signal.min() > 0 and facing[moves].max() > 0.95 and facing[~moves].max() < 0.3
    assert ad_hoc(radar) == pytest.approx(radar.poll(), abs=0.02, rel=1e-3)


def test_scenery_closes_on_a_radar_that_drives(bng):
    ego, _ = oncoming(bng, 0)
    radar = Radar("front", bng, ego, pos=(0, -2.6, 0.6), range_min_cutoff=5, range_direct_max_cutoff=20)
    ego.control(parkingbrake=0, gear=0)
    ego.set_velocity(10, 0.1)
    bng.control.step(60)
    range_m, doppler_mps, azimuth, elevation, *_ = radar.poll().T
    assert doppler_mps == pytest.approx(speed_mps(ego) * np.cos(azimuth) * np.cos(elevation), abs=0.05)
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
