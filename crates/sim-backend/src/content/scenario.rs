//! `<name>.toml`: a level and the vehicles on it.

use schemars::JsonSchema;
use serde::Deserialize;
use sim_core::{Placement, Pose};
use tcom_protocol::{Table, table};
use toml::Spanned;

use super::numbers::{Numbers, check_quaternion};
use super::{ContentError, DataFile};
use crate::geometry;
use crate::scenario::{Scenario, VehiclePlan, check_names};
use crate::scenario_store::info_path;
use crate::vehicle_order::VehicleOrder;

/// A scenario of beamng-mock.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScenarioFile {
    level: String,
    description: Option<String>,
    /// The path under which clients load it, if not the usual one of its level and name.
    #[schemars(with = "Option<String>")]
    path: Option<Spanned<String>>,
    /// Whether it only sets up a level, and counts as no scenario.
    #[serde(default)]
    freeroam: bool,
    /// The first is the player's.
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
    let vehicles = entries
        .iter()
        .map(|entry| plan(file, entry))
        .collect::<Result<Vec<_>, _>>()?;
    check_names(&vehicles)
        .map_err(|(index, cause)| file.error(entries[index].name.span(), cause))?;

    // The first vehicle is the player's.
    let roles = vehicles.iter().enumerate().map(|(index, plan)| {
        (
            &plan.order.name,
            table! { "playerUsable" => true, "startFocus" => (index == 0).then_some(true) },
        )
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
        None => info_path(&level, &file.name),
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

fn plan(file: &DataFile, entry: &VehicleEntry) -> Result<VehiclePlan, ContentError> {
    let position = geometry::position(entry.pos.get_ref().0);
    let mut pose = Pose::at(
        position.map_err(|rule| file.error(entry.pos.span(), format_args!("pos {rule}")))?,
    );
    if let Some(rot) = &entry.rot {
        let rotation = check_quaternion(*rot.get_ref()).and_then(geometry::rotation);
        pose.rotation =
            rotation.map_err(|rule| file.error(rot.span(), format_args!("rot {rule}")))?;
    }
    let order = VehicleOrder {
        name: entry.name.get_ref().clone(),
        model: entry.model.clone(),
        config: entry.config.clone(),
        license: entry.license.clone(),
        ..VehicleOrder::default()
    };
    Ok(VehiclePlan {
        order,
        pose,
        placement: Placement::OnNearGround,
    })
}
