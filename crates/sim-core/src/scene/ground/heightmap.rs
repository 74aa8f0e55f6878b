//! Heights on a square grid.

use glam::{DVec2, DVec3, I64Vec2, USizeVec2};

use super::bisection::{SQUARE_CORNERS, split_square};
use crate::math::smoothstep;
use crate::scene::ray::plane_height_m;

/// The maximum number of cells along a side of a heightmap from [`Heightmap::sampled`].
const MAX_CELLS_PER_SIDE: f64 = 1024.0;
/// The minimum size of a cell of a heightmap from [`Heightmap::sampled`].
const MIN_CELL_M: f64 = 2.0;

/// A surface through evenly spaced samples. Beyond its edge, the surface keeps the edge's height.
///
/// Each square is two flat triangles. The diagonals alternate, as in the game's terrain, and that of
/// the first square starts at the first sample.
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

    /// The height at `point`.
    pub fn height_m(&self, point: DVec2) -> f64 {
        plane_height_m(self.triangle_at(point), point)
    }

    /// The column and the row of the last sample.
    pub(super) fn last_sample(&self) -> I64Vec2 {
        self.size.as_i64vec2() - 1
    }

    /// The height at a column and a row, which may lie beyond the edge.
    pub(super) fn sample_height_m(&self, sample: I64Vec2) -> f64 {
        let sample = sample.clamp(I64Vec2::ZERO, self.last_sample());
        self.heights_m[sample.y as usize * self.size.x + sample.x as usize].into()
    }

    /// The point of the surface at a column and a row, which may lie beyond the edge.
    pub(super) fn vertex(&self, sample: I64Vec2) -> DVec3 {
        (self.origin + sample.as_dvec2() * self.cell_m).extend(self.sample_height_m(sample))
    }

    /// The column and the row of the square that contains `point`, which may lie beyond the edge.
    pub(super) fn square_at(&self, point: DVec2) -> I64Vec2 {
        /// The limit that keeps sums of columns and rows from overflowing.
        const MAX_INDEX: DVec2 = DVec2::splat(1e15);
        let coordinates = (point - self.origin) / self.cell_m;
        let coordinates = coordinates.clamp(-MAX_INDEX, MAX_INDEX);
        coordinates.floor().as_i64vec2()
    }

    fn triangles_of(&self, square: I64Vec2) -> [[DVec3; 3]; 2] {
        let corners = SQUARE_CORNERS.map(|corner| self.vertex(square + corner));
        split_square(square, corners)
    }

    /// The triangle of the surface at `point`.
    pub(super) fn triangle_at(&self, point: DVec2) -> [DVec3; 3] {
        let [first, second] = self.triangles_of(self.square_at(point));
        let [_, from, to] = first.map(DVec3::truncate);
        if (to - from).perp_dot(point - from) >= 0.0 {
            first
        } else {
            second
        }
    }

    /// The Z of the unit normal of the steepest triangle.
    pub(super) fn min_normal_z(&self) -> f64 {
        let mut max_rise_squared = 0.0_f64;
        for y in 0..self.size.y as i64 {
            for x in 0..self.size.x as i64 {
                let square = I64Vec2::new(x, y);
                let heights_m = SQUARE_CORNERS.map(|corner| self.sample_height_m(square + corner));
                for [apex_m, from_m, to_m] in split_square(square, heights_m) {
                    let rises_m = DVec2::new(from_m, to_m) - apex_m;
                    max_rise_squared = max_rise_squared.max(rises_m.length_squared());
                }
            }
        }
        self.cell_m / (self.cell_m * self.cell_m + max_rise_squared).sqrt()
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
        let mut is_pinned = vec![true; nearest_discs.len()];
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

    /// Lowers the surface wherever it lies above one of `triangles`, which face up.
    pub(super) fn lower_under(&mut self, triangles: impl Iterator<Item = [DVec3; 3]>) {
        /// The work stops after this many samples. Only roads that are heaped on each other, and
        /// hundreds of metres wide, need so many.
        const MAX_VISITS: i64 = 100_000_000;
        let last = self.last_sample();
        let mut visits = 0;
        for triangle in triangles {
            let [a, b, c] = triangle.map(DVec3::truncate);
            let min = self.square_at(a.min(b).min(c)).clamp(I64Vec2::ZERO, last);
            let max = (self.square_at(a.max(b).max(c)) + 1).clamp(I64Vec2::ZERO, last);
            visits += (max - min + 1).element_product();
            if visits > MAX_VISITS {
                return;
            }
            for y in min.y..=max.y {
                for x in min.x..=max.x {
                    // A sample matters if one of the four squares around it overlaps the triangle.
                    let sample = self.vertex(I64Vec2::new(x, y));
                    let is_near = [(a, b), (b, c), (c, a)].into_iter().all(|(from, to)| {
                        let edge = to - from;
                        edge.perp_dot(sample.truncate() - from)
                            > -self.cell_m * edge.abs().element_sum()
                    });
                    if is_near {
                        let height_m = sample.z.min(plane_height_m(triangle, sample.truncate()));
                        self.heights_m[y as usize * self.size.x + x as usize] = height_m as f32;
                    }
                }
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
