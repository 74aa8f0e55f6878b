//! Readings that lag or accumulate. They follow the vehicle once a frame, and nothing in it depends
//! on them.

use glam::DVec3;

use super::{Signal, Vehicle};
use crate::math::{blend, lag_share};

/// The share of the gap to the true value that a smoothed reading closes in each frame, whatever
/// its length.
const NEEDLE_SHARE: f64 = 0.2;
const G_FORCE_LAG_S: f64 = 1.0 / 7.0;
const AMBIENT_C: f64 = 26.9;
const WARM_ENGINE_C: f64 = 80.0;
/// A brake's heat capacity for each kilogram of vehicle, and how slowly it cools at rest.
const BRAKE_J_PER_K_KG: f64 = 2.5;
const BRAKE_COOLING_S: f64 = 400.0;
/// The radiator fan runs above this coolant temperature.
const FAN_ON_C: f64 = 95.0;

/// The slow and smoothed readings of one vehicle.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Gauges {
    /// Acceleration along the body's X and Y, and along its Z with gravity and the opposite sign.
    pub g_force_mps2: DVec3,
    /// The same through a low-pass filter.
    pub smooth_g_force_mps2: DVec3,
    /// Never negative.
    pub wheel_speed_mps: f64,
    /// Over the ground, in any direction.
    pub air_speed_mps: f64,
    /// Of the reference point.
    pub altitude_m: f64,
    /// As the tachometer shows it.
    pub tacho_rpm: f64,
    /// The headlight switch, smoothed.
    pub headlights: f64,
    /// From -1, left, to 1, right.
    pub turn_signal: f64,
    /// From 0 to 1: how far the turbocharger has spun up.
    pub turbo_spool: f64,
    /// Rolled since the vehicle was made.
    pub odometer_m: f64,
    /// Rolled since the last reset.
    pub trip_m: f64,
    /// The crankshaft's angle.
    pub crank_deg: f64,
    /// The drive shaft's angle.
    pub drive_shaft_deg: f64,
    /// The turbocharger's angle.
    pub turbo_deg: f64,
    /// The radiator fan's angle.
    pub fan_deg: f64,
    /// Of the coolant.
    pub water_c: f64,
    /// Of the engine oil.
    pub oil_c: f64,
    /// Of a front and a rear brake disc.
    pub brake_core_c: [f64; 2],
    /// Of their rubbing faces.
    pub brake_surface_c: [f64; 2],
}

impl Gauges {
    /// Those of a vehicle that has just been made or reset.
    pub(super) fn fresh(vehicle: &Vehicle, gravity_mps2: f64) -> Self {
        Self {
            g_force_mps2: DVec3::Z
                * vehicle
                    .body
                    .contact_normal
                    .map_or(0.0, |normal| gravity_mps2 * normal.z),
            altitude_m: vehicle.pose().position.z,
            tacho_rpm: vehicle.engine.rpm,
            odometer_m: vehicle.gauges.odometer_m,
            water_c: WARM_ENGINE_C,
            oil_c: WARM_ENGINE_C,
            brake_core_c: [AMBIENT_C; 2],
            brake_surface_c: [AMBIENT_C; 2],
            ..Self::default()
        }
    }

    /// The speed of the turbocharger's shaft.
    pub fn turbo_rpm(&self) -> f64 {
        150_000.0 * self.turbo_spool
    }

    /// The readings after a frame in which the vehicle's mean acceleration was `acceleration_mps2`.
    pub(super) fn after_frame(
        mut self,
        vehicle: &Vehicle,
        acceleration_mps2: DVec3,
        gravity_mps2: f64,
        dt_s: f64,
    ) -> Self {
        let (spec, pose) = (&*vehicle.spec, vehicle.pose());
        let felt = pose.rotation.inverse() * acceleration_mps2;
        self.g_force_mps2 = felt.with_z(gravity_mps2 * pose.up().z - felt.z);
        self.smooth_g_force_mps2 = self
            .smooth_g_force_mps2
            .lerp(self.g_force_mps2, lag_share(G_FORCE_LAG_S, dt_s));

        let tread_mps = vehicle.tyres.tread_speed_mps;
        let turn_signal = match vehicle.lights.switches.signal {
            Signal::Left => -1.0,
            Signal::Right => 1.0,
            Signal::Off | Signal::Hazard => 0.0,
        };
        for (needle, value) in [
            (&mut self.wheel_speed_mps, tread_mps.abs()),
            (&mut self.air_speed_mps, vehicle.velocity_mps().length()),
            (&mut self.altitude_m, pose.position.z),
            (&mut self.tacho_rpm, vehicle.engine.rpm),
            (
                &mut self.headlights,
                vehicle.lights.switches.headlights.into(),
            ),
            (&mut self.turn_signal, turn_signal),
        ] {
            *needle = blend(*needle, value, NEEDLE_SHARE);
        }
        self.odometer_m += tread_mps.abs() * dt_s;
        self.trip_m += tread_mps.abs() * dt_s;

        let revs = vehicle.engine.rpm / spec.max_rpm;
        let effort = vehicle.engine.load * revs;
        let spool = if spec.max_boost_psi > 0.0 {
            vehicle.gearbox.pedals.throttle * (3.0 * revs).min(1.0)
        } else {
            0.0
        };
        self.turbo_spool = blend(self.turbo_spool, spool, lag_share(0.5, dt_s));
        self.water_c = blend(self.water_c, 85.0 + 20.0 * effort, lag_share(90.0, dt_s));
        self.oil_c = blend(self.oil_c, 88.0 + 35.0 * effort, lag_share(120.0, dt_s));

        let turn = |angle_deg: f64, rpm: f64| (angle_deg + 6.0 * rpm * dt_s).rem_euclid(360.0);
        let shaft_rpm = vehicle.gearbox_output_rad_per_s() / crate::math::RAD_PER_S_PER_RPM;
        self.crank_deg = turn(self.crank_deg, vehicle.engine.rpm);
        self.drive_shaft_deg = turn(self.drive_shaft_deg, shaft_rpm);
        self.turbo_deg = turn(self.turbo_deg, self.turbo_rpm());
        self.fan_deg = turn(
            self.fan_deg,
            if self.water_c > FAN_ON_C { 2000.0 } else { 0.0 },
        );

        for (axle, share_per_wheel) in [0.32, 0.18].into_iter().enumerate() {
            let heating_k_per_s =
                share_per_wheel * vehicle.tyres.brake_power_w / (BRAKE_J_PER_K_KG * spec.mass_kg);
            let cooling = lag_share(BRAKE_COOLING_S / (1.0 + 0.1 * self.air_speed_mps), dt_s);
            let core_c = blend(
                self.brake_core_c[axle] + heating_k_per_s * dt_s,
                AMBIENT_C,
                cooling,
            );
            self.brake_core_c[axle] = core_c;
            self.brake_surface_c[axle] = core_c + heating_k_per_s;
        }
        self
    }
}
