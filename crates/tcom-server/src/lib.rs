//! Listeners and the clock in front of a [`Backend`] or a real game. This crate knows no physics.
//!
//! [`Server::bind`] opens the game-engine ports, and [`Server::run`] becomes the *server task*,
//! which owns the backend and nearly all other state. Each listener and each socket has a task of
//! its own. Those tasks and the [`ServerHandle`] all send to one channel, the server task's inbox.
//!
//! A request passes through the modules in this order:
//!
//! 1. `listener` accepts a connection, and `network` gives it a `socket` task. `vehicle_ports`
//!    opens the listeners of vehicles on demand.
//! 2. `reader`, in the socket's task, decodes a frame within the memory limits and sends it to the
//!    inbox.
//! 3. `network` takes the frame from the inbox and determines which port it is for. If vehicles
//!    share the game-engine port, `shared_port` works that out.
//! 4. `backend_loop` puts the request into the `queue`. The loop alternates between serving queued
//!    requests and running the simulation frames that the `clock` says are due.
//! 5. `exchange` shows the request to the taps, the rules and the journal. A rule may answer it.
//! 6. Otherwise the backend answers, and asks `host` for effects such as opening a port. Long jobs
//!    such as rendering go to the `blocking_queue`, and replies that are due later go to `delays`.
//! 7. `exchange` encodes the replies and applies the rules' faults. `clients` hands the bytes to
//!    the socket's `writer`, and the socket's `backlog` limits how many may wait there.
//!
//! In front of a real game, `proxy` takes the place of steps 4 and 6.
//!
//! The server's owner has three handles, which work from any thread: [`ServerHandle`] for commands,
//! [`RulesHandle`] for the rules and the journal, and [`Notices`].

mod backend_loop;
mod backlog;
mod blocking_queue;
mod clients;
mod clock;
mod delays;
mod exchange;
mod handle;
mod host;
mod listener;
mod network;
mod notices;
mod options;
mod partial_frames;
mod proxy;
mod queue;
mod reader;
mod rules_handle;
mod shared_port;
mod socket;
mod vehicle_ports;
mod writer;

use std::net::SocketAddr;
use std::pin::Pin;

use tcom_protocol::{Backend, Tap};

use backend_loop::BackendLoop;
pub use handle::{BackendSwitch, CommandError, ServerHandle};
pub use listener::{BindError, bind};
use network::Network;
pub use notices::{NoticeReport, Notices, RefusalPolicy};
pub use options::{ClockMode, OnQuit, Options, VehiclePortMode};
use proxy::Proxy;
pub use proxy::{Launcher, Upstream};
pub use rules_handle::{RulesHandle, SharedState};

/// The source of the replies to the clients' requests.
pub enum Responder {
    /// A backend in this process.
    Backend(Box<dyn Backend>),
    /// A real game, for which the server is a proxy.
    Game(Upstream),
}

/// A server whose game-engine ports accept connections.
pub struct Server {
    options: Options,
    network: Network,
}

impl Server {
    /// Opens the game-engine ports. Must be called inside a tokio runtime.
    pub fn bind(options: Options, rules: RulesHandle, notices: Notices) -> Result<Self, BindError> {
        let network = Network::bind(&options, rules, notices)?;
        Ok(Self { options, network })
    }

    /// Returns the addresses of the game-engine ports, in the order of [`Options::ports`].
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.network.addresses()
    }

    /// Returns a handle for sending commands to the server while it runs.
    pub fn handle(&self) -> ServerHandle {
        self.network.handle.clone()
    }

    /// Adds a tap, which is shown all traffic.
    pub fn add_tap(&mut self, tap: Box<dyn Tap>) {
        self.network.clients.taps.push(tap);
    }

    /// Serves until the future is dropped or, under [`OnQuit::Exit`], until a client quits. If a
    /// rule ends the server, the future returns that rule's exit status.
    ///
    /// The order of requests across sockets holds only on a runtime with one thread.
    pub fn run(self, responder: Responder) -> Pin<Box<dyn Future<Output = Option<u8>> + Send>> {
        // Boxing the future has the loop compiled here, at this crate's optimisation level, rather
        // than in each caller.
        Box::pin(self.serve(responder))
    }

    async fn serve(mut self, responder: Responder) -> Option<u8> {
        match responder {
            Responder::Backend(backend) => {
                let backend_loop = BackendLoop::new(&self.options, &mut self.network, backend);
                backend_loop.run().await;
            }
            Responder::Game(upstream) => {
                let proxy = Proxy::new(upstream, &mut self.network);
                proxy.run(self.options.on_quit).await;
            }
        }

        // A rule's `exit` ends the server at once, without waiting for the last replies.
        let exit_status = self.network.exit_status;
        if exit_status.is_none() {
            self.network.shut_down().await;
        }
        exit_status
    }
}
