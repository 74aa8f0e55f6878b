//! Backing out when the car is stuck, and turning around when its target lies behind it.

use glam::DVec2;

use super::{Demand, braking};
use crate::driver::Car;
use crate::math::smooth;
use crate::vehicle::{Inputs, Pedals, STANDSTILL_MPS};

/// Tells whether the car has room to move.
pub(in crate::driver) trait Room {
    /// Whether the car could move that far along its heading, or backwards if the distance is
    /// negative.
    fn is_free(&self, ahead_m: f64) -> bool;
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::driver) struct Manoeuvres {
    /// How long the car has been pushing in vain.
    stuck_s: f64,
    /// The same in all since it last got away from `stuck_at`.
    total_stuck_s: f64,
    stuck_at: DVec2,
    /// While the car backs out, its heading when it got stuck.
    stuck_heading: Option<DVec2>,
    /// How much longer the car reverses in a straight line.
    reversing_s: f64,
    turn: Option<Turn>,
}

/// A turn in one or more moves.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Turn {
    /// The side that the car turns to, which is 1 for the right. The choice holds for the whole
    /// turn.
    side: f64,
    is_reversing: bool,
    steering: f64,
    /// How long the present move has been going on.
    move_s: f64,
}

impl Manoeuvres {
    /// Whether the car has been stuck at one place for so long that it will hardly get away.
    pub fn is_blocked(&self) -> bool {
        const PATIENCE_S: f64 = 10.0;
        self.total_stuck_s > PATIENCE_S
    }

    /// Whether the car is turning around. The line holds still meanwhile.
    pub fn is_turning(&self) -> bool {
        self.turn.is_some()
    }

    /// Reverses in a straight line for a while, to make room.
    pub fn reverse_for(&mut self, duration_s: f64) {
        self.reversing_s = duration_s;
    }

    pub(super) fn watch_for_being_stuck(
        &mut self,
        car: &Car,
        demand: &Demand,
        last: &Inputs,
        dt_s: f64,
    ) {
        const SAME_PLACE_M: f64 = 15.0;
        let is_pushing = last.throttle > 0.0 || last.brake > 0.0;
        if car.speed_mps >= 0.1 || demand.speed.wanted_mps <= 0.5 || !is_pushing {
            self.stuck_s = 0.0;
            return;
        }
        if self.stuck_at.distance(car.place()) > SAME_PLACE_M {
            self.stuck_at = car.place();
            self.total_stuck_s = 0.0;
        }
        self.stuck_s += dt_s;
        // An ordinary start from rest takes up to a second too.
        if self.stuck_s > 0.9 {
            self.total_stuck_s += dt_s;
        }
        if self.stuck_s > demand.laws.stuck_after_s && self.turn.is_none() && demand.has_plan {
            self.stuck_heading = Some(car.heading);
        }
    }

    /// Reverses with opposite lock, until the car faces its target better than the way in which it
    /// got stuck.
    pub(super) fn back_out(
        &mut self,
        car: &Car,
        towards: DVec2,
        pedals: Pedals,
        dt_s: f64,
    ) -> Option<Inputs> {
        if self.reversing_s > 0.0 {
            self.reversing_s -= dt_s;
            return Some(Inputs {
                brake: 0.2,
                ..Inputs::default()
            });
        }
        self.stuck_heading
            .take_if(|stuck| car.heading.dot(towards) + 1e-6 >= car.heading.dot(*stuck));
        self.stuck_heading?;
        let steering = -1.0_f64.copysign(car.right().dot(towards));
        Some(Inputs {
            steering,
            throttle: pedals.brake,
            brake: pedals.throttle,
            ..Inputs::default()
        })
    }

    /// Stops, and turns at full lock until the target is within 30°. Where something is in the way,
    /// the car reverses.
    pub(super) fn turn_around(
        &mut self,
        car: &Car,
        towards: DVec2,
        aggression: f64,
        room: &dyn Room,
        dt_s: f64,
    ) -> Option<Inputs> {
        const ALIGNED: f64 = 0.866;
        const LONGEST_REVERSE_S: f64 = 4.0;
        const LEAST_MOVE_S: f64 = 1.0;
        let alignment = car.heading.dot(towards);
        self.turn.take_if(|_| alignment >= ALIGNED);
        if self.turn.is_none() && alignment >= 0.0 {
            return None;
        }
        if self.turn.is_none() && car.speed_mps > STANDSTILL_MPS {
            return Some(braking(car, 0.3));
        }

        let turn = self.turn.get_or_insert(Turn {
            side: 1.0_f64.copysign(car.right().dot(towards)),
            ..Turn::default()
        });
        turn.move_s += dt_s;
        let sense = if turn.is_reversing { -1.0 } else { 1.0 };
        let is_blocked = !room.is_free(sense * (0.7 + 0.5 * car.speed_mps));
        if is_blocked || (turn.is_reversing && turn.move_s > LONGEST_REVERSE_S) {
            if car.speed_mps <= STANDSTILL_MPS && turn.move_s > LEAST_MOVE_S {
                turn.is_reversing = !turn.is_reversing;
                turn.move_s = 0.0;
            }
            return Some(Inputs {
                steering: turn.steering,
                ..braking(car, 0.4)
            });
        }
        turn.steering = smooth(turn.steering, sense * turn.side, 2.0, dt_s);
        let error_mps = (6.0 * aggression).clamp(0.3, 6.0) - sense * car.forward_mps;
        let (drive, slow) = (
            (0.2 * error_mps).clamp(0.0, 1.0),
            (-0.4 * error_mps).clamp(0.0, 0.4),
        );
        let (throttle, brake) = if turn.is_reversing {
            (slow, drive)
        } else {
            (drive, slow)
        };
        Some(Inputs {
            steering: turn.steering,
            throttle,
            brake,
            ..Inputs::default()
        })
    }
}
