//! The open sockets, and what each one's client expects.

use std::collections::BTreeMap;
use std::net::IpAddr;

use tcom_protocol::{Dialect, Frame, Framing, Origin, ProtocolVersion, Request, Table, msgpack};

use crate::socket::{Overflow, Socket, SocketId};

pub struct Client {
    socket: Socket,
    pub peer: IpAddr,
    /// The server's port.
    pub port: u16,
    /// On a shared port, where its latest request went.
    pub origin: Origin,
    pub has_ended: bool,
    /// `None` until it sends a request.
    dialect: Option<Dialect>,
}

impl Client {
    pub fn new(socket: Socket, peer: IpAddr, port: u16, origin: Origin) -> Self {
        Self { socket, peer, port, origin, has_ended: false, dialect: None }
    }
}

pub struct Clients {
    open: BTreeMap<SocketId, Client>,
    /// The dialect that each port heard last. A client that redials says no `Hello`.
    last_dialects: BTreeMap<Origin, Dialect>,
    insisted: Option<ProtocolVersion>,
}

impl Clients {
    pub fn new(insisted: Option<ProtocolVersion>) -> Self {
        Self { open: BTreeMap::new(), last_dialects: BTreeMap::new(), insisted }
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

    pub fn close(&mut self, id: SocketId) {
        self.open.remove(&id);
    }

    pub fn close_port(&mut self, origin: Origin) {
        self.open.retain(|_, client| client.origin != origin);
        self.last_dialects.remove(&origin);
    }

    pub fn close_all(&mut self) {
        self.open.clear();
        self.last_dialects.retain(|origin, _| *origin == Origin::Ge);
    }

    /// How many others use a game-engine port. A probe that sent nothing does not count.
    pub fn others_at_ge(&self, own: SocketId) -> usize {
        let is_active = |client: &Client| client.origin == Origin::Ge && client.dialect.is_some() && !client.has_ended;
        self.open.iter().filter(|(id, client)| **id != own && is_active(client)).count()
    }

    /// The dialect in which to answer this request, which may change it.
    pub fn hear(&mut self, id: SocketId, origin: Origin, request: &Request, framing: Framing) -> Dialect {
        let Some(client) = self.open.get_mut(&id) else { return Dialect::default() };
        let inherited = || [origin, Origin::Ge].iter().find_map(|port| self.last_dialects.get(port)).copied();
        let dialect = client.dialect.or_else(inherited).unwrap_or_default().after(request, framing, self.insisted);
        client.dialect = Some(dialect);
        self.last_dialects.insert(origin, dialect);
        dialect
    }

    /// Sends a message. The client is dropped if it has stopped reading.
    pub fn send(&mut self, id: SocketId, message: &Table, dialect: &Dialect, framing: Framing) {
        let Some(client) = self.open.get_mut(&id) else { return };
        if let Err(Overflow) = client.socket.send(Frame { framing, payload: msgpack::encode(message, dialect).into() })
        {
            tracing::warn!("closing a connection from {} that does not read its replies", client.peer);
            self.close(id);
        }
    }
}
