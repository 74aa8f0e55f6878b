"""An AI drive along a road with sensors, in the calls that all releases share. It checks what it sees by itself."""

import contextlib
import json
import os
import sys

import beamngpy
import numpy as np
import pytest
from beamngpy import BeamNGpy, ProceduralCube, Road, Scenario, Vehicle, sensors

release = tuple(map(int, sys.argv[1].split(".")))
bng = BeamNGpy("localhost", int(os.environ["BEAMNG_MOCK_PORT"]), user=sys.argv[2])
bng.open(launch=False, **({"deploy": False} if release < (1, 24) else {}))
errors = beamngpy.beamngcommon if release < (1, 25) else beamngpy.logging
CUBE, SKY = (0, 196, 196), (128, 196, 255)

car, scenario, road = Vehicle("ego", model="etk800"), Scenario("tech_ground", "tour"), Road("asphalt", rid="lane")
classical = {name: getattr(sensors, name)() for name in ("Electrics", "Damage", "GForces", "Timer")}
for name, sensor in classical.items():
    car.attach_sensor(name, sensor)
road.nodes.extend([(0, 20, 0, 8), (0, -100, 0, 8), (0, -300, 0, 8)])
scenario.add_road(road)
scenario.add_checkpoints([(0, -280, 0)], [(1, 1, 1)], ids=["goal"])
# Ahead of the car, and on its right.
unturned = {"rot": (0, 0, 0)} if release < (1, 24) else {}
scenario.add_procedural_mesh(ProceduralCube(pos=(-10, -22, 2), size=(4, 4, 4), name="cube", **unturned))
scenario.add_vehicle(car, pos=(0, 0, 0.21), rot_quat=(0, 0, 0, 1))
if release < (1, 24):
    layers = {"colour": True, "depth": True, "annotation": True, "instance": True, "shmem": False}
    camera = sensors.Camera((-0.33, 0, 1.8), (0, 1, 0), 90, (80, 60), **layers)
    car.attach_sensor("camera", camera)
    scenario.add_camera(sensors.Camera((-10, 0, 2), (0, -1, 0), 90, (80, 60), **layers), "fixed")
scenario.make(bng)
bng.set_deterministic()
bng.set_steps_per_second(60)
bng.pause()
bng.load_scenario(scenario)
bng.start_scenario()
bng.step(6)


def poll():
    car.poll_sensors()
    return {name: getattr(sensor, "data", sensor) for name, sensor in classical.items()}


def check_camera():
    if release < (1, 24):
        poll()
        images = camera.data
        assert np.array(bng.render_cameras()["fixed"]["depth"])[30, 40] == pytest.approx(20, abs=0.01)
    else:
        options = {"pos": (0, 0, 2), "resolution": (80, 60), "field_of_view_y": 90, "is_using_shared_memory": False}
        images = sensors.Camera("camera", bng, car, is_render_annotations=True, is_render_depth=True, **options).poll()
    classes = np.array(images["annotation"])[..., :3]
    rows, columns = np.nonzero((classes == CUBE).all(axis=-1))
    assert (columns.mean(), rows.mean()) == pytest.approx((54, 29.5), abs=1.1) and tuple(classes[0, 0]) == SKY
    assert (
        np.array(images["colour"])[0, 0, 2] > 200 and np.array(images["depth"])[0, 0] > np.array(images["depth"])[59, 0]
    )


def check_the_sensors_of_1_25():
    lidar = sensors.Lidar("lidar", bng, car, is_using_shared_memory=False, max_distance=40)
    points = lidar.poll()["pointCloud"]
    assert points[points[:, 2] > 2].mean(axis=0)[:2] == pytest.approx((-9.5, -20.5), abs=1.5)
    sonar = sensors.Ultrasonic("sonar", bng, pos=(-10, -17, 2), is_static=True)
    assert sonar.poll()["distance"] == pytest.approx(3, abs=0.01)
    imu, powertrain = (
        sensors.AdvancedIMU("imu", bng, car, is_using_gravity=True),
        sensors.PowertrainSensor("p", bng, car),
    )
    car.attach_sensor("old", old := sensors.IMU(pos=(0, 0, 0)))
    old.connect(bng, car)
    bng.step(6)
    assert imu.get_direction() == (0, -1, 0) and imu.get_position()[2] == pytest.approx(1.7, abs=0.01)
    assert imu.poll()[0]["accRaw"][1] == pytest.approx(-9.81, abs=0.05)
    assert powertrain.poll()[0]["mainEngine"]["outputAV1"] == pytest.approx(81, abs=1)
    poll()
    assert old["gY"] == pytest.approx(0, abs=0.01)
    car.detach_sensor("old")
    for sensor in (lidar, sonar, imu, powertrain):
        sensor.remove()


def check_roads_and_box():
    edges = bng.get_road_edges("lane")
    assert len(bng.get_roads()) == 1 and edges[0]["middle"] == [0, 20, 0] and edges[-1]["left"][0] == pytest.approx(4)
    box = car.get_bbox()
    size = np.subtract(box["rear_top_left"], box["front_bottom_right"])
    assert size == pytest.approx((2.02, 4.75, 1.445), abs=0.01)


def check_ai():
    before_s = poll()["Timer"]["time"]
    car.ai_set_speed(10, "limit")
    car.ai_drive_in_lane(True)
    car.ai_set_waypoint("goal")
    bng.step(900)
    seen = poll()
    assert car.state["pos"][0] == pytest.approx(-2, abs=0.7) and -150 < car.state["pos"][1] < -100
    # Before game 0.39 the AI settles a little over 1 m/s under its limit.
    settled_mps = 10 if release >= (1, 36) else 8.9
    assert seen["Electrics"]["wheelspeed"] == pytest.approx(settled_mps, abs=0.3) and seen["Damage"]["damage"] == 0
    assert seen["Timer"]["time"] - before_s == pytest.approx(15) and seen["GForces"]["gz"] == pytest.approx(
        -9.8, abs=0.1
    )


def check_the_respawn():
    config, manual = car.get_part_config(), "etk800_transmission_844_150_M"
    if release < (1, 32):
        assert manual in car.get_part_options()["etk800_transmission"]
        config["parts"]["etk800_transmission"] = manual
    else:
        config["partsTree"]["children"]["etk800_transmission"]["chosenPartName"] = manual
    car.set_part_config(config)
    # Some releases drop the sensors when they reconnect.
    with contextlib.suppress(errors.BNGValueError):
        car.attach_sensor("Electrics", classical["Electrics"])
    car.queue_lua_command("input.event('throttle', 0.5, 1)")
    bng.step(60)
    dash = poll()["Electrics"]
    assert (dash["gear"], dash["throttle_input"]) == (1, 0.5)


def check_the_exceptions():
    with pytest.raises(errors.BNGError, match="nobody"):
        bng.get_player_camera_modes("nobody")
    with pytest.raises(errors.BNGValueError, match="not found"):
        bng.load_scenario(Scenario("tech_ground", "none", path="/levels/tech_ground/scenarios/none.json"))
    if release >= (1, 25):
        bng.quit_beamng()
        with pytest.raises(errors.BNGDisconnectedError):
            bng.connection.skt.recv()


check_camera()
if release[:2] == (1, 25):
    check_the_sensors_of_1_25()
check_roads_and_box()
check_ai()
check_the_respawn()
check_the_exceptions()
print(json.dumps(beamngpy.__file__))
