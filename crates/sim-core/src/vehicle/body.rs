//! The rigid body: gravity, air drag, and contact with the ground.

use glam::{DQuat, DVec3};

use crate::math::smoothstep;
use crate::{Land, Pose, VehicleSpec};

const AIR_DENSITY_KG_PER_M3: f64 = 1.2;
/// A body that touches the ground rolls onto its wheels at this rate. There are no rollovers.
const RIGHTING_RAD_PER_S: f64 = 3.0;
/// The cosine of the largest tilt against the ground at which the wheels still carry the body.
const UPRIGHT_COSINE: f64 = 0.99;
/// A body placed in the ground comes up at this speed, as in the game.
const SURFACING_MPS: f64 = 0.25;
/// From this depth the game would let a body fall. Here it sinks for a moment, and then comes up
/// too.
pub(crate) const DEEPLY_BURIED_M: f64 = 1.5;
const SURFACING_DELAY_S: f64 = 0.5;
/// A body that is put this deep into a solid, and a kerb's height more, comes to stand on it.
const PLACING_REACH_M: f64 = 0.7;
/// Seen from the middle of the body, no wheel is higher or lower than this slope. One over an edge
/// hangs free.
const STEEPEST_STANCE: f64 = 0.9;

/// Where the body is and how it moves.
#[derive(Debug, Clone, PartialEq)]
pub struct Body {
    /// Of the centre of gravity.
    pub pose: Pose,
    /// Of the centre of gravity, in the world.
    pub velocity_mps: DVec3,
    /// About the body's up axis; positive turns left.
    pub yaw_rate_rad_per_s: f64,
    /// The ground's normal, while the body touches it.
    pub contact_normal: Option<DVec3>,
    /// How long ago it was placed in the ground, until it is out.
    buried_s: Option<f64>,
}

/// The plane through the ground under the wheels.
struct Surface {
    height_m: f64,
    normal: DVec3,
}

impl Body {
    /// At rest with its reference point at `pose`.
    pub(super) fn new(spec: &VehicleSpec, pose: Pose, land: &Land) -> Self {
        let pose = Pose {
            position: pose.to_world(-spec.reference_m()),
            ..pose
        };
        let mut body = Self {
            pose,
            velocity_mps: DVec3::ZERO,
            yaw_rate_rad_per_s: 0.0,
            contact_normal: None,
            buried_s: None,
        };
        let surface = body.surface(spec, land, PLACING_REACH_M, 0.0);
        let gap_m = body.pose.position.z - body.resting_height_m(spec, &surface);
        body.contact_normal = Some(surface.normal).filter(|_| gap_m <= 1e-9);
        body.buried_s = Some(0.0).filter(|_| gap_m < -1e-9);
        body
    }

    /// The pose of the reference point that stands on its wheels at the same place and heading as
    /// `pose`.
    pub(super) fn grounded(spec: &VehicleSpec, pose: Pose, land: &Land) -> Pose {
        let heading = pose.heading().extend(0.0);
        let mut pose = pose;
        // Tilting the body moves its wheels over the ground a little, so the plane is found twice.
        for _ in 0..2 {
            let up = Self::new(spec, pose, land)
                .surface(spec, land, PLACING_REACH_M, 0.0)
                .normal;
            let back = -(heading - DVec3::Z * heading.dot(up) / up.z).normalize();
            pose.rotation = DQuat::from_rotation_axes(back.cross(up), back, up).normalize();
        }
        let body = Self::new(spec, pose, land);
        pose.position.z += body
            .resting_height_m(spec, &body.surface(spec, land, PLACING_REACH_M, 0.0))
            - body.pose.position.z;
        pose
    }

    /// How far a body with its reference point at `pose` would reach into what it stands on.
    pub(crate) fn depth_m(spec: &VehicleSpec, pose: Pose, land: &Land) -> f64 {
        let body = Self::new(spec, pose, land);
        (body.resting_height_m(spec, &body.surface(spec, land, PLACING_REACH_M, 0.0))
            - body.pose.position.z)
            .max(0.0)
    }

    /// The speed along the body's forward axis; negative when reversing.
    pub fn forward_speed_mps(&self) -> f64 {
        self.velocity_mps.dot(self.pose.forward())
    }

    /// Whether the wheels carry the body.
    pub(crate) fn is_on_wheels(&self) -> bool {
        self.contact_normal
            .is_some_and(|normal| normal.dot(self.pose.up()) > UPRIGHT_COSINE)
    }

    /// Applies the forces that act with or without ground.
    pub(super) fn fly(&mut self, spec: &VehicleSpec, gravity_mps2: f64, dt_s: f64) {
        let drag_per_m = 0.5 * AIR_DENSITY_KG_PER_M3 * spec.drag_area_m2 / spec.mass_kg;
        self.velocity_mps /= 1.0 + drag_per_m * self.velocity_mps.length() * dt_s;
        self.velocity_mps.z += gravity_mps2 * dt_s;
        if let Some(normal) = self.contact_normal {
            self.velocity_mps -= normal * self.velocity_mps.dot(normal).min(0.0);
        }
    }

    /// Moves on for `dt_s`, and keeps out of the ground.
    pub(super) fn travel(&mut self, spec: &VehicleSpec, land: &Land, gravity_mps2: f64, dt_s: f64) {
        self.pose.position += self.velocity_mps * dt_s;
        if self.yaw_rate_rad_per_s != 0.0 {
            let turn = DQuat::from_rotation_z(self.yaw_rate_rad_per_s * dt_s);
            self.pose.rotation = (self.pose.rotation * turn).normalize();
        }

        let reach_m = if self.buried_s.is_some() {
            PLACING_REACH_M
        } else {
            (-self.velocity_mps.z * dt_s).max(0.0)
        };
        let surface = self.surface(spec, land, reach_m, self.velocity_mps.length() * dt_s);
        let gap_m = self.pose.position.z - self.resting_height_m(spec, &surface);
        // A body on the ground follows it downwards as fast as gravity can pull, and no faster.
        let reach_m = if self.contact_normal.is_some() {
            1e-9 - gravity_mps2 * dt_s * dt_s
        } else {
            0.0
        };
        if gap_m > reach_m.max(0.0) {
            (self.contact_normal, self.buried_s) = (None, None);
            return;
        }
        self.contact_normal = Some(surface.normal);
        self.velocity_mps -= surface.normal
            * self
                .velocity_mps
                .dot(surface.normal)
                .min(2.0 * reach_m.max(0.0) / dt_s);
        self.right_itself(surface.normal, dt_s);
        let resting_m = self.resting_height_m(spec, &surface);
        self.pose.position.z =
            resting_m - self.depth_left_m(resting_m - self.pose.position.z, dt_s);
    }

    fn right_itself(&mut self, normal: DVec3, dt_s: f64) {
        let up = self.pose.up();
        let axis = up.cross(normal);
        let tilt_rad = libm::atan2(axis.length(), up.dot(normal));
        if tilt_rad > 1e-9 {
            let axis = if axis.length() > 1e-9 {
                axis.normalize()
            } else {
                self.pose.forward()
            };
            let turn = DQuat::from_axis_angle(axis, tilt_rad.min(RIGHTING_RAD_PER_S * dt_s));
            self.pose.rotation = (turn * self.pose.rotation).normalize();
        }
    }

    /// How deep the body stays in the ground. Only one that was placed there comes up gradually.
    fn depth_left_m(&mut self, depth_m: f64, dt_s: f64) -> f64 {
        let Some(buried_s) = self.buried_s else {
            return 0.0;
        };
        let rising_mps = match buried_s < SURFACING_DELAY_S {
            true if depth_m > DEEPLY_BURIED_M => -SURFACING_MPS,
            true => SURFACING_MPS,
            false => SURFACING_MPS + 5.0 * depth_m,
        };
        let left_m = (depth_m - rising_mps * dt_s).max(0.0);
        self.buried_s = Some(buried_s + dt_s).filter(|_| left_m > 0.0);
        left_m
    }

    /// The wheels may have come down by `reach_m`, and rolled on by `rolled_m`, since they last
    /// stood on anything.
    fn surface(&self, spec: &VehicleSpec, land: &Land, reach_m: f64, rolled_m: f64) -> Surface {
        let (heading, forward, left) = (self.pose.heading(), self.pose.forward(), self.pose.left());
        let (along_m, across_m) = (spec.wheelbase_m / 2.0, spec.width_m / 2.0);
        let (centre, floor_m) = (
            self.pose.position.truncate(),
            self.pose.position.z - spec.cog_height_m(),
        );
        let is_plain = land
            .solids_near(centre, along_m + across_m)
            .next()
            .is_none();
        let middle_m = (!is_plain).then(|| land.support_m(centre, floor_m + reach_m, rolled_m));
        let supports_m =
            [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(ahead, aside)| {
                let wheel = centre + heading * ahead * along_m + heading.perp() * aside * across_m;
                let wheel_m =
                    floor_m + (forward.z * ahead * along_m + left.z * aside * across_m).max(0.0);
                if is_plain {
                    land.ground.height_m(wheel)
                } else {
                    land.support_m(wheel, wheel_m + reach_m, rolled_m)
                }
            });
        // A wheel over an edge keeps in line with the middle and the opposite wheel.
        let [front_left, front_right, rear_left, rear_right] = std::array::from_fn(|wheel| {
            let Some(middle_m) = middle_m else {
                return supports_m[wheel];
            };
            let rise_m = |wheel: usize| {
                Some(supports_m[wheel] - middle_m)
                    .filter(|rise_m| rise_m.abs() <= STEEPEST_STANCE * along_m)
            };
            middle_m
                + rise_m(wheel)
                    .or(rise_m(3 - wheel).map(|rise_m| -rise_m))
                    .unwrap_or(0.0)
        });
        let slope = heading * (front_left + front_right - rear_left - rear_right)
            / (2.0 * spec.wheelbase_m)
            + heading.perp() * (front_left + rear_left - front_right - rear_right)
                / (2.0 * spec.width_m);
        let height_m = (front_left + front_right + rear_left + rear_right) / 4.0;
        Surface {
            height_m,
            normal: (-slope).extend(1.0).normalize(),
        }
    }

    /// The height of the centre of gravity at which the lowest corner of the hull touches the
    /// surface.
    fn resting_height_m(&self, spec: &VehicleSpec, surface: &Surface) -> f64 {
        let (least, greatest) = spec.hull_m();
        let down = self.pose.rotation.inverse() * -surface.normal;
        // The overhangs are off the ground, and touch it only at a steep tilt.
        let overhang_share = smoothstep((down.z + 0.9) / 0.3);
        let [least, greatest] = [least, greatest].map(|corner| {
            let axle_m = corner
                .y
                .clamp(-spec.wheelbase_m / 2.0, spec.wheelbase_m / 2.0);
            corner.with_y(axle_m + (corner.y - axle_m) * overhang_share)
        });
        surface.height_m + (down * least).max(down * greatest).element_sum() / surface.normal.z
    }
}
