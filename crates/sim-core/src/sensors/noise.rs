//! Sensor noise that is a pure function of the seed, the sensor and the sample, so that reading a
//! sensor changes nothing.

use glam::DVec3;

/// A stateless source of noise, which may be switched off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Noise(Option<u64>);

impl Noise {
    /// A source whose values are all zero.
    pub const OFF: Self = Self(None);

    /// The root source for a world with this seed.
    pub fn seeded(seed: u64) -> Self {
        Self(Some(split_mix(seed)))
    }

    /// Derives an independent source, such as for one sensor or one sample.
    pub fn substream(self, stream_id: u64) -> Self {
        Self(self.0.map(|key| split_mix(key ^ split_mix(stream_id))))
    }

    /// Three independent values with the standard deviation `deviation`. None lies beyond 2.5
    /// standard deviations.
    pub fn vector(self, deviation: f64) -> DVec3 {
        const UNIFORM_BITS: u64 = 10;
        const UNIFORM_MAX: u64 = (1 << UNIFORM_BITS) - 1;
        let Some(bits) = self.0 else {
            return DVec3::ZERO;
        };
        let uniform = |first_bit: u64| (bits >> first_bit) & UNIFORM_MAX;
        // The sum of two uniform numbers is centred, and shifted by a half so that it is never
        // zero.
        let triangular = |first_bit: u64| {
            let sum = uniform(first_bit) + uniform(first_bit + UNIFORM_BITS);
            sum as f64 - UNIFORM_MAX as f64 + 0.5
        };
        // A triangular distribution from -a to a has the standard deviation a / √6.
        let scale = deviation * 6.0_f64.sqrt() / UNIFORM_MAX as f64;
        DVec3::from([0, 20, 40].map(triangular)) * scale
    }
}

/// The SplitMix64 hash. A generator from `rand` would have to be set up for every ray, which costs
/// more than the ray.
fn split_mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
