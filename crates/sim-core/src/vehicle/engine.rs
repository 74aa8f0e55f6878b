//! The engine, its fuel, and the clutch or torque converter behind it.

use super::{Gearbox, ShiftMode};
use crate::math::{RAD_PER_S_PER_RPM, approach};
use crate::{Drive, Fuel, GearboxKind, VehicleSpec};

/// A running engine settles a little under its nominal idle speed.
const IDLE_SHARE: f64 = 0.97;
/// Friction and pumping losses at half the maximum speed, as a share of the peak torque.
const FRICTION_SHARE: f64 = 0.195;
/// The rotating inertia for each Nm of peak torque, in kg·m².
const INERTIA_PER_NM: f64 = 0.0006;
/// The share of the engine's torque that reaches the wheels.
const DRIVELINE_EFFICIENCY: f64 = 0.93;
/// How fast a closed clutch pulls the engine to the speed of the gearbox.
const SYNCHRONISING_RPM_PER_S: f64 = 15_000.0;
/// The engine speed at which a full-throttle start slips, as a share of the maximum.
const LAUNCH_SHARE: f64 = 0.4;
/// How long a manual's clutch takes to close when the vehicle pulls away.
const CLUTCH_BITE_S: f64 = 0.6;
/// The share of the peak power that the throttle lets through, for each unit of a small opening.
const THROTTLE_FLOW: f64 = 0.75;
/// How much a stalled torque converter adds to the torque.
const CONVERTER_GAIN: f64 = 0.8;
/// What a stalled torque converter passes on at idle, as a share of the peak torque.
const CREEP_SHARE: f64 = 0.04;
/// The share of its torque that an automatic keeps during a shift.
const SHIFTING_TORQUE_SHARE: f64 = 0.5;

/// The engine of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Engine {
    /// The crankshaft's speed.
    pub rpm: f64,
    /// The torque being made, as a share of the most at this speed.
    pub load: f64,
    /// What is left, in the unit of [`Fuel`].
    pub fuel: f64,
    /// From 0, open, to 1, locked: the clutch, or a torque converter's lock-up.
    pub coupling: f64,
    /// By the ignition.
    pub(super) is_stopped: bool,
    /// From 0 to 1: how far the clutch has closed since the vehicle stood.
    bite: f64,
}

/// What the engine does to the driven wheels.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct WheelForces {
    /// Positive forwards.
    pub drive_n: f64,
    /// Engine braking, which opposes the motion.
    pub drag_n: f64,
    /// The mass that the engine's inertia adds to the vehicle.
    pub rotating_mass_kg: f64,
}

impl Engine {
    /// Idling, with a full tank.
    pub(super) fn new(spec: &VehicleSpec) -> Self {
        let mut engine = Self {
            rpm: 0.0,
            load: 0.0,
            fuel: spec.fuel_capacity,
            coupling: 0.0,
            is_stopped: false,
            bite: 0.0,
        };
        if engine.is_running(spec) {
            engine.rpm = IDLE_SHARE * spec.idle_rpm;
            engine.burn(spec, 0.0, 0.0);
        }
        engine
    }

    /// Whether there is an engine, with fuel and ignition.
    pub fn is_running(&self, spec: &VehicleSpec) -> bool {
        spec.drive != Drive::None && self.fuel > 0.0 && !self.is_stopped
    }

    pub(super) fn update(
        &mut self,
        spec: &VehicleSpec,
        gearbox: &Gearbox,
        clutch_pedal: f64,
        speed_mps: f64,
        dt_s: f64,
    ) -> WheelForces {
        let throttle = gearbox.pedals.throttle;
        let torque_nm = self.burn(spec, throttle, dt_s);
        let gear = if spec.drive == Drive::None {
            0
        } else {
            gearbox.engaged_gear(spec)
        };
        let shaft_rpm = spec.rpm_in_gear(gear, speed_mps);
        let inertia_kg_m2 = INERTIA_PER_NM * spec.peak_torque_nm();
        let rpm_per_nm = dt_s / inertia_kg_m2 / RAD_PER_S_PER_RPM;

        let is_pulling = speed_mps.abs() > 0.5 || (gear != 0 && throttle > 0.0);
        self.bite = if is_pulling {
            (self.bite + dt_s / CLUTCH_BITE_S).min(1.0)
        } else {
            0.0
        };
        let closed = if spec.gearbox == GearboxKind::Manual {
            (1.0 - clutch_pedal).min(self.bite)
        } else {
            1.0
        };
        let capacity_nm = if gear == 0 {
            0.0
        } else {
            1.5 * closed * spec.peak_torque_nm()
        };
        let idle_rpm = IDLE_SHARE * spec.idle_rpm;
        let launch_rpm = idle_rpm + throttle * (LAUNCH_SHARE * spec.max_rpm - idle_rpm);
        let can_lock =
            shaft_rpm >= launch_rpm.min(self.rpm).max(idle_rpm) || spec.fuel == Fuel::Electric;
        let is_locked = can_lock && capacity_nm > torque_nm.abs();

        let mut passed_nm = torque_nm;
        if is_locked {
            self.rpm = approach(self.rpm, shaft_rpm.abs(), SYNCHRONISING_RPM_PER_S * dt_s);
            self.coupling = closed;
        } else {
            // A slipping coupling passes on whatever the engine does not need to reach its launch
            // speed.
            let needed_nm =
                (launch_rpm - self.rpm) * RAD_PER_S_PER_RPM * inertia_kg_m2 / dt_s.max(0.1);
            passed_nm = if throttle > 0.0 {
                (torque_nm - needed_nm).clamp(0.0, capacity_nm)
            } else {
                0.0
            };
            self.rpm = (self.rpm + (torque_nm - passed_nm) * rpm_per_nm)
                .clamp(0.0, self.rpm.max(spec.max_rpm));
            self.coupling = passed_nm / (1.5 * spec.peak_torque_nm());
            if spec.gearbox == GearboxKind::Automatic && gear != 0 && self.rpm > 0.0 {
                let slip = (1.0 - shaft_rpm / self.rpm).clamp(0.0, 1.0);
                let creeps = gearbox.mode == ShiftMode::Realistic && self.is_running(spec);
                let creep_nm = if creeps {
                    CREEP_SHARE * spec.peak_torque_nm() * slip
                } else {
                    0.0
                };
                passed_nm = passed_nm.max(creep_nm) * (1.0 + CONVERTER_GAIN * slip);
                self.coupling = 0.0;
            }
        }
        if gearbox.is_shifting() {
            passed_nm *= SHIFTING_TORQUE_SHARE;
        }

        let rad_per_m = spec.engine_rad_per_m(gear);
        WheelForces {
            drive_n: passed_nm.max(0.0) * rad_per_m * DRIVELINE_EFFICIENCY,
            drag_n: (-passed_nm).max(0.0) * rad_per_m.abs(),
            rotating_mass_kg: if is_locked {
                inertia_kg_m2 * rad_per_m * rad_per_m
            } else {
                0.0
            },
        }
    }

    /// Uses fuel for `dt_s`, and gives the torque at the crankshaft after friction.
    fn burn(&mut self, spec: &VehicleSpec, throttle: f64, dt_s: f64) -> f64 {
        const LIMITER_BAND: f64 = 0.02;
        let friction_nm = friction_nm(spec, self.rpm);
        let most_nm = spec.full_torque_nm(self.rpm) + friction_nm;
        let limiter = ((1.0 - self.rpm / spec.max_rpm) / LIMITER_BAND).clamp(0.0, 1.0);
        let made_nm = if self.is_running(spec) {
            limiter * self.asked_nm(spec, throttle, most_nm)
        } else {
            0.0
        };
        self.load = if most_nm > 0.0 {
            made_nm / most_nm
        } else {
            0.0
        };

        // The work that one unit of each fuel gives at the crankshaft.
        let work_j = match spec.fuel {
            Fuel::Petrol => 0.36 * 32e6,
            Fuel::Diesel => 0.42 * 36e6,
            Fuel::Electric => 0.9 * 3.6e6,
        };
        self.fuel = (self.fuel - made_nm * self.rpm * RAD_PER_S_PER_RPM * dt_s / work_j).max(0.0);
        made_nm - friction_nm
    }

    fn asked_nm(&self, spec: &VehicleSpec, throttle: f64, most_nm: f64) -> f64 {
        if spec.fuel == Fuel::Electric {
            return throttle * most_nm;
        }
        // A throttle plate meters the flow of air, so a small throttle gives constant power, not
        // constant torque.
        let idle_rpm = IDLE_SHARE * spec.idle_rpm;
        let [peak_rpm, peak_nm] = spec.peak_power_point();
        let idle_nm_rpm = friction_nm(spec, idle_rpm) * idle_rpm;
        let full_nm_rpm = (peak_nm + friction_nm(spec, spec.max_rpm)) * peak_rpm;
        let metered_nm = (idle_nm_rpm + throttle * THROTTLE_FLOW * full_nm_rpm) / self.rpm.max(1.0);
        most_nm.min(metered_nm + throttle * (most_nm - metered_nm))
    }
}

fn friction_nm(spec: &VehicleSpec, rpm: f64) -> f64 {
    let (at_rest, rise) = if spec.fuel == Fuel::Electric {
        (0.0, 1.0)
    } else {
        (0.95, 0.1)
    };
    FRICTION_SHARE * spec.peak_torque_nm() * (at_rest + rise * rpm / spec.max_rpm)
}
