"""Learns to drive by the cross-entropy method: `beamng-mock serve -- python examples/learn_to_drive.py [LEVEL]`."""

import argparse
import os

import numpy as np
from beamngpy import BeamNGpy
from driving_env import LEVELS, DrivingEnv, Points, Values

DRIVE = 2
POPULATION, ELITE = 12, 3
# Three for the steering, from the course; three for the pedals, from 1, the speed and the bend ahead.
WEIGHTS = 6


def act(weights: Points, observation: Values) -> Values:
    course, speed_mps = observation["course"], observation["electrics"][0]
    steering = np.tanh(weights[:3] @ (course * (0.05, 0.05, 0.02)))
    pedal = np.tanh(weights[3:] @ (1, speed_mps / 30, abs(course[-1]) / 10))
    return {
        "steering": [steering],
        "pedals": {"throttle": [max(pedal, 0)], "brake": [max(-pedal, 0)], "clutch": [0], "parkingbrake": [0]},
        "gear": DRIVE,
        "lamps": {"headlights": 1},
        "signals": {},
    }


def episode(env: DrivingEnv, weights: Points, seed: int) -> float:
    (observation, _), total, is_over = env.reset(seed=seed), 0.0, False
    while not is_over:
        observation, reward, has_failed, is_out_of_time, _ = env.step(act(weights, observation))
        total, is_over = total + reward, has_failed or is_out_of_time
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("level", nargs="?", default="smallgrid", choices=LEVELS)
    parser.add_argument("--generations", type=int, default=8)
    options = parser.parse_args()
    dice, mean, spread = np.random.default_rng(0), np.zeros(WEIGHTS), np.ones(WEIGHTS)
    with BeamNGpy("localhost", int(os.environ.get("BEAMNG_MOCK_PORT", "25252"))) as bng:
        env = DrivingEnv(bng, options.level, resolution=(32, 24), max_steps=50)
        for generation in range(options.generations):
            candidates = dice.normal(mean, spread, (POPULATION, WEIGHTS))
            rewards = np.array([episode(env, weights, generation) for weights in candidates])
            elite = candidates[rewards.argsort()[-ELITE:]]
            mean, spread = elite.mean(axis=0), elite.std(axis=0) + 0.2
            print(f"generation {generation}: mean reward {rewards.mean():6.1f} {'#' * round(rewards.mean() / 4)}")
        env.close()


if __name__ == "__main__":
    main()
