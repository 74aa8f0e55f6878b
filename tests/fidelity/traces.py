"""Drives the real game's traces through the server with BeamNGpy, and prints how far the mock is from them."""

import argparse
import json
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from beamngpy import BeamNGpy, Road, Scenario, Vehicle
from beamngpy.connection import Connection

from support.process import BINARY, Mock

STEP_S = 0.05
# The traces come from BeamNG.research 1.7, and the oldest protocol that is served brings the nearest AI.
PROTOCOL = "v1.19"
# The dynamic model was fitted to the drives with these numbers. The others are the check.
FITTED_NUMBERS = ("3", "4")
SIXTY_MPH_MPS = 26.82
GRAVITY_MPS2 = 9.807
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


def braking_g(bng: BeamNGpy, has_abs: bool) -> float:
    """The mean deceleration of the default etk800 in a full stop from 60 mph, by its distance."""
    car, scenario = Vehicle("ego", model="etk800"), Scenario("tech_ground", "braking")
    scenario.add_vehicle(car, pos=(0, 0, 0))
    scenario.make(bng)
    bng.settings.set_deterministic(100)
    bng.scenario.load(scenario)
    bng.scenario.start()
    if not has_abs:
        car.queue_lua_command("wheels.setABSBehavior('off')")
    car.control(throttle=1)
    while step(bng, car)[2] < SIXTY_MPH_MPS + 2:
        pass
    car.control(throttle=0, brake=1)
    rows = [step(bng, car)]
    while rows[-1][2] > 0.1:
        rows.append(step(bng, car))
    _, start_m, start_mps, _ = next(row for row in rows if row[2] <= SIXTY_MPH_MPS)
    return float(start_mps**2 / (2 * abs(rows[-1][1] - start_m)) / GRAVITY_MPS2)


@dataclass
class Errors:
    """How far the mock is from the game in some drives."""

    speeds_mps: list[float] = field(default_factory=list)
    curvatures_per_m: list[float] = field(default_factory=list)
    ai_offsets_m: list[float] = field(default_factory=list)
    ai_times: list[float] = field(default_factory=list)

    def summary(self) -> list[float]:
        """One figure for each of `TARGETS`."""
        return [
            float(np.median(self.speeds_mps)),
            float(np.sqrt(np.nanmean(np.square(self.curvatures_per_m)))),
            float(np.median(self.ai_offsets_m)),
            float(np.median(self.ai_times)) if max(self.ai_times, default=0) < math.inf else math.inf,
        ]


# Each measure, with its least and its greatest value over all drives.
TARGETS = [
    ("Speed, m/s", 0, 0.33),
    ("Curvature, 1/m", 0, 0.0011),
    ("AI lane offset, m", 1.8, 2.6),
    ("AI time", 0, 0.05),
]
# The game's deceleration in g with and without ABS, which the mock has to meet within 8 %.
BRAKING_TARGETS = [("Stop with ABS, g", True, 1.19), ("Stop, locked, g", False, 1.02)]


def print_measure(name: str, value: float, least: float, most: float, detail: str = "") -> bool:
    is_met = least <= value <= most
    print(f"{name:18} {value:8.5f}  target {least:.4g} to {most:.4g}: {'met' if is_met else 'MISSED'}{detail}")
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("plot", type=Path)
    parser.add_argument("--physics", choices=["dynamic", "kinematic"], default="dynamic")
    arguments = parser.parse_args()
    paths = sorted(arguments.traces.glob("*.csv")) or sys.exit(f"{arguments.traces} holds no trace")
    figure, plots = plt.subplots(math.ceil(len(paths) / 4), 4, figsize=(16, 11), squeeze=False, layout="constrained")
    all_drives, fitted, held_out = Errors(), Errors(), Errors()
    Connection.PROTOCOL_VERSION = PROTOCOL
    with Mock([BINARY, "--port", 0, "--clock", "stepped", "--strict", "--physics", arguments.physics]) as mock:
        bng = mock.open()
        for path, plot in zip(paths, plots.flat, strict=False):
            trace = np.genfromtxt(path, delimiter=",", names=True)
            road = json.loads(path.with_suffix(".road.json").read_text())
            groups = (all_drives, fitted if path.stem.endswith(FITTED_NUMBERS) else held_out)
            times, mocks, games = play_inputs(bng, trace, road)
            speed_error_mps = np.sqrt(np.mean((mocks[2] - games[2]) ** 2))
            for errors in groups:
                errors.speeds_mps.append(speed_error_mps)
                errors.curvatures_per_m.extend(curvatures(*mocks) - curvatures(*games))
            plot.plot(times, games[2], label="game")
            plot.plot(times, mocks[2], label="mock")
            plot.set(title=path.stem, xlabel="s", ylabel="m/s")
            line = f"{path.stem:28} speed {speed_error_mps:.2f} m/s"
            if "AI" in road["driver"]["kind"]:
                offset_m, time_error = let_ai_drive(bng, trace, road)
                for errors in groups:
                    errors.ai_offsets_m.append(offset_m)
                    errors.ai_times.append(abs(time_error))
                line += f"  AI offset {offset_m:.2f} m  AI time {time_error:+.1%}"
            print(line)
        stops_g = [braking_g(bng, has_abs) for _, has_abs, _ in BRAKING_TARGETS]
    plots[0, 0].legend()
    figure.savefig(arguments.plot)

    are_met = []
    for (name, least, most), value, fitted_value, held_out_value in zip(
        TARGETS, all_drives.summary(), fitted.summary(), held_out.summary(), strict=True
    ):
        detail = f"  (fitted drives {fitted_value:.5f}, held-out drives {held_out_value:.5f})"
        are_met.append(print_measure(name, value, least, most, detail))
    for (name, _, games_g), stop_g in zip(BRAKING_TARGETS, stops_g, strict=True):
        are_met.append(print_measure(name, stop_g, 0.92 * games_g, 1.08 * games_g))
    sys.exit(not all(are_met))


if __name__ == "__main__":
    main()
