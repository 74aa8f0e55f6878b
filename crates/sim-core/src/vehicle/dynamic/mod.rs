//! The dynamic model: a rigid body with six degrees of freedom on four sprung wheels.
//!
//! [`DynamicChassis::find_ground`] runs once a step, and [`DynamicChassis::apply_forces`] once for
//! each of the step's substeps. There, `aids` may brake a wheel to steady the car, and the
//! `differential`s divide the engine's force. Each `wheel` then gets its load from its `suspension`
//! and its grip from its `tyre`. The sum of the wheels' forces accelerates the body.
//!
//! A body that no wheel carries, such as a prop or a car on its roof, is held up by its collisions.

mod aids;
mod differential;
mod suspension;
mod tyre;
mod wheel;

use glam::{DMat3, DVec3};
use parry3d_f64::bounding_volume::Aabb;

use super::Body;
use super::body::{Environment, Mobility};
use super::engine::WheelForces;
use super::wheels::{DrivingAids, Slip, WheelCommands, WheelState};
use crate::math::{blend, lag_fraction};
use crate::scene::GroundFaces;
use crate::{Drive, Pose, StaticScene, VehicleSpec};
use suspension::GroundPlane;
use wheel::{Wheel, WheelInputs};

/// A body that stands on its wheels stays exactly still while its forces give it less than this
/// acceleration, in m/s² or rad/s².
const NEGLIGIBLE_ACCELERATION: f64 = 0.01;
/// The speed, in m/s or rad/s, below which a body that lies on its shell counts as resting.
const RESTING_SPEED: f64 = 0.02;
/// A body that has rested for this long is no longer simulated, until something disturbs it.
const SLEEP_AFTER_S: f64 = 0.3;
/// The lag with which the front wheels follow the steering wheel.
const STEERING_LAG_S: f64 = 0.067;
/// The static friction that the game's engine reports for a tyre, as a multiple of the `grip` that
/// the whole car reaches. The AI plans with that figure, and so can overrate its car. The value is
/// fitted to the roads on which the game's AI left its lane.
const REPORTED_FRICTION_FACTOR: f64 = 1.29;

/// The state of the dynamic model.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct DynamicChassis {
    wheels: [Wheel; 4],
    /// The inverse of the inertia about each body axis.
    inverse_inertia: DVec3,
    /// The tangent of the front wheels' mean angle, positive to the left.
    steering_tangent: f64,
    /// Whether a solid is so near that each substep has to feel for it.
    is_near_solid: bool,
    /// The activity of the driving aids in any substep of the last step.
    pub aids: DrivingAids,
    /// The speed at which each wheel has landed in the last step, or zero.
    pub landings_mps: [f64; 4],
    /// How long the body has lain still on its shell.
    resting_s: f64,
    /// Whether the body lies still, and is left out of the physics.
    pub is_asleep: bool,
}

impl DynamicChassis {
    /// Creates a chassis whose wheels roll along with `body`, and carry it if it is on the ground.
    pub fn new(spec: &VehicleSpec, body: &Body, scene: &StaticScene) -> Self {
        let mut chassis = Self {
            wheels: std::array::from_fn(|index| Wheel::new(spec, index, body.forward_speed_mps())),
            inverse_inertia: spec.inertia_kg_m2().recip(),
            steering_tangent: 0.0,
            is_near_solid: false,
            aids: DrivingAids::default(),
            landings_mps: [0.0; 4],
            resting_s: 0.0,
            is_asleep: false,
        };
        for wheel in &mut chassis.wheels {
            wheel.stand(spec, body, scene);
        }
        chassis
    }

    pub fn wheel(&self, index: usize) -> WheelState {
        self.wheels[index].state
    }

    pub fn tread_speeds_mps(&self) -> [f64; 4] {
        self.wheels
            .each_ref()
            .map(|wheel| wheel.tyre.tread_speed_mps)
    }

    /// The mean speed of the driven treads.
    pub fn driven_speed_mps(&self, spec: &VehicleSpec) -> f64 {
        differential::driven_speed_mps(spec, self.tread_speeds_mps())
    }

    /// The tyres' static friction on the present ground, as a multiple of the vehicle's `grip`.
    pub fn friction_factor(&self) -> f64 {
        REPORTED_FRICTION_FACTOR * self.ground_grip()
    }

    /// The mean static grip of the surfaces under the wheels, relative to asphalt.
    fn ground_grip(&self) -> f64 {
        let grips = self
            .wheels
            .iter()
            .map(|wheel| wheel.plane.ground_model.static_grip());
        grips.sum::<f64>() / 4.0
    }

    /// The speeds at which the treads slide.
    pub fn slip(&self, spec: &VehicleSpec) -> Slip {
        let mut slip = Slip::default();
        let mut total_load_n = 0.0;
        for wheel in &self.wheels {
            let slip_mps = wheel.state.slip_mps.length();
            slip.mean_mps += slip_mps * wheel.state.load_n;
            total_load_n += wheel.state.load_n;
            if wheel.place.is_driven(spec) {
                slip.driven_mps = slip.driven_mps.max(slip_mps);
            }
        }
        slip.mean_mps /= total_load_n.max(1e-9);
        slip
    }

    pub fn mobility(&self, spec: &VehicleSpec, body: &Body) -> Mobility {
        let rotation = DMat3::from_quat(body.pose.rotation);
        Mobility {
            inverse_mass: DVec3::splat(spec.mass_kg.recip()),
            inverse_inertia: rotation
                * DMat3::from_diagonal(self.inverse_inertia)
                * rotation.transpose(),
        }
    }

    /// Speeds up the treads that roll on the ground, so that a push does not have to.
    pub fn spin_up(&mut self, change_mps: f64) {
        for wheel in &mut self.wheels {
            if wheel.state.load_n > 0.0 {
                wheel.tyre.tread_speed_mps += change_mps;
            }
        }
    }

    /// Begins a step of `dt_s`: finds the surfaces under the wheels.
    pub fn find_ground(&mut self, spec: &VehicleSpec, body: &Body, scene: &StaticScene, dt_s: f64) {
        self.aids = DrivingAids::default();
        self.landings_mps = [0.0; 4];
        self.is_asleep &= body.velocity_mps == DVec3::ZERO;
        if !spec.has_wheels() {
            return;
        }
        // The ground is smooth, so the plane at the middle of a wheel's way serves the whole step.
        let half_way_m = body.velocity_mps * dt_s / 2.0;
        let mut bounds = Aabb::new_invalid();
        for wheel in &mut self.wheels {
            let bottom = body.pose.to_world(wheel.rest_point_m) + half_way_m;
            wheel.plane = GroundPlane::under(spec, bottom, scene);
            bounds.take_point(bottom);
        }

        let reach_m = half_way_m.abs() + spec.tyre_radius_m + suspension::droop_m(spec);
        self.is_near_solid = false;
        scene.for_each_collider(bounds.add_half_extents(reach_m), GroundFaces::None, |_| {
            self.is_near_solid = true;
        });
    }

    /// Changes the body's velocity as gravity, drag and the wheels do in a substep of `dt_s`.
    pub fn apply_forces(
        &mut self,
        spec: &VehicleSpec,
        body: &mut Body,
        commands: &WheelCommands,
        engine: WheelForces,
        environment: Environment,
        dt_s: f64,
    ) {
        let (force_n, torque_nm) = if spec.has_wheels() {
            self.step_wheels(spec, body, commands, engine, environment.scene, dt_s)
        } else {
            (DVec3::ZERO, DVec3::ZERO)
        };
        if self.is_asleep {
            return;
        }

        body.apply_gravity_and_drag(spec, environment.gravity_mps2, dt_s);
        body.velocity_mps += force_n * (dt_s / spec.mass_kg);
        let rotation = body.pose.rotation;
        body.angular_velocity_rad_per_s +=
            rotation * (self.inverse_inertia * (rotation.inverse() * torque_nm) * dt_s);

        if body.contact_normal.is_some() && is_slower_than(body, NEGLIGIBLE_ACCELERATION * dt_s) {
            stop(body);
        }
    }

    /// Advances the wheels by `dt_s`, and returns their force and torque on the body. Also records
    /// in the body whether the wheels carry it.
    fn step_wheels(
        &mut self,
        spec: &VehicleSpec,
        body: &mut Body,
        commands: &WheelCommands,
        engine: WheelForces,
        scene: &StaticScene,
        dt_s: f64,
    ) -> (DVec3, DVec3) {
        let are_front_tyres_sliding = self
            .wheels
            .iter()
            .filter(|wheel| wheel.place.is_front)
            .all(|wheel| wheel.tyre.sliding_mps > 0.0);
        let intervention = aids::stabilise(
            spec,
            body,
            commands,
            self.ground_grip(),
            are_front_tyres_sliding,
        );
        // The clutch opens with the parking brake, so the engine never fights it.
        let engagement = if spec.drive == Drive::Front {
            1.0
        } else {
            1.0 - commands.parking_brake
        };
        let requested_n = engine.drive_n * engagement;
        let drive_n = requested_n * (1.0 - intervention.drive_cut_fraction);
        let drives_n = differential::divide(spec, drive_n, self.tread_speeds_mps());

        self.steering_tangent = blend(
            self.steering_tangent,
            commands.steering_tangent,
            lag_fraction(STEERING_LAG_S, dt_s),
        );
        let up = body.pose.up();
        let mut force_n = DVec3::ZERO;
        let mut torque_nm = DVec3::ZERO;
        let mut cut_n = (requested_n - drive_n).abs();
        let mut contact_normal = None;
        for (index, wheel) in self.wheels.iter_mut().enumerate() {
            wheel.steer(spec, self.steering_tangent);
            let position = body.pose.to_world(wheel.rest_point_m);
            // A trailer's front wheels stand for its support leg, which is raised for towing.
            let touch = if commands.is_towed && wheel.place.is_front {
                None
            } else if self.is_near_solid {
                suspension::touch_among_solids(
                    spec,
                    Pose {
                        position,
                        ..body.pose
                    },
                    scene,
                )
            } else {
                wheel.plane.touch(position, up)
            };
            let share = wheel.place.drive_share(spec) * engagement;
            let inputs = WheelInputs {
                commands,
                engine: WheelForces {
                    drive_n: drives_n[index],
                    drag_n: engine.drag_n * share,
                    rotating_mass_kg: engine.rotating_mass_kg * share,
                },
                stability_brake_n: intervention.brake_n[index],
            };
            let output = wheel.step(spec, body, touch, &inputs, dt_s);
            force_n += output.force_n;
            torque_nm += output.torque_nm;
            cut_n += output.drive_cut_n;
            self.landings_mps[index] = self.landings_mps[index].max(output.landing_mps);
            self.aids.is_abs_active |= output.is_abs_active;
            if wheel.state.load_n > 0.0 {
                contact_normal = touch.map(|touch| touch.normal);
            }
        }

        if !self.is_asleep {
            body.contact_normal = contact_normal;
        }
        self.aids.is_esc_active |= intervention.drive_cut_fraction > 0.0;
        if cut_n > 0.0 {
            self.aids.drive_cut_fraction = (cut_n / requested_n.abs()).min(1.0);
        }
        (force_n, torque_nm)
    }

    /// Ends a step of `dt_s`. `shell_normal` is the normal of a surface that the body itself has
    /// pressed on. A body that has lain still on such a surface falls asleep.
    pub fn finish_step(&mut self, body: &mut Body, shell_normal: Option<DVec3>, dt_s: f64) {
        if self.is_asleep {
            return;
        }
        let is_on_wheels = self.wheels.iter().any(|wheel| wheel.state.load_n > 0.0);
        if !is_on_wheels {
            body.contact_normal = shell_normal;
        }
        if !is_on_wheels && shell_normal.is_some() && is_slower_than(body, RESTING_SPEED) {
            self.resting_s += dt_s;
        } else {
            self.resting_s = 0.0;
        }
        if self.resting_s > SLEEP_AFTER_S {
            self.is_asleep = true;
            stop(body);
        }
    }
}

/// Whether the body both moves and turns more slowly than `speed`, in m/s and in rad/s.
fn is_slower_than(body: &Body, speed: f64) -> bool {
    body.velocity_mps.length_squared() < speed * speed
        && body.angular_velocity_rad_per_s.length_squared() < speed * speed
}

fn stop(body: &mut Body) {
    body.velocity_mps = DVec3::ZERO;
    body.angular_velocity_rad_per_s = DVec3::ZERO;
}
