//! The rigid body that both vehicle models move.

use glam::{DMat3, DQuat, DVec3};

use super::footing;
use crate::{Pose, StaticScene, VehicleSpec};

const AIR_DENSITY_KG_PER_M3: f64 = 1.2;
/// A body placed in the ground comes up at this speed, as in the game.
const SURFACING_MPS: f64 = 0.25;
/// The depth from which the game would let a body fall. In the mock, such a body sinks for
/// [`SURFACING_DELAY_S`], and then comes up like any other.
pub(crate) const DEEPLY_BURIED_M: f64 = 1.5;
/// The time after which a buried body is brought up quickly, however deep it is.
const SURFACING_DELAY_S: f64 = 0.5;
/// The fastest spin. Contacts could not follow a body that turns further in one step.
const MAX_SPIN_RAD_PER_S: f64 = 30.0;

/// The pose and the velocity of a vehicle's rigid body.
#[derive(Debug, Clone, PartialEq)]
pub struct Body {
    /// The pose of the centre of gravity.
    pub pose: Pose,
    /// The velocity of the centre of gravity, in world axes.
    pub velocity_mps: DVec3,
    /// The angular velocity, in world axes.
    pub angular_velocity_rad_per_s: DVec3,
    /// The ground's normal, while the ground carries the body.
    pub contact_normal: Option<DVec3>,
    burial: Option<Burial>,
}

/// The state of a body that was placed in the ground, and is still coming up.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Burial {
    depth_m: f64,
    elapsed_s: f64,
}

/// The world in which a body moves.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub scene: &'a StaticScene,
    /// The acceleration of gravity along Z.
    pub gravity_mps2: f64,
}

/// How a body gives way to an impulse, in world axes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mobility {
    /// The inverse of the mass along each axis, in 1/kg.
    pub inverse_mass: DVec3,
    /// The inverse of the inertia tensor, in 1/(kg·m²).
    pub inverse_inertia: DMat3,
}

impl Mobility {
    /// The mobility of something that nothing can push.
    pub const FIXED: Self = Self {
        inverse_mass: DVec3::ZERO,
        inverse_inertia: DMat3::ZERO,
    };
}

impl Body {
    /// Creates a body at rest, with its reference point at `pose`.
    pub(super) fn new(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> Self {
        let mut body = Self {
            pose: spec.cog_pose(pose),
            velocity_mps: DVec3::ZERO,
            angular_velocity_rad_per_s: DVec3::ZERO,
            contact_normal: None,
            burial: None,
        };
        body.find_depth(spec, scene);
        body
    }

    /// Finds out whether the body touches the ground, and how deep it is in it.
    fn find_depth(&mut self, spec: &VehicleSpec, scene: &StaticScene) {
        let plane = footing::placement_plane(spec, self.pose, scene);
        let depth_m = plane.resting_height_m(spec, self.pose) - self.pose.position.z;
        self.contact_normal = (depth_m >= -1e-9).then_some(plane.normal);
        self.burial = (depth_m > 1e-9).then_some(Burial {
            depth_m,
            elapsed_s: 0.0,
        });
    }

    /// The speed along the body's forward axis, negative when reversing.
    pub fn forward_speed_mps(&self) -> f64 {
        self.velocity_mps.dot(self.pose.forward())
    }

    /// The rate of turn about the body's up axis, positive to the left.
    pub fn yaw_rate_rad_per_s(&self) -> f64 {
        self.angular_velocity_rad_per_s.dot(self.pose.up())
    }

    /// The velocity of the part of the body that is at `arm_m` from the centre of gravity.
    pub(crate) fn velocity_at(&self, arm_m: DVec3) -> DVec3 {
        self.velocity_mps + self.angular_velocity_rad_per_s.cross(arm_m)
    }

    /// Whether the body stands upright on the ground.
    pub(crate) fn is_on_wheels(&self) -> bool {
        /// The cosine of the largest tilt against the ground at which the wheels carry the body.
        const UPRIGHT_COSINE: f64 = 0.99;
        self.contact_normal
            .is_some_and(|normal| normal.dot(self.pose.up()) > UPRIGHT_COSINE)
    }

    /// Applies air drag and gravity to the velocity for `dt_s`.
    pub(super) fn apply_gravity_and_drag(
        &mut self,
        spec: &VehicleSpec,
        gravity_mps2: f64,
        dt_s: f64,
    ) {
        // Dividing, unlike subtracting, cannot reverse the velocity at any speed.
        let drag_per_m = 0.5 * AIR_DENSITY_KG_PER_M3 * spec.drag_area_m2 / spec.mass_kg;
        self.velocity_mps /= 1.0 + drag_per_m * self.velocity_mps.length() * dt_s;
        self.velocity_mps.z += gravity_mps2 * dt_s;
    }

    /// Moves the body on at its velocity for `dt_s`.
    pub(crate) fn advance(&mut self, dt_s: f64) {
        let spin_rad_per_s = &mut self.angular_velocity_rad_per_s;
        *spin_rad_per_s = spin_rad_per_s.clamp_length_max(MAX_SPIN_RAD_PER_S);
        self.displace(
            self.velocity_mps * dt_s,
            self.angular_velocity_rad_per_s * dt_s,
        );
    }

    /// Shifts the body, and turns it by a small angle about the axis `turn_rad`.
    pub(crate) fn displace(&mut self, shift_m: DVec3, turn_rad: DVec3) {
        self.pose.position += shift_m;
        if turn_rad != DVec3::ZERO {
            let turn = DQuat::from_vec4((turn_rad / 2.0).extend(1.0));
            self.pose.rotation = (turn * self.pose.rotation).normalize();
        }
    }

    /// Lifts a buried body onto the surface, where the physics of one step then finds it.
    pub(super) fn lift_to_surface(&mut self) {
        if let Some(burial) = self.burial {
            self.pose.position.z += burial.depth_m;
        }
    }

    /// Buries a body whose centre has got under the ground, as when the ground is replaced, and
    /// lifts it as [`Self::lift_to_surface`] does.
    pub(super) fn surface_if_under_ground(&mut self, spec: &VehicleSpec, scene: &StaticScene) {
        let centre = self.pose.position;
        if scene.support(centre.truncate(), centre.z).height_m > centre.z {
            self.find_depth(spec, scene);
            self.lift_to_surface();
            self.velocity_mps.z = self.velocity_mps.z.max(0.0);
        }
    }

    /// Undoes [`Self::lift_to_surface`], apart from the way that the body has come up in `dt_s`.
    pub(super) fn lower_into_ground(&mut self, dt_s: f64) {
        let Some(Burial { depth_m, elapsed_s }) = self.burial.take() else {
            return;
        };
        let rise_mps = if elapsed_s >= SURFACING_DELAY_S {
            SURFACING_MPS + 5.0 * depth_m
        } else if depth_m > DEEPLY_BURIED_M {
            -SURFACING_MPS
        } else {
            SURFACING_MPS
        };
        let remaining_m = depth_m - rise_mps * dt_s;
        if remaining_m > 0.0 {
            self.pose.position.z -= remaining_m;
            self.burial = Some(Burial {
                depth_m: remaining_m,
                elapsed_s: elapsed_s + dt_s,
            });
        }
    }
}
