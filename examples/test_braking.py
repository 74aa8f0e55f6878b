"""A test with the package's fixtures: `pytest examples/test_braking.py`."""

from beamng_mock import MockServer
from beamngpy import BeamNGpy, Scenario, Vehicle


def test_the_car_stops(beamng: BeamNGpy, beamng_mock: MockServer) -> None:
    beamng.open()
    car, scenario = Vehicle("ego", model="etk800"), Scenario("smallgrid", "braking")
    scenario.add_vehicle(car, pos=(0, 0, 0))
    scenario.make(beamng)
    beamng.control.pause()
    beamng.scenario.load(scenario)
    beamng.scenario.start()

    car.control(throttle=1)
    beamng.control.step(180)
    car.control(throttle=0, brake=1, gear=2)
    beamng.control.step(300)

    car.sensors.poll()
    assert car.state["pos"][1] < -20 and abs(car.state["vel"][1]) < 0.01
    beamng_mock.verify(type="Control", vehicle="ego", fields={"brake": 1}, times=1)
