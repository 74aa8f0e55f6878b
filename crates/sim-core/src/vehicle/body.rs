//! The rigid body: gravity, air drag, and contact with the ground.

use glam::{DQuat, DVec3};

use crate::math::smoothstep;
use crate::{Pose, StaticScene, VehicleSpec};

const AIR_DENSITY_KG_PER_M3: f64 = 1.2;
/// A body that touches the ground rolls onto its wheels at this rate. There are no rollovers.
const RIGHTING_RAD_PER_S: f64 = 3.0;
/// The cosine of the largest tilt against the ground at which the wheels still carry the body.
const UPRIGHT_COSINE: f64 = 0.99;
/// A body placed in the ground comes up at this speed, as in the game.
const SURFACING_MPS: f64 = 0.25;
/// The depth from which the game would let a body fall. In the mock, such a body sinks for
/// [`SURFACING_DELAY_S`], and then comes up like any other.
pub(crate) const DEEPLY_BURIED_M: f64 = 1.5;
/// The time after which a buried body is brought up quickly, however deep it is.
const SURFACING_DELAY_S: f64 = 0.5;
/// A body that is placed this deep in a collider, plus the height of a kerb, comes to stand on it.
const PLACEMENT_CLIMB_M: f64 = 0.7;
/// The steepest slope from the middle of the body to the support of a wheel. A wheel whose support
/// lies beyond this slope, as over an edge, hangs free.
const MAX_SUPPORT_SLOPE: f64 = 0.9;

/// The pose and the velocity of a vehicle's rigid body.
#[derive(Debug, Clone, PartialEq)]
pub struct Body {
    /// The pose of the centre of gravity.
    pub pose: Pose,
    /// The velocity of the centre of gravity, in world axes.
    pub velocity_mps: DVec3,
    /// The rate of turn about the body's up axis, positive to the left.
    pub yaw_rate_rad_per_s: f64,
    /// The ground's normal, while the body touches the ground.
    pub contact_normal: Option<DVec3>,
    /// The time since the body was placed in the ground, or `None` once it is out.
    buried_s: Option<f64>,
}

/// The plane through the ground under the wheels.
struct SupportPlane {
    /// The height of the plane under the centre of gravity.
    height_m: f64,
    normal: DVec3,
}

impl Body {
    /// Creates a body at rest, with its reference point at `pose`.
    pub(super) fn new(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> Self {
        let mut body = Self {
            pose: Pose {
                position: pose.to_world(-spec.reference_offset_m()),
                ..pose
            },
            velocity_mps: DVec3::ZERO,
            yaw_rate_rad_per_s: 0.0,
            contact_normal: None,
            buried_s: None,
        };
        let plane = body.placement_plane(spec, scene);
        let gap_m = body.pose.position.z - body.resting_height_m(spec, &plane);
        if gap_m <= 1e-9 {
            body.contact_normal = Some(plane.normal);
        }
        if gap_m < -1e-9 {
            body.buried_s = Some(0.0);
        }
        body
    }

    /// The pose of the reference point of a vehicle that stands on its wheels, at the same spot and
    /// with the same heading as `pose`.
    pub(crate) fn grounded_pose(spec: &VehicleSpec, mut pose: Pose, scene: &StaticScene) -> Pose {
        let heading = pose.heading().extend(0.0);
        // Tilting the body moves its wheels over the ground a little, so the plane is found twice.
        for _ in 0..2 {
            let up = Self::new(spec, pose, scene)
                .placement_plane(spec, scene)
                .normal;
            // Moving the heading vertically into the plane keeps its direction as seen from above.
            let back = -(heading - DVec3::Z * heading.dot(up) / up.z).normalize();
            pose.rotation = DQuat::from_rotation_axes(back.cross(up), back, up).normalize();
        }
        pose.position.z += Self::lift_to_rest_m(spec, pose, scene);
        pose
    }

    /// The depth to which a body with its reference point at `pose` would reach into its support.
    pub(crate) fn penetration_depth_m(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> f64 {
        Self::lift_to_rest_m(spec, pose, scene).max(0.0)
    }

    /// The distance by which a body with its reference point at `pose` must rise to rest on its
    /// support. The distance is negative for a body in the air.
    fn lift_to_rest_m(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> f64 {
        let body = Self::new(spec, pose, scene);
        body.resting_height_m(spec, &body.placement_plane(spec, scene)) - body.pose.position.z
    }

    /// The speed along the body's forward axis, negative when reversing.
    pub fn forward_speed_mps(&self) -> f64 {
        self.velocity_mps.dot(self.pose.forward())
    }

    /// Whether the wheels carry the body.
    pub(crate) fn is_on_wheels(&self) -> bool {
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
        // The ground cancels the part of the velocity that points into it.
        if let Some(normal) = self.contact_normal {
            self.velocity_mps -= normal * self.velocity_mps.dot(normal).min(0.0);
        }
    }

    /// Moves the body on for `dt_s`, and keeps it out of the ground.
    pub(super) fn integrate(
        &mut self,
        spec: &VehicleSpec,
        scene: &StaticScene,
        gravity_mps2: f64,
        dt_s: f64,
    ) {
        self.pose.position += self.velocity_mps * dt_s;
        if self.yaw_rate_rad_per_s != 0.0 {
            let turn = DQuat::from_rotation_z(self.yaw_rate_rad_per_s * dt_s);
            self.pose.rotation = (self.pose.rotation * turn).normalize();
        }

        let dropped_m = if self.buried_s.is_some() {
            PLACEMENT_CLIMB_M
        } else {
            (-self.velocity_mps.z * dt_s).max(0.0)
        };
        let plane = self.support_plane(spec, scene, dropped_m, self.velocity_mps.length() * dt_s);
        let gap_m = self.pose.position.z - self.resting_height_m(spec, &plane);
        // A body on the ground follows it downwards as fast as gravity can pull, and no faster.
        let max_gap_m = if self.contact_normal.is_some() {
            (1e-9 - gravity_mps2 * dt_s * dt_s).max(0.0)
        } else {
            0.0
        };
        if gap_m > max_gap_m {
            self.contact_normal = None;
            self.buried_s = None;
            return;
        }

        // The body loses all of its velocity into the ground, and a little of any velocity away
        // from it.
        self.contact_normal = Some(plane.normal);
        let removed_mps = self
            .velocity_mps
            .dot(plane.normal)
            .min(2.0 * max_gap_m / dt_s);
        self.velocity_mps -= plane.normal * removed_mps;
        self.rotate_upright(plane.normal, dt_s);
        let resting_m = self.resting_height_m(spec, &plane);
        let depth_m = self.rise_from_burial(resting_m - self.pose.position.z, dt_s);
        self.pose.position.z = resting_m - depth_m;
    }

    /// Turns the body's up axis towards the ground's `normal`, at a limited rate.
    fn rotate_upright(&mut self, normal: DVec3, dt_s: f64) {
        let up = self.pose.up();
        let axis = up.cross(normal);
        let tilt_rad = libm::atan2(axis.length(), up.dot(normal));
        if tilt_rad > 1e-9 {
            // A body that lies exactly upside down has no preferred axis, and rolls over its side.
            let axis = if axis.length() > 1e-9 {
                axis.normalize()
            } else {
                self.pose.forward()
            };
            let turn = DQuat::from_axis_angle(axis, tilt_rad.min(RIGHTING_RAD_PER_S * dt_s));
            self.pose.rotation = (turn * self.pose.rotation).normalize();
        }
    }

    /// Returns the depth that remains after `dt_s` for a body that is `depth_m` in the ground.
    ///
    /// Only a body that was placed in the ground comes up gradually. Any other is out at once.
    fn rise_from_burial(&mut self, depth_m: f64, dt_s: f64) -> f64 {
        let Some(buried_s) = self.buried_s else {
            return 0.0;
        };
        let rise_mps = if buried_s >= SURFACING_DELAY_S {
            SURFACING_MPS + 5.0 * depth_m
        } else if depth_m > DEEPLY_BURIED_M {
            -SURFACING_MPS
        } else {
            SURFACING_MPS
        };
        let remaining_m = (depth_m - rise_mps * dt_s).max(0.0);
        self.buried_s = (remaining_m > 0.0).then_some(buried_s + dt_s);
        remaining_m
    }

    /// The plane that carries a body which has just been placed.
    fn placement_plane(&self, spec: &VehicleSpec, scene: &StaticScene) -> SupportPlane {
        self.support_plane(spec, scene, PLACEMENT_CLIMB_M, 0.0)
    }

    /// Fits a plane to the surfaces under the four wheels.
    ///
    /// Since the wheels last stood on anything, they may have come down by `dropped_m` and rolled
    /// on by `rolled_m`. Both distances widen the search for what carries them.
    fn support_plane(
        &self,
        spec: &VehicleSpec,
        scene: &StaticScene,
        dropped_m: f64,
        rolled_m: f64,
    ) -> SupportPlane {
        /// The front left, front right, rear left and rear right wheels, as signs of their offsets
        /// ahead and to the left.
        const WHEELS: [(f64, f64); 4] = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)];
        let heading = self.pose.heading();
        let forward = self.pose.forward();
        let left = self.pose.left();
        let half_wheelbase_m = spec.wheelbase_m / 2.0;
        let half_width_m = spec.width_m / 2.0;
        let centre = self.pose.position.truncate();
        let floor_m = self.pose.position.z - spec.cog_height_m();

        // Most of the time only the ground is near, and no wheel needs to search the colliders.
        let search_radius_m = half_wheelbase_m + half_width_m;
        let is_near_collider = scene
            .colliders_near(centre, search_radius_m)
            .next()
            .is_some();
        let mut heights_m = WHEELS.map(|(ahead, aside)| {
            let wheel =
                centre + heading * ahead * half_wheelbase_m + heading.perp() * aside * half_width_m;
            if !is_near_collider {
                return scene.ground.height_m(wheel);
            }
            let tilt_m = forward.z * ahead * half_wheelbase_m + left.z * aside * half_width_m;
            let wheel_height_m = floor_m + tilt_m.max(0.0);
            scene.support_height_m(wheel, wheel_height_m + dropped_m, rolled_m)
        });

        // A wheel over an edge keeps in line with the middle and the diagonally opposite wheel.
        if is_near_collider {
            let middle_m = scene.support_height_m(centre, floor_m + dropped_m, rolled_m);
            let rises_m = heights_m.map(|height_m| height_m - middle_m);
            let is_supported = |rise_m: f64| rise_m.abs() <= MAX_SUPPORT_SLOPE * half_wheelbase_m;
            for (wheel, height_m) in heights_m.iter_mut().enumerate() {
                let opposite = 3 - wheel;
                let rise_m = if is_supported(rises_m[wheel]) {
                    rises_m[wheel]
                } else if is_supported(rises_m[opposite]) {
                    -rises_m[opposite]
                } else {
                    0.0
                };
                *height_m = middle_m + rise_m;
            }
        }

        let [front_left, front_right, rear_left, rear_right] = heights_m;
        let gradient = heading * (front_left + front_right - rear_left - rear_right)
            / (2.0 * spec.wheelbase_m)
            + heading.perp() * (front_left + rear_left - front_right - rear_right)
                / (2.0 * spec.width_m);
        SupportPlane {
            height_m: (front_left + front_right + rear_left + rear_right) / 4.0,
            normal: (-gradient).extend(1.0).normalize(),
        }
    }

    /// The height of the centre of gravity at which the lowest corner of the bounding box touches
    /// `plane`.
    fn resting_height_m(&self, spec: &VehicleSpec, plane: &SupportPlane) -> f64 {
        let (min, max) = spec.bounding_box_m();
        let down = self.pose.rotation.inverse() * -plane.normal;
        // The overhangs are off the ground, and touch it only at a steep tilt.
        let overhang_fraction = smoothstep((down.z + 0.9) / 0.3);
        let [min, max] = [min, max].map(|corner| {
            let axle_m = corner
                .y
                .clamp(-spec.wheelbase_m / 2.0, spec.wheelbase_m / 2.0);
            corner.with_y(axle_m + (corner.y - axle_m) * overhang_fraction)
        });
        let extent_down_m = (down * min).max(down * max).element_sum();
        plane.height_m + extent_down_m / plane.normal.z
    }
}
