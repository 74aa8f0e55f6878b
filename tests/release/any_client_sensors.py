"""Looks at a cube, in the calls that the releases from 1.26.1 share. It prints the client's folder and what it saw."""

import json
import os
import sys

import beamngpy
import numpy as np
from beamngpy import BeamNGpy, ProceduralCube, Scenario, Vehicle, sensors

release, is_shared = tuple(map(int, sys.argv[1].split("."))), sys.argv[3] == "memory"
bng = BeamNGpy("localhost", int(os.environ["BEAMNG_MOCK_PORT"]), user=sys.argv[2]).open(launch=False)
car, scenario = Vehicle("ego", model="etk800"), Scenario("tech_ground", "any")
if release < (1, 29):
    car.sensors.attach("imu", sensors.IMU(pos=(0, 0, 0.3)))
    car.sensors.attach("forces", sensors.GForces())
scenario.add_vehicle(car, pos=(30, 0, 0.2))
scenario.add_procedural_mesh(ProceduralCube(pos=(0, -12, 2), size=(4, 4, 4), name="cube"))
scenario.make(bng)
bng.settings.set_deterministic(60)
bng.control.pause()
bng.scenario.load(scenario)
bng.scenario.start()

stand = {"pos": (0, -6, 2), "is_static": True}
options = {"resolution": (80, 60), "field_of_view_y": 90, "near_far_planes": (0.001, 20), **stand}
camera = sensors.Camera("eye", bng, is_using_shared_memory=is_shared, **options)
lidar = sensors.Lidar("lidar", bng, is_using_shared_memory=is_shared, is_annotated=True, **stand)
# The others always ask for the shared memory of Windows.
sonar = sensors.Ultrasonic("sonar", bng, **stand) if release[1] not in (27, 28) else None
# Older games lose a sample with each batch, so the IMU hands over all of its samples at once.
imu = sensors.AdvancedIMU("imu", bng, car, gfx_update_time=1000)
mesh = sensors.Mesh("mesh", bng, car, gfx_update_time=0)
car.control(throttle=1.0)
bng.control.step(120)

seen = {"client": beamngpy.__file__, "pixel": camera.world_point_to_pixel((1, -10, 3.1)), "views": []}
for images, cloud in [
    (camera.poll(), lidar.poll()),
    [it.collect_ad_hoc_poll_request(it.send_ad_hoc_poll_request()) for it in (camera, lidar)],
]:
    rows, columns = np.nonzero((np.array(images["annotation"])[..., :3] == (0, 196, 196)).all(axis=-1))
    points = np.reshape(cloud["pointCloud"], (-1, 3))
    on_cube = points[(np.reshape(cloud["colours"], (len(points), -1))[:, :3] == (0, 196, 196)).all(axis=1)]
    view = {
        "outline": [columns.min(), columns.max(), rows.min(), rows.max()],
        "depths": np.array(images["depth"])[[0, 30], 40],
        "sky": np.array(images["colour"])[0, 0, :3],
        "face": [*on_cube.min(axis=0)[:2], *on_cube.max(axis=0)[:2]],
    }
    seen["views"].append({key: np.array(it, float).tolist() for key, it in view.items()})

car.sensors.poll()
seen["echo_m"] = sonar and sonar.poll()["distance"]
samples = imu.collect_ad_hoc_poll_request(imu.send_ad_hoc_poll_request())
assert isinstance(imu.poll(), list if release >= (1, 36) else dict)
period_s = samples[1]["time"] - samples[0]["time"]
seen["speeds_mps"] = [-car.state["vel"][1], sum(sample["accRaw"][0] for sample in samples) * period_s]
reading = mesh.poll()
node = mesh.convert_node_indices_to_int()[0] if release < (1, 27) else reading["nodes"][0]
velocity = node[2] if release >= (1, 32) else node["vel"]
seen["speeds_mps"].append(-velocity[1 if release < (1, 27) else "y"])
seen["old_imu"] = release < (1, 29) and {**car.sensors["imu"], **car.sensors["forces"]}
camera.remove()
lidar.remove()
print(json.dumps(seen))
bng.close()
