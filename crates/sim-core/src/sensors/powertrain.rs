//! The powertrain sensor: speeds and torques from the engine to the wheels.

use super::{SampleInput, SensorModel};
use crate::math::{RAD_PER_S_PER_RPM, blend};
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
    /// The first output. On an axle's differential, that is the left one.
    pub first_output: Shaft,
    /// The second output, which only a differential has.
    pub second_output: Option<Shaft>,
    /// Whether the device is a differential that moves torque to its slower output.
    pub is_limited_slip: bool,
    /// Whether a crash has broken the device.
    pub is_broken: bool,
}

/// The speed and the torque of a shaft, both positive when they drive the vehicle forwards.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the fields are named by their units")]
pub struct Shaft {
    pub rad_per_s: f64,
    pub torque_nm: f64,
}

impl Shaft {
    /// The input of a lossless differential that has these outputs, and gears down by `ratio`.
    fn driving([first, second]: [Self; 2], ratio: f64) -> Self {
        Self {
            rad_per_s: first.rad_per_s.midpoint(second.rad_per_s) * ratio,
            torque_nm: (first.torque_nm + second.torque_nm) / ratio,
        }
    }
}

/// The few values from which the state of every [`PowertrainDevice`] follows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Powertrain {
    drive: Drive,
    gearbox: GearboxKind,
    /// The ratio of the engaged gear: negative in reverse, and zero in neutral.
    gear_ratio: f64,
    final_drive: f64,
    has_limited_slip_axles: bool,
    engine_rad_per_s: f64,
    is_engine_broken: bool,
    /// The shaft that drives each wheel, in the order of the game's wheel numbers.
    wheels: [Shaft; 4],
    is_wheel_broken: [bool; 4],
}

/// The game's names for the devices of one driven axle, and the numbers of its wheels.
struct Axle {
    shaft: &'static str,
    differential: &'static str,
    /// The left and the right wheel, each as the name of its shaft and its number.
    wheels: [(&'static str, usize); 2],
}

const FRONT_AXLE: Axle = Axle {
    shaft: "driveshaft_F",
    differential: "differential_F",
    wheels: [("wheelaxleFL", 3), ("wheelaxleFR", 2)],
};
const REAR_AXLE: Axle = Axle {
    shaft: "driveshaft",
    differential: "differential_R",
    wheels: [("wheelaxleRL", 1), ("wheelaxleRR", 0)],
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
            has_limited_slip_axles: spec.differential_lock > 0.0,
            engine_rad_per_s: vehicle.engine.rpm * RAD_PER_S_PER_RPM,
            is_engine_broken: vehicle.damage.is_engine_broken,
            wheels: vehicle.wheels().map(|wheel| Shaft {
                rad_per_s: wheel.tread_speed_mps / spec.tyre_radius_m,
                torque_nm: wheel.drive_force_n * spec.tyre_radius_m,
            }),
            is_wheel_broken: vehicle.damage.is_wheel_broken,
        }
    }

    /// Moves the speeds `fraction` of the way to those of `other`, and keeps everything else.
    fn lerp_speeds(mut self, other: &Self, fraction: f64) -> Self {
        self.engine_rad_per_s = blend(self.engine_rad_per_s, other.engine_rad_per_s, fraction);
        for (wheel, other) in self.wheels.iter_mut().zip(other.wheels) {
            wheel.rad_per_s = blend(wheel.rad_per_s, other.rad_per_s, fraction);
        }
        self
    }

    /// All devices, from the engine to the wheels. A prop or a trailer has none.
    pub fn devices(&self) -> Vec<PowertrainDevice> {
        let drive_shafts = [&REAR_AXLE, &FRONT_AXLE].map(|axle| self.drive_shaft(axle));
        let [rear_shaft, front_shaft] = drive_shafts;
        let (axles, gearbox_output): (&[Axle], _) = match self.drive {
            Drive::None => return Vec::new(),
            Drive::Front => (&[FRONT_AXLE], front_shaft),
            Drive::Rear => (&[REAR_AXLE], rear_shaft),
            Drive::All => (&[REAR_AXLE, FRONT_AXLE], Shaft::driving(drive_shafts, 1.0)),
        };

        let [engine, coupling, gearbox] = self.engine_to_gearbox(gearbox_output);
        let mut devices = vec![engine, coupling, gearbox];
        let mut axle_parent = gearbox;
        if self.drive == Drive::All {
            axle_parent = PowertrainDevice {
                first_output: rear_shaft,
                second_output: Some(front_shaft),
                is_limited_slip: true,
                ..gearbox.child("transfercase", 1)
            };
            devices.push(axle_parent);
        }
        for (axle, parent_output) in axles.iter().zip(1..) {
            devices.extend(self.axle_devices(axle, &axle_parent, parent_output));
        }
        devices
    }

    fn wheel_shafts(&self, axle: &Axle) -> [Shaft; 2] {
        axle.wheels.map(|(_, number)| self.wheels[number])
    }

    fn drive_shaft(&self, axle: &Axle) -> Shaft {
        Shaft::driving(self.wheel_shafts(axle), self.final_drive)
    }

    /// The engine, its clutch or torque converter, and the gearbox.
    fn engine_to_gearbox(&self, gearbox_output: Shaft) -> [PowertrainDevice; 3] {
        // The coupling may slip, so in gear its output turns with the gearbox, not with the engine.
        let gearbox_input = if self.gear_ratio == 0.0 {
            Shaft {
                rad_per_s: self.engine_rad_per_s,
                torque_nm: 0.0,
            }
        } else {
            Shaft {
                rad_per_s: gearbox_output.rad_per_s * self.gear_ratio,
                torque_nm: gearbox_output.torque_nm / self.gear_ratio,
            }
        };
        let engine = PowertrainDevice {
            name: "mainEngine",
            parent: None,
            input_rad_per_s: self.engine_rad_per_s,
            ratio: 1.0,
            first_output: Shaft {
                rad_per_s: self.engine_rad_per_s,
                ..gearbox_input
            },
            second_output: None,
            is_limited_slip: false,
            is_broken: self.is_engine_broken,
        };
        let coupling_name = if self.gearbox == GearboxKind::Automatic {
            "torqueConverter"
        } else {
            "clutch"
        };
        let coupling = PowertrainDevice {
            first_output: gearbox_input,
            ..engine.child(coupling_name, 1)
        };
        let gearbox = PowertrainDevice {
            ratio: self.gear_ratio,
            first_output: gearbox_output,
            ..coupling.child("gearbox", 1)
        };
        [engine, coupling, gearbox]
    }

    /// An axle's drive shaft, its differential, and the shafts of its left and right wheel.
    fn axle_devices(
        &self,
        axle: &Axle,
        parent: &PowertrainDevice,
        parent_output: u8,
    ) -> [PowertrainDevice; 4] {
        let [left, right] = self.wheel_shafts(axle);
        let shaft = parent.child(axle.shaft, parent_output);
        let differential = PowertrainDevice {
            ratio: self.final_drive,
            first_output: left,
            second_output: Some(right),
            is_limited_slip: self.has_limited_slip_axles,
            ..shaft.child(axle.differential, 1)
        };
        let wheel_shaft = |(name, number): (&'static str, usize), output| {
            let mut device = differential.child(name, output);
            if self.is_wheel_broken[number] {
                device.is_broken = true;
                device.first_output.torque_nm = 0.0;
            }
            device
        };
        [
            shaft,
            differential,
            wheel_shaft(axle.wheels[0], 1),
            wheel_shaft(axle.wheels[1], 2),
        ]
    }
}

impl PowertrainDevice {
    /// Creates a plain shaft that this device drives through its output `parent_output`.
    fn child(&self, name: &'static str, parent_output: u8) -> Self {
        let input = match self.second_output {
            Some(second) if parent_output == 2 => second,
            _ => self.first_output,
        };
        Self {
            name,
            parent: Some((self.name, parent_output)),
            input_rad_per_s: input.rad_per_s,
            ratio: 1.0,
            first_output: input,
            second_output: None,
            is_limited_slip: false,
            is_broken: false,
        }
    }
}
