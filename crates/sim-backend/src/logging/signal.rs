//! The quantities that a log can hold, and the game's names for them.

use std::cell::OnceCell;

use glam::DVec3;
use sim_core::Vehicle;
use sim_core::sensors::{Powertrain, PowertrainDevice};
use sim_core::vehicle::Motion;
use tcom_protocol::{Table, Value, table};

use crate::readings;

/// The names of the wheels, in the order of the game's wheel numbers.
pub const WHEEL_NAMES: [&str; 4] = ["RR", "RL", "FR", "FL"];

const AXIS_NAMES: [&str; 3] = ["X", "Y", "Z"];
/// The names of the input signals, in the order of [`Signal::Input`].
const INPUT_NAMES: [&str; 5] = [
    "throttleInput",
    "steeringWheelPositionInput",
    "clutchInput",
    "parkingBrakeInput",
    "brakeInput",
];

/// The distance of a wheel from the vehicle's centre line, as a fraction of the vehicle's width.
const HALF_TRACK_FRACTION: f64 = 0.44;
/// The fraction of the whole braking torque that acts on each front wheel.
const FRONT_BRAKE_FRACTION: f64 = 0.32;
/// The fraction of the whole braking torque that acts on each rear wheel.
const REAR_BRAKE_FRACTION: f64 = 0.18;

/// A vehicle from which signals are read. Costly readings are made once, when first needed.
pub(super) struct SignalSource<'a> {
    /// The vehicle's motion at the time of the row, which may lie within the last frame. All other
    /// values are those at the end of the frame.
    pub motion: Motion,
    vehicle: &'a Vehicle,
    electrics: OnceCell<Table>,
    devices: OnceCell<Vec<PowertrainDevice>>,
}

impl<'a> SignalSource<'a> {
    pub fn new(vehicle: &'a Vehicle) -> Self {
        Self {
            motion: vehicle.motion(),
            vehicle,
            electrics: OnceCell::new(),
            devices: OnceCell::new(),
        }
    }

    /// Returns the position of the vehicle's reference node.
    fn position(&self) -> DVec3 {
        let (_, reference_node) = self.vehicle.spec.named_nodes()[0];
        self.motion.pose.to_world(reference_node)
    }

    fn electrics(&self) -> &Table {
        self.electrics
            .get_or_init(|| readings::electrics(self.vehicle))
    }

    fn device(&self, name: &str) -> Option<&PowertrainDevice> {
        let devices = self
            .devices
            .get_or_init(|| Powertrain::of(self.vehicle).devices());
        devices.iter().find(|device| device.name == name)
    }
}

/// The quantity in one column of a log.
#[derive(Debug, Clone)]
pub enum Signal {
    /// The position along a world axis: 0 for X, 1 for Y and 2 for Z.
    Position(usize),
    /// The velocity along a world axis.
    Velocity(usize),
    /// The acceleration along a world axis.
    Acceleration(usize),
    /// An angle: 0 for roll, 1 for pitch and 2 for yaw.
    Angle(usize),
    /// The magnitude of the velocity.
    Speed,
    /// A commanded input: from 0 to 4, the throttle, steering, clutch, parking brake and brake.
    Input(usize),
    /// The value of the Electrics sensor that has this key.
    Electrics(String),
    /// A value of a wheel's table in the game's Lua.
    Wheel { number: usize, key: &'static str },
    /// A value of a powertrain device.
    Device { name: String, key: String },
    /// A column that the game has and the simulation has no value for.
    Missing,
}

impl Signal {
    /// Finds a signal by the game's name for it. Returns `None` if the vehicle has no such signal.
    pub fn from_name(name: &str, vehicle: &Vehicle) -> Option<Self> {
        let signal = Self::parse(name);
        match signal.read(&SignalSource::new(vehicle)) {
            Value::Nil | Value::Table(_) => None,
            _ => Some(signal),
        }
    }

    /// Works out what a name refers to. Any name without a known pattern is taken for a key of the
    /// Electrics sensor.
    fn parse(name: &str) -> Self {
        let suffix_index = |prefix: &str, suffixes: &[&str]| {
            let suffix = name.strip_prefix(prefix)?;
            suffixes.iter().position(|known| *known == suffix)
        };
        if let Some(axis) = suffix_index("vehiclePosition", &AXIS_NAMES) {
            Self::Position(axis)
        } else if let Some(axis) = suffix_index("vehicleVelocity", &AXIS_NAMES) {
            Self::Velocity(axis)
        } else if let Some(axis) = suffix_index("vehicleAcceleration", &AXIS_NAMES) {
            Self::Acceleration(axis)
        } else if let Some(axis) = suffix_index("vehicle", &["Roll", "Pitch", "Yaw"]) {
            Self::Angle(axis)
        } else if let Some(index) = suffix_index("", &INPUT_NAMES) {
            Self::Input(index)
        } else if let Some(number) = suffix_index("wheelSpeed", &WHEEL_NAMES) {
            Self::Wheel {
                number,
                key: "wheelSpeed",
            }
        } else if name == "vehicleGroundSpeed" {
            Self::Speed
        } else if name == "vehicleAltitude" {
            Self::Position(2)
        } else if let Some((device, key)) = name.split_once(' ') {
            Self::Device {
                name: device.to_owned(),
                key: key.to_owned(),
            }
        } else {
            Self::Electrics(name.to_owned())
        }
    }

    /// Returns the signal's value, which is nil if the vehicle has none.
    pub(super) fn read(&self, source: &SignalSource) -> Value {
        let motion = &source.motion;
        match self {
            Self::Position(axis) => source.position()[*axis].into(),
            Self::Velocity(axis) => motion.velocity_at(source.position())[*axis].into(),
            Self::Acceleration(axis) => motion.acceleration_at(source.position())[*axis].into(),
            Self::Angle(axis) => motion.pose.roll_pitch_yaw()[*axis].into(),
            Self::Speed => motion.velocity_at(source.position()).length().into(),
            Self::Input(index) => {
                let commanded = source.vehicle.controls.commanded();
                let inputs = [
                    commanded.throttle,
                    commanded.steering,
                    commanded.clutch,
                    commanded.parking_brake,
                    commanded.brake,
                ];
                inputs[*index].into()
            }
            Self::Electrics(key) => source.electrics()[key].clone(),
            Self::Wheel { number, key } => wheel_table(source.vehicle, *number)[key].clone(),
            Self::Device { name, key } => match source.device(name) {
                Some(device) => Table::from(readings::powertrain_device(device))[key].clone(),
                None => Value::Nil,
            },
            Self::Missing => Value::Nil,
        }
    }
}

/// Returns the table that the game's Lua has for a wheel.
///
/// The vehicle model has no single wheels, so the values are derived from those of the whole
/// vehicle.
pub fn wheel_table(vehicle: &Vehicle, number: usize) -> Table {
    let spec = &*vehicle.spec;
    let name = WHEEL_NAMES[number];
    let is_front = name.starts_with('F');
    let is_right = name.ends_with('R');

    // The outer wheels of a bend have further to go.
    let half_track_m = spec.width_m * HALF_TRACK_FRACTION;
    let rightwards_m = if is_right {
        half_track_m
    } else {
        -half_track_m
    };
    let tread_mps = vehicle.tyres.tread_speed_mps;
    let speed_mps = if tread_mps == 0.0 {
        0.0
    } else {
        tread_mps + vehicle.body.yaw_rate_rad_per_s * rightwards_m
    };

    let drive_shaft = Powertrain::of(vehicle)
        .devices()
        .into_iter()
        .find(|device| device.name.strip_prefix("wheelaxle") == Some(name));

    let axle_index = if is_front { 0 } else { 1 };
    let brake_core_c = vehicle.gauges.brake_core_c[axle_index];
    let brake_surface_c = vehicle.gauges.brake_surface_c[axle_index];
    let total_brake_torque_nm =
        -sim_core::DEFAULT_GRAVITY_MPS2 * spec.brake_g * spec.mass_kg * spec.tyre_radius_m;
    let brake_fraction = if is_front {
        FRONT_BRAKE_FRACTION
    } else {
        REAR_BRAKE_FRACTION
    };

    table! {
        "name" => name,
        "wheelID" => number as f64,
        "radius" => spec.tyre_radius_m,
        "wheelSpeed" => speed_mps,
        "angularVelocity" => speed_mps / spec.tyre_radius_m,
        "isBroken" => false,
        "isPropulsed" => drive_shaft.is_some(),
        "isTireDeflated" => vehicle.damage.is_flat[number],
        "isBrakeMolten" => false,
        "brakeCoreTemperature" => brake_core_c,
        "brakeSurfaceTemperature" => brake_surface_c,
        "propulsionTorque" => drive_shaft.map_or(0.0, |shaft| shaft.output_nm),
        "brakeTorque" => total_brake_torque_nm * brake_fraction,
    }
}
