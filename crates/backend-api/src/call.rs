//! A request together with the port and the party that it has come from.

use tcom_protocol::messages::Port;
use tcom_protocol::{Dialect, Request};

/// A backend's own number for a vehicle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VehicleKey(pub u32);

/// The port on which a request arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A game-engine port.
    Ge,
    /// The port of the given vehicle.
    Vehicle(VehicleKey),
}

impl Origin {
    /// The kind of this port.
    pub fn port(self) -> Port {
        match self {
            Self::Ge => Port::Ge,
            Self::Vehicle(_) => Port::Vehicle,
        }
    }
}

/// The party that has made a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// A client, on the socket of the given number. Requests of the HTTP API and of rules have 0.
    Socket(u64),
    /// Code in this process that stands in for a client, such as the `play` command. No client
    /// reads the shared memory that its requests name.
    Local,
    /// The game itself, which plays a capture in the background because Lua has asked it to.
    Game,
}

/// A request, with what is known of its sender.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// The request.
    pub request: &'a Request,
    /// The port on which the request arrived.
    pub origin: Origin,
    /// The party that has made the request.
    pub sender: Sender,
    /// The forms on the wire that the sender expects.
    pub dialect: &'a Dialect,
}
