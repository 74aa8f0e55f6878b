"""Drives a car with BeamNGpy, as against the game: `beamng-mock serve -- python examples/drive.py`."""

import os

from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.sensors import Electrics, Timer

FRAMES_PER_S = 60
# What to do, for how many seconds, and with which throttle, brake and steering.
PLAN = [
    ("full throttle", 5, 1.0, 0.0, 0.0),
    ("bear right", 2, 0.2, 0.0, 0.05),
    ("brake", 4, 0.0, 0.7, 0.0),
]
# For an automatic gearbox `gear` is a position of the lever.
DRIVE = 2


def describe(car: Vehicle) -> str:
    car.sensors.poll()
    x, y, z = car.sensors["state"]["pos"]
    dash = car.sensors["electrics"]
    return (
        f"{car.sensors['timer']['time']:4.0f} s {dash['wheelspeed'] * 3.6:6.1f} km/h"
        f"  at ({x:7.1f}, {y:6.1f}, {z:5.1f})  gear {dash['gear_index']:.0f} {dash['rpm']:6.0f} rpm"
    )


def main() -> None:
    with BeamNGpy("localhost", int(os.environ.get("BEAMNG_MOCK_PORT", "25252"))) as bng:
        car = Vehicle("ego", model="etk800")
        car.sensors.attach("electrics", Electrics())
        car.sensors.attach("timer", Timer())
        scenario = Scenario("west_coast_usa", "demo")
        scenario.add_vehicle(car, pos=(-717, 101, 118), rot_quat=(0, 0, 0.3826834, 0.9238795))
        scenario.make(bng)

        bng.settings.set_deterministic(FRAMES_PER_S)
        bng.control.pause()
        bng.scenario.load(scenario)
        bng.scenario.start()

        for action, seconds, throttle, brake, steering in PLAN:
            print(action)
            car.control(throttle=throttle, brake=brake, steering=steering, gear=DRIVE)
            for _ in range(seconds):
                bng.control.step(FRAMES_PER_S)
                print(describe(car))


if __name__ == "__main__":
    main()
