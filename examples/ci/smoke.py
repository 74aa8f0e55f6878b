"""Stands for your tests in the CI recipes. It needs shared memory, and an uploaded file."""

import os

from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.sensors import Lidar


def main() -> None:
    bng = BeamNGpy(os.environ["SIMULATOR_HOST"], 25252).open(launch=False)
    car, scenario = Vehicle("ego", model="etk800"), Scenario("smallgrid", "smoke")
    scenario.add_vehicle(car, pos=(0, 0, 0))
    scenario.make(bng)
    bng.scenario.load(scenario)
    bng.scenario.start()
    lidar = Lidar("roof", bng, car)
    print("points:", len(lidar.poll()["pointCloud"]), "waypoints:", [found.name for found in scenario.find_waypoints()])
    lidar.remove()
    bng.close()


if __name__ == "__main__":
    main()
