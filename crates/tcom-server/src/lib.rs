//! The server's sockets, timers and threads: a thin tokio layer around `server-core`.
//!
//! [`Server::bind`] opens the game-engine ports, and [`Server::run`] becomes the *server task*,
//! which owns the core. Each listener and each socket has a task of its own. Those tasks and the
//! [`ServerHandle`] all send to one channel, the server task's inbox.
//!
//! 1. `listener` accepts a connection, and `network` gives it a `socket` task.
//! 2. `reader`, in the socket's task, decodes a frame within the memory limits and sends it to the
//!    inbox.
//! 3. `backend_loop` hands the inbox's events to the core's [`Engine`](server_core::Engine), tells
//!    it the time, and sleeps until it has more to do.
//! 4. `network` carries out the core's outputs. `sockets` hands bytes to a socket's `writer`, whose
//!    `backlog` limits how many may wait there, and jobs go to a blocking thread.
//!
//! In front of a real game, `proxy` takes the place of `backend_loop`.

mod backend_loop;
mod backlog;
mod handle;
mod inbox;
mod listener;
mod network;
mod partial_frames;
mod proxy;
mod reader;
mod socket;
mod sockets;
mod writer;

use std::net::SocketAddr;
use std::pin::Pin;

use backend_api::Backend;
use server_core::{Frontend, Notices, Options, RulesHandle};
use tcom_protocol::Tap;

pub use handle::ServerHandle;
use listener::VehicleListeners;
pub use listener::{BindError, bind};
use network::Network;
use proxy::Proxy;
pub use proxy::{Launcher, Upstream};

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
    frontend: Frontend,
}

impl Server {
    /// Opens the game-engine ports. Must be called inside a tokio runtime.
    pub fn bind(options: Options, rules: RulesHandle, notices: Notices) -> Result<Self, BindError> {
        notices.set_baseline();
        let opening_delay = rules.lock().opening_delay;
        let network = Network::bind(&options, opening_delay, notices.clone())?;
        let listeners = VehicleListeners::new(options.host, network.handle.inbox.clone());
        let frontend = Frontend::new(&options, rules, notices, Box::new(listeners));
        Ok(Self {
            options,
            network,
            frontend,
        })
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
        self.frontend.add_tap(tap);
    }

    /// Serves until the future is dropped or, under `--on-quit exit`, until a client quits. If a
    /// rule ends the server, the future returns that rule's exit status.
    ///
    /// The order of requests across sockets holds only on a runtime with one thread.
    pub fn run(self, responder: Responder) -> Pin<Box<dyn Future<Output = Option<u8>> + Send>> {
        // Boxing the future has the loop compiled here, at this crate's optimisation level, rather
        // than in each caller.
        Box::pin(self.serve(responder))
    }

    async fn serve(self, responder: Responder) -> Option<u8> {
        let Self {
            options,
            mut network,
            frontend,
        } = self;
        match responder {
            Responder::Backend(backend) => {
                backend_loop::run(options, frontend, backend, &mut network).await
            }
            Responder::Game(upstream) => {
                Proxy::new(upstream, frontend, &mut network)
                    .run(options.on_quit)
                    .await
            }
        }

        // A rule's `exit` ends the server at once, without waiting for the last replies.
        let exit_status = network.exit_status;
        if exit_status.is_none() {
            network.shut_down().await;
        }
        exit_status
    }
}
