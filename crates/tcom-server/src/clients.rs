//! The open client sockets, the dialect of each, and the taps that see their traffic.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use tcom_protocol::{Dialect, Direction, Frame, Origin, ProtocolVersion, Table, Tap, Traffic};

use crate::backlog::{Backlog, Overflow, slowest_consumer};
use crate::reader::ReceivedFrame;
use crate::socket::{Socket, SocketId};
use crate::writer::Outgoing;

/// Identifies the connection on which a request came.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    pub socket: SocketId,
    /// The client's address.
    pub ip: IpAddr,
    /// The server's port to which the client has connected.
    pub server_port: u16,
}

/// One open connection from a client.
pub struct Client {
    socket: Socket,
    pub peer: Peer,
    /// The port that the socket is for. On a shared port, this is where its latest request went.
    pub origin: Origin,
    /// Whether the client has closed its end. Some of its requests may still be unserved.
    pub has_ended: bool,
    /// The dialect that the client expects, or `None` until it sends a request.
    dialect: Option<Dialect>,
    /// The vehicle that the client's latest request was for, if any.
    pub vehicle_name: Option<Arc<str>>,
}

impl Client {
    pub fn new(socket: Socket, peer: Peer, origin: Origin) -> Self {
        Self {
            socket,
            peer,
            origin,
            has_ended: false,
            dialect: None,
            vehicle_name: None,
        }
    }

    fn has_sent_request(&self) -> bool {
        self.dialect.is_some()
    }
}

/// All open connections from clients.
pub struct Clients {
    open: BTreeMap<SocketId, Client>,
    /// The large backlogs of closed sockets, which still count towards the limit for all backlogs.
    closing_backlogs: Vec<Arc<Backlog>>,
    /// The dialect that was last used on each port. A new socket inherits it, because BeamNGpy
    /// reconnects without a `Hello` (beamngpy/connection/prefixed_length_socket.py).
    last_dialects: BTreeMap<Origin, Dialect>,
    /// The protocol version to use in place of each client's own.
    forced_version: Option<ProtocolVersion>,
    pub taps: Vec<Box<dyn Tap>>,
    /// The number of simulation frames that have run, for the taps. `None` without a simulation.
    pub world_frame: Option<u64>,
}

impl Clients {
    pub fn new(forced_version: Option<ProtocolVersion>) -> Self {
        Self {
            open: BTreeMap::new(),
            closing_backlogs: Vec::new(),
            last_dialects: BTreeMap::new(),
            forced_version,
            taps: Vec::new(),
            world_frame: None,
        }
    }

    pub fn insert(&mut self, id: SocketId, client: Client) {
        self.open.insert(id, client);
    }

    pub fn get(&self, id: SocketId) -> Option<&Client> {
        self.open.get(&id)
    }

    pub fn get_mut(&mut self, id: SocketId) -> Option<&mut Client> {
        self.open.get_mut(&id)
    }

    /// Closes a socket after the replies that are queued for it.
    pub fn close(&mut self, id: SocketId) {
        self.closing_backlogs.retain(|backlog| !backlog.is_small());
        if let Some(client) = self.remove(id)
            && !client.socket.backlog.is_small()
        {
            self.closing_backlogs.push(client.socket.backlog);
        }
    }

    /// Removes a client, and tells the taps if they have seen any of its traffic.
    fn remove(&mut self, id: SocketId) -> Option<Client> {
        let client = self.open.remove(&id)?;
        if client.has_sent_request() {
            for tap in &mut self.taps {
                tap.on_close(id.0);
            }
        }
        Some(client)
    }

    /// Closes all sockets, discards their unsent replies, and forgets all dialects.
    pub fn reset(&mut self) {
        for id in self.find_sockets(|_| true) {
            if let Some(client) = self.remove(id) {
                client.socket.backlog.abandon();
            }
        }
        for backlog in self.closing_backlogs.drain(..) {
            backlog.abandon();
        }
        self.last_dialects.clear();
        for tap in &mut self.taps {
            tap.on_reset();
        }
    }

    /// Closes all sockets of one port, and forgets that port's dialect.
    pub fn close_port(&mut self, origin: Origin) {
        for id in self.find_sockets(|client| client.origin == origin) {
            self.close(id);
        }
        self.last_dialects.remove(&origin);
    }

    /// Closes all sockets after their queued replies, and forgets the dialects of vehicle ports.
    pub fn close_all(&mut self) {
        for id in self.find_sockets(|_| true) {
            self.close(id);
        }
        self.last_dialects.retain(|origin, _| *origin == Origin::Ge);
    }

    fn find_sockets(&self, predicate: impl Fn(&Client) -> bool) -> Vec<SocketId> {
        self.open
            .iter()
            .filter(|(_, client)| predicate(client))
            .map(|(id, _)| *id)
            .collect()
    }

    /// Whether no client other than `socket` uses a game-engine port. A connection that has sent
    /// nothing, such as a port probe, does not count.
    pub fn is_only_ge_client(&self, socket: SocketId) -> bool {
        let uses_ge_port = |client: &Client| {
            client.origin == Origin::Ge && client.has_sent_request() && !client.has_ended
        };
        self.open
            .iter()
            .all(|(id, client)| *id == socket || !uses_ge_port(client))
    }

    /// Updates a client's dialect from a request, and shows the request to the taps. Returns the
    /// dialect in which to answer.
    pub fn on_request(
        &mut self,
        id: SocketId,
        origin: Origin,
        vehicle_name: Option<&Arc<str>>,
        received: &ReceivedFrame,
    ) -> Dialect {
        let Some(client) = self.open.get_mut(&id) else {
            return Dialect::default();
        };
        let ReceivedFrame { frame, request, .. } = received;
        let previous_dialect = client
            .dialect
            .or_else(|| self.last_dialects.get(&origin).copied())
            .or_else(|| self.last_dialects.get(&Origin::Ge).copied())
            .unwrap_or_default();
        let dialect = previous_dialect.after(request, frame.framing, self.forced_version);

        client.dialect = Some(dialect);
        client.vehicle_name = vehicle_name.cloned();
        self.last_dialects.insert(origin, dialect);
        self.notify_taps(id, Direction::Request, frame, &request.0);
        dialect
    }

    /// Queues bytes for a client. If that exceeds a limit on unread replies, a client that has
    /// stopped reading is dropped, which may be a different client.
    pub fn send(&mut self, id: SocketId, outgoing: Outgoing) {
        let Some(Client { socket, .. }) = self.open.get(&id) else {
            return;
        };
        if let Err(Overflow) = socket.send(outgoing) {
            self.drop_slow_client(id);
        } else if !socket.backlog.is_small() {
            self.enforce_total_backlog_limit();
        }
    }

    /// Discards the backlogs that have stalled longest, until the rest are within their limit.
    fn enforce_total_backlog_limit(&mut self) {
        loop {
            let open = self
                .open
                .iter()
                .map(|(id, client)| (Some(*id), &*client.socket.backlog));
            let closing = self
                .closing_backlogs
                .iter()
                .map(|backlog| (None, &**backlog));
            let Some((open_socket, backlog)) = slowest_consumer(open.chain(closing)) else {
                return;
            };
            if let Some(id) = open_socket {
                self.drop_slow_client(id);
            } else {
                tracing::warn!("dropping the last replies of a connection that does not read them");
                backlog.abandon();
            }
        }
    }

    /// Closes a socket at once, and discards its unsent replies.
    fn drop_slow_client(&mut self, id: SocketId) {
        if let Some(client) = self.remove(id) {
            tracing::warn!(
                "closing a connection from {} that does not read its replies",
                client.peer.ip
            );
            client.socket.backlog.abandon();
        }
    }

    /// Shows a message to every tap, unless its socket has been closed.
    pub fn notify_taps(
        &mut self,
        id: SocketId,
        direction: Direction,
        frame: &Frame,
        message: &Table,
    ) {
        let Some(client) = self.open.get(&id) else {
            return;
        };
        let traffic = Traffic {
            socket: id.0,
            vehicle: client.vehicle_name.as_ref(),
            direction,
            frame,
            message,
            world_frame: self.world_frame,
        };
        for tap in &mut self.taps {
            tap.on_message(traffic);
        }
    }
}
