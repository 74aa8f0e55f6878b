"""How fast cars are simulated, with AI and collisions."""

import itertools
import math
import time

import gymnasium
import highway_env  # noqa: F401
from beamngpy import Road, Scenario
from measuring import Row, cpu_of, resident_mb, server, timed

from support.drives import begin, yaw

BLOCK_M, CARS_PER_BLOCK = 200, 8
FRAMES_PER_S = 60


def blocks_a_side(count):
    """Just enough, or few cars would thin out as they drive, and meet less often than many."""
    return math.ceil(math.sqrt(count / CARS_PER_BLOCK))


def town(mock, count):
    side = blocks_a_side(count)
    bng, scenario = mock.open(), Scenario("smallgrid", "town")
    for line, is_turned in itertools.product(range(side + 1), (False, True)):
        road = Road("road", rid=f"road_{line}_{is_turned}")
        places = [(line * BLOCK_M, along * BLOCK_M) for along in range(side + 1)]
        road.add_nodes(*((*(place[::-1] if is_turned else place), 0, 10) for place in places))
        scenario.add_road(road)
    begin(bng, scenario)
    return mock.raw()


def fill(mock, ge, count):
    """Hands the cars to the traffic system. The first is the player's, and keeps the server's vehicle model."""
    blocks = itertools.product(range(blocks_a_side(count)), repeat=2)
    lots = list(itertools.product((40, 80, 120, 160), (2.5, -2.5)))
    places = [(east * BLOCK_M + side, north * BLOCK_M + along) for east, north in blocks for along, side in lots]
    for number, (x, y) in enumerate(places[:count]):
        pose = {"pos": [x, y, 0], "rot": yaw(0 if number % 2 else 180)}
        assert ge.ask("SpawnVehicle", name=f"car{number}", model="etk800", **pose)["success"]
    ge.ask("StartTraffic", participants=[f"car{number}" for number in range(count)])
    with mock.raw_vehicle(ge, "car0") as player:
        player.ask("SetAiMode", mode="traffic")
    step(ge, 10)


def step(ge, seconds):
    assert ge.ask("Step", count=seconds * FRAMES_PER_S, ack=True)["type"] == b"Stepped"


def assert_driving(mock):
    speeds = [math.hypot(*vehicle["vel"]) for vehicle in mock.api("GET /state")["vehicles"].values()]
    assert sum(speeds) / len(speeds) > 2, "a jam costs too little"


def highway():
    config = {"vehicles_count": 49, "simulation_frequency": FRAMES_PER_S}
    environment = gymnasium.make("highway-v0", config=config).unwrapped
    environment.reset(seed=0)
    return environment.road


def rows(effort):
    with server() as mock:
        fill(mock, ge := town(mock, 50), 50)
        road, frames, seconds = highway(), effort.of(30, 2), effort.of(20, 1)

        def peer():
            for _ in range(frames):
                road.act()
                road.step(1 / FRAMES_PER_S)

        own_s, peer_s = effort.medians(
            lambda: cpu_of(mock, lambda: step(ge, seconds)), lambda: timed(peer, time.process_time)
        )
        assert_driving(mock)
        own, theirs = 50 * seconds * FRAMES_PER_S / own_s, len(road.vehicles) * frames / peer_s
        work = "50 traffic cars, vehicle-frames per CPU second"
        yield Row(work, f"{own:,.0f}", f"highway-env: {theirs:,.0f}", own / theirs, "times", 200)

    with server("--journal-mb", 0) as few, server("--journal-mb", 0) as many:
        steps, added_mb, seconds = [], [], effort.of(3, 1)
        for mock, count in ((few, effort.of(100, 10)), (many, effort.of(1000, 100))):
            ge, before_mb = town(mock, count), resident_mb(mock)
            fill(mock, ge, count)
            added_mb.append(resident_mb(mock) - before_mb)
            steps.append(lambda mock=mock, ge=ge: cpu_of(mock, lambda: step(ge, seconds)))
        few_ms, many_ms = (1000 * time_s / (seconds * FRAMES_PER_S) for time_s in effort.medians(*steps))
        assert_driving(many)
        figures = f"{many_ms:.2f} ms", f"100 cars: {few_ms:.3f} ms", many_ms / few_ms
        yield Row("1,000 traffic cars, CPU per frame", *figures, "times", 13, is_least=False)
        figures = f"{added_mb[1]:.1f} MB", f"100 cars: {added_mb[0]:.1f} MB", added_mb[1] / max(added_mb[0], 0.004)
        yield Row("1,000 traffic cars, added memory", *figures, "times", 13, is_least=False)

    for physics, target in (("dynamic", 1500), ("kinematic", 5000)):
        with server("--physics", physics) as mock:
            fill(mock, ge := town(mock, 1), 1)
            seconds = effort.of(500, 10)
            (wall_s,) = effort.medians(lambda ge=ge, seconds=seconds: timed(lambda: step(ge, seconds)))
            assert_driving(mock)
            frame = f"{1e6 * wall_s / (seconds * FRAMES_PER_S):.2f} µs a frame"
            yield Row(f"One {physics} AI car, stepped", frame, "the wall clock", seconds / wall_s, "times", target)
