"""A short drive that the examples for several mocks share."""

from beamngpy import BeamNGpy, Scenario, Vehicle


def sprint(host: str, port: int, throttle: float = 1.0) -> float:
    """How many metres a car covers in 5 s."""
    bng = BeamNGpy(host, port).open(launch=False)
    car, scenario = Vehicle("ego", model="etk800"), Scenario("smallgrid", "sprint")
    scenario.add_vehicle(car, pos=(0, 0, 0))
    scenario.make(bng)
    bng.settings.set_deterministic(60)
    bng.control.pause()
    bng.scenario.load(scenario)
    bng.scenario.start()
    car.control(throttle=throttle)
    bng.control.step(300)
    car.sensors.poll()
    distance_m = -float(car.state["pos"][1])
    bng.close()
    return distance_m
