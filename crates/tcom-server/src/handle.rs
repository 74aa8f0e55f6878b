//! Commands that the owner of a server sends to the server task, from any thread.

use std::time::Instant;

use tcom_protocol::{Backend, Failure, Overview, Reply, Request, Simulation, Table, VehicleKey};
use tokio::sync::oneshot;

use crate::socket::{InboxEvent, InboxSender};

/// The reason why a command of a [`ServerHandle`] has failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The command is not possible with the current backend, proxy or options.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The simulation or the game has refused the command.
    #[error(transparent)]
    Refused(#[from] Failure),
    /// The game behind a proxy has not answered.
    #[error("{0}")]
    Unreachable(String),
    /// The server was reset, or has ended, before the command was done.
    #[error("the server was reset or ended before that was done")]
    Interrupted,
}

/// Returns a command's result to the [`ServerHandle`] that waits for it.
pub type ResultSender<T> = oneshot::Sender<Result<T, CommandError>>;

/// A function that the server task calls with its simulation, or with `None` if it has none. The
/// function returns the vehicles that it has removed.
pub type SimulationFn = Box<dyn FnOnce(Option<&mut dyn Simulation>) -> Vec<VehicleKey> + Send>;

/// A command for the server task.
pub enum Command {
    /// Resets the server, and may change its backend.
    Reset(BackendSwitch, ResultSender<()>),
    /// Asks for the current state of the world.
    Overview(ResultSender<Overview>),
    /// A command that is the same for a backend and for a proxy.
    Network(NetworkCommand, ResultSender<()>),
    /// Serves a game-engine request that comes from no client.
    Request(Request, ResultSender<Vec<Reply>>),
    /// Brings the game's reply to a [`Command::Request`] back to the proxy.
    UpstreamReply(Reply, ResultSender<Vec<Reply>>),
    /// Changes the simulation, once the requests that arrived earlier have been served.
    Modify(SimulationFn),
    /// Reads the simulation, without waiting for queued requests.
    Inspect(SimulationFn),
}

/// A command that concerns only the sockets and the taps.
pub enum NetworkCommand {
    /// Flushes all taps.
    FlushTaps,
    /// Sets the number under which the shared port is announced to clients.
    AdvertisePort(u16),
}

/// Selects the backend that answers after a reset.
pub enum BackendSwitch {
    /// Keeps the current backend.
    Keep,
    /// Switches to the given backend.
    Replace(Box<dyn Backend>),
    /// Returns to the backend that the server started with.
    Restore,
}

/// Sends commands to a running server. A handle can be cloned, and used from any thread.
#[derive(Clone)]
pub struct ServerHandle {
    pub(crate) inbox: InboxSender,
    /// When the game-engine ports begin to accept connections. A `start` rule can delay that.
    pub(crate) opens_at: Instant,
}

impl ServerHandle {
    /// Sends the command that `make_command` builds, and waits for its result.
    async fn send_command<T>(
        &self,
        make_command: impl FnOnce(ResultSender<T>) -> Command,
    ) -> Result<T, CommandError> {
        let (sender, receiver) = oneshot::channel();
        // If the server has ended, the command is dropped with its sender, which ends the wait.
        let _ = self.inbox.send(InboxEvent::Command(make_command(sender)));
        receiver.await.unwrap_or(Err(CommandError::Interrupted))
    }

    /// Whether the game-engine ports accept connections.
    pub fn is_accepting(&self) -> bool {
        Instant::now() >= self.opens_at && !self.inbox.is_closed()
    }

    /// Waits until the server has ended.
    pub async fn ended(&self) {
        self.inbox.closed().await;
    }

    /// Closes all sockets, and restores the world, the rules, the journal and the notices to their
    /// state at start-up.
    pub async fn reset(&self, switch: BackendSwitch) -> Result<(), CommandError> {
        self.send_command(|sender| Command::Reset(switch, sender))
            .await
    }

    /// Returns the current state of the world. Without a simulation, the state is inferred from the
    /// replies so far.
    pub async fn overview(&self) -> Result<Overview, CommandError> {
        self.send_command(Command::Overview).await
    }

    /// Flushes the taps, so that a recording is written out.
    pub async fn flush(&self) -> Result<(), CommandError> {
        self.send_command(|sender| Command::Network(NetworkCommand::FlushTaps, sender))
            .await
    }

    /// Sets the shared port's number as clients see it from outside. The setting outlasts resets.
    pub async fn advertise_port(&self, port: u16) -> Result<(), CommandError> {
        let command = NetworkCommand::AdvertisePort(port);
        self.send_command(|sender| Command::Network(command, sender))
            .await
    }

    /// Makes a game-engine request that no rule, journal or recording sees, and returns its first
    /// reply. An error reply becomes an `Err`.
    pub async fn request(&self, request: Request) -> Result<Reply, CommandError> {
        let replies = self
            .send_command(|sender| Command::Request(request, sender))
            .await?;
        let Some(reply) = replies.into_iter().next() else {
            return Ok(Reply(Table::default()));
        };
        if let Some(text) = reply.error_text() {
            return Err(Failure::error(text).into());
        }
        Ok(reply)
    }

    /// Calls `read` with the simulation, even in the middle of a `Step`. Returns `None` if the
    /// server has no simulation or has ended.
    pub async fn inspect<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Simulation) -> T + Send + 'static,
    ) -> Option<T> {
        let make_command = |sender: ResultSender<Option<T>>| {
            Command::Inspect(Box::new(|simulation| {
                let value = simulation.map(|simulation| read(simulation));
                let _ = sender.send(Ok(value));
                Vec::new()
            }))
        };
        self.send_command(make_command).await.ok()?
    }

    /// Calls `edit` with the simulation, between two requests. `edit` returns its result together
    /// with the vehicles that it has removed, whose ports the server then closes.
    pub async fn modify<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut dyn Simulation) -> Result<(T, Vec<VehicleKey>), Failure> + Send + 'static,
    ) -> Result<T, CommandError> {
        let make_command = |sender: ResultSender<T>| {
            Command::Modify(Box::new(|simulation| {
                let result = match simulation {
                    Some(simulation) => edit(simulation).map_err(CommandError::Refused),
                    None => Err(CommandError::Unsupported("only a simulation can do that")),
                };
                match result {
                    Ok((value, removed_vehicles)) => {
                        let _ = sender.send(Ok(value));
                        removed_vehicles
                    }
                    Err(error) => {
                        let _ = sender.send(Err(error));
                        Vec::new()
                    }
                }
            }))
        };
        self.send_command(make_command).await
    }
}
