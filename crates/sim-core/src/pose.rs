//! The position and orientation of a body.

use glam::{DQuat, DVec2, DVec3};

/// The maximum distance from the origin at which anything may be placed, along each axis.
pub const WORLD_EXTENT_M: f64 = 1e7;

/// A position and an orientation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pose {
    /// The position in world coordinates.
    pub position: DVec3,
    /// The unit quaternion that rotates the body axes into the world axes.
    pub rotation: DQuat,
}

impl Pose {
    /// An upright pose at `position`, facing -Y.
    pub fn at(position: DVec3) -> Self {
        Self {
            position,
            rotation: DQuat::IDENTITY,
        }
    }

    /// An upright pose at `position`, facing along `heading`.
    pub fn facing(position: DVec3, heading: DVec2) -> Self {
        Self {
            position,
            rotation: DQuat::from_rotation_z(libm::atan2(heading.x, -heading.y)),
        }
    }

    /// The direction in which the body faces, seen from above, as a unit vector.
    ///
    /// A body that stands on its nose or tail faces the way that it will when it comes down.
    #[inline]
    pub fn heading(&self) -> DVec2 {
        let forward = self.forward();
        let facing = if forward.z.abs() < 0.9999 {
            forward
        } else {
            self.up() * -forward.z
        };
        facing.truncate().normalize()
    }

    /// The body's forward direction in the world.
    pub fn forward(&self) -> DVec3 {
        self.rotation * DVec3::NEG_Y
    }

    /// The body's left direction in the world.
    pub fn left(&self) -> DVec3 {
        self.rotation * DVec3::X
    }

    /// The body's up direction in the world.
    pub fn up(&self) -> DVec3 {
        self.rotation * DVec3::Z
    }

    /// The roll, pitch and yaw in radians.
    ///
    /// Positive roll raises the left side, and positive pitch raises the nose. Yaw is the turn to
    /// the left from -Y.
    pub fn roll_pitch_yaw(&self) -> [f64; 3] {
        let heading = self.heading();
        let roll_rad = libm::atan2(self.left().z, self.up().z);
        let pitch_rad = libm::asin(self.forward().z.clamp(-1.0, 1.0));
        let yaw_rad = libm::atan2(heading.x, -heading.y);
        [roll_rad, pitch_rad, yaw_rad]
    }

    /// Converts the pose to the type that parry uses.
    pub(crate) fn to_parry(self) -> parry3d_f64::math::Pose {
        parry3d_f64::math::Pose::from_parts(self.position, self.rotation)
    }

    /// Converts a point from the body's coordinates to the world's.
    pub fn to_world(&self, body_point: DVec3) -> DVec3 {
        self.position + self.rotation * body_point
    }
}
