"""Drives a car in each mock behind a name, such as a scaled Compose service: `every_mock.py NAME`."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

from sprint import sprint


def main() -> None:
    addresses = sorted(socket.gethostbyname_ex(sys.argv[1])[2])
    with ThreadPoolExecutor() as threads:
        for address, distance_m in zip(
            addresses, threads.map(lambda host: sprint(host, 25252), addresses), strict=True
        ):
            print(f"{address}: {distance_m:.1f} m")


if __name__ == "__main__":
    main()
