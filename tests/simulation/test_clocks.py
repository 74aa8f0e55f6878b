"""The three clocks, by the order of events. Their exact rates are tested in Rust, on made-up instants."""

import time

import pytest

from support.drives import car, read, start
from support.process import get_json, wait_until


@pytest.mark.parametrize(("clock", "speed"), [("real", 1), ("paced", 1), ("real", 1000)])
def test_the_world_runs_by_itself_until_paused(serve, pass_time, clock, speed):
    ge = serve("--start", "two_cars", "--clock", clock, "--speed", speed).raw()
    wait_until(lambda: ge.timer_s() > 0.3 * speed)
    ge.ask("Pause")
    paused_at_s = ge.timer_s()
    pass_time(0.1)
    assert ge.timer_s() == paused_at_s
    ge.ask("Resume")
    wait_until(lambda: ge.timer_s() > paused_at_s)


@pytest.mark.parametrize("clock", ["real", "paced"])
def test_a_slowed_world_falls_behind(serve, pass_time, clock):
    ge = serve("--start", "two_cars", "--clock", clock, "--speed", 0.001).raw()
    pass_time(0.5)
    assert ge.timer_s() < 0.4


def test_the_stepped_clock_moves_only_by_steps(serve, pass_time):
    ge = serve("--start", "two_cars", "--clock", "stepped").raw()
    ge.ask("Step", count=30, ack=True)
    pass_time(0.1)
    assert ge.timer_s() == 0.5


def test_the_real_clock_computes_an_hour_at_once(bng):
    start(bng, ego := car())
    bng.control.step(60 * 3600)
    assert read(ego, "timer")["time"] == pytest.approx(3600)


def test_a_paced_step_takes_its_wall_time(serve):
    slowest = serve("--start", "two_cars", "--clock", "paced", "--speed", 0.001).raw()
    slowest.send("Step", count=60, ack=True)
    bng = serve("--clock", "paced", "--speed", 2).open()
    start(bng, ego := car())
    bng.control.step(60)
    assert read(ego, "timer")["time"] == pytest.approx(1)
    assert not slowest.has_input()


@pytest.mark.parametrize(("rate", "factor", "expected_s"), [(60, None, 1), (20, None, 3), (60, 1, 3), (60, 4, 12)])
def test_the_deterministic_settings_decide_a_frames_length(bng, rate, factor, expected_s):
    start(bng, ego := car())
    bng.settings.set_deterministic(rate, speed_factor=factor)
    bng.control.step(60)
    assert read(ego, "timer")["time"] == pytest.approx(expected_s)


def test_a_step_holds_the_game_engine_but_not_vehicles_and_ends_with_its_client(serve, pass_time):
    mock = serve("--start", "two_cars", "--clock", "paced")
    stepper, waiter = mock.raw(), mock.raw()
    ego = mock.raw_vehicle(stepper, "ego")
    stepper.ask("Pause")
    began_s = ego.state()["time"]
    stepper.send("Step", count=1_000_000, ack=True)
    wait_until(lambda: ego.state()["time"] > began_s)

    waiter.send("SensorRequest", sensors={"it": {"type": "Timer", "vehicle": "ego"}})
    sent_s = ego.state()["time"]
    wait_until(lambda: ego.state()["time"] > sent_s + 0.2)
    stepper.close()
    answered_s = waiter.receive()["data"]["it"]["time"]
    assert answered_s > sent_s + 0.2
    pass_time(0.1)
    assert waiter.timer_s() == answered_s


def test_a_long_computation_leaves_other_sockets_answering(serve):
    mock = serve("--start", "two_cars")
    ge = mock.raw()
    ego = mock.raw_vehicle(ge, "ego")
    for number in range(500):
        ge.ask("SpawnVehicle", name=f"car{number}", model="etk800", pos=[10 * number, 50, 100])
    ge.send("Step", count=1_000_000, ack=True)
    assert wait_until(lambda: (time_s := ego.state()["time"]) > 40 and time_s) < 1_000_000 / 60
    assert get_json(mock.admin_port, "/health")["status"] == "ready"


def test_under_stepped_no_poll_overtakes_steps_that_were_not_awaited(serve):
    mock = serve("--start", "two_cars", "--clock", "stepped")
    ge = mock.raw()
    ego, frames = mock.raw_vehicle(ge, "ego"), 0
    for burst in [1] * 300 + [600] * 20:
        ge.socket.sendall(ge.request("Step", count=2, ack=False) * burst)
        frames += 2 * burst
        assert ego.state()["time"] == pytest.approx(frames / 60)


def recorded_drive(mock, hesitation_s):
    """The bytes of every reply that the real client gets, once it knows its paths and its vehicles' ports."""
    bng, replies = mock.open(), []
    start(bng, ego := car(), other := car("other", "pickup"), level="italy", pos=(237.9, -894.4, 246.1))
    for connection in (bng.connection, ego.connection, other.connection):
        connection.skt.recv = lambda receive=connection.skt.recv: replies.append(bytes(receive())) or replies[-1]
    bng.control.resume()
    for lap in range(40):
        ego.control(throttle=1, steering=(lap % 7 - 3) / 10)
        other.control(throttle=lap % 2, brake=0.2)
        time.sleep(hesitation_s)
        bng.control.step(10, wait=lap % 3 > 0)
        read(ego), read(other), ego.get_bbox()
    bng.close()
    return replies


def test_stepped_runs_give_identical_bytes(serve):
    first, second = serve("--clock", "stepped"), serve("--clock", "stepped")
    runs = [recorded_drive(first, 0), recorded_drive(second, 0.02), recorded_drive(first, 0.001)]
    assert len(set(runs[0])) > 250
    assert runs[0] == runs[1] == runs[2]


def test_paced_frames_that_were_not_awaited_end_with_their_client(serve):
    mock = serve("--start", "two_cars", "--clock", "paced")
    first, second = mock.raw(), mock.raw()
    first.ask("Pause")
    first.send("Step", count=1_000_000, ack=False)
    first.socket.shutdown(1)
    assert first.receive() is None
    before_s = second.timer_s()
    second.ask("Step", count=6, ack=True)
    assert second.timer_s() - before_s == pytest.approx(0.1)
