//! The force between one tyre and the ground, and the spin of its wheel.
//!
//! The tread is a spring between the wheel and the ground. Slip stretches that spring, and rolling
//! relaxes it, so a rolling tyre gives a force that grows with its slip, and a standing tyre holds
//! its car without creeping. The force levels off along a parabola, and never leaves the friction
//! circle, which braking, driving and cornering share. Beyond that the tread slides, and the circle
//! shrinks.

use glam::DVec2;

use crate::math::{approach, smoothstep};
use crate::vehicle::wheels::Friction;

/// The force for each unit of a small slip, as a multiple of the tyre's load at rest.
const SLIP_STIFFNESS: f64 = 22.0;
/// The distance that a tyre rolls before its force has followed a change of slip.
const RELAXATION_LENGTH_M: f64 = 0.43;
/// The ratio of the tread's damping to its stiffness.
const DAMPING_S: f64 = 0.03;
/// The fraction of its friction that a tyre loses when its load doubles.
const LOAD_SENSITIVITY: f64 = 0.04;
/// The slip ratio beyond the peak at which the friction has fallen to that of a sliding tyre.
const FULL_SLIDING_SLIP: f64 = 0.2;
/// Slip is compared with the speed plus this one, so that the ratio is finite at rest.
const LOW_SPEED_MPS: f64 = 2.0;

/// The forces that act on a wheel's spin apart from the ground's, measured at the tread.
#[derive(Debug, Clone, Copy)]
pub(super) struct SpinForces {
    /// The force that drives the wheel forwards.
    pub drive_n: f64,
    /// The force of everything that resists turning, which can stop the wheel but not reverse it.
    pub resistance_n: f64,
    /// The inertia of the wheel and of all that turns with it, as a mass.
    pub inertia_kg: f64,
}

impl SpinForces {
    /// The tread's speed after `dt_s`, if the ground pushes the tread back with the force
    /// `ground_n + damping_kg_per_s × that speed`.
    pub fn next_speed(
        &self,
        speed_mps: f64,
        ground_n: f64,
        damping_kg_per_s: f64,
        dt_s: f64,
    ) -> f64 {
        let mass_kg = self.inertia_kg + damping_kg_per_s * dt_s;
        let free_mps = (self.inertia_kg * speed_mps + (self.drive_n - ground_n) * dt_s) / mass_kg;
        approach(free_mps, 0.0, self.resistance_n * dt_s / mass_kg)
    }
}

/// The way in which a tyre meets the ground. Vectors point forwards and to the left.
#[derive(Debug, Clone, Copy)]
pub(super) struct ContactPatch {
    /// The velocity of the wheel over the ground.
    pub velocity_mps: DVec2,
    pub load_n: f64,
    /// The load of the vehicle at rest on level ground.
    pub rest_load_n: f64,
    pub friction: Friction,
    /// The slip angle that the give of the steering adds, for each newton of lateral force.
    pub compliance_rad_per_n: f64,
}

impl ContactPatch {
    fn load_ratio(&self) -> f64 {
        self.load_n / self.rest_load_n
    }

    /// The force for each metre by which the tread is stretched. The stiffness grows less than the
    /// load does.
    fn stiffness_n_per_m(&self) -> f64 {
        let load_factor = 2.0 * self.load_ratio() / (1.0 + self.load_ratio());
        SLIP_STIFFNESS * self.rest_load_n * load_factor / RELAXATION_LENGTH_M
    }

    /// The largest force at the coefficient of friction `coefficient`.
    fn max_force_n(&self, coefficient: f64) -> f64 {
        coefficient * self.load_n * (1.0 - LOAD_SENSITIVITY * (self.load_ratio().min(4.0) - 1.0))
    }

    /// The largest force of a tread that does not slide.
    pub fn peak_force_n(&self) -> f64 {
        self.max_force_n(self.friction.peak)
    }

    /// The slip ratio at which the force peaks.
    pub fn peak_slip(&self) -> f64 {
        2.0 * self.peak_force_n() / (self.stiffness_n_per_m() * RELAXATION_LENGTH_M)
    }
}

/// The state of one tyre and its wheel. Vectors point forwards and to the left.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Tyre {
    /// The speed at which the tread turns.
    pub tread_speed_mps: f64,
    /// The velocity of the tread over the ground.
    pub slip_mps: DVec2,
    /// The force of the ground on the tyre.
    pub force_n: DVec2,
    /// The part of the slip that is beyond the peak of the force.
    pub sliding_mps: f64,
    /// How far the tread's spring is stretched.
    deflection_m: DVec2,
    /// The fraction of the spring's force that friction could not pass on in the last step.
    lost_fraction: f64,
}

impl Tyre {
    /// A tyre whose tread turns at `tread_speed_mps`, and is not stretched.
    pub fn rolling_at(tread_speed_mps: f64) -> Self {
        Self {
            tread_speed_mps,
            ..Self::default()
        }
    }

    /// Advances a wheel that is in the air by `dt_s`.
    pub fn spin_freely(&mut self, spin: &SpinForces, dt_s: f64) {
        *self = Self::rolling_at(spin.next_speed(self.tread_speed_mps, 0.0, 0.0, dt_s));
    }

    /// Advances a wheel that is on the ground by `dt_s`, and works out [`Self::force_n`].
    pub fn roll(&mut self, patch: &ContactPatch, spin: &SpinForces, dt_s: f64) {
        let ground_mps = patch.velocity_mps;
        let speed_mps = ground_mps.x.abs();
        let stiffness_n_per_m = patch.stiffness_n_per_m();
        let max_force_n = patch.max_force_n(self.friction_coefficient(patch));

        // Relaxing faster as the force nears its limit bends the slip curve into a parabola.
        let used_grip = stiffness_n_per_m * self.deflection_m.length() / max_force_n.max(1e-9);
        let softening = 2.0 / (1.0 + (1.0 - used_grip.min(1.0)).sqrt());
        let tread_per_m = softening / RELAXATION_LENGTH_M;
        let steering_per_m = patch.compliance_rad_per_n * stiffness_n_per_m;
        let relaxation_per_s = DVec2::new(tread_per_m, tread_per_m + steering_per_m) * speed_mps;

        // With a backward Euler step, the spring's force is `rest_n + gain_kg_per_s × slip`. A
        // rolling tread damps itself, so its damper fades with speed.
        let kept = (1.0 + relaxation_per_s * dt_s).recip();
        let undamped = (1.0 + relaxation_per_s * DAMPING_S).recip();
        let rest_n = stiffness_n_per_m * self.deflection_m * kept * undamped;
        let gain_kg_per_s = stiffness_n_per_m * kept * (dt_s + DAMPING_S * undamped);

        // The force depends on the wheel's new speed, and that speed on the part of the force that
        // friction passes on. Two rounds suffice, since each step starts from the last.
        let mut passed = 1.0 - self.lost_fraction;
        for _ in 0..2 {
            let tread_mps = spin.next_speed(
                self.tread_speed_mps,
                passed * (rest_n.x - gain_kg_per_s.x * ground_mps.x),
                passed * gain_kg_per_s.x,
                dt_s,
            );
            self.slip_mps = DVec2::X * tread_mps - ground_mps;
            let spring_n = rest_n + gain_kg_per_s * self.slip_mps;
            let was_gripping = passed == 1.0;
            passed = (max_force_n / spring_n.length().max(1e-9)).min(1.0);
            self.force_n = spring_n * passed;
            if was_gripping && passed == 1.0 {
                break;
            }
        }
        self.lost_fraction = 1.0 - passed;
        self.tread_speed_mps = spin.next_speed(self.tread_speed_mps, self.force_n.x, 0.0, dt_s);

        let stretched_m = (self.deflection_m + self.slip_mps * dt_s) * kept;
        self.deflection_m = stretched_m.clamp_length_max(max_force_n / stiffness_n_per_m);
        self.sliding_mps = ((stretched_m - self.deflection_m) / kept).length() / dt_s;
    }

    /// The coefficient of friction, which falls from its peak as the tread slides.
    fn friction_coefficient(&self, patch: &ContactPatch) -> f64 {
        let Friction { peak, sliding, .. } = patch.friction;
        let slip_ratio = self.sliding_mps / (patch.velocity_mps.x.abs() + LOW_SPEED_MPS);
        peak + (sliding - peak) * smoothstep(slip_ratio / FULL_SLIDING_SLIP)
    }
}
