"""Finds the roads on which the game's AI keeps its lane worst: `beamng-mock serve -- python examples/lane_keeping.py`.

Each road is generated from the seed, driven by the AI, and ranked by the car's largest distance from the lane's middle.
"""

import argparse
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from beamngpy import BeamNGpy, Road, Scenario, Vehicle
from matplotlib.figure import Figure
from numpy.typing import NDArray

# Rows of x and y, in metres.
Points = NDArray[np.float64]

ROAD_LENGTH_M, LANE_WIDTH_M = 200, 4
STRAIGHT_START_M, BEND_LENGTH_M, SMALLEST_RADIUS_M = 10, 25, 15
START_M, GOAL_REACH_M = 2.5, 8
AGGRESSION, SPEED_LIMIT_MPS = 0.7, 70 / 3.6
FRAMES_PER_S, POLLS_PER_S, LONGEST_DRIVE_S = 60, 10, 60
RANKED_ROADS, PLOTTED_ROADS = 10, 4


@dataclass
class Result:
    number: int
    centre_line: Points
    track: Points
    has_arrived: bool
    # How far the car was from the middle of its lane, at each point of the track.
    distances_m: NDArray[np.float64]

    @property
    def largest_distance_m(self) -> float:
        return float(self.distances_m.max())

    def describe(self) -> str:
        verdict = "kept its lane"
        if not self.has_arrived:
            verdict = "never arrived"
        elif self.largest_distance_m > LANE_WIDTH_M / 2:
            verdict = "left its lane"
        return f"road {self.number:3}  {self.largest_distance_m:.2f} m  {verdict}"


def generate_road(random: np.random.Generator) -> Points:
    """A centre line with a node every metre. The road begins at the origin and heads along +X."""
    knots_m = np.arange(STRAIGHT_START_M, ROAD_LENGTH_M + BEND_LENGTH_M, BEND_LENGTH_M)
    while True:
        curvatures_per_m = random.uniform(-1, 1, len(knots_m)) / SMALLEST_RADIUS_M
        curvatures_per_m[0] = 0
        headings_rad = np.cumsum(np.interp(np.arange(ROAD_LENGTH_M), knots_m, curvatures_per_m))
        # A road whose headings all lie within half a turn cannot cross itself.
        if np.ptp(headings_rad) < math.pi:
            steps = np.column_stack([np.cos(headings_rad), np.sin(headings_rad)])
            return np.vstack([(0, 0), np.cumsum(steps, axis=0)])


def rightwards(line: Points) -> Points:
    """The unit vector to the right at each point of a line."""
    along_x, along_y = np.gradient(line, axis=0).T
    normals: Points = np.column_stack([along_y, -along_x]) / np.hypot(along_x, along_y)[:, None]
    return normals


def distances_from_lane_middle_m(centre_line: Points, track: Points) -> NDArray[np.float64]:
    nearest = np.linalg.norm(track[:, None] - centre_line, axis=2).argmin(axis=1)
    right_m = np.sum((track - centre_line[nearest]) * rightwards(centre_line)[nearest], axis=1)
    distances_m: NDArray[np.float64] = np.abs(right_m - LANE_WIDTH_M / 2)
    return distances_m


def start_scenario(bng: BeamNGpy, name: str, centre_line: Points) -> Vehicle:
    scenario = Scenario("tech_ground", name)
    nodes = [(x, y, 0.0) for x, y in centre_line.tolist()]
    road = Road("track_editor_C_center", rid="street", default_width=2 * LANE_WIDTH_M)
    road.add_nodes(*nodes)
    scenario.add_road(road)
    # The AI finds only a waypoint that has joined the road, so the goal lies on the centre line.
    scenario.add_checkpoints([nodes[-1]], [(1.0, 1.0, 1.0)], ["goal"])

    car = Vehicle("ego", model="etk800")
    facing_x = (0, 0, -math.sqrt(0.5), math.sqrt(0.5))
    scenario.add_vehicle(car, pos=(START_M, -LANE_WIDTH_M / 2, 0.2), rot_quat=facing_x)
    scenario.make(bng)
    bng.settings.set_deterministic(FRAMES_PER_S)
    bng.control.pause()
    bng.scenario.load(scenario)
    bng.scenario.start()
    return car


def drive_road(bng: BeamNGpy, number: int, centre_line: Points) -> Result:
    car = start_scenario(bng, f"lane_keeping_{number}", centre_line)
    car.ai.set_aggression(AGGRESSION)
    car.ai.set_speed(SPEED_LIMIT_MPS, mode="limit")
    car.ai.drive_in_lane(True)
    car.ai.set_waypoint("goal")

    places: list[tuple[float, float]] = []
    has_arrived = False
    while not has_arrived and len(places) < LONGEST_DRIVE_S * POLLS_PER_S:
        bng.control.step(FRAMES_PER_S // POLLS_PER_S)
        car.sensors.poll()
        places.append(car.state["pos"][:2])
        has_arrived = math.dist(places[-1], centre_line[-1]) < GOAL_REACH_M
    bng.scenario.stop()
    track = np.array(places)
    return Result(number, centre_line, track, has_arrived, distances_from_lane_middle_m(centre_line, track))


def plot(results: list[Result], path: Path) -> None:
    figure = Figure(figsize=(14, 10), layout="constrained")
    columns = min(2, len(results))
    for index, result in enumerate(results, start=1):
        axes = figure.add_subplot(math.ceil(len(results) / columns), columns, index)
        to_edge = LANE_WIDTH_M * rightwards(result.centre_line)
        outline = np.vstack([result.centre_line + to_edge, (result.centre_line - to_edge)[::-1]])
        axes.fill(*outline.T, color="lightgrey")
        axes.plot(*result.centre_line.T, "--", color="white")
        axes.plot(*result.track.T, label="the car")
        axes.plot(*result.track[0], "o", color="green", label="start")
        axes.plot(*result.track[result.distances_m.argmax()], "x", color="red", label="largest distance")
        axes.set(title=result.describe(), xlabel="x, m", ylabel="y, m")
        axes.set_aspect("equal", adjustable="datalim")
    figure.axes[0].legend()
    figure.savefig(path, format="png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--roads", type=int, default=100, help="how many roads to drive (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides the roads (default: %(default)s)")
    parser.add_argument("--plot", type=Path, default="lane_keeping.png", help="the PNG file (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.roads < 1 or arguments.seed < 0:
        parser.error("--roads must be at least 1, and --seed at least 0")
    if arguments.plot.is_dir() or not arguments.plot.parent.is_dir():
        parser.error("--plot must name a file in a folder that exists")

    random, results = np.random.default_rng(arguments.seed), []
    with BeamNGpy("localhost", int(os.environ.get("BEAMNG_MOCK_PORT", "25252"))) as bng:
        for number in range(1, arguments.roads + 1):
            results.append(drive_road(bng, number, generate_road(random)))
            print(f"[{number / arguments.roads:4.0%}] {results[-1].describe()}", flush=True)

    results.sort(key=lambda result: (not result.has_arrived, result.largest_distance_m), reverse=True)
    print("\nThe worst roads, by the car's largest distance from the lane's middle:")
    for rank, result in enumerate(results[:RANKED_ROADS], start=1):
        print(f"{rank:2}. {result.describe()}")
    plot(results[:PLOTTED_ROADS], arguments.plot)
    print(f"Plotted the worst ones in {arguments.plot}")


if __name__ == "__main__":
    main()
