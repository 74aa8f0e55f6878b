//! Backing out when the car is stuck, and turning around when its target lies behind it.
//!
//! The gearbox is in arcade mode, so the brake pedal drives the car backwards, and the throttle
//! slows a car that reverses.

use glam::DVec2;

use super::{Setpoint, braking_inputs};
use crate::math::smooth;
use crate::vehicle::driver::CarState;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};

/// Tells whether the car has room to move.
pub(in crate::vehicle::driver) trait FreeSpace {
    /// Whether the car could move `ahead_m` along its heading, or backwards if the distance is
    /// negative.
    fn can_move(&self, ahead_m: f64) -> bool;
}

/// The state of the manoeuvres that override ordinary driving.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) struct Manoeuvres {
    /// How long the car has been pushing in vain, without a break.
    stuck_s: f64,
    /// How long the car has pushed in vain near `stuck_position`, over all attempts.
    total_stuck_s: f64,
    stuck_position: DVec2,
    /// The heading that the car had when it got stuck. It is set while the car backs out.
    stuck_heading: Option<DVec2>,
    /// How much longer the car reverses in a straight line.
    remaining_reverse_s: f64,
    turn: Option<MultiPointTurn>,
}

/// The state of turning around in one or more moves, forwards and backwards.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct MultiPointTurn {
    /// The side that the car turns to: 1 for the right, and -1 for the left. The choice holds for
    /// the whole turn.
    side: f64,
    is_reversing: bool,
    /// The smoothed steering input.
    steering: f64,
    /// How long the present move has been going on.
    move_s: f64,
}

impl Manoeuvres {
    /// Whether the car has been stuck at one place for so long that it will hardly get away.
    pub fn is_blocked(&self) -> bool {
        const TIMEOUT_S: f64 = 10.0;
        self.total_stuck_s > TIMEOUT_S
    }

    /// Whether the car is turning around. The path is not reshaped meanwhile.
    pub fn is_turning_around(&self) -> bool {
        self.turn.is_some()
    }

    /// Starts to reverse in a straight line for `duration_s`, to make room.
    pub fn reverse_for(&mut self, duration_s: f64) {
        self.remaining_reverse_s = duration_s;
    }

    /// Counts the time for which the car pushes without moving, and starts to back out when that is
    /// too long (`updateGFX` in `vehicle/ai.lua`).
    pub(super) fn detect_being_stuck(
        &mut self,
        car: &CarState,
        setpoint: &Setpoint,
        last_inputs: &Inputs,
        dt_s: f64,
    ) {
        const SAME_POSITION_M: f64 = 15.0;
        let is_pushing = last_inputs.throttle > 0.0 || last_inputs.brake > 0.0;
        if car.speed_mps >= 0.1 || setpoint.speed.desired_mps <= 0.5 || !is_pushing {
            self.stuck_s = 0.0;
            return;
        }

        if self.stuck_position.distance(car.position()) > SAME_POSITION_M {
            self.stuck_position = car.position();
            self.total_stuck_s = 0.0;
        }
        self.stuck_s += dt_s;
        // An ordinary start from rest takes up to a second too, and must not count.
        if self.stuck_s > 0.9 {
            self.total_stuck_s += dt_s;
        }
        if self.stuck_s > setpoint.laws.stuck_timeout_s && self.turn.is_none() && setpoint.has_plan
        {
            self.stuck_heading = Some(car.heading);
        }
    }

    /// Returns the inputs of a car that is backing out, or `None` if it is not.
    ///
    /// A stuck car reverses with opposite lock, until it faces its target more nearly than the
    /// heading in which it got stuck (`driveToTarget` in `vehicle/ai.lua`).
    pub(super) fn back_out(
        &mut self,
        car: &CarState,
        to_target: DVec2,
        pedals: Pedals,
        dt_s: f64,
    ) -> Option<Inputs> {
        if self.remaining_reverse_s > 0.0 {
            self.remaining_reverse_s -= dt_s;
            return Some(Inputs {
                brake: 0.2,
                ..Inputs::default()
            });
        }

        let stuck_heading = self.stuck_heading?;
        if car.heading.dot(to_target) + 1e-6 >= car.heading.dot(stuck_heading) {
            self.stuck_heading = None;
            return None;
        }
        let target_side = 1.0_f64.copysign(car.right().dot(to_target));
        Some(Inputs {
            steering: -target_side,
            throttle: pedals.brake,
            brake: pedals.throttle,
            ..Inputs::default()
        })
    }

    /// Returns the inputs of a car that is turning around, or `None` if it need not turn.
    ///
    /// A car with its target behind it stops, and then turns at full lock until the target is
    /// within 30° (`driveToTarget` in `vehicle/ai.lua`). The car changes direction where something
    /// is in the way.
    pub(super) fn turn_around(
        &mut self,
        car: &CarState,
        to_target: DVec2,
        aggression: f64,
        free_space: &dyn FreeSpace,
        dt_s: f64,
    ) -> Option<Inputs> {
        const COS_30_DEG: f64 = 0.866;
        const MAX_REVERSE_S: f64 = 4.0;
        const MIN_MOVE_S: f64 = 1.0;
        let alignment = car.heading.dot(to_target);
        if alignment >= COS_30_DEG {
            self.turn = None;
        }
        if self.turn.is_none() {
            if alignment >= 0.0 {
                return None;
            }
            if car.speed_mps > STANDSTILL_MPS {
                return Some(braking_inputs(car, 0.3));
            }
        }

        let turn = self.turn.get_or_insert(MultiPointTurn {
            side: 1.0_f64.copysign(car.right().dot(to_target)),
            ..MultiPointTurn::default()
        });
        turn.move_s += dt_s;
        let travel_sign = if turn.is_reversing { -1.0 } else { 1.0 };
        let clearance_m = 0.7 + 0.5 * car.speed_mps;
        let is_blocked = !free_space.can_move(travel_sign * clearance_m);
        if is_blocked || (turn.is_reversing && turn.move_s > MAX_REVERSE_S) {
            // The move is over. The car brakes, and starts the next move once it is at rest.
            if car.speed_mps <= STANDSTILL_MPS && turn.move_s > MIN_MOVE_S {
                turn.is_reversing = !turn.is_reversing;
                turn.move_s = 0.0;
            }
            return Some(Inputs {
                steering: turn.steering,
                ..braking_inputs(car, 0.4)
            });
        }

        turn.steering = smooth(turn.steering, travel_sign * turn.side, 2.0, dt_s);
        let desired_mps = (6.0 * aggression).clamp(0.3, 6.0);
        let error_mps = desired_mps - travel_sign * car.forward_speed_mps;
        let mut throttle = (0.2 * error_mps).clamp(0.0, 1.0);
        let mut brake = (-0.4 * error_mps).clamp(0.0, 0.4);
        if turn.is_reversing {
            std::mem::swap(&mut throttle, &mut brake);
        }
        Some(Inputs {
            steering: turn.steering,
            throttle,
            brake,
            ..Inputs::default()
        })
    }
}
