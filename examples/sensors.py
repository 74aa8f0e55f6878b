"""Drives through a town with a camera and a lidar, and saves what they see.

Run it with: beamng-mock serve -- python examples/sensors.py FOLDER
"""

import os
import sys
from pathlib import Path

import numpy as np
from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.sensors import Camera, Lidar
from matplotlib.figure import Figure
from numpy.typing import NDArray

HEADING = (0, 0, 0.3826834, 0.9238795)
ONCOMING = (0, 0, 0.9238795, -0.3826834)


def plot_cloud(points: NDArray[np.float32], own: NDArray[np.float64], path: Path) -> None:
    """From above, around the car, coloured by height."""
    x, y, z = (points - own).T
    figure = Figure(figsize=(4.8, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(-48, 24), ylim=(-42, 16), xlabel="east, m", ylabel="north, m", aspect="equal")
    dots = axes.scatter(x, y, c=z, s=1.2, linewidths=0, cmap="turbo", vmin=-0.5, vmax=3)
    figure.colorbar(dots, label="height, m", shrink=0.8)
    figure.savefig(path, dpi=400 / 3)


def main(folder: Path) -> None:
    with BeamNGpy("localhost", int(os.environ.get("BEAMNG_MOCK_PORT", "25252"))).open(launch=False) as bng:
        ego = Vehicle("ego", model="etk800", color="White")
        scenario = Scenario("west_coast_usa", "sensors")
        scenario.add_vehicle(ego, pos=(-717.1, 101, 118.7), rot_quat=HEADING)
        scenario.add_vehicle(Vehicle("ahead", model="etki", color="Red"), pos=(-724.5, 93.6, 118.7), rot_quat=HEADING)
        pickup = Vehicle("oncoming", model="pickup", color="RoyalBlue")
        scenario.add_vehicle(pickup, pos=(-725.5, 85.5, 118.7), rot_quat=ONCOMING)
        scenario.make(bng)
        bng.control.pause()
        bng.scenario.load(scenario)
        bng.scenario.start()

        camera = Camera(
            "front", bng, ego, pos=(0, -1, 1.7), resolution=(640, 480), field_of_view_y=50, near_far_planes=(0.1, 120)
        )
        lidar = Lidar("roof", bng, ego, pos=(0, 0, 2), density=25, is_using_shared_memory=False)
        ego.control(throttle=0.3)
        bng.control.step(30)

        folder.mkdir(parents=True, exist_ok=True)
        for name, image in camera.poll().items():
            image.save(folder / f"{name}.png")
        points = lidar.poll()["pointCloud"]
        ego.sensors.poll()
        plot_cloud(points, np.array(ego.state["pos"]), folder / "lidar.png")
        print(f"Saved three images and a plot of {len(points)} points in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
