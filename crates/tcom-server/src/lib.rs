//! Listeners and the clock in front of a [`Backend`]. It knows no physics.
//!
//! Each socket has a task that reads and writes it. One more task, the engine, owns the backend and all else.

mod clients;
mod clock;
mod effects;
mod engine;
mod listener;
mod notices;
mod options;
mod queue;
mod shared_port;
mod socket;
mod vehicle_ports;

use std::net::SocketAddr;

use tcom_protocol::{Backend, Origin};
use tokio::sync::mpsc;

use engine::Engine;
pub use listener::{BindError, bind};
pub use notices::{NoticeReport, Notices};
pub use options::{ClockMode, OnQuit, Options, VehiclePortMode};

/// A server whose game-engine ports accept connections.
pub struct Server {
    engine: Engine,
    listeners: Vec<listener::Listener>,
}

impl Server {
    /// Opens the game-engine ports. It must be called inside a tokio runtime.
    pub fn bind(options: Options, backend: Box<dyn Backend>, notices: Notices) -> Result<Self, BindError> {
        let (events, inbox) = mpsc::unbounded_channel();
        let open = |port: &u16| listener::Listener::open((options.host, *port).into(), Origin::Ge, events.clone());
        let listeners = options.ports.iter().map(open).collect::<Result<_, _>>()?;
        Ok(Self { engine: Engine::new(options, backend, notices, events, inbox), listeners })
    }

    /// The addresses of the game-engine ports, in the order of [`Options::ports`].
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(listener::Listener::address).collect()
    }

    /// Serves until it is dropped or, under [`OnQuit::Exit`], until a client quits.
    ///
    /// The order of requests across sockets holds only on a runtime with one thread.
    pub async fn run(mut self) {
        self.engine.run().await;
        drop(self.listeners);
        self.engine.finish().await;
    }
}
