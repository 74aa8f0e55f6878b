//! Speeds and torques from the engine to the wheels.

use crate::math::RAD_PER_S_PER_RPM;
use crate::{Drive, GearboxKind, Vehicle};

/// One link of the powertrain, under the game's name for it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Device {
    /// Unique in its vehicle.
    pub name: &'static str,
    /// The device that drives it, and the number of that one's output, from 1.
    pub parent: Option<(&'static str, u8)>,
    /// The speed of its input.
    pub input_rad_per_s: f64,
    /// Input speed over output speed, while nothing slips.
    pub ratio: f64,
    /// How many outputs it has. All turn alike.
    pub outputs: u8,
    /// Of each.
    pub output_rad_per_s: f64,
    /// Of each.
    pub output_nm: f64,
}

/// The few figures from which all devices follow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Powertrain {
    drive: Drive,
    gearbox: GearboxKind,
    gear_ratio: f64,
    final_drive: f64,
    engine_rad_per_s: f64,
    shaft_rad_per_s: f64,
    shaft_nm: f64,
}

impl Powertrain {
    /// As it runs now.
    pub fn of(vehicle: &Vehicle) -> Self {
        let (spec, m_per_rad) = (
            &*vehicle.spec,
            vehicle.spec.tyre_radius_m / vehicle.spec.final_drive,
        );
        Self {
            drive: spec.drive,
            gearbox: spec.gearbox,
            gear_ratio: spec.engine_rad_per_m(vehicle.gearbox.engaged_gear(spec)) * m_per_rad,
            final_drive: spec.final_drive,
            engine_rad_per_s: vehicle.engine.rpm * RAD_PER_S_PER_RPM,
            shaft_rad_per_s: vehicle.gearbox_output_rad_per_s(),
            shaft_nm: vehicle.drive_force_n * m_per_rad,
        }
    }

    /// With the speeds that it had `share` of the way back to `before`.
    pub(super) fn towards(self, before: &Self, share: f64) -> Self {
        Self {
            engine_rad_per_s: self.engine_rad_per_s
                + (before.engine_rad_per_s - self.engine_rad_per_s) * share,
            shaft_rad_per_s: self.shaft_rad_per_s
                + (before.shaft_rad_per_s - self.shaft_rad_per_s) * share,
            ..self
        }
    }

    /// From the engine on. A prop or a trailer has none.
    pub fn devices(&self) -> Vec<Device> {
        const FRONT: [&str; 4] = [
            "driveshaft_F",
            "differential_F",
            "wheelaxleFL",
            "wheelaxleFR",
        ];
        const REAR: [&str; 4] = ["driveshaft", "differential_R", "wheelaxleRL", "wheelaxleRR"];
        let axles: &[_] = match self.drive {
            Drive::None => return Vec::new(),
            Drive::Front => &[FRONT],
            Drive::Rear => &[REAR],
            Drive::All => &[REAR, FRONT],
        };
        let Self {
            gear_ratio,
            engine_rad_per_s,
            shaft_rad_per_s,
            shaft_nm,
            ..
        } = *self;
        let is_neutral = gear_ratio == 0.0;
        let engine = Device {
            name: "mainEngine",
            parent: None,
            input_rad_per_s: engine_rad_per_s,
            ratio: 1.0,
            outputs: 1,
            output_rad_per_s: engine_rad_per_s,
            output_nm: if is_neutral {
                0.0
            } else {
                shaft_nm / gear_ratio
            },
        };
        let coupling = Device {
            output_rad_per_s: if is_neutral {
                engine_rad_per_s
            } else {
                shaft_rad_per_s * gear_ratio
            },
            ..engine.drives(
                if self.gearbox == GearboxKind::Automatic {
                    "torqueConverter"
                } else {
                    "clutch"
                },
                1,
                1.0,
                1,
            )
        };
        let (output_rad_per_s, output_nm) = (shaft_rad_per_s, shaft_nm);
        let gearbox = Device {
            ratio: gear_ratio,
            output_rad_per_s,
            output_nm,
            ..coupling.drives("gearbox", 1, 1.0, 1)
        };
        let mut devices = vec![engine, coupling, gearbox];
        devices.extend((axles.len() > 1).then(|| gearbox.drives("transfercase", 1, 1.0, 2)));
        let source = devices[devices.len() - 1];
        for ([shaft, differential, left, right], output) in axles.iter().zip(1..) {
            let shaft = source.drives(shaft, output, 1.0, 1);
            let differential = shaft.drives(differential, 1, self.final_drive, 2);
            devices.extend([
                shaft,
                differential,
                differential.drives(left, 1, 1.0, 1),
                differential.drives(right, 2, 1.0, 1),
            ]);
        }
        devices
    }
}

impl Device {
    /// A device without losses on one of its outputs.
    fn drives(&self, name: &'static str, output: u8, ratio: f64, outputs: u8) -> Self {
        Self {
            name,
            parent: Some((self.name, output)),
            input_rad_per_s: self.output_rad_per_s,
            ratio,
            outputs,
            output_rad_per_s: self.output_rad_per_s / ratio,
            output_nm: self.output_nm * ratio / f64::from(outputs),
        }
    }
}
