//! Sixteen rays at a time, with the widest instructions that the processor has.
//!
//! No lane depends on another, and only exactly rounded operations are used, so all processors give
//! the same results. Whatever works on lanes is `#[inline(always)]` and has no closures, or it
//! would be built for the oldest processor.

use std::ops::{Add, Mul};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};
use glam::{Vec2, Vec3};

pub(crate) const LANES: usize = 16;

pub(crate) type Floats<S> = f32x16<S>;
pub(crate) type Integers<S> = i32x16<S>;
pub(crate) type Mask<S> = mask32x16<S>;

/// A vector or a colour for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Triple<S: Simd>(pub Floats<S>, pub Floats<S>, pub Floats<S>);

impl<S: Simd> Triple<S> {
    #[inline(always)]
    pub fn splat(simd: S, Vec3 { x, y, z }: Vec3) -> Self {
        Self(
            Floats::splat(simd, x),
            Floats::splat(simd, y),
            Floats::splat(simd, z),
        )
    }

    /// Takes `other` in the lanes of `mask`.
    #[inline(always)]
    pub fn replace(&mut self, mask: Mask<S>, other: Self) {
        *self = Self(
            mask.select(other.0, self.0),
            mask.select(other.1, self.1),
            mask.select(other.2, self.2),
        );
    }

    /// How far each lies from `origin` in a level direction.
    #[inline(always)]
    pub fn along(self, origin: Vec2, direction: Vec2) -> Floats<S> {
        (self.0 - origin.x) * direction.x + (self.1 - origin.y) * direction.y
    }
}

impl<S: Simd> Add<Vec3> for Triple<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Vec3) -> Self {
        Self(self.0 + other.x, self.1 + other.y, self.2 + other.z)
    }
}

impl<S: Simd> Mul<Vec3> for Triple<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Vec3) -> Self {
        Self(self.0 * other.x, self.1 * other.y, self.2 * other.z)
    }
}

impl<S: Simd> Mul<Floats<S>> for Triple<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factors: Floats<S>) -> Self {
        Self(self.0 * factors, self.1 * factors, self.2 * factors)
    }
}

/// Each distinct value in some lanes, with the lanes that have it. Mostly there is one.
pub(crate) struct Groups<S: Simd> {
    values: Integers<S>,
    mask: Mask<S>,
    left: u64,
}

impl<S: Simd> Groups<S> {
    #[inline(always)]
    pub fn new(values: Integers<S>, mask: Mask<S>) -> Self {
        Self {
            values,
            mask,
            left: mask.to_bitmask(),
        }
    }
}

impl<S: Simd> Iterator for Groups<S> {
    type Item = (i32, Mask<S>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let value = *self
            .values
            .as_slice()
            .get(self.left.trailing_zeros() as usize)?;
        let alike = self.values.simd_eq(value) & self.mask;
        self.left &= !alike.to_bitmask();
        Some((value, alike))
    }
}

/// An opaque pixel in every lane.
#[inline(always)]
pub(crate) fn pixels<S: Simd>(simd: S, [red, green, blue]: [u8; 3]) -> Integers<S> {
    Integers::splat(simd, i32::from_le_bytes([red, green, blue, 255]))
}

/// Something of each of up to sixteen items. The last stands for any that lack.
pub(crate) fn spread<T>(items: &[T], part: impl Fn(&T) -> f32) -> [f32; LANES] {
    std::array::from_fn(|lane| part(&items[lane.min(items.len() - 1)]))
}
