//! The parking assistant, which brakes a slow vehicle that nears an obstacle (the game's two
//! `tech/adasUltrasonic.lua`).

use super::World;
use crate::collision::distance_to_obstacle_m;
use crate::vehicle::InputChange;
use crate::{Vehicle, VehicleId};

/// The time between two decisions of the assistant.
const PERIOD_S: f64 = 0.1;
/// The assistant acts only between these speeds.
const ACTIVE_SPEEDS_MPS: std::ops::RangeInclusive<f64> = 0.02..=3.5;
/// The range of the ultrasonic sensors.
const RANGE_M: f64 = 3.0;

/// The game's one parking assistant, which serves a single vehicle.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct ParkingAssistant {
    vehicle: VehicleId,
    /// Whether the assistant brakes. Otherwise it only warns of blind spots, on the game's screen.
    brakes: bool,
    /// Whether the assistant allows for a gearbox that creeps, by braking harder.
    expects_creep: bool,
    since_decision_s: f64,
    last_distance_m: Option<f64>,
    last_brake: f64,
    /// Whether the last braking was an emergency stop.
    has_stopped: bool,
}

impl World {
    /// Switches the parking assistant on for a vehicle, and releases that vehicle's pedals. Returns
    /// false, and changes nothing, if the assistant is on already.
    pub fn start_parking_assistant(
        &mut self,
        id: VehicleId,
        brakes: bool,
        expects_creep: bool,
    ) -> bool {
        if self.parking_assistant.is_some() {
            return false;
        }
        self.parking_assistant = Some(ParkingAssistant {
            vehicle: id,
            brakes,
            expects_creep,
            since_decision_s: 0.0,
            last_distance_m: None,
            last_brake: 0.0,
            has_stopped: false,
        });
        if let Some(vehicle) = self.vehicles.get_mut(&id) {
            vehicle.controls.command(pedal_change(0.0, 0.0));
        }
        true
    }

    /// Switches the parking assistant off.
    pub fn stop_parking_assistant(&mut self) {
        if let Some(assistant) = self.parking_assistant.take()
            && let Some(vehicle) = self.vehicles.get_mut(&assistant.vehicle)
        {
            hand_back_pedals(vehicle);
        }
    }

    /// Advances the parking assistant by `dt_s`, and lets it decide if that is due.
    pub(super) fn update_parking_assistant(&mut self, dt_s: f64) {
        let Some(mut assistant) = self.parking_assistant else {
            return;
        };
        assistant.since_decision_s += dt_s;
        if assistant.since_decision_s > PERIOD_S {
            assistant.since_decision_s = 0.0;
            self.decide_for(&mut assistant);
        }
        self.parking_assistant = Some(assistant);
    }

    fn decide_for(&mut self, assistant: &mut ParkingAssistant) {
        let id = assistant.vehicle;
        let Some(vehicle) = self.vehicles.get(&id) else {
            return;
        };
        let speed_mps = vehicle.body.forward_speed_mps().abs();
        if !assistant.brakes && speed_mps >= *ACTIVE_SPEEDS_MPS.start() {
            return;
        }

        // Only an obstacle that has come nearer since the last reading counts.
        let mut nearing_m = None;
        if ACTIVE_SPEEDS_MPS.contains(&speed_mps) {
            let distance_m = self.distance_to_obstacle_m(id, vehicle);
            let last_m = std::mem::replace(&mut assistant.last_distance_m, distance_m);
            nearing_m = distance_m.filter(|now_m| last_m.is_some_and(|last_m| *now_m < last_m));
        } else {
            assistant.last_brake = 0.0;
        }

        let Some(vehicle) = self.vehicles.get_mut(&id) else {
            return;
        };
        match nearing_m {
            Some(distance_m) => assistant.brake(vehicle, distance_m, speed_mps),
            None => hand_back_pedals(vehicle),
        }
    }

    /// How far a vehicle can go on in its direction of travel, if an obstacle is within range.
    fn distance_to_obstacle_m(&self, id: VehicleId, vehicle: &Vehicle) -> Option<f64> {
        let others: Vec<_> = self
            .vehicles()
            .filter(|(other_id, _)| *other_id != id && Some(*other_id) != vehicle.coupler.partner())
            .map(|(_, other)| other)
            .collect();
        let pose = vehicle.pose();
        let direction = pose.forward() * vehicle.body.forward_speed_mps().signum();
        distance_to_obstacle_m(
            &vehicle.spec,
            pose,
            direction * RANGE_M,
            &others,
            &self.scene,
        )
    }
}

impl ParkingAssistant {
    /// Brakes for an obstacle at `distance_m`. Just short of it, the assistant brakes fully and
    /// selects neutral.
    fn brake(&mut self, vehicle: &mut Vehicle, distance_m: f64, speed_mps: f64) {
        const MIN_BRAKE: f64 = 0.01;
        let emergency_m = if self.has_stopped { 0.05 } else { 0.15 };
        self.has_stopped = distance_m < emergency_m;
        let brake = if self.has_stopped {
            vehicle.gearbox.request_gear(0);
            1.0
        } else {
            let softness_per_m = if self.expects_creep { 4.0 } else { 6.0 };
            let wanted = ((1.0 + speed_mps).ln() / (softness_per_m * distance_m)).min(1.0);
            f64::midpoint(wanted, self.last_brake)
        };

        if brake > MIN_BRAKE {
            self.last_brake = brake;
            vehicle.controls.assist(pedal_change(0.0, brake));
        } else {
            self.last_brake = 0.0;
            hand_back_pedals(vehicle);
        }
    }
}

/// Offers full throttle and no brake, which the driver's inputs always win against.
fn hand_back_pedals(vehicle: &mut Vehicle) {
    vehicle.controls.assist(pedal_change(1.0, 0.0));
}

fn pedal_change(throttle: f64, brake: f64) -> InputChange {
    InputChange {
        throttle: Some(throttle),
        brake: Some(brake),
        ..InputChange::default()
    }
}
