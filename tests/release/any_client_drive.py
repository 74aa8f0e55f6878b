"""A drive in the calls that all releases of BeamNGpy share. It prints the client's folder and the last readings."""

import json
import os
import sys

import beamngpy
from beamngpy import BeamNGpy, Scenario, Vehicle
from beamngpy.sensors import Electrics

release = tuple(map(int, sys.argv[1].split(".")))
bng = BeamNGpy("localhost", int(os.environ["BEAMNG_MOCK_PORT"]), user=sys.argv[2])
bng.open(launch=False, **({"deploy": False} if release < (1, 24) else {}))

car, electrics = Vehicle("ego", model="etk800"), Electrics()
car.attach_sensor("electrics", electrics)
scenario = Scenario("tech_ground", "any")
scenario.add_vehicle(car, pos=(5, 6, 0.3), rot_quat=(0, 0, 0.7071068, 0.7071068))
scenario.make(bng)
bng.set_deterministic()
bng.set_steps_per_second(60)
bng.pause()
bng.load_scenario(scenario)
bng.start_scenario()

car.control(throttle=1.0)
bng.step(300)
car.poll_sensors()
print(json.dumps([beamngpy.__file__, car.state["pos"], getattr(electrics, "data", electrics)["wheelspeed"]]))
bng.close()
