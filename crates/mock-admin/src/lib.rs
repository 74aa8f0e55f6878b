//! The HTTP API of `beamng-mock`. Its OpenAPI description is made from the handlers.

mod error;
mod guard;
mod journal;
mod rules;
mod shelf;
mod snapshots;
mod status;
mod uploads;
mod world;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router, middleware};
use tcom_protocol::{Backend, Snapshot};
use tcom_server::{Control, Notices, Steering};
use tokio::net::TcpListener;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Info, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use error::Error;
pub use uploads::{Matching, Uploads};

/// What `GET /health` calls this program, so that another server on the port does not pass for it.
pub const SERVICE: &str = "beamng-mock";

/// Makes the backends. Its methods may block.
pub trait Factory: Send + Sync {
    /// The replay misses with their counts, since the start or else since the last reset.
    fn misses(&self, since_start: bool) -> Vec<(String, u64)>;

    /// Reads the data files anew, uploads included. The error gives file, line and cause.
    fn reload_content(&self) -> Result<(), String>;

    /// A backend that replays those captures.
    fn replay(&self, captures: Vec<PathBuf>, matching: Option<Matching>) -> Result<Box<dyn Backend>, String>;
}

/// All that the API acts on.
#[allow(missing_docs, reason = "each is documented on its type")]
pub struct Parts {
    pub control: Control,
    pub steering: Steering,
    pub notices: Notices,
    pub factory: Arc<dyn Factory>,
    pub uploads: Uploads,
    /// The file of `--record`.
    pub recording: Option<PathBuf>,
    /// What every route but `/health` asks for.
    pub token: Option<String>,
}

struct Api {
    parts: Parts,
    is_on_loopback: bool,
    snapshots: Mutex<BTreeMap<String, Snapshot>>,
}

type State = axum::extract::State<Arc<Api>>;
type Routes = OpenApiRouter<Arc<Api>>;
type Reply<T> = Result<Json<T>, Error>;

/// Serves the API for as long as the server behind it runs.
pub async fn serve(listener: TcpListener, parts: Parts) {
    let is_on_loopback = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let (control, api) = (parts.control.clone(), Arc::new(Api { parts, is_on_loopback, snapshots: Mutex::default() }));
    tokio::select! {
        // It retries a failed accept by itself, and never returns.
        _ = axum::serve(listener, router(api)) => {}
        () = control.ended() => {}
    }
}

fn documented_routes() -> Routes {
    let families = [status::routes, world::routes, snapshots::routes, rules::routes, journal::routes, uploads::routes];
    families.into_iter().fold(Routes::new(), |all, routes| all.merge(routes()))
}

fn router(api: Arc<Api>) -> Router {
    let (routes, description) = documented_routes().split_for_parts();
    let description = complete(description);
    routes
        .route("/openapi.json", get(async move || Json(description)))
        .fallback(async || Error::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .layer(middleware::from_fn_with_state(api.clone(), guard::admit))
        .layer(middleware::map_response(error::in_json))
        .with_state(api)
}

fn complete(mut description: OpenApi) -> OpenApi {
    description.info = Info::new(SERVICE, env!("CARGO_PKG_VERSION"));
    // OpenAPI has no way to say that a parameter may hold slashes.
    let paths = std::mem::take(&mut description.paths.paths);
    description.paths.paths = paths.into_iter().map(|(path, item)| (path.replace("{*", "{"), item)).collect();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    description.security = Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);
    description
}

/// Keeps long work off the thread that answers `/health`.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    let bug = |_| Error::new(StatusCode::INTERNAL_SERVER_ERROR, "a bug in beamng-mock; its log has more");
    tokio::task::spawn_blocking(work).await.map_err(bug)?
}
