//! Types for working on sixteen rays at a time, with the widest instructions that the processor
//! has.
//!
//! No lane depends on another, and only exactly rounded operations are used, so all processors give
//! the same results.
//!
//! Every function that works on these types must be `#[inline(always)]`, and must not use them in a
//! closure. Otherwise it is compiled for the oldest processor.

use std::ops::{Add, Mul};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};
use glam::{Vec2, Vec3};

/// The number of values in a SIMD vector.
pub(crate) const LANES: usize = 16;

/// An `f32` for each lane.
pub(crate) type Floats<S> = f32x16<S>;
/// An `i32` for each lane.
pub(crate) type Integers<S> = i32x16<S>;
/// A flag for each lane.
pub(crate) type Mask<S> = mask32x16<S>;

/// A vector or an RGB colour for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Vec3x16<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub z: Floats<S>,
}

impl<S: Simd> Vec3x16<S> {
    /// Puts `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self {
            x: Floats::splat(simd, value.x),
            y: Floats::splat(simd, value.y),
            z: Floats::splat(simd, value.z),
        }
    }

    /// Copies the lanes of `other` that are set in `mask`.
    #[inline(always)]
    pub fn set_masked(&mut self, mask: Mask<S>, other: Self) {
        self.x = mask.select(other.x, self.x);
        self.y = mask.select(other.y, self.y);
        self.z = mask.select(other.z, self.z);
    }

    /// The signed distance of each point from `origin`, along the horizontal unit vector
    /// `direction`.
    #[inline(always)]
    pub fn distance_along(self, origin: Vec2, direction: Vec2) -> Floats<S> {
        (self.x - origin.x) * direction.x + (self.y - origin.y) * direction.y
    }
}

impl<S: Simd> Add<Vec3> for Vec3x16<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Vec3) -> Self {
        Self {
            x: self.x + other.x,
            y: self.y + other.y,
            z: self.z + other.z,
        }
    }
}

impl<S: Simd> Mul<Vec3> for Vec3x16<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Vec3) -> Self {
        Self {
            x: self.x * other.x,
            y: self.y * other.y,
            z: self.z * other.z,
        }
    }
}

impl<S: Simd> Mul<Floats<S>> for Vec3x16<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factors: Floats<S>) -> Self {
        Self {
            x: self.x * factors,
            y: self.y * factors,
            z: self.z * factors,
        }
    }
}

/// An iterator over the distinct values in some lanes, each with the mask of the lanes that hold
/// it.
///
/// Neighbouring rays mostly hit the same face, so there is usually only one group.
pub(crate) struct LaneGroups<S: Simd> {
    values: Integers<S>,
    mask: Mask<S>,
    /// A bit for each lane of `mask` that has not been part of a group yet.
    remaining_bits: u64,
}

impl<S: Simd> LaneGroups<S> {
    /// Groups the lanes of `values` that are set in `mask`.
    #[inline(always)]
    pub fn new(values: Integers<S>, mask: Mask<S>) -> Self {
        Self {
            values,
            mask,
            remaining_bits: mask.to_bitmask(),
        }
    }
}

impl<S: Simd> Iterator for LaneGroups<S> {
    type Item = (i32, Mask<S>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // With no bits left, the index is 64, which is out of range and ends the iteration.
        let lane = self.remaining_bits.trailing_zeros() as usize;
        let value = *self.values.as_slice().get(lane)?;
        let group = self.values.simd_eq(value) & self.mask;
        self.remaining_bits &= !group.to_bitmask();
        Some((value, group))
    }
}

/// Puts the same opaque RGBA pixel in every lane.
#[inline(always)]
pub(crate) fn splat_pixel<S: Simd>(simd: S, [red, green, blue]: [u8; 3]) -> Integers<S> {
    Integers::splat(simd, i32::from_le_bytes([red, green, blue, 255]))
}

/// Fills the lanes with a value from each of up to sixteen `items`. If there are fewer, the last
/// item repeats.
pub(crate) fn fill_lanes<T>(items: &[T], value_of: impl Fn(&T) -> f32) -> [f32; LANES] {
    std::array::from_fn(|lane| value_of(&items[lane.min(items.len() - 1)]))
}
