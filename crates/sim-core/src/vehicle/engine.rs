//! The engine, its fuel, and the clutch or torque converter behind it.

use super::{Gearbox, ShiftMode};
use crate::math::{RAD_PER_S_PER_RPM, approach};
use crate::{Drive, Fuel, GearboxKind, VehicleSpec};

/// A running engine settles at this fraction of its nominal idle speed.
const IDLE_FRACTION: f64 = 0.97;
/// Friction and pumping losses at half the maximum speed, as a fraction of the peak torque.
const FRICTION_FRACTION: f64 = 0.195;
/// The rotating inertia for each Nm of peak torque, in kg·m².
const INERTIA_PER_NM: f64 = 0.0006;
/// The fraction of the engine's torque that reaches the wheels.
const DRIVELINE_EFFICIENCY: f64 = 0.93;
/// The torque that a closed clutch can carry, as a multiple of the peak torque.
const CLUTCH_CAPACITY: f64 = 1.5;
/// The rate at which a closed clutch pulls the engine to the speed of the gearbox.
const SYNCHRONISING_RPM_PER_S: f64 = 15_000.0;
/// The engine speed at which the clutch slips in a full-throttle start, as a fraction of the
/// maximum.
const LAUNCH_RPM_FRACTION: f64 = 0.4;
/// The time that a manual gearbox's clutch takes to close when the vehicle pulls away.
const CLUTCH_ENGAGEMENT_S: f64 = 0.6;
/// The fraction of the peak power that the throttle lets through, for each unit of a small opening.
const THROTTLE_FLOW: f64 = 0.75;
/// The fraction by which a stalled torque converter increases the torque.
const CONVERTER_GAIN: f64 = 0.8;
/// The torque that a stalled torque converter passes on at idle, as a fraction of the peak torque.
const CREEP_FRACTION: f64 = 0.04;
/// The fraction of its torque that an automatic keeps during a shift.
const SHIFTING_TORQUE_FRACTION: f64 = 0.5;

/// The combustion engine or electric motor of one vehicle.
#[derive(Debug, Clone, PartialEq)]
pub struct Engine {
    /// The crankshaft's speed.
    pub rpm: f64,
    /// The torque being made, as a fraction of the maximum at this speed.
    pub load: f64,
    /// The remaining fuel, in the unit of [`Fuel`].
    pub fuel: f64,
    /// The state of the clutch, or of a torque converter's lock-up, from 0 (open) to 1 (locked).
    pub coupling: f64,
    /// Whether the ignition has stopped the engine.
    pub(super) is_stopped: bool,
    /// Whether a crash has wrecked the engine.
    pub(super) is_broken: bool,
    /// How far the clutch has closed by itself since the vehicle last stood, from 0 to 1.
    auto_clutch: f64,
    /// The highest torque on the torque curve.
    peak_torque_nm: f64,
    /// The power that idling needs, as a torque times an engine speed.
    idle_power_nm_rpm: f64,
    /// The peak power before friction, as a torque times an engine speed.
    full_power_nm_rpm: f64,
}

/// The engine's effect on the driven wheels.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct WheelForces {
    /// The driving force, positive forwards.
    pub drive_n: f64,
    /// The force of engine braking, which opposes the motion.
    pub drag_n: f64,
    /// The mass that the engine's inertia adds to the vehicle.
    pub rotating_mass_kg: f64,
}

impl WheelForces {
    /// The force at wheels that turn at `speed_mps`, positive forwards.
    pub fn net_force_n(self, speed_mps: f64) -> f64 {
        // Engine braking opposes the motion, and fades out below 1 m/s.
        self.drive_n - self.drag_n * speed_mps.clamp(-1.0, 1.0)
    }
}

impl Engine {
    /// Creates an idling engine with a full tank.
    pub(super) fn new(spec: &VehicleSpec) -> Self {
        let peak_torque_nm = spec.peak_torque_nm();
        let idle_rpm = IDLE_FRACTION * spec.idle_rpm;
        let [peak_power_rpm, peak_power_nm] = spec.peak_power_point();
        let max_friction_nm = friction_nm(spec, peak_torque_nm, spec.max_rpm);
        let mut engine = Self {
            rpm: 0.0,
            load: 0.0,
            fuel: spec.fuel_capacity,
            coupling: 0.0,
            is_stopped: false,
            is_broken: false,
            auto_clutch: 0.0,
            peak_torque_nm,
            idle_power_nm_rpm: friction_nm(spec, peak_torque_nm, idle_rpm) * idle_rpm,
            full_power_nm_rpm: (peak_power_nm + max_friction_nm) * peak_power_rpm,
        };
        if engine.is_running(spec) {
            engine.rpm = idle_rpm;
            // A step of no length sets the load at idle, and uses no fuel.
            engine.produce_torque(spec, 0.0, 0.0);
        }
        engine
    }

    /// Whether the vehicle has an engine, and that engine is whole and has fuel and ignition.
    pub fn is_running(&self, spec: &VehicleSpec) -> bool {
        spec.drive != Drive::None && self.fuel > 0.0 && !self.is_stopped && !self.is_broken
    }

    /// Advances the engine and its clutch by `dt_s`, and returns their effect on the driven wheels,
    /// whose treads turn at a mean of `speed_mps`.
    pub(super) fn update(
        &mut self,
        spec: &VehicleSpec,
        gearbox: &Gearbox,
        clutch_pedal: f64,
        speed_mps: f64,
        dt_s: f64,
    ) -> WheelForces {
        let throttle = gearbox.pedals.throttle;
        let torque_nm = self.produce_torque(spec, throttle, dt_s);
        let gear = if spec.drive == Drive::None {
            0
        } else {
            gearbox.engaged_gear(spec)
        };
        let shaft_rpm = spec.rpm_in_gear(gear, speed_mps);
        let inertia_kg_m2 = INERTIA_PER_NM * self.peak_torque_nm;
        let rpm_per_nm = dt_s / inertia_kg_m2 / RAD_PER_S_PER_RPM;

        // Work out how much torque the clutch can carry.
        let is_driving = speed_mps.abs() > 0.5 || (gear != 0 && throttle > 0.0);
        self.auto_clutch = if is_driving {
            (self.auto_clutch + dt_s / CLUTCH_ENGAGEMENT_S).min(1.0)
        } else {
            0.0
        };
        let engagement = if spec.gearbox.is_manual() {
            (1.0 - clutch_pedal).min(self.auto_clutch)
        } else {
            1.0
        };
        let capacity_nm = if gear == 0 {
            0.0
        } else {
            CLUTCH_CAPACITY * engagement * self.peak_torque_nm
        };

        // The clutch slips until the gearbox has caught up with the engine. An electric motor pulls
        // from a standstill.
        let idle_rpm = IDLE_FRACTION * spec.idle_rpm;
        let launch_rpm = idle_rpm + throttle * (LAUNCH_RPM_FRACTION * spec.max_rpm - idle_rpm);
        let can_lock =
            shaft_rpm >= launch_rpm.min(self.rpm).max(idle_rpm) || spec.fuel == Fuel::Electric;
        let is_locked = can_lock && capacity_nm > torque_nm.abs();

        let mut output_nm = torque_nm;
        if is_locked {
            self.rpm = approach(self.rpm, shaft_rpm.abs(), SYNCHRONISING_RPM_PER_S * dt_s);
            self.coupling = engagement;
        } else {
            // A slipping coupling passes on whatever the engine does not need to reach its launch
            // speed.
            let spin_up_nm =
                (launch_rpm - self.rpm) * RAD_PER_S_PER_RPM * inertia_kg_m2 / dt_s.max(0.1);
            output_nm = if throttle > 0.0 {
                (torque_nm - spin_up_nm).clamp(0.0, capacity_nm)
            } else {
                0.0
            };
            self.rpm = (self.rpm + (torque_nm - output_nm) * rpm_per_nm)
                .clamp(0.0, self.rpm.max(spec.max_rpm));
            self.coupling = output_nm / (CLUTCH_CAPACITY * self.peak_torque_nm);

            // A torque converter multiplies the torque as it slips, and makes the vehicle creep.
            if spec.gearbox == GearboxKind::Automatic && gear != 0 && self.rpm > 0.0 {
                let slip = (1.0 - shaft_rpm / self.rpm).clamp(0.0, 1.0);
                let creeps = gearbox.mode == ShiftMode::Realistic && self.is_running(spec);
                let creep_nm = if creeps {
                    CREEP_FRACTION * self.peak_torque_nm * slip
                } else {
                    0.0
                };
                output_nm = output_nm.max(creep_nm) * (1.0 + CONVERTER_GAIN * slip);
                self.coupling = 0.0;
            }
        }
        if gearbox.is_shifting() {
            output_nm *= SHIFTING_TORQUE_FRACTION;
        }

        let rad_per_m = spec.engine_rad_per_m(gear);
        WheelForces {
            drive_n: output_nm.max(0.0) * rad_per_m * DRIVELINE_EFFICIENCY,
            drag_n: (-output_nm).max(0.0) * rad_per_m.abs(),
            rotating_mass_kg: if is_locked {
                inertia_kg_m2 * rad_per_m * rad_per_m
            } else {
                0.0
            },
        }
    }

    /// Uses fuel for `dt_s`, updates the load, and returns the crankshaft's torque after friction.
    fn produce_torque(&mut self, spec: &VehicleSpec, throttle: f64, dt_s: f64) -> f64 {
        /// The rev limiter fades the torque out over this last fraction of the speed range.
        const LIMITER_BAND: f64 = 0.02;
        // The torque curve is net of friction, so the gross torque is higher by that much.
        let friction_nm = friction_nm(spec, self.peak_torque_nm, self.rpm);
        let max_gross_nm = spec.full_torque_nm(self.rpm) + friction_nm;
        let limiter = ((1.0 - self.rpm / spec.max_rpm) / LIMITER_BAND).clamp(0.0, 1.0);
        let gross_nm = if self.is_running(spec) {
            limiter * self.requested_torque_nm(spec, throttle, max_gross_nm)
        } else {
            0.0
        };
        self.load = if max_gross_nm > 0.0 {
            gross_nm / max_gross_nm
        } else {
            0.0
        };

        // The work that one unit of fuel gives at the crankshaft: efficiency times energy content.
        let work_per_unit_j = match spec.fuel {
            Fuel::Petrol => 0.36 * 32e6,
            Fuel::Diesel => 0.42 * 36e6,
            Fuel::Electric => 0.9 * 3.6e6,
        };
        let work_j = gross_nm * self.rpm * RAD_PER_S_PER_RPM * dt_s;
        self.fuel = (self.fuel - work_j / work_per_unit_j).max(0.0);
        gross_nm - friction_nm
    }

    /// The torque before friction that `throttle` asks for, up to `max_gross_nm`.
    fn requested_torque_nm(&self, spec: &VehicleSpec, throttle: f64, max_gross_nm: f64) -> f64 {
        if spec.fuel == Fuel::Electric {
            return throttle * max_gross_nm;
        }
        // A throttle plate meters the flow of air, so a small throttle gives constant power, not
        // constant torque. A closed throttle gives just the power that idling needs.
        let power_nm_rpm =
            self.idle_power_nm_rpm + throttle * THROTTLE_FLOW * self.full_power_nm_rpm;
        let metered_nm = power_nm_rpm / self.rpm.max(1.0);
        max_gross_nm.min(metered_nm + throttle * (max_gross_nm - metered_nm))
    }
}

/// The torque that the engine loses to friction and pumping at `rpm`.
fn friction_nm(spec: &VehicleSpec, peak_torque_nm: f64, rpm: f64) -> f64 {
    let is_electric = spec.fuel == Fuel::Electric;
    let at_rest = if is_electric { 0.0 } else { 0.95 };
    let rise_to_max_rpm = if is_electric { 1.0 } else { 0.1 };
    FRICTION_FRACTION * peak_torque_nm * (at_rest + rise_to_max_rpm * rpm / spec.max_rpm)
}
