//! The parking assistant, which brakes before a slow vehicle touches something.

use super::World;
use crate::collision::is_free;
use crate::{Pose, Vehicle, VehicleId};

/// The assistant acts only below this speed, as the client documents
/// (`beamngpy/vehicle/adas_ultrasonic.py`).
const MAX_SPEED_MPS: f64 = 3.5;
/// The gap that the assistant leaves to an obstacle.
const CLEARANCE_M: f64 = 0.3;
/// The deceleration from which the assistant works out the stopping distance.
const DECELERATION_MPS2: f64 = 5.0;

impl World {
    /// Decides for each parking assistant whether it brakes during this step.
    pub(super) fn update_parking_assistants(&mut self) {
        // A vehicle whose assistant was switched off while it braked still has to be released.
        let decisions: Vec<_> = self
            .vehicles()
            .filter(|(_, vehicle)| {
                vehicle.equipment.has_parking_assist || vehicle.is_assist_braking
            })
            .map(|(id, vehicle)| (id, self.should_assist_brake(id, vehicle)))
            .collect();
        for (id, should_brake) in decisions {
            if let Some(vehicle) = self.vehicles.get_mut(&id) {
                vehicle.is_assist_braking = should_brake;
            }
        }
    }

    /// Whether a vehicle's assistant is active, and sees an obstacle within the stopping distance.
    fn should_assist_brake(&self, id: VehicleId, vehicle: &Vehicle) -> bool {
        let speed_mps = vehicle.body.forward_speed_mps();
        // A standing vehicle is about to move the way that its gear points.
        let travel_sign = if speed_mps.abs() > 0.1 {
            speed_mps.signum()
        } else {
            vehicle.gearbox.engaged_gear(&vehicle.spec).signum().into()
        };
        let is_active = vehicle.equipment.has_parking_assist
            && travel_sign != 0.0
            && speed_mps.abs() < MAX_SPEED_MPS;
        if !is_active {
            return false;
        }

        let pose = vehicle.pose();
        let look_ahead_m = CLEARANCE_M + speed_mps * speed_mps / (2.0 * DECELERATION_MPS2);
        let pose_ahead = Pose {
            position: pose.position + pose.forward() * travel_sign * look_ahead_m,
            ..pose
        };
        let others: Vec<_> = self
            .vehicles()
            .filter(|(other_id, _)| *other_id != id && Some(*other_id) != vehicle.coupler.partner())
            .map(|(_, other)| other)
            .collect();
        !is_free(&vehicle.spec, pose_ahead, &others, &self.scene)
    }
}
