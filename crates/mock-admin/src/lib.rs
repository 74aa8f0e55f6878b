//! The HTTP API and the viewer of `beamng-mock`.
//!
//! [`serve`] runs both for a server, and [`serve_viewer`] runs the viewer alone. A request passes
//! through these parts:
//!
//! 1. `connections` accepts its connection, and limits how many are open.
//! 2. `guard` checks its `Host`, its `Origin` and its token against the [`AccessPolicy`].
//! 3. The router picks a handler, for which `body` reads the JSON body. The API's handlers are in
//!    `status`, `world`, `snapshots`, `rules`, `journal`, `files` and `recordings`. They act on the
//!    server through the [`ApiContext`]. The routes of the web page are in [`viewer`].
//! 4. `error` turns any refusal into JSON.
//!
//! Each module of the API registers its routes with `openapi`, which builds both the router and
//! `/openapi.json` from them. That document shows the names of the handlers, and the names and doc
//! comments of the types that derive `JsonSchema`, so users see any change to those.

mod body;
mod connections;
mod error;
mod file_store;
mod files;
mod guard;
mod journal;
mod openapi;
mod recordings;
mod rules;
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
use backend_api::{Backend, Matching, Snapshot};
use server_core::{Notices, RulesHandle};
use tcom_server::ServerHandle;
use tokio::net::TcpListener;

use error::ApiError;
pub use guard::AccessPolicy;
use openapi::Routes;
pub use status::RunFailure;
pub use uploads::{UploadedFiles, Uploads, results_in};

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
struct Api {
    context: ApiContext,
    /// Copies of the world, by name.
    snapshots: Mutex<BTreeMap<String, Snapshot>>,
}

type ApiState = axum::extract::State<Arc<Api>>;
type JsonResult<T> = Result<Json<T>, ApiError>;

/// Serves the API and the viewer, for as long as the server behind them runs.
pub async fn serve(
    listener: TcpListener,
    context: ApiContext,
    view: viewer::LiveView,
    access: AccessPolicy,
) {
    let server = context.server.clone();
    let api = Arc::new(Api {
        context,
        snapshots: Mutex::default(),
    });

    let routes = api_routes();
    let operations = Arc::new(routes.operations);
    let get_openapi = get(async move || Json(openapi::describe(&operations)));
    let router = routes
        .router
        .route("/openapi.json", get_openapi)
        .with_state(api)
        .merge(viewer::router(Arc::new(view)));

    tokio::select! {
        () = serve_guarded(listener, router, access) => {}
        () = server.ended() => {}
    }
}

/// Serves only the viewer, until the returned future is dropped.
pub async fn serve_viewer(
    listener: TcpListener,
    source: Arc<dyn viewer::ViewSource>,
    access: AccessPolicy,
) {
    let router = viewer::router(source).route("/health", get(async || status::ready()));
    serve_guarded(listener, router, access).await;
}

/// Serves `router` behind the access checks, with all errors as JSON. Never returns.
async fn serve_guarded(listener: TcpListener, router: Router, access: AccessPolicy) {
    let is_on_loopback = listener
        .local_addr()
        .is_ok_and(|address| address.ip().is_loopback());
    let guard = guard::Guard {
        is_on_loopback,
        access,
    };
    let router = router
        .fallback(unknown_route)
        .method_not_allowed_fallback(unknown_method)
        .layer(middleware::from_fn_with_state(guard, guard::check_access))
        .layer(middleware::map_response(error::convert_to_json));
    connections::serve(listener, router).await;
}

async fn unknown_route() -> ApiError {
    ApiError::not_found("such route; a server lists its own at /openapi.json")
}

async fn unknown_method(method: Method) -> ApiError {
    let cause = format!(
        "this route takes no {method}; use a method of the Allow header, or see /openapi.json"
    );
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, cause)
}

/// Collects the routes that `/openapi.json` describes.
fn api_routes() -> Routes {
    let mut routes = Routes::default();
    status::add_routes(&mut routes);
    world::add_routes(&mut routes);
    snapshots::add_routes(&mut routes);
    rules::add_routes(&mut routes);
    journal::add_routes(&mut routes);
    files::add_routes(&mut routes);
    recordings::add_routes(&mut routes);
    routes
}

/// Runs long or blocking work on another thread, so that the API's own stays free for `/health`. A
/// panic becomes status 500.
async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(_) => Err(ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "a bug in beamng-mock; please report it with the log",
        )),
    }
}
