//! Describes the simulation's state under the keys and in the units of the game's sensors.
//!
//! Each function here reads a vehicle, and describes it for a reply, a log or Lua. None changes
//! anything. The classical sensors, which a `SensorRequest` reads, are [`state`], [`g_forces`],
//! [`electrics()`] and [`damage()`], in the layout of vehicle/extensions/tech/techCore.lua.
//! [`powertrain()`] describes the devices from engine to wheels, [`wheel`] one wheel, and
//! `structure` a vehicle's mass and nodes. Each automated sensor lays out its own readings, in
//! `handlers::sensors`.

mod damage;
mod electrics;
mod powertrain;
mod structure;
mod wheels;

use sim_core::Vehicle;
use tcom_protocol::messages::{ClassicalSensorType, GForcesReading, StateReading, VehicleState};

pub use damage::{damage, energy_for_damage_j, total_damage};
pub use electrics::electrics;
pub use powertrain::{powertrain, powertrain_device};
pub use structure::{StructureNode, find_nodes, mass_properties, node_info};
pub use wheels::{WHEEL_NAMES, wheel};

/// Describes a vehicle's position, orientation and velocity.
pub fn pose_and_velocity(vehicle: &Vehicle) -> VehicleState {
    let pose = vehicle.pose();
    VehicleState {
        pos: pose.position.to_array(),
        dir: pose.forward().to_array(),
        up: pose.up().to_array(),
        vel: vehicle.velocity_mps().to_array(),
        front: None,
        rotation: None,
        time_s: None,
    }
}

/// Returns the reading of the State sensor.
pub fn state(vehicle: &Vehicle, time_s: f64) -> StateReading {
    StateReading {
        reading_type: "VehicleUpdate",
        state: VehicleState {
            front: Some(vehicle.front().to_array()),
            // The game's quaternions are the inverse of the textbook ones.
            rotation: Some(vehicle.pose().rotation.conjugate().to_array()),
            time_s: Some(time_s),
            ..pose_and_velocity(vehicle)
        },
    }
}

/// Returns the reading of the GForces sensor.
pub fn g_forces(vehicle: &Vehicle) -> GForcesReading {
    let raw = vehicle.gauges.g_force_mps2;
    let smooth = vehicle.gauges.smooth_g_force_mps2;
    GForcesReading {
        reading_type: ClassicalSensorType::GForces.into(),
        x: raw.x,
        y: raw.y,
        z: raw.z,
        smooth_x: smooth.x,
        smooth_y: smooth.y,
        smooth_z: smooth.z,
    }
}
