//! The HTTP API and the viewer of `beamng-mock`.

mod body;
mod connections;
mod error;
mod guard;
mod journal;
mod openapi;
mod recordings;
mod rules;
mod shelf;
mod snapshots;
mod status;
mod uploads;
pub mod viewer;
mod world;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::{Method, StatusCode};
use axum::routing::get;
use axum::{Json, Router, middleware};
use tcom_protocol::{Backend, Matching, Snapshot};
use tcom_server::{Control, Notices, Steering};
use tokio::net::TcpListener;

use error::Error;
pub use guard::Access;
use openapi::Routes;
pub use status::RunFailure;
pub use uploads::{UploadedFiles, Uploads, results_in};

/// What `GET /health` calls this program, so that another server on the port does not pass for it.
pub const SERVICE: &str = "beamng-mock";

/// Makes the backends. Its methods may block.
pub trait Factory: Send + Sync {
    /// The replay misses with their counts, since the start or else since the last reset.
    fn misses(&self, since_start: bool) -> Vec<(String, u64)>;

    /// The run's failures if it ended now, since the start or else since the last reset.
    fn failures(&self, since_start: bool) -> Vec<RunFailure>;

    /// Forgets the outcome of the replays so far.
    fn forget_replays(&self);

    /// Reads the data files anew, uploads included. The error gives file, line and cause.
    fn reload_content(&self) -> Result<(), String>;

    /// A backend that replays those captures.
    fn replay(
        &self,
        captures: Vec<PathBuf>,
        matching: Option<Matching>,
    ) -> Result<Box<dyn Backend>, String>;
}

/// All that the API acts on.
#[allow(missing_docs, reason = "each is documented on its type")]
pub struct Parts {
    pub control: Control,
    pub steering: Steering,
    pub notices: Notices,
    pub factory: Arc<dyn Factory>,
    pub uploads: Uploads,
    /// The file of `--record`: the first of these that exists.
    pub recording: Vec<PathBuf>,
}

struct Api {
    parts: Parts,
    snapshots: Mutex<BTreeMap<String, Snapshot>>,
}

type State = axum::extract::State<Arc<Api>>;
type Reply<T> = Result<Json<T>, Error>;

/// Serves the API and the viewer, for as long as the server behind them runs.
pub async fn serve(listener: TcpListener, parts: Parts, view: viewer::Live, access: Access) {
    let (control, api) = (
        parts.control.clone(),
        Arc::new(Api {
            parts,
            snapshots: Mutex::default(),
        }),
    );
    let Routes {
        router, operations, ..
    } = documented_routes();
    let operations = Arc::new(operations);
    let routes = router
        .route(
            "/openapi.json",
            get(async move || Json(openapi::describe(&operations))),
        )
        .with_state(api);
    tokio::select! {
        () = serve_guarded(listener, routes.merge(viewer::routes(Arc::new(view))), access) => {}
        () = control.ended() => {}
    }
}

/// Serves only the viewer, until it is dropped.
pub async fn serve_viewer(listener: TcpListener, source: Arc<dyn viewer::Source>, access: Access) {
    serve_guarded(
        listener,
        viewer::routes(source).route("/health", get(async || status::ready())),
        access,
    )
    .await;
}

async fn serve_guarded(listener: TcpListener, routes: Router, access: Access) {
    let is_on_loopback = listener
        .local_addr()
        .is_ok_and(|address| address.ip().is_loopback());
    let routes = routes
        .fallback(async || Error::missing("such route; a server lists its own at /openapi.json"))
        .method_not_allowed_fallback(async |method: Method| {
            let cause = format!("this route takes no {method}; use a method of the Allow header, or see /openapi.json");
            Error::new(StatusCode::METHOD_NOT_ALLOWED, cause)
        })
        .layer(middleware::from_fn_with_state(guard::Gate { is_on_loopback, access }, guard::admit))
        .layer(middleware::map_response(error::in_json));
    connections::serve(listener, routes).await;
}

fn documented_routes() -> Routes {
    let mut routes = Routes::default();
    status::add_routes(&mut routes);
    world::add_routes(&mut routes);
    snapshots::add_routes(&mut routes);
    rules::add_routes(&mut routes);
    journal::add_routes(&mut routes);
    uploads::add_routes(&mut routes);
    recordings::add_routes(&mut routes);
    routes
}

/// Keeps long work off the thread that answers `/health`.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let bug = |_| {
        Error::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "a bug in beamng-mock; please report it with the log",
        )
    };
    tokio::task::spawn_blocking(work).await.map_err(bug)?
}
