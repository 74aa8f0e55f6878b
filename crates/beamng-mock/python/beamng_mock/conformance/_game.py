"""The game under test: one connection, and the scenario that the checks share."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any, Protocol

from beamngpy import BeamNGpy, Road, Scenario, Vehicle
from beamngpy.connection import Connection
from beamngpy.logging import BNGError, BNGValueError
from beamngpy.sensors import Electrics, Timer

from beamng_mock.conformance._wire import protocol_minor

LEVEL = "smallgrid"
STEPS_PER_S = 60
# The shared scenario's one road runs along the y axis, from 100 m south of the origin.
ROAD = "conformance_road"
ROAD_LENGTH_M = 1000
ROAD_WIDTH_M = 8
# The rotations of a vehicle that faces +y and +x.
NORTH = (0.0, 0.0, 1.0, 0.0)
EAST = (0.0, 0.0, -math.sqrt(0.5), math.sqrt(0.5))

Undo = Callable[..., object]
Load = Callable[[Scenario], Scenario]


class Spawn(Protocol):
    """The type of the fixture `spawn`. The options are those of `Vehicle`."""

    def __call__(
        self,
        vid: str,
        pos: tuple[float, float, float] = ...,
        rot_quat: tuple[float, float, float, float] = ...,
        model: str = ...,
        **options: Any,
    ) -> Vehicle: ...


def advance(bng: BeamNGpy, span_s: float) -> None:
    """Lets simulated time pass in the paused game."""
    bng.control.step(max(1, round(span_s * STEPS_PER_S)))


def read(vehicle: Vehicle, sensor: str = "state") -> dict[str, Any]:
    """Polls one classical sensor. A vehicle from `spawn` has `state`, `electrics` and `timer`."""
    vehicle.sensors.poll(sensor)
    return dict(vehicle.sensors[sensor])


def speed_mps(vehicle: Vehicle) -> float:
    """Returns the vehicle's speed over the ground."""
    return math.hypot(*read(vehicle)["vel"][:2])


class Game:
    """A connection to a running game. `close` takes back what the checks have done to the game."""

    def __init__(self, host: str, port: int) -> None:
        self.bng = BeamNGpy(host, port, quit_on_close=False).open(launch=False)
        self._scenario: Scenario | None = None
        self._has_shared_scenario = False
        self._shared_scenario_error: Exception | None = None
        # The game's folders are known from BeamNGpy 1.32 on.
        self.folders = [str(folder) for folder in (self.bng.home, self.bng.user) if folder]
        self._users_scenario = self._current_scenario()
        self._users_fps_limit = self._fps_limit()

    def _current_scenario(self) -> Scenario | None:
        # The game can name only a scenario that a client has listed or created.
        with contextlib.suppress(BNGError, BNGValueError):
            return Scenario.from_dict(self.bng._message("GetCurrentScenario"))
        return None

    def _fps_limit(self) -> int | None:
        # Older releases have other names for the two settings.
        key = "fpsLimit" if protocol_minor(Connection.PROTOCOL_VERSION) >= 23 else "FPSLimiter"
        chunk = f"return settings.getValue('{key}Enabled') and settings.getValue('{key}')"
        try:
            return round(float(str(self.bng.control.queue_lua_command(chunk, response=True))))
        except (TypeError, ValueError, BNGError):
            # The limit is off, or the client is too old to ask for a chunk's result.
            return None

    def enter_shared_scenario(self) -> None:
        """Loads the shared scenario, unless it is loaded already."""
        if self._has_shared_scenario:
            return
        # Another try for each check could take minutes each.
        if self._shared_scenario_error:
            raise RuntimeError(f"the shared scenario did not load: {self._shared_scenario_error}")

        scenario = Scenario(LEVEL, "beamng_mock_conformance")
        # A scenario needs a vehicle for the player. This one stands beyond the range of any sensor.
        scenario.add_vehicle(Vehicle("parked", model="etk800"), pos=(-500, -500, 0.25))
        road = Road("track_editor_C_center", rid=ROAD, interpolate=False)
        road.add_nodes(*((0, y, 0, ROAD_WIDTH_M) for y in range(-100, ROAD_LENGTH_M - 99, 100)))
        scenario.add_road(road)
        try:
            self.load(scenario)
        except Exception as error:
            self._shared_scenario_error = error
            raise
        self._has_shared_scenario = True

    def load(self, scenario: Scenario) -> Scenario:
        """Makes, loads and starts `scenario` in place of the last one, and pauses the game."""
        self._unload()
        scenario.make(self.bng)
        self._scenario = scenario
        self.bng.scenario.load(scenario)
        self.bng.scenario.start()
        self.hold_time()
        return scenario

    def hold_time(self) -> None:
        """Pauses the game, and gives its steps their usual length."""
        self.bng.control.pause()
        self.bng.settings.set_deterministic(STEPS_PER_S)

    def spawn(self, vehicle: Vehicle, pos: Any, rot_quat: Any) -> None:
        """Spawns and connects `vehicle`, with the sensors that `read` names."""
        vehicle.sensors.attach("electrics", Electrics())
        vehicle.sensors.attach("timer", Timer())
        if not self.bng.vehicles.spawn(vehicle, pos, rot_quat):
            raise RuntimeError(f"the game did not spawn {vehicle.vid}")

    def despawn(self, vehicle: Vehicle) -> None:
        """Removes `vehicle`, unless its check has done so."""
        vehicle.disconnect()
        if vehicle.vid in self.bng.vehicles.get_current_info(include_config=False):
            self.bng.vehicles.despawn(vehicle)

    def close(self) -> None:
        """Leaves the game running, with the scenario and the frame limit that it had, and none of the checks'."""
        with contextlib.ExitStack() as steps:
            # The steps run from the last to the first, and a step that fails does not keep the others from running.
            steps.callback(self.bng.disconnect)
            steps.callback(self.bng.control.resume)
            steps.callback(self.bng.settings.set_nondeterministic)
            steps.callback(self._restore_fps_limit)
            steps.callback(self._restore_scenario)
            steps.callback(self._unload)

    def _restore_fps_limit(self) -> None:
        if self._users_fps_limit:
            self.bng.settings.set_steps_per_second(self._users_fps_limit)
        else:
            self.bng.settings.remove_step_limit()

    def _restore_scenario(self) -> None:
        if self._users_scenario:
            self.bng.scenario.load(self._users_scenario)
            self.bng.scenario.start()

    def _unload(self) -> None:
        scenario, self._scenario, self._has_shared_scenario = self._scenario, None, False
        if scenario is None:
            return
        try:
            for vehicle in scenario.vehicles.values():
                vehicle.disconnect()
            # After a load that has failed, or a check that has stopped its scenario, the game is in its menu already.
            # `get_gamestate` cannot tell, because it says `menu` in a started scenario too.
            if self._current_scenario() is not None:
                self.bng.control.return_to_main_menu()
        finally:
            scenario.delete(self.bng)
