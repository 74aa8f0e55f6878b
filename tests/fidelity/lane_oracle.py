"""Judges a drive by the rules of the road-test generators that recorded the game's verdicts."""

from dataclasses import dataclass

import numpy as np
from recorded_roads import Floats, RecordedRoad
from road_drive import Box, Drive, right_of
from scipy.spatial import KDTree

POINTS_PER_M = 4
# A shape is cut across into this many strips, so that it is judged well in a bend too.
STRIPS = 6
# A strip this far beyond an end of the road is outside the lane.
END_MARGIN_M = 0.5
SQUARE = Box(behind_m=1, ahead_m=1, left_m=1, right_m=1)


@dataclass(frozen=True)
class Verdict:
    has_failed: bool
    has_arrived: bool
    # The largest distance of `pos` from the middle of the right lane.
    excursion_m: float


class CentreLine:
    def __init__(self, nodes: Floats) -> None:
        nodes_along_m = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(nodes, axis=0), axis=1))])
        self.length_m = float(nodes_along_m[-1])
        self.along_m = np.linspace(0, self.length_m, max(2, int(self.length_m * POINTS_PER_M)))
        self.points = np.column_stack([np.interp(self.along_m, nodes_along_m, axis) for axis in nodes.T])
        steps = np.gradient(self.points, axis=0)
        self.directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
        self.tree = KDTree(self.points)

    def locate(self, places: Floats) -> tuple[Floats, Floats]:
        """How far along the line each place is, and how far to its right."""
        _, nearest = self.tree.query(places)
        offsets, directions = places - self.points[nearest], self.directions[nearest]
        return self.along_m[nearest] + (offsets * directions).sum(-1), (offsets * right_of(directions)).sum(-1)


def shares_outside(line: CentreLine, lane_width_m: float, places: Floats, headings: Floats, box: Box) -> Floats:
    """The share of a box that is outside the right lane, at each place."""
    inside = np.zeros(len(places))
    for strip in range(STRIPS):
        ahead_m = (strip + 0.5) / STRIPS * (box.behind_m + box.ahead_m) - box.behind_m
        middles = places + ahead_m * headings
        along_m, left_end_m = line.locate(middles - box.left_m * right_of(headings))
        _, right_end_m = line.locate(middles + box.right_m * right_of(headings))
        # The millimetre gives a width to a strip that lies along the road.
        low_m, high_m = np.minimum(left_end_m, right_end_m), np.maximum(left_end_m, right_end_m) + 0.001
        in_lane_m = np.clip(high_m, 0, lane_width_m) - np.clip(low_m, 0, lane_width_m)
        is_between_ends = (along_m > -END_MARGIN_M) & (along_m < line.length_m + END_MARGIN_M)
        inside += is_between_ends * in_lane_m / (high_m - low_m)
    return 1 - inside / STRIPS


def judge(road: RecordedRoad, drive: Drive) -> Verdict:
    line, lane_width_m = CentreLine(road.nodes), road.width_m / 2
    box, headings = drive.body, drive.headings
    if road.judges_square:
        # The square keeps to the map's axes, however the car turns.
        box, headings = SQUARE, np.full_like(drive.headings, (0, 1))
    failing_polls = np.flatnonzero(
        shares_outside(line, lane_width_m, drive.places, headings, box) > road.tolerated_share
    )
    has_left_lane = len(failing_polls) > 0

    places = drive.places
    if has_left_lane and road.stops_at_failure:
        places = places[: failing_polls[0] + 1]
    _, right_m = line.locate(places)
    return Verdict(
        has_failed=has_left_lane or not drive.has_arrived,
        has_arrived=drive.has_arrived,
        excursion_m=float(np.abs(right_m - lane_width_m / 2).max()),
    )
