//! Works out which vehicle a socket belongs to, when vehicles share the game-engine port.
//!
//! No request names the vehicle that it is for, so the vehicle is inferred in one of two ways:
//!
//! - Each `StartVehicleConnection` leaves a *claim* ([`SharedPort::add_claim`]), which the next new
//!   socket from the same host takes.
//! - BeamNGpy counts `_id` up from 0, and goes on counting when it reconnects
//!   (beamngpy/connection/connection.py). A socket whose first `_id` continues the count of an
//!   older socket therefore replaces that socket. If several older sockets fit, the new socket
//!   replaces the one that has just closed.
//!
//! If more than one vehicle remains possible, the client gets an error rather than a guess.
//!
//! The network calls [`SharedPort::on_open`], [`SharedPort::route`] and [`SharedPort::on_close`] as
//! events arrive, and [`SharedPort::resolve_reconnections`] whenever it has emptied its inbox.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use backend_api::{Origin, VehicleKey};
use tcom_protocol::messages::Port;
use tcom_protocol::{Failure, Request, Value};

use super::Peer;
use crate::event::SocketId;

/// How long a claim waits for its socket. BeamNGpy connects at once, and gives up within this time
/// (beamngpy/connection/connection.py).
const CLAIM_TIMEOUT: Duration = Duration::from_secs(10);
/// Maximum number of claims, and also of closed sockets, that are remembered.
const MAX_REMEMBERED: usize = 8192;

const UNANNOUNCED_ERROR: &str = "This socket belongs to no vehicle. Under --vehicle-ports shared, \
    a vehicle's socket must follow its StartVehicleConnection, or continue the _id of its earlier \
    socket.";
const AMBIGUOUS_ERROR: &str = "It is ambiguous which vehicle this socket belongs to, since several \
    share one port. Disconnect the vehicle and connect it again, one at a time, or start the mock \
    with --vehicle-ports A-B.";

/// A `StartVehicleConnection` whose socket has not come yet.
#[derive(Debug, Clone)]
struct Claim {
    /// The claimed vehicle. Becomes `None` once a socket has come that may or may not have been for
    /// this claim.
    vehicle: Option<VehicleKey>,
    /// The sender of the `StartVehicleConnection`.
    peer: Peer,
    made_at: Instant,
}

/// An older socket that a reconnected socket may replace.
#[derive(Debug, Clone, Copy)]
struct Predecessor {
    socket: SocketId,
    /// The older socket's vehicle, if that is known.
    vehicle: Option<VehicleKey>,
}

/// The state of the inference for one socket.
#[derive(Debug, Clone)]
enum SocketRole {
    /// The socket has sent nothing.
    New,
    /// The socket has sent only `Hello`, and nothing ties it to a vehicle.
    Unclaimed,
    /// The socket has sent only `Hello`, and has taken this claim. The socket may yet turn out to
    /// be a second game-engine client.
    Claiming(Claim),
    /// The socket has sent only `Hello`, and replaces one of these older sockets.
    Reconnecting(Vec<Predecessor>),
    /// The socket may belong to any of several vehicles.
    Ambiguous,
    /// The socket belongs to this vehicle.
    Vehicle(VehicleKey),
    /// The socket belongs to a game-engine client.
    Ge,
}

impl SocketRole {
    fn may_be_vehicle(&self) -> bool {
        !matches!(self, Self::New | Self::Unclaimed | Self::Ge)
    }
}

/// The facts that are known about one socket.
///
/// The `_seq` fields hold values of [`SharedPort::request_count`], which orders events without a
/// clock.
#[derive(Debug)]
struct SocketRecord {
    peer_ip: IpAddr,
    role: SocketRole,
    /// The `_id` of the socket's latest request.
    last_id: Option<f64>,
    opened_seq: u64,
    /// When the socket got its first role from [`SharedPort::identify`].
    identified_seq: u64,
    /// `None` while the socket is open.
    closed_seq: Option<u64>,
}

impl SocketRecord {
    /// Returns the socket's vehicle, if only one is possible.
    fn vehicle(&self) -> Option<VehicleKey> {
        match &self.role {
            SocketRole::Claiming(claim) => claim.vehicle,
            SocketRole::Reconnecting(predecessors) => {
                unique_vehicle(predecessors.iter().map(|predecessor| predecessor.vehicle))
            }
            SocketRole::Vehicle(vehicle) => Some(*vehicle),
            SocketRole::New | SocketRole::Unclaimed | SocketRole::Ambiguous | SocketRole::Ge => {
                None
            }
        }
    }

    fn is_open(&self) -> bool {
        self.closed_seq.is_none()
    }
}

/// Routes the requests on a port that the game engine and all vehicles share.
#[derive(Debug, Default)]
pub struct SharedPort {
    /// The claims that no socket has taken, oldest first.
    claims: VecDeque<Claim>,
    /// The open sockets, and the closed ones that a new socket may still replace.
    sockets: BTreeMap<SocketId, SocketRecord>,
    /// The closed sockets in the order of their closing, so that the oldest can be forgotten.
    closed_sockets: VecDeque<SocketId>,
    /// The `Reconnecting` sockets that wait for one of their predecessors to close.
    unresolved: Vec<SocketId>,
    /// The number of requests on all sockets so far.
    request_count: u64,
    /// Whether the server has ever closed a vehicle's socket. The client of such a socket may come
    /// back at any time, with any `_id`.
    has_closed_vehicle_socket: bool,
}

impl SharedPort {
    /// Notes that `peer` has asked for a vehicle's port, and is about to connect to it.
    pub fn add_claim(&mut self, vehicle: VehicleKey, peer: Peer, now: Instant) {
        let is_repeated =
            |claim: &Claim| claim.vehicle == Some(vehicle) && claim.peer.socket == peer.socket;
        self.claims.retain(|claim| !is_repeated(claim));
        if self.claims.len() == MAX_REMEMBERED {
            self.claims.pop_front();
        }
        self.claims.push_back(Claim {
            vehicle: Some(vehicle),
            peer,
            made_at: now,
        });
    }

    /// Forgets the claims and the sockets of a vehicle whose port the server closes.
    pub fn remove_vehicle(&mut self, vehicle: VehicleKey) {
        self.claims.retain(|claim| claim.vehicle != Some(vehicle));
        let removed = self
            .sockets
            .extract_if(.., |_, record| record.vehicle() == Some(vehicle));
        for (_, record) in removed {
            if record.is_open() {
                self.has_closed_vehicle_socket = true;
            }
        }
    }

    /// Forgets all claims and sockets, because the server closes all sockets and removes all
    /// vehicles.
    pub fn clear(&mut self) {
        let has_open_vehicle_socket = self
            .sockets
            .values()
            .any(|record| record.role.may_be_vehicle() && record.is_open());
        *self = Self {
            has_closed_vehicle_socket: self.has_closed_vehicle_socket || has_open_vehicle_socket,
            ..Self::default()
        };
    }

    pub fn on_open(&mut self, socket: SocketId, peer_ip: IpAddr) {
        let record = SocketRecord {
            peer_ip,
            role: SocketRole::New,
            last_id: None,
            opened_seq: self.request_count,
            identified_seq: 0,
            closed_seq: None,
        };
        self.sockets.insert(socket, record);
    }

    /// Notes that a socket has ended. A vehicle's socket is remembered, since its client may
    /// reconnect. A second call for the same socket does nothing.
    pub fn on_close(&mut self, socket: SocketId) {
        let Some(record) = self.sockets.get_mut(&socket) else {
            return;
        };
        if !record.is_open() {
            return;
        }
        record.closed_seq = Some(self.request_count);
        self.unresolved.retain(|other| *other != socket);
        if !record.role.may_be_vehicle() {
            self.sockets.remove(&socket);
            return;
        }

        self.closed_sockets.push_back(socket);
        if self.closed_sockets.len() > MAX_REMEMBERED
            && let Some(oldest) = self.closed_sockets.pop_front()
        {
            self.sockets.remove(&oldest);
        }
    }

    /// Returns the port that a request is for. Fails if the request is for a vehicle, and the
    /// socket's vehicle cannot be determined.
    pub fn route(
        &mut self,
        socket: SocketId,
        request: &Request,
        now: Instant,
    ) -> Result<Origin, Failure> {
        let port = request.intended_port();
        let id = request.id().and_then(Value::as_number);

        let is_new = |record: &SocketRecord| matches!(record.role, SocketRole::New);
        if port != Port::Ge && self.sockets.get(&socket).is_some_and(is_new) {
            self.identify(socket, id, now);
            // A client reconnects without `Hello` only after its socket has broken
            // (beamngpy/connection/prefixed_length_socket.py). That may have been some requests
            // ago, so any closed predecessor will do if none has closed just now.
            if port == Port::Vehicle && !self.has_closed_vehicle_socket {
                let is_resolved = self.resolve_reconnection(socket);
                if !is_resolved && let Some(record) = self.sockets.get_mut(&socket) {
                    record.opened_seq = 0;
                }
            }
        }
        // A `Hello` suits any vehicle, so the decision can wait for a vehicle's request. That gives
        // the old socket time to close.
        if port == Port::Vehicle {
            self.resolve_reconnections();
        }
        self.request_count += 1;

        let Some(record) = self.sockets.get_mut(&socket) else {
            return Ok(Origin::Ge);
        };
        record.last_id = id;
        match record.role {
            SocketRole::Ge => return Ok(Origin::Ge),
            SocketRole::Vehicle(vehicle) => return Ok(Origin::Vehicle(vehicle)),
            _ => {}
        }

        // The first request that suits only one kind of port decides the socket's role.
        match port {
            Port::Both => Ok(record.vehicle().map_or(Origin::Ge, Origin::Vehicle)),
            Port::Vehicle => {
                if let Some(vehicle) = record.vehicle() {
                    record.role = SocketRole::Vehicle(vehicle);
                    Ok(Origin::Vehicle(vehicle))
                } else if matches!(record.role, SocketRole::Unclaimed) {
                    Err(Failure::error(UNANNOUNCED_ERROR))
                } else {
                    record.role = SocketRole::Ambiguous;
                    Err(Failure::error(AMBIGUOUS_ERROR))
                }
            }
            Port::Ge => {
                let identified_seq = record.identified_seq;
                let previous_role = std::mem::replace(&mut record.role, SocketRole::Ge);
                if let SocketRole::Claiming(claim) = previous_role {
                    self.release_claim(claim, identified_seq);
                }
                Ok(Origin::Ge)
            }
        }
    }

    /// Gives a new socket its first role, from the `_id` of its first request.
    fn identify(&mut self, socket: SocketId, id: Option<f64>, now: Instant) {
        let peer_ip = self.sockets[&socket].peer_ip;
        let mut predecessors = self.find_predecessors(peer_ip, id);
        self.claims
            .retain(|claim| now.duration_since(claim.made_at) < CLAIM_TIMEOUT);

        // Ids start at 0, so a socket that continues a count is a reconnection, whatever claims are
        // pending.
        let continues_count = id.is_some() && !predecessors.is_empty();
        let role = if !continues_count && let Some(claim) = self.take_claim(peer_ip) {
            SocketRole::Claiming(claim)
        } else if predecessors.is_empty() {
            SocketRole::Unclaimed
        } else {
            // The new socket may come from a client that the server has cut off, so a matching
            // `_id` proves nothing. An extra predecessor without a vehicle keeps the socket
            // ambiguous until a real predecessor closes.
            if self.has_closed_vehicle_socket {
                predecessors.push(Predecessor {
                    socket,
                    vehicle: None,
                });
            }
            self.unresolved.push(socket);
            SocketRole::Reconnecting(predecessors)
        };

        if let Some(record) = self.sockets.get_mut(&socket) {
            record.role = role;
            record.identified_seq = self.request_count;
        }
    }

    /// Returns the vehicle sockets from `peer_ip` whose last `_id` was the one before `id`.
    fn find_predecessors(&self, peer_ip: IpAddr, id: Option<f64>) -> Vec<Predecessor> {
        let previous_id = id.map(|id| id - 1.0);
        let mut predecessors = Vec::new();
        for (&socket, record) in &self.sockets {
            if record.peer_ip == peer_ip
                && record.last_id == previous_id
                && record.role.may_be_vehicle()
            {
                predecessors.push(Predecessor {
                    socket,
                    vehicle: record.vehicle(),
                });
            }
        }
        predecessors
    }

    /// Removes the oldest claim from `peer_ip`.
    ///
    /// If that host has claims for several vehicles, there is no telling which one the socket is
    /// for. All of the host's claims then lose their vehicle.
    fn take_claim(&mut self, peer_ip: IpAddr) -> Option<Claim> {
        let is_from_host = |claim: &Claim| claim.peer.ip == peer_ip;
        let oldest_index = self.claims.iter().position(is_from_host)?;

        let host_claims = self.claims.iter().filter(|claim| is_from_host(claim));
        let vehicle = unique_vehicle(host_claims.map(|claim| claim.vehicle));
        for claim in &mut self.claims {
            if is_from_host(claim) {
                claim.vehicle = vehicle;
            }
        }
        self.claims.remove(oldest_index)
    }

    /// Resolves each reconnection whose old socket has closed by now.
    ///
    /// Must be called before any reply leaves, because a client that has its reply may close
    /// further sockets.
    pub fn resolve_reconnections(&mut self) {
        let mut unresolved = std::mem::take(&mut self.unresolved);
        unresolved.retain(|socket| !self.resolve_reconnection(*socket));
        self.unresolved = unresolved;
    }

    /// Narrows a socket's predecessors to those that closed at about the time it opened, or later.
    /// Returns false if the socket still has to wait for one of them to close.
    fn resolve_reconnection(&mut self, socket: SocketId) -> bool {
        let Some(record) = self.sockets.get(&socket) else {
            return true;
        };
        let SocketRole::Reconnecting(predecessors) = &record.role else {
            return true;
        };

        let mut just_closed = Vec::new();
        for predecessor in predecessors {
            if let Some(old_record) = self.sockets.get(&predecessor.socket)
                && let Some(closed_seq) = old_record.closed_seq
                && closed_seq >= record.opened_seq
            {
                just_closed.push(*predecessor);
            }
        }
        if just_closed.is_empty() {
            return false;
        }

        // A socket that has certainly been replaced cannot be replaced a second time.
        if let [replaced] = just_closed[..] {
            self.sockets.remove(&replaced.socket);
        }
        self.unresolved.retain(|other| *other != socket);
        if let Some(record) = self.sockets.get_mut(&socket) {
            record.role = SocketRole::Reconnecting(just_closed);
        }
        true
    }

    /// Passes on a claim that a game-engine client took with its `Hello` at `taken_seq`. The claim
    /// goes to the host's next socket that found no claim, or else back into the queue.
    fn release_claim(&mut self, mut claim: Claim, taken_seq: u64) {
        let mut later_sockets: Vec<_> = self
            .sockets
            .values_mut()
            .filter(|record| record.peer_ip == claim.peer.ip && record.identified_seq > taken_seq)
            .collect();
        later_sockets.sort_by_key(|record| record.identified_seq);

        for record in later_sockets {
            match &mut record.role {
                SocketRole::Unclaimed => {
                    record.role = SocketRole::Claiming(claim);
                    return;
                }
                // The released claim may have been meant for this socket, which then took another
                // socket's claim. Neither claim can be trusted.
                SocketRole::Claiming(other) if other.vehicle != claim.vehicle => {
                    other.vehicle = None;
                    claim.vehicle = None;
                }
                _ => {}
            }
        }
        self.claims.push_front(claim);
    }
}

/// Returns the vehicle that all items name, or `None` if they differ or there are none.
fn unique_vehicle(mut vehicles: impl Iterator<Item = Option<VehicleKey>>) -> Option<VehicleKey> {
    let first = vehicles.next()?;
    if vehicles.all(|other| other == first) {
        first
    } else {
        None
    }
}

#[cfg(test)]
mod tests;
