//! Tells whose socket it is when vehicles share the game-engine port.
//!
//! No request names its vehicle. So a new socket belongs to the `StartVehicleConnection` that its
//! host has just sent, or else to the socket whose `_id` it continues. Where that leaves more than
//! one vehicle, the client gets an error.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use tcom_protocol::catalogue::{Port, intended_port};
use tcom_protocol::{Failure, Origin, Request, Value, VehicleKey};

use crate::socket::SocketId;
use crate::vehicle_ports::Asker;

/// BeamNGpy dials at once, and gives up within this time.
const CLAIM_LASTS: Duration = Duration::from_secs(10);
/// How many claims, and how many closed sockets, are remembered.
const MAX_REMEMBERED: usize = 8192;

const UNANNOUNCED: &str = "This socket belongs to no vehicle. Under --vehicle-ports shared, a vehicle's socket must \
    follow its StartVehicleConnection, or continue the _id of its earlier socket.";
const AMBIGUOUS: &str = "It is ambiguous which vehicle this socket belongs to, since several share one port. \
    Disconnect the vehicle and connect it again, one at a time, or start the mock with --vehicle-ports A-B.";

/// A `StartVehicleConnection` whose socket has not come yet.
#[derive(Debug, Clone)]
struct Claim {
    /// `None` once a socket has come that may or may not have been this claim's.
    vehicle: Option<VehicleKey>,
    asker: Asker,
    made_at: Instant,
}

#[derive(Debug, Clone)]
enum Role {
    /// It has sent nothing.
    New,
    /// It has only said `Hello`, and nothing ties it to a vehicle.
    Unclaimed,
    /// It has only said `Hello`, and took this claim. It may yet turn out to be a second
    /// game-engine client.
    Claiming(Claim),
    /// It has only said `Hello`, and continues one of these sockets.
    Continuing(Vec<(SocketId, Option<VehicleKey>)>),
    /// It may be any of several vehicles.
    Ambiguous,
    Vehicle(VehicleKey),
    Ge,
}

impl Role {
    fn may_be_vehicle(&self) -> bool {
        !matches!(self, Self::New | Self::Unclaimed | Self::Ge)
    }
}

#[derive(Debug)]
struct Track {
    peer: IpAddr,
    role: Role,
    last_id: Option<f64>,
    /// These three count the requests of all sockets, which orders events without a clock.
    opened_at: u64,
    spoke_at: u64,
    closed_at: Option<u64>,
}

impl Track {
    fn vehicle(&self) -> Option<VehicleKey> {
        match &self.role {
            Role::Claiming(claim) => claim.vehicle,
            Role::Continuing(sockets) => only(sockets.iter().map(|(_, vehicle)| *vehicle)),
            Role::Vehicle(vehicle) => Some(*vehicle),
            Role::New | Role::Unclaimed | Role::Ambiguous | Role::Ge => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct SharedPort {
    claims: VecDeque<Claim>,
    tracks: BTreeMap<SocketId, Track>,
    closed: VecDeque<SocketId>,
    /// The `Continuing` sockets that wait for an old one to close.
    unsettled: Vec<SocketId>,
    requests: u64,
    /// Whether the server has closed a vehicle's socket. Its client may come back at any time, with
    /// any `_id`.
    has_cut_sockets: bool,
}

impl SharedPort {
    pub fn expect(&mut self, vehicle: VehicleKey, asker: Asker, now: Instant) {
        self.claims
            .retain(|claim| (claim.vehicle, claim.asker.socket) != (Some(vehicle), asker.socket));
        if self.claims.len() == MAX_REMEMBERED {
            self.claims.pop_front();
        }
        self.claims.push_back(Claim {
            vehicle: Some(vehicle),
            asker,
            made_at: now,
        });
    }

    pub fn forget_vehicle(&mut self, vehicle: VehicleKey) {
        self.claims.retain(|claim| claim.vehicle != Some(vehicle));
        let gone = self
            .tracks
            .extract_if(.., |_, track| track.vehicle() == Some(vehicle));
        self.has_cut_sockets |= gone.filter(|(_, track)| track.closed_at.is_none()).count() > 0;
    }

    /// All sockets are closed, and all vehicles gone.
    pub fn forget_all(&mut self) {
        let is_cut = |track: &Track| track.role.may_be_vehicle() && track.closed_at.is_none();
        *self = Self {
            has_cut_sockets: self.has_cut_sockets || self.tracks.values().any(is_cut),
            ..Self::default()
        };
    }

    pub fn opened(&mut self, socket: SocketId, peer: IpAddr) {
        let track = Track {
            peer,
            role: Role::New,
            last_id: None,
            opened_at: self.requests,
            spoke_at: 0,
            closed_at: None,
        };
        self.tracks.insert(socket, track);
    }

    pub fn closed(&mut self, socket: SocketId) {
        let Some(track) = self
            .tracks
            .get_mut(&socket)
            .filter(|track| track.closed_at.is_none())
        else {
            return;
        };
        track.closed_at = Some(self.requests);
        self.unsettled.retain(|other| *other != socket);
        if !track.role.may_be_vehicle() {
            self.tracks.remove(&socket);
            return;
        }
        self.closed.push_back(socket);
        if self.closed.len() > MAX_REMEMBERED {
            self.closed
                .pop_front()
                .and_then(|oldest| self.tracks.remove(&oldest));
        }
    }

    /// Where a request goes.
    pub fn route(
        &mut self,
        socket: SocketId,
        request: &Request,
        now: Instant,
    ) -> Result<Origin, Failure> {
        let (port, id) = (
            intended_port(request),
            request.id().and_then(Value::as_number),
        );
        if port != Port::Ge
            && self
                .tracks
                .get(&socket)
                .is_some_and(|track| matches!(track.role, Role::New))
        {
            self.identify(socket, id, now);
            // A client redials without `Hello` only after its socket has broken, which may be some
            // requests ago.
            if port == Port::Vehicle && !self.has_cut_sockets && !self.narrow(socket) {
                self.tracks
                    .entry(socket)
                    .and_modify(|track| track.opened_at = 0);
            }
        }
        // A `Hello` suits any vehicle, which leaves the old socket time to close.
        if port == Port::Vehicle {
            self.settle();
        }
        self.requests += 1;

        let Some(track) = self.tracks.get_mut(&socket) else {
            return Ok(Origin::Ge);
        };
        track.last_id = id;
        match (&track.role, port, track.vehicle()) {
            (Role::Ge, ..) => Ok(Origin::Ge),
            (Role::Vehicle(vehicle), ..) => Ok(Origin::Vehicle(*vehicle)),
            (_, Port::Both, vehicle) => Ok(vehicle.map_or(Origin::Ge, Origin::Vehicle)),
            (_, Port::Vehicle, Some(vehicle)) => {
                track.role = Role::Vehicle(vehicle);
                Ok(Origin::Vehicle(vehicle))
            }
            (Role::Unclaimed, Port::Vehicle, None) => Err(Failure::error(UNANNOUNCED)),
            (_, Port::Vehicle, None) => {
                track.role = Role::Ambiguous;
                Err(Failure::error(AMBIGUOUS))
            }
            (_, Port::Ge, _) => {
                let spoke_at = track.spoke_at;
                if let Role::Claiming(claim) = std::mem::replace(&mut track.role, Role::Ge) {
                    self.give_back(claim, spoke_at);
                }
                Ok(Origin::Ge)
            }
        }
    }

    /// Finds the role of a socket from the `_id` of its first request.
    fn identify(&mut self, socket: SocketId, id: Option<f64>, now: Instant) {
        let peer = self.tracks[&socket].peer;
        let is_continued = |track: &Track| {
            track.peer == peer
                && track.last_id == id.map(|id| id - 1.0)
                && track.role.may_be_vehicle()
        };
        let tracks = self.tracks.iter().filter(|(_, track)| is_continued(track));
        let mut continued: Vec<_> = tracks
            .map(|(socket, track)| (*socket, track.vehicle()))
            .collect();

        // Ids start at 0, so a socket that continues a count is a redial, whatever is pending.
        let fits =
            |claim: &Claim| claim.asker.peer == peer && (id.is_none() || continued.is_empty());
        self.claims
            .retain(|claim| now.duration_since(claim.made_at) < CLAIM_LASTS);
        let vehicle = only(
            self.claims
                .iter()
                .filter(|claim| fits(claim))
                .map(|claim| claim.vehicle),
        );
        let role = match self
            .claims
            .iter()
            .position(fits)
            .and_then(|oldest| self.claims.remove(oldest))
        {
            Some(claim) => {
                self.claims
                    .iter_mut()
                    .filter(|other| fits(other))
                    .for_each(|other| other.vehicle = vehicle);
                Role::Claiming(Claim { vehicle, ..claim })
            }
            None if continued.is_empty() => Role::Unclaimed,
            None => {
                // Then a matching `_id` proves nothing until the old socket closes.
                continued.extend(self.has_cut_sockets.then_some((socket, None)));
                self.unsettled.push(socket);
                Role::Continuing(continued)
            }
        };
        self.tracks
            .entry(socket)
            .and_modify(|track| (track.role, track.spoke_at) = (role, self.requests));
    }

    /// To be called before any reply leaves, since the client may close further sockets once it has
    /// one.
    pub fn settle(&mut self) {
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.retain(|socket| !self.narrow(*socket));
        self.unsettled = unsettled;
    }

    /// Narrows the sockets that one may continue to those that closed as it opened. False while
    /// none has.
    fn narrow(&mut self, socket: SocketId) -> bool {
        let Some(Track {
            role: Role::Continuing(continued),
            opened_at,
            ..
        }) = self.tracks.get(&socket)
        else {
            return true;
        };
        let has_just_closed = |old: &SocketId| {
            self.tracks
                .get(old)
                .is_some_and(|old| old.closed_at >= Some(*opened_at))
        };
        let closed: Vec<_> = continued
            .iter()
            .filter(|(old, _)| has_just_closed(old))
            .copied()
            .collect();
        if closed.is_empty() {
            return false;
        }
        if let [(old, _)] = closed[..] {
            self.tracks.remove(&old);
        }
        self.unsettled.retain(|other| *other != socket);
        self.tracks
            .entry(socket)
            .and_modify(|track| track.role = Role::Continuing(closed));
        true
    }

    /// Passes on a claim that a game-engine client took with its `Hello`.
    fn give_back(&mut self, mut claim: Claim, taken_at: u64) {
        let is_later =
            |track: &&mut Track| track.peer == claim.asker.peer && track.spoke_at > taken_at;
        let mut later: Vec<_> = self.tracks.values_mut().filter(is_later).collect();
        later.sort_by_key(|track| track.spoke_at);
        for track in later {
            match &mut track.role {
                Role::Unclaimed => return track.role = Role::Claiming(claim),
                // This one may have been owed the claim, and have taken another's.
                Role::Claiming(other) if other.vehicle != claim.vehicle => {
                    (other.vehicle, claim.vehicle) = (None, None)
                }
                _ => {}
            }
        }
        self.claims.push_front(claim);
    }
}

/// The vehicle, if all agree on one.
fn only(mut vehicles: impl Iterator<Item = Option<VehicleKey>>) -> Option<VehicleKey> {
    let first = vehicles.next()?;
    first.filter(|_| vehicles.all(|other| other == first))
}

#[cfg(test)]
mod tests;
