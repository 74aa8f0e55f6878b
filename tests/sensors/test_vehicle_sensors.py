"""The sensors that sample their vehicle, against its State and against known geometry."""

import math

import numpy as np
import pytest
from beamngpy.sensors import GPS, AdvancedIMU, IdealRadar, Mesh, PowertrainSensor, RoadsSensor

from support.drives import car, read, speed_mps, yaw
from support.roads import road, stage
from support.sights import ad_hoc, cube_scene, middle

SAMPLERS = [AdvancedIMU, GPS, PowertrainSensor, IdealRadar, RoadsSensor]


def column(samples, key):
    return np.array([sample[key] for sample in samples.values()])


def on_road(bng, x_m=-2, heading_deg=0):
    """A car on a straight road, 8 m wide, along the Y axis."""
    ego = car()
    stage(bng, {ego: ((x_m, 0, 0), yaw(heading_deg))}, roads=[road((0, 200), (0, 0), (0, -200))])
    return ego


def world_acceleration(samples):
    axes = np.stack([column(samples, axis) for axis in ("dirX", "dirY", "dirZ")], axis=1)
    return np.einsum("ni,nij->nj", column(samples, "accRaw"), axes)


@pytest.mark.parametrize("period_s", [0.001, 0.01, 0.05])
def test_the_imu_integrates_to_the_velocity_and_the_heading(bng, period_s):
    ego = on_road(bng)
    at = read(ego)["pos"] - middle(ego)
    imu = AdvancedIMU("imu", bng, ego, pos=tuple(at.tolist()), physics_update_time=period_s)
    ego.control(throttle=0.7, steering=0.1)
    bng.control.step(300)
    samples, state = imu.poll(), read(ego)
    assert len(samples) == round(5 / period_s) and speed_mps(ego) > 10
    assert world_acceleration(samples).sum(axis=0) * period_s == pytest.approx(state["vel"], abs=0.1)
    turned_rad = column(samples, "angVel")[:, 2].sum() * period_s
    assert turned_rad == pytest.approx(math.atan2(state["dir"][0], -state["dir"][1]), abs=0.02) and turned_rad < -0.5
    assert column(samples, "pos")[-1] == pytest.approx(state["pos"], abs=0.01)


@pytest.mark.parametrize("period_s", [0.01, 0.05, 0.06, 0.5])
def test_the_imu_counts_a_crash_once(bng, period_s):
    ego, _ = cube_scene(bng)
    ego.control(throttle=1)
    bng.control.step(60)
    before, imu = speed_mps(ego), AdvancedIMU("imu", bng, ego, pos=(0, 0, 0.5), physics_update_time=period_s)
    bng.control.step(180)
    forward_mps2 = column(imu.poll(), "accRaw")[:, 0]
    assert forward_mps2.min() * period_s < -2
    assert forward_mps2.sum() * period_s == pytest.approx(speed_mps(ego) - before, abs=0.1)


def test_the_imu_feels_its_lever_arm_and_gravity(bng):
    ego = on_road(bng)
    ego.control(throttle=0.2, steering=1)
    bng.control.step(1200)
    inner = AdvancedIMU("inner", bng, ego, pos=(0, 0, 0.5), is_send_immediately=True)
    outer = AdvancedIMU("outer", bng, ego, pos=(2, 0, 0.5), is_send_immediately=True, is_using_gravity=True)
    bng.control.step(6)
    near, far = inner.poll(), outer.poll()
    spin = near["angVel"][2]
    assert spin < -0.5
    assert np.subtract(far["accRaw"], near["accRaw"])[1] == pytest.approx(-9.81, abs=0.1)
    outer.set_is_using_gravity(False)
    bng.control.step(6)
    assert np.subtract(outer.poll()["accRaw"], inner.poll()["accRaw"]) == pytest.approx([0, 0, 2 * spin**2], abs=0.1)


def test_the_imu_smooths_as_the_game_does(bng):
    ego = on_road(bng)
    plain, smooth = (AdvancedIMU(f"s{strength}", bng, ego, smoother_strength=strength) for strength in (0, 2))
    ego.control(throttle=1)
    bng.control.step(60)
    samples = plain.poll()
    assert column(samples, "accSmooth") == pytest.approx(column(samples, "accRaw"))
    first = second = np.zeros(3)
    for sample in smooth.poll().values():
        first = first + (sample["accRaw"] - first) / 11
        second = second + (first - second) / 11
        assert sample["accSmooth"] == pytest.approx(second)
    assert second[0] > 2.5


@pytest.mark.parametrize("key", ["frequencyCutoff", "accelFrequencyCutoff"])
def test_the_cutoff_of_older_clients_makes_a_low_pass_filter(bng, key):
    ego = on_road(bng)
    bng.connection.send(
        {"type": "OpenAdvancedIMU", "name": "it", "vid": "ego", "physicsUpdateTime": 0.01, key: 0.2}
    ).recv()
    ego.control(throttle=1)
    bng.control.step(60)
    expected = 0
    for sample in bng.connection.send({"type": "PollAdvancedImuGE", "name": "it"}).recv()["data"].values():
        expected += (sample["accRaw"][0] - expected) * 2 * np.pi * 0.2 * 0.01
        assert sample["accSmooth"][0] == pytest.approx(expected, rel=0.01, abs=1e-6)
    assert expected > 1


def test_gps_moves_by_the_right_degrees(bng):
    ego = on_road(bng, heading_deg=-135)
    gps = GPS("gps", bng, ego, ref_lon=8.8, ref_lat=60, is_send_immediately=True)
    assert gps.poll() == []
    ego.control(throttle=1)
    bng.control.step(300)
    fix, (east_m, north_m, _) = gps.poll(), middle(ego)
    assert east_m > 30 and north_m > 30
    assert (fix["x"], fix["y"]) == pytest.approx((east_m, north_m), abs=0.05)
    assert (fix["lon"], fix["lat"]) == pytest.approx((8.8 + fix["x"] / 55659.94, 60 + fix["y"] / 111133.3), abs=1e-9)


@pytest.mark.parametrize(("x_m", "heading_deg", "right_m"), [(-1.5, 0, 1.5), (3, 0, -3), (3, 180, 3), (-6, 0, 6)])
def test_the_roads_sensor_gives_the_lane_offset(bng, x_m, heading_deg, right_m):
    ego = on_road(bng, x_m, heading_deg)
    # A car is placed by its reference point, which is not in its middle.
    ego.teleport((float(2 * x_m - middle(ego)[0]), 0, 0.21))
    sensor = RoadsSensor("lane", bng, ego, is_send_immediately=True)
    bng.control.step(1)
    lane = sensor.poll()
    assert [lane[key] for key in ("dist2CL", "dist2Left", "dist2Right", "halfWidth", "headingAngle")] == pytest.approx(
        [right_m, abs(4 + right_m), abs(4 - right_m), 4, 0], abs=0.01
    )
    ahead = math.cos(math.radians(heading_deg))
    assert [lane[f"xStart{line}"] for line in ("L", "CL", "R")] == pytest.approx([4 * ahead, 0, -4 * ahead], abs=1e-6)
    assert lane["roadRadius"] > 1e6 and ahead * lane["yP3onCL"] < ahead * lane["yP0onCL"]


def test_the_roads_sensor_follows_a_bend(bng):
    ego, angles = car(), np.radians(np.arange(-90, 91, 10))
    bend = road(*zip((50 * np.cos(angles)).tolist(), (50 * np.sin(angles)).tolist(), strict=True))
    stage(bng, {ego: ((50, 0, 0), yaw(160))}, roads=[bend])
    lane = ad_hoc(RoadsSensor("lane", bng, ego))[0]
    assert lane["roadRadius"] == pytest.approx(50, rel=0.1)
    assert math.degrees(lane["headingAngle"]) == pytest.approx(20, abs=2.5)
    for line, start_of, radius_m in [("LeftRE", "L", 46), ("CL", "CL", 50), ("RightRE", "R", 54)]:
        x, y = (
            lane[f"{axis}Start{start_of}"] + np.polyval([lane[f"{part}{term}of{line}"] for term in "DCBA"], [0.5, 1])
            for axis, part in ("xu", "yv")
        )
        assert np.hypot(x, y) == pytest.approx(radius_m, abs=0.05)


def test_the_ideal_radar_lists_the_cars_ahead_that_face_the_same_way(bng):
    ego, near, far = car(), car("near"), car("far", "pickup")
    places = {ego: (0, 0), far: (-5, -90), near: (0, -20), car("behind"): (0, 10), car("beyond"): (0, -160)}
    stage(bng, {it: ((x, y, 0), yaw(0)) for it, (x, y) in places.items()} | {car("oncoming"): ((4, -9, 0), yaw(180))})
    radar = IdealRadar("ideal", bng, ego, is_send_immediately=True)
    near.control(throttle=1)
    bng.control.step(120)
    first, second, third, fourth = (radar.poll()[f"closestVehicles{slot}"] for slot in (1, 2, 3, 4))
    ids = {vid: info["id"] for vid, info in bng.vehicles.get_current_info().items()}
    assert [track["vehicleID"] for track in (first, second, third, fourth)] == [ids["near"], ids["far"], 0, 0]
    gap_m = ego.get_bbox()["front_bottom_left"][1] - near.get_bbox()["rear_bottom_left"][1]
    assert (first["relDistX"], first["relVelX"]) == pytest.approx((gap_m, speed_mps(near)), abs=0.05)
    assert first["relAccX"] > 2 and first["velBB"]["y"] == pytest.approx(-speed_mps(near), abs=0.05)
    assert (second["relDistY"], second["relVelX"]) == pytest.approx((5, 0), abs=0.4)


def test_the_powertrain_passes_the_engine_on_to_the_wheels(bng):
    ego = on_road(bng)
    sensor = PowertrainSensor("drive", bng, ego, is_send_immediately=True)
    ego.control(throttle=1)
    bng.control.step(270)
    devices, electrics = sensor.poll(), read(ego, "electrics")
    assert devices.pop("time") == pytest.approx(read(ego)["time"])
    assert devices["mainEngine"]["outputAV1"] == pytest.approx(electrics["rpm"] * math.tau / 60, rel=0.01)
    for device in (device for device in devices.values() if "parentName" in device):
        output = int(device["parentOutputIndex"])
        assert device["inputAV"] == pytest.approx(devices[device["parentName"]][f"outputAV{output}"])
    axles = [device for name, device in devices.items() if name.startswith("wheelaxle")]
    assert axles[0]["outputAV1"] == pytest.approx(speed_mps(ego) / 0.33, rel=0.1)
    shaft = devices["driveshaft"]
    power_w = sum(axle["outputTorque1"] * axle["outputAV1"] for axle in axles)
    assert power_w == pytest.approx(shaft["outputTorque1"] * shaft["outputAV1"]) and 60e3 < power_w < 300e3


def test_the_mesh_fills_the_box_and_moves_with_the_car(bng):
    ego = on_road(bng)
    mesh, corners = Mesh("mesh", bng, ego), np.array(list(ego.get_bbox().values())) - read(ego)["pos"]
    ego.control(throttle=1)
    bng.control.step(60)
    nodes = list(mesh.poll()["nodes"].values())
    pos, force, vel = (np.array([[node[index][axis] for axis in "xyz"] for node in nodes]) for index in range(3))
    assert [*pos.min(axis=0), *pos.max(axis=0)] == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=0.03)
    assert vel.mean(axis=0) == pytest.approx(read(ego)["vel"], abs=0.05)
    mass_kg = sum(node[3] for node in nodes)
    assert 1400 < mass_kg < 1900
    assert -force[:, 1].sum() / mass_kg == pytest.approx(abs(read(ego, "gforces")["gy"]), rel=0.05)
    assert len(mesh.beams) > len(nodes) and {end for beam in mesh.beams.values() for end in beam[:2]} <= set(
        range(len(nodes))
    )
    assert ad_hoc(mesh)["nodes"].keys() == mesh.poll()["nodes"].keys()

    part = Mesh("part", bng, ego, groups_list=[nodes[0][4]])
    part.poll()
    assert 0 < len(part.get_node_positions()) < len(nodes)


@pytest.mark.parametrize("kind", SAMPLERS)
def test_bulk_polls_drain_and_other_polls_do_not(bng, kind):
    ego = on_road(bng)
    began_s = read(ego)["time"]
    bulk = kind("bulk", bng, ego, physics_update_time=0.02)
    newest = kind("newest", bng, ego, physics_update_time=0.02, is_send_immediately=True)
    bng.control.step(31)
    assert newest.poll()["time"] == newest.poll()["time"] == pytest.approx(began_s + 0.5)
    samples = bulk.poll()
    assert list(samples) == list(range(25)) and bulk.poll() == []
    assert column(samples, "time") == pytest.approx(began_s + 0.02 * np.arange(1, 26))

    bulk.set_requested_update_time(1)
    bng.control.step(30)
    assert bulk.poll() == []
    forced = ad_hoc(bulk)
    assert len(forced) == 25 and list(bulk.poll().values()) == forced
    bng.control.step(60)
    assert len(bulk.poll()) == 50


@pytest.mark.fail_at_end
def test_a_late_poll_gets_the_newest_samples_and_a_notice(mock, bng):
    ego = on_road(bng)
    gps = GPS("gps", bng, ego, physics_update_time=-1)
    bng.control.step(20 * 60)
    times_s = column(gps.poll(), "time")
    assert (len(times_s), times_s[-1]) == (30_000, pytest.approx(read(ego)["time"]))
    assert np.diff(times_s) == pytest.approx(0.0005)
    assert "GPS 'gps' was polled so late" in mock.notices()[0]["message"]


@pytest.mark.fail_at_end
def test_uncollected_ad_hoc_samples_are_bounded(mock, bng):
    ego, _ = cube_scene(bng)
    gps, requests = GPS("gps", bng, ego, gfx_update_time=1000, physics_update_time=0), []
    for _ in range(8):
        bng.control.step(900)
        requests.append(gps.send_ad_hoc_poll_request())
    assert gps.collect_ad_hoc_poll_request(requests[1]) is False
    assert "left for too long" in mock.notices()[0]["message"]
    assert len(gps.collect_ad_hoc_poll_request(requests[2])) == 30_000
