//! Commands that the owner of a server sends to the server task, from any thread.

use std::time::Instant;

use backend_api::{Overview, Simulation, VehicleKey};
use server_core::{BackendSwitch, Command, CommandError, Completion, Done, Event};
use tcom_protocol::{Failure, Reply, Request, Table};
use tokio::sync::oneshot;

use crate::inbox::{InboxEvent, InboxSender};

/// Returns a command's result to the [`ServerHandle`] that waits for it.
struct ResultSender<T>(oneshot::Sender<Result<T, CommandError>>);

impl<T: Send> Completion<T> for ResultSender<T> {
    fn complete(self: Box<Self>, result: Result<T, CommandError>) {
        // The handle may have stopped waiting.
        let _ = self.0.send(result);
    }

    fn is_abandoned(&self) -> bool {
        self.0.is_closed()
    }
}

/// Sends commands to a running server. A handle can be cloned, and used from any thread.
#[derive(Clone)]
pub struct ServerHandle {
    pub(crate) inbox: InboxSender,
    /// When the game-engine ports begin to accept connections. A `start` rule can delay that.
    pub(crate) opens_at: Instant,
}

impl ServerHandle {
    /// Sends the event that `make_event` builds, and waits for its result.
    async fn send_event<T: Send + 'static>(
        &self,
        make_event: impl FnOnce(Done<T>) -> Event,
    ) -> Result<T, CommandError> {
        let (sender, receiver) = oneshot::channel();
        let event = make_event(Box::new(ResultSender(sender)));
        // If the server has ended, the event is dropped with its sender, which ends the wait.
        let _ = self.inbox.send(InboxEvent::Core(event));
        receiver.await.unwrap_or(Err(CommandError::Interrupted))
    }

    async fn send_command<T: Send + 'static>(
        &self,
        make_command: impl FnOnce(Done<T>) -> Command,
    ) -> Result<T, CommandError> {
        self.send_event(|done| Event::Command(make_command(done)))
            .await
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
        self.send_command(|done| Command::Reset(switch, done)).await
    }

    /// Returns the current state of the world. Without a simulation, the state is inferred from the
    /// replies so far.
    pub async fn overview(&self) -> Result<Overview, CommandError> {
        self.send_command(Command::Overview).await
    }

    /// Flushes the taps, so that a recording is written out.
    pub async fn flush(&self) -> Result<(), CommandError> {
        self.send_event(Event::Flush).await
    }

    /// Sets the shared port's number as clients see it from outside. The setting outlasts resets.
    pub async fn advertise_port(&self, port: u16) -> Result<(), CommandError> {
        self.send_event(|done| Event::Advertise(port, done)).await
    }

    /// Makes a game-engine request that no rule, journal or recording sees, and returns its first
    /// reply. An error reply becomes an `Err`.
    pub async fn request(&self, request: Request) -> Result<Reply, CommandError> {
        let replies = self
            .send_command(|done| Command::Request(request, done))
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
        let make_command = |done: Done<Option<T>>| {
            Command::Inspect(Box::new(|simulation| {
                let value = simulation.map(|simulation| read(simulation));
                done.complete(Ok(value));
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
        let make_command = |done: Done<T>| {
            Command::Modify(Box::new(|simulation| {
                let result = match simulation {
                    Some(simulation) => edit(simulation).map_err(CommandError::Refused),
                    None => Err(CommandError::Unsupported("only a simulation can do that")),
                };
                match result {
                    Ok((value, removed_vehicles)) => {
                        done.complete(Ok(value));
                        removed_vehicles
                    }
                    Err(error) => {
                        done.complete(Err(error));
                        Vec::new()
                    }
                }
            }))
        };
        self.send_command(make_command).await
    }
}
