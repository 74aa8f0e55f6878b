//! The HTTP API of `beamng-mock`.

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use tcom_server::Notices;
use tokio::net::TcpListener;

/// What `GET /health` calls this program, so that another server on the port does not pass for it.
pub const SERVICE: &str = "beamng-mock";

/// Serves the API until it is dropped.
pub async fn serve(listener: TcpListener, notices: Notices) {
    let routes = Router::new().route("/health", get(health)).route("/notices", get(list_notices)).with_state(notices);
    // It retries a failed accept by itself, and never returns.
    let _ = axum::serve(listener, routes).await;
}

async fn health() -> Json<Value> {
    Json(json!({ "status": "ready", "service": SERVICE, "version": env!("CARGO_PKG_VERSION") }))
}

async fn list_notices(State(notices): State<Notices>) -> Json<Value> {
    let report = notices.report();
    let listed = report
        .counted
        .iter()
        .map(|(notice, count)| json!({ "kind": notice.kind.to_string(), "message": notice.message, "count": count }));
    Json(json!({ "notices": listed.collect::<Value>(), "dropped": report.dropped }))
}
