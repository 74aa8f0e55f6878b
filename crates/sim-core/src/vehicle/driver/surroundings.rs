//! Tests whether a car has room to move.

use super::WorldView;
use super::control::FreeSpace;
use crate::{Pose, VehicleSpec};

/// The vehicles and the objects that a car may run into while it turns around.
pub(super) struct Surroundings<'a> {
    /// The specification of the driver's own car.
    pub spec: &'a VehicleSpec,
    /// The pose of the car's centre of gravity.
    pub body_pose: Pose,
    pub view: &'a WorldView<'a>,
}

impl FreeSpace for Surroundings<'_> {
    fn can_move(&self, ahead_m: f64) -> bool {
        let origin = self.body_pose.to_world(self.spec.reference_offset_m());
        let moved_pose = Pose {
            position: origin + self.body_pose.forward() * ahead_m,
            ..self.body_pose
        };
        is_clear_of_vehicles(self.view, ahead_m)
            && (self.view.is_clear_of_walls)(self.spec, moved_pose, self.view.scene)
    }
}

/// Whether there is no vehicle `ahead_m` beyond the car's front, or behind its rear if the distance
/// is negative.
pub(super) fn is_clear_of_vehicles(view: &WorldView, ahead_m: f64) -> bool {
    const RANGE_M: f64 = 30.0;
    const MARGIN_M: f64 = 0.3;
    let own = view.own;
    // The middle and both corners of the bumper are tested, at the position that they would move
    // to.
    let bumper = own.position + own.heading * (own.half_length_m.copysign(ahead_m) + ahead_m);
    let points = [-1.0, 0.0, 1.0].map(|side| bumper + own.heading.perp() * side * own.half_width_m);
    !view
        .neighbours_within(RANGE_M)
        .any(|other| points.iter().any(|point| other.contains(*point, MARGIN_M)))
}
