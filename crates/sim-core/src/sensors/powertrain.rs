//! The powertrain sensor: speeds and torques from the engine to the wheels.

use super::{SampleInput, SensorModel};
use crate::math::RAD_PER_S_PER_RPM;
use crate::{Drive, GearboxKind, Vehicle};

/// A powertrain sensor, which has no settings.
#[derive(Debug, Clone, Copy, Default)]
pub struct PowertrainSensor {
    /// The powertrain at the end of the last frame, for samples that fall between two frames.
    previous: Option<Powertrain>,
}

impl SensorModel for PowertrainSensor {
    type Reading = Powertrain;

    fn measure(&mut self, input: &SampleInput) -> Option<Powertrain> {
        let current = Powertrain::of(input.vehicle);
        Some(match &self.previous {
            Some(previous) => current.lerp_speeds(previous, input.ago_s / input.frame_s),
            None => current,
        })
    }

    fn on_frame_end(&mut self, vehicle: &Vehicle) {
        self.previous = Some(Powertrain::of(vehicle));
    }

    fn on_restart(&mut self) {
        self.previous = None;
    }
}

/// One link of the powertrain, such as the clutch or a differential.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PowertrainDevice {
    /// The game's name for the device, which is unique within the vehicle.
    pub name: &'static str,
    /// The name of the device that drives this one, and the number of its output, counted from 1.
    pub parent: Option<(&'static str, u8)>,
    /// The speed of the device's input.
    pub input_rad_per_s: f64,
    /// The ratio of input speed to output speed, while nothing slips.
    pub ratio: f64,
    /// The number of outputs. All outputs have the same speed and torque.
    pub output_count: u8,
    /// The speed of each output.
    pub output_rad_per_s: f64,
    /// The torque at each output.
    pub output_nm: f64,
}

/// The few values from which the state of every [`PowertrainDevice`] follows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Powertrain {
    drive: Drive,
    gearbox: GearboxKind,
    /// The ratio of the engaged gear: negative in reverse, and zero in neutral.
    gear_ratio: f64,
    final_drive: f64,
    engine_rad_per_s: f64,
    /// The speed of the gearbox's output shaft.
    shaft_rad_per_s: f64,
    /// The torque on the gearbox's output shaft.
    shaft_nm: f64,
}

/// The game's names for the devices of one driven axle.
struct AxleNames {
    shaft: &'static str,
    differential: &'static str,
    left: &'static str,
    right: &'static str,
}

const FRONT_AXLE: AxleNames = AxleNames {
    shaft: "driveshaft_F",
    differential: "differential_F",
    left: "wheelaxleFL",
    right: "wheelaxleFR",
};
const REAR_AXLE: AxleNames = AxleNames {
    shaft: "driveshaft",
    differential: "differential_R",
    left: "wheelaxleRL",
    right: "wheelaxleRR",
};

impl Powertrain {
    /// The current state of a vehicle's powertrain.
    pub fn of(vehicle: &Vehicle) -> Self {
        let spec = &*vehicle.spec;
        // The distance that the vehicle rolls for each radian of the gearbox's output shaft.
        let m_per_rad = spec.tyre_radius_m / spec.final_drive;
        Self {
            drive: spec.drive,
            gearbox: spec.gearbox,
            gear_ratio: spec.engine_rad_per_m(vehicle.gearbox.engaged_gear(spec)) * m_per_rad,
            final_drive: spec.final_drive,
            engine_rad_per_s: vehicle.engine.rpm * RAD_PER_S_PER_RPM,
            shaft_rad_per_s: vehicle.gearbox_output_rad_per_s(),
            shaft_nm: vehicle
                .wheels()
                .iter()
                .map(|wheel| wheel.drive_force_n)
                .sum::<f64>()
                * m_per_rad,
        }
    }

    /// Moves the speeds `fraction` of the way to those of `other`, and keeps everything else.
    fn lerp_speeds(self, other: &Self, fraction: f64) -> Self {
        let lerp = |from: f64, to: f64| from + (to - from) * fraction;
        Self {
            engine_rad_per_s: lerp(self.engine_rad_per_s, other.engine_rad_per_s),
            shaft_rad_per_s: lerp(self.shaft_rad_per_s, other.shaft_rad_per_s),
            ..self
        }
    }

    /// All devices, from the engine to the wheels. A prop or a trailer has none.
    pub fn devices(&self) -> Vec<PowertrainDevice> {
        let axles: &[AxleNames] = match self.drive {
            Drive::None => return Vec::new(),
            Drive::Front => &[FRONT_AXLE],
            Drive::Rear => &[REAR_AXLE],
            Drive::All => &[REAR_AXLE, FRONT_AXLE],
        };
        let is_neutral = self.gear_ratio == 0.0;

        let engine = PowertrainDevice {
            name: "mainEngine",
            parent: None,
            input_rad_per_s: self.engine_rad_per_s,
            ratio: 1.0,
            output_count: 1,
            output_rad_per_s: self.engine_rad_per_s,
            output_nm: if is_neutral {
                0.0
            } else {
                self.shaft_nm / self.gear_ratio
            },
        };
        let coupling_name = if self.gearbox == GearboxKind::Automatic {
            "torqueConverter"
        } else {
            "clutch"
        };
        // The coupling may slip, so in gear its output turns with the gearbox, not with the engine.
        let mut coupling = engine.child(coupling_name, 1, 1.0, 1);
        if !is_neutral {
            coupling.output_rad_per_s = self.shaft_rad_per_s * self.gear_ratio;
        }
        let gearbox = PowertrainDevice {
            ratio: self.gear_ratio,
            output_rad_per_s: self.shaft_rad_per_s,
            output_nm: self.shaft_nm,
            ..coupling.child("gearbox", 1, 1.0, 1)
        };
        let mut devices = vec![engine, coupling, gearbox];

        let mut axle_parent = gearbox;
        if axles.len() > 1 {
            axle_parent = gearbox.child("transfercase", 1, 1.0, 2);
            devices.push(axle_parent);
        }
        for (names, parent_output) in axles.iter().zip(1..) {
            let shaft = axle_parent.child(names.shaft, parent_output, 1.0, 1);
            let differential = shaft.child(names.differential, 1, self.final_drive, 2);
            devices.extend([
                shaft,
                differential,
                differential.child(names.left, 1, 1.0, 1),
                differential.child(names.right, 2, 1.0, 1),
            ]);
        }
        devices
    }
}

impl PowertrainDevice {
    /// Creates a lossless device that this one drives through its output `parent_output`.
    fn child(&self, name: &'static str, parent_output: u8, ratio: f64, output_count: u8) -> Self {
        Self {
            name,
            parent: Some((self.name, parent_output)),
            input_rad_per_s: self.output_rad_per_s,
            ratio,
            output_count,
            output_rad_per_s: self.output_rad_per_s / ratio,
            output_nm: self.output_nm * ratio / f64::from(output_count),
        }
    }
}
