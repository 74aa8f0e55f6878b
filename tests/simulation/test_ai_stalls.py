"""An AI that cannot do as it is told says why."""

import pytest
from beamngpy import ProceduralCube
from beamngpy.logging import BNGError

from support.drives import car, read, yaw
from support.roads import TOWN, causes, damage, road, stage, watch

NORTH, EAST = yaw(180), yaw(-90)


def on_road(bng, *others, meshes=(), **options):
    ego, roads = car(), [road((0, -50), (0, 500), rid="main", **options)]
    stage(bng, {ego: ((0, 0, 0), NORTH), **dict(others)}, roads=roads, waypoints={"goal": (0, 450, 0)}, meshes=meshes)
    return ego


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (lambda ai: ai.set_waypoint("island"), "no road leads to 'island'"),
        (lambda ai: ai.set_waypoint("field"), "waypoint 'field' lies on no road"),
        (lambda ai: ai.set_mode("chase"), "there is no other vehicle"),
        (lambda ai: ai.set_aggression(0), "its aggression must be above 0"),
        (lambda ai: ai.set_speed(-1, "set"), "its speed must not be negative"),
        (lambda ai: ai.set_mode("dance"), "there is no mode 'dance'"),
    ],
)
def test_an_ai_that_cannot_move_says_why(serve, order, cause):
    bng, ego = serve("--strict").open(), car()
    roads = [road((0, 0), (0, 90)), road((200, 0), (200, 90))]
    stage(bng, {ego: ((2, 5, 0), NORTH)}, roads=roads, waypoints={"island": (200, 50, 0), "field": (99, 0, 0)})
    # As in the game, a route is looked for in the next frame.
    with pytest.raises(BNGError, match=f"the AI of 'ego' cannot drive: {cause}"):
        order(ego.ai)
        bng.control.step(1)


def test_a_waypoint_that_a_flat_level_lacks_is_refused(bng):
    with pytest.raises(BNGError, match="level 'tech_ground' has no waypoint 'nowhere'"):
        on_road(bng).ai.set_waypoint("nowhere")


def test_without_roads_it_stands_with_a_notice(bng, mock):
    ego = car()
    stage(bng, {ego: ((0, 0, 0), EAST)})
    ego.ai.set_mode("traffic")
    assert watch(bng, [ego], 3)[0].length_m == 0
    assert [(notice["kind"], "no road" in notice["message"]) for notice in mock.notices()] == [("ai", True)]


def test_a_mistyped_speed_mode_is_a_notice(bng, mock):
    on_road(bng).ai.set_speed(5, "Limit")
    assert causes(mock) == ["there is no speed mode 'Limit', so the AI ignores the speed; use limit, set or legal"]


@pytest.mark.fail_at_end
def test_a_car_keeps_its_route_when_the_road_is_removed(bng, mock):
    ego = on_road(bng)
    ego.ai.set_waypoint("goal")
    watch(bng, [ego], 4)
    bng.connection.send({"type": "RemoveObject", "name": "main"}).recv()
    watch(bng, [ego], 40)
    assert read(ego)["front"][1] == pytest.approx(450, abs=1) and causes(mock) == []


def test_a_follower_whose_target_goes_says_so_and_keeps_its_pedals(bng, mock):
    ego = on_road(bng, (other := car("other"), ((0, 200, 0), NORTH)))
    ego.ai.set_target("other", "follow")
    watch(bng, [ego], 3)
    throttle = read(ego, "electrics")["throttle_input"]
    bng.vehicles.despawn(other)
    watch(bng, [ego], 5)
    assert read(ego, "electrics")["throttle_input"] == throttle > 0 and causes(mock) == ["it has no target"]


def test_a_car_does_not_chase_itself(bng, mock):
    ego = on_road(bng, (car("other"), ((0, 200, 0), NORTH)))
    ego.ai.set_target("ego")
    assert watch(bng, [ego], 1)[0].length_m == 0 and causes(mock) == ["it cannot be its own target"]


def test_under_strict_a_wall_in_the_way_fails_the_step(serve):
    bng = serve("--strict").open()
    ego = on_road(bng, meshes=[ProceduralCube(pos=(0, 30, 1), size=(1, 90, 4), name="wall")])
    ego.ai.set_waypoint("goal")
    with pytest.raises(BNGError, match="the AI of 'ego' cannot drive: something blocks its way"):
        bng.control.step(3600)


def test_traffic_parks_where_a_one_way_road_ends(bng, mock):
    cars = [on_road(bng, (other := car("other"), ((0, 60, 0), NORTH)), one_way=True), other]
    for one in cars:
        one.ai.set_mode("traffic")
    tracks = watch(bng, cars, 90, 60)
    assert all(track.speed[-1] == 0 and 470 < track.pos[-1, 1] < 505 for track in tracks)
    assert set(causes(mock)) == {"its road leads nowhere"} and not any(map(damage, cars))


def test_a_loop_too_small_to_drive_ends_the_order(bng, mock):
    ego = car()
    stage(bng, {ego: ((0, 0, 0), NORTH)}, roads=[road((0, 0), (0.5, 0), (0, 0.5), looped=True)])
    ego.ai.set_mode("random")
    assert watch(bng, [ego], 20)[0].length_m == 0 and causes(mock) == ["no road lies within 128 m of it"]


def test_a_script_that_clings_digs_no_pit(bng, mock):
    ego, (x, y, z) = car(), TOWN["pos"]
    stage(bng, {ego: (TOWN["pos"], yaw(45))}, level=TOWN["level"])
    ego.ai.set_script([{"x": x - 7 * t, "y": y - 7 * t, "z": 0, "t": t} for t in range(1, 20)], cling=True)
    [track] = watch(bng, [ego], 22)
    assert track.length_m > 170 and track.pos[:, 2] == pytest.approx(z, abs=3) and damage(ego) == 0


def test_ground_that_is_too_steep_is_a_notice(bng, mock):
    stage(bng, {car(): ((0, 0, 0.2), NORTH), car("high"): ((0, 60, 40), NORTH)}, level="derby")
    assert [(notice["kind"], "'high' at 14" in notice["message"]) for notice in mock.notices()] == [("ground", True)]
