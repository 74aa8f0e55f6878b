//! Noise that is a function of the seed, the sensor and the sample, so that reading a sensor
//! changes nothing.

use glam::DVec3;

/// A source of noise, or of none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Noise(Option<u64>);

impl Noise {
    /// Always zero.
    pub const OFF: Self = Self(None);

    /// The source for a whole world.
    pub fn seeded(seed: u64) -> Self {
        Self(Some(mix(seed)))
    }

    /// The source for one of its parts, such as a sensor or a sample.
    pub fn part(self, number: u64) -> Self {
        Self(self.0.map(|key| mix(key ^ mix(number))))
    }

    /// Three independent values with that standard deviation, none beyond 2.5 times as much.
    pub(crate) fn vector(self, deviation: f64) -> DVec3 {
        const HALF_BITS: u64 = 10;
        const MOST: u64 = (1 << HALF_BITS) - 1;
        let Some(bits) = self.0 else {
            return DVec3::ZERO;
        };
        // The sum of two uniform numbers, shifted so that it is never zero.
        let value = |at: u64| {
            ((bits >> at & MOST) + (bits >> (at + HALF_BITS) & MOST)) as f64 - MOST as f64 + 0.5
        };
        DVec3::from([0, 20, 40].map(value)) * (deviation * 6.0_f64.sqrt() / MOST as f64)
    }
}

/// SplitMix64. A generator from `rand` would have to be set up for every ray, which costs more than
/// the ray.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
