"""The script behind `make verdicts`, on invented roads."""

import json
import math
import re
import subprocess
import sys

import pytest

from support.process import ROOT, environment

SETTINGS = {
    "part_config": "vehicles/etk800/etk856t_M.pc",
    "aggression": 0.7,
    "speed_limit_mps": 20,
    "width_m": 8,
    "oracle": "body",
    "tolerance": 0.95,
    "stops_at_failure": True,
    "goal_m": 8,
}
STRAIGHT = [(x, 0) for x in range(80)]


def right_bend(radius_m):
    angles_rad = [along_m / radius_m for along_m in range(60)]
    return STRAIGHT + [(80 + radius_m * math.sin(angle), radius_m * (math.cos(angle) - 1)) for angle in angles_rad]


def road(group, nodes, outcome, excursion_m, **settings):
    record = {"group": group, "nodes": nodes, "outcome": outcome, "excursion_m": excursion_m}
    return json.dumps(record | {"settings": SETTINGS | settings}) + "\n"


def run_verdicts(folder):
    command = [sys.executable, ROOT / "tests/fidelity/verdicts.py", folder]
    variables = environment(PYTHONPATH=ROOT / "tests")
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def test_each_group_is_compared_with_the_game(tmp_path):
    roads = [
        road("wide", STRAIGHT, "FAIL", 0.5),
        road("wide", right_bend(30), "PASS", 1.5),
        # A quarter of the square of 2 m is outside a lane of 1.5 m, wherever the car is.
        road("narrow", STRAIGHT, "FAIL", 0.2, width_m=3, oracle="square", tolerance=0.2),
    ]
    (tmp_path / "roads.jsonl").write_text("".join(roads))
    result = run_verdicts(tmp_path)
    assert result.returncode == 0 and "Drove 3 of 3 roads" in result.stderr, result.stderr
    _, wide, narrow = result.stdout.split("\n\n")
    assert "wide: 2 roads, 0 not finished" in wide and "rank correlation: 1.00" in wide
    assert 0.2 < float(re.search(r"game 1.00 m, mock (\S+) m", wide)[1]) < 1.2
    assert "same verdict: 1 of 2 (50%)" in wide and "fails 0 of the game's 1" in wide
    assert "narrow: 1 roads, 0 not finished" in narrow and "rank correlation: none" in narrow
    assert "fails 1 of the game's 1" in narrow


@pytest.mark.parametrize(("games_outcome", "accuracy", "status"), [("PASS", "1.00", 0), ("FAIL", "0.50", 1)])
def test_a_missed_target_fails_the_run(tmp_path, games_outcome, accuracy, status):
    narrow = {"width_m": 3, "oracle": "square", "tolerance": 0.2}
    roads = [road("scissor", STRAIGHT, "PASS", 1), road("scissor", STRAIGHT, "FAIL", 2, **narrow)]
    roads += [road("scissor", STRAIGHT, games_outcome, 1)]
    roads += [road("scissor", STRAIGHT, "FAIL" if games_outcome == "PASS" else "PASS", 2, **narrow)]
    (tmp_path / "roads.jsonl").write_text("".join(roads))
    result = run_verdicts(tmp_path)
    assert f"balanced accuracy: {accuracy}, target 0.75" in result.stdout
    assert result.returncode == status


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "roads.jsonl: No such file"),
        ("", "holds no road"),
        (road("wide", STRAIGHT, "PASS", 1) + "{}", "line 2: the field 'settings' is missing"),
    ],
    ids=["no file", "no road", "no settings"],
)
def test_a_wrong_folder_is_explained(tmp_path, text, message):
    if text is not None:
        (tmp_path / "roads.jsonl").write_text(text)
    result = run_verdicts(tmp_path)
    assert result.returncode == 2 and message in result.stderr
