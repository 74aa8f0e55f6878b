//! Listeners and the clock in front of a [`Backend`] or a real game. It knows no physics.
//!
//! Each socket has a task that reads and writes it. One more task, the engine, owns the backend and
//! all else.

mod arrivals;
mod backlog;
mod clients;
mod clock;
mod control;
mod delays;
mod effects;
mod engine;
mod exchange;
mod intake;
mod listener;
mod network;
mod notices;
mod options;
mod outbox;
mod proxy;
mod queue;
mod shared_port;
mod socket;
mod steering;
mod vehicle_ports;
mod workshop;

use std::net::SocketAddr;
use std::pin::Pin;

use tcom_protocol::{Backend, Tap};

pub use control::{Control, ControlError, Switch};
use engine::Engine;
pub use listener::{BindError, bind};
use network::Network;
pub use notices::{NoticeReport, Notices, Refusal};
pub use options::{ClockMode, OnQuit, Options, VehiclePortMode};
use proxy::Proxy;
pub use proxy::{Launcher, Upstream};
pub use steering::{Books, Steering};

/// Who answers the clients.
pub enum Answerer {
    /// A backend, in this process.
    Backend(Box<dyn Backend>),
    /// A game, behind a proxy.
    Game(Upstream),
}

/// A server whose game-engine ports accept connections.
pub struct Server {
    options: Options,
    network: Network,
}

impl Server {
    /// Opens the game-engine ports. It must be called inside a tokio runtime.
    pub fn bind(options: Options, steering: Steering, notices: Notices) -> Result<Self, BindError> {
        Ok(Self {
            network: Network::bind(&options, steering, notices)?,
            options,
        })
    }

    /// The addresses of the game-engine ports, in the order of [`Options::ports`].
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.network.addresses()
    }

    /// A handle for use while it runs.
    pub fn control(&self) -> Control {
        self.network.control.clone()
    }

    /// Shows all traffic to one more tap.
    pub fn add_tap(&mut self, tap: Box<dyn Tap>) {
        self.network.clients.taps.push(tap);
    }

    /// Serves until it is dropped or, under [`OnQuit::Exit`], until a client quits. If a rule ends
    /// it, gives that rule's exit status.
    ///
    /// The order of requests across sockets holds only on a runtime with one thread.
    pub fn run(self, answerer: Answerer) -> Pin<Box<dyn Future<Output = Option<u8>> + Send>> {
        // Boxed, the loop is compiled here, at this crate's optimisation level, and not in each
        // caller.
        Box::pin(self.serve(answerer))
    }

    async fn serve(mut self, answerer: Answerer) -> Option<u8> {
        match answerer {
            Answerer::Backend(backend) => {
                Engine::new(&self.options, &mut self.network, backend)
                    .run()
                    .await
            }
            Answerer::Game(upstream) => {
                Proxy::new(upstream, &mut self.network)
                    .run(self.options.on_quit)
                    .await
            }
        }
        let status = self.network.exit_status;
        if status.is_none() {
            self.network.finish().await;
        }
        status
    }
}
