"""Each Ray worker steps a mock of its own. It needs the packages ray and beamng-mock."""

from typing import Any

import ray
from beamng_mock import MockServer
from sprint import sprint


class Worker:
    def __init__(self) -> None:
        # It ends with this worker, even if Ray kills that.
        self.server = MockServer(clock="stepped").start()

    def drive(self, throttle: float) -> str:
        distance_m = sprint(self.server.host, self.server.port, throttle)
        return f"server {self.server.pid}, throttle {throttle}: {distance_m:.1f} m"


def main() -> None:
    ray.init(include_dashboard=False)
    workers: list[Any] = [ray.remote(Worker).remote() for _ in range(2)]
    throttles = [0.25, 0.5, 0.75, 1.0]
    drives = [workers[turn % len(workers)].drive.remote(throttle) for turn, throttle in enumerate(throttles)]
    print(*ray.get(drives), sep="\n")


if __name__ == "__main__":
    main()
