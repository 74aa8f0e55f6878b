//! The colour of bare ground, and the fine noise that gives the ground and the roads a texture.

use fearless_simd::prelude::*;
use glam::Vec3;

use super::simd::{Floats, Integers, Vec3x16};
use crate::Class;

/// The distance at which the texture repeats.
pub(super) const PERIOD_M: f64 = 512.0;

/// The colour of bare ground of this class.
pub(super) fn base_colour(class: Class) -> Vec3 {
    match class {
        Class::Grass | Class::Nature => Vec3::new(0.33, 0.5, 0.22),
        Class::Sand => Vec3::new(0.8, 0.7, 0.5),
        Class::Mud => Vec3::new(0.45, 0.34, 0.22),
        Class::Water => Vec3::new(0.15, 0.35, 0.55),
        _ => Vec3::new(0.52, 0.52, 0.5),
    }
}

/// The texture at `points`, seen from `distances_m`, as factors near 1 on the brightness.
#[inline(always)]
pub(super) fn brightness<S: Simd>(points: Vec3x16<S>, distances_m: Floats<S>) -> Floats<S> {
    let fine = cell_noise(points, distances_m, 16.0, 20.0);
    let coarse = cell_noise(points, distances_m, 1.0, 120.0);
    1.0 + 0.05 * fine + 0.035 * coarse
}

/// Noise from -1 to 1 that is constant within each square cell of the ground.
///
/// The noise fades to zero at `fade_distance_m`, before the cells get smaller than a pixel.
#[inline(always)]
fn cell_noise<S: Simd>(
    points: Vec3x16<S>,
    distances_m: Floats<S>,
    cells_per_m: f32,
    fade_distance_m: f32,
) -> Floats<S> {
    // A period holds a power of two of cells, so masking wraps a cell's index.
    let index_mask = (PERIOD_M as f32 * cells_per_m) as i32 - 1;
    // Adding a period makes the coordinates positive, so that truncating rounds them down.
    let cells = (points + Vec3::splat(PERIOD_M as f32)) * Vec3::splat(cells_per_m);
    let x = cells.x.to_int::<Integers<S>>() & index_mask;
    let y = cells.y.to_int::<Integers<S>>() & index_mask;
    let hash = ((x * 0x2545_f491) ^ (y * 0x6c8e_9cf5)) * 0x5bd1_e995;
    let noise = (hash >> 16).to_float::<Floats<S>>() * (1.0 / 32768.0);
    noise * (1.0 - distances_m * fade_distance_m.recip()).max(0.0)
}
