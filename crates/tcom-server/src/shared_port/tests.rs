use std::net::Ipv4Addr;

use tcom_protocol::table;

use super::*;

const A: VehicleKey = VehicleKey(1);
const B: VehicleKey = VehicleKey(2);
const HERE: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

struct Rig {
    port: SharedPort,
    now: Instant,
    sockets: u64,
}

impl Rig {
    fn new() -> Self {
        Self {
            port: SharedPort::default(),
            now: Instant::now(),
            sockets: 0,
        }
    }

    /// With both cars connected as BeamNGpy does it, so that both sockets last sent `_id` 0.
    fn with_two_cars() -> (Self, [SocketId; 2]) {
        let mut rig = Self::new();
        let sockets = [A, B].map(|vehicle| {
            rig.ask(vehicle);
            rig.hello(0)
        });
        (rig, sockets)
    }

    fn ask(&mut self, vehicle: VehicleKey) {
        self.port.expect(
            vehicle,
            Asker {
                socket: SocketId(0),
                peer: HERE,
                port: 1,
            },
            self.now,
        );
    }

    fn open(&mut self, peer: IpAddr) -> SocketId {
        self.sockets += 1;
        self.port.opened(SocketId(self.sockets), peer);
        SocketId(self.sockets)
    }

    fn send(&mut self, socket: SocketId, kind: &'static str, id: u32) -> Result<Origin, Failure> {
        self.port.route(
            socket,
            &Request(table! { "type" => kind, "_id" => id }),
            self.now,
        )
    }

    fn hello(&mut self, id: u32) -> SocketId {
        let socket = self.open(HERE);
        self.send(socket, "Hello", id).unwrap();
        socket
    }

    fn drives(&mut self, socket: SocketId, id: u32) -> Result<VehicleKey, String> {
        match self.send(socket, "Control", id) {
            Ok(Origin::Vehicle(vehicle)) => Ok(vehicle),
            Ok(Origin::Ge) => Err("ge".to_owned()),
            Err(failure) => Err(failure.to_string()),
        }
    }
}

#[test]
fn each_socket_takes_the_claim_before_it() {
    let (mut rig, [a, b]) = Rig::with_two_cars();
    assert_eq!((rig.drives(b, 1), rig.drives(a, 1)), (Ok(B), Ok(A)));
}

#[test]
fn a_redial_continues_the_only_socket_with_its_id() {
    let (mut rig, [a, _]) = Rig::with_two_cars();
    rig.drives(a, 1).unwrap();
    let again = rig.open(HERE);
    assert_eq!(rig.drives(again, 2), Ok(A));
}

#[test]
fn among_equal_ids_a_redial_continues_the_socket_that_just_closed() {
    for (closes_before_hello, index, vehicle) in
        [(true, 0, A), (true, 1, B), (false, 0, A), (false, 1, B)]
    {
        let (mut rig, sockets) = Rig::with_two_cars();
        let again = rig.open(HERE);
        if closes_before_hello {
            rig.port.closed(sockets[index]);
        }
        rig.send(again, "Hello", 1).unwrap();
        rig.port.closed(sockets[index]);
        assert_eq!(rig.drives(again, 2), Ok(vehicle));
    }
}

#[test]
fn cars_that_redial_in_turn_keep_their_own_sockets() {
    let (mut rig, old) = Rig::with_two_cars();
    let [b, a] = [old[1], old[0]].map(|old| {
        let again = rig.open(HERE);
        rig.port.closed(old);
        rig.send(again, "Hello", 1).unwrap();
        rig.port.settle();
        again
    });
    assert_eq!((rig.drives(a, 2), rig.drives(b, 2)), (Ok(A), Ok(B)));
}

#[test]
fn equal_ids_are_ambiguous_when_neither_socket_or_both_have_closed() {
    for closed in [0, 2] {
        let (mut rig, sockets) = Rig::with_two_cars();
        sockets[..closed]
            .iter()
            .for_each(|socket| rig.port.closed(*socket));
        let again = rig.hello(1);
        assert_eq!(rig.drives(again, 2), Err(AMBIGUOUS.to_owned()));
    }
}

#[test]
fn a_socket_that_closed_earlier_is_not_taken_for_the_one_continued() {
    let (mut rig, [a, _]) = Rig::with_two_cars();
    rig.port.closed(a);
    rig.hello(0);
    let again = rig.hello(1);
    assert_eq!(rig.drives(again, 2), Err(AMBIGUOUS.to_owned()));
}

#[test]
fn two_claims_at_once_fail_both_sockets_and_no_later_one() {
    let mut rig = Rig::new();
    rig.ask(A);
    rig.ask(B);
    for socket in [rig.hello(0), rig.hello(0)] {
        assert_eq!(rig.drives(socket, 1), Err(AMBIGUOUS.to_owned()));
    }
    rig.ask(B);
    let socket = rig.hello(0);
    assert_eq!(rig.drives(socket, 1), Ok(B));
}

#[test]
fn a_second_client_passes_on_the_claim_that_its_hello_took() {
    for vehicle_comes_first in [true, false] {
        let mut rig = Rig::new();
        rig.ask(A);
        let second_client = rig.hello(0);
        let early = vehicle_comes_first.then(|| rig.hello(0));
        assert_eq!(rig.send(second_client, "GetSystemInfo", 1), Ok(Origin::Ge));
        let socket = early.unwrap_or_else(|| rig.hello(0));
        assert_eq!(rig.drives(socket, 1), Ok(A));
    }
}

#[test]
fn a_claim_that_a_second_client_displaced_is_not_guessed_at() {
    let mut rig = Rig::new();
    rig.ask(A);
    let second_client = rig.hello(0);
    rig.ask(B);
    let sockets = [rig.hello(0), rig.hello(0)];
    rig.send(second_client, "GetSystemInfo", 1).unwrap();
    assert_eq!(
        sockets.map(|socket| rig.drives(socket, 1)),
        [0, 1].map(|_| Err(AMBIGUOUS.to_owned()))
    );
}

#[test]
fn a_claim_is_for_its_own_host_and_does_not_last() {
    let mut rig = Rig::new();
    rig.ask(A);
    let stranger = rig.open(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 2)));
    assert_eq!(rig.drives(stranger, 0), Err(UNANNOUNCED.to_owned()));
    rig.now += CLAIM_LASTS;
    let late = rig.hello(0);
    assert_eq!(rig.drives(late, 1), Err(UNANNOUNCED.to_owned()));
}

#[test]
fn the_client_of_a_despawned_car_does_not_get_the_car_whose_id_it_matches() {
    let (mut rig, [_, b]) = Rig::with_two_cars();
    rig.drives(b, 1).unwrap();
    rig.port.forget_vehicle(A);
    let lost = rig.hello(2);
    assert_eq!(rig.drives(lost, 3), Err(AMBIGUOUS.to_owned()));

    rig.port.closed(b);
    let again = rig.open(HERE);
    assert_eq!(rig.drives(again, 2), Ok(B));
}

#[test]
fn a_redial_leaves_a_pending_claim_to_its_own_socket() {
    let (mut rig, [_, b]) = Rig::with_two_cars();
    rig.ask(A);
    rig.port.closed(b);
    let again = rig.hello(1);
    assert_eq!(rig.drives(again, 2), Ok(B));
    let new = rig.hello(0);
    assert_eq!(rig.drives(new, 1), Ok(A));
}

#[test]
fn a_redial_without_hello_continues_a_socket_that_broke_earlier() {
    let (mut rig, [_, b]) = Rig::with_two_cars();
    rig.port.closed(b);
    rig.hello(0);
    let again = rig.open(HERE);
    assert_eq!(rig.drives(again, 1), Ok(B));
}
