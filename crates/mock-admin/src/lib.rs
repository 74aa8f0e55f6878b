//! The HTTP API and the viewer of `beamng-mock`.
//!
//! [`serve`] runs both for a server, and [`serve_viewer`] runs the viewer alone. A request passes
//! through these parts:
//!
//! 1. `connections` accepts its connection, and limits how many are open.
//! 2. `guard` checks its `Host`, its `Origin` and its token against the [`AccessPolicy`].
//! 3. The router picks a handler, for which `body` reads the JSON body. The API's handlers are in
//!    `routes`, and act on the server through the [`ApiContext`]. The routes of the web page are in
//!    [`viewer`].
//! 4. `error` turns any refusal into JSON.
//!
//! `uploads` keeps the files that clients upload, in the folders that `file_store` provides.

mod blocking;
mod body;
mod connections;
mod context;
mod error;
mod file_store;
mod guard;
mod openapi;
mod routes;
#[cfg(test)]
mod tests;
mod uploads;
pub mod viewer;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;

pub use context::{ApiContext, BackendFactory, RunFailure, SERVICE_NAME};
pub use guard::AccessPolicy;
use guard::Guard;
pub use uploads::{UploadedFiles, Uploads, results_in};

/// Serves the API and the viewer, for as long as the server behind them runs.
pub async fn serve(
    listener: TcpListener,
    context: ApiContext,
    view: viewer::LiveView,
    access: AccessPolicy,
) {
    let server = context.server.clone();
    let router = routes::router(context).merge(viewer::router(Arc::new(view)));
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
    let router = viewer::router(source).route("/health", get(async || routes::ready()));
    serve_guarded(listener, router, access).await;
}

/// Serves `router` behind the access checks, with all errors as JSON. Never returns.
async fn serve_guarded(listener: TcpListener, router: Router, access: AccessPolicy) {
    let is_on_loopback = listener
        .local_addr()
        .is_ok_and(|address| address.ip().is_loopback());
    let guard = Guard {
        is_on_loopback,
        access,
    };
    connections::serve(listener, guard.protect(router)).await;
}
