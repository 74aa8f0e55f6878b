//! A vehicle's state under the keys and in the units of the game's classical sensors.

mod damage;
mod electrics;
mod samples;
mod structure;

use sim_core::Vehicle;
use tcom_protocol::{Table, table};

pub use damage::{damage, total_damage};
pub use electrics::electrics;
pub use samples::{device, from_zero, samples};
pub use structure::{Node, find_nodes, mass_properties, node_info};

use crate::geometry::{quaternion, vector};

pub fn motion(vehicle: &Vehicle) -> Table {
    let pose = vehicle.pose();
    table! {
        "pos" => vector(pose.position),
        "dir" => vector(pose.forward()),
        "up" => vector(pose.up()),
        "vel" => vector(vehicle.velocity_mps()),
    }
}

pub fn state(vehicle: &Vehicle, time_s: f64) -> Table {
    let mut state = motion(vehicle);
    state.push("front", vector(vehicle.front()));
    state.push("rotation", quaternion(vehicle.pose().rotation));
    state.push("time", time_s);
    table! { "type" => "VehicleUpdate", "state" => state }
}

pub fn g_forces(vehicle: &Vehicle) -> Table {
    let (raw, smooth) = (
        vehicle.gauges.g_force_mps2,
        vehicle.gauges.smooth_g_force_mps2,
    );
    table! {
        "type" => "GForces",
        "gx" => raw.x, "gy" => raw.y, "gz" => raw.z,
        "gx2" => smooth.x, "gy2" => smooth.y, "gz2" => smooth.z,
    }
}
