//! Where each vehicle of a file is at any time.

use std::collections::BTreeMap;

use serde::Serialize;
use tcom_protocol::VehicleOverview;

/// Beyond this many samples in all, every other one goes.
const MAX_SAMPLES: usize = 3_000_000;
const LEAST_SPACING_S: f64 = 1.0 / 60.0;
/// What is faster was a teleport, which has no way between its ends.
const MAX_SPEED_MPS: f32 = 200.0;

/// A vehicle as the page needs it. NaN, which leaves as null, is what no reply has shown.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Car {
    x: f32,
    y: f32,
    /// Anticlockwise from +X, in radians.
    heading: f32,
    size: [f32; 2],
    speed: f32,
    throttle: f32,
    brake: f32,
    gear: f32,
    rpm: f32,
    damage: f32,
}

impl Car {
    /// `None` until its place is known.
    pub fn of(vehicle: &VehicleOverview) -> Option<Self> {
        let known = |value: Option<f64>| value.map_or(f32::NAN, |value| value as f32);
        let [x, y] = vehicle
            .middle
            .or(vehicle.pos.map(|[x, y, _]| [x, y]))?
            .map(|part| part as f32);
        Some(Self {
            x,
            y,
            heading: vehicle.dir.map_or(0.0, |[x, y, _]| y.atan2(x) as f32),
            size: vehicle
                .size
                .map_or([4.5, 1.9], |size| size.map(|side| side as f32)),
            speed: known(vehicle.vel.map(|[x, y, z]| x.hypot(y).hypot(z))),
            throttle: known(vehicle.throttle),
            brake: known(vehicle.brake),
            gear: known(vehicle.gear),
            rpm: known(vehicle.rpm),
            damage: known(vehicle.damage),
        })
        .filter(|_| x.is_finite() && y.is_finite())
    }

    fn towards(self, next: Self, share: f32) -> Self {
        let turn = (next.heading - self.heading + std::f32::consts::PI)
            .rem_euclid(std::f32::consts::TAU)
            - std::f32::consts::PI;
        let between = |from: f32, to: f32| from + (to - from) * share;
        let (x, y, speed) = (
            between(self.x, next.x),
            between(self.y, next.y),
            between(self.speed, next.speed),
        );
        Self {
            x,
            y,
            speed,
            heading: self.heading + turn * share,
            ..self
        }
    }
}

/// By time. `None` is the vehicle's end.
#[derive(Debug, Default)]
pub struct Track(Vec<(f64, Option<Car>)>);

impl Track {
    pub fn at(&self, time_s: f64) -> Option<Car> {
        let later = self
            .0
            .partition_point(|(sampled_s, _)| *sampled_s <= time_s + 1e-9);
        let (from_s, car) = *self.0.get(later.checked_sub(1)?)?;
        let (car, Some(&(to_s, Some(next)))) = (car?, self.0.get(later)) else {
            return car;
        };
        let is_driven =
            (next.x - car.x).hypot(next.y - car.y) <= MAX_SPEED_MPS * (to_s - from_s) as f32;
        Some(if is_driven {
            car.towards(next, ((time_s - from_s) / (to_s - from_s)) as f32)
        } else {
            car
        })
    }

    /// At `count` round times up to `time_s`, so that they stay put while time runs. Oldest first.
    pub fn past(&self, time_s: f64, span_s: f64, count: u32) -> impl Iterator<Item = (f64, Car)> {
        let step_s = span_s / f64::from(count);
        let times = (0..count)
            .rev()
            .map(move |back| ((time_s / step_s).floor() - f64::from(back)) * step_s);
        times
            .chain([time_s])
            .filter_map(|time_s| Some((time_s, self.at(time_s)?)))
    }

    pub fn trail(&self, time_s: f64, span_s: f64, count: u32) -> Vec<[f32; 2]> {
        self.past(time_s, span_s, count)
            .map(|(_, car)| [car.x, car.y])
            .collect()
    }
}

#[derive(Debug, Default)]
pub struct Tracks {
    pub by_name: BTreeMap<String, Track>,
    samples: usize,
    thinnings: i32,
}

impl Tracks {
    /// Times must not fall.
    pub fn add(&mut self, name: &str, time_s: f64, car: Option<Car>) {
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.to_owned(), Track::default());
        }
        let Some(Track(samples)) = self.by_name.get_mut(name) else {
            return;
        };
        let spacing_s =
            LEAST_SPACING_S * 4_f64.powi(self.thinnings.min(1)) * 2_f64.powi(self.thinnings);
        let is_spare = match &samples[..] {
            [.., (before_s, Some(_)), (last_s, Some(_))]
                if last_s - before_s < 0.99 * spacing_s =>
            {
                true
            }
            [.., (last_s, Some(_))] => *last_s == time_s,
            _ => false,
        };
        if is_spare && car.is_some() {
            self.samples -= usize::from(samples.pop().is_some());
        }
        samples.push((time_s, car));
        self.samples += 1;
        if self.samples > MAX_SAMPLES {
            self.thin();
        }
    }

    /// Ends those that are not there any more.
    pub fn end_unless(&mut self, time_s: f64, is_there: impl Fn(&str) -> bool) {
        let gone = self.by_name.iter_mut().filter(|(name, _)| !is_there(name));
        let running =
            gone.filter(|(_, Track(samples))| samples.last().is_some_and(|(_, car)| car.is_some()));
        // Its last sample stays in sight at its own time.
        running.for_each(|(_, Track(samples))| samples.push((time_s + 1e-6, None)));
    }

    fn thin(&mut self) {
        for Track(samples) in self.by_name.values_mut() {
            let mut is_kept = false;
            samples.retain(|(_, car)| {
                is_kept = !is_kept;
                is_kept || car.is_none()
            });
        }
        (self.samples, self.thinnings) = (self.samples / 2, self.thinnings + 1);
    }
}
