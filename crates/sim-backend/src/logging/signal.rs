//! The quantities that a log can hold, by the game's names for them.

use std::cell::OnceCell;

use glam::DVec3;
use sim_core::Vehicle;
use sim_core::sensors::{Powertrain, PowertrainDevice};
use sim_core::vehicle::Motion;
use tcom_protocol::{Table, Value, table};

use crate::readings;

/// In the order of the game's wheel numbers.
pub const WHEELS: [&str; 4] = ["RR", "RL", "FR", "FL"];

/// A vehicle at some time in the last frame. Only its motion is that of the very moment.
pub(super) struct Moment<'a> {
    pub motion: Motion,
    vehicle: &'a Vehicle,
    electrics: OnceCell<Table>,
    devices: OnceCell<Vec<PowertrainDevice>>,
}

impl<'a> Moment<'a> {
    pub fn of(vehicle: &'a Vehicle) -> Self {
        Self {
            motion: vehicle.motion(),
            vehicle,
            electrics: OnceCell::new(),
            devices: OnceCell::new(),
        }
    }

    fn position(&self) -> DVec3 {
        let (_, reference) = self.vehicle.spec.named_nodes()[0];
        self.motion.pose.to_world(reference)
    }
}

#[derive(Debug, Clone)]
pub enum Signal {
    Position(usize),
    Velocity(usize),
    Acceleration(usize),
    /// Roll, pitch or yaw.
    Angle(usize),
    Speed,
    /// Throttle, steering, clutch, parking brake or brake, as commanded.
    Input(usize),
    Electrics(String),
    /// A key of that wheel.
    Wheel(usize, &'static str),
    /// A key of that device.
    Device(String, String),
    /// A column of the game's that has no counterpart here.
    Missing,
}

impl Signal {
    /// `None` if that vehicle has no such signal.
    pub fn named(name: &str, vehicle: &Vehicle) -> Option<Self> {
        const INPUTS: [&str; 5] = [
            "throttleInput",
            "steeringWheelPositionInput",
            "clutchInput",
            "parkingBrakeInput",
            "brakeInput",
        ];
        let after = |prefix, endings: &[&str]| {
            endings
                .iter()
                .position(|ending| name.strip_prefix(prefix) == Some(ending))
        };
        let axis = |prefix| after(prefix, &["X", "Y", "Z"]);
        let signal = None
            .or(axis("vehiclePosition").map(Self::Position))
            .or(axis("vehicleVelocity").map(Self::Velocity))
            .or(axis("vehicleAcceleration").map(Self::Acceleration))
            .or(after("vehicle", &["Roll", "Pitch", "Yaw"]).map(Self::Angle))
            .or(after("", &INPUTS).map(Self::Input))
            .or(after("wheelSpeed", &WHEELS).map(|wheel| Self::Wheel(wheel, "wheelSpeed")))
            .or((name == "vehicleGroundSpeed").then_some(Self::Speed))
            .or((name == "vehicleAltitude").then_some(Self::Position(2)))
            .or(name
                .split_once(' ')
                .map(|(device, key)| Self::Device(device.to_owned(), key.to_owned())))
            .unwrap_or_else(|| Self::Electrics(name.to_owned()));
        (!matches!(
            signal.read(&Moment::of(vehicle)),
            Value::Nil | Value::Table(_)
        ))
        .then_some(signal)
    }

    pub(super) fn read(&self, moment: &Moment) -> Value {
        let Moment {
            motion, vehicle, ..
        } = moment;
        match self {
            Self::Position(axis) => moment.position()[*axis].into(),
            Self::Velocity(axis) => motion.velocity_at(moment.position())[*axis].into(),
            Self::Acceleration(axis) => motion.acceleration_at(moment.position())[*axis].into(),
            Self::Angle(axis) => motion.pose.roll_pitch_yaw()[*axis].into(),
            Self::Speed => motion.velocity_at(moment.position()).length().into(),
            Self::Input(number) => {
                let inputs = vehicle.controls.commanded();
                [
                    inputs.throttle,
                    inputs.steering,
                    inputs.clutch,
                    inputs.parking_brake,
                    inputs.brake,
                ][*number]
                    .into()
            }
            Self::Electrics(key) => moment
                .electrics
                .get_or_init(|| readings::electrics(vehicle))[key]
                .clone(),
            Self::Wheel(number, key) => wheel(vehicle, *number)[key].clone(),
            Self::Device(name, key) => {
                let devices = moment
                    .devices
                    .get_or_init(|| Powertrain::of(vehicle).devices());
                devices
                    .iter()
                    .find(|device| device.name == name)
                    .map(|device| readings::powertrain_device(device)[key].clone())
                    .into()
            }
            Self::Missing => Value::Nil,
        }
    }
}

/// What the game's Lua knows of a wheel.
pub fn wheel(vehicle: &Vehicle, number: usize) -> Table {
    let (spec, name, is_front) = (
        &*vehicle.spec,
        WHEELS[number],
        WHEELS[number].starts_with('F'),
    );
    // The outer wheels of a bend have further to go.
    let side_m = spec.width_m * if name.ends_with('R') { 0.44 } else { -0.44 };
    let tread_mps = vehicle.tyres.tread_speed_mps;
    let speed_mps = if tread_mps == 0.0 {
        0.0
    } else {
        tread_mps + vehicle.body.yaw_rate_rad_per_s * side_m
    };
    let axle = Powertrain::of(vehicle)
        .devices()
        .into_iter()
        .find(|device| device.name.strip_prefix("wheelaxle") == Some(name));
    let all_brakes_nm =
        -sim_core::DEFAULT_GRAVITY_MPS2 * spec.brake_g * spec.mass_kg * spec.tyre_radius_m;
    table! {
        "name" => name,
        "wheelID" => number as f64,
        "radius" => spec.tyre_radius_m,
        "wheelSpeed" => speed_mps,
        "angularVelocity" => speed_mps / spec.tyre_radius_m,
        "isBroken" => false,
        "isPropulsed" => axle.is_some(),
        "isTireDeflated" => vehicle.damage.is_flat[number],
        "isBrakeMolten" => false,
        "brakeCoreTemperature" => vehicle.gauges.brake_core_c[usize::from(!is_front)],
        "brakeSurfaceTemperature" => vehicle.gauges.brake_surface_c[usize::from(!is_front)],
        "propulsionTorque" => axle.map_or(0.0, |axle| axle.output_nm),
        "brakeTorque" => all_brakes_nm * if is_front { 0.32 } else { 0.18 },
    }
}
