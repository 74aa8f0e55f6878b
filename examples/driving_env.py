"""A Gymnasium environment: drive along a road. It uses only BeamNGpy, so it runs against the game too."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from beamngpy import BeamNGpy, Road, Scenario, Vehicle, sensors
from gymnasium import spaces
from numpy.typing import NDArray

Points = NDArray[np.float64]
Values = dict[str, Any]

FRAMES_PER_S = 50
FRAMES_PER_STEP = 10
LEVELS = {"smallgrid": (60.0, 0.0, 0.0), "hirochi_raceway": (-402.0, 244.0, 25.0)}
VIEWS = {"front": (0, -1, 0), "left": (1, 0, 0), "right": (-1, 0, 0), "rear": (0, 1, 0)}
ELECTRICS = ["wheelspeed", "rpm", "gear_index", "throttle", "brake", "steering", "fuel", "headlights"]
LOOK_AHEAD_M = (0, 10, 25)
MAX_OFFSET_M = 6.0
MAX_DAMAGE = 1000.0

# The readings of these differ in size, so they come in `info`.
EXTRA_SENSORS: dict[str, Callable[[str, BeamNGpy, Vehicle], Any]] = {
    "lidar": partial(sensors.Lidar, is_using_shared_memory=False),
    "radar": sensors.Radar,
    "ultrasonic": sensors.Ultrasonic,
    "imu": sensors.AdvancedIMU,
    "gps": sensors.GPS,
    "powertrain": sensors.PowertrainSensor,
    "ideal_radar": sensors.IdealRadar,
    "roads": sensors.RoadsSensor,
    "mesh": partial(sensors.Mesh, gfx_update_time=0.1),
}
EXTRA_CLASSICAL_SENSORS = {"gforces": sensors.GForces, "timer": sensors.Timer}


def scalar(low: float, high: float) -> spaces.Box:
    return spaces.Box(low, high, (1,), np.float32)


def oval() -> Road:
    road = Road("track_editor_C_center", rid="oval", looped=True)
    angles = np.linspace(0, 2 * math.pi, 16, endpoint=False)
    road.add_nodes(*[(60 * math.cos(angle), 110 * math.sin(angle), 0, 12) for angle in angles])
    return road


def longest_road(bng: BeamNGpy) -> Points:
    """Its middle, with a point every metre."""
    roads = bng.scenario.get_road_network(include_edges=True, drivable_only=True).values()
    lines = [np.array([edge["middle"] for edge in road["edges"]]) for road in roads]
    along_m = [np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()] for line in lines]
    line, at_m = max(zip(lines, along_m, strict=True), key=lambda road: road[1][-1])
    return np.column_stack([np.interp(np.arange(at_m[-1]), at_m, axis) for axis in line.T])


class DrivingEnv(gymnasium.Env[Values, Values]):
    """A step lasts 0.2 s. The reward is the way made along the road in metres, less a share for being off its middle.

    `course` holds how far the middle of the road lies to the right, at each distance of `LOOK_AHEAD_M`.
    """

    def __init__(
        self,
        bng: BeamNGpy,
        level: str = "smallgrid",
        resolution: tuple[int, int] = (64, 48),
        extra_sensors: Iterable[str] = (),
        max_steps: int = 300,
    ) -> None:
        self.bng, self.max_steps, self.steps, self.point = bng, max_steps, 0, 0
        self.car = Vehicle("ego", model="etk800")
        self.car.sensors.attach("electrics", sensors.Electrics())
        self.car.sensors.attach("damage", sensors.Damage())
        scenario = Scenario(level, "driving_env")
        scenario.add_vehicle(self.car, pos=LEVELS[level])
        if level == "smallgrid":
            scenario.add_road(oval())
        scenario.make(bng)
        bng.settings.set_deterministic(FRAMES_PER_S)
        bng.scenario.load(scenario)
        bng.scenario.start()
        bng.control.pause()
        self.route = longest_road(bng)

        options: Values = {"pos": (0, 0, 1.7), "resolution": resolution, "requested_update_time": 0.2}
        self.cameras = {
            view: sensors.Camera(view, bng, self.car, dir=direction, is_render_annotations=False, **options)
            for view, direction in VIEWS.items()
        }
        self.extras: Values = {}
        for name in extra_sensors:
            if name in EXTRA_CLASSICAL_SENSORS:
                self.car.sensors.attach(name, EXTRA_CLASSICAL_SENSORS[name]())
            else:
                self.extras[name] = EXTRA_SENSORS[name](name, bng, self.car)
        if "roads" in self.extras:
            # A RoadsSensor is silent for its first 2.5 s.
            bng.control.step(3 * FRAMES_PER_S)

        width, height = resolution
        self.observation_space = spaces.Dict(
            colour=spaces.Box(0, 255, (len(VIEWS), height, width, 3), np.uint8),
            depth=spaces.Box(0, 255, (len(VIEWS), height, width), np.uint8),
            electrics=spaces.Box(-1e5, 1e5, (len(ELECTRICS),), np.float32),
            damage=scalar(0, 1e9),
            course=spaces.Box(-1e3, 1e3, (len(LOOK_AHEAD_M),), np.float32),
        )
        self.action_space = spaces.Dict(
            steering=scalar(-1, 1),
            pedals=spaces.Dict({pedal: scalar(0, 1) for pedal in ("throttle", "brake", "clutch", "parkingbrake")}),
            # The lever: reverse, neutral, park, drive and sport.
            gear=spaces.Discrete(5, start=-1),
            lamps=spaces.Dict({lamp: spaces.Discrete(3) for lamp in ("headlights", "fog_lights", "lightbar")}),
            signals=spaces.Dict({f"{side}_signal": spaces.Discrete(2) for side in ("left", "right", "hazard")}),
        )

    def reset(self, *, seed: int | None = None, options: Values | None = None) -> tuple[Values, Values]:
        super().reset(seed=seed)
        self.steps, self.point = 0, int(self.np_random.integers(len(self.route) - 1))
        east, north, _ = self.route[self.point + 1] - self.route[self.point]
        half_rad = math.atan2(-east, -north) / 2
        self.car.control(steering=0, throttle=0, brake=0, clutch=0)
        self.car.set_lights(False, False, False, 0, 0, 0)
        x, y, z = self.route[self.point].tolist()
        self.car.teleport((x, y, z + 0.25), (0, 0, math.sin(half_rad), math.cos(half_rad)), reset=True)
        self.bng.control.step(FRAMES_PER_STEP)
        return self.observe()

    def step(self, action: Values) -> tuple[Values, float, bool, bool, Values]:
        pedals: Values = {pedal: float(position[0]) for pedal, position in action["pedals"].items()}
        self.car.control(steering=float(action["steering"][0]), gear=int(action["gear"]), **pedals)
        lights: Values = {lamp: int(mode) for lamp, mode in action["lamps"].items()}
        self.car.set_lights(**lights, **{side: bool(is_on) for side, is_on in action["signals"].items()})
        self.bng.control.step(FRAMES_PER_STEP)
        self.steps += 1
        before, (observation, info) = self.point, self.observe()
        count, offset_m = len(self.route), abs(float(observation["course"][0]))
        way_m = (self.point - before + count // 2) % count - count // 2
        has_failed = offset_m > MAX_OFFSET_M or bool(observation["damage"][0] > MAX_DAMAGE)
        reward = way_m - abs(way_m) * offset_m / MAX_OFFSET_M
        return observation, reward, has_failed, self.steps >= self.max_steps, info

    def observe(self) -> tuple[Values, Values]:
        self.car.sensors.poll()
        polled = self.car.sensors
        position, (east, north, _) = np.array([self.car.state["pos"], self.car.state["dir"]])
        nearby = np.arange(self.point - 20, self.point + 20) % len(self.route)
        self.point = int(nearby[np.linalg.norm(self.route[nearby] - position, axis=1).argmin()])
        ahead = self.route.take(np.add(self.point, LOOK_AHEAD_M), axis=0, mode="wrap") - position
        pictures: list[Values] = [camera.poll() for camera in self.cameras.values()]
        observation = {
            "colour": np.array([np.asarray(picture["colour"])[..., :3] for picture in pictures], np.uint8),
            "depth": np.array([np.asarray(picture["depth"]) for picture in pictures], np.uint8),
            "electrics": np.array([polled["electrics"][key] for key in ELECTRICS], np.float32),
            "damage": np.array([polled["damage"]["damage"]], np.float32),
            "course": (ahead @ (north, -east, 0)).astype(np.float32),
        }
        info: Values = {name: dict(polled[name]) for name in EXTRA_CLASSICAL_SENSORS if name in polled.data}
        return observation, info | {name: sensor.poll() for name, sensor in self.extras.items()}

    def close(self) -> None:
        for sensor in [*self.cameras.values(), *self.extras.values()]:
            sensor.remove()
        self.cameras, self.extras = {}, {}
