"""The values of the sensors that sample a vehicle's physics."""

import math
from typing import Any

import numpy as np
from beamngpy import BeamNGpy, Vehicle
from beamngpy.sensors import (
    GPS,
    AdvancedIMU,
    IdealRadar,
    Mesh,
    PowertrainSensor,
    RoadsSensor,
)

from beamng_mock.conformance import (
    ROAD_WIDTH_M,
    Spawn,
    Undo,
    above,
    advance,
    between,
    containing,
    expect,
    near,
    read,
)


def newest_sample(sensor: Any) -> Any:
    """Returns the last sample of a bulk poll, which is a list or a dict by index."""
    samples = sensor.poll()
    expect("the count of samples", len(samples), above(0))
    return samples[max(samples) if isinstance(samples, dict) else -1]


def test_an_imu_at_rest_reads_gravity(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    imu = AdvancedIMU("conformance_imu", bng, ego, is_using_gravity=True)
    undo(imu.remove)
    advance(bng, 2)
    sample = newest_sample(imu)
    expect("the size of the acceleration", math.hypot(*sample["accSmooth"]), near(9.81, 0.5))
    expect("the turn rates", sample["angVelSmooth"], near((0, 0, 0), 0.05))
    expect("the forward axis", sample["dirX"], near((0, 1, 0), 0.05))


def test_a_gps_counts_degrees_from_its_reference(bng: BeamNGpy, spawn: Spawn, undo: Undo) -> None:
    gps = GPS("conformance_gps", bng, spawn("ego", pos=(200, 300, 0.25)), ref_lon=10, ref_lat=60)
    undo(gps.remove)
    advance(bng, 1)
    sample = newest_sample(gps)
    expect("x and y", [sample["x"], sample["y"]], near((200, 300), 2))
    # A degree of latitude is 111.1 km long. At 60 degrees north, one of longitude is half as long.
    expect("the latitude", sample["lat"], near(60 + sample["y"] / 111_134, 1e-5))
    expect("the longitude", sample["lon"], near(10 + sample["x"] / 55_660, 1e-5))


def test_the_powertrain_turns_at_the_engine_s_speed(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    powertrain = PowertrainSensor("conformance_powertrain", bng, ego)
    undo(powertrain.remove)
    advance(bng, 2)
    sample = newest_sample(powertrain)
    expect("the devices", sorted(sample), containing("mainEngine", "gearbox"))
    rpm = sample["mainEngine"]["outputAV1"] * 60 / math.tau
    expect("the engine's rpm, beside that of Electrics", rpm, near(read(ego, "electrics")["rpm"], 100))


def test_an_ideal_radar_finds_the_vehicle_ahead(bng: BeamNGpy, ego: Vehicle, spawn: Spawn, undo: Undo) -> None:
    spawn("other", pos=(0, 30, 0.25))
    radar = IdealRadar("conformance_ideal_radar", bng, ego)
    undo(radar.remove)
    advance(bng, 1)
    nearest = newest_sample(radar)["closestVehicles1"]
    other_id = bng.vehicles.get_current_info(include_config=False)["other"]["id"]
    expect("the nearest vehicle", nearest, containing(vehicleID=other_id, relDistX=between(23, 31)))


def test_a_roads_sensor_measures_the_road(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    sensor = RoadsSensor("conformance_roads_sensor", bng, ego)
    undo(sensor.remove)
    # The sensor starts some seconds after it opens, and in newer releases only once the vehicle moves.
    ego.control(throttle=0.5, parkingbrake=0)
    advance(bng, 4)
    sample = newest_sample(sensor)
    starts = [sample[f"xStart{line}"] for line in ("L", "CL", "R")]
    expect("the x of the road's edges and middle", starts, near([-ROAD_WIDTH_M / 2, 0, ROAD_WIDTH_M / 2], 0.1))
    # The road is one link with two dead ends, where the sensor measures no distances.
    expect("the distances on a dead end", [sample[key] for key in ("halfWidth", "dist2Left", "dist2CL")], [0, 0, 0])


def test_a_mesh_sensor_gives_nodes_that_span_the_body(bng: BeamNGpy, ego: Vehicle, undo: Undo, protocol: int) -> None:
    mesh = Mesh("conformance_mesh", bng, ego)
    undo(mesh.remove)
    advance(bng, 0.5)
    nodes = mesh.poll()["nodes"].values()
    # A node is a list in the newer releases, and a dict in the older ones.
    pos, mass = (0, 3) if protocol >= 23 else ("pos", "mass")
    expect("the nodes' mass in kg", sum(node[mass] for node in nodes), between(1400, 1900))
    expect("the length that they span", np.ptp([node[pos]["y"] for node in nodes]), near(4.7, 0.4))


def test_a_mesh_sensor_waits_for_its_graphics_interval(bng: BeamNGpy, ego: Any, undo: Undo) -> None:
    mesh = Mesh("conformance_mesh", bng, ego, gfx_update_time=1)
    undo(mesh.remove)
    start_s = read(ego)["time"]
    advance(bng, 0.5)
    # Older clients fail on an empty reading.
    reply = ego.connection.send({"type": "PollMeshVE", "name": mesh.name, "sensorId": mesh.sensorId}).recv()
    expect("the count of keys in a poll after 0.5 s", len(reply["data"]), 0)
    advance(bng, 1)
    expect("the time of the sample that a poll gets after 1.5 s", mesh.poll()["time"] - start_s, near(1, 0.1))
