//! Finds the vehicles near a place. It is built anew in every step, for which a tree would cost too
//! much.

use glam::{DVec2, I64Vec2};

/// So few are found faster by looking at all.
const FEW: usize = 12;

/// Places, by their indexes, sorted into square cells. Cells that are far apart share a slot.
pub(crate) struct Grid {
    per_m: f64,
    /// How many slots there are along a side; a power of two.
    side: usize,
    /// Where in `indexes` each slot begins, and where the last ends.
    starts: Vec<u32>,
    indexes: Vec<u32>,
    count: usize,
}

impl Grid {
    pub fn new(places: impl ExactSizeIterator<Item = DVec2>, cell_m: f64) -> Self {
        let (count, starts, indexes) = (places.len(), Vec::new(), Vec::new());
        let mut grid = Self {
            per_m: cell_m.recip(),
            side: (4 * count).isqrt().next_power_of_two(),
            starts,
            indexes,
            count,
        };
        if count > FEW {
            let slots: Vec<_> = places.map(|place| grid.slot(grid.cell(place))).collect();
            (grid.starts, grid.indexes) = (vec![0; grid.side * grid.side + 1], vec![0; count]);
            slots.iter().for_each(|slot| grid.starts[*slot] += 1);
            let mut end = 0;
            for start in &mut grid.starts {
                end += *start;
                *start = end;
            }
            for (index, slot) in slots.into_iter().enumerate() {
                grid.starts[slot] -= 1;
                grid.indexes[grid.starts[slot] as usize] = index as u32;
            }
        }
        grid
    }

    /// Fills `found` with at least all that lie within `reach_m`, each once and in order.
    pub fn find(&self, place: DVec2, reach_m: f64, found: &mut Vec<usize>) {
        found.clear();
        let (least, most) = (self.cell(place - reach_m), self.cell(place + reach_m));
        if self.count <= FEW || !reach_m.is_finite() {
            return found.extend(0..self.count);
        }
        let most = most.min(least + (self.side as i64 - 1));
        for y in least.y..most.y + 1 {
            for x in least.x..most.x + 1 {
                let slot = self.slot(I64Vec2::new(x, y));
                let indexes =
                    &self.indexes[self.starts[slot] as usize..self.starts[slot + 1] as usize];
                found.extend(indexes.iter().map(|index| *index as usize));
            }
        }
        found.sort_unstable();
    }

    fn cell(&self, place: DVec2) -> I64Vec2 {
        /// Keeps cells positive, where truncating is rounding down.
        const MIDDLE: f64 = (1_u64 << 30) as f64;
        (place * self.per_m + MIDDLE).as_uvec2().as_i64vec2()
    }

    fn slot(&self, cell: I64Vec2) -> usize {
        (cell.y as usize & (self.side - 1)) * self.side + (cell.x as usize & (self.side - 1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_finds_all_that_are_near_once_and_in_order(
            places in prop::collection::vec((-900.0..900.0, -900.0..900.0).prop_map(DVec2::from), 1..300),
            cell_m in 1.0..200.0,
            reach_m in prop_oneof![0.0..400.0, Just(1e15), Just(f64::INFINITY)],
        ) {
            let mut found = Vec::new();
            Grid::new(places.iter().copied(), cell_m).find(places[0], reach_m, &mut found);
            let is_near = |index: &usize| places[*index].distance(places[0]) <= reach_m;
            found.retain(is_near);
            prop_assert_eq!(found, (0..places.len()).filter(is_near).collect::<Vec<_>>());
        }
    }
}
