//! The open connections, and what the client of each one expects.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use backend_api::Origin;
use tcom_protocol::{Dialect, Frame, ProtocolVersion, Request, Table, Tap, Traffic};

use super::Peer;
use crate::event::{Outgoing, Output, ReceivedFrame, SocketId};

/// One open connection.
pub(crate) struct Client {
    pub peer: Peer,
    /// The owner of the port. On a shared port, this is where the client's latest request went.
    pub origin: Origin,
    /// Whether the client has closed its end.
    pub has_ended: bool,
    /// The client's dialect, which is `None` until a request of it has been admitted.
    dialect: Option<Dialect>,
    /// The name of the vehicle that owns the port.
    pub vehicle: Option<Arc<str>>,
}

impl Client {
    pub fn new(peer: Peer, origin: Origin) -> Self {
        Self {
            peer,
            origin,
            has_ended: false,
            dialect: None,
            vehicle: None,
        }
    }
}

/// All open connections.
pub(crate) struct Clients {
    open: BTreeMap<SocketId, Client>,
    /// The dialect last used on each port. A client that redials sends no `Hello`.
    last_dialects: BTreeMap<Origin, Dialect>,
    /// The version of `--protocol`.
    forced_version: Option<ProtocolVersion>,
    pub taps: Vec<Box<dyn Tap>>,
    /// The number of frames that a simulation has run, which the taps are told.
    pub world_frame: Option<u64>,
    /// The outputs that the core's owner has yet to poll.
    pub outputs: VecDeque<Output>,
}

impl Clients {
    pub fn new(forced_version: Option<ProtocolVersion>) -> Self {
        Self {
            open: BTreeMap::new(),
            last_dialects: BTreeMap::new(),
            forced_version,
            taps: Vec::new(),
            world_frame: None,
            outputs: VecDeque::new(),
        }
    }

    pub fn insert(&mut self, client: Client) {
        self.open.insert(client.peer.socket, client);
    }

    pub fn get(&self, socket: SocketId) -> Option<&Client> {
        self.open.get(&socket)
    }

    pub fn get_mut(&mut self, socket: SocketId) -> Option<&mut Client> {
        self.open.get_mut(&socket)
    }

    /// Sends to a socket, unless it has been closed.
    pub fn send(&mut self, socket: SocketId, outgoing: Outgoing) {
        if self.open.contains_key(&socket) {
            self.outputs.push_back(Output::Send(socket, outgoing));
        }
    }

    /// Closes a socket, after what has been sent to it.
    pub fn close(&mut self, socket: SocketId) {
        if self.open.contains_key(&socket) {
            self.forget(socket);
            self.outputs.push_back(Output::Close(socket));
        }
    }

    /// Takes a socket off the list, and tells the taps if they have seen it.
    pub fn forget(&mut self, socket: SocketId) {
        if let Some(client) = self.open.remove(&socket)
            && client.dialect.is_some()
        {
            for tap in &mut self.taps {
                tap.on_close(socket.0);
            }
        }
    }

    /// Closes all sockets of one port.
    pub fn close_port(&mut self, origin: Origin) {
        for socket in self.sockets_where(|client| client.origin == origin) {
            self.close(socket);
        }
        self.last_dialects.remove(&origin);
    }

    pub fn close_all(&mut self) {
        for socket in self.sockets_where(|_| true) {
            self.close(socket);
        }
        self.last_dialects.retain(|origin, _| *origin == Origin::Ge);
    }

    /// Drops every socket, together with the replies that are still on their way.
    pub fn reset(&mut self) {
        for socket in self.sockets_where(|_| true) {
            self.forget(socket);
        }
        self.outputs.push_back(Output::AbortAll);
        self.last_dialects.clear();
        for tap in &mut self.taps {
            tap.on_reset();
        }
    }

    fn sockets_where(&self, is_wanted: impl Fn(&Client) -> bool) -> Vec<SocketId> {
        let wanted = self.open.values().filter(|client| is_wanted(client));
        wanted.map(|client| client.peer.socket).collect()
    }

    /// Whether no other client uses a game-engine port. A probe that sent nothing does not count.
    pub fn is_alone_at_ge(&self, own: SocketId) -> bool {
        !self.open.values().any(|client| {
            client.peer.socket != own
                && client.origin == Origin::Ge
                && client.dialect.is_some()
                && !client.has_ended
        })
    }

    /// Shows a request to the taps, and returns the dialect in which to answer it.
    pub fn on_request(
        &mut self,
        socket: SocketId,
        origin: Origin,
        vehicle: Option<&Arc<str>>,
        received: &ReceivedFrame,
    ) -> Dialect {
        let Some(client) = self.open.get_mut(&socket) else {
            return Dialect::default();
        };
        let inherited = || {
            let of_port = self.last_dialects.get(&origin);
            of_port.or(self.last_dialects.get(&Origin::Ge)).copied()
        };
        let before = client.dialect.or_else(inherited).unwrap_or_default();
        let dialect = before.after(
            &received.request,
            received.frame.framing,
            self.forced_version,
        );
        client.dialect = Some(dialect);
        client.vehicle = vehicle.cloned();
        self.last_dialects.insert(origin, dialect);

        self.show_to_taps(
            socket,
            &received.frame,
            received.request.table(),
            Some(&received.request),
        );
        dialect
    }

    /// Shows a message to every tap, unless its socket has been closed. A reply has no `request`.
    pub fn show_to_taps(
        &mut self,
        socket: SocketId,
        frame: &Frame,
        message: &Table,
        request: Option<&Request>,
    ) {
        let Some(client) = self.open.get(&socket) else {
            return;
        };
        let traffic = Traffic {
            socket: socket.0,
            vehicle: client.vehicle.as_ref(),
            request,
            frame,
            message,
            world_frame: self.world_frame,
        };
        for tap in &mut self.taps {
            tap.on_message(traffic);
        }
    }
}
