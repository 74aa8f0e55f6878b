//! The commands by which the owner of a server reaches its world.

use backend_api::{Backend, Overview, Simulation, VehicleKey};
use tcom_protocol::{Failure, Reply, Request};

/// Something that the server's owner wants done to the world, with the place for the result.
pub enum Command {
    /// Close all sockets, and put the world, the rules, the journal and the notices back as they
    /// started.
    Reset(BackendSwitch, Done<()>),
    /// Sum up the world.
    Overview(Done<Overview>),
    /// Serve a game-engine request that no rule, journal or tap sees.
    Request(Request, Done<Vec<Reply>>),
    /// Act on the simulation, after the requests that have arrived so far.
    Modify(SimulationFn),
    /// Read the simulation at once, even in the middle of a step.
    Inspect(SimulationFn),
}

/// An action on the simulation, if there is one. The action returns the vehicles that it removed.
pub type SimulationFn = Box<dyn FnOnce(Option<&mut dyn Simulation>) -> Vec<VehicleKey> + Send>;

/// The backend that responses after a reset.
pub enum BackendSwitch {
    /// The backend stays.
    Keep,
    /// The given backend takes over.
    Replace(Box<dyn Backend>),
    /// The backend that the server started with takes over again.
    Restore,
}

/// The place for a command's result. Dropping it unused means that the command was interrupted.
pub type Done<T> = Box<dyn Completion<T>>;

/// A receiver for one result.
pub trait Completion<T>: Send {
    /// Hands the result over.
    fn complete(self: Box<Self>, result: Result<T, CommandError>);

    /// Whether nobody waits for the result any more.
    fn is_abandoned(&self) -> bool;
}

/// The reason for which a command was not carried out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The command does not go with what answers the clients.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The world has refused the command.
    #[error(transparent)]
    Refused(#[from] Failure),
    /// The game behind a proxy has not answered.
    #[error("{0}")]
    Unreachable(String),
    /// The server has been reset meanwhile, or has ended.
    #[error("the server was reset or ended before that was done")]
    Interrupted,
}
