//! The one channel through which everything reaches the server task.

use std::net::IpAddr;

use backend_api::Origin;
use server_core::Event;
use tokio::net::TcpStream;
use tokio::sync::mpsc;

/// A message to the server task from a listener, a socket's task or a `ServerHandle`.
pub enum InboxEvent {
    /// A listener has accepted a connection.
    Accepted {
        stream: TcpStream,
        peer_ip: IpAddr,
        server_port: u16,
        origin: Origin,
    },
    /// An event that goes to the core as it is.
    Core(Event),
}

/// The sending end of the server task's inbox.
pub type InboxSender = mpsc::UnboundedSender<InboxEvent>;
