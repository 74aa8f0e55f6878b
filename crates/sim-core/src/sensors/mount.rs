//! Where a sensor sits.

use glam::{DMat3, DVec3};

use super::Mesh;
use crate::optics::Eye;
use crate::{Pose, Vehicle};

/// In vehicle space, or for a static sensor in the world.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mount {
    /// Its place.
    pub position: DVec3,
    /// Of unit length.
    pub forward: DVec3,
    /// Of unit length, at any angle to `forward`.
    pub up: DVec3,
}

/// How a sensor is moved onto the skin of its vehicle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Snapping {
    /// Whether it comes to lie within the nearest triangle, and not only in its plane.
    pub stays_inside: bool,
    /// Whether that may belong to a wheel.
    pub allows_wheels: bool,
}

impl Mount {
    /// The mount for an offset from the vehicle's reference point, and directions, along the
    /// world's axes.
    pub fn from_world_axes(self, vehicle: &Vehicle) -> Self {
        let (unturn, spec) = (vehicle.body.pose.rotation.conjugate(), &vehicle.spec);
        let position = unturn * self.position + spec.reference_m() - spec.origin_m();
        Self {
            position,
            forward: unturn * self.forward,
            up: unturn * self.up,
        }
    }

    /// The same on the vehicle's skin.
    pub fn snapped(self, vehicle: &Vehicle, snapping: Snapping) -> Self {
        Self {
            position: Mesh::of(&vehicle.spec).nearest(self.position, snapping).1,
            ..self
        }
    }

    /// Where it is on a carrier with that pose. If it looks along its own up, the top of its
    /// picture is -Y.
    pub fn eye(&self, carrier: Pose) -> Eye {
        let rights = [self.up, DVec3::NEG_Y, DVec3::Z].map(|up| self.forward.cross(up));
        let right = rights
            .into_iter()
            .find(|right| right.length() > 1e-6)
            .unwrap_or(DVec3::X)
            .normalize();
        let axes = DMat3::from_cols(right, self.forward, right.cross(self.forward));
        Eye {
            position: carrier.to_world(self.position),
            axes: DMat3::from_quat(carrier.rotation) * axes,
        }
    }
}
