//! How the owner of a server reaches its world, from any thread.

use std::time::Instant;

use tcom_protocol::{Backend, Failure, Overview, Reply, Request, Simulation, VehicleKey};
use tokio::sync::oneshot;

use crate::socket::{Event, Events};

/// Why an order was not carried out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// It does not go with what answers the clients.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The world has refused it.
    #[error(transparent)]
    Refused(#[from] Failure),
    /// The game behind a proxy has not answered.
    #[error("{0}")]
    Unreachable(String),
    /// The server has been reset meanwhile, or has ended.
    #[error("the server was reset or ended before that was done")]
    Interrupted,
}

pub type Done<T> = oneshot::Sender<Result<T, ControlError>>;
/// Gives the vehicles that it has removed.
pub type Change = Box<dyn FnOnce(Option<&mut dyn Simulation>) -> Vec<VehicleKey> + Send>;

pub enum Order {
    /// With another backend from then on, or with the first again.
    Reset(Switch, Done<()>),
    Overview(Done<Overview>),
    /// What concerns only the sockets, whoever answers.
    Network(NetworkOrder, Done<()>),
    Ask(Request, Done<Vec<Reply>>),
    /// The game behind a proxy has answered an `Ask`.
    Answered(Reply, Done<Vec<Reply>>),
    Change(Change),
    /// The same, but it only reads, and so need not wait its turn.
    Look(Change),
}

pub enum NetworkOrder {
    Flush,
    Advertise(u16),
}

/// Which backend answers after a reset.
pub enum Switch {
    /// The same.
    Keep,
    /// This one.
    To(Box<dyn Backend>),
    /// That of the start.
    Back,
}

/// A handle on a running server.
#[derive(Clone)]
pub struct Control {
    pub(crate) events: Events,
    pub(crate) opens_at: Instant,
}

impl Control {
    async fn order<T>(&self, make: impl FnOnce(Done<T>) -> Order) -> Result<T, ControlError> {
        let (done, outcome) = oneshot::channel();
        let _ = self.events.send(Event::Order(make(done)));
        outcome.await.unwrap_or(Err(ControlError::Interrupted))
    }

    /// Whether the game-engine ports accept connections.
    pub fn is_open(&self) -> bool {
        Instant::now() >= self.opens_at && !self.events.is_closed()
    }

    /// Returns once the server has ended.
    pub async fn ended(&self) {
        self.events.closed().await;
    }

    /// Closes all sockets, and puts the world, the rules, the journal and the notices back as they
    /// started.
    pub async fn reset(&self, switch: Switch) -> Result<(), ControlError> {
        self.order(|done| Order::Reset(switch, done)).await
    }

    /// The world now. Without a simulation, what the replies so far have shown of it.
    pub async fn overview(&self) -> Result<Overview, ControlError> {
        self.order(Order::Overview).await
    }

    /// Has the recording written out.
    pub async fn flush(&self) -> Result<(), ControlError> {
        self.order(|done| Order::Network(NetworkOrder::Flush, done))
            .await
    }

    /// Sets the shared port's number as clients see it from outside, for good.
    pub async fn advertise(&self, port: u16) -> Result<(), ControlError> {
        self.order(|done| Order::Network(NetworkOrder::Advertise(port), done))
            .await
    }

    /// Makes a game-engine request that no rule, journal or recording sees. An error reply is an
    /// error.
    pub async fn ask(&self, request: Request) -> Result<Reply, ControlError> {
        let reply = self
            .order(|done| Order::Ask(request, done))
            .await?
            .into_iter()
            .next();
        let reply = reply.unwrap_or(Reply(Default::default()));
        reply
            .error_text()
            .map(Failure::error)
            .map_or(Ok(reply), |failure| Err(failure.into()))
    }

    /// Reads the simulation, even in the middle of a step. `None` if there is none.
    pub async fn look<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Simulation) -> T + Send + 'static,
    ) -> Option<T> {
        let look = |done: Done<Option<T>>| {
            Order::Look(Box::new(|simulation| {
                let _ = done.send(Ok(simulation.map(|simulation| read(simulation))));
                Vec::new()
            }))
        };
        self.order(look).await.ok()?
    }

    /// Acts on the simulation between two requests. `act` gives a result, and the vehicles that it
    /// has removed.
    pub async fn change<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut dyn Simulation) -> Result<(T, Vec<VehicleKey>), Failure> + Send + 'static,
    ) -> Result<T, ControlError> {
        let change = |done: Done<T>| {
            Order::Change(Box::new(|simulation| {
                let outcome =
                    simulation.ok_or(ControlError::Unsupported("only a simulation can do that"));
                let (result, removed) = match outcome.and_then(|simulation| Ok(act(simulation)?)) {
                    Ok((result, removed)) => (Ok(result), removed),
                    Err(error) => (Err(error), Vec::new()),
                };
                let _ = done.send(result);
                removed
            }))
        };
        self.order(change).await
    }
}
