"""Sensor configuration files, sensors in captures, and the example."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from beamngpy.logging import BNGError
from beamngpy.sensors import Camera, Lidar, MapSensorConfig, Radar, VehicleSensorConfig
from PIL import Image

from support.drives import car, read, start, yaw
from support.process import ROOT, run, succeed
from support.sights import CAR, FACE_Y, colours_in, cube_scene

COMMON = {"updateTime": 0.05, "updatePriority": 0, "isVisualised": True, "isSnappingDesired": False, "up": (0, 0, 1)}
CAMERA = COMMON | {"type": "camera", "name": "eye", "size": [32, 16], "fovY": 70, "nearFarPlanes": [0.1, 100]}
CAMERA |= {f"isRender{layer}": layer != "Instance" for layer in ("Colours", "Annotations", "Instance", "Depth")}
IMU = COMMON | {"type": "IMU", "name": "imu", "GFXUpdateTime": 0, "physicsUpdateTime": 0.1, "isUsingGravity": True}
IMU |= {"isAllowWheelNodes": True, "pos": (0, 0, 0.5), "dir": (1, 0, 0)}


def packed(value):
    """As the game's editors write it. A tuple is a vector."""
    if isinstance(value, bool):
        return "|" if value else "~"
    if isinstance(value, str):
        return f"{'AB'[len(value) > 9]}{len(value)}{value}"
    if isinstance(value, dict):
        return f"{{{len(value)}" + "".join(packed(part) for pair in value.items() for part in pair)
    if isinstance(value, list | tuple):
        return ("^" if isinstance(value, tuple) else f"[{len(value)}") + "".join(map(packed, value))
    return f"{'-='[value < 0]}{abs(value)}"


def save(bng, name, value, encoding="utf-8"):
    path = Path(bng.user_with_version, "tech", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"data": f"a{packed(value)}~"}), encoding=encoding)
    return f"/tech/{name}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_vehicle_file_mounts_its_sensors_however_the_car_stands(bng, encoding):
    ego = car()
    start(bng, ego, rot=yaw(90))
    sensors = [CAMERA | {"pos": (3, 1, 2), "dir": (0, -1, 0)}, IMU]
    path = save(bng, "my car.json", {"jBeam": "etk800", "sensors": sensors}, encoding)
    config = VehicleSensorConfig("set", bng, ego, path)
    camera, imu = config.sensors
    # The car faces -X, so its right is +Y.
    assert camera.get_position() == pytest.approx(np.add(read(ego)["pos"], (-3, 1, 2)), abs=1e-6)
    assert camera.get_direction() == pytest.approx((0, -1, 0), abs=1e-6)
    assert (camera.name, camera.get_requested_update_time(), camera.poll()["colour"].size) == (
        "set_eye",
        0.05,
        (32, 16),
    )
    bng.control.step(30)
    samples = imu.poll()
    assert len(samples) == 5 and samples[4]["accSmooth"] == pytest.approx([0, -9.81, 0], abs=0.02)
    config.remove()
    assert "data" not in bng.connection.send({"type": "PollCamera", "name": camera.name}).recv()


def test_a_vehicle_file_turns_directions_on_a_tilted_car_as_the_game_does(bng):
    start(bng, ego := car())
    ego.teleport((0, 0, 20), rot_quat=(0.2, 0.1, 0.4, 0.79**0.5))
    state = read(ego)
    axes = np.array([state["dir"], np.cross(state["dir"], state["up"]), state["up"]])
    path = save(bng, "car.json", {"sensors": [CAMERA | {"pos": (3, 1, 2), "dir": (1, 0, 0)}]})
    request = {"type": "UnpackVehicleSensorConfiguration", "filepath": path, "vid": ego.vid}
    (camera,) = bng.connection.send(request).recv()["data"]
    given = [[camera[key][axis] for axis in "xyz"] for key in ("pos", "dir", "up")]
    assert not np.allclose(axes, axes.T, atol=0.1)
    np.testing.assert_allclose(given, [(3, 1, 2) @ axes, axes[:, 0], axes[:, 2]], atol=1e-6)


def test_a_map_file_sets_up_static_sensors_and_a_bad_one_says_why(bng):
    ego, _ = cube_scene(bng)
    path = save(bng, "map.json", [CAMERA | {"pos": (-5, 0, 1), "dir": (1, 0, 0)}])
    config = MapSensorConfig("set", bng, path)
    (camera,) = config.sensors
    assert camera.get_position() == (-5, 0, 1) and CAR in colours_in(camera.poll()["annotation"])
    config.remove()
    assert "data" not in bng.connection.send({"type": "PollCamera", "name": camera.name}).recv()

    with pytest.raises(BNGError, match="does not hold the sensors of a vehicle"):
        VehicleSensorConfig("set", bng, ego, path)
    with pytest.raises(BNGError, match=r"File /tech/none\.json not found"):
        MapSensorConfig("set", bng, "/tech/none.json")
    Path(bng.user_with_version, "tech/map.json").write_text('{"data": "a[1{2A4type"}')
    with pytest.raises(BNGError, match="cannot be unpacked near byte"):
        MapSensorConfig("set", bng, path)


def sensing(mock, has_radar=False):
    """The default lidar and a streaming camera, on a car that nears the cube."""
    bng = mock.open()
    ego, _ = cube_scene(bng)
    camera = Camera("eye", bng, ego, resolution=(64, 48), is_using_shared_memory=True, is_streaming=not has_radar)
    lidar, radar, seen = Lidar("roof", bng, ego), has_radar and Radar("front", bng, ego, size=(20, 20)), []
    ego.control(throttle=1)
    for _ in range(3):
        bng.control.step(30)
        images, cloud = camera.poll() if has_radar else camera.stream(), lidar.poll()
        seen.append({key: np.array(it) for key, it in (images | cloud).items() if key != "type"})
        seen[-1] |= {"radar": radar.poll()} if radar else {}
    bng.close()
    assert not np.array_equal(seen[0]["depth"], seen[2]["depth"])
    return seen


@pytest.mark.parametrize("is_proxied", [False, True], ids=["mock", "proxy"])
def test_the_default_lidar_and_a_streaming_camera_are_replayed_whole(serve, tmp_path, is_proxied):
    mode = ["proxy", "--to", f"localhost:{serve().port}"] if is_proxied else ["serve"]
    live = sensing(serve(*mode, "--record", tmp_path / "a.tcap"))
    for match in ("sequence", "time"):
        np.testing.assert_equal(sensing(serve("replay", tmp_path / "a.tcap", "--match", match, "--strict")), live)


def test_play_saves_images_and_clouds_as_the_game_does(serve, tmp_path):
    live = sensing(serve("--record", tmp_path / "a.tcap"), has_radar=True)
    succeed("play", tmp_path / "a.tcap", "--output", tmp_path / "out", "--speed", "max")

    def last(pattern):
        files = sorted(tmp_path.glob(pattern), key=lambda path: int(path.name.split("_")[2]))
        assert len(files) == 3
        return files[-1]

    for layer in ("colour", "annotation"):
        assert (np.array(Image.open(last(f"out_eye_*_{layer}.png")))[..., :3] == live[-1][layer]).all()
    # The game writes a radar's points as float64 under a float32 header, which doubles their count.
    for name, count in [("roof", len(live[-1]["pointCloud"])), ("front", 2 * len(live[-1]["radar"]))]:
        assert b"\nPOINTS %d\n" % count in last(f"out_{name}_*.pcd").read_bytes()

    replayed = sensing(serve("replay", tmp_path / "out.log"), has_radar=True)
    for key in ("colour", "annotation", "pointCloud"):
        np.testing.assert_equal(replayed[-1][key], live[-1][key])
    assert replayed[-1]["depth"] == pytest.approx(live[-1]["depth"].astype(int), abs=1)
    assert replayed[-1]["radar"][:, [0, 2, 3]] == pytest.approx(live[-1]["radar"][:, [0, 2, 3]], abs=1e-3)


def test_a_lidar_that_the_recording_lacks_is_simulated_into_shared_memory(serve, tmp_path):
    bng = serve("--record", tmp_path / "a.tcap").open()
    cube_scene(bng)
    bng.close()
    bng = serve("replay", tmp_path / "a.tcap", "--match", "time", "--on-miss", "sim").open()
    points = Lidar("roof", bng, cube_scene(bng)[0]).poll()["pointCloud"]
    assert points[points[:, 2] > 2, 1].mean() == pytest.approx(FACE_Y, abs=0.01)


def test_the_example_makes_the_pictures_of_the_manual(tmp_path):
    result = run("--strict", "--port", 0, "--", sys.executable, ROOT / "examples/sensors.py", tmp_path)
    assert result.returncode == 0, result.stderr
    for name in ("colour", "annotation", "depth"):
        made, shown = (np.array(Image.open(it / f"{name}.png"), int) for it in (tmp_path, ROOT / "docs/images"))
        assert np.abs(made - shown).mean() < 1, "run the example again for the manual"
    assert np.array(Image.open(tmp_path / "lidar.png").convert("L")).mean() > 5
