//! Named copies of the world. They outlive a reset, so that a long set-up is paid once.

use std::collections::BTreeMap;
use std::sync::{MutexGuard, PoisonError};

use axum::Json;
use axum::extract::Path;
use serde::Serialize;
use tcom_protocol::{Overview, Snapshot};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{Api, Error, Reply, Routes, State, world};

const MAX_SNAPSHOTS: usize = 32;
const MAX_NAME_BYTES: usize = 256;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_snapshots)).routes(routes!(take, forget)).routes(routes!(restore))
}

impl Api {
    fn snapshots(&self) -> MutexGuard<'_, BTreeMap<String, Snapshot>> {
        self.snapshots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Serialize, ToSchema)]
struct SnapshotList {
    snapshots: Vec<String>,
}

fn unknown(name: &str) -> Error {
    Error::missing(format_args!("snapshot '{name}'"))
}

/// The names of the snapshots
#[utoipa::path(get, path = "/snapshots", tag = "Snapshots", responses((status = 200, body = SnapshotList), Error))]
async fn list_snapshots(api: State) -> Reply<SnapshotList> {
    Ok(Json(SnapshotList { snapshots: api.snapshots().keys().cloned().collect() }))
}

/// Keep a copy of the world under this name
#[utoipa::path(
    put, path = "/snapshots/{name}", tag = "Snapshots",
    params(("name" = String, Path)),
    responses((status = 200, body = SnapshotList), Error),
)]
async fn take(api: State, Path(name): Path<String>) -> Reply<SnapshotList> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::bad(format_args!("a name may have {MAX_NAME_BYTES} bytes")));
    }
    let snapshot = api.parts.control.change(|world| Ok((world.snapshot(), Vec::new()))).await?;
    {
        let mut all = api.snapshots();
        if all.len() >= MAX_SNAPSHOTS && !all.contains_key(&name) {
            return Err(Error::conflict(format_args!("there are {MAX_SNAPSHOTS} snapshots already; delete one")));
        }
        all.insert(name, snapshot);
    }
    list_snapshots(api).await
}

/// Delete a snapshot
#[utoipa::path(
    delete, path = "/snapshots/{name}", tag = "Snapshots",
    params(("name" = String, Path)),
    responses((status = 200, body = SnapshotList), Error),
)]
async fn forget(api: State, Path(name): Path<String>) -> Reply<SnapshotList> {
    api.snapshots().remove(&name).ok_or_else(|| unknown(&name))?;
    list_snapshots(api).await
}

/// Return the world to a snapshot
///
/// Clients keep their sockets, sensors and Lua states, as far as their vehicles are in it.
#[utoipa::path(
    post, path = "/snapshots/{name}/restore", tag = "Snapshots",
    params(("name" = String, Path)),
    responses((status = 200, body = Overview), Error),
)]
async fn restore(api: State, Path(name): Path<String>) -> Reply<Overview> {
    let snapshot = api.snapshots().get(&name).cloned().ok_or_else(|| unknown(&name))?;
    api.parts.control.change(move |world| Ok(((), world.restore(&snapshot)?))).await?;
    world::state(api).await
}
