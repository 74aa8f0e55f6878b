"""The Gymnasium example."""

import importlib
import re
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from support.process import ROOT, succeed


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("driving_env")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_is_a_gymnasium_environment(serve, example):
    check_env(example.DrivingEnv(serve("--strict").open(), "hirochi_raceway"), skip_render_check=True)


def test_each_action_acts_and_each_sensor_reads(serve, example):
    extras = [*example.EXTRA_SENSORS, *example.EXTRA_CLASSICAL_SENSORS]
    env = example.DrivingEnv(serve("--strict").open(), extra_sensors=extras)
    _, first = env.reset(seed=1)
    action = {
        "steering": [0.0],
        "pedals": {"throttle": [1], "brake": [0], "clutch": [0], "parkingbrake": [0]},
        "gear": 2,
        "lamps": {"headlights": 2, "fog_lights": 1, "lightbar": 1},
        "signals": {"left_signal": 1, "right_signal": 0, "hazard_signal": 0},
    }
    observations, rewards, _, _, infos = zip(*[env.step(action) for _ in range(10)], strict=True)
    last, dash = observations[-1], env.car.sensors["electrics"]
    assert last in env.observation_space and sum(rewards) > 5 and dash["wheelspeed"] > 5
    assert [dash[key] for key in ("headlights", "fog_lights", "lightbar", "left_signal")] == [2, 1, 1, True]
    assert infos[-1]["timer"]["time"] - first["timer"]["time"] == pytest.approx(2)
    assert infos[-1].keys() == set(extras) and all(len(reading) > 0 for reading in infos[-1].values())
    assert len({view.tobytes() for view in last["colour"]}) == 4 and np.all(last["depth"][:, 0] > last["depth"][:, -1])
    observation, _ = env.reset()
    assert observation["electrics"][0] == 0 and abs(observation["course"][0]) < 0.1
    env.close()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("level", ["smallgrid", "hirochi_raceway"])
def test_the_learners_reward_rises(level):
    script = [sys.executable, ROOT / "examples/learn_to_drive.py", level, "--generations", 5]
    printed = succeed("serve", "--strict", "--port", 0, "--", *script, timeout_s=500)
    first, *_, last = map(float, re.findall(r"mean reward +(\S+)", printed))
    assert last > 60 and last > 3 * first
