"""The exports describe the road graph."""

import math
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from beamngpy.logging import BNGError
from beamngpy.tools import OpenStreetMapImporter, SumoExporter, SumoImporter

from support.roads import beyond_edge_m, export_all, length_m, level_file, middles, road, road_graph, stage


def test_the_exports_describe_the_same_roads(serve, tmp_path):
    bng = serve("--user-path", tmp_path).open()
    stage(bng, {}, level="west_coast_usa")
    export_all(bng, "out/map")
    roads, prefix = bng.scenario.get_road_network(), tmp_path / "current/out/map"
    total_m = sum(length_m(middles(described)) for described in roads.values())

    # The pieces of road inside junctions are left out of this sum.
    outside = [one for one in ElementTree.parse(f"{prefix}.xodr").iter("road") if one.get("junction") == "-1"]
    assert 0.9 * total_m < sum(float(one.get("length")) for one in outside) < total_m
    nodes, ways, *_ = OpenStreetMapImporter.extract_road_data(f"{prefix}.osm")
    ways_m = [length_m(np.array([(nodes[key].x, nodes[key].y) for key in way.nodes]) * 111320) for way in ways.values()]
    assert sum(ways_m) == pytest.approx(total_m, rel=0.01)
    nodes = SumoImporter.extract_node_data(f"{prefix}.nod.xml")
    edges = SumoImporter.extract_edge_data(f"{prefix}.edg.xml").values()
    edges_m = sum(math.hypot(nodes[one.a].x - nodes[one.b].x, nodes[one.a].y - nodes[one.b].y) for one in edges)
    assert edges_m == pytest.approx(2 * total_m, rel=0.01)
    with pytest.raises(BNGError, match="may not hold"):
        SumoExporter.export("../../outside", bng)

    # The OpenDRIVE file makes a level that has the circuit at the same heights.
    again = serve("--scenarios", level_file(tmp_path, 'opendrive = "../current/out/map.xodr"'), "--strict").open()
    stage(again, {}, level="mine")
    copy = np.concatenate([middles(described) for described in again.scenario.get_road_network().values()])
    circuit = middles(roads[59564])[::10]
    assert max(np.linalg.norm(copy - point, axis=1).min() for point in circuit) < 2.2
    assert beyond_edge_m(again, circuit).max() < 0


def test_an_opendrive_crossing_is_a_junction_that_links_every_pair_of_its_roads(serve, tmp_path):
    bng = serve("--user-path", tmp_path).open()
    stage(bng, {}, roads=[road((0, -100), (0, 100)), road((-100, 0), (100, 0))])
    export_all(bng, "map")
    root = ElementTree.parse(tmp_path / "current/map.xodr")
    [junction] = root.iter("junction")
    arms = {one.get("id") for one in root.iter("road") if one.get("junction") == "-1"}
    turns = [one.find("link") for one in root.iter("road") if one.get("junction") == junction.get("id")]
    pairs = {(link.find("predecessor").get("elementId"), link.find("successor").get("elementId")) for link in turns}
    assert len(arms) == 4 and pairs == {(one, other) for one in arms for other in arms if one != other}
    assert len(junction.findall("connection")) == 12


def test_a_junction_of_too_many_roads_is_not_exported_in_part(serve, tmp_path):
    bng = serve("--user-path", tmp_path).open()
    ends = [(500 * math.cos(angle), 500 * math.sin(angle)) for angle in np.linspace(0, 2 * math.pi, 17, endpoint=False)]
    stage(bng, {}, roads=[road((0, 0), end) for end in ends])
    with pytest.raises(BNGError, match="may join 16 roads"):
        export_all(bng, "map")


def test_a_grid_of_wide_roads_comes_back_from_opendrive_with_every_turn(serve, tmp_path):
    """A way through a junction is one lane wide, so it ends far from the middle of the road that it is linked to."""
    bng = serve("--user-path", tmp_path).open()
    ring = road(
        (0, 0), (150, -30), (300, 0), (330, 150), (300, 300), (150, 330), (0, 300), (-30, 150), width_m=15, looped=True
    )
    stage(bng, {}, roads=[ring, road((150, -30), (150, 330), width_m=15), road((-30, 150), (330, 150), width_m=15)])
    export_all(bng, "map")
    again = serve("--scenarios", level_file(tmp_path, 'opendrive = "../current/map.xodr"'), "--strict").open()
    stage(again, {}, level="mine")
    graph = road_graph(again)["graph"]
    assert len(graph) > 20 and all(reachable(graph, start) == set(graph) for start in graph)


def reachable(graph, start):
    seen, front = set(), [start]
    while front:
        seen.add(name := front.pop())
        for other, link in graph[name].items():
            if other not in seen and (not link["oneWay"] or link["inNode"] == name):
                front.append(other)
    return seen
