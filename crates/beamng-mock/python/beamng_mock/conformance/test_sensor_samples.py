"""The samples of the physics sensors, and the columns of the radar."""

import math
from typing import Any

import numpy as np
import pytest
from beamngpy import BeamNGpy, Vehicle
from beamngpy.sensors import GPS, AdvancedIMU, Radar, RoadsSensor

from beamng_mock.conformance import Undo, above, advance, below, between, expect, expect_error, instance_of, near


def test_the_imu_gives_a_list_in_the_newest_game(bng: BeamNGpy, ego: Vehicle, undo: Undo, protocol: int) -> None:
    imu = AdvancedIMU("conformance_imu", bng, ego)
    undo(imu.remove)
    advance(bng, 0.5)
    expect("the IMU's bulk poll", imu.poll(), instance_of(list if protocol >= 27 else dict))
    with expect_error("setting the IMU's update time"):
        imu.set_requested_update_time(0.1)


@pytest.mark.protocols(since="v1.21")
def test_a_bulk_poll_loses_a_sample_with_each_frame(bng: BeamNGpy, ego: Vehicle, undo: Undo, protocol: int) -> None:
    fast = GPS("conformance_fast", bng, ego, physics_update_time=0.01)
    undo(fast.remove)
    slow = GPS("conformance_slow", bng, ego, physics_update_time=0.1)
    undo(slow.remove)
    advance(bng, 1)
    samples: Any = fast.poll()
    expect("the samples of 1 s at 100 Hz", len(samples), between(30, 45))
    expect("the samples of 1 s at 10 Hz", len(slow.poll()), 1)
    expect("whether a GPS sample has z", "z" in samples[0], protocol >= 27)


@pytest.mark.protocols(since="v1.23")
def test_the_roads_sensor_waits_for_the_map_and_for_motion(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    sensor = RoadsSensor("conformance_roads", bng, ego)
    undo(sensor.remove)
    advance(bng, 2)
    expect("the number of samples after 2 s", len(sensor.poll()), 0)

    advance(bng, 1)
    samples: Any = sensor.poll()
    expect("the number of samples after 3 s", len(samples), above(0))
    expect("the edges at rest", [samples[0][key] for key in ("dist2Left", "dist2Right", "halfWidth")], [0, 0, 0])


@pytest.mark.protocols(since="v1.21")
def test_the_radar_columns(bng: BeamNGpy, ego: Vehicle, undo: Undo) -> None:
    radar = Radar("conformance_radar", bng, ego, pos=(0, -3, 0.5), requested_update_time=0.01)
    undo(radar.remove)
    advance(bng, 0.5)
    range_m, _, azimuth, elevation, section, signal, weight = np.array(radar.poll(), float).T
    expect("the elevation of the ground", np.median(elevation), above(0.1))
    expect("the step of the azimuth", np.diff(np.unique(azimuth)).min(), near(math.radians(70) / 200, 1e-5))
    expect("the median weight of the ground", np.median(weight), below(0.2))
    ratios = section / (4 * math.pi * range_m**2 * np.maximum(weight, 1e-7))
    expect("RCS / (4 pi r^2 weight)", np.median(ratios), near(1, 0.01))
    expect("SNR r^4 / RCS, in units of 1e20", np.median(signal * range_m**4 / section) / 1e20, near(8.9242, 0.01))
