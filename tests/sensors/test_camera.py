"""What the camera sees of scenes whose geometry is known."""

import numpy as np
import pytest
from beamngpy.sensors import Camera

from support.drives import car, start, yaw
from support.roads import road, stage
from support.sights import ASPHALT, CAR, FACE_Y, OBSTACLES, SKY, ad_hoc, colours_in, cube_scene, focal_px, mask, middle

# 7 m before the cube, 1 m to the left of its middle and 1.5 m up.
STAND = {"pos": (1, -3, 1.5), "is_static": True, "resolution": (320, 240), "near_far_planes": (0.5, 50.5)}


def expected_view():
    """Where the cube's face is in that camera's picture, and each pixel's depth from 0 to 1."""
    down, right = (np.indices((240, 320)) + 0.5 - np.array([120, 160])[:, None, None]) / focal_px(240, 70)
    face = (np.abs(1 - 7 * right) < 2) & (np.abs(1.5 - 7 * down - 2) < 2)
    ahead_m = np.where(face, 7, np.where(down > 0, 1.5 / down, np.inf))
    return face, np.minimum((ahead_m - 0.5) / 50, 1)


def test_a_cube_has_its_depth_its_class_and_its_colour_at_the_same_pixels(bng):
    cube_scene(bng)
    camera = Camera("eye", bng, integer_depth=False, **STAND)
    images, (face, depth) = camera.poll(), expected_view()
    assert images["depth"] == pytest.approx(depth, abs=1e-4)
    assert (mask(images["annotation"], OBSTACLES) == face).all()
    assert (mask(images["annotation"], SKY) == (depth == 1)).all()
    assert (mask(images["annotation"], ASPHALT) == ((depth < 1) & ~face)).all()

    bng.scenario.get_current().find_procedural_meshes()[0].remove(bng)
    assert ((np.array(camera.poll()["colour"]) != images["colour"]).any(axis=-1) == face).all()


@pytest.mark.parametrize("route", ["socket", "memory", "stream", "ad hoc", "full"])
def test_every_route_gives_the_same_pictures(bng, route):
    cube_scene(bng)
    options = {"is_using_shared_memory": route != "socket", "is_streaming": route == "stream"}
    camera = Camera("eye", bng, is_render_instance=route == "full", **options, **STAND)
    read = {"stream": camera.stream, "ad hoc": lambda: ad_hoc(camera), "full": camera.get_full_poll_request}
    images, (face, depth) = read.get(route, camera.poll)(), expected_view()
    assert np.array(images["depth"]) == pytest.approx(255 * depth, abs=1.01)
    assert (mask(images["annotation"], OBSTACLES) == face).all()
    assert images["colour"] == Camera("plain", bng, **STAND).poll()["colour"]


def test_a_world_point_falls_on_its_pixel(bng):
    cube_scene(bng)
    camera = Camera("eye", bng, **STAND)
    rows, columns = np.nonzero(mask(camera.poll()["annotation"], OBSTACLES))
    assert camera.world_point_to_pixel((2, FACE_Y, 4)) == pytest.approx((columns.min(), rows.min()), abs=1)
    assert camera.world_point_to_pixel((-2, FACE_Y, 0)) == pytest.approx((columns.max(), rows.max()), abs=1)
    assert camera.world_point_to_pixel((1, 5, 1)) == camera.world_point_to_pixel((1e7, -4, 0)) == (-1, -1)

    side = Camera("side", bng, pos=(-5, 0, 1), dir=(1, 0, 0), is_static=True)
    assert [side.world_point_to_pixel(point) for point in [(0, 3, 4), (0, -2.7, -2)]] == [(36, 36), (453, 475)]


def test_a_mounted_camera_rides_in_vehicle_space(bng):
    ego = car()
    start(bng, ego, pos=(5, 6, 0), rot=yaw(90))
    camera = Camera("eye", bng, ego, pos=(1, -2, 3), dir=(0, -5, 0), resolution=(8, 8))
    # The car faces -X, so its left is -Y.
    assert camera.get_position() == pytest.approx(middle(ego) + np.array([-2, -1, 3]), abs=1e-3)
    assert camera.get_direction() == pytest.approx((-1, 0, 0), abs=1e-6)

    ego.sensors.poll()
    along_world = Camera("world", bng, ego, pos=(1, -2, 3), dir=(0, 1, 0), resolution=(8, 8), is_dir_world_space=True)
    assert along_world.get_position() == pytest.approx(np.add(ego.state["pos"], (1, -2, 3)), abs=1e-3)
    assert along_world.get_direction() == pytest.approx((0, 1, 0), abs=1e-6)

    ego.teleport((50, 0, 0.3), yaw(0))
    assert along_world.get_direction() == pytest.approx((-1, 0, 0), abs=1e-3)
    camera.set_position((0, 0, 10))
    camera.set_direction((0, 0, -1))
    camera.set_up((1, 0, 0))
    assert camera.get_position()[:2] == pytest.approx(middle(ego)[:2], abs=0.01)
    assert camera.world_point_to_pixel((*np.add(middle(ego)[:2], (5, -0.1)), 0)) == (4, 1)
    assert mask(camera.poll()["annotation"], CAR)[4, 4]


def test_snapping_puts_a_camera_on_the_roof(bng):
    ego, _ = cube_scene(bng)
    camera = Camera("eye", bng, ego, pos=(0, 0.3, 5), is_snapping_desired=True, is_force_inside_triangle=True)
    assert camera.get_position()[2] == pytest.approx(ego.get_bbox()["front_top_left"][2], abs=0.02)


def test_each_car_has_its_paint_its_outline_and_an_instance_colour(bng):
    red, blue = car("red", color="Red"), car("blue", "pickup", color="Blue")
    start(bng, red, blue, rot=yaw(90))
    options = {"pos": (5, 12, 1), "is_static": True, "resolution": (640, 240), "field_of_view_y": 40}
    camera = Camera("eye", bng, is_render_instance=True, requested_update_time=-1, **options)
    images = camera.get_full_poll_request()
    assert colours_in(images["annotation"]) == {SKY, ASPHALT, CAR}
    classes = bng.camera.get_annotation_classes(bng.camera.get_annotations())
    boxes = Camera.extract_bounding_boxes(images["annotation"], images["instance"], classes)
    boxes = sorted((box for box in boxes if box["class"] == "CAR"), key=lambda box: -box["bbox"][0])

    for vehicle, channel, box in zip([red, blue], [0, 2], boxes, strict=True):
        corners = np.array([camera.world_point_to_pixel(corner) for corner in vehicle.get_bbox().values()])
        assert box["bbox"] == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=4)
        own = mask(images["instance"], box["color"])
        assert np.array(images["colour"])[own].mean(axis=0).argmax() == channel
        # A bonnet and wheels leave part of the box empty.
        assert 0.55 < own.sum() / np.prod(np.ptp(corners, axis=0)) < 0.85


def test_a_road_has_its_width_and_its_markings(bng):
    stage(bng, {car(): ((50, 0, 0), yaw(0))}, roads=[road((0, 60), (0, 0), (0, -60))])
    # From above, at 10 pixels a metre.
    height_m = focal_px(200, 70) / 10
    camera = Camera("eye", bng, pos=(0, 0, height_m), dir=(0, 0, -1), resolution=(200, 200), is_static=True)
    images, classes = camera.poll(), bng.camera.get_annotations()
    assert np.nonzero(~mask(images["annotation"], ASPHALT).all(axis=0))[0].tolist() == list(range(60, 140))
    solid, dashed = (mask(images["annotation"], classes[name]) for name in ("SOLID_LINE", "DASHED_LINE"))
    assert set(np.nonzero(dashed)[1]) == {99, 100} and 0.2 < dashed[:, 100].mean() < 0.7
    assert solid[:, 60:66].any(axis=1).all() and solid[:, 134:140].any(axis=1).all() and not solid[:, 66:134].any()
    colour = np.array(images["colour"])
    assert colour[solid | dashed].min() > 1.5 * colour[mask(images["annotation"], classes["STREET"])].max()


def test_the_time_of_day_changes_the_light_and_nothing_else(bng):
    cube_scene(bng)
    camera, seen = Camera("eye", bng, **STAND), []
    for time in ("12:00:00", "17:45:00", "00:00:00"):
        bng.env.set_tod(time)
        assert bng.env.get_tod()["timeStr"] == time
        seen.append(camera.poll())
    noon, dusk, night = (np.mean(images["colour"]) for images in seen)
    assert noon > 1.2 * dusk and dusk > 1.5 * night > 0
    assert seen[0]["annotation"] == seen[2]["annotation"] and seen[0]["depth"] == seen[2]["depth"]

    bng.env.set_tod("12:00:00", play=True, day_length=24)
    bng.control.step(120)
    assert bng.env.get_tod()["timeStr"] == "14:00:00"


def test_layers_that_are_off_stay_empty(bng):
    cube_scene(bng)
    raw = Camera("eye", bng, is_render_colours=False, is_render_depth=False, **STAND).poll_raw()
    assert [bool(raw[layer]) for layer in ("colour", "annotation", "depth")] == [False, True, False]


def test_depth_whose_bytes_would_read_as_text_stays_binary(mock):
    ge = mock.raw()
    cube_scene(mock.open())
    # A depth of 0.5 is the bytes 0, 0, 0, 63.
    fields = {"pos": (0, FACE_Y + 2, 2), "size": (1, 1), "nearFarPlanes": (0, 4), "isStatic": True}
    ge.ask("OpenCamera", name="eye", vid=0, **fields)
    assert ge.ask("PollCamera", name="eye", isUsingSharedMemory=False)["data"]["depth"] == b"\xff\x00\x00\x3f"


def test_an_8k_camera(bng):
    cube_scene(bng)
    options = STAND | {"resolution": (8192, 4320), "is_render_colours": False, "is_render_annotations": False}
    depth = np.array(Camera("eye", bng, **options).poll()["depth"])
    assert (depth[2160] == round(255 * 6.5 / 50)).sum() == pytest.approx(4 / 7 * focal_px(4320, 70), abs=1)
