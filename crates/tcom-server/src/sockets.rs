//! The clients' sockets, and the limit on what all of them together may leave unread.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use server_core::{Outgoing, SocketId};

use crate::backlog::{Backlog, Overflow, slowest_consumer};
use crate::socket::Socket;

struct OpenSocket {
    socket: Socket,
    peer_ip: IpAddr,
}

#[derive(Default)]
pub struct ClientSockets {
    open: BTreeMap<SocketId, OpenSocket>,
    /// The large backlogs that closed sockets have yet to deliver.
    closing_backlogs: Vec<Arc<Backlog>>,
}

impl ClientSockets {
    pub fn insert(&mut self, id: SocketId, socket: Socket, peer_ip: IpAddr) {
        self.open.insert(id, OpenSocket { socket, peer_ip });
    }

    /// Closes a socket, after the frames that have been queued for it.
    pub fn close(&mut self, id: SocketId) {
        self.closing_backlogs.retain(|backlog| !backlog.is_small());
        if let Some(OpenSocket { socket, .. }) = self.open.remove(&id)
            && !socket.backlog.is_small()
        {
            self.closing_backlogs.push(socket.backlog);
        }
    }

    /// Closes every socket at once, and discards all unsent replies.
    pub fn abort_all(&mut self) {
        for open in std::mem::take(&mut self.open).into_values() {
            open.socket.backlog.abandon();
        }
        for backlog in self.closing_backlogs.drain(..) {
            backlog.abandon();
        }
    }

    /// Queues bytes for a socket. Returns the sockets that were dropped because their clients have
    /// stopped reading, which may be other ones.
    pub fn send(&mut self, id: SocketId, outgoing: Outgoing) -> Vec<SocketId> {
        let Some(OpenSocket { socket, .. }) = self.open.get(&id) else {
            return Vec::new();
        };
        if let Err(Overflow) = socket.send(outgoing) {
            self.drop_slow_client(id);
            return vec![id];
        }
        if socket.backlog.is_small() {
            return Vec::new();
        }
        self.enforce_total_backlog_limit()
    }

    /// Discards the backlogs that have stalled longest, until the rest are within their limit.
    fn enforce_total_backlog_limit(&mut self) -> Vec<SocketId> {
        let mut dropped = Vec::new();
        loop {
            let open = self
                .open
                .iter()
                .map(|(id, open)| (Some(*id), &*open.socket.backlog));
            let closing = self
                .closing_backlogs
                .iter()
                .map(|backlog| (None, &**backlog));
            let Some((open_socket, backlog)) = slowest_consumer(open.chain(closing)) else {
                return dropped;
            };
            if let Some(id) = open_socket {
                self.drop_slow_client(id);
                dropped.push(id);
            } else {
                tracing::warn!("dropping the last replies of a connection that does not read them");
                backlog.abandon();
            }
        }
    }

    /// Closes a socket at once, and discards its unsent replies.
    fn drop_slow_client(&mut self, id: SocketId) {
        if let Some(OpenSocket { socket, peer_ip }) = self.open.remove(&id) {
            tracing::warn!("closing a connection from {peer_ip} that does not read its replies");
            socket.backlog.abandon();
        }
    }
}
