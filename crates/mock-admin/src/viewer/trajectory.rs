//! The states of a file's vehicles over time.

use std::collections::BTreeMap;
use std::f32::consts::{PI, TAU};

use backend_api::VehicleOverview;
use serde::Serialize;

use super::TIME_TOLERANCE_S;

/// Maximum number of samples of all vehicles together. Beyond it, every other sample is dropped.
const MAX_SAMPLES: usize = 3_000_000;
/// The interval at which samples are kept, until there are too many.
const MIN_SPACING_S: f64 = 1.0 / 60.0;
/// A faster move between two samples was a teleport, and is not interpolated.
const MAX_SPEED_MPS: f32 = 200.0;
/// The length and width of a vehicle whose size no reply has shown.
const DEFAULT_SIZE_M: [f32; 2] = [4.5, 1.9];

/// A vehicle's state at one time, as the page needs it.
///
/// A value that no reply has shown is NaN, which becomes `null` in JSON.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct VehicleSample {
    x: f32,
    y: f32,
    /// The direction in which the vehicle faces, anticlockwise from +X.
    #[serde(rename = "heading")]
    heading_rad: f32,
    /// The length and the width.
    #[serde(rename = "size")]
    size_m: [f32; 2],
    #[serde(rename = "speed")]
    speed_mps: f32,
    throttle: f32,
    brake: f32,
    gear: f32,
    rpm: f32,
    damage: f32,
}

impl VehicleSample {
    /// Takes a sample of a vehicle. Returns `None` while its position is unknown.
    pub fn of(vehicle: &VehicleOverview) -> Option<Self> {
        let position = vehicle.middle.or(vehicle.pos.map(|[x, y, _]| [x, y]))?;
        let [x, y] = position.map(|coordinate| coordinate as f32);
        if !x.is_finite() || !y.is_finite() {
            return None;
        }
        let or_nan = |value: Option<f64>| value.map_or(f32::NAN, |value| value as f32);
        Some(Self {
            x,
            y,
            heading_rad: vehicle.dir.map_or(0.0, |[x, y, _]| y.atan2(x) as f32),
            size_m: vehicle
                .size
                .map_or(DEFAULT_SIZE_M, |size| size.map(|side| side as f32)),
            speed_mps: or_nan(vehicle.vel.map(|[x, y, z]| x.hypot(y).hypot(z))),
            throttle: or_nan(vehicle.throttle),
            brake: or_nan(vehicle.brake),
            gear: or_nan(vehicle.gear),
            rpm: or_nan(vehicle.rpm),
            damage: or_nan(vehicle.damage),
        })
    }

    /// Returns the state at `fraction` of the way to `next`. Only the position, the heading and the
    /// speed change.
    fn interpolate(self, next: Self, fraction: f32) -> Self {
        // The vehicle turns the shorter way round.
        let turn_rad = (next.heading_rad - self.heading_rad + PI).rem_euclid(TAU) - PI;
        let lerp = |from: f32, to: f32| from + (to - from) * fraction;
        Self {
            x: lerp(self.x, next.x),
            y: lerp(self.y, next.y),
            speed_mps: lerp(self.speed_mps, next.speed_mps),
            heading_rad: self.heading_rad + turn_rad * fraction,
            ..self
        }
    }
}

/// One point of a [`Trajectory`].
#[derive(Debug, Clone, Copy)]
struct Keyframe {
    time_s: f64,
    /// The vehicle's state, or `None` if the vehicle is gone from this time on.
    sample: Option<VehicleSample>,
}

/// The states of one vehicle over time.
#[derive(Debug, Default)]
pub struct Trajectory {
    /// The keyframes in order of time.
    keyframes: Vec<Keyframe>,
}

impl Trajectory {
    /// Returns the vehicle's state at `time_s`, or `None` if the vehicle does not exist then.
    pub fn at(&self, time_s: f64) -> Option<VehicleSample> {
        let next_index = self
            .keyframes
            .partition_point(|keyframe| keyframe.time_s <= time_s + TIME_TOLERANCE_S);
        let previous = self.keyframes[..next_index].last()?;
        let from = previous.sample?;

        if let Some(next) = self.keyframes.get(next_index)
            && let Some(to) = next.sample
        {
            let interval_s = next.time_s - previous.time_s;
            let distance_m = (to.x - from.x).hypot(to.y - from.y);
            if distance_m <= MAX_SPEED_MPS * interval_s as f32 {
                let fraction = (time_s - previous.time_s) / interval_s;
                return Some(from.interpolate(to, fraction as f32));
            }
        }
        Some(from)
    }

    /// Returns the vehicle's states at `count` times in the `span_s` before `time_s`, and at
    /// `time_s` itself. Each comes with its time, oldest first.
    pub fn history(
        &self,
        time_s: f64,
        span_s: f64,
        count: u32,
    ) -> impl Iterator<Item = (f64, VehicleSample)> {
        // The times are multiples of the interval, so that the points stay put while time runs.
        let interval_s = span_s / f64::from(count);
        let last_multiple = (time_s / interval_s).floor();
        (0..count)
            .rev()
            .map(move |steps_back| (last_multiple - f64::from(steps_back)) * interval_s)
            .chain([time_s])
            .filter_map(|time_s| Some((time_s, self.at(time_s)?)))
    }

    /// Returns the positions of [`Self::history`].
    pub fn trail(&self, time_s: f64, span_s: f64, count: u32) -> Vec<[f32; 2]> {
        self.history(time_s, span_s, count)
            .map(|(_, sample)| [sample.x, sample.y])
            .collect()
    }

    /// Whether a new sample at `time_s` replaces the last one. It does so if both have the same
    /// time, or if the last one is closer than `spacing_s` to the one before it.
    fn replaces_last(&self, time_s: f64, spacing_s: f64) -> bool {
        let Some((last, earlier)) = self.keyframes.split_last() else {
            return false;
        };
        // The margin keeps samples that are one spacing apart but for rounding.
        let is_too_close = earlier.last().is_some_and(|before| {
            before.sample.is_some() && last.time_s - before.time_s < 0.99 * spacing_s
        });
        last.sample.is_some() && (is_too_close || last.time_s == time_s)
    }
}

/// The trajectories of all vehicles in a file, within a common limit on their size.
#[derive(Debug, Default)]
pub struct Trajectories {
    pub by_name: BTreeMap<String, Trajectory>,
    /// The approximate number of samples in all trajectories.
    sample_count: usize,
    /// How often every other sample has been dropped.
    thinning_count: i32,
}

impl Trajectories {
    /// Adds a sample of the vehicle `name`. `time_s` must not be earlier than in the previous call.
    pub fn add(&mut self, name: &str, time_s: f64, sample: VehicleSample) {
        // The entry API would allocate the name for every sample.
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.to_owned(), Trajectory::default());
        }
        let Some(trajectory) = self.by_name.get_mut(name) else {
            return;
        };

        // The first thinning widens the spacing eightfold, and each further one doubles it.
        let spacing_s = MIN_SPACING_S
            * 4_f64.powi(self.thinning_count.min(1))
            * 2_f64.powi(self.thinning_count);
        if trajectory.replaces_last(time_s, spacing_s) {
            trajectory.keyframes.pop();
            self.sample_count -= 1;
        }
        trajectory.keyframes.push(Keyframe {
            time_s,
            sample: Some(sample),
        });
        self.sample_count += 1;

        if self.sample_count > MAX_SAMPLES {
            self.thin();
        }
    }

    /// Ends the trajectory of each vehicle that `is_gone` at `time_s`, unless it has ended already.
    pub fn end_where(&mut self, time_s: f64, is_gone: impl Fn(&str) -> bool) {
        for (name, trajectory) in &mut self.by_name {
            let last = trajectory.keyframes.last();
            if is_gone(name) && last.is_some_and(|last| last.sample.is_some()) {
                // The end comes a little later, so that a last sample at `time_s` is still shown.
                trajectory.keyframes.push(Keyframe {
                    time_s: time_s + 1e-6,
                    sample: None,
                });
            }
        }
    }

    /// Drops every other sample, but no keyframe that ends a trajectory.
    fn thin(&mut self) {
        for trajectory in self.by_name.values_mut() {
            let mut is_kept = false;
            trajectory.keyframes.retain(|keyframe| {
                is_kept = !is_kept;
                is_kept || keyframe.sample.is_none()
            });
        }
        self.sample_count /= 2;
        self.thinning_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a sample of a vehicle at `x` on the X axis.
    fn sample(x: f64, heading_deg: f64) -> VehicleSample {
        let (sin, cos) = heading_deg.to_radians().sin_cos();
        let vehicle = VehicleOverview {
            pos: Some([x, 0.0, 0.0]),
            dir: Some([cos, sin, 0.0]),
            ..VehicleOverview::default()
        };
        VehicleSample::of(&vehicle).unwrap()
    }

    /// Returns the trajectories of a vehicle `ego`, given pairs of a time and its x.
    fn drive(points: &[(f64, f64)]) -> Trajectories {
        let mut trajectories = Trajectories::default();
        for (time_s, x) in points {
            trajectories.add("ego", *time_s, sample(*x, 0.0));
        }
        trajectories
    }

    fn keyframe_times(trajectories: &Trajectories) -> Vec<f64> {
        let keyframes = &trajectories.by_name["ego"].keyframes;
        keyframes.iter().map(|keyframe| keyframe.time_s).collect()
    }

    #[test]
    fn a_sample_needs_a_finite_position_and_prefers_the_middle() {
        let cases = [
            (None, None, None),
            (Some([f64::NAN, 0.0, 0.0]), None, None),
            (Some([1e300, 0.0, 0.0]), None, None),
            (Some([1.0, 0.0, 0.0]), None, Some(1.0)),
            (Some([1.0, 0.0, 0.0]), Some([2.0, 0.0]), Some(2.0)),
        ];
        for (pos, middle, x) in cases {
            let vehicle = VehicleOverview {
                pos,
                middle,
                ..VehicleOverview::default()
            };
            assert_eq!(VehicleSample::of(&vehicle).map(|sample| sample.x), x);
        }
    }

    #[test]
    fn motion_is_interpolated_but_not_a_teleport_or_an_absence() {
        let mut trajectories = drive(&[(1.0, 0.0), (2.0, 10.0), (3.0, 1000.0)]);
        trajectories.end_where(4.0, |name| name == "ego");
        trajectories.add("ego", 6.0, sample(1010.0, 0.0));

        let cases = [
            (0.5, None),
            (1.0, Some(0.0)),
            (1.5, Some(5.0)),
            (2.5, Some(10.0)),
            (4.0, Some(1000.0)),
            (5.0, None),
            (9.0, Some(1010.0)),
        ];
        for (time_s, x) in cases {
            let found = trajectories.by_name["ego"].at(time_s);
            assert_eq!(found.map(|sample| sample.x), x, "at {time_s} s");
        }
    }

    #[test]
    fn a_vehicle_turns_the_shorter_way_round() {
        for (from_deg, to_deg, halfway_deg) in [(10.0, 50.0, 30.0), (170.0, -170.0, 180.0)] {
            let halfway = sample(0.0, from_deg).interpolate(sample(0.0, to_deg), 0.5);
            assert!((halfway.heading_rad.to_degrees() - halfway_deg).abs() < 1e-3);
        }
    }

    #[test]
    fn a_sample_replaces_one_that_is_too_close() {
        let cases: [(&[f64], &[f64]); 3] = [
            (&[0.0, 0.0], &[0.0]),
            (&[0.0, 0.001, 0.002, 1.0], &[0.0, 1.0]),
            (&[0.0, 0.02, 0.04], &[0.0, 0.02, 0.04]),
        ];
        for (added, kept) in cases {
            let points: Vec<_> = added.iter().map(|time_s| (*time_s, 0.0)).collect();
            assert_eq!(keyframe_times(&drive(&points)), kept);
        }
    }

    #[test]
    fn thinning_keeps_the_end_of_a_trajectory() {
        let mut trajectories = drive(&[(0.0, 0.0), (1.0, 0.0), (2.0, 0.0)]);
        trajectories.end_where(2.0, |_| true);
        trajectories.thin();
        assert_eq!(keyframe_times(&trajectories), [0.0, 2.0, 2.0 + 1e-6]);
    }

    #[test]
    fn the_points_of_a_trail_stay_put_while_time_runs() {
        let trajectories = drive(&[(0.0, 0.0), (8.0, 8.0)]);
        let cases: [(f64, &[f32]); 3] = [
            (0.5, &[0.0, 0.5]),
            (4.25, &[2.0, 3.0, 4.0, 4.25]),
            (4.75, &[2.0, 3.0, 4.0, 4.75]),
        ];
        for (time_s, expected) in cases {
            let trail = trajectories.by_name["ego"].trail(time_s, 3.0, 3);
            let xs: Vec<_> = trail.iter().map(|[x, _]| *x).collect();
            assert_eq!(xs, expected);
        }
    }
}
