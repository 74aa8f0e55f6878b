//! A vehicle's wheels and brakes, as Lua, the logs and the Electrics sensor show them
//! (vehicle/wheels.lua).

use sim_core::vehicle::WheelPlace;
use sim_core::{GroundModel, Vehicle};
use tcom_protocol::{Table, table};

/// The names of the wheels, in the order of the game's wheel numbers.
pub const WHEEL_NAMES: [&str; 4] = ["RR", "RL", "FR", "FL"];

/// The id that stands for both materials of a wheel in the air.
const NO_MATERIAL_ID: i32 = -1;
/// The id of a tyre's own material.
const RUBBER_ID: i32 = 4;

/// Returns the table that the game's Lua has for a wheel.
pub fn wheel(vehicle: &Vehicle, number: usize) -> Table {
    let spec = &*vehicle.spec;
    let place = WheelPlace::ALL[number];
    let state = vehicle.wheels()[number];
    let radius_m = spec.tyre_radius_m;
    let is_broken = vehicle.damage.is_wheel_broken[number];
    let torque_nm = |force_n: f64| if is_broken { 0.0 } else { force_n * radius_m };
    // The game measures a wheel's spin and driving torque about its axle, which points the other
    // way on the left side.
    let direction = if place.is_left { -1.0 } else { 1.0 };
    let spin_rad_per_s = direction * state.tread_speed_mps / radius_m;

    let mut values = table! {
        "name" => WHEEL_NAMES[number],
        "wheelID" => number as f64,
        "cid" => number as f64,
        "rotatorType" => "wheel",
        "wheelDir" => direction,
        "radius" => radius_m,
        "dynamicRadius" => radius_m,
        "hasTire" => true,
        "hasABS" => spec.abs,
        "isSpeedo" => 1,
        "isPropulsed" => place.is_driven(spec),
        "isBroken" => is_broken,
        "isTireDeflated" => vehicle.damage.is_flat[number],
        "isBrakeMolten" => false,
        "wheelSpeed" => state.tread_speed_mps,
        "angularVelocity" => spin_rad_per_s,
        "angularVelocityBrakeCouple" => spin_rad_per_s,
        "propulsionTorque" => direction * torque_nm(state.drive_force_n),
        "brakingTorque" => torque_nm(state.brake_force_n),
        "frictionTorque" => torque_nm(state.rolling_resistance_n),
        "brakeTorque" => place.full_brake_force_n(spec) * radius_m,
        "downForce" => state.load_n,
        "downForceRaw" => state.load_n,
        "lastSlip" => state.slip_mps.length(),
        "lastSideSlip" => state.slip_mps.y.abs(),
        "contactMaterialID1" => state.ground_model.map_or(NO_MATERIAL_ID, material_id),
        "contactMaterialID2" => state.ground_model.map_or(NO_MATERIAL_ID, |_| RUBBER_ID),
        "contactDepth" => state.ground_model.map_or(0.0, GroundModel::depth_m),
    };
    values.append(brake_thermals(vehicle, number));
    values
}

/// Returns the temperatures of a wheel's brake, and the efficiency that they give in the game.
pub(super) fn brake_thermals(vehicle: &Vehicle, number: usize) -> Table {
    let surface_c = vehicle.gauges.brake_surface_c[number];
    table! {
        "brakeSurfaceTemperature" => surface_c,
        "brakeCoreTemperature" => vehicle.gauges.brake_core_c[number],
        "brakeThermalEfficiency" => pad_efficiency(surface_c),
    }
}

/// Returns the efficiency of the game's `sport` pads, which an etk800 has. A pad bites better as it
/// warms up, and fades above about 500 °C.
fn pad_efficiency(surface_c: f64) -> f64 {
    let logistic = |x: f64| 1.0 / (1.0 + libm::exp(-x));
    let warming = logistic(2.0 + 0.019_231 * surface_c);
    let fading = logistic(9.75 - 0.0136 * surface_c);
    (warming + fading - 0.993).clamp(0.0, 1.0)
}

/// Returns the id of a surface's material (common/particles.json).
fn material_id(ground: GroundModel) -> i32 {
    match ground.name() {
        "METAL" => 2,
        "PLASTIC" => 3,
        "WOOD" => 6,
        "LEAVES_STRONG" => 7,
        "ASPHALT_WET" => 11,
        "SLIPPERY" => 12,
        "ROCK" => 13,
        "DIRT_DUSTY" => 14,
        "DIRT" => 15,
        "SAND" => 16,
        "MUD" => 18,
        "GRAVEL" => 19,
        "GRASS" => 20,
        "ICE" => 21,
        "SNOW" => 22,
        "RUMBLE_STRIP" => 29,
        "LEAVES_THIN" => 31,
        // Asphalt stands in for the surfaces that have no material of their name.
        _ => 10,
    }
}
