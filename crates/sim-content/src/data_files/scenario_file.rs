//! Reads a scenario's `<name>.toml`, which names a level and the vehicles on it.

use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::{Placement, Pose};
use tcom_protocol::{Table, table};
use toml::Spanned;

use super::numbers::{Numbers, check_quaternion};
use super::{ContentError, DataFile};
use crate::geometry;
use crate::scenario::{Scenario, ScenarioVehicle, check_vehicles};
use crate::spawn_request::SpawnRequest;

/// A scenario of beamng-mock.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScenarioFile {
    level: String,
    description: Option<String>,
    /// The path under which clients load the scenario, if not the usual one of its level and name.
    #[schemars(with = "Option<String>")]
    path: Option<Spanned<String>>,
    /// Whether the file only sets up a level, and counts as no scenario.
    #[serde(default)]
    freeroam: bool,
    /// The vehicles, of which the first is the player's.
    #[serde(default)]
    vehicles: Vec<VehicleEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct VehicleEntry {
    #[schemars(with = "String")]
    name: Spanned<String>,
    model: String,
    config: Option<String>,
    license: Option<String>,
    #[schemars(with = "[f64; 3]")]
    pos: Spanned<Numbers<3>>,
    /// A quaternion, as the game takes it.
    #[schemars(with = "Option<[f64; 4]>")]
    rot: Option<Spanned<Numbers<4>>>,
}

pub(super) fn read(file: &DataFile) -> Result<Scenario, ContentError> {
    let ScenarioFile {
        level,
        description,
        path,
        freeroam,
        vehicles: entries,
    } = file.deserialize(file.parse()?)?;
    let mut vehicles = Vec::new();
    for entry in &entries {
        vehicles.push(read_vehicle(file, entry)?);
    }
    check_vehicles(&vehicles)
        .map_err(|error| file.error(entries[error.index].name.span(), error.cause))?;

    let roles = vehicles.iter().enumerate().map(|(index, vehicle)| {
        let is_player = index == 0;
        let role = table! { "playerUsable" => true, "startFocus" => is_player.then_some(true) };
        (&vehicle.request.name, role)
    });
    let info = table! {
        "name" => &file.name,
        "description" => description,
        "difficulty" => 0,
        "authors" => "beamng-mock",
        "vehicles" => roles.collect::<Table>(),
    };

    let path = match path {
        Some(path) if path.get_ref().starts_with('/') && path.get_ref().ends_with(".json") => {
            path.into_inner()
        }
        Some(path) => {
            return Err(file.error(path.span(), "path must start with / and end in .json"));
        }
        None => Scenario::info_path(&level, &file.name),
    };
    Ok(Scenario {
        path,
        level,
        info,
        is_freeroam: freeroam,
        vehicles,
        ..Scenario::default()
    })
}

fn read_vehicle(file: &DataFile, entry: &VehicleEntry) -> Result<ScenarioVehicle, ContentError> {
    let position = geometry::checked_position(entry.pos.get_ref().0)
        .map_err(|requirement| file.error(entry.pos.span(), format!("pos {requirement}")))?;
    let mut pose = Pose::at(position);
    if let Some(rot) = &entry.rot {
        pose.rotation = check_quaternion(*rot.get_ref())
            .and_then(geometry::checked_rotation)
            .map_err(|requirement| file.error(rot.span(), format!("rot {requirement}")))?;
    }

    Ok(ScenarioVehicle {
        request: SpawnRequest {
            name: entry.name.get_ref().clone(),
            model: entry.model.clone(),
            config: entry.config.clone(),
            license: entry.license.clone(),
            ..SpawnRequest::default()
        },
        pose,
        placement: Placement::OnNearGround,
    })
}
