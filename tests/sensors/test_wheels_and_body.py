"""What the sensors and Lua report of the wheels, the driving aids and the tilted body."""

import math

import numpy as np
import pytest
from beamngpy import angle_to_quat
from beamngpy.sensors import AdvancedIMU, PowertrainSensor

from support.drives import car, lua_value, read, speed_mps, start
from support.roads import level_file

GRAVITY_MPS2 = 9.807


def wheels(vehicle):
    listed = lua_value(vehicle, "{wheels.wheels[0], wheels.wheels[1], wheels.wheels[2], wheels.wheels[3]}")
    return {wheel["name"]: wheel for wheel in listed}


def launch(bng, vehicle, speed, frames=2, **controls):
    vehicle.control(parkingbrake=0, **controls)
    vehicle.set_velocity(speed, dt=0.5)
    bng.control.step(30 + frames)


def test_each_wheel_has_its_own_speed_load_and_slip_in_a_left_bend(bng):
    start(bng, ego := car())
    sensor = PowertrainSensor("it", bng, ego, is_send_immediately=True)
    launch(bng, ego, 12, 150, throttle=0.15, steering=-0.3)
    seen, devices = wheels(ego), sensor.poll()
    yaw_rate = -lua_value(ego, "obj:getYawAngularVelocity()")
    assert yaw_rate == pytest.approx(read(ego, "gforces")["gx"] / speed_mps(ego), rel=0.05) and yaw_rate > 0.3

    hubs = {node["name"]: np.array(node["pos"]) for node in ego.get_node_info(["fw1l", "fw1r"])}
    track_m = np.linalg.norm(hubs["fw1l"] - hubs["fw1r"])
    assert seen["FR"]["wheelSpeed"] - seen["FL"]["wheelSpeed"] == pytest.approx(yaw_rate * track_m, rel=0.05)
    # The body leans, and the hubs stay one radius above the ground.
    assert read(ego)["up"][2] < math.cos(math.radians(1))
    assert [hub[2] for hub in hubs.values()] == pytest.approx([seen["FL"]["radius"]] * 2, abs=0.003)

    weight_n = ego.get_mass_properties()["mass"] * GRAVITY_MPS2
    assert sum(wheel["downForce"] for wheel in seen.values()) == pytest.approx(weight_n, rel=0.02)
    assert seen["FR"]["downForce"] > 1.5 * seen["FL"]["downForce"]
    assert all(0.05 < wheel["lastSideSlip"] <= wheel["lastSlip"] < 2 for wheel in seen.values())
    assert [wheel["wheelDir"] for wheel in seen.values()] == [1, -1, 1, -1]
    assert lua_value(ego, "wheels.wheelTorque") == pytest.approx(
        seen["RR"]["propulsionTorque"] - seen["RL"]["propulsionTorque"]
    )

    differential = devices["differential_R"]
    for output, name in enumerate(("RL", "RR"), 1):
        wheel, axle = seen[name], devices["wheelaxle" + name]
        assert axle["outputAV1"] == differential[f"outputAV{output}"]
        assert axle["outputAV1"] == pytest.approx(wheel["angularVelocity"] * wheel["wheelDir"], rel=0.005)
        assert axle["outputTorque1"] == pytest.approx(wheel["propulsionTorque"] * wheel["wheelDir"], rel=0.05)
    assert differential["outputAV2"] > differential["outputAV1"] + 0.5
    mean_rad_per_s = (differential["outputAV1"] + differential["outputAV2"]) / 2
    assert differential["inputAV"] == pytest.approx(mean_rad_per_s * differential["gearRatio"])
    spins = [wheel["angularVelocity"] * wheel["wheelDir"] for wheel in seen.values()]
    assert read(ego, "electrics")["avg_wheel_av"] == pytest.approx(np.mean(spins))


def kart(serve, tmp_path, figures):
    (tmp_path / "vehicles").mkdir()
    (tmp_path / "vehicles/kart.toml").write_text(f'format = 1\nname = "Kart"\n[base]\n{figures}\n[configs.only]\n')
    mock = serve("--scenarios", tmp_path, "--allow", "lua")
    start(bng := mock.open(), ego := car(model="kart"))
    return mock, bng, ego


def test_limited_slip_differentials_move_torque_to_the_slower_output(serve, tmp_path):
    _, bng, ego = kart(serve, tmp_path, 'drive = "all"\ndifferential_lock = 0.5')
    sensor = PowertrainSensor("it", bng, ego, is_send_immediately=True)
    ego.control(throttle=0.15, steering=-1)
    bng.control.step(120)
    devices = sensor.poll()
    # In a left bend the left wheels are slower than the right, and the rear ones than the front.
    for name in ("transfercase", "differential_F", "differential_R"):
        device = devices[name]
        assert device["mode"] == "lsd" and 0 < device["outputAV1"] < device["outputAV2"]
        assert device["outputTorque1"] > device["outputTorque2"] > 0
    for device in devices.values():
        if isinstance(device, dict) and "parentName" in device:
            assert device["inputAV"] == devices[device["parentName"]][f"outputAV{device['parentOutputIndex']:.0f}"]
    total_nm = devices["transfercase"]["outputTorque1"] + devices["transfercase"]["outputTorque2"]
    assert devices["gearbox"]["outputTorque1"] == pytest.approx(total_nm)


def test_an_empty_tank_lights_the_engine_lamp(serve, tmp_path):
    _, bng, ego = kart(serve, tmp_path, "fuel_capacity = 0.1")
    assert not read(ego, "electrics")["check_engine"]
    ego.control(throttle=1)
    bng.control.step(1800)
    assert [read(ego, "electrics")[key] for key in ("fuel", "check_engine", "engineRunning")] == [0, True, 0]


def test_arcade_abs_in_a_car_without_abs_raises_a_notice(serve, tmp_path):
    mock, bng, ego = kart(serve, tmp_path, "abs = false")
    ego.queue_lua_command("wheels.setABSBehavior('arcade')")
    assert ["gives no ABS" in notice["message"] for notice in mock.notices()] == [True]
    assert locks_its_wheels(bng, ego)


def test_lua_tells_the_surface_under_the_wheels(serve, tmp_path):
    bng = serve("--scenarios", level_file(tmp_path, 'ground_model = "ICE"')).open()
    grips = []
    for level, material_id in [("tech_ground", 10), ("mine", 21)]:
        start(bng, ego := car(), level=level)
        bng.control.step(5)
        contacts = {(wheel["contactMaterialID1"], wheel["contactMaterialID2"]) for wheel in wheels(ego).values()}
        assert contacts == {(material_id, 4)}
        grips.append(lua_value(ego, "obj:getStaticFrictionCoef()"))
    assert grips[0] == pytest.approx(1.1 * 1.29) and grips[1] == pytest.approx(0.4 * grips[0])


def test_a_falling_car_has_no_weight_and_no_contact(bng):
    start(bng, ego := car())
    imu = AdvancedIMU("it", bng, ego, is_send_immediately=True, is_using_gravity=True)
    ego.teleport((0, 0, 30), angle_to_quat((0, 40, 0)))
    bng.control.step(20)
    assert {(wheel["contactMaterialID1"], wheel["downForce"]) for wheel in wheels(ego).values()} == {(-1, 0)}
    assert read(ego, "gforces")["gz"] == pytest.approx(0, abs=0.1)
    # The game adds gravity to the acceleration, so a fall reads twice as much.
    assert np.linalg.norm(imu.poll()["accRaw"]) == pytest.approx(2 * GRAVITY_MPS2, abs=0.1)


def test_a_car_on_its_roof(mock, bng):
    start(bng, ego := car())
    imu = AdvancedIMU("it", bng, ego, is_send_immediately=True, is_using_gravity=True)
    ego.teleport((0, 0, 1.6), angle_to_quat((0, 180, 0)))
    bng.control.step(240)
    assert read(ego)["up"][2] == pytest.approx(-1, abs=0.01)
    assert read(ego, "gforces")["gz"] == pytest.approx(GRAVITY_MPS2, abs=0.1)
    assert imu.poll()["accRaw"] == pytest.approx([0, GRAVITY_MPS2, 0], abs=0.1)
    assert abs(lua_value(ego, "{obj:getRollPitchYaw()}")[0]) == pytest.approx(math.pi, abs=0.02)
    assert "etk800_roof" in read(ego, "damage")["part_damage"]
    shown = mock.api("GET /state")["vehicles"]["ego"]
    assert [*shown["pos"], *shown["dir"]] == pytest.approx([*read(ego)["pos"], *read(ego)["dir"]])


@pytest.mark.parametrize(
    ("axis", "controls", "sign_of_angle", "sign_of_rate"),
    [(0, {"steering": -0.15}, 1, -1), (1, {"brake": 0.5}, -1, -1), (2, {"steering": -0.15}, 1, -1)],
    ids=["roll", "pitch", "yaw"],
)
def test_a_turn_rate_adds_up_to_its_angle(bng, axis, controls, sign_of_angle, sign_of_rate):
    start(bng, ego := car())
    launch(bng, ego, 20, 90)
    imu = AdvancedIMU("it", bng, ego, is_send_immediately=True)
    before_rad = lua_value(ego, "{obj:getRollPitchYaw()}")[axis]
    ego.control(**controls)
    turned_rad = 0
    for _ in range(18):
        bng.control.step(1)
        rates = lua_value(ego, "{obj:getRollPitchYawAngularVelocity()}")
        turned_rad += rates[axis] / 60
        assert np.linalg.norm(imu.poll()["angVel"]) == pytest.approx(np.linalg.norm(rates), abs=0.03)
    change_rad = lua_value(ego, "{obj:getRollPitchYaw()}")[axis] - before_rad
    assert sign_of_angle * change_rad > 0.005
    assert sign_of_rate * turned_rad == pytest.approx(abs(change_rad), rel=0.05)


def locks_its_wheels(bng, vehicle):
    launch(bng, vehicle, 25, brake=0)
    vehicle.control(brake=1)
    bng.control.step(45)
    is_locked = wheels(vehicle)["FL"]["wheelSpeed"] == 0
    electrics = read(vehicle, "electrics")
    assert electrics["hasABS"] == electrics["abs_active"] == (not is_locked)
    return is_locked


def test_each_switch_of_the_abs_acts_on_the_wheels(bng):
    start(bng, ego := car())
    assert not locks_its_wheels(bng, ego)
    for call, locks in [
        ("setABSBehavior('off')", True),
        ("toggleABSBehavior()", False),
        ("toggleABSBehavior()", True),
        ("resetABSBehavior()", False),
    ]:
        ego.queue_lua_command("wheels." + call)
        assert locks_its_wheels(bng, ego) == locks, call

    bng.settings.change("absBehavior", "off")
    ego.queue_lua_command("wheels.resetABSBehavior()")
    assert locks_its_wheels(bng, ego)


def drive_modes(call):
    return lambda vehicle: vehicle.queue_lua_command(f"controller.getController('driveModes').{call}")


@pytest.mark.parametrize(
    "switch_off",
    [
        lambda vehicle: vehicle.set_esc_mode("off"),
        lambda vehicle: [vehicle.cycle_esc_mode() for _ in range(2)],
        drive_modes("setDriveMode('off')"),
        drive_modes("previousDriveMode()"),
    ],
)
def test_each_switch_of_the_esc_lets_the_wheels_spin(serve, tmp_path, switch_off):
    bng = serve("--scenarios", level_file(tmp_path, 'ground_model = "ICE"')).open()
    start(bng, ego := car(), guarded := car("guarded"), level="mine")
    switch_off(ego)
    assert [read(ego, "electrics")[lamp] for lamp in ("esc", "tcs")] == [1, 1]
    assert [read(guarded, "electrics")[lamp] for lamp in ("esc", "tcs")] == [0, 0]
    for vehicle in (ego, guarded):
        vehicle.control(throttle=1)
    bng.control.step(120)
    assert wheels(ego)["RL"]["lastSlip"] > 5 and wheels(guarded)["RL"]["lastSlip"] < 1
    assert (ego.get_esc_mode(), read(ego, "electrics")["tcs_active"]) == ("off", False)
    assert read(guarded, "electrics")["tcs_active"]


def test_the_brakes_warm_up_where_they_work(bng):
    start(bng, ego := car())
    cold = read(ego, "electrics")["wheelThermals"]
    assert [brake["brakeThermalEfficiency"] for brake in cold.values()] == pytest.approx([0.932] * 4, abs=0.001)
    launch(bng, ego, 30)
    ego.control(brake=0.6)
    bng.control.step(120)
    warm = read(ego, "electrics")["wheelThermals"]
    assert warm["FL"]["brakeCoreTemperature"] > warm["RL"]["brakeCoreTemperature"] > 30
    assert warm["FL"]["brakeThermalEfficiency"] == pytest.approx(wheels(ego)["FL"]["brakeThermalEfficiency"])
    assert warm["FL"]["brakeThermalEfficiency"] > 0.96
