//! The highest speed from which all that lies ahead can still be met.

use super::path::Path;
use super::pilot::{BRAKING_PER_S, Progress, TURNING_AROUND_MPS};
use super::plan::is_on_road;
use super::{Driver, Mode, Scene, SpeedMode};
use crate::{DEFAULT_GRAVITY_MPS2, VehicleSpec};

/// The game's AI corners at about this share of what its aggression allows.
const CORNERING_SHARE: f64 = 0.7;
/// The game's AI settles about 1 m/s under a set speed, and programs count on that. The pedals' lag adds the rest.
const SET_SHORT_MPS: f64 = 0.65;
/// The time gap to a vehicle ahead, beyond the gap at rest.
pub(super) const HEADWAY_S: f64 = 1.0;
/// The gap at which a follower stays behind its target: at rest, and further in time.
const FOLLOWING_GAP_M: f64 = 5.0;
const FOLLOWING_HEADWAY_S: f64 = 0.5;
/// A chaser pulls up behind a target that has stood on a road for this long.
const SURRENDER_S: f64 = 5.0;

/// The speed from which `then_mps` can be reached within that distance.
fn before(distance_m: f64, then_mps: f64, braking_mps2: f64) -> f64 {
    (then_mps * then_mps + 2.0 * braking_mps2 * distance_m).max(0.0).sqrt()
}

/// The speed that closes up to a vehicle that is `room_m` further ahead than it should be, and no nearer.
pub(super) fn behind(room_m: f64, other_mps: f64, braking_mps2: f64) -> f64 {
    const CLOSING_PER_S: f64 = 0.6;
    before(room_m, other_mps.max(0.0), braking_mps2).min(other_mps.max(0.0) + CLOSING_PER_S * room_m + 0.3)
}

/// How far ahead anything matters.
pub(super) fn sight_m(speed_mps: f64, braking_mps2: f64) -> f64 {
    speed_mps * speed_mps / (2.0 * braking_mps2) + speed_mps.abs() * HEADWAY_S + 30.0
}

impl Driver {
    /// What it plans to corner and to brake with.
    pub(super) fn braking_mps2(&self, spec: &VehicleSpec) -> f64 {
        let aggression = match self.mode {
            Mode::Marks => spec.grip,
            Mode::Chase | Mode::Flee => 0.8,
            Mode::Follow => self.settings.aggression.max(0.6),
            _ => self.settings.aggression,
        };
        CORNERING_SHARE * aggression.min(spec.grip).min(spec.brake_g).max(0.05) * -DEFAULT_GRAVITY_MPS2
    }

    pub(super) fn wanted_mps(&self, path: &Path, progress: Progress, spec: &VehicleSpec, scene: &Scene) -> f64 {
        const LEAST_MPS: f64 = 1.0;
        let (Progress { front_m, speed_mps }, braking_mps2) = (progress, self.braking_mps2(spec));
        let ahead = path.stakes_ahead(front_m + sight_m(speed_mps, braking_mps2));
        let (is_marked, mode) = (self.mode == Mode::Marks, self.settings.speed_mode);
        let mut wanted_mps = match (self.cruise_mps, mode) {
            _ if is_marked => self.marked_mps(path, front_m),
            (Some(cruise_mps), _) => cruise_mps,
            (_, SpeedMode::Limit) => self.settings.speed_mps,
            (_, SpeedMode::Set) => (self.settings.speed_mps - SET_SHORT_MPS).max(0.9 * self.settings.speed_mps),
            (_, SpeedMode::Legal | SpeedMode::Off) => f64::INFINITY,
        };
        let minds_curves = !is_marked && mode != SpeedMode::Set;
        let legal_share =
            (mode == SpeedMode::Legal && self.cruise_mps.is_none()).then_some(0.4 + 2.0 * self.settings.aggression);
        // The brakes lag behind what is wanted, so it aims short by that much.
        let lag_m = speed_mps / BRAKING_PER_S;
        // In squares, which spares two roots at each stake.
        let mut least_m2_per_s2 = f64::INFINITY;
        for stake in ahead {
            let [radius_m, given_mps, limit_mps] = [stake.radius_m, stake.given_mps, stake.limit_mps].map(f64::from);
            let curve =
                if minds_curves { (braking_mps2 * radius_m).max(TURNING_AROUND_MPS.powi(2)) } else { f64::INFINITY };
            let given_mps = if stake.along_m >= front_m || !is_marked { given_mps } else { f64::INFINITY };
            let then_mps = legal_share.map_or(given_mps, |share| given_mps.min(limit_mps * share)).max(LEAST_MPS);
            let gain = 2.0 * braking_mps2 * (stake.along_m - front_m).max(0.0);
            least_m2_per_s2 = least_m2_per_s2.min(curve.min(then_mps * then_mps) + gain);
        }
        wanted_mps = wanted_mps.min(least_m2_per_s2.sqrt());
        if let Some(end_m) = path.end_m {
            wanted_mps = wanted_mps.min(before((end_m - front_m - lag_m).max(0.0), 0.7, braking_mps2));
        }
        if let Some(line_m) = self.trip.outlook.stop_line_m {
            wanted_mps = wanted_mps.min(behind(line_m - front_m - lag_m, 0.0, braking_mps2));
        }
        if let Some(lead) = self.trip.outlook.lead {
            let room_m = lead.rear_m - front_m - lead.standing_gap_m - HEADWAY_S * speed_mps;
            wanted_mps = wanted_mps.min(behind(room_m, lead.speed_mps, braking_mps2));
        }
        let has_caught = || self.trip.target_stood_s > SURRENDER_S && is_on_road(scene.own, scene.land.map());
        let keeps_distance = self.mode == Mode::Follow || (self.mode == Mode::Chase && has_caught());
        if let Some(target) = scene.find(self.settings.target).filter(|_| keeps_distance) {
            let (towards, distance_m) = (target.place - scene.own.place).normalize_and_length();
            let gap_m = distance_m - scene.own.half_m.x - target.half_m.x;
            let room_m = gap_m - FOLLOWING_GAP_M - FOLLOWING_HEADWAY_S * speed_mps;
            wanted_mps = wanted_mps.min(behind(room_m, target.velocity_mps.dot(towards), braking_mps2));
        }
        wanted_mps
    }

    /// What a script's times, or a line's speeds, ask for.
    fn marked_mps(&self, path: &Path, front_m: f64) -> f64 {
        const CATCH_UP_PER_S: f64 = 1.0;
        if self.trip.path_s < 0.0 {
            return 0.0;
        }
        let timed = path
            .schedule(self.trip.path_s)
            .map(|(due_m, due_mps)| due_mps + CATCH_UP_PER_S * (due_m.min(path.length_m + 2.0) - front_m));
        let at_front = path.points[..].partition_point(|point| point.along_m < front_m).min(path.points.len() - 1);
        timed.or(path.points[at_front].mark.speed_mps.map(|speed_mps| speed_mps.max(1.0))).unwrap_or(f64::INFINITY)
    }
}
