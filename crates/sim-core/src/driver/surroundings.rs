//! Whether a car has room to move.

use super::Scene;
use super::control::Room;
use crate::collision::is_free;
use crate::{Pose, VehicleSpec};

/// The vehicles and the objects that a car may run into while it turns around.
pub(super) struct Surroundings<'a> {
    pub spec: &'a VehicleSpec,
    pub centre: Pose,
    pub scene: &'a Scene<'a>,
}

impl Room for Surroundings<'_> {
    fn is_free(&self, ahead_m: f64) -> bool {
        let position =
            self.centre.to_world(self.spec.reference_m()) + self.centre.forward() * ahead_m;
        is_clear_of_vehicles(self.scene, ahead_m)
            && is_free(
                self.spec,
                Pose {
                    position,
                    ..self.centre
                },
                &[],
                self.scene.land,
            )
    }
}

/// Whether no vehicle stands that far beyond the car's front, or behind its rear if the distance is
/// negative.
pub(super) fn is_clear_of_vehicles(scene: &Scene, ahead_m: f64) -> bool {
    const REACH_M: f64 = 30.0;
    let own = scene.own;
    let end = own.place + own.heading * (own.half_m.x.copysign(ahead_m) + ahead_m);
    let points = [-1.0, 0.0, 1.0].map(|side| end + own.heading.perp() * side * own.half_m.y);
    !scene
        .around(REACH_M)
        .any(|other| points.iter().any(|point| other.covers(*point, 0.3)))
}
