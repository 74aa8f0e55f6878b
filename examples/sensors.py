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


def plot_cloud(points: NDArray[np.float32], ego: Vehicle, path: Path) -> None:
    """Seen from above and behind the car, and coloured by height."""
    ego.sensors.poll()
    forward, up = np.array(ego.state["dir"]), np.array(ego.state["up"])
    right_m, ahead_m, up_m = np.array([np.cross(forward, up), forward, up]) @ (points - ego.state["pos"]).T
    shown = ahead_m > 2
    # A pinhole 5 m behind the car, 3 m left of it and 4 m up.
    across, upwards = np.array([right_m + 3, up_m - 4])[:, shown] / (ahead_m[shown] + 5)
    figure = Figure(figsize=(6.4, 4.8), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.3, 0.42), ylim=(-0.42, 0.12))
    axes.scatter(across, upwards, c=up_m[shown], s=2.5, linewidths=0, cmap="turbo", vmin=-0.6, vmax=2)
    axes.set_axis_off()
    figure.savefig(path, dpi=100)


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
        lidar = Lidar(
            "roof", bng, ego, pos=(0, -0.5, 1.8), vertical_resolution=128, density=8, is_using_shared_memory=False
        )
        ego.control(throttle=0.3)
        bng.control.step(30)

        folder.mkdir(parents=True, exist_ok=True)
        images = camera.poll()
        # Depth is linear, and so is dark wherever anything is near.
        images["depth"] = images["depth"].point(lambda level: 16 * level**0.5)
        for name, image in images.items():
            image.save(folder / f"{name}.png")
        points = lidar.poll()["pointCloud"]
        plot_cloud(points, ego, folder / "lidar.png")
        print(f"Saved three images and a plot of {len(points)} points in {folder}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
