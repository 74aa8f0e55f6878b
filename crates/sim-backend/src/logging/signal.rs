//! The quantities that a log can hold, and the game's names for them
//! (common/tech/signalResolver.lua).

use std::cell::OnceCell;
use std::f64::consts::PI;

use glam::DVec3;
use sim_core::Vehicle;
use sim_core::sensors::{Powertrain, PowertrainDevice};
use sim_core::vehicle::{Inputs, Motion};
use tcom_protocol::{Table, Value};

use crate::readings::{self, WHEEL_NAMES};

const AXIS_NAMES: [&str; 3] = ["X", "Y", "Z"];
/// The names of the driver's signals, in the order of [`Signal::Input`]. Each has a synonym that
/// ends in `Input`.
const INPUT_NAMES: [&str; 5] = [
    "throttle",
    "steeringWheelPosition",
    "clutch",
    "parkingBrake",
    "brake",
];
/// The prefixes of the names of a wheel's signals, each with its key in [`readings::wheel`].
const WHEEL_SIGNALS: [(&str, &str); 6] = [
    ("wheelSpeed", "wheelSpeed"),
    ("angularVelocity", "angularVelocity"),
    ("downforce", "downForce"),
    ("brakingTorque", "brakingTorque"),
    ("propulsionTorque", "propulsionTorque"),
    ("frictionTorque", "frictionTorque"),
];
/// The prefixes of the points whose coordinates only the game's editor hands to a log.
const EDITOR_POINTS: [&str; 6] = [
    "vehicleCOGWithWheels",
    "vehicleCOGWithoutWheels",
    "vehicleMidFrontBumper",
    "vehicleMidRearBumper",
    "vehicleFrontAxleMidpoint",
    "vehicleRearAxleMidpoint",
];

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
    /// The reading of the GForces sensor along an axis of the vehicle.
    GForce(usize),
    /// The vehicle's forward direction along a world axis.
    Forward(usize),
    /// The vehicle's upward direction along a world axis.
    Up(usize),
    /// The vehicle's rightward direction along a world axis.
    Right(usize),
    /// An angle of the statistics log: 0 for roll, 1 for pitch and 2 for yaw.
    Angle(usize),
    /// An angle of the signal log: 0 for roll with the right side up, 1 for pitch with the nose
    /// down, and 2 for yaw clockwise from +Y.
    Attitude(usize),
    /// The magnitude of the velocity.
    Speed,
    /// A commanded input: from 0 to 4, the throttle, steering, clutch, parking brake and brake.
    Input(usize),
    /// An input after the game's smoothing, with the numbers of [`Self::Input`].
    FilteredInput(usize),
    /// The value of the Electrics sensor that has this key.
    Electrics(String),
    /// A value of a wheel's table in the game's Lua.
    Wheel { number: usize, key: &'static str },
    /// A value of a powertrain device.
    Device { name: String, key: String },
    /// A fault that the simulation never has.
    AlwaysFalse,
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

    /// Whether the game knows a name, but leaves its column empty in a log that a client starts.
    pub fn is_filled_only_by_editor(name: &str) -> bool {
        let is_size =
            suffix_index(name, "vehicleInitial", &["Length", "Width", "Height"]).is_some();
        let is_coordinate = |point: &&str| suffix_index(name, point, &AXIS_NAMES).is_some();
        is_size || EDITOR_POINTS.iter().any(is_coordinate)
    }

    /// Works out what a name refers to. Any name without a known pattern is taken for a key of the
    /// Electrics sensor.
    fn parse(name: &str) -> Self {
        let axis_after = |prefix: &str| suffix_index(name, prefix, &AXIS_NAMES);
        let input_name = name.strip_suffix("Input").unwrap_or(name);
        if let Some(axis) = axis_after("vehiclePosition") {
            Self::Position(axis)
        } else if let Some(axis) = axis_after("vehicleVelocity") {
            Self::Velocity(axis)
        } else if let Some(axis) = axis_after("vehicleAcceleration") {
            Self::GForce(axis)
        } else if let Some(axis) = axis_after("vehicleForward") {
            Self::Forward(axis)
        } else if let Some(axis) = axis_after("vehicleUp") {
            Self::Up(axis)
        } else if let Some(axis) = axis_after("vehicleRight") {
            Self::Right(axis)
        } else if let Some(axis) = suffix_index(name, "vehicle", &["Roll", "Pitch", "Yaw"]) {
            Self::Attitude(axis)
        } else if let Some(index) = INPUT_NAMES.iter().position(|known| *known == input_name) {
            Self::FilteredInput(index)
        } else if let Some(signal) = parse_wheel_signal(name) {
            signal
        } else if name == "vehicleGroundSpeed" {
            Self::Speed
        } else if name == "vehicleAltitude" {
            Self::Electrics("altitude".to_owned())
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
            Self::GForce(axis) => source.vehicle.gauges.g_force_mps2[*axis].into(),
            Self::Forward(axis) => motion.pose.forward()[*axis].into(),
            Self::Up(axis) => motion.pose.up()[*axis].into(),
            Self::Right(axis) => (-motion.pose.left()[*axis]).into(),
            Self::Attitude(axis) => {
                let [roll_rad, pitch_rad, yaw_rad] = motion.pose.roll_pitch_yaw();
                // The pose's yaw runs anticlockwise from -Y.
                let compass_rad = PI.copysign(yaw_rad) - yaw_rad;
                [-roll_rad, -pitch_rad, compass_rad][*axis].into()
            }
            Self::Angle(axis) => motion.pose.roll_pitch_yaw()[*axis].into(),
            Self::Speed => motion.velocity_at(source.position()).length().into(),
            Self::Input(index) => input_at(source.vehicle.controls.commanded(), *index).into(),
            Self::FilteredInput(index) => input_at(source.vehicle.controls.filtered, *index).into(),
            Self::Electrics(key) => source.electrics()[key].clone(),
            Self::Wheel { number, key } => readings::wheel(source.vehicle, *number)[key].clone(),
            Self::Device { name, key } => match source.device(name) {
                Some(device) => Table::from(readings::powertrain_device(device))[key].clone(),
                None => Value::Nil,
            },
            Self::AlwaysFalse => false.into(),
            Self::Missing => Value::Nil,
        }
    }
}

/// Returns the index of the suffix that follows `prefix` in `name`, and ends it.
fn suffix_index(name: &str, prefix: &str, suffixes: &[&str]) -> Option<usize> {
    let suffix = name.strip_prefix(prefix)?;
    suffixes.iter().position(|known| *known == suffix)
}

/// Reads the name of a wheel's signal. The wheel is given by its name or by its number.
fn parse_wheel_signal(name: &str) -> Option<Signal> {
    let (wheel, key) = WHEEL_SIGNALS
        .iter()
        .find_map(|(prefix, key)| Some((name.strip_prefix(prefix)?.trim(), *key)))?;
    let number = match wheel.parse::<usize>() {
        // The game falls back to counting from 1 for a number that no wheel has.
        Ok(number) if number <= WHEEL_NAMES.len() => number.min(WHEEL_NAMES.len() - 1),
        _ => WHEEL_NAMES.iter().position(|known| *known == wheel)?,
    };
    Some(Signal::Wheel { number, key })
}

/// Returns the input that has the number `index` in [`Signal::Input`].
fn input_at(inputs: Inputs, index: usize) -> f64 {
    let values = [
        inputs.throttle,
        inputs.steering,
        inputs.clutch,
        inputs.parking_brake,
        inputs.brake,
    ];
    values[index]
}
