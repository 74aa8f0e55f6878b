//! The line that a driver follows, and how far it has come on it.

use std::collections::VecDeque;

use glam::DVec2;

use super::lane::Leg;

const SPACING_M: f64 = 2.0;
/// A stretch gets no more points than this, however long it is.
const MAX_CUTS: f64 = 500.0;
/// The curvature at a point is taken over this many points to either side.
const CURVE_POINTS: usize = 2;

/// A point that a client has given.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Mark {
    /// Seen from above.
    pub place: DVec2,
    /// When the front is to be there.
    pub time_s: Option<f64>,
    /// How fast it is to pass.
    pub speed_mps: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Point {
    pub mark: Mark,
    /// From the start of the path.
    pub along_m: f64,
    pub tangent: DVec2,
    pub curvature_per_m: f64,
    /// How far it has been moved to the left, to get past something.
    pub shift_m: f64,
    /// The index of the part of the route that it follows.
    pub source: usize,
    pub junction: Option<usize>,
    pub limit_mps: Option<f64>,
    pub keeps_left: bool,
}

/// What every step needs of a point. With a thousand vehicles, whole points would not stay in the processor's cache.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Stake {
    pub place: DVec2,
    pub along_m: f64,
    /// This and the speeds are infinite where they set no limit.
    pub radius_m: f32,
    pub given_mps: f32,
    pub limit_mps: f32,
    /// That of its point, which is far below `u32::MAX`.
    pub source: u32,
    pub is_in_junction: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Path {
    /// At least one.
    pub points: Vec<Point>,
    /// One for each point.
    pub stakes: Vec<Stake>,
    pub length_m: f64,
    /// Empty off the roads.
    pub route: Vec<Leg>,
    /// The point that the vehicle has passed last.
    pub passed: usize,
    /// Whether it was made for a driver that keeps to its lane.
    pub keeps_lane: bool,
    /// How far along the front is to stop, unless more will be added.
    pub end_m: Option<f64>,
}

impl Stake {
    fn of(point: &Point) -> Self {
        let bounds = [Some(point.curvature_per_m.max(1e-6).recip()), point.mark.speed_mps, point.limit_mps];
        let [radius_m, given_mps, limit_mps] = bounds.map(|bound| bound.map_or(f32::INFINITY, |bound| bound as f32));
        let (place, along_m, source) = (point.mark.place, point.along_m, point.source as u32);
        Self { place, along_m, radius_m, given_mps, limit_mps, source, is_in_junction: point.junction.is_some() }
    }
}

impl Path {
    /// Each pass of smoothing pulls a point halfway to the middle of its neighbours.
    pub fn new(corners: Vec<Point>, smoothing_passes: usize) -> Self {
        let mut points = resampled(corners);
        for _ in 0..smoothing_passes {
            let mut before = points[0].mark.place;
            for index in 1..points.len() - 1 {
                let (own, after) = (points[index].mark.place, points[index + 1].mark.place);
                points[index].mark.place = (std::mem::replace(&mut before, own) + 2.0 * own + after) / 4.0;
            }
        }
        measure(&mut points);
        let length_m = points.last().map_or(0.0, |last| last.along_m);
        Self { stakes: points.iter().map(Stake::of).collect(), length_m, points, ..Self::default() }
    }

    /// Puts other points in place of the next ones.
    pub fn replace_ahead(&mut self, points: &[Point]) {
        for (index, point) in (self.passed..).zip(points) {
            (self.points[index], self.stakes[index]) = (*point, Stake::of(point));
        }
    }

    pub fn through(places: impl IntoIterator<Item = DVec2>) -> Self {
        let point = |place| Point { mark: Mark { place, ..Mark::default() }, ..Point::default() };
        Self::new(places.into_iter().map(point).collect(), 0)
    }

    /// The marks, cut wherever they double back.
    pub fn legs(marks: &[Mark]) -> VecDeque<Self> {
        /// The front stops this far past the last mark, which leaves the reported position near it too.
        const OVERSHOOT_M: f64 = 0.8;
        /// Steps shorter than this are noise, and tell no direction.
        const LEAST_STEP_M: f64 = 0.5;
        let (mut starts, mut anchor, mut heading) = (vec![0], 0, DVec2::ZERO);
        for (index, mark) in marks.iter().enumerate() {
            let (direction, step_m) = (mark.place - marks[anchor].place).normalize_and_length();
            if step_m >= LEAST_STEP_M {
                starts.extend((direction.dot(heading) < -0.7).then_some(anchor));
                (anchor, heading) = (index, direction);
            }
        }
        let ends = starts[1..].iter().copied().chain(marks.len().checked_sub(1));
        let leg = |(&start, end): (&usize, usize)| {
            let path =
                Self::new(marks[start..=end].iter().map(|&mark| Point { mark, ..Point::default() }).collect(), 0);
            Self { end_m: Some(path.length_m + if end + 1 == marks.len() { OVERSHOOT_M } else { 0.0 }), ..path }
        };
        starts.iter().zip(ends).map(leg).collect()
    }

    /// The points from the one passed last up to that far along.
    pub fn ahead(&self, until_m: f64) -> &[Point] {
        &self.points[self.passed..][..self.stakes_ahead(until_m).count()]
    }

    /// Their stakes. They are few, and a search of the whole path would miss the cache.
    pub fn stakes_ahead(&self, until_m: f64) -> impl Iterator<Item = &Stake> {
        self.stakes[self.passed..].iter().take_while(move |stake| stake.along_m <= until_m)
    }

    /// Moves on to where `place` is, and tells how far along that is.
    pub fn advance(&mut self, place: DVec2) -> f64 {
        // Not farther, since a path may come back to where it has been.
        const SEARCHED_M: f64 = 12.0;
        let searched = self.stakes_ahead(self.stakes[self.passed].along_m + SEARCHED_M).count();
        let on_segment = |index: usize| {
            let (from, to) = (&self.stakes[index], &self.stakes[index + 1]);
            let (direction, offset) = ((to.place - from.place).normalize_or_zero(), place - from.place);
            let along_m = offset.dot(direction);
            let miss = offset - direction * along_m.clamp(0.0, to.along_m - from.along_m);
            (miss.length_squared(), index, from.along_m + along_m)
        };
        let segments = (self.passed..(self.passed + searched).min(self.points.len() - 1)).map(on_segment);
        // Of equals the last, to get past points at which a script waits.
        let Some((_, index, along_m)) = segments.rev().min_by(|one, other| one.0.total_cmp(&other.0)) else {
            return 0.0;
        };
        self.passed = index;
        along_m
    }

    /// The place that far along. Beyond its end, the path runs straight on.
    pub fn place_at(&self, along_m: f64) -> DVec2 {
        let is_short = |stake: &Stake| stake.along_m < along_m;
        let index = match self.stakes[self.passed..].iter().take_while(|stake| is_short(stake)).count() {
            0 => self.stakes[..self.passed].partition_point(is_short),
            count => self.passed + count,
        };
        let [from, to] = self.around(index);
        let (start, end) = (&self.stakes[from], &self.stakes[to]);
        let direction = (end.place - start.place).try_normalize().unwrap_or_else(|| self.points[to].tangent);
        start.place + direction * (along_m - start.along_m).max(0.0)
    }

    /// How far along a timed path the front is to be at that time, and how fast.
    pub fn schedule(&self, time_s: f64) -> Option<(f64, f64)> {
        let [from, to] = self
            .around(self.points.partition_point(|point| point.mark.time_s <= Some(time_s)))
            .map(|index| &self.points[index]);
        let (from_s, span_s) = (from.mark.time_s?, to.mark.time_s? - from.mark.time_s?);
        let speed_mps = if time_s >= from_s { (to.along_m - from.along_m) / span_s.max(1e-3) } else { 0.0 };
        let due_m = (from.along_m + speed_mps * (time_s - from_s)).min(to.along_m);
        Some(if time_s > from_s + span_s { (f64::INFINITY, speed_mps) } else { (due_m, speed_mps) })
    }

    /// The ends of the segment that ends at `index`, or of the nearest one.
    fn around(&self, index: usize) -> [usize; 2] {
        let to = index.max(1).min(self.points.len() - 1);
        [to.saturating_sub(1), to]
    }
}

/// Points at about equal distances along the corners.
fn resampled(mut corners: Vec<Point>) -> Vec<Point> {
    let last = corners.last().copied();
    corners.dedup_by(|later, earlier| {
        let is_plain = later.mark.speed_mps.or(later.mark.time_s).is_none();
        is_plain && later.mark.place.distance(earlier.mark.place) < 0.75 * SPACING_M
    });
    corners.extend(last.filter(|last| corners.last().is_some_and(|kept| kept.mark.place != last.mark.place)));
    let between = |pair: &[Point]| {
        let (from, to) = (pair[0], pair[1]);
        let cuts = (from.mark.place.distance(to.mark.place) / SPACING_M).round().clamp(1.0, MAX_CUTS);
        (0..cuts as u32).map(move |cut| {
            let share = f64::from(cut) / cuts;
            let blend = |from: Option<f64>, to: Option<f64>| {
                from.zip(to).map(|(from, to)| from + (to - from) * share).or(from.filter(|_| cut == 0))
            };
            let (time_s, speed_mps) =
                (blend(from.mark.time_s, to.mark.time_s), blend(from.mark.speed_mps, to.mark.speed_mps));
            Point { mark: Mark { place: from.mark.place.lerp(to.mark.place, share), time_s, speed_mps }, ..from }
        })
    };
    corners.windows(2).flat_map(between).chain(corners.last().copied()).collect()
}

fn measure(points: &mut [Point]) {
    let mut steps = points.windows(2).map(|pair| pair[1].mark.place - pair[0].mark.place);
    points[0].tangent = steps.find_map(DVec2::try_normalize).unwrap_or(DVec2::X);
    for index in 1..points.len() {
        let (before, step) = (points[index - 1], points[index].mark.place - points[index - 1].mark.place);
        (points[index].along_m, points[index].tangent) =
            (before.along_m + step.length(), step.normalize_or(before.tangent));
    }
    for index in CURVE_POINTS..points.len().saturating_sub(CURVE_POINTS) {
        let [before, own, after] = [index - CURVE_POINTS, index, index + CURVE_POINTS].map(|index| points[index]);
        let (incoming, outgoing) = (own.mark.place - before.mark.place, after.mark.place - own.mark.place);
        let turn_rad = libm::atan2(incoming.perp_dot(outgoing), incoming.dot(outgoing));
        points[index].curvature_per_m = 2.0 * turn_rad.abs() / (after.along_m - before.along_m).max(0.1);
    }
}
