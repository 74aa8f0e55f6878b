//! Readings that lag or accumulate.
//!
//! The gauges follow the vehicle once a frame. Nothing in the vehicle model depends on them.

use glam::DVec3;

use super::{TurnSignal, Vehicle};
use crate::math::{RAD_PER_S_PER_RPM, blend, lag_fraction};

/// The fraction of the gap to the true value that a smoothed reading closes in each frame, whatever
/// the frame's length.
const SMOOTHING_FRACTION: f64 = 0.2;
/// The time constant of [`Gauges::smooth_g_force_mps2`].
const G_FORCE_LAG_S: f64 = 1.0 / 7.0;
/// The temperature of the air, to which the brakes cool.
const AMBIENT_C: f64 = 26.9;
/// The temperature of the coolant and the oil of a newly spawned or reset vehicle.
const WARM_ENGINE_C: f64 = 80.0;
/// A brake's heat capacity for each kilogram of vehicle.
const BRAKE_J_PER_K_KG: f64 = 2.5;
/// The time constant with which a brake cools while the vehicle stands.
const BRAKE_COOLING_S: f64 = 400.0;
/// The radiator fan runs above this coolant temperature.
const FAN_ON_C: f64 = 95.0;
const FAN_RPM: f64 = 2000.0;
const MAX_TURBO_RPM: f64 = 150_000.0;

/// The slow and smoothed readings of one vehicle.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Gauges {
    /// The acceleration in body axes. The Z component includes gravity, and has the opposite sign.
    pub g_force_mps2: DVec3,
    /// [`Self::g_force_mps2`] after a low-pass filter.
    pub smooth_g_force_mps2: DVec3,
    /// The smoothed speed of the tyres' treads, which is never negative.
    pub wheel_speed_mps: f64,
    /// The smoothed speed over the ground, in any direction.
    pub air_speed_mps: f64,
    /// The smoothed height of the reference point.
    pub altitude_m: f64,
    /// The engine speed as the tachometer shows it.
    pub tacho_rpm: f64,
    /// The smoothed position of the headlight switch.
    pub headlights: f64,
    /// The smoothed position of the indicator switch, from -1 (left) to 1 (right).
    pub turn_signal: f64,
    /// How far the turbocharger has spun up, from 0 to 1.
    pub turbo_spool: f64,
    /// The distance rolled since the vehicle was spawned.
    pub odometer_m: f64,
    /// The distance rolled since the last reset.
    pub trip_m: f64,
    /// The crankshaft's angle.
    pub crank_deg: f64,
    /// The drive shaft's angle.
    pub drive_shaft_deg: f64,
    /// The turbocharger's angle.
    pub turbo_deg: f64,
    /// The radiator fan's angle.
    pub fan_deg: f64,
    /// The temperature of the coolant.
    pub water_c: f64,
    /// The temperature of the engine oil.
    pub oil_c: f64,
    /// The core temperatures of the brake discs.
    pub brake_core_c: [f64; 4],
    /// The surface temperatures of the brake discs.
    pub brake_surface_c: [f64; 4],
}

impl Vehicle {
    /// The mean speed of the treads, negative when they turn backwards. As in the game, a broken
    /// wheel does not count (vehicle/wheels.lua).
    pub fn speedometer_mps(&self) -> f64 {
        let is_broken = self.damage.is_wheel_broken;
        if !is_broken.contains(&true) {
            return self.mean_tread_speed_mps();
        }
        let mut sum_mps = 0.0;
        let mut count = 0;
        for (wheel, is_broken) in self.wheels().into_iter().zip(is_broken) {
            if !is_broken {
                sum_mps += wheel.tread_speed_mps;
                count += 1;
            }
        }
        sum_mps / f64::from(count.max(1))
    }
}

impl Gauges {
    /// The readings of a vehicle that has just been spawned or reset. The odometer is kept.
    pub(super) fn initial(vehicle: &Vehicle, gravity_mps2: f64) -> Self {
        let contact_normal = vehicle.body.contact_normal;
        let felt_gravity_mps2 = contact_normal.map_or(0.0, |normal| gravity_mps2 * normal.z);
        Self {
            g_force_mps2: DVec3::Z * felt_gravity_mps2,
            altitude_m: vehicle.pose().position.z,
            tacho_rpm: vehicle.engine.rpm,
            odometer_m: vehicle.gauges.odometer_m,
            water_c: WARM_ENGINE_C,
            oil_c: WARM_ENGINE_C,
            brake_core_c: [AMBIENT_C; 4],
            brake_surface_c: [AMBIENT_C; 4],
            ..Self::default()
        }
    }

    /// The speed of the turbocharger's shaft.
    pub fn turbo_rpm(&self) -> f64 {
        MAX_TURBO_RPM * self.turbo_spool
    }

    /// The readings after a frame in which the vehicle's mean acceleration was `acceleration_mps2`.
    pub(super) fn after_frame(
        mut self,
        vehicle: &Vehicle,
        acceleration_mps2: DVec3,
        gravity_mps2: f64,
        dt_s: f64,
    ) -> Self {
        let spec = &*vehicle.spec;
        let pose = vehicle.pose();
        let local_mps2 = pose.rotation.inverse() * acceleration_mps2;
        self.g_force_mps2 = local_mps2.with_z(gravity_mps2 * pose.up().z - local_mps2.z);
        self.smooth_g_force_mps2 = self
            .smooth_g_force_mps2
            .lerp(self.g_force_mps2, lag_fraction(G_FORCE_LAG_S, dt_s));

        // The dashboard.
        let wheel_speed_mps = vehicle.speedometer_mps().abs();
        let switches = vehicle.lights.switches;
        let turn_signal = match switches.signal {
            TurnSignal::Left => -1.0,
            TurnSignal::Right => 1.0,
            TurnSignal::Off | TurnSignal::Hazard => 0.0,
        };
        let follow =
            |reading: &mut f64, value| *reading = blend(*reading, value, SMOOTHING_FRACTION);
        follow(&mut self.wheel_speed_mps, wheel_speed_mps);
        follow(&mut self.air_speed_mps, vehicle.velocity_mps().length());
        follow(&mut self.altitude_m, pose.position.z);
        follow(&mut self.tacho_rpm, vehicle.engine.rpm);
        follow(&mut self.headlights, switches.headlights.into());
        follow(&mut self.turn_signal, turn_signal);
        self.odometer_m += wheel_speed_mps * dt_s;
        self.trip_m += wheel_speed_mps * dt_s;

        // The turbocharger and the engine's temperatures lag behind targets that rise with the
        // load.
        let rpm_fraction = vehicle.engine.rpm / spec.max_rpm;
        let power_fraction = vehicle.engine.load * rpm_fraction;
        let target_spool = if spec.max_boost_psi > 0.0 {
            vehicle.gearbox.pedals.throttle * (3.0 * rpm_fraction).min(1.0)
        } else {
            0.0
        };
        let target_water_c = 85.0 + 20.0 * power_fraction;
        let target_oil_c = 88.0 + 35.0 * power_fraction;
        self.turbo_spool = blend(self.turbo_spool, target_spool, lag_fraction(0.5, dt_s));
        self.water_c = blend(self.water_c, target_water_c, lag_fraction(90.0, dt_s));
        self.oil_c = blend(self.oil_c, target_oil_c, lag_fraction(120.0, dt_s));

        // The angles of rotating parts. One rpm is 6 degrees a second.
        let rotated = |angle_deg: f64, rpm: f64| (angle_deg + 6.0 * rpm * dt_s).rem_euclid(360.0);
        let shaft_rpm = vehicle.gearbox_output_rad_per_s() / RAD_PER_S_PER_RPM;
        let fan_rpm = if self.water_c > FAN_ON_C {
            FAN_RPM
        } else {
            0.0
        };
        self.crank_deg = rotated(self.crank_deg, vehicle.engine.rpm);
        self.drive_shaft_deg = rotated(self.drive_shaft_deg, shaft_rpm);
        self.turbo_deg = rotated(self.turbo_deg, self.turbo_rpm());
        self.fan_deg = rotated(self.fan_deg, fan_rpm);

        // The brakes cool faster in moving air. A disc's surface is one second of heating ahead of
        // its core.
        let cooling = lag_fraction(BRAKE_COOLING_S / (1.0 + 0.1 * self.air_speed_mps), dt_s);
        let heating_k_per_j = (BRAKE_J_PER_K_KG * spec.mass_kg).recip();
        for (wheel, power_w) in vehicle.brake_powers_w().into_iter().enumerate() {
            let heating_k_per_s = power_w * heating_k_per_j;
            let heated_c = self.brake_core_c[wheel] + heating_k_per_s * dt_s;
            let core_c = blend(heated_c, AMBIENT_C, cooling);
            self.brake_core_c[wheel] = core_c;
            self.brake_surface_c[wheel] = core_c + heating_k_per_s;
        }
        self
    }
}
