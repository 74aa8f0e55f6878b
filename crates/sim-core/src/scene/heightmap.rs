//! Heights on a square grid.

use glam::{DVec2, DVec3, USizeVec2};

use crate::math::smoothstep;

/// The maximum number of cells along a side of a heightmap from [`Heightmap::sampled`].
const MAX_CELLS_PER_SIDE: f64 = 1024.0;
/// The minimum size of a cell of a heightmap from [`Heightmap::sampled`].
const MIN_CELL_M: f64 = 2.0;

/// A surface through evenly spaced samples. Beyond its edge, the surface keeps the edge's height.
#[derive(Debug, Clone, PartialEq)]
pub struct Heightmap {
    /// The position of the first sample.
    origin: DVec2,
    /// The distance between neighbouring samples.
    cell_m: f64,
    /// The numbers of columns and rows.
    size: USizeVec2,
    /// The samples, row by row.
    heights_m: Vec<f32>,
}

impl Heightmap {
    /// Builds a heightmap of `size` columns and rows by calling `height_m(column, row)`.
    ///
    /// The first sample lies at `origin`. There must be at least one sample.
    pub fn new(
        origin: DVec2,
        cell_m: f64,
        size: [usize; 2],
        height_m: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let [columns, rows] = size;
        let heights_m = (0..columns * rows)
            .map(|index| height_m(index % columns, index / columns) as f32)
            .collect();
        Self {
            origin,
            cell_m,
            size: size.into(),
            heights_m,
        }
    }

    /// Samples the surface `height_m` over the rectangle from `min` to `max`.
    pub fn sampled([min, max]: [DVec2; 2], height_m: impl Fn(DVec2) -> f64) -> Self {
        let cell_m = ((max - min).max_element() / MAX_CELLS_PER_SIDE).max(MIN_CELL_M);
        let size = ((max - min) / cell_m).ceil().as_usizevec2() + 1;
        Self::new(min, cell_m, size.into(), |x, y| {
            height_m(min + DVec2::new(x as f64, y as f64) * cell_m)
        })
    }

    /// The height at `point`, by bilinear interpolation.
    pub fn height_m(&self, point: DVec2) -> f64 {
        let coordinates = self.grid_coordinates(point);
        let fraction = coordinates.fract();
        let low = coordinates.as_usizevec2();
        let high = (low + 1).min(self.size - 1);
        let row_height_m = |y: usize| {
            let [from_m, to_m] =
                [low.x, high.x].map(|x| f64::from(self.heights_m[y * self.size.x + x]));
            from_m + (to_m - from_m) * fraction.x
        };
        row_height_m(low.y) + (row_height_m(high.y) - row_height_m(low.y)) * fraction.y
    }

    /// Converts a point to a fractional column and row, clamped to the grid.
    fn grid_coordinates(&self, point: DVec2) -> DVec2 {
        ((point - self.origin) / self.cell_m).clamp(DVec2::ZERO, (self.size - 1).as_dvec2())
    }

    /// Gives the surface within each disc the height of that disc's centre, and fades back to the
    /// old surface over `fade_m`. A disc is a centre and a radius.
    pub(crate) fn flatten_discs(&mut self, discs: &[(DVec3, f64)], fade_m: f64) {
        const SMOOTHING_PASSES: usize = 6;
        let nearest_discs = self.nearest_discs(discs);
        // Smoothing leaves the samples within a disc, and those beyond the fade, as they are.
        let mut is_pinned = vec![false; nearest_discs.len()];
        for (index, disc) in nearest_discs.iter().enumerate() {
            let Some(disc) = *disc else {
                continue;
            };
            let (centre, radius_m) = discs[disc];
            let outside_m = self.sample_position(index).distance(centre.truncate()) - radius_m;
            let old_weight = smoothstep(outside_m / fade_m.max(self.cell_m));
            let old_height_m = f64::from(self.heights_m[index]);
            self.heights_m[index] = (centre.z + (old_height_m - centre.z) * old_weight) as f32;
            is_pinned[index] = outside_m <= 0.0 || old_weight == 1.0;
        }

        // Between two roads the nearest disc changes, which leaves a step to be smoothed away.
        for _ in 0..SMOOTHING_PASSES {
            for index in (0..nearest_discs.len()).filter(|index| !is_pinned[*index]) {
                let around_m = self
                    .neighbours(index)
                    .map(|neighbour| self.heights_m[neighbour]);
                self.heights_m[index] = around_m.iter().sum::<f32>() / 4.0;
            }
        }
    }

    fn sample_position(&self, index: usize) -> DVec2 {
        self.origin
            + USizeVec2::new(index % self.size.x, index / self.size.x).as_dvec2() * self.cell_m
    }

    /// The indexes of the four samples around one. At an edge, the sample itself fills in.
    fn neighbours(&self, index: usize) -> [usize; 4] {
        let x = index % self.size.x;
        let y = index / self.size.x;
        let last = self.size - 1;
        [
            (x.saturating_sub(1), y),
            ((x + 1).min(last.x), y),
            (x, y.saturating_sub(1)),
            (x, (y + 1).min(last.y)),
        ]
        .map(|(x, y)| y * self.size.x + x)
    }

    /// Finds the index of the approximately nearest disc for each sample.
    fn nearest_discs(&self, discs: &[(DVec3, f64)]) -> Vec<Option<usize>> {
        let centre_of = |disc: usize| discs[disc].0;

        // Seed each disc at the sample nearest to its centre.
        let mut nearest = vec![None::<usize>; self.heights_m.len()];
        for (disc, (centre, _)) in discs.iter().enumerate() {
            let cell = self
                .grid_coordinates(centre.truncate())
                .round()
                .as_usizevec2();
            let seed = &mut nearest[cell.y * self.size.x + cell.x];
            // Under a bridge, the ground follows the lower road.
            let has_lower_disc = seed.is_some_and(|other| centre_of(other).z < centre.z);
            if !has_lower_disc {
                *seed = Some(disc);
            }
        }

        // Pass the candidates from neighbour to neighbour, in two sweeps each way.
        let there_and_back = (0..nearest.len()).chain((0..nearest.len()).rev());
        for index in there_and_back.clone().chain(there_and_back) {
            let position = self.sample_position(index);
            let distance_squared =
                |disc: usize| centre_of(disc).truncate().distance_squared(position);
            let candidates = self
                .neighbours(index)
                .into_iter()
                .chain([index])
                .filter_map(|sample| nearest[sample]);
            nearest[index] =
                candidates.min_by(|a, b| distance_squared(*a).total_cmp(&distance_squared(*b)));
        }
        nearest
    }
}
