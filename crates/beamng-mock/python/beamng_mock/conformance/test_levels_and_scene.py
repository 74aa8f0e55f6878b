"""Levels, the loaded scenario, its objects and its roads."""

import math
from typing import Any

import numpy as np
import pytest
from beamngpy import BeamNGpy, Scenario
from beamngpy.logging import BNGValueError

from beamng_mock.conformance import LEVEL, ROAD, ROAD_LENGTH_M, ROAD_WIDTH_M, containing, expect, expect_error, near


def test_the_stock_levels_are_listed(bng: BeamNGpy) -> None:
    expect("the levels", sorted(bng.scenario.get_levels()), containing("smallgrid", "italy", "west_coast_usa"))


def test_an_unknown_scenario_does_not_load(bng: BeamNGpy) -> None:
    with expect_error("loading a missing file", BNGValueError, "Scenario not found"):
        bng.scenario.load(Scenario(LEVEL, "missing", path=f"/levels/{LEVEL}/scenarios/beamng_mock_missing.json"))


def test_groups_cannot_be_listed_by_their_class(bng: BeamNGpy) -> None:
    with expect_error("listing the class SimGroup"):
        bng.scenario.find_objects_class("SimGroup")


def test_the_edges_of_a_road_lie_half_its_width_from_its_middle(bng: BeamNGpy) -> None:
    edges: Any = bng.scenario.get_road_edges(ROAD)
    expect("the first middle", edges[0]["middle"], near((0, -100, 0), 0.2))
    expect("the last middle", edges[-1]["middle"], near((0, ROAD_LENGTH_M - 100, 0), 0.2))
    expect("the width", math.dist(edges[0]["left"], edges[0]["right"]), near(ROAD_WIDTH_M, 0.05))


def test_the_graph_follows_the_road(bng: Any) -> None:
    graph = bng.connection.send({"type": "GetRoadGraph"}).recv()["data"]
    points = np.array(list(graph["coords"].values()))
    expect("the lowest x and y of the nodes", points.min(axis=0)[:2], near((0, -100), 0.5))
    expect("the highest x and y of the nodes", points.max(axis=0)[:2], near((0, ROAD_LENGTH_M - 100), 0.5))
    expect("the largest `width`, which is a radius", max(graph["widths"].values()), near(ROAD_WIDTH_M / 2, 0.05))


def test_a_terrain_reset_keeps_the_scenario_s_roads(bng: BeamNGpy) -> None:
    from beamngpy.tools import Terrain_Importer

    # An import would leave files in the user folder, which no request can delete.
    edges = bng.scenario.get_road_edges(ROAD)
    Terrain_Importer.reset(bng)
    expect("the count of the road's edges", len(bng.scenario.get_road_edges(ROAD)), len(edges))


@pytest.mark.protocols(since="v1.27")
def test_a_level_without_junctions_has_no_traffic_signals(bng: BeamNGpy) -> None:
    expect("the count of signals", len(bng.traffic_signals.list_instances()), 0)
