"""The sensors that sample their vehicle, against its State and against known geometry."""

import math

import numpy as np
import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import GPS, AdvancedIMU, IdealRadar, Mesh, PowertrainSensor, RoadsSensor

from support.drives import car, read, speed_mps, yaw
from support.process import succeed
from support.roads import road, stage
from support.sights import ad_hoc, cube_scene, middle

# The sensors that lose samples in bulk polls, with a protocol under which they do.
LOSSY = [(AdvancedIMU, "v1.26"), *[(kind, "v1.27") for kind in (GPS, PowertrainSensor, IdealRadar, RoadsSensor)]]
WARM_UP_FRAMES = 150
LANE_KEYS = ("dist2CL", "dist2Left", "dist2Right", "halfWidth", "headingAngle")


def column(samples, key):
    return np.array([sample[key] for sample in (samples.values() if isinstance(samples, dict) else samples)])


def on_road(bng, x_m=-2, heading_deg=0):
    """A car on a straight road, 8 m wide, along the Y axis, between two crossroads."""
    ego, crossing = car(), [road((-50, y), (50, y)) for y in (-150, 150)]
    stage(bng, {ego: ((x_m, 0, 0), yaw(heading_deg))}, roads=[road((0, 200), (0, 0), (0, -200)), *crossing])
    return ego


def roll(bng, ego):
    """Waits for a roads sensor to warm up, and then lets the car roll at 3 m/s."""
    bng.control.step(WARM_UP_FRAMES)
    ego.control(parkingbrake=0, gear=0)
    ego.set_velocity(3, 0.1)
    bng.control.step(20)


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
    # The body leans out of the bend, so a little of the arm's own acceleration points along its up axis.
    lean_mps2 = 2 * spin**2 * np.hypot(*read(ego)["up"][:2])
    assert np.subtract(far["accRaw"], near["accRaw"])[1] == pytest.approx(-9.81 - lean_mps2, abs=0.1)
    outer.set_is_using_gravity(False)
    bng.control.step(6)
    assert np.subtract(outer.poll()["accRaw"], inner.poll()["accRaw"]) == pytest.approx(
        [0, -lean_mps2, 2 * spin**2], abs=0.1
    )


def test_the_imu_smooths_as_the_game_does(bng):
    ego = on_road(bng)
    plain, smooth = (AdvancedIMU(f"s{strength}", bng, ego, smoother_strength=strength) for strength in (0, 2))
    ego.control(throttle=1)
    bng.control.step(60)
    samples = plain.poll()
    assert column(samples, "accSmooth") == pytest.approx(column(samples, "accRaw"))
    first = second = np.zeros(3)
    for sample in smooth.poll():
        first = first + (sample["accRaw"] - first) / 11
        second = second + (first - second) / 11
        assert sample["accSmooth"] == pytest.approx(second)
    assert second[0] > 2.5


@pytest.mark.parametrize("key", ["frequencyCutoff", "accelFrequencyCutoff"])
def test_the_cutoff_of_older_clients_makes_a_low_pass_filter(bng, key):
    ego = on_road(bng)
    bng.connection.send(
        {"type": "OpenAdvancedIMU", "name": "it", "vid": "ego", "physicsUpdateTime": 0.01, "GFXUpdateTime": 0}
        | {key: 0.2}
    ).recv()
    ego.control(throttle=1)
    bng.control.step(60)
    expected = 0
    for sample in bng.connection.send({"type": "PollAdvancedImuGE", "name": "it"}).recv()["data"]:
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
    # The sample is up to 10 ms old.
    age_s, (east_mps, north_mps, _) = read(ego)["time"] - fix["time"], read(ego)["vel"]
    then = (east_m - east_mps * age_s, north_m - north_mps * age_s, 1.7)
    assert age_s < 0.0105 and (fix["x"], fix["y"], fix["z"]) == pytest.approx(then, abs=0.05)
    assert (fix["lon"], fix["lat"]) == pytest.approx((8.8 + fix["x"] / 55659.94, 60 + fix["y"] / 111133.3), abs=1e-9)


def test_an_older_gps_has_no_height(mock, speak):
    speak("v1.26")
    bng = mock.open()
    gps = GPS("gps", bng, on_road(bng))
    bng.control.step(1)
    assert gps.poll()[0].keys() == {"time", "x", "y", "lon", "lat"}


@pytest.mark.parametrize(("x_m", "heading_deg", "right_m"), [(-1.5, 0, 1.5), (3, 0, -3), (3, 180, 3), (-6, 0, 6)])
def test_the_roads_sensor_gives_the_lane_offset(bng, x_m, heading_deg, right_m):
    ego = on_road(bng, x_m, heading_deg)
    # A car is placed by its reference point, which is not in its middle.
    ego.teleport((float(2 * x_m - middle(ego)[0]), 0, 0.21))
    sensor = RoadsSensor("lane", bng, ego, is_send_immediately=True)
    roll(bng, ego)
    lane = sensor.poll()
    assert (lane["numlane"], lane["flag1way"]) == (1, 0)
    assert [lane[key] for key in LANE_KEYS] == pytest.approx(
        [right_m, abs(4 + right_m), abs(4 - right_m), 4, 0], abs=0.01
    )
    ahead = math.cos(math.radians(heading_deg))
    assert [lane[f"xStart{line}"] for line in ("L", "CL", "R")] == pytest.approx([4 * ahead, 0, -4 * ahead], abs=1e-6)
    assert lane["roadRadius"] > 1e6 and ahead * lane["yP3onCL"] < ahead * lane["yP0onCL"]


def test_the_roads_sensor_is_silent_at_first_and_zero_until_the_car_has_moved(mock, bng):
    ego = on_road(bng)
    bulk, newest = RoadsSensor("bulk", bng, ego), RoadsSensor("newest", bng, ego, is_send_immediately=True)
    bng.control.step(WARM_UP_FRAMES - 1)
    assert bulk.poll() == newest.poll() == ad_hoc(bulk) == []
    assert ["first 2.5 s" in notice["message"] for notice in mock.notices()] == [True]

    bng.control.step(2)
    lane = newest.poll()
    assert [lane[key] for key in LANE_KEYS] == [0] * 5 and lane["yP3onCL"] < lane["yP0onCL"]
    assert np.isnan([lane[key] for key in ("roadRadius", "drivability", "speedLimit", "flag1way")]).all()

    roll(bng, ego)
    ego.control(parkingbrake=1)
    bng.control.step(180)
    assert speed_mps(ego) < 0.1 and newest.poll()["dist2CL"] == pytest.approx(-middle(ego)[0], abs=0.01)


@pytest.mark.parametrize(("heading_deg", "expected_deg"), [(2.5, [0, 0, 0]), (8, [4, 6, 7])])
def test_the_roads_sensor_averages_its_heading_and_drops_a_small_one(bng, heading_deg, expected_deg):
    ego = on_road(bng, heading_deg=heading_deg)
    sensor = RoadsSensor("lane", bng, ego, physics_update_time=0.02, gfx_update_time=100)
    roll(bng, ego)
    moving = [lane for lane in ad_hoc(sensor) if lane["halfWidth"] > 0]
    assert np.degrees(column(moving[:3], "headingAngle")) == pytest.approx(expected_deg, abs=0.05)


@pytest.mark.parametrize("protocol", ["v1.21", "v1.22"])
def test_an_older_roads_sensor_squares_its_offset_and_needs_no_motion(mock, speak, protocol):
    speak(protocol)
    bng, ego = mock.open(), car()
    roads = [road((0, 200), (0, -200)), *(road((-50, y), (50, y)) for y in (-150, 150))]
    stage(bng, {ego: ((3, 0, 0), yaw(1))}, roads=roads)
    ge = bng.connection
    ge.send({"type": "OpenRoadsSensor", "name": "it", "vid": "ego", "GFXUpdateTime": 0}).recv()
    bng.control.step(WARM_UP_FRAMES + 2)
    lane = ge.send({"type": "PollRoadsSensorGE", "name": "it"}).recv()["data"][0]
    left_m = lane["dist2Right"] - 4
    assert 3 < left_m < 4 and (lane["dist2CL"], lane["halfWidth"]) == pytest.approx((left_m**2, 0))
    assert math.degrees(lane["headingAngle"]) == pytest.approx(1, abs=0.01)
    assert ("numlane" in lane) == (protocol == "v1.22")


def test_a_sample_with_nan_is_recorded_played_and_found_equal(serve, tmp_path):
    bng = serve("--record", tmp_path / "a.tcap").open()
    sensor = RoadsSensor("lane", bng, on_road(bng))
    bng.control.step(WARM_UP_FRAMES + 1)
    assert math.isnan(sensor.poll()[0]["speedLimit"])
    bng.close()
    succeed("play", tmp_path / "a.tcap", "--speed", "max", "--output", tmp_path / "b")
    for other in ("a.tcap", "b.log"):
        succeed("capture", "diff", tmp_path / "a.tcap", tmp_path / other, "--tolerance", 0)


def test_the_roads_sensor_measures_nothing_on_a_dead_end(mock, bng):
    stage(bng, {(ego := car()): ((-2, 0, 0), yaw(0))}, roads=[road((0, 200), (0, 0), (0, -200), width_m=16)])
    sensor = RoadsSensor("lane", bng, ego, is_send_immediately=True)
    roll(bng, ego)
    lane = sensor.poll()
    assert [lane[key] for key in LANE_KEYS] == [0] * 5 and (lane["numlane"], lane["flag1way"]) == (2, 0)
    assert "dead end" in mock.notices()[0]["message"]


def test_the_roads_sensor_follows_a_bend(bng):
    ego, angles = car(), np.radians(np.arange(-90, 91, 10))
    bend = road(*zip((50 * np.cos(angles)).tolist(), (50 * np.sin(angles)).tolist(), strict=True))
    stage(bng, {ego: ((50, 0, 0), yaw(160))}, roads=[bend])
    sensor = RoadsSensor("lane", bng, ego)
    roll(bng, ego)
    ego.teleport((50, 0, 0.21), yaw(160), reset=True)
    bng.control.step(10)
    lane = ad_hoc(sensor)[0]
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
    radar = IdealRadar("ideal", bng, ego, physics_update_time=0.0095, is_send_immediately=True)
    near.control(throttle=1)
    bng.control.step(120)
    first, second, third, fourth = (radar.poll()[f"closestVehicles{slot}"] for slot in (1, 2, 3, 4))
    ids = {vid: info["id"] for vid, info in bng.vehicles.get_current_info().items()}
    assert [track["vehicleID"] for track in (first, second, third, fourth)] == [ids["near"], ids["far"], 0, 0]
    gap_m = ego.get_bbox()["front_bottom_left"][1] - near.get_bbox()["rear_bottom_left"][1]
    assert (first["relDistX"], first["relVelX"]) == pytest.approx((gap_m, speed_mps(near)), abs=0.05)
    assert first["relAccX"] > 2 and first["velBB"]["y"] == pytest.approx(-speed_mps(near), abs=0.05)
    assert (second["relDistY"], second["relVelX"]) == pytest.approx((5, 0), abs=0.4)


def test_the_ideal_radar_of_release_0_33_inflates_the_speed_of_others(mock, speak):
    speak("v1.22")
    bng, ego, near = mock.open(), car(), car("near")
    stage(bng, {ego: ((0, 0, 0), yaw(0)), near: ((0, -20, 0), yaw(0))})
    radar = IdealRadar("ideal", bng, ego, is_send_immediately=True)
    near.control(throttle=1)
    bng.control.step(120)
    assert radar.poll()["closestVehicles1"]["relVelX"] == pytest.approx(21 * speed_mps(near), rel=0.01)


def test_the_powertrain_passes_the_engine_on_to_the_wheels(bng):
    ego = on_road(bng)
    sensor = PowertrainSensor("drive", bng, ego, physics_update_time=0.0095, is_send_immediately=True)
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
    assert ad_hoc(mesh) is False

    part = Mesh("part", bng, ego, groups_list=[nodes[0][4]])
    bng.control.step(1)
    part.poll()
    assert 0 < len(part.get_node_positions()) < len(nodes)


def test_the_mesh_is_sampled_in_frames_by_its_graphics_interval_alone(mock, bng):
    ego = on_road(bng)
    every_frame = Mesh("every_frame", bng, ego, physics_update_time=10)
    slow = Mesh("slow", bng, ego, gfx_update_time=0.1)
    assert every_frame.poll() == {} and "is empty until a frame" in mock.notices()[0]["message"]

    start_s, frames = read(ego)["time"], []
    for _ in range(15):
        bng.control.step(1)
        assert every_frame.poll()["time"] == read(ego)["time"]
        sample = slow.poll()
        frames.append(round((sample["time"] - start_s) * 60) if sample else None)
    # Six frames fill the timer, and the seventh takes the sample.
    assert frames == [None] * 6 + [7] * 7 + [14] * 2


def test_a_new_mesh_has_a_sample_while_the_game_runs(serve):
    bng = serve("--clock", "stepped").open()
    ego = on_road(bng)
    bng.control.resume()
    assert Mesh("mesh", bng, ego).poll()["time"] == read(ego)["time"]


@pytest.mark.parametrize(("kind", "protocol"), LOSSY)
def test_each_batch_overwrites_the_last_sample_that_waits_for_a_bulk_poll(mock, speak, kind, protocol):
    speak(protocol)
    bng = mock.open()
    ego = on_road(bng)
    fast, slow = kind("fast", bng, ego, physics_update_time=0.01), kind("slow", bng, ego, physics_update_time=0.1)
    newest = kind("newest", bng, ego, physics_update_time=0.1, is_send_immediately=True)
    if kind is RoadsSensor:
        bng.control.step(WARM_UP_FRAMES)
    began_s = read(ego)["time"]
    bng.control.step(60)
    assert list(fast.poll()) == list(range(36)) and fast.poll() == []
    # Each period is longer by one physics step.
    assert column(slow.poll(), "time") == pytest.approx([began_s + 9 * 0.1005])
    assert newest.poll()["time"] == newest.poll()["time"] == pytest.approx(began_s + 9 * 0.1005)


@pytest.mark.parametrize("kind", [AdvancedIMU, GPS, PowertrainSensor, IdealRadar])
def test_samples_wait_for_the_update_time_and_one_frame_or_for_an_ad_hoc_request(bng, kind):
    sensor = kind("it", bng, on_road(bng), physics_update_time=0.1, gfx_update_time=0.55)
    bng.control.step(33)
    assert sensor.poll() == []
    bng.control.step(1)
    assert len(sensor.poll()) == 5
    bng.control.step(18)
    forced = ad_hoc(sensor)
    assert len(forced) == 3 and column(sensor.poll(), "time").tolist() == column(forced, "time").tolist()


def test_the_newest_imu_gives_a_list_of_all_samples_every_second_frame(bng):
    ego = on_road(bng)
    began_s, imu = read(ego)["time"], AdvancedIMU("imu", bng, ego)
    bng.control.step(1)
    assert imu.poll() == []
    bng.control.step(59)
    samples = imu.poll()
    assert isinstance(samples, list) and column(samples, "time") == pytest.approx(began_s + 0.01 * np.arange(1, 101))


def test_a_request_without_update_times_gets_those_of_the_game(bng):
    on_road(bng)
    bng.connection.send({"type": "OpenGPS", "name": "it", "vid": "ego"}).recv()
    # The game acknowledges this form of the setter, to no effect.
    bng.connection.send({"type": "SetGPSRequestedUpdateTime", "name": "it", "vid": "ego", "updateTime": 9}).recv()
    bng.control.step(10)
    times_s = column(bng.connection.send({"type": "PollGPSGE", "name": "it"}).recv()["data"], "time")
    assert np.diff(times_s) == pytest.approx([0.0155] * 6)


@pytest.mark.parametrize("kind", [AdvancedIMU, GPS, PowertrainSensor, IdealRadar, RoadsSensor, Mesh])
def test_the_update_time_cannot_be_set_and_a_closed_sensor_takes_no_ad_hoc_request(bng, kind):
    sensor = kind("it", bng, on_road(bng))
    with pytest.raises(BNGError, match="fails in the game too"):
        sensor.set_requested_update_time(1)
    sensor.remove()
    with pytest.raises(BNGError, match="to take an ad-hoc reading"):
        sensor.send_ad_hoc_poll_request()


@pytest.mark.fail_at_end
def test_a_late_poll_gets_the_newest_samples_and_a_notice(mock, bng):
    ego = on_road(bng)
    gps = GPS("gps", bng, ego, physics_update_time=-1, gfx_update_time=20)
    bng.control.step(20 * 60 + 1)
    times_s = column(gps.poll(), "time")
    assert (len(times_s), times_s[-1]) == (30_000, pytest.approx(read(ego)["time"], abs=0.0005))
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
