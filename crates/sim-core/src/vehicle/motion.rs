//! A vehicle's motion during the last frame, for the sensors that are mounted on it.

use glam::{DQuat, DVec3};

use super::Vehicle;
use crate::Pose;

/// A vehicle's state of motion, in world axes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Motion {
    /// The pose of *vehicle space*, whose origin lies on the ground under the middle of the
    /// bounding box.
    pub pose: Pose,
    /// The velocity of the origin of vehicle space.
    pub velocity_mps: DVec3,
    /// The acceleration of the origin of vehicle space.
    pub acceleration_mps2: DVec3,
    /// The body's angular velocity.
    pub angular_velocity_rad_per_s: DVec3,
    /// The body's angular acceleration.
    pub angular_acceleration_rad_per_s2: DVec3,
}

impl Motion {
    /// The velocity of the part of the body that is at the world position `point`.
    pub fn velocity_at(&self, point: DVec3) -> DVec3 {
        self.velocity_mps
            + self
                .angular_velocity_rad_per_s
                .cross(point - self.pose.position)
    }

    /// The acceleration of the part of the body that is at the world position `point`.
    pub fn acceleration_at(&self, point: DVec3) -> DVec3 {
        let arm_m = point - self.pose.position;
        let tangential_mps2 = self.angular_acceleration_rad_per_s2.cross(arm_m);
        let centripetal_mps2 = self
            .angular_velocity_rad_per_s
            .cross(self.angular_velocity_rad_per_s.cross(arm_m));
        self.acceleration_mps2 + tangential_mps2 + centripetal_mps2
    }

    /// Extrapolates the motion back by `ago_s`, which should not exceed the last frame.
    pub fn earlier(&self, ago_s: f64) -> Self {
        let rotation_back = DQuat::from_scaled_axis(-self.angular_velocity_rad_per_s * ago_s);
        Self {
            pose: Pose {
                position: self.pose.position - self.velocity_mps * ago_s,
                rotation: rotation_back * self.pose.rotation,
            },
            velocity_mps: self.velocity_mps - self.acceleration_mps2 * ago_s,
            angular_velocity_rad_per_s: self.angular_velocity_rad_per_s
                - self.angular_acceleration_rad_per_s2 * ago_s,
            ..*self
        }
    }
}

/// A body's mean rates of change over the last frame.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct FrameRates {
    /// The acceleration of the centre of gravity.
    pub acceleration_mps2: DVec3,
    angular_velocity_rad_per_s: DVec3,
    angular_acceleration_rad_per_s2: DVec3,
}

/// A body's state at the start of a frame, from which [`FrameRates`] are worked out at its end.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameStart {
    rotation: DQuat,
    velocity_mps: DVec3,
}

impl Vehicle {
    /// Records the state that [`Self::end_frame`] needs.
    pub(crate) fn start_frame(&self) -> FrameStart {
        FrameStart {
            rotation: self.body.pose.rotation,
            velocity_mps: self.body.velocity_mps,
        }
    }

    /// The mean rates over a frame of `frame_s` that began in the state `start`.
    pub(super) fn rates_since(&self, start: FrameStart, frame_s: f64) -> FrameRates {
        let rotation = self.body.pose.rotation * start.rotation.conjugate();
        // A quaternion and its negation are the same rotation. A positive `w` takes the short way.
        let rotation = if rotation.w < 0.0 {
            -rotation
        } else {
            rotation
        };
        let angular_velocity_rad_per_s = rotation.to_scaled_axis() / frame_s;
        let change_rad_per_s = angular_velocity_rad_per_s - self.rates.angular_velocity_rad_per_s;
        FrameRates {
            acceleration_mps2: (self.body.velocity_mps - start.velocity_mps) / frame_s,
            angular_velocity_rad_per_s,
            angular_acceleration_rad_per_s2: change_rad_per_s / frame_s,
        }
    }

    /// The vehicle's current state of motion.
    pub fn motion(&self) -> Motion {
        let pose = self.body.pose;
        let at_cog = Motion {
            pose,
            velocity_mps: self.body.velocity_mps,
            acceleration_mps2: self.rates.acceleration_mps2,
            angular_velocity_rad_per_s: self.rates.angular_velocity_rad_per_s,
            angular_acceleration_rad_per_s2: self.rates.angular_acceleration_rad_per_s2,
        };
        let position = pose.to_world(self.spec.origin_offset_m());
        Motion {
            pose: Pose { position, ..pose },
            velocity_mps: at_cog.velocity_at(position),
            acceleration_mps2: at_cog.acceleration_at(position),
            ..at_cog
        }
    }
}
