"""Reads the roads that the real game has judged. docs/simulation.md describes the file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FILE_NAME = "roads.jsonl"
Floats = NDArray[np.float64]


class BadRoads(Exception):
    """The folder or its file cannot be used. The message says why."""


@dataclass(frozen=True)
class RecordedRoad:
    """A road, the settings with which the game drove it, and the game's result."""

    group: str
    nodes: Floats
    width_m: float
    part_config: str
    aggression: float
    speed_limit_mps: float
    goal_m: float
    judges_square: bool
    tolerated_share: float
    stops_at_failure: bool
    # Some sources publish no verdict.
    has_failed: bool | None
    excursion_m: float


def parse_road(record: dict[str, Any]) -> RecordedRoad:
    settings, nodes = record["settings"], np.array(record["nodes"], float)
    if nodes.ndim != 2 or nodes.shape[1] != 2 or len(nodes) < 2 or not np.isfinite(nodes).all():
        raise ValueError("nodes must be two or more pairs of x and y")
    if np.array_equal(nodes[0], nodes[1]):
        raise ValueError("the first two nodes must differ, since they give the car its heading")
    if settings["oracle"] not in ("body", "square"):
        raise ValueError('oracle must be "body" or "square"')
    if record["outcome"] not in ("PASS", "FAIL", None):
        raise ValueError('outcome must be "PASS", "FAIL" or null')
    return RecordedRoad(
        group=str(record["group"]),
        nodes=nodes,
        width_m=float(settings["width_m"]),
        part_config=settings["part_config"],
        aggression=float(settings["aggression"]),
        speed_limit_mps=float(settings["speed_limit_mps"]),
        goal_m=float(settings["goal_m"]),
        judges_square=settings["oracle"] == "square",
        tolerated_share=float(settings["tolerance"]),
        stops_at_failure=bool(settings["stops_at_failure"]),
        has_failed=None if record["outcome"] is None else record["outcome"] == "FAIL",
        excursion_m=float(record["excursion_m"]),
    )


def read_roads(folder: Path) -> list[RecordedRoad]:
    path = folder / FILE_NAME
    if not folder.is_dir():
        raise BadRoads(f"{folder} is not a folder. Name the folder that holds {FILE_NAME}.")
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise BadRoads(f"cannot read {path}: {error.strerror}") from error

    roads = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            roads.append(parse_road(json.loads(line)))
        except KeyError as error:
            raise BadRoads(f"{path}, line {number}: the field {error} is missing") from error
        except (TypeError, ValueError) as error:
            raise BadRoads(f"{path}, line {number}: {error}") from error
    if not roads:
        raise BadRoads(f"{path} holds no road")
    return roads
