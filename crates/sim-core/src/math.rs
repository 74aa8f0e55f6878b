//! Small helpers. Anything transcendental goes through `libm`, so that every platform gives the
//! same bits.

use glam::{DVec2, DVec3};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Radians per second in one revolution per minute.
pub const RAD_PER_S_PER_RPM: f64 = std::f64::consts::TAU / 60.0;

/// Moves `value` towards `target` by at most `step`.
pub fn approach(value: f64, target: f64, step: f64) -> f64 {
    if (target - value).abs() <= step {
        target
    } else {
        value + step.copysign(target - value)
    }
}

/// The share of the gap that a first-order lag closes in `dt_s`. It is stable for any step.
pub fn lag_share(time_constant_s: f64, dt_s: f64) -> f64 {
    (dt_s / (time_constant_s + 0.5 * dt_s)).min(1.0)
}

/// Closes `share` of the gap to `target`, and the last bit at once, so that a settled value is
/// exact.
pub fn blend(value: f64, target: f64, share: f64) -> f64 {
    if (target - value).abs() < 1e-9 {
        target
    } else {
        value + (target - value) * share
    }
}

/// Moves `value` towards `target` as the game's smoothing filters do (`common/filters.lua`).
pub fn smooth(value: f64, target: f64, rate_per_s: f64, dt_s: f64) -> f64 {
    value + (target - value) * rate_per_s * dt_s / (1.0 + rate_per_s * dt_s)
}

/// Follows `value` while it is small, and levels off at `limit`.
pub fn saturate(value: f64, limit: f64) -> f64 {
    if limit <= 0.0 {
        return 0.0;
    }
    let squared = (value / limit) * (value / limit);
    value / (1.0 + squared * squared).sqrt().sqrt()
}

/// Rises from 0 to 1 as `share` does, and is level at both ends and beyond.
pub fn smoothstep(share: f64) -> f64 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// The unit vector at that angle from X.
pub fn direction(angle_rad: f64) -> DVec2 {
    let (sin, cos) = libm::sincos(angle_rad);
    DVec2::new(cos, sin)
}

/// The point at `share` of a Hermite curve. Its tangents are as long as its chord, so it never
/// loops.
pub fn curve([from, to]: [DVec2; 2], [start, end]: [DVec2; 2], share: f64) -> DVec2 {
    let bulge = (start * (1.0 - share) - end * share) * from.distance(to);
    from + (to - from) * smoothstep(share) + bulge * (share * (1.0 - share))
}

/// Where the foot of `point` lies on the line through two others: 0 at `from`, and 1 at `to`.
pub fn share_along(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    (point - from).dot(to - from) / (from.distance_squared(to) + 1e-30)
}

/// The same as [`share_along`], seen from above.
pub fn flat_share_along(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    (point - from).dot(to - from) / (from.distance_squared(to) + 1e-30)
}

/// Where two lines come closest, as a share along each. Parallel lines do so at the start of the
/// first.
pub fn closest_shares(one: [DVec3; 2], other: [DVec3; 2]) -> [f64; 2] {
    let (first, second, apart) = (one[1] - one[0], other[1] - other[0], other[0] - one[0]);
    let normal = first.cross(second);
    if normal.length_squared() < 1e-20 {
        return [0.0, share_along(one[0], other[0], other[1])];
    }
    [second, first].map(|line| apart.cross(line).dot(normal) / normal.length_squared())
}

/// Random numbers that depend on nothing but the seed and on what they are for.
pub fn dice(seed: u64, purpose: u64) -> impl Rng {
    let mut dice = ChaCha8Rng::seed_from_u64(seed);
    dice.set_stream(purpose);
    dice
}

/// A number for [`dice`] that follows from a name alone.
pub fn name_key(name: &str) -> u64 {
    name.bytes().fold(0, |key, byte| {
        key.wrapping_mul(257).wrapping_add(byte.into())
    })
}
