//! Named copies of the world. They outlive a reset, so that a long set-up is paid once.

use std::collections::BTreeMap;
use std::sync::{MutexGuard, PoisonError};

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use tcom_protocol::{Overview, Snapshot};

use crate::{Api, Error, Reply, Routes, State, world};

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
        .add("POST /snapshots/{name}/restore", restore, "Return the world to a snapshot")
        .details("Clients keep their sockets, sensors and Lua states, as far as their vehicles are in it.")
        .returns::<Overview>();
}

impl Api {
    fn snapshots(&self) -> MutexGuard<'_, BTreeMap<String, Snapshot>> {
        self.snapshots
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Serialize, JsonSchema)]
struct SnapshotList {
    snapshots: Vec<String>,
}

fn unknown(name: &str) -> Error {
    Error::missing(format_args!("snapshot '{name}'"))
}

async fn list_snapshots(api: State) -> Reply<SnapshotList> {
    Ok(Json(SnapshotList {
        snapshots: api.snapshots().keys().cloned().collect(),
    }))
}

async fn take(api: State, Path(name): Path<String>) -> Reply<SnapshotList> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::bad(format_args!(
            "a name may have {MAX_NAME_BYTES} bytes"
        )));
    }
    // A snapshot shares the level with the world, and costs its memory once the world moves on.
    platform::memory::check_room_to_keep(0)
        .map_err(|cause| Error::conflict(format_args!("{cause}")))?;
    let snapshot = api
        .parts
        .control
        .change(|world| Ok((world.snapshot(), Vec::new())))
        .await?;
    {
        let mut all = api.snapshots();
        if all.len() >= MAX_SNAPSHOTS && !all.contains_key(&name) {
            return Err(Error::conflict(format_args!(
                "there are {MAX_SNAPSHOTS} snapshots already; delete one"
            )));
        }
        all.insert(name, snapshot);
    }
    list_snapshots(api).await
}

async fn forget(api: State, Path(name): Path<String>) -> Reply<SnapshotList> {
    api.snapshots()
        .remove(&name)
        .ok_or_else(|| unknown(&name))?;
    list_snapshots(api).await
}

async fn restore(api: State, Path(name): Path<String>) -> Reply<Overview> {
    let snapshot = api
        .snapshots()
        .get(&name)
        .cloned()
        .ok_or_else(|| unknown(&name))?;
    api.parts
        .control
        .change(move |world| Ok(((), world.restore(&snapshot)?)))
        .await?;
    world::state(api).await
}
