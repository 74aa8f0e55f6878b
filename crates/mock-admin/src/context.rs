//! The parts of a server that the API acts on, and the state that its handlers share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use backend_api::{Backend, Matching, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;
use server_core::{Notices, RulesHandle};
use tcom_server::ServerHandle;

use crate::uploads::Uploads;

/// The name that `GET /health` gives, so that another server on the port does not pass for this
/// one.
pub const SERVICE_NAME: &str = "beamng-mock";

/// Makes the server's backends, and reports how they have fared. Any method may block.
pub trait BackendFactory: Send + Sync {
    /// Returns the replay misses with their counts, since the start or else since the last reset.
    fn misses(&self, since_start: bool) -> Vec<(String, u64)>;

    /// Returns the run's failures if it ended now, since the start or else since the last reset.
    fn failures(&self, since_start: bool) -> Vec<RunFailure>;

    /// Forgets the results of the replays so far.
    fn forget_replays(&self);

    /// Reads the data files again, uploads included. The error gives the file, line and cause.
    fn reload_content(&self) -> Result<(), String>;

    /// Makes a backend that replays `captures`. Without `matching`, the server's option applies.
    fn replay(
        &self,
        captures: Vec<PathBuf>,
        matching: Option<Matching>,
    ) -> Result<Box<dyn Backend>, String>;
}

/// Something that fails a run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunFailure {
    /// The kind of notice, or `miss` or `recording`.
    pub kind: String,
    /// The cause of the failure.
    pub message: String,
    /// How often.
    pub count: u64,
    /// The data to supply, and the option that accepts the failure.
    pub remedy: String,
    /// Whether the failure is a request that clients have not sent so far, and may yet send.
    pub is_omission: bool,
}

/// The parts of a server that the API acts on.
pub struct ApiContext {
    /// Reaches the server's world.
    pub server: ServerHandle,
    /// Reaches the server's rules and its journal.
    pub rules_handle: RulesHandle,
    /// The notices that the server has raised.
    pub notices: Notices,
    /// Makes the backends that replay uploaded captures, and reports the run's failures.
    pub factory: Arc<dyn BackendFactory>,
    /// The uploaded files, and the user folder.
    pub uploads: Uploads,
    /// The paths at which the file of `--record` may be. The first one that exists is the file.
    pub recording_paths: Vec<PathBuf>,
}

/// The state that all handlers of the API share.
pub struct Api {
    pub context: ApiContext,
    /// Copies of the world, by name.
    pub snapshots: Mutex<BTreeMap<String, Snapshot>>,
}

/// The argument by which a handler gets the [`Api`].
pub type ApiState = axum::extract::State<Arc<Api>>;
