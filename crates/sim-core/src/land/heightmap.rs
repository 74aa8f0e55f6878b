//! Heights on a square grid.

use glam::{DVec2, DVec3, USizeVec2};

use crate::math::smoothstep;

/// Ground that is made to fit roads has at most this many samples a side, and none nearer than
/// [`FINEST_CELL_M`].
const FITTED_SAMPLES: f64 = 1024.0;
const FINEST_CELL_M: f64 = 2.0;

/// A surface through evenly spaced samples. Beyond its edge it goes on as it is there.
#[derive(Debug, Clone, PartialEq)]
pub struct Heightmap {
    origin: DVec2,
    cell_m: f64,
    size: USizeVec2,
    heights_m: Vec<f32>,
}

impl Heightmap {
    /// `height_m` is asked for each column and row. The first sample lies at `origin`, and there
    /// must be one.
    pub fn new(
        origin: DVec2,
        cell_m: f64,
        size: [usize; 2],
        height_m: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let heights_m =
            (0..size[0] * size[1]).map(|index| height_m(index % size[0], index / size[0]) as f32);
        Self {
            origin,
            cell_m,
            size: size.into(),
            heights_m: heights_m.collect(),
        }
    }

    /// Samples a surface over a rectangle.
    pub fn sampled([least, most]: [DVec2; 2], height_m: impl Fn(DVec2) -> f64) -> Self {
        let cell_m = ((most - least).max_element() / FITTED_SAMPLES).max(FINEST_CELL_M);
        let size = ((most - least) / cell_m).ceil().as_usizevec2() + 1;
        Self::new(least, cell_m, size.into(), |x, y| {
            height_m(least + DVec2::new(x as f64, y as f64) * cell_m)
        })
    }

    /// The height at a point.
    pub fn height_m(&self, point: DVec2) -> f64 {
        let place = self.place(point);
        let (low, share) = (place.as_usizevec2(), place.fract());
        let high = (low + 1).min(self.size - 1);
        let along = |y: usize| {
            let [from, to] =
                [low.x, high.x].map(|x| f64::from(self.heights_m[y * self.size.x + x]));
            from + (to - from) * share.x
        };
        along(low.y) + (along(high.y) - along(low.y)) * share.y
    }

    fn place(&self, point: DVec2) -> DVec2 {
        ((point - self.origin) / self.cell_m).clamp(DVec2::ZERO, (self.size - 1).as_dvec2())
    }

    /// Levels the surface within each point's radius, and fades back to the old one over `fade_m`.
    pub(crate) fn level_around(&mut self, points: &[(DVec3, f64)], fade_m: f64) {
        const SMOOTHING_PASSES: usize = 6;
        let nearest = self.nearest(points);
        let mut is_pinned = vec![false; nearest.len()];
        for (index, (point, radius_m)) in nearest
            .iter()
            .enumerate()
            .filter_map(|(index, at)| Some((index, points[(*at)?])))
        {
            let beyond_m = self.point(index).distance(point.truncate()) - radius_m;
            let old_share = smoothstep(beyond_m / fade_m.max(self.cell_m));
            self.heights_m[index] =
                (point.z + (f64::from(self.heights_m[index]) - point.z) * old_share) as f32;
            is_pinned[index] = beyond_m <= 0.0 || old_share == 1.0;
        }
        // Between two roads the nearest one changes, which leaves a step.
        for _ in 0..SMOOTHING_PASSES {
            for index in (0..nearest.len()).filter(|index| !is_pinned[*index]) {
                self.heights_m[index] = self
                    .beside(index)
                    .map(|other| self.heights_m[other])
                    .iter()
                    .sum::<f32>()
                    / 4.0;
            }
        }
    }

    fn point(&self, index: usize) -> DVec2 {
        self.origin
            + USizeVec2::new(index % self.size.x, index / self.size.x).as_dvec2() * self.cell_m
    }

    fn beside(&self, index: usize) -> [usize; 4] {
        let (x, y, last) = (index % self.size.x, index / self.size.x, self.size - 1);
        [
            (x.saturating_sub(1), y),
            ((x + 1).min(last.x), y),
            (x, y.saturating_sub(1)),
            (x, (y + 1).min(last.y)),
        ]
        .map(|(x, y)| y * self.size.x + x)
    }

    /// For each sample about the nearest point, by passing candidates on in two sweeps each way.
    fn nearest(&self, points: &[(DVec3, f64)]) -> Vec<Option<usize>> {
        let mut nearest = vec![None::<usize>; self.heights_m.len()];
        for (number, (point, _)) in points.iter().enumerate() {
            let cell = self.place(point.truncate()).round().as_usizevec2();
            let taken = &mut nearest[cell.y * self.size.x + cell.x];
            // Under a bridge the ground is the lower road's.
            *taken = taken
                .filter(|other| points[*other].0.z < point.z)
                .or(Some(number));
        }
        let sweeps = (0..nearest.len()).chain((0..nearest.len()).rev());
        for index in sweeps.clone().chain(sweeps) {
            let here = self.point(index);
            let distance = |number: &usize| points[*number].0.truncate().distance_squared(here);
            let known = self
                .beside(index)
                .into_iter()
                .chain([index])
                .filter_map(|other| nearest[other]);
            nearest[index] = known.min_by(|one, other| distance(one).total_cmp(&distance(other)));
        }
        nearest
    }
}
