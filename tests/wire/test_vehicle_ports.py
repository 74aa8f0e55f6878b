"""The three ways in which vehicles listen."""

import socket

import pytest
from beamngpy.logging import BNGError

from support.drives import car, quick_start, read, start, three_cars_that_redial
from support.process import HOST, free_ports, wait_until


def span(ports):
    return f"{ports[0]}-{ports[-1]}"


@pytest.fixture(params=["any", "range", "shared"])
def mock(request, serve):
    return serve("--vehicle-ports", span(free_ports(3)) if request.param == "range" else request.param)


def test_cars_keep_their_identity_over_redials_and_runs(mock):
    for drive in (three_cars_that_redial, quick_start, three_cars_that_redial):
        bng = mock.open()
        drive(bng)
        bng.close()
    assert mock.notices() == []


def test_a_second_client_and_a_reload_find_the_right_cars(mock, bng):
    scenario = start(bng, *(cars := [car("a"), car("b"), car("c")]))
    second = mock.open(quit_on_close=False)
    borrowed = second.vehicles.get_current()["b"]
    borrowed.connect(second)
    assert round(read(borrowed)["pos"][0]) == 10
    for _ in range(3):
        bng.scenario.load(scenario)
        assert [round(read(vehicle)["pos"][0]) for vehicle in cars] == [0, 10, 20]


def test_a_despawn_closes_only_that_cars_sockets(mock, bng):
    start(bng, ego := car(), car("other"))
    ge = mock.raw()
    other = mock.raw_vehicle(ge, "other")
    assert round(other.state()["pos"][0]) == 10
    ge.ask("DespawnVehicle", vid="other")
    assert other.receive() is None
    assert round(read(ego)["pos"][0]) == 0


def test_a_range_skips_busy_ports_and_says_when_it_is_full(serve):
    ports = free_ports(3)
    with socket.create_server((HOST, ports[1])):
        bng = serve("--vehicle-ports", span(ports)).open()
        start(bng, first := car("first"), second := car("second"))
        assert {first.connection.port, second.connection.port} == {ports[0], ports[2]}
        assert bng.vehicles.get_current_info()["first"]["port"] == first.connection.port
        with pytest.raises(BNGError, match=f"'third': all ports of --vehicle-ports {span(ports)} are in use"):
            bng.vehicles.spawn(third := car("third"), (50, 0, 0))
        bng.vehicles.despawn(first)
        third.disconnect()
        third.connect(bng)
        assert round(read(third)["pos"][0]) == 50


def test_a_shared_port_is_advertised_but_not_listed(serve):
    ge = serve("--vehicle-ports", "shared", "--advertise-port", 4242, "--start", "two_cars").raw()
    assert ge.ask("StartVehicleConnection", vid="ego")["result"] == 4242
    assert "port" not in ge.ask("GetCurrentVehicles")["result"]["ego"]


def test_an_ambiguous_socket_gets_an_error_and_moves_no_car(serve):
    mock = serve("--vehicle-ports", "shared", "--start", "two_cars", "--clock", "stepped")
    ge, cars = mock.raw(), []
    for vid in ("ego", "other"):
        cars.append(mock.raw_vehicle(ge, vid))
        cars[-1].ask("Hello", protocolVersion="v1.27")
    assert b"ambiguous" in mock.raw().ask("Control", _id=1, throttle=1)["bngError"]
    assert b"belongs to no vehicle" in mock.raw().ask("Control", _id=0, throttle=1)["bngError"]
    ge.ask("Step", count=60, ack=True)
    assert [vehicle.state()["vel"] for vehicle in cars] == [[0, 0, 0]] * 2


def test_the_log_says_what_to_publish_when_a_port_is_never_reached(serve):
    ports = span(free_ports(2))
    advice = {ports: f"-p 127.0.0.1:{ports}:{ports}", "any": "--vehicle-ports A-B", "shared": "--advertise-port"}
    mocks = {mode: serve("--vehicle-ports", mode, "--start", "two_cars") for mode in advice}
    for mock in mocks.values():
        ge = mock.raw()
        mock.raw_vehicle(ge, "other").ask("Hello")
        ge.ask("StartVehicleConnection", vid="ego")
    for mode, mock in mocks.items():
        wait_until(lambda mock=mock: "has not reached" in mock.log())
        assert advice[mode] in mock.log() and "'ego'" in mock.log() and "'other'" not in mock.log()
