"""Asks for a level's roads and waypoints, so that a recording holds them: see docs/levels.md."""

import argparse
import os

from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.tools import NavigraphData


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("level")
    level = parser.parse_args().level

    # Not a `with` block, whose end would quit the game.
    bng = BeamNGpy("localhost", int(os.environ.get("BEAMNG_MOCK_PORT", "25252"))).open(launch=False)
    scenario = Scenario(level, "dump_roads")
    scenario.add_vehicle(Vehicle("ego", model="etk800"))
    scenario.make(bng)
    bng.scenario.load(scenario)
    bng.scenario.start()
    roads, waypoints, graph = bng.scenario.get_road_network(), scenario.find_waypoints(), NavigraphData(bng).graph
    print(f"{len(roads)} roads, {len(waypoints)} waypoints, {len(graph)} nodes")
    bng.disconnect()


if __name__ == "__main__":
    main()
