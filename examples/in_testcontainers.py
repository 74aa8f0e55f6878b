"""Starts the image with Testcontainers, on random host ports. It needs `make image` and the package testcontainers."""

import json
from http.client import HTTPConnection
from typing import Any

from sprint import sprint
from testcontainers.core.container import DockerContainer
from testcontainers.core.wait_strategies import LogMessageWaitStrategy


def main() -> None:
    # The ports have no authentication, so they get free host ports on loopback only.
    host = "127.0.0.1"
    free_port: Any = (host, 0)
    container = DockerContainer("beamng-mock:latest")
    container.ports.update({"25252": free_port, "26252": free_port})
    container.with_env("BEAMNG_MOCK_VEHICLE_PORTS", "shared").waiting_for(LogMessageWaitStrategy("ready tcom="))
    with container:
        port = int(container.get_exposed_port(25252))
        # The server tells its clients which port to dial, and that is known only now.
        api = HTTPConnection(host, int(container.get_exposed_port(26252)))
        api.request("PUT", "/advertised-port", json.dumps({"port": port}), {"Content-Type": "application/json"})
        assert api.getresponse().status == 200
        print(f"port {port}: {sprint(host, port):.1f} m")


if __name__ == "__main__":
    main()
