//! Describes the simulation's state under the keys and in the units of the game's sensors.
//!
//! Each function here reads a vehicle or a sample, and returns a table for a reply, a log or Lua.
//! None changes anything. The classical sensors, which a `SensorRequest` reads, are [`state`],
//! [`g_forces`], [`electrics()`] and [`damage()`], in the layout of
//! vehicle/extensions/tech/techCore.lua. [`samples()`] describes what the physics sensors have
//! sampled, and `structure` describes a vehicle's mass and nodes. The readings of rendered sensors
//! are made in `crate::sensors`.

mod damage;
mod electrics;
mod samples;
mod structure;

use sim_core::Vehicle;
use tcom_protocol::{Table, table};

pub use damage::{damage, total_damage};
pub use electrics::electrics;
pub use samples::{keyed_from_zero, powertrain, powertrain_device, samples};
pub use structure::{StructureNode, find_nodes, mass_properties, node_info};

use crate::geometry::{quaternion, vector};

/// Describes a vehicle's position, orientation and velocity.
pub fn pose_and_velocity(vehicle: &Vehicle) -> Table {
    let pose = vehicle.pose();
    table! {
        "pos" => vector(pose.position),
        "dir" => vector(pose.forward()),
        "up" => vector(pose.up()),
        "vel" => vector(vehicle.velocity_mps()),
    }
}

/// Returns the reading of the State sensor.
pub fn state(vehicle: &Vehicle, time_s: f64) -> Table {
    let mut state = pose_and_velocity(vehicle);
    state.push("front", vector(vehicle.front()));
    state.push("rotation", quaternion(vehicle.pose().rotation));
    state.push("time", time_s);
    table! { "type" => "VehicleUpdate", "state" => state }
}

/// Returns the reading of the GForces sensor. The keys that end in `2` hold smoothed values.
pub fn g_forces(vehicle: &Vehicle) -> Table {
    let raw = vehicle.gauges.g_force_mps2;
    let smooth = vehicle.gauges.smooth_g_force_mps2;
    table! {
        "type" => "GForces",
        "gx" => raw.x,
        "gy" => raw.y,
        "gz" => raw.z,
        "gx2" => smooth.x,
        "gy2" => smooth.y,
        "gz2" => smooth.z,
    }
}
