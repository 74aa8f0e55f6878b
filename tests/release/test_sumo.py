"""SUMO's own tools find trips on each export."""

import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
import sumo

from support.process import environment
from support.roads import export_all, stage

SUMO_HOME = Path(sumo.SUMO_HOME)


@pytest.mark.parametrize(
    "inputs",
    [["-n", "map.nod.xml", "-e", "map.edg.xml"], ["--opendrive-files", "map.xodr"], ["--osm-files", "map.osm"]],
)
def test_random_trips_are_routed_across_junctions(serve, tmp_path, inputs):
    stage(bng := serve("--user-path", tmp_path).open(), {}, level="west_coast_usa")
    export_all(bng, "map")
    options = {"cwd": tmp_path / "current", "env": environment(SUMO_HOME=SUMO_HOME), "check": True}
    # Without the last option, netconvert may look for its schemas on the web.
    subprocess.run([SUMO_HOME / "bin/netconvert", *inputs, "-o", "map.net.xml", "--xml-validation", "never"], **options)
    random_trips = [sys.executable, SUMO_HOME / "tools/randomTrips.py", "--seed", "1", "--end", "100"]
    subprocess.run([*random_trips, "-n", "map.net.xml", "-r", "trips.rou.xml"], **options)
    routes = [
        route.get("edges").split() for route in ElementTree.parse(tmp_path / "current/trips.rou.xml").iter("route")
    ]
    assert len(routes) == 100 and max(map(len, routes)) > 4
