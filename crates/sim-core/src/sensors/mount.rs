//! The position and orientation of a sensor on its vehicle.

use glam::{DMat3, DVec3};

use super::NodeBeamMesh;
use crate::render::SensorPose;
use crate::{Pose, Vehicle};

/// The position and orientation of a sensor: in vehicle space, or in the world for a static sensor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mount {
    /// The sensor's position.
    pub position: DVec3,
    /// The unit vector along which the sensor looks.
    pub forward: DVec3,
    /// The unit vector towards the top of the sensor, which may be at any angle to `forward`.
    pub up: DVec3,
}

/// The options for moving a sensor onto the surface of its vehicle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Snapping {
    /// Whether the sensor must lie within the nearest triangle, and not only in its plane.
    pub stays_inside: bool,
    /// Whether the nearest triangle may belong to a wheel.
    pub allows_wheels: bool,
}

impl Mount {
    /// Converts a mount to vehicle space from world axes, in which its position is an offset from
    /// the vehicle's reference point.
    pub fn from_world_axes(self, vehicle: &Vehicle) -> Self {
        let to_body_axes = vehicle.body.pose.rotation.conjugate();
        let spec = &vehicle.spec;
        Self {
            position: to_body_axes * self.position + spec.reference_offset_m()
                - spec.origin_offset_m(),
            forward: to_body_axes * self.forward,
            up: to_body_axes * self.up,
        }
    }

    /// Moves the mount onto the nearest triangle of the vehicle's surface.
    pub fn snapped(self, vehicle: &Vehicle, snapping: Snapping) -> Self {
        let (_, position) = NodeBeamMesh::of(&vehicle.spec).nearest(self.position, snapping);
        Self { position, ..self }
    }

    /// The sensor's pose in the world, when the space that it is mounted in has the pose `carrier`.
    ///
    /// If the sensor looks along its own `up`, the top of its image is -Y.
    pub fn sensor_pose(&self, carrier: Pose) -> SensorPose {
        // Take the first up direction that is not parallel to the forward direction.
        let right = [self.up, DVec3::NEG_Y, DVec3::Z]
            .into_iter()
            .map(|up| self.forward.cross(up))
            .find(|right| right.length() > 1e-6)
            .unwrap_or(DVec3::X)
            .normalize();
        let axes = DMat3::from_cols(right, self.forward, right.cross(self.forward));
        SensorPose {
            position: carrier.to_world(self.position),
            axes: DMat3::from_quat(carrier.rotation) * axes,
        }
    }
}
