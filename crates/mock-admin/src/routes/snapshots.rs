//! The routes that keep and restore named copies of the world. A snapshot outlives a reset, so that
//! a long set-up has to run only once.

use std::collections::BTreeMap;
use std::sync::{MutexGuard, PoisonError};

use axum::Json;
use axum::extract::Path;
use backend_api::{Overview, Snapshot};
use schemars::JsonSchema;
use serde::Serialize;

use super::{JsonResult, world};
use crate::context::{Api, ApiState};
use crate::error::ApiError;
use crate::openapi::Routes;

const MAX_SNAPSHOTS: usize = 32;
const MAX_NAME_BYTES: usize = 256;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Snapshots";
    routes
        .add(
            "GET /snapshots",
            list_snapshots,
            "The names of the snapshots",
        )
        .returns::<SnapshotList>();
    routes
        .add(
            "PUT /snapshots/{name}",
            take,
            "Keep a copy of the world under this name",
        )
        .returns::<SnapshotList>();
    routes
        .add("DELETE /snapshots/{name}", forget, "Delete a snapshot")
        .returns::<SnapshotList>();
    routes
        .add(
            "POST /snapshots/{name}/restore",
            restore,
            "Return the world to a snapshot",
        )
        .details(
            "Clients keep their sockets, sensors and Lua states, as far as their vehicles are \
             in it.",
        )
        .returns::<Overview>();
}

impl Api {
    fn snapshots(&self) -> MutexGuard<'_, BTreeMap<String, Snapshot>> {
        self.snapshots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a snapshot, in place of any other of that name.
    fn insert_snapshot(&self, name: String, snapshot: Snapshot) -> Result<(), ApiError> {
        let mut snapshots = self.snapshots();
        if snapshots.len() >= MAX_SNAPSHOTS && !snapshots.contains_key(&name) {
            return Err(ApiError::conflict(format_args!(
                "there are {MAX_SNAPSHOTS} snapshots already; delete one"
            )));
        }
        snapshots.insert(name, snapshot);
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
struct SnapshotList {
    snapshots: Vec<String>,
}

fn unknown_snapshot(name: &str) -> ApiError {
    ApiError::not_found(format_args!("snapshot '{name}'"))
}

async fn list_snapshots(api: ApiState) -> JsonResult<SnapshotList> {
    Ok(Json(SnapshotList {
        snapshots: api.snapshots().keys().cloned().collect(),
    }))
}

async fn take(api: ApiState, Path(name): Path<String>) -> JsonResult<SnapshotList> {
    if name.len() > MAX_NAME_BYTES {
        return Err(ApiError::bad_request(format_args!(
            "a name may have {MAX_NAME_BYTES} bytes"
        )));
    }
    // A snapshot shares the level with the world, and takes memory of its own only once the world
    // changes. Its size is not known here, so this only checks that memory is not short already.
    platform::memory::check_long_lived_allocation(0).map_err(ApiError::conflict)?;

    let no_removed_vehicles = Vec::new();
    let snapshot = api
        .context
        .server
        .modify(|world| Ok((world.snapshot(), no_removed_vehicles)))
        .await?;
    api.insert_snapshot(name, snapshot)?;
    list_snapshots(api).await
}

async fn forget(api: ApiState, Path(name): Path<String>) -> JsonResult<SnapshotList> {
    if api.snapshots().remove(&name).is_none() {
        return Err(unknown_snapshot(&name));
    }
    list_snapshots(api).await
}

async fn restore(api: ApiState, Path(name): Path<String>) -> JsonResult<Overview> {
    let Some(snapshot) = api.snapshots().get(&name).cloned() else {
        return Err(unknown_snapshot(&name));
    };
    api.context
        .server
        .modify(move |world| {
            let removed_vehicles = world.restore(&snapshot)?;
            Ok(((), removed_vehicles))
        })
        .await?;
    world::state(api).await
}
