"""A road's edges, its fields and the road graph are those of the game."""

import numpy as np
import pytest

from support.limits import error_of, load
from support.roads import graph_links, level_file, middles, road, road_graph, stage


def test_a_road_has_eleven_edges_for_each_span_of_a_catmull_rom_spline(bng):
    stage(bng, {}, roads=[road((0, 0), (100, 0), (120, 20), (120, 120), rid="bend")])
    points = middles({"edges": bng.scenario.get_road_edges("bend")})[:, :2]
    assert points[::11] == pytest.approx(np.array([(0, 0), (100, 0), (120, 20), (120, 120)]))
    share, (before, start, end, after) = 4 / 11, points[::11]
    expected = start + share * (end - before) / 2 + share**2 * (2 * before - 5 * start + 4 * end - after) / 2
    expected += share**3 * (3 * start - before - 3 * end + after) / 2
    assert points[15] == pytest.approx(expected, abs=1e-3)


def test_a_flipped_road_reads_back_unchanged_and_only_its_links_turn(bng):
    stage(bng, {}, roads=[road((0, 0), (0, 200), rid="lane", one_way=True, flip_direction=True)])
    [described] = bng.scenario.get_road_network().values()
    assert (described["flipDirection"], described["oneWay"]) == ("1", "1")
    assert (described["edges"][0]["middle"][1], described["edges"][0]["left"][0]) == (0, -4)
    [link] = graph_links(bng)
    assert road_graph(bng)["coords"][link["inNode"]][1] == 200


@pytest.mark.parametrize("protocol", ["v1.22", "v1.23", "v1.27"])
def test_get_roads_is_keyed_as_the_release_keys_it(serve, speak, protocol):
    speak(protocol)
    stage(bng := serve().open(), {}, roads=[road((0, 0), (0, 200), rid="lane")])
    expected = ["lane"] if protocol == "v1.22" else list(bng.scenario.get_road_network())
    assert list(bng.scenario.get_roads()) == expected


@pytest.mark.parametrize(
    ("width_m", "limit_kmh", "lanes"), [(4, 60, "-+"), (8, 60, "-+"), (10, 80, "-+"), (16, 100, "--++")]
)
def test_the_speed_limit_and_the_lanes_follow_from_the_width(bng, width_m, limit_kmh, lanes):
    stage(bng, {}, roads=[road((0, 0), (0, 200), width_m=width_m)])
    [link] = graph_links(bng)
    assert (3.6 * link["speedLimit"], link["lanes"]) == (pytest.approx(limit_kmh, abs=0.01), lanes)


@pytest.mark.parametrize(("gap_m", "node_count"), [(3, 2), (5, 4)])
def test_roads_in_line_join_only_within_half_their_width(bng, gap_m, node_count):
    stage(bng, {}, roads=[road((0, 0), (0, 100)), road((0, 100 + gap_m), (0, 200))])
    assert len(road_graph(bng)["coords"]) == node_count


@pytest.mark.fail_at_end
def test_a_field_that_cannot_be_used_is_kept_and_named(mock):
    fields = {"drivability": 1, "speedLimit": "fast", "myTag": "blue", "autoLanes": False, "lanesLeft": 0}
    given = {"class": "DecalRoad", "name": "odd", "nodes": [[0, 0, 0, 8], [0, 90, 0, 8]], "lanesRight": 3} | fields
    load(mock.raw(), [given], level="tech_ground")
    [notice] = mock.notices()
    assert "speedLimit must be a number" in notice["message"] and "'fast'" in notice["message"]
    bng = mock.open()
    [found] = bng.scenario.find_objects_class("DecalRoad")
    assert (found.opts["speedLimit"], found.opts["myTag"]) == ("fast", "blue")
    assert [link["lanes"] for link in graph_links(bng)] == ["+++"]


@pytest.mark.parametrize("count", [-2, 1.9])
def test_a_lane_count_must_be_a_whole_number(mock, count):
    nodes = [[0, 0, 0, 8], [0, 90, 0, 8]]
    reply = load(mock.raw(), [{"class": "DecalRoad", "nodes": nodes, "autoLanes": False, "lanesLeft": count}])
    assert "lanesLeft must be a" in error_of(reply)


def opendrive_road(number, x, heading_rad, left, right, banking_rad=0):
    def lanes(kinds, sign):
        width = '<width sOffset="0" a="3.5" b="0" c="0" d="0"/>'
        return "".join(f'<lane id="{sign * at}" type="{kind}">{width}</lane>' for at, kind in enumerate(kinds, 1))

    return f"""<road id="{number}" length="100" junction="-1">
<planView><geometry s="0" x="{x}" y="0" hdg="{heading_rad}" length="100"><line/></geometry></planView>
<lateralProfile><superelevation s="0" a="{banking_rad}" b="0" c="0" d="0"/></lateralProfile>
<lanes><laneSection s="0"><left>{lanes(left, 1)}</left><right>{lanes(right, -1)}</right></laneSection></lanes></road>"""


def on_opendrive(serve, tmp_path, *roads):
    text = f'<OpenDRIVE><header revMajor="1" revMinor="7"/>{"".join(roads)}</OpenDRIVE>'
    (level_file(tmp_path, 'opendrive = "map.xodr"') / "levels/map.xodr").write_text(text)
    stage(bng := serve("--scenarios", tmp_path, "--strict").open(), {}, level="mine")
    return bng


@pytest.mark.parametrize("kind", ["onRamp", "offRamp", "entry", "exit", "connectingRamp"])
def test_an_opendrive_ramp_is_a_one_way_road(serve, tmp_path, kind):
    bng = on_opendrive(
        serve, tmp_path, opendrive_road(1, 0, 0, [], ["driving"]), opendrive_road(2, 100, -0.2, [], [kind])
    )
    assert [described["oneWay"] for described in bng.scenario.get_road_network().values()] == ["1", "1"]
    assert {link["lanes"] for link in graph_links(bng)} == {"+"}
    assert sum(len(links) == 1 for links in road_graph(bng)["graph"].values()) == 2


def test_an_opendrive_road_keeps_its_lane_counts_and_its_banking(serve, tmp_path):
    bng = on_opendrive(serve, tmp_path, opendrive_road(1, 0, 0, ["driving"], ["driving", "driving", "sidewalk"], 0.1))
    assert [link["lanes"] for link in graph_links(bng)] == ["-++"]
    [described] = bng.scenario.get_road_network().values()
    edge = described["edges"][10]
    assert (edge["left"][2], edge["right"][2]) == pytest.approx((3.5 * np.sin(0.1), -7 * np.sin(0.1)), abs=0.01)


def test_an_opendrive_road_is_cut_where_its_speed_limit_changes(serve, tmp_path):
    types = "".join(
        f'<type s="{s}" type="town"><speed max="{kmh}" unit="km/h"/></type>' for s, kmh in ((0, 30), (40, 100))
    )
    text = opendrive_road(1, 0, 0, ["driving"], ["driving"]).replace("<planView>", f"{types}<planView>")
    graph = road_graph(on_opendrive(serve, tmp_path, text))
    [cut] = [name for name, links in graph["graph"].items() if len(links) == 2]
    limits_kmh = {graph["coords"][end][0]: round(3.6 * link["speedLimit"]) for end, link in graph["graph"][cut].items()}
    assert graph["coords"][cut][0] == pytest.approx(40, abs=0.01) and limits_kmh == {0: 30, 100: 100}


def test_a_road_that_passes_beside_its_own_start_is_not_joined_to_it(bng):
    places = [(0, 0), (100, 0), (150, 50), (100, 100), (-60, 100), (-100, 50), (-60, 9.6), (20, 9.6), (60, 50)]
    stage(bng, {}, roads=[road(*places, width_m=10)])
    link_counts = sorted(len(links) for links in road_graph(bng)["graph"].values())
    assert link_counts[:3] == [1, 1, 2] and link_counts[-1] == 2
