//! How a vehicle has moved in the last frame, for the sensors on it.

use glam::DVec3;

use super::Vehicle;
use crate::Pose;

/// A vehicle's state of motion, along the world's axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Motion {
    /// Of *vehicle space*, whose origin lies under the middle of the bounding box, on the ground.
    pub pose: Pose,
    /// Of that origin.
    pub velocity_mps: DVec3,
    /// Of that origin.
    pub acceleration_mps2: DVec3,
    /// Its rate of turn.
    pub spin_rad_per_s: DVec3,
    /// How fast that changes.
    pub spin_change_rad_per_s2: DVec3,
}

impl Motion {
    /// The velocity of the point of the body that is at `point` in the world.
    pub fn velocity_at(&self, point: DVec3) -> DVec3 {
        self.velocity_mps + self.spin_rad_per_s.cross(point - self.pose.position)
    }

    /// The same for its acceleration.
    pub fn acceleration_at(&self, point: DVec3) -> DVec3 {
        let (arm_m, spin) = (point - self.pose.position, self.spin_rad_per_s);
        self.acceleration_mps2
            + self.spin_change_rad_per_s2.cross(arm_m)
            + spin.cross(spin.cross(arm_m))
    }

    /// As it was a moment ago, within the last frame.
    pub fn earlier(&self, ago_s: f64) -> Self {
        let turn = glam::DQuat::from_scaled_axis(-self.spin_rad_per_s * ago_s);
        Self {
            pose: Pose {
                position: self.pose.position - self.velocity_mps * ago_s,
                rotation: turn * self.pose.rotation,
            },
            velocity_mps: self.velocity_mps - self.acceleration_mps2 * ago_s,
            spin_rad_per_s: self.spin_rad_per_s - self.spin_change_rad_per_s2 * ago_s,
            ..*self
        }
    }
}

/// The means over the last frame.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Rates {
    /// Of the centre of gravity.
    pub acceleration_mps2: DVec3,
    spin_rad_per_s: DVec3,
    spin_change_rad_per_s2: DVec3,
}

/// What [`Rates`] need to know of the start of a frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameStart {
    rotation: glam::DQuat,
    velocity_mps: DVec3,
}

impl Vehicle {
    pub(crate) fn start_frame(&self) -> FrameStart {
        FrameStart {
            rotation: self.body.pose.rotation,
            velocity_mps: self.body.velocity_mps,
        }
    }

    pub(super) fn rates_since(&self, start: FrameStart, frame_s: f64) -> Rates {
        let turn = self.body.pose.rotation * start.rotation.conjugate();
        let spin_rad_per_s = if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis() / frame_s;
        Rates {
            acceleration_mps2: (self.body.velocity_mps - start.velocity_mps) / frame_s,
            spin_rad_per_s,
            spin_change_rad_per_s2: (spin_rad_per_s - self.rates.spin_rad_per_s) / frame_s,
        }
    }

    /// How it moves now.
    pub fn motion(&self) -> Motion {
        let Rates {
            acceleration_mps2,
            spin_rad_per_s,
            spin_change_rad_per_s2,
        } = self.rates;
        let (pose, velocity_mps) = (self.body.pose, self.body.velocity_mps);
        let middle = Motion {
            pose,
            velocity_mps,
            acceleration_mps2,
            spin_rad_per_s,
            spin_change_rad_per_s2,
        };
        let position = pose.to_world(self.spec.origin_m());
        Motion {
            pose: Pose { position, ..pose },
            velocity_mps: middle.velocity_at(position),
            acceleration_mps2: middle.acceleration_at(position),
            ..middle
        }
    }
}
