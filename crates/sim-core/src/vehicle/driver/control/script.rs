//! Follows a script of timed points, by the laws of `updateGFXfollow` in the game's
//! `vehicle/scriptai.lua`.

use glam::DVec2;

use super::traction::{brake_slip_factor, oversteer_factor, wheelspin_factor};
use crate::math::{fraction_along_2d, smooth};
use crate::vehicle::Inputs;
use crate::vehicle::driver::CarState;

/// A timed point of a script.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScriptNode {
    /// The position, seen from above.
    pub position: DVec2,
    /// The time at which the car's front is due at the position.
    pub time_s: f64,
}

/// A script, and a car's progress along it.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::vehicle::driver) struct ScriptFollower {
    nodes: Vec<ScriptNode>,
    /// The length of the script beyond each node.
    remaining_m: Vec<f64>,
    /// The number of nodes that the car has left behind.
    passed_count: usize,
    /// The time since the script began.
    time_s: f64,
    /// The throttle, or the brake if it is negative, after a lag on its growth.
    pedal: f64,
}

/// The time and the speed that a script prescribes at some position.
struct Schedule {
    time_s: f64,
    speed_mps: f64,
}

impl ScriptFollower {
    /// Starts a script, which first waits at its first node for `delay_s`.
    pub fn new(mut nodes: Vec<ScriptNode>, delay_s: f64) -> Self {
        if delay_s > 0.0
            && let Some(&first) = nodes.first()
        {
            for node in &mut nodes {
                node.time_s += delay_s;
            }
            nodes.insert(0, first);
        }
        let mut remaining_m = vec![0.0; nodes.len()];
        for index in (1..nodes.len()).rev() {
            remaining_m[index - 1] =
                remaining_m[index] + nodes[index - 1].position.distance(nodes[index].position);
        }
        Self {
            nodes,
            remaining_m,
            passed_count: 0,
            time_s: 0.0,
            pedal: 0.0,
        }
    }

    /// Returns the inputs for one frame, or `None` once the script is over.
    pub fn drive(&mut self, car: &CarState, dt_s: f64) -> Option<Inputs> {
        // The car is between `first` and `second`. A missing third node is extrapolated.
        self.skip_passed_nodes(car);
        let nodes = &self.nodes[self.passed_count..];
        let first = *nodes.first()?;
        let second = nodes.get(1).copied().unwrap_or(first);
        let extrapolated = ScriptNode {
            position: 2.0 * second.position - first.position,
            time_s: 2.0 * second.time_s - first.time_s,
        };
        let third = nodes.get(2).copied().unwrap_or(extrapolated);
        let fraction = fraction_along_2d(car.position(), first.position, second.position);
        let to_second_m = car.position().distance(second.position);
        let is_at_only_node = nodes.len() == 1 && to_second_m < 0.5;
        let has_stopped_at_last_node =
            nodes.len() == 2 && fraction > 0.0 && to_second_m < 0.6 && car.speed_mps < 0.5;
        if is_at_only_node || has_stopped_at_last_node {
            return None;
        }
        let is_before_first = fraction < -1e-6 || first.position == second.position;
        let fraction = fraction.clamp(0.0, 1.0);

        // The car steers for a target ahead on the script. Its speed counts as positive towards the
        // end of the car that faces the target.
        let look_ahead_m = (0.65 * car.speed_mps).max(3.0);
        let target = steering_target(nodes, fraction, look_ahead_m);
        let (to_target, target_distance_m) = (target - car.position()).normalize_and_length();
        let mut bearing_rad = car.bearing_rad(to_target);
        let is_target_behind = to_target.dot(car.heading) < 0.0;
        let speed_mps = if is_target_behind {
            -car.forward_speed_mps
        } else {
            car.forward_speed_mps
        };

        // Understeer is judged by how far the car is off the script towards the outside of the
        // bend.
        let direction = (second.position - first.position).normalize_or_zero();
        let is_target_beyond_second =
            fraction_along_2d(target, first.position, second.position) > 1.0;
        let ahead = if is_target_beyond_second {
            target
        } else {
            third.position
        };
        let leftward_bend = direction.perp_dot(ahead - second.position);
        let car_left_m = direction
            .perp_dot(car.position() - second.position)
            .clamp(-5.0, 5.0);
        let outward_error_m = if leftward_bend == 0.0 {
            0.0
        } else {
            -car_left_m * leftward_bend.signum()
        };
        let steering_weight = (4.0 * bearing_rad * bearing_rad).min(1.0);
        let understeer = 0.2
            * outward_error_m.max(0.0)
            * speed_mps.powi(2).min(speed_mps.abs())
            * steering_weight;
        let understeer_factor = (1.0 - understeer).max(0.0);

        // The pedal answers both the error in speed and the time by which the car is late.
        let due = schedule_at(first, second, third, fraction);
        let late_s = self.time_s - due.time_s;
        let tracking_pedal =
            3.0 * (due.speed_mps - speed_mps) + (6.0 * late_s).clamp(-1.0, 1.2) * understeer_factor;
        let to_end_m = self.remaining_m[self.passed_count]
            - fraction * first.position.distance(second.position);
        let stopping_pedal = 3.0 * (stopping_speed_mps(car, to_end_m) - speed_mps);
        let requested_pedal = tracking_pedal.min(stopping_pedal);
        let is_growing = 0.0 <= self.pedal && self.pedal <= requested_pedal;
        self.pedal = if is_growing {
            smooth(self.pedal, requested_pedal, 0.3, dt_s)
        } else {
            requested_pedal
        };
        self.time_s += dt_s;

        // The game holds a car during the delay, and while it has not reached a first node whose
        // time is 0 (`vehicle/scriptai.lua`).
        let is_before_start = due.time_s <= 0.0 && is_before_first;
        let is_waiting = (is_before_start || self.pedal < 0.0) && car.speed_mps < 0.5;
        let mut pedal = if is_waiting {
            0.0
        } else {
            self.pedal.clamp(-1.0, 1.0)
        };
        if outward_error_m > 0.0 && car.speed_mps > 1.0 {
            // A car that runs wide eases both pedals.
            let brake_limit = (understeer * understeer - 1.0).min(0.0);
            pedal = (pedal * understeer_factor).max(brake_limit);
        } else if pedal > 0.0 {
            // A car on the inside of a bend gets more throttle.
            pedal = (pedal * (1.0 + car_left_m.abs())).min(1.0);
        }
        let traction_factor = oversteer_factor(car, bearing_rad, dt_s).min(wheelspin_factor(car));
        let mut throttle = pedal.max(0.0) * traction_factor;
        // A dead zone of a tenth keeps the brake from fluttering.
        let mut brake = ((-pedal - 0.1) / 0.9).max(0.0) * brake_slip_factor(car);

        // The car reverses towards a target that is well behind it, or near. Arcade mode swaps the
        // pedals in reverse.
        if is_target_behind && (to_target.dot(car.heading) < -0.5 || target_distance_m < 8.0) {
            bearing_rad = -bearing_rad;
            std::mem::swap(&mut throttle, &mut brake);
        }
        let is_handbrake_turn =
            bearing_rad.abs() > 0.8 && (4.0..30.0).contains(&speed_mps) && brake == 0.0;
        let parking_brake = if is_waiting || is_handbrake_turn {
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

    /// Skips the nodes that the car has passed, and those at which it has waited long enough.
    fn skip_passed_nodes(&mut self, car: &CarState) {
        while let Some(first) = self.nodes.get(self.passed_count) {
            let second = self.nodes.get(self.passed_count + 1).unwrap_or(first);
            let fraction = fraction_along_2d(car.position(), first.position, second.position);
            let is_pause = first.position.distance(second.position) < 0.05;
            // A stationary car counts as moving away, since in the game it always shakes a little.
            let is_moving_away =
                fraction < 0.0 && car.velocity_mps.dot(second.position - first.position) <= 0.0;
            let has_time_left = second.time_s >= self.time_s;
            let ends_by_time = is_pause || is_moving_away;
            if fraction <= 1.0 && (has_time_left || !ends_by_time) {
                return;
            }
            self.passed_count += 1;
        }
    }
}

/// The speed from which the car comes to rest just beyond the last node.
///
/// The game does not slow down for that node, but BeamNGpy's own test expects the car to be there
/// at a time that only the real car's launch would meet.
fn stopping_speed_mps(car: &CarState, to_end_m: f64) -> f64 {
    const BRAKING_MPS2: f64 = 6.0;
    const OVERSHOOT_M: f64 = 0.5;
    (2.0 * BRAKING_MPS2 * car.grip * (to_end_m + OVERSHOOT_M)).sqrt()
}

/// The position on the script that lies `look_ahead_m` beyond `fraction` of the first segment.
fn steering_target(nodes: &[ScriptNode], fraction: f64, look_ahead_m: f64) -> DVec2 {
    /// The most nodes to search. A script that waits through thousands of nodes must not make each
    /// frame slow.
    const MAX_NODES: usize = 1000;
    let first = &nodes[0];
    let second = nodes.get(1).unwrap_or(first);
    let mut from = first.position.lerp(second.position, fraction);
    let mut remaining_m = look_ahead_m;
    for node in nodes.iter().skip(1).take(MAX_NODES) {
        let length_m = from.distance(node.position);
        if length_m >= remaining_m {
            return from.move_towards(node.position, remaining_m);
        }
        remaining_m -= length_m;
        from = node.position;
    }
    from
}

/// The time and the speed that are due at `fraction` of the way from `first` to `second`, under a
/// constant acceleration through all three nodes (`vehicle/scriptai.lua`).
fn schedule_at(
    first: ScriptNode,
    second: ScriptNode,
    third: ScriptNode,
    fraction: f64,
) -> Schedule {
    let to_second_m = first.position.distance(second.position);
    let to_second_s = second.time_s - first.time_s;
    let to_third_m = to_second_m + second.position.distance(third.position);
    let to_third_s = third.time_s - first.time_s;
    if to_second_s <= 0.0 || to_third_s <= to_second_s {
        // No acceleration fits times that do not increase, so the mean speed has to do.
        let speed_mps = if to_third_s > 0.0 {
            to_third_m / to_third_s
        } else {
            0.0
        };
        return Schedule {
            time_s: first.time_s + to_second_s * fraction,
            speed_mps,
        };
    }

    let acceleration_mps2 =
        2.0 * (to_third_m / to_third_s - to_second_m / to_second_s) / (to_third_s - to_second_s);
    let fitted_start_mps = to_second_m / to_second_s - acceleration_mps2 * to_second_s / 2.0;
    let start_mps = fitted_start_mps.max(0.0);
    let end_mps = (fitted_start_mps + acceleration_mps2 * to_second_s).max(0.0);

    // The speed at the position follows from v² = u² + 2 a s, and the time from that speed. Where
    // this fails, the time is interpolated.
    let reached_mps = (start_mps * start_mps + 2.0 * acceleration_mps2 * fraction * to_second_m)
        .max(0.0)
        .sqrt();
    let accelerating_s = (reached_mps - start_mps) / acceleration_mps2;
    let is_valid = acceleration_mps2.abs() > 1e-6 && (0.0..=to_second_s).contains(&accelerating_s);
    let elapsed_s = if is_valid {
        accelerating_s
    } else {
        to_second_s * fraction
    };
    Schedule {
        time_s: first.time_s + elapsed_s,
        speed_mps: start_mps + (end_mps - start_mps) * elapsed_s / to_second_s,
    }
}
