//! The parking assistant, which brakes before a slow vehicle touches something.

use super::World;
use crate::collision::is_free;
use crate::{Pose, Vehicle, VehicleId};

/// It does nothing above this speed, as the client documents.
const FASTEST_MPS: f64 = 3.5;
const GAP_M: f64 = 0.3;
const BRAKING_MPS2: f64 = 5.0;

impl World {
    pub(super) fn assist_parking(&mut self) {
        let assisted = self
            .vehicles()
            .filter(|(_, vehicle)| vehicle.equipment.has_parking_assist || vehicle.is_held);
        let verdicts: Vec<_> = assisted
            .map(|(id, vehicle)| (id, self.must_hold(id, vehicle)))
            .collect();
        for (id, is_held) in verdicts {
            self.vehicles
                .entry(id)
                .and_modify(|vehicle| vehicle.is_held = is_held);
        }
    }

    fn must_hold(&self, id: VehicleId, vehicle: &Vehicle) -> bool {
        let (speed_mps, pose) = (vehicle.body.forward_speed_mps(), vehicle.pose());
        let gear = vehicle.gearbox.engaged_gear(&vehicle.spec);
        let sense = if speed_mps.abs() > 0.1 {
            speed_mps.signum()
        } else {
            gear.signum().into()
        };
        let reach_m = GAP_M + speed_mps * speed_mps / (2.0 * BRAKING_MPS2);
        let is_other =
            |other: &VehicleId| *other != id && Some(*other) != vehicle.coupler.partner();
        let is_blocked = || {
            let others: Vec<_> = self
                .vehicles()
                .filter(|(other, _)| is_other(other))
                .map(|(_, other)| other)
                .collect();
            let ahead = Pose {
                position: pose.position + pose.forward() * sense * reach_m,
                ..pose
            };
            !is_free(&vehicle.spec, ahead, &others, &self.land)
        };
        vehicle.equipment.has_parking_assist
            && sense != 0.0
            && speed_mps.abs() < FASTEST_MPS
            && is_blocked()
    }
}
