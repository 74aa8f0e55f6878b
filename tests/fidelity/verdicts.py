"""Drives roads that the real game has judged, and prints how far the mock's results agree with the game's."""

import argparse
import sys
from pathlib import Path
from statistics import mean, median

from beamngpy.connection import Connection
from lane_oracle import Verdict, judge
from recorded_roads import FILE_NAME, BadRoads, RecordedRoad, read_roads
from road_drive import drive_road
from scipy.stats import spearmanr

from support.process import BINARY, Mock

# Later protocols bring the AI of game 0.39, which is newer than the recordings.
LAST_OLD_PROTOCOL = (1, 26)
ROADS_PER_PROGRESS_LINE = 25
# The least balanced accuracy of each group that has a target.
TARGETS = {"scissor": 0.75}
Results = list[tuple[RecordedRoad, Verdict]]


def print_protocol() -> None:
    protocol = Connection.PROTOCOL_VERSION
    print(f"Protocol {protocol}")
    if tuple(map(int, protocol.removeprefix("v").split("."))) > LAST_OLD_PROTOCOL:
        print("This client meets a newer AI than the recorded one. `make verdicts` uses an old one.", file=sys.stderr)


def judge_all(roads: list[RecordedRoad], physics: str) -> dict[str, Results]:
    """The results of each group."""
    groups: dict[str, Results] = {}
    with Mock([BINARY, "--port", 0, "--clock", "stepped", "--physics", physics]) as mock:
        bng = mock.open()
        for count, road in enumerate(roads, start=1):
            groups.setdefault(road.group, []).append((road, judge(road, drive_road(bng, road))))
            if count % ROADS_PER_PROGRESS_LINE == 0 or count == len(roads):
                print(f"Drove {count} of {len(roads)} roads", file=sys.stderr)
        bng.disconnect()
    return groups


def print_excursions(results: Results) -> None:
    games_m = [road.excursion_m for road, _ in results]
    mocks_m = [verdict.excursion_m for _, verdict in results]
    can_be_ranked = len(set(games_m)) > 1 and len(set(mocks_m)) > 1
    correlation = f"{spearmanr(games_m, mocks_m)[0]:.2f}" if can_be_ranked else "none"
    print(f"  largest distance from the lane's middle, rank correlation: {correlation}")
    print(f"  its median: game {median(games_m):.2f} m, mock {median(mocks_m):.2f} m")


def print_agreement(results: Results, target: float | None) -> bool:
    """Returns false if the balanced accuracy misses `target`.

    The balanced accuracy is the mean of two shares: of the game's failures that the mock finds, and of its passes.
    """
    failures = [verdict.has_failed for road, verdict in results if road.has_failed is True]
    passes = [not verdict.has_failed for road, verdict in results if road.has_failed is False]
    agreements = failures + passes
    if agreements:
        print(f"  same verdict: {sum(agreements)} of {len(agreements)} ({sum(agreements) / len(agreements):.0%})")
        print(f"  the mock fails {sum(failures)} of the game's {len(failures)} failures")
        print(f"  the mock passes {sum(passes)} of the game's {len(passes)} passes")
    if not failures or not passes:
        return True
    accuracy = (mean(failures) + mean(passes)) / 2
    is_met = target is None or accuracy >= target
    verdict = "" if target is None else f", target {target}: {'met' if is_met else 'MISSED'}"
    print(f"  balanced accuracy: {accuracy:.2f}{verdict}")
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"the folder that holds {FILE_NAME}")
    parser.add_argument("--physics", choices=["dynamic", "kinematic"], default="dynamic")
    arguments = parser.parse_args()
    try:
        roads = read_roads(arguments.folder)
    except BadRoads as error:
        parser.error(str(error))

    print_protocol()
    are_targets_met = True
    for group, results in judge_all(roads, arguments.physics).items():
        lost = sum(not verdict.has_arrived for _, verdict in results)
        print(f"\n{group}: {len(results)} roads, {lost} not finished by the mock")
        print_excursions(results)
        are_targets_met &= print_agreement(results, TARGETS.get(group))
    sys.exit(not are_targets_met)


if __name__ == "__main__":
    main()
