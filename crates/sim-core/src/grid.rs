//! A spatial hash that finds the vehicles near a position. The hash is built anew in every step,
//! for which a tree would cost too much.

use glam::{DVec2, I64Vec2};

/// Up to this many positions, looking at all of them is faster than building the grid.
const MAX_UNINDEXED: usize = 12;

/// The indexes of a list of positions, sorted into square cells. The grid wraps around, so cells
/// that are far apart share a bucket.
pub(crate) struct SpatialGrid {
    cells_per_m: f64,
    /// The number of buckets along each axis, which is a power of two.
    buckets_per_side: usize,
    /// The offset in `indexes` at which each bucket begins, followed by the end of the last bucket.
    bucket_starts: Vec<u32>,
    /// The indexes of the positions, grouped by bucket.
    indexes: Vec<u32>,
    /// The number of positions.
    count: usize,
}

impl SpatialGrid {
    /// Sorts `positions` into cells whose sides are `cell_size_m` long.
    pub fn new(positions: impl ExactSizeIterator<Item = DVec2>, cell_size_m: f64) -> Self {
        let count = positions.len();
        let mut grid = Self {
            cells_per_m: cell_size_m.recip(),
            buckets_per_side: (4 * count).isqrt().next_power_of_two(),
            bucket_starts: Vec::new(),
            indexes: Vec::new(),
            count,
        };
        if count <= MAX_UNINDEXED {
            return grid;
        }

        // A counting sort: count each bucket's entries, and sum the counts up to the buckets' ends.
        let buckets: Vec<_> = positions
            .map(|position| grid.bucket(grid.cell(position)))
            .collect();
        grid.bucket_starts = vec![0; grid.buckets_per_side * grid.buckets_per_side + 1];
        for &bucket in &buckets {
            grid.bucket_starts[bucket] += 1;
        }
        let mut end = 0;
        for start in &mut grid.bucket_starts {
            end += *start;
            *start = end;
        }

        // Filling each bucket from its end leaves its offset at its start.
        grid.indexes = vec![0; count];
        for (index, bucket) in buckets.into_iter().enumerate() {
            grid.bucket_starts[bucket] -= 1;
            grid.indexes[grid.bucket_starts[bucket] as usize] = index as u32;
        }
        grid
    }

    /// Fills `found` with the indexes of all positions within `radius_m` of `centre`, and perhaps
    /// of others. The indexes are sorted and distinct.
    pub fn find_candidates(&self, centre: DVec2, radius_m: f64, found: &mut Vec<usize>) {
        found.clear();
        if self.count <= MAX_UNINDEXED || !radius_m.is_finite() {
            found.extend(0..self.count);
            return;
        }

        // A range wider than the grid would visit buckets twice.
        let min = self.cell(centre - radius_m);
        let max = self
            .cell(centre + radius_m)
            .min(min + (self.buckets_per_side as i64 - 1));
        for y in min.y..max.y + 1 {
            for x in min.x..max.x + 1 {
                let bucket = self.bucket(I64Vec2::new(x, y));
                let start = self.bucket_starts[bucket] as usize;
                let end = self.bucket_starts[bucket + 1] as usize;
                found.extend(self.indexes[start..end].iter().map(|index| *index as usize));
            }
        }
        found.sort_unstable();
    }

    /// The coordinates of the cell that contains `position`.
    fn cell(&self, position: DVec2) -> I64Vec2 {
        /// An offset that keeps the coordinates positive, so that truncating rounds down.
        const ORIGIN_CELL: f64 = (1_u64 << 30) as f64;
        (position * self.cells_per_m + ORIGIN_CELL)
            .as_uvec2()
            .as_i64vec2()
    }

    /// The index of the bucket that holds a cell.
    fn bucket(&self, cell: I64Vec2) -> usize {
        let mask = self.buckets_per_side - 1;
        (cell.y as usize & mask) * self.buckets_per_side + (cell.x as usize & mask)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn position() -> impl Strategy<Value = DVec2> {
        (-900.0..900.0, -900.0..900.0).prop_map(DVec2::from)
    }

    /// Searches a new grid around the first of its positions.
    fn search(positions: &[DVec2], cell_size_m: f64, radius_m: f64) -> Vec<usize> {
        let mut found = Vec::new();
        SpatialGrid::new(positions.iter().copied(), cell_size_m).find_candidates(
            positions[0],
            radius_m,
            &mut found,
        );
        found
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_search_finds_each_near_position_once_and_in_order(
            positions in prop::collection::vec(position(), 1..300),
            cell_size_m in 1.0..200.0,
            radius_m in prop_oneof![0.0..400.0, Just(1e15), Just(f64::INFINITY)],
        ) {
            let found = search(&positions, cell_size_m, radius_m);
            let is_near = |index: &usize| positions[*index].distance(positions[0]) <= radius_m;
            let found_near: Vec<_> = found.into_iter().filter(is_near).collect();
            let expected: Vec<_> = (0..positions.len()).filter(is_near).collect();
            prop_assert_eq!(found_near, expected);
        }
    }
}
