//! One wheel of the dynamic model: its suspension, steering, brake and tyre.

use glam::{DVec2, DVec3};

use super::aids;
use super::suspension::{self, GroundPlane, Touch};
use super::tyre::{ContactPatch, SpinForces, Tyre};
use crate::vehicle::Body;
use crate::vehicle::engine::WheelForces;
use crate::vehicle::wheels::{
    EscMode, Friction, WHEEL_INERTIA_FRACTION, WheelCommands, WheelPlace, WheelState,
};
use crate::{DEFAULT_GRAVITY_MPS2, StaticScene, VehicleSpec};

/// The tyres' friction, as a multiple of the vehicle's `grip`. A stop with ABS, which `grip` is
/// measured by, does not quite reach the peak.
const GRIP_FACTOR: f64 = 1.025;
/// The rolling resistance that a tyre's flexing adds in a bend, for each squared unit of the ratio
/// of its lateral force to its load.
const CORNERING_RESISTANCE: f64 = 0.055;
/// The friction of a wheel's bearing and brake pads, as a coefficient of rolling resistance.
const BEARING_RESISTANCE: f64 = 0.0045;
/// The force of a fully pulled parking brake, as a multiple of the grip of its wheel at rest.
const PARKING_BRAKE_STRENGTH: f64 = 1.4;

/// One wheel, with the figures of its vehicle that each step needs.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Wheel {
    pub place: WheelPlace,
    /// The tyre's lowest point at rest, relative to the centre of gravity, in body axes.
    pub rest_point_m: DVec3,
    /// The surface under the wheel in this step.
    pub plane: GroundPlane,
    pub tyre: Tyre,
    pub state: WheelState,
    index: usize,
    carried_mass_kg: f64,
    full_brake_force_n: f64,
    /// The tyre's peak friction, as a multiple of the vehicle's `grip`.
    grip_factor: f64,
    /// The direction of the axle, to the left, in body axes.
    axle: DVec3,
}

/// The forces that the rest of the vehicle puts on one wheel.
pub(super) struct WheelInputs<'a> {
    pub commands: &'a WheelCommands,
    /// This wheel's part of the engine's effect.
    pub engine: WheelForces,
    /// The braking force that stability control asks for.
    pub stability_brake_n: f64,
}

/// The effect of one wheel in one step.
#[derive(Default)]
pub(super) struct WheelOutput {
    /// The force on the body, in world axes.
    pub force_n: DVec3,
    /// The torque about the centre of gravity, in world axes.
    pub torque_nm: DVec3,
    pub is_abs_active: bool,
    /// The part of the driving force that traction control took away.
    pub drive_cut_n: f64,
    /// The speed at which a wheel that was in the air has met the ground.
    pub landing_mps: f64,
}

/// The peak friction of the tyre at `place`, as a multiple of the vehicle's `grip`. The balance
/// between the axles leaves the distance of a full stop as it is.
fn grip_factor(spec: &VehicleSpec, place: WheelPlace) -> f64 {
    let front_share = spec.front_load_share_in_full_stop();
    let front_factor = GRIP_FACTOR / (front_share + (1.0 - front_share) * spec.rear_grip_ratio);
    if place.is_front {
        front_factor
    } else {
        front_factor * spec.rear_grip_ratio
    }
}

impl Wheel {
    pub fn new(spec: &VehicleSpec, index: usize, tread_speed_mps: f64) -> Self {
        let place = WheelPlace::ALL[index];
        Self {
            place,
            rest_point_m: place.rest_point_m(spec),
            plane: GroundPlane::default(),
            tyre: Tyre::rolling_at(tread_speed_mps),
            state: WheelState::default(),
            index,
            carried_mass_kg: place.carried_mass_kg(spec),
            full_brake_force_n: place.full_brake_force_n(spec),
            grip_factor: grip_factor(spec, place),
            axle: DVec3::X,
        }
    }

    /// Sets the state of a new wheel, which has its load at rest if `body` is on the ground.
    pub fn stand(&mut self, spec: &VehicleSpec, body: &Body, scene: &StaticScene) {
        self.plane = GroundPlane::under(spec, body.pose.to_world(self.rest_point_m), scene);
        self.state.tread_speed_mps = self.tyre.tread_speed_mps;
        if spec.has_wheels() && body.is_on_wheels() {
            self.state.load_n = self.rest_load_n();
            self.state.ground_model = Some(self.plane.ground_model);
        }
    }

    /// Turns a front wheel so that its axle points at the centre of the turn (Ackermann steering).
    pub fn steer(&mut self, spec: &VehicleSpec, steering_tangent: f64) {
        if self.place.is_front {
            let to_centre = 1.0 - steering_tangent * self.rest_point_m.x / spec.wheelbase_m;
            self.axle = DVec3::new(to_centre, steering_tangent, 0.0).normalize();
        }
    }

    fn rest_load_n(&self) -> f64 {
        self.carried_mass_kg * -DEFAULT_GRAVITY_MPS2
    }

    /// Advances the wheel by `dt_s`. `touch` is the place at which the wheel would touch a surface,
    /// if its suspension reached that far.
    pub fn step(
        &mut self,
        spec: &VehicleSpec,
        body: &Body,
        touch: Option<Touch>,
        inputs: &WheelInputs,
        dt_s: f64,
    ) -> WheelOutput {
        let mut output = WheelOutput::default();
        let load_n = touch.map_or(0.0, |touch| {
            let velocity_mps = body.velocity_at(touch.point - body.pose.position);
            let up = body.pose.up();
            suspension::load_n(spec, self.carried_mass_kg, &touch, velocity_mps, up)
        });
        let Some(touch) = touch.filter(|_| load_n > 1e-9 * self.rest_load_n()) else {
            let spin = self.spin_forces(spec, inputs, None, &mut output);
            self.tyre.spin_freely(&spin, dt_s);
            self.record_tyre(0.0, None);
            self.state.compression_m = -suspension::droop_m(spec);
            return output;
        };

        // The tyre's own axes lie in the surface.
        let axle = body.pose.rotation * self.axle;
        let forward = axle.cross(touch.normal).normalize_or(body.pose.forward());
        let left = touch.normal.cross(forward);
        let arm_m = touch.point - body.pose.position;
        let velocity_mps = body.velocity_at(arm_m);
        if self.state.load_n == 0.0 {
            output.landing_mps = -velocity_mps.dot(touch.normal);
        }
        let is_flat = inputs.commands.is_flat[self.index];
        let mut friction = Friction::between(spec, is_flat, touch.ground_model);
        friction.peak *= self.grip_factor;
        friction.sliding = (friction.sliding * GRIP_FACTOR).min(friction.peak);
        let patch = ContactPatch {
            velocity_mps: DVec2::new(velocity_mps.dot(forward), velocity_mps.dot(left)),
            load_n,
            rest_load_n: self.rest_load_n(),
            friction,
            compliance_rad_per_n: if self.place.is_front {
                spec.understeer_s2_per_m / self.carried_mass_kg
            } else {
                0.0
            },
        };

        let spin = self.spin_forces(spec, inputs, Some(&patch), &mut output);
        self.tyre.roll(&patch, &spin, dt_s);
        self.record_tyre(load_n, Some(touch));
        self.state.compression_m = touch.compression_m.min(spec.tyre_radius_m);
        let tyre_n = self.tyre.force_n;
        output.force_n = touch.normal * load_n + forward * tyre_n.x + left * tyre_n.y;
        output.torque_nm = arm_m.cross(output.force_n);
        output
    }

    /// Adds up the engine, the brakes and the rolling resistance, and lets the driving aids limit
    /// them. Records the forces in the wheel's state, and the aids' action in `output`.
    fn spin_forces(
        &mut self,
        spec: &VehicleSpec,
        inputs: &WheelInputs,
        patch: Option<&ContactPatch>,
        output: &mut WheelOutput,
    ) -> SpinForces {
        let commands = inputs.commands;
        let mut engine = inputs.engine;
        let inertia_kg = WHEEL_INERTIA_FRACTION * self.carried_mass_kg + engine.rotating_mass_kg;
        let mut brake_n = commands.brake * self.full_brake_force_n + inputs.stability_brake_n;

        if let Some(patch) = patch {
            if commands.has_abs && brake_n > 0.0 {
                let limit_n = aids::anti_lock_limit_n(&self.tyre, patch, inertia_kg);
                output.is_abs_active = brake_n > limit_n;
                brake_n = brake_n.min(limit_n);
            }
            if commands.esc_mode != EscMode::Off && engine.drive_n != 0.0 {
                let requested_n = engine.drive_n;
                let mode = commands.esc_mode;
                engine.drive_n =
                    aids::limit_wheelspin(spec, &self.tyre, patch, mode, requested_n, inertia_kg);
                output.drive_cut_n = (requested_n - engine.drive_n).abs();
            }
        }
        if !self.place.is_front {
            brake_n +=
                commands.parking_brake * PARKING_BRAKE_STRENGTH * spec.grip * self.rest_load_n();
        }
        let rolling_n = patch.map_or(0.0, |patch| {
            let cornering = (self.tyre.force_n.y / patch.load_n)
                .abs()
                .min(patch.friction.peak);
            (patch.friction.rolling
                + BEARING_RESISTANCE
                + CORNERING_RESISTANCE * cornering * cornering)
                * patch.load_n
        });

        self.state.drive_force_n = engine.net_force_n(self.tyre.tread_speed_mps);
        self.state.brake_force_n = brake_n;
        self.state.rolling_resistance_n = rolling_n;
        SpinForces {
            drive_n: engine.drive_n,
            resistance_n: if commands.is_locked[self.index] {
                f64::INFINITY
            } else {
                brake_n + engine.drag_n + rolling_n
            },
            inertia_kg,
        }
    }

    fn record_tyre(&mut self, load_n: f64, touch: Option<Touch>) {
        self.state.tread_speed_mps = self.tyre.tread_speed_mps;
        self.state.slip_mps = self.tyre.slip_mps;
        self.state.load_n = load_n;
        self.state.ground_model = touch.map(|touch| touch.ground_model);
    }
}
