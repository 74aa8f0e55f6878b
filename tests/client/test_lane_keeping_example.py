"""The example that generates roads and ranks them."""

import importlib
import re
import sys

import numpy as np
import pytest
from PIL import Image

from support.process import ROOT, succeed

STRAIGHT = np.column_stack([np.arange(101.0), np.zeros(101)])


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("lane_keeping")


def test_distance_is_measured_from_the_middle_of_the_right_lane(example):
    track = np.array([(10.3, -2), (20, -3.5), (30, 1)])
    assert example.distances_from_lane_middle_m(STRAIGHT, track) == pytest.approx([0, 1.5, 3])


def test_the_car_keeps_to_the_middle_of_a_straight_lane(serve, example):
    result = example.drive_road(serve("--strict").open(), 1, STRAIGHT)
    # The `pos` of an etk800 lies 0.33 m right of the car's middle.
    assert result.has_arrived and result.largest_distance_m == pytest.approx(0.33, abs=0.05)
    assert result.track[-1] == pytest.approx((93, -2), abs=1.5)


def test_a_seed_gives_one_ranking_and_a_plot(tmp_path):
    script = [sys.executable, ROOT / "examples/lane_keeping.py", "--roads", 3, "--plot", tmp_path / "worst.png"]
    printed = succeed("serve", "--strict", "--port", 0, "--", *script)
    driven = re.findall(r"%\] road +(\d) +(\S+) m", printed)
    ranked = re.findall(r"\d\. road +(\d) +(\S+) m", printed)
    assert [number for number, _ in driven] == ["1", "2", "3"] and "never arrived" not in printed
    # Two roads may print the same distance, so only the distances have a fixed order.
    assert sorted(ranked) == driven and ranked == sorted(ranked, key=lambda road: float(road[1]), reverse=True)
    assert all(0.5 < float(distance_m) < 3 for _, distance_m in driven)
    with Image.open(tmp_path / "worst.png") as picture:
        assert (255, 0, 0) in {colour for _, colour in picture.convert("RGB").getcolors(2**24)}

    again = succeed("serve", "--strict", "--port", 0, "--", *script)
    assert re.findall(r"\d\. road +(\d) +(\S+) m", again) == ranked
