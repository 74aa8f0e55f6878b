//! Where something is and how it is turned.

use glam::{DQuat, DVec2, DVec3};

/// How far from the origin anything may be placed, along each axis.
pub const WORLD_EXTENT_M: f64 = 1e7;

/// A position and an orientation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pose {
    /// In the world.
    pub position: DVec3,
    /// Turns the body's axes into the world's. Of unit length.
    pub rotation: DQuat,
}

impl Pose {
    /// At `position`, facing -Y.
    pub fn at(position: DVec3) -> Self {
        Self {
            position,
            rotation: DQuat::IDENTITY,
        }
    }

    /// Upright at `position`, facing along `heading`.
    pub fn facing(position: DVec3, heading: DVec2) -> Self {
        Self {
            position,
            rotation: DQuat::from_rotation_z(libm::atan2(heading.x, -heading.y)),
        }
    }

    /// The way the body faces, seen from above. One that stands on its nose faces the way it will
    /// when it comes down.
    pub fn heading(&self) -> DVec2 {
        let forward = self.forward();
        let level = if forward.z.abs() < 0.9999 {
            forward
        } else {
            self.up() * -forward.z
        };
        level.truncate().normalize()
    }

    /// The way the body faces.
    pub fn forward(&self) -> DVec3 {
        self.rotation * DVec3::NEG_Y
    }

    /// The body's left.
    pub fn left(&self) -> DVec3 {
        self.rotation * DVec3::X
    }

    /// The body's up.
    pub fn up(&self) -> DVec3 {
        self.rotation * DVec3::Z
    }

    /// In radians: the rise of its left side, the rise of its nose, and its turn to the left from
    /// -Y.
    pub fn roll_pitch_yaw(&self) -> [f64; 3] {
        let heading = self.heading();
        let pitch_rad = libm::asin(self.forward().z.clamp(-1.0, 1.0));
        [
            libm::atan2(self.left().z, self.up().z),
            pitch_rad,
            libm::atan2(heading.x, -heading.y),
        ]
    }

    /// The world position of a point on the body.
    pub fn to_world(&self, body_point: DVec3) -> DVec3 {
        self.position + self.rotation * body_point
    }
}
