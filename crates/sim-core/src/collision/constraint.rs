//! The rules that tie the motion of two bodies together.

use glam::DVec3;

use crate::Vehicle;

/// A point on a vehicle or in the scene.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Anchor {
    /// The vehicle's index in the world's list, or `None` for the scene.
    pub vehicle: Option<usize>,
    /// The point, relative to the vehicle's centre of gravity in body axes, or else in the world.
    pub point_m: DVec3,
}

impl Anchor {
    /// The point of a vehicle that is now at the world position `point`.
    pub fn on(index: usize, vehicle: &Vehicle, point: DVec3) -> Self {
        let pose = vehicle.body.pose;
        Self {
            vehicle: Some(index),
            point_m: pose.rotation.inverse() * (point - pose.position),
        }
    }

    /// A point of the scene.
    pub(super) fn fixed(point_m: DVec3) -> Self {
        Self {
            vehicle: None,
            point_m,
        }
    }
}

/// The rule between two anchors.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    /// The first anchor may not get behind the second along `normal`.
    Contact { normal: DVec3, friction: f64 },
    /// The anchors stay together, and the bodies turn freely about them.
    BallJoint,
    /// The anchors stay one above the other, and the bodies turn freely about them.
    PinJoint,
}

/// A contact or a joint.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Constraint {
    pub first: Anchor,
    pub second: Anchor,
    pub kind: Kind,
}
