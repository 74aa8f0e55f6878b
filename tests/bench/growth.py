"""What ten times the usual size costs. It fails where time or memory grows much faster than the size."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import Effort, cpu_of, cpu_s, peak_mb, resident_mb, server

WORLD = ["--start", "two_cars", "--clock", "stepped", "--allow", "object"]
MOST_TIMES = 15
# Smaller amounts are lost among the pages that a first request touches.
LEAST_MB = 1


def served(client, kind, **fields):
    reply = client.ask(kind, **fields)
    assert "type" in reply, reply
    return reply


def spot(number):
    return [20 + number % 64 * 8, number // 64 * 8, 100]


def values(mock, count):
    served(mock.raw(), "Echo", data={f"key{number}": [number] for number in range(count // 3)})


def connections(mock, count):
    for _ in range(count):
        served(mock.raw(), "GetGravity")


def vehicles(mock, count):
    ge = mock.raw()
    for number in range(count):
        served(ge, "SpawnVehicle", name=f"car{number}", model="etk800", pos=spot(number))
    served(ge, "Step", count=60, ack=True)
    served(ge, "FindObjectsClass", **{"class": "BeamNGVehicle"})


def frames(mock, count):
    ge = mock.raw()
    served(mock.raw_vehicle(ge, "ego"), "Control", throttle=0.2, steering=0.5)
    served(ge, "Step", count=count, ack=True)


def sensors(mock, count):
    ge = mock.raw()
    for number in range(count):
        served(ge, "OpenAdvancedIMU", name=str(number), vid="ego")
    served(ge, "Step", count=120, ack=True)
    for number in range(count):
        served(ge, "PollAdvancedImuGE", name=str(number))


def pixels(mock, count):
    ge = mock.raw()
    served(ge, "OpenCamera", name="it", vid="ego", size=[round((count * side) ** 0.5) for side in (4 / 3, 3 / 4)])
    served(ge, "PollCamera", name="it", isUsingSharedMemory=False)


def load(mock, objects):
    ge, prefab = mock.raw(), "\n".join(map(json.dumps, objects))
    path = served(ge, "CreateScenario", name="a", level="smallgrid", info={"name": "a"}, prefab=prefab, json=True)
    served(ge, "LoadScenario", path=path["result"])
    return ge


def objects(mock, count):
    listed = [{"name": f"n{number}", "class": "TSStatic", "position": spot(number)} for number in range(count)]
    served(load(mock, listed), "GetSceneTree")


def meshes(mock, count):
    ge = mock.raw()
    for number in range(count):
        served(ge, "CreateCube", name=f"n{number}", size=[1, 1, 1], pos=spot(number))
    served(ge, "Step", count=1, ack=True)


def roads(mock, count):
    nodes = [[[x, 20 * number, 0, 8] for x in (0, 1000)] for number in range(count)]
    listed = [{"name": f"n{id(it)}", "class": "DecalRoad", "drivability": 1, "nodes": it} for it in nodes]
    served(load(mock, listed), "GetRoadNetwork", includeEdges=True)


def lua(mock, count):
    chunk = f"kept = {{}} for n = 1, {count} do kept[n] = 'n' .. n end return #kept"
    assert served(mock.raw(), "QueueLuaCommandGE", chunk=chunk, resp=True)["resp"] == b"%d" % count


def journal(mock, count):
    ge = mock.raw()
    for _ in range(count):
        served(ge, "GetGravity")
    assert len(mock.api("GET /journal")["entries"]) == count


def cost_of(work, count):
    with server(*WORLD) as mock:
        before_mb = resident_mb(mock)
        return cpu_of(mock, lambda: work(mock, count)), peak_mb(mock) - before_mb


def cost_with_chart(count):
    """It is played as a warm-up, which ends in a server that can be measured."""
    with tempfile.TemporaryDirectory() as folder:
        chart = Path(folder, "a.csv")
        chart.write_text("time,throttle\n" + "".join(f"{row / 60},0.{row % 3}\n" for row in range(count)))
        with server(*WORLD, "--warm-up", chart) as mock:
            return cpu_s(mock), peak_mb(mock)


def cost_of_chart(count):
    return [whole - start for whole, start in zip(cost_with_chart(count), cost_with_chart(2), strict=True)]


def main():
    effort, failures = Effort("--quick" in sys.argv), []
    usual = [
        ("values in a message", values, 100_000),
        ("connections", connections, 200),
        ("vehicles, spawned one by one", vehicles, 100),
        ("frames in a step", frames, 36_000),
        ("sensors", sensors, 20),
        ("pixels", pixels, 640 * 480),
        ("objects in a scenario", objects, 2000),
        ("meshes, made one by one", meshes, 500),
        ("km of road", roads, 20),
        ("strings in Lua", lua, 30_000),
        ("requests in the journal", journal, 1000),
        ("rows of a chart", None, 36_000),
    ]
    print("| Usual size | CPU | At ten times | Added memory | At ten times |\n|---|---|---|---|---|")
    for name, work, count in usual:
        count, costs = effort.of(count, count // 20), []
        for size in (count, 10 * count):
            runs = [cost_of(work, size) if work else cost_of_chart(size) for _ in range(effort.of(5, 1))]
            costs.append([statistics.median(values) for values in zip(*runs, strict=True)])
        (time_s, memory_mb), (large_s, large_mb) = costs
        print(f"| {count:,} {name} | {1000 * time_s:.0f} ms | {1000 * large_s:.0f} ms ", end="")
        print(f"| {memory_mb:.1f} MB | {large_mb:.1f} MB |")
        failures += [name] * (large_s > MOST_TIMES * time_s or large_mb > MOST_TIMES * max(memory_mb, LEAST_MB))
    if failures and not effort.is_quick:
        sys.exit(f"these cost over {MOST_TIMES} times as much: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
