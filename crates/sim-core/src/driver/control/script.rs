//! Follows a script of timed points, by the laws of the game's `vehicle/scriptai.lua`.

use glam::DVec2;

use super::traction::{brake_factor, oversteer_factor, wheelspin_factor};
use crate::driver::Car;
use crate::math::{flat_share_along, smooth};
use crate::vehicle::Inputs;

/// A point of a script.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScriptNode {
    /// The place, seen from above.
    pub place: DVec2,
    /// When the car's front is to be there.
    pub time_s: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(in crate::driver) struct Script {
    nodes: Vec<ScriptNode>,
    /// The length of the script beyond each node.
    remaining_m: Vec<f64>,
    /// The number of nodes that the car has left behind.
    passed: usize,
    time_s: f64,
    /// The throttle, or the brake if it is negative, after a lag on its growth.
    pedal: f64,
}

impl Script {
    /// A script that waits at its first node for `delay_s`.
    pub fn new(mut nodes: Vec<ScriptNode>, delay_s: f64) -> Self {
        if let Some(first) = nodes.first().copied().filter(|_| delay_s > 0.0) {
            for node in &mut nodes {
                node.time_s += delay_s;
            }
            nodes.insert(0, first);
        }
        let mut remaining_m = vec![0.0; nodes.len()];
        for index in (1..nodes.len()).rev() {
            remaining_m[index - 1] =
                remaining_m[index] + nodes[index - 1].place.distance(nodes[index].place);
        }
        Self {
            nodes,
            remaining_m,
            passed: 0,
            time_s: 0.0,
            pedal: 0.0,
        }
    }

    /// The inputs for one frame, or `None` once the script is over.
    pub fn drive(&mut self, car: &Car, dt_s: f64) -> Option<Inputs> {
        self.advance(car);
        let left = &self.nodes[self.passed..];
        let first = *left.first()?;
        let second = left.get(1).copied().unwrap_or(first);
        let beyond = ScriptNode {
            place: 2.0 * second.place - first.place,
            time_s: 2.0 * second.time_s - first.time_s,
        };
        let third = left.get(2).copied().unwrap_or(beyond);
        let share = flat_share_along(car.place(), first.place, second.place);
        let to_second_m = car.place().distance(second.place);
        if (left.len() == 1 && to_second_m < 0.5)
            || (left.len() == 2 && share > 0.0 && to_second_m < 0.6 && car.speed_mps < 0.5)
        {
            return None;
        }

        let (is_before_first, share) = (
            share < -1e-6 || first.place == second.place,
            share.clamp(0.0, 1.0),
        );
        let target = target(left, share, (0.65 * car.speed_mps).max(3.0));
        let (towards, target_m) = (target - car.place()).normalize_and_length();
        let mut bearing_rad = libm::asin(car.right().dot(towards).clamp(-1.0, 1.0));
        let is_behind = towards.dot(car.heading) < 0.0;
        let speed_mps = if is_behind {
            -car.forward_mps
        } else {
            car.forward_mps
        };

        let direction = (second.place - first.place).normalize_or_zero();
        let is_target_beyond = flat_share_along(target, first.place, second.place) > 1.0;
        let bend = direction.perp_dot(
            if is_target_beyond {
                target
            } else {
                third.place
            } - second.place,
        );
        let left_m = direction
            .perp_dot(car.place() - second.place)
            .clamp(-5.0, 5.0);
        let outside_m = if bend == 0.0 {
            0.0
        } else {
            -left_m * bend.signum()
        };
        let steering = (4.0 * bearing_rad * bearing_rad).min(1.0);
        let understeer =
            0.2 * outside_m.max(0.0) * speed_mps.powi(2).min(speed_mps.abs()) * steering;
        let grip_left = (1.0 - understeer).max(0.0);

        let (due_s, due_mps) = schedule([first, second, third], share);
        let wanted = 3.0 * (due_mps - speed_mps)
            + (6.0 * (self.time_s - due_s)).clamp(-1.0, 1.2) * grip_left;
        let to_end_m = self.remaining_m[self.passed] - share * first.place.distance(second.place);
        let wanted = wanted.min(3.0 * (stopping_mps(car, to_end_m) - speed_mps));
        let is_growing = 0.0 <= self.pedal && self.pedal <= wanted;
        self.pedal = if is_growing {
            smooth(self.pedal, wanted, 0.3, dt_s)
        } else {
            wanted
        };
        self.time_s += dt_s;

        // The game holds a car during the delay, and while it has not reached a first node whose
        // time is 0.
        let is_waiting =
            ((due_s <= 0.0 && is_before_first) || self.pedal < 0.0) && car.speed_mps < 0.5;
        let mut pedal = if is_waiting {
            0.0
        } else {
            self.pedal.clamp(-1.0, 1.0)
        };
        if outside_m > 0.0 && car.speed_mps > 1.0 {
            pedal = (pedal * grip_left).max((understeer * understeer - 1.0).min(0.0));
        } else if pedal > 0.0 {
            pedal = (pedal * (1.0 + left_m.abs())).min(1.0);
        }
        let mut throttle =
            pedal.max(0.0) * oversteer_factor(car, bearing_rad, dt_s).min(wheelspin_factor(car));
        let mut brake = ((-pedal - 0.1) / 0.9).max(0.0) * brake_factor(car);
        if is_behind && (towards.dot(car.heading) < -0.5 || target_m < 8.0) {
            bearing_rad = -bearing_rad;
            std::mem::swap(&mut throttle, &mut brake);
        }
        let is_sharp_turn =
            bearing_rad.abs() > 0.8 && (4.0..30.0).contains(&speed_mps) && brake == 0.0;
        let parking_brake = if is_waiting || is_sharp_turn {
            1.0
        } else {
            0.0
        };
        Some(Inputs {
            steering: bearing_rad,
            throttle,
            brake,
            parking_brake,
            clutch: 0.0,
        })
    }

    /// Leaves behind the nodes that the car has passed, and those at which it has waited long
    /// enough.
    fn advance(&mut self, car: &Car) {
        while let Some(first) = self.nodes.get(self.passed) {
            let second = self.nodes.get(self.passed + 1).unwrap_or(first);
            let share = flat_share_along(car.place(), first.place, second.place);
            let is_pause = first.place.distance(second.place) < 0.05;
            // A standing car counts, since in the game it always shakes a little.
            let is_leaving = share < 0.0 && car.velocity_mps.dot(second.place - first.place) <= 0.0;
            if share <= 1.0 && (second.time_s >= self.time_s || !(is_pause || is_leaving)) {
                return;
            }
            self.passed += 1;
        }
    }
}

/// The speed from which the car comes to rest just beyond the last node. The game does not slow
/// down for that node, but BeamNGpy's own test expects the car to be there at a time that only the
/// real car's launch would meet.
fn stopping_mps(car: &Car, to_end_m: f64) -> f64 {
    const BRAKING_MPS2: f64 = 6.0;
    const BEYOND_M: f64 = 0.5;
    (2.0 * BRAKING_MPS2 * car.grip * (to_end_m + BEYOND_M)).sqrt()
}

/// The place that lies `ahead_m` beyond that share of the first piece.
fn target(nodes: &[ScriptNode], share: f64, mut ahead_m: f64) -> DVec2 {
    /// A script that waits through thousands of nodes must not make each frame slow.
    const MOST_NODES: usize = 1000;
    let mut from = nodes[0]
        .place
        .lerp(nodes.get(1).unwrap_or(&nodes[0]).place, share);
    for node in nodes.iter().skip(1).take(MOST_NODES) {
        let length_m = from.distance(node.place);
        if length_m >= ahead_m {
            return from.move_towards(node.place, ahead_m);
        }
        ahead_m -= length_m;
        from = node.place;
    }
    from
}

/// The time and the speed that are due at a share of the first piece, under an even acceleration
/// through three nodes.
fn schedule([first, second, third]: [ScriptNode; 3], share: f64) -> (f64, f64) {
    let (near_m, near_s) = (
        first.place.distance(second.place),
        second.time_s - first.time_s,
    );
    let (far_m, far_s) = (
        near_m + second.place.distance(third.place),
        third.time_s - first.time_s,
    );
    if near_s <= 0.0 || far_s <= near_s {
        return (
            first.time_s + near_s * share,
            if far_s > 0.0 { far_m / far_s } else { 0.0 },
        );
    }
    let acceleration_mps2 = 2.0 * (far_m / far_s - near_m / near_s) / (far_s - near_s);
    let fitted_mps = near_m / near_s - acceleration_mps2 * near_s / 2.0;
    let [start_mps, end_mps] =
        [fitted_mps, fitted_mps + acceleration_mps2 * near_s].map(|speed_mps| speed_mps.max(0.0));
    let reached_mps = (start_mps * start_mps + 2.0 * acceleration_mps2 * share * near_m)
        .max(0.0)
        .sqrt();
    let accelerating_s = (reached_mps - start_mps) / acceleration_mps2;
    let fits = acceleration_mps2.abs() > 1e-6 && (0.0..=near_s).contains(&accelerating_s);
    let elapsed_s = if fits { accelerating_s } else { near_s * share };
    (
        first.time_s + elapsed_s,
        start_mps + (end_mps - start_mps) * elapsed_s / near_s,
    )
}
