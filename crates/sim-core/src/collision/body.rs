//! The upright box that stands for a vehicle or a wall in a collision.

use glam::{DVec2, DVec3};

use crate::scene::{MAX_STEP_HEIGHT_M, UprightBox};
use crate::{Pose, Vehicle, VehicleSpec};

/// An upright box with the velocity and the inertia of the vehicle or wall that it stands for.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CollisionBody {
    pub centre: DVec3,
    /// The direction of the box's first extent, seen from above.
    pub axis: DVec2,
    /// Half the size of the box: along `axis`, across it, and up.
    pub half_extents_m: DVec3,
    pub centre_of_mass: DVec2,
    /// The horizontal velocity of the centre of mass.
    pub velocity_mps: DVec2,
    pub vertical_speed_mps: f64,
    pub yaw_rate_rad_per_s: f64,
    /// The inverse of the mass, in 1/kg. Zero for a body that cannot move.
    pub inv_mass: f64,
    /// The inverse of the yaw inertia, in 1/(kg·m²). Zero for a body that cannot move.
    pub inv_inertia: f64,
}

impl CollisionBody {
    /// The box of an immovable vehicle whose centre of gravity is at `pose`.
    pub fn fixed(spec: &VehicleSpec, pose: Pose) -> Self {
        let (min, max) = spec.bounding_box_m();
        let half_size_m = (max - min) / 2.0;
        let axis = pose.heading().perp();
        // The vehicle may be tilted, so its own bounding box is enclosed in an upright one.
        let half_extent_m =
            |direction: DVec3| (pose.rotation.inverse() * direction).abs().dot(half_size_m);
        Self {
            centre: pose.to_world(min + half_size_m),
            axis,
            half_extents_m: DVec3::new(
                half_extent_m(axis.extend(0.0)),
                half_extent_m(axis.perp().extend(0.0)),
                half_extent_m(DVec3::Z),
            ),
            centre_of_mass: pose.position.truncate(),
            ..Self::default()
        }
    }

    /// The box of a vehicle as it moves now. A frozen vehicle cannot be pushed.
    pub fn from_vehicle(vehicle: &Vehicle) -> Self {
        let Vehicle { spec, body, .. } = vehicle;
        let inv_mass = if vehicle.is_frozen {
            0.0
        } else {
            1.0 / spec.mass_kg
        };
        Self {
            velocity_mps: body.velocity_mps.truncate(),
            vertical_speed_mps: body.velocity_mps.z,
            yaw_rate_rad_per_s: body.yaw_rate_rad_per_s,
            inv_mass,
            // The yaw inertia of a uniform box is m·(length² + width²) / 12.
            inv_inertia: inv_mass * 12.0 / DVec2::new(spec.length_m, spec.width_m).length_squared(),
            ..Self::fixed(spec, body.pose)
        }
    }

    /// The box of `collider` if it is a wall to a vehicle, or `None` if the vehicle drives onto it.
    ///
    /// The vehicle has its centre of gravity at `pose`, and its own box is `vehicle`.
    pub fn from_wall(
        collider: &UprightBox,
        spec: &VehicleSpec,
        pose: Pose,
        vehicle: &Self,
        dt_s: f64,
    ) -> Option<Self> {
        /// The crest of a bump may reach this far into a vehicle that is already over it.
        const MAX_CREST_HEIGHT_M: f64 = 1.0;

        // Measure the step that the collider presents, from where the vehicle began this step.
        let start = vehicle.centre.truncate() - vehicle.velocity_mps * dt_s;
        let edge = collider.nearest_point(start);
        let up = pose.up();
        let floor = pose.to_world(DVec3::NEG_Z * spec.cog_height_m());
        // A vehicle that is climbing has a floor that rises towards the edge.
        let floor_rise_m = if up.z > 0.5 {
            -up.truncate().dot(edge - floor.truncate()) / up.z
        } else {
            0.0
        };
        let step_height_m = collider.top_at(edge).height_m - floor.z - floor_rise_m.max(0.0);
        let max_height_m = if collider.covers(start) {
            MAX_CREST_HEIGHT_M
        } else {
            MAX_STEP_HEIGHT_M
        };
        let is_wall = !collider.is_surveyed && step_height_m > max_height_m;
        if !is_wall {
            return None;
        }

        // A cylinder is treated as a box that turns one face to the vehicle's nearest point.
        let axis = collider.axis.unwrap_or_else(|| {
            let to_collider = collider.centre.truncate() - start;
            (to_collider - vehicle.clamp_offset(to_collider)).normalize_or(vehicle.axis)
        });
        Some(Self {
            centre: collider.centre,
            axis,
            half_extents_m: collider.half_extents_m,
            centre_of_mass: collider.centre.truncate(),
            ..Self::default()
        })
    }

    /// The radius of a circle about the centre that holds the box throughout a step of `dt_s`.
    pub fn swept_radius_m(&self, dt_s: f64) -> f64 {
        self.half_extents_m.truncate().length() + self.velocity_mps.length() * dt_s
    }

    /// The vertical distance between two boxes, which is negative if their heights overlap.
    pub fn vertical_gap_m(&self, other: &Self) -> f64 {
        (other.centre.z - self.centre.z).abs() - self.half_extents_m.z - other.half_extents_m.z
    }

    /// Clamps an offset from the centre, so that it ends within the box.
    fn clamp_offset(&self, offset: DVec2) -> DVec2 {
        let half_extents_m = self.half_extents_m.truncate();
        let local = DVec2::new(offset.dot(self.axis), offset.dot(self.axis.perp()));
        self.axis
            .rotate(local.clamp(-half_extents_m, half_extents_m))
    }

    /// How far the box extends from its centre along the unit vector `direction`.
    pub fn extent_along_m(&self, direction: DVec2) -> f64 {
        self.half_extents_m.x * self.axis.dot(direction).abs()
            + self.half_extents_m.y * self.axis.perp().dot(direction).abs()
    }

    /// The span of the corner or face that lies farthest along `normal`, as its minimum and maximum
    /// coordinates along `normal.perp()`.
    pub fn leading_span_m(&self, normal: DVec2) -> [f64; 2] {
        /// Two corners that lead by this little over each other count as a face.
        const FACE_TOLERANCE_M: f64 = 0.1;
        let mut min_m = f64::MAX;
        let mut max_m = f64::MIN;
        for signs in [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)] {
            let corner = self
                .axis
                .rotate(self.half_extents_m.truncate() * DVec2::from(signs));
            if corner.dot(normal) > self.extent_along_m(normal) - FACE_TOLERANCE_M {
                let across_m = (self.centre.truncate() + corner).dot(normal.perp());
                min_m = min_m.min(across_m);
                max_m = max_m.max(across_m);
            }
        }
        [min_m, max_m]
    }

    /// The horizontal velocity of the part of the body that is at `point`.
    pub fn velocity_at(&self, point: DVec2) -> DVec2 {
        self.velocity_mps + (point - self.centre_of_mass).perp() * self.yaw_rate_rad_per_s
    }

    /// The change of speed at `point` along `direction`, for each unit of impulse applied there.
    pub fn inv_effective_mass(&self, point: DVec2, direction: DVec2) -> f64 {
        let arm_m = (point - self.centre_of_mass).perp_dot(direction);
        self.inv_mass + self.inv_inertia * arm_m * arm_m
    }
}
