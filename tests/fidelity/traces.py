"""Drives the real game's traces through the server with BeamNGpy, and prints how far the mock is from them."""

import argparse
import json
import math
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from beamngpy import Road, Scenario, Vehicle
from beamngpy.connection import Connection

from support.process import BINARY, Mock

STEP_S = 0.05
# The traces come from BeamNG.research 1.7, and the oldest protocol that is served brings the nearest AI.
PROTOCOL = "v1.19"
INPUTS = {"throttle": "throttle_input_01", "brake": "brake_input_01", "steering": "steering_input_pm1"}


def load(bng, trace, nodes):
    """A paused scenario with the trace's car at its start. Gives the car."""
    car = Vehicle("ego", model="etk800", part_config="vehicles/etk800/etk856t_M.pc")
    half_turn = math.atan2(-trace["dir_x_unit"][0], -trace["dir_y_unit"][0]) / 2
    # The recorded runs had a road without the improved spline, and a goal as wide as the road.
    scenario, road = Scenario("tig", "fidelity"), Road("asphalt", interpolate=False)
    road.add_nodes(*map(tuple, nodes))
    scenario.add_road(road)
    scenario.add_checkpoints([tuple(nodes[-1][:3])], [(nodes[-1][3] / 2,) * 3], ids=["goal"])
    pos = (float(trace["pos_x_m"][0]), float(trace["pos_y_m"][0]), -28)
    scenario.add_vehicle(car, pos=pos, rot_quat=(0, 0, math.sin(half_turn), math.cos(half_turn)))
    scenario.make(bng)
    bng.settings.set_deterministic(round(1 / STEP_S))
    bng.scenario.load(scenario)
    bng.scenario.start()
    return car


def step(bng, car):
    """The place, the speed and the heading after one more step."""
    bng.control.step(1)
    car.sensors.poll()
    state = car.sensors["state"]
    return (*state["pos"][:2], math.hypot(*state["vel"][:2]), math.atan2(state["dir"][1], state["dir"][0]))


def curvatures(x, y, speed, heading):
    """Heading change over distance in windows of 0.5 s; NaN below 3 m/s."""
    size, heading = round(0.5 / STEP_S), np.unwrap(heading)
    along = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
    turn, distance = np.diff(heading[::size]), np.diff(along[::size])
    return np.where(np.minimum(speed[::size][:-1], speed[::size][1:]) > 3, turn / np.maximum(distance, 1e-9), np.nan)


def play_inputs(bng, trace, road):
    """Gives the times, and the motion of the mock and of the game."""
    car, times = load(bng, trace, road["nodes"]), np.arange(STEP_S, trace["time_s"][-1], STEP_S)
    rows = []
    for time_s in times:
        # A client's inputs were held since the row before. The AI's changed all the time.
        row = np.searchsorted(trace["time_s"], time_s - STEP_S / 2)
        at_s = time_s - STEP_S / 2 if "AI" in road["driver"]["kind"] else trace["time_s"][row]
        car.control(
            **{name: float(np.interp(at_s, trace["time_s"], np.nan_to_num(trace[key]))) for name, key in INPUTS.items()}
        )
        rows.append(step(bng, car))
    heading = np.unwrap(np.arctan2(trace["dir_y_unit"], trace["dir_x_unit"]))
    games = [
        np.interp(times, trace["time_s"], values)
        for values in (trace["pos_x_m"], trace["pos_y_m"], trace["speed_mps"], heading)
    ]
    scored = times >= 1
    return times[scored], np.array(rows).T[:, scored], np.array(games)[:, scored]


def on_road(nodes, x, y):
    """How far along the road each place is, and how far right of its centre."""
    corners = np.array(nodes)[:, :2]
    lengths = np.linalg.norm(np.diff(corners, axis=0), axis=1)
    directions, offsets = np.diff(corners, axis=0) / lengths[:, None], np.stack([x, y], -1)[:, None] - corners[:-1]
    along = np.clip((offsets * directions).sum(-1), 0, lengths)
    index = np.linalg.norm(offsets - along[..., None] * directions, axis=-1).argmin(1)
    offset, direction, rows = offsets[np.arange(len(x)), index], directions[index], np.arange(len(x))
    right = offset[:, 0] * direction[:, 1] - offset[:, 1] * direction[:, 0]
    return (np.cumsum(lengths) - lengths)[index] + along[rows, index], right, lengths.sum()


def let_ai_drive(bng, trace, road):
    """Gives the median offset, and the relative error of the time; that is infinite if it never arrives."""
    car, driver = load(bng, trace, road["nodes"]), road["driver"]
    car.ai.set_aggression(driver["aggression"])
    car.ai.set_speed(driver["speed_mps"], driver["speed_mode"])
    car.ai.drive_in_lane(driver["drive_in_lane"])
    car.ai.set_waypoint("goal")
    times = np.arange(STEP_S, 2 * trace["time_s"][-1], STEP_S)
    x, y, *_ = np.array([step(bng, car) for _ in times]).T
    (along, right, length_m), (games_along, *_) = (
        on_road(road["nodes"], x, y),
        on_road(road["nodes"], trace["pos_x_m"], trace["pos_y_m"]),
    )
    end_m = min(games_along[-1], length_m - 15)
    if along.max() < end_m:
        return np.median(right), math.inf
    end, games_end = np.argmax(along >= end_m), np.argmax(games_along >= end_m)
    return np.median(right[:end]), times[end] / trace["time_s"][games_end] - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("plot", type=Path)
    arguments = parser.parse_args()
    paths = sorted(arguments.traces.glob("*.csv")) or sys.exit(f"{arguments.traces} holds no trace")
    figure, plots = plt.subplots(math.ceil(len(paths) / 4), 4, figsize=(16, 11), squeeze=False, layout="constrained")
    speed_errors, curvature_errors, offsets, time_errors = [], [], [], []
    Connection.PROTOCOL_VERSION = PROTOCOL
    with Mock([BINARY, "--port", 0, "--clock", "stepped", "--strict"]) as mock:
        bng = mock.open()
        for path, plot in zip(paths, plots.flat, strict=False):
            trace, road = (
                np.genfromtxt(path, delimiter=",", names=True),
                json.loads(path.with_suffix(".road.json").read_text()),
            )
            times, mocks, games = play_inputs(bng, trace, road)
            speed_errors.append(np.sqrt(np.mean((mocks[2] - games[2]) ** 2)))
            curvature_errors.extend(curvatures(*mocks) - curvatures(*games))
            plot.plot(times, games[2], label="game")
            plot.plot(times, mocks[2], label="mock")
            plot.set(title=path.stem, xlabel="s", ylabel="m/s")
            line = f"{path.stem:28} speed {speed_errors[-1]:.2f} m/s"
            if "AI" in road["driver"]["kind"]:
                offset_m, time_error = let_ai_drive(bng, trace, road)
                offsets.append(offset_m)
                time_errors.append(abs(time_error))
                line += f"  AI offset {offset_m:.2f} m  AI time {time_error:+.1%}"
            print(line)
    plots[0, 0].legend()
    figure.savefig(arguments.plot)
    measures = [
        ("Speed, m/s", np.median(speed_errors), 0, 0.4),
        ("Curvature, 1/m", np.sqrt(np.nanmean(np.square(curvature_errors))), 0, 0.002),
        ("AI lane offset, m", np.median(offsets), 1.8, 2.6),
        ("AI time", np.median(time_errors) if max(time_errors) < math.inf else math.inf, 0, 0.08),
    ]
    for name, value, least, most in measures:
        print(f"{name:18} {value:7.4f}  target {least} to {most}: {'met' if least <= value <= most else 'MISSED'}")
    sys.exit(not all(least <= value <= most for _, value, least, most in measures))


if __name__ == "__main__":
    main()
