use std::net::Ipv4Addr;

use tcom_protocol::table;

use super::*;

const A: VehicleKey = VehicleKey(1);
const B: VehicleKey = VehicleKey(2);
const LOCALHOST: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// A shared port, with a clock and socket ids that the test controls.
struct Fixture {
    port: SharedPort,
    now: Instant,
    socket_count: u64,
}

impl Fixture {
    fn new() -> Self {
        Self {
            port: SharedPort::default(),
            now: Instant::now(),
            socket_count: 0,
        }
    }

    /// Connects cars A and B as BeamNGpy does, so that both sockets have last sent `_id` 0.
    fn with_two_cars() -> (Self, [SocketId; 2]) {
        let mut fixture = Self::new();
        fixture.claim(A);
        let a = fixture.open_with_hello(0);
        fixture.claim(B);
        let b = fixture.open_with_hello(0);
        (fixture, [a, b])
    }

    /// Does what a `StartVehicleConnection` from the local host does.
    fn claim(&mut self, vehicle: VehicleKey) {
        let peer = Peer {
            socket: SocketId(0),
            ip: LOCALHOST,
            port: 1,
        };
        self.port.add_claim(vehicle, peer, self.now);
    }

    fn open(&mut self, peer_ip: IpAddr) -> SocketId {
        self.socket_count += 1;
        let socket = SocketId(self.socket_count);
        self.port.on_open(socket, peer_ip);
        socket
    }

    fn send(&mut self, socket: SocketId, kind: &'static str, id: u32) -> Result<Origin, Failure> {
        let request = Request::new(table! { "type" => kind, "_id" => id });
        self.port.route(socket, &request, self.now)
    }

    /// Opens a socket from the local host, and sends `Hello` with this `_id`.
    fn open_with_hello(&mut self, id: u32) -> SocketId {
        let socket = self.open(LOCALHOST);
        self.send(socket, "Hello", id).unwrap();
        socket
    }

    /// Sends `Control`, and returns the vehicle that it is routed to.
    fn send_control(&mut self, socket: SocketId, id: u32) -> Result<VehicleKey, String> {
        match self.send(socket, "Control", id) {
            Ok(Origin::Vehicle(vehicle)) => Ok(vehicle),
            Ok(Origin::Ge) => Err("ge".to_owned()),
            Err(failure) => Err(failure.to_string()),
        }
    }
}

#[test]
fn each_socket_takes_the_claim_before_it() {
    let (mut fixture, [a, b]) = Fixture::with_two_cars();
    assert_eq!(fixture.send_control(b, 1), Ok(B));
    assert_eq!(fixture.send_control(a, 1), Ok(A));
}

#[test]
fn a_reconnection_continues_the_only_socket_with_its_id() {
    let (mut fixture, [a, _]) = Fixture::with_two_cars();
    fixture.send_control(a, 1).unwrap();
    let reconnected = fixture.open(LOCALHOST);
    assert_eq!(fixture.send_control(reconnected, 2), Ok(A));
}

#[test]
fn among_equal_ids_a_reconnection_continues_the_socket_that_just_closed() {
    for (closes_before_hello, index, vehicle) in
        [(true, 0, A), (true, 1, B), (false, 0, A), (false, 1, B)]
    {
        let (mut fixture, sockets) = Fixture::with_two_cars();
        let reconnected = fixture.open(LOCALHOST);
        if closes_before_hello {
            fixture.port.on_close(sockets[index]);
        }
        fixture.send(reconnected, "Hello", 1).unwrap();
        fixture.port.on_close(sockets[index]);
        assert_eq!(fixture.send_control(reconnected, 2), Ok(vehicle));
    }
}

#[test]
fn cars_that_reconnect_in_turn_keep_their_own_sockets() {
    let (mut fixture, [old_a, old_b]) = Fixture::with_two_cars();
    let mut reconnect = |old| {
        let reconnected = fixture.open(LOCALHOST);
        fixture.port.on_close(old);
        fixture.send(reconnected, "Hello", 1).unwrap();
        fixture.port.resolve_reconnections();
        reconnected
    };
    let b = reconnect(old_b);
    let a = reconnect(old_a);
    assert_eq!(fixture.send_control(a, 2), Ok(A));
    assert_eq!(fixture.send_control(b, 2), Ok(B));
}

#[test]
fn equal_ids_are_ambiguous_when_neither_socket_or_both_have_closed() {
    for closed_count in [0, 2] {
        let (mut fixture, sockets) = Fixture::with_two_cars();
        for &socket in &sockets[..closed_count] {
            fixture.port.on_close(socket);
        }
        let reconnected = fixture.open_with_hello(1);
        assert_eq!(
            fixture.send_control(reconnected, 2),
            Err(AMBIGUOUS_ERROR.to_owned())
        );
    }
}

#[test]
fn a_socket_that_closed_earlier_is_not_taken_for_the_one_continued() {
    let (mut fixture, [a, _]) = Fixture::with_two_cars();
    fixture.port.on_close(a);
    fixture.open_with_hello(0);
    let reconnected = fixture.open_with_hello(1);
    assert_eq!(
        fixture.send_control(reconnected, 2),
        Err(AMBIGUOUS_ERROR.to_owned())
    );
}

#[test]
fn two_claims_at_once_fail_both_sockets_and_no_later_one() {
    let mut fixture = Fixture::new();
    fixture.claim(A);
    fixture.claim(B);
    for socket in [fixture.open_with_hello(0), fixture.open_with_hello(0)] {
        assert_eq!(
            fixture.send_control(socket, 1),
            Err(AMBIGUOUS_ERROR.to_owned())
        );
    }
    fixture.claim(B);
    let socket = fixture.open_with_hello(0);
    assert_eq!(fixture.send_control(socket, 1), Ok(B));
}

#[test]
fn a_second_client_passes_on_the_claim_that_its_hello_took() {
    for vehicle_comes_first in [true, false] {
        let mut fixture = Fixture::new();
        fixture.claim(A);
        let second_client = fixture.open_with_hello(0);
        let early = vehicle_comes_first.then(|| fixture.open_with_hello(0));
        assert_eq!(
            fixture.send(second_client, "GetSystemInfo", 1),
            Ok(Origin::Ge)
        );
        let socket = early.unwrap_or_else(|| fixture.open_with_hello(0));
        assert_eq!(fixture.send_control(socket, 1), Ok(A));
    }
}

#[test]
fn a_claim_that_a_second_client_displaced_is_not_guessed_at() {
    let mut fixture = Fixture::new();
    fixture.claim(A);
    let second_client = fixture.open_with_hello(0);
    fixture.claim(B);
    let sockets = [fixture.open_with_hello(0), fixture.open_with_hello(0)];
    fixture.send(second_client, "GetSystemInfo", 1).unwrap();
    for socket in sockets {
        assert_eq!(
            fixture.send_control(socket, 1),
            Err(AMBIGUOUS_ERROR.to_owned())
        );
    }
}

#[test]
fn a_claim_is_for_its_own_host_and_expires() {
    let mut fixture = Fixture::new();
    fixture.claim(A);
    let other_host = fixture.open(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2)));
    assert_eq!(
        fixture.send_control(other_host, 0),
        Err(UNANNOUNCED_ERROR.to_owned())
    );
    fixture.now += CLAIM_TIMEOUT;
    let late = fixture.open_with_hello(0);
    assert_eq!(
        fixture.send_control(late, 1),
        Err(UNANNOUNCED_ERROR.to_owned())
    );
}

#[test]
fn the_client_of_a_despawned_car_does_not_get_the_car_whose_id_it_matches() {
    let (mut fixture, [_, b]) = Fixture::with_two_cars();
    fixture.send_control(b, 1).unwrap();
    fixture.port.remove_vehicle(A);
    let lost = fixture.open_with_hello(2);
    assert_eq!(
        fixture.send_control(lost, 3),
        Err(AMBIGUOUS_ERROR.to_owned())
    );

    fixture.port.on_close(b);
    let reconnected = fixture.open(LOCALHOST);
    assert_eq!(fixture.send_control(reconnected, 2), Ok(B));
}

#[test]
fn a_reconnection_leaves_a_pending_claim_to_its_own_socket() {
    let (mut fixture, [_, b]) = Fixture::with_two_cars();
    fixture.claim(A);
    fixture.port.on_close(b);
    let reconnected = fixture.open_with_hello(1);
    assert_eq!(fixture.send_control(reconnected, 2), Ok(B));
    let new = fixture.open_with_hello(0);
    assert_eq!(fixture.send_control(new, 1), Ok(A));
}

#[test]
fn a_reconnection_without_hello_continues_a_socket_that_broke_earlier() {
    let (mut fixture, [_, b]) = Fixture::with_two_cars();
    fixture.port.on_close(b);
    fixture.open_with_hello(0);
    let reconnected = fixture.open(LOCALHOST);
    assert_eq!(fixture.send_control(reconnected, 1), Ok(B));
}
