//! The open sockets, and what each one's client expects.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use tcom_protocol::{Dialect, Direction, Frame, Origin, ProtocolVersion, Table, Tap, Traffic};

use crate::backlog::{Backlog, hoarder};
use crate::intake::Received;
use crate::outbox::Outgoing;
use crate::socket::{Socket, SocketId};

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
    pub vehicle: Option<Arc<str>>,
}

impl Client {
    pub fn new(socket: Socket, peer: IpAddr, port: u16, origin: Origin) -> Self {
        Self {
            socket,
            peer,
            port,
            origin,
            has_ended: false,
            dialect: None,
            vehicle: None,
        }
    }
}

pub struct Clients {
    open: BTreeMap<SocketId, Client>,
    /// What closed sockets have yet to deliver.
    closing: Vec<Arc<Backlog>>,
    /// The dialect that each port heard last. A client that redials says no `Hello`.
    last_dialects: BTreeMap<Origin, Dialect>,
    insisted: Option<ProtocolVersion>,
    pub taps: Vec<Box<dyn Tap>>,
    /// What the taps are told of the backend's frames.
    pub world_frame: Option<u64>,
}

impl Clients {
    pub fn new(insisted: Option<ProtocolVersion>) -> Self {
        Self {
            open: BTreeMap::new(),
            closing: Vec::new(),
            last_dialects: BTreeMap::new(),
            insisted,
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

    pub fn close(&mut self, id: SocketId) {
        self.closing.retain(|backlog| !backlog.is_small());
        let backlog = self.remove(id).map(|client| client.socket.backlog);
        self.closing
            .extend(backlog.filter(|backlog| !backlog.is_small()));
    }

    fn remove(&mut self, id: SocketId) -> Option<Client> {
        let client = self.open.remove(&id)?;
        self.taps
            .iter_mut()
            .filter(|_| client.dialect.is_some())
            .for_each(|tap| tap.closed(id.0));
        Some(client)
    }

    /// Back to the start: no socket, and no reply that is still on its way.
    pub fn reset(&mut self) {
        while let Some(client) = self
            .open
            .keys()
            .next()
            .copied()
            .and_then(|id| self.remove(id))
        {
            client.socket.backlog.abandon();
        }
        self.closing.drain(..).for_each(|backlog| backlog.abandon());
        self.last_dialects.clear();
        self.taps.iter_mut().for_each(|tap| tap.reset());
    }

    pub fn close_port(&mut self, origin: Origin) {
        self.close_where(|client| client.origin == origin);
        self.last_dialects.remove(&origin);
    }

    pub fn close_all(&mut self) {
        self.close_where(|_| true);
        self.last_dialects.retain(|origin, _| *origin == Origin::Ge);
    }

    fn close_where(&mut self, is_meant: impl Fn(&Client) -> bool) {
        let meant: Vec<_> = self
            .open
            .iter()
            .filter(|(_, client)| is_meant(client))
            .map(|(id, _)| *id)
            .collect();
        meant.into_iter().for_each(|id| self.close(id));
    }

    /// How many others use a game-engine port. A probe that sent nothing does not count.
    pub fn others_at_ge(&self, own: SocketId) -> usize {
        let is_active = |client: &Client| {
            client.origin == Origin::Ge && client.dialect.is_some() && !client.has_ended
        };
        self.open
            .iter()
            .filter(|(id, client)| **id != own && is_active(client))
            .count()
    }

    /// Shows a request to the taps, and gives the dialect in which to answer it, which it may
    /// change.
    pub fn hear(
        &mut self,
        id: SocketId,
        origin: Origin,
        vehicle: Option<&Arc<str>>,
        received: &Received,
    ) -> Dialect {
        let Some(client) = self.open.get_mut(&id) else {
            return Dialect::default();
        };
        let Received { frame, request, .. } = received;
        let inherited = || {
            [origin, Origin::Ge]
                .iter()
                .find_map(|port| self.last_dialects.get(port))
                .copied()
        };
        let dialect = client.dialect.or_else(inherited).unwrap_or_default().after(
            request,
            frame.framing,
            self.insisted,
        );
        (client.dialect, client.vehicle) = (Some(dialect), vehicle.cloned());
        self.last_dialects.insert(origin, dialect);
        self.show(id, Direction::Request, frame, &request.0);
        dialect
    }

    /// A client that has stopped reading is dropped, and it may be another one.
    pub fn send(&mut self, id: SocketId, outgoing: Outgoing) {
        let Some(Client { socket, .. }) = self.open.get(&id) else {
            return;
        };
        match socket.send(outgoing) {
            Err(_) => self.drop_deaf(id),
            Ok(()) if !socket.backlog.is_small() => self.drop_hoarders(),
            Ok(()) => {}
        }
    }

    fn drop_hoarders(&mut self) {
        loop {
            let open = self
                .open
                .iter()
                .map(|(id, client)| (Some(*id), &*client.socket.backlog));
            match hoarder(open.chain(self.closing.iter().map(|backlog| (None, &**backlog)))) {
                Some((Some(id), _)) => self.drop_deaf(id),
                Some((None, backlog)) => {
                    tracing::warn!(
                        "dropping the last replies of a connection that does not read them"
                    );
                    backlog.abandon();
                }
                None => return,
            }
        }
    }

    fn drop_deaf(&mut self, id: SocketId) {
        if let Some(client) = self.remove(id) {
            tracing::warn!(
                "closing a connection from {} that does not read its replies",
                client.peer
            );
            client.socket.backlog.abandon();
        }
    }

    pub fn show(&mut self, id: SocketId, direction: Direction, frame: &Frame, message: &Table) {
        let Some(Client { vehicle, .. }) = self.open.get(&id) else {
            return;
        };
        let traffic = Traffic {
            socket: id.0,
            vehicle: vehicle.as_ref(),
            direction,
            frame,
            message,
            world_frame: self.world_frame,
        };
        self.taps.iter_mut().for_each(|tap| tap.see(traffic));
    }
}
