//! The plane on which a vehicle without suspension would stand. Vehicles are placed on that plane,
//! and the kinematic model follows it.

use glam::{DQuat, DVec3};

use crate::math::smoothstep;
use crate::{GroundModel, Pose, StaticScene, VehicleSpec};

/// A body that is placed this deep in a solid comes to stand on it.
const PLACEMENT_CLIMB_M: f64 = 1.0;
/// The steepest slope from the middle of the body to the support of a wheel. A wheel whose support
/// lies beyond this slope, as over an edge, hangs free.
pub(super) const MAX_SUPPORT_SLOPE: f64 = 0.9;

/// The plane through the ground under the wheels.
pub(super) struct SupportPlane {
    /// The height of the plane under the centre of gravity.
    height_m: f64,
    pub normal: DVec3,
    /// The surface under each wheel.
    pub ground_models: [GroundModel; 4],
}

impl SupportPlane {
    /// Fits a plane to the surfaces that lie at most `climb_m` above the wheels of a vehicle whose
    /// centre of gravity is at `pose`.
    pub fn under(spec: &VehicleSpec, pose: Pose, scene: &StaticScene, climb_m: f64) -> Self {
        /// The signs of each wheel's offsets ahead and to the left.
        const WHEELS: [(f64, f64); 4] = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
        let heading = pose.heading();
        let half_wheelbase_m = spec.wheelbase_m / 2.0;
        let half_track_m = spec.track_width_m() / 2.0;
        let front_rise_m = pose.forward().z * half_wheelbase_m;
        let left_rise_m = pose.left().z * half_track_m;
        let centre = pose.position.truncate();
        let max_height_m = pose.position.z - spec.cog_height_m() + climb_m;

        let supports = WHEELS.map(|(ahead, aside)| {
            let wheel =
                centre + heading * ahead * half_wheelbase_m + heading.perp() * aside * half_track_m;
            let tilt_m = front_rise_m * ahead + left_rise_m * aside;
            scene.support(wheel, max_height_m + tilt_m.max(0.0))
        });
        let mut heights_m = supports.each_ref().map(|support| support.height_m);

        let max_rise_m = MAX_SUPPORT_SLOPE * half_wheelbase_m;
        let is_near_edge = heights_m
            .iter()
            .any(|height_m| (height_m - heights_m[0]).abs() > max_rise_m / 2.0);
        if is_near_edge {
            let middle_m = scene.support(centre, max_height_m).height_m;
            heights_m = with_hanging_wheels(heights_m, middle_m, max_rise_m);
        }

        let [rear_right, rear_left, front_right, front_left] = heights_m;
        let gradient = heading * (front_left + front_right - rear_left - rear_right)
            / (4.0 * half_wheelbase_m)
            + heading.perp() * (front_left + rear_left - front_right - rear_right)
                / (4.0 * half_track_m);
        Self {
            height_m: (front_left + front_right + rear_left + rear_right) / 4.0,
            normal: (-gradient).extend(1.0).normalize(),
            ground_models: supports.map(|support| support.ground_model),
        }
    }

    /// The height of the centre of gravity at which the lowest corner of the bounding box touches
    /// the plane, for a body that is turned as `pose` is.
    pub fn resting_height_m(&self, spec: &VehicleSpec, pose: Pose) -> f64 {
        let (min, max) = spec.bounding_box_m();
        let down = pose.rotation.inverse() * -self.normal;
        // The overhangs are off the ground, and touch it only at a steep tilt.
        let overhang_fraction = smoothstep((down.z + 0.9) / 0.3);
        let [min, max] = [min, max].map(|corner| {
            let axle_m = corner
                .y
                .clamp(-spec.wheelbase_m / 2.0, spec.wheelbase_m / 2.0);
            corner.with_y(axle_m + (corner.y - axle_m) * overhang_fraction)
        });
        let extent_down_m = (down * min).max(down * max).element_sum();
        self.height_m + extent_down_m / self.normal.z
    }
}

/// Puts each wheel whose support is further than `max_rise_m` from `middle_m` in line with the
/// middle and the diagonally opposite wheel.
fn with_hanging_wheels(heights_m: [f64; 4], middle_m: f64, max_rise_m: f64) -> [f64; 4] {
    let is_supported = |wheel: usize| (heights_m[wheel] - middle_m).abs() <= max_rise_m;
    std::array::from_fn(|wheel| {
        let opposite = 3 - wheel;
        if is_supported(wheel) {
            heights_m[wheel]
        } else if is_supported(opposite) {
            2.0 * middle_m - heights_m[opposite]
        } else {
            middle_m
        }
    })
}

/// The plane that carries a body which has just been placed with its centre of gravity at `pose`.
pub(super) fn placement_plane(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> SupportPlane {
    SupportPlane::under(spec, pose, scene, PLACEMENT_CLIMB_M)
}

/// The pose of the reference point of a vehicle that stands on its wheels, at the same spot and
/// with the same heading as `pose`.
pub(crate) fn grounded_pose(spec: &VehicleSpec, mut pose: Pose, scene: &StaticScene) -> Pose {
    let heading = pose.heading().extend(0.0);
    // Tilting the body moves its wheels over the ground a little, so the plane is found twice.
    for _ in 0..2 {
        let up = placement_plane(spec, spec.cog_pose(pose), scene).normal;
        // Moving the heading vertically into the plane keeps its direction as seen from above.
        let back = -(heading - DVec3::Z * heading.dot(up) / up.z).normalize();
        pose.rotation = DQuat::from_rotation_axes(back.cross(up), back, up).normalize();
    }
    pose.position.z += lift_to_rest_m(spec, pose, scene);
    pose
}

/// The distance by which a body with its reference point at `pose` must rise to rest on its
/// support. The distance is negative for a body in the air.
pub(crate) fn lift_to_rest_m(spec: &VehicleSpec, pose: Pose, scene: &StaticScene) -> f64 {
    let cog_pose = spec.cog_pose(pose);
    placement_plane(spec, cog_pose, scene).resting_height_m(spec, cog_pose) - cog_pose.position.z
}
