//! Small numerical helpers.
//!
//! Transcendental functions go through `libm`, so that every platform gives the same bits.

use glam::{DVec2, DVec3};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The default acceleration of gravity along Z.
pub const DEFAULT_GRAVITY_MPS2: f64 = -9.807;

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

/// The fraction of the gap to its input that a first-order lag closes in `dt_s`.
///
/// The result never exceeds 1, so the lag is stable for any step.
pub fn lag_fraction(time_constant_s: f64, dt_s: f64) -> f64 {
    (dt_s / (time_constant_s + 0.5 * dt_s)).min(1.0)
}

/// Moves `value` by `fraction` of the gap to `target`.
///
/// A tiny gap is closed at once, so that a settled value equals its target exactly.
pub fn blend(value: f64, target: f64, fraction: f64) -> f64 {
    if (target - value).abs() < 1e-9 {
        target
    } else {
        value + (target - value) * fraction
    }
}

/// Moves `value` towards `target` as the game's smoothing filters do (`common/filters.lua`).
pub fn smooth(value: f64, target: f64, rate_per_s: f64, dt_s: f64) -> f64 {
    value + (target - value) * rate_per_s * dt_s / (1.0 + rate_per_s * dt_s)
}

/// A soft clamp: the result follows `value` while that is small, and levels off at ±`limit`.
pub fn saturate(value: f64, limit: f64) -> f64 {
    if limit <= 0.0 {
        return 0.0;
    }
    let squared = (value / limit) * (value / limit);
    value / (1.0 + squared * squared).sqrt().sqrt()
}

/// Rises from 0 to 1 as `fraction` does, and is level at both ends and beyond.
pub fn smoothstep(fraction: f64) -> f64 {
    let fraction = fraction.clamp(0.0, 1.0);
    fraction * fraction * (3.0 - 2.0 * fraction)
}

/// The unit vector at `angle_rad` anticlockwise from +X.
pub fn direction(angle_rad: f64) -> DVec2 {
    let (sin, cos) = libm::sincos(angle_rad);
    DVec2::new(cos, sin)
}

/// The point at `fraction` of a Hermite curve, given its two ends and their unit tangents.
///
/// The tangents are scaled to the length of the chord, so the curve never loops.
pub fn hermite_point(
    [from, to]: [DVec2; 2],
    [start_tangent, end_tangent]: [DVec2; 2],
    fraction: f64,
) -> DVec2 {
    let bulge = (start_tangent * (1.0 - fraction) - end_tangent * fraction) * from.distance(to);
    from + (to - from) * smoothstep(fraction) + bulge * (fraction * (1.0 - fraction))
}

/// Projects `point` onto the line through two other points. The result is 0 at `from` and 1 at
/// `to`, and is not clamped.
pub fn fraction_along(point: DVec3, from: DVec3, to: DVec3) -> f64 {
    (point - from).dot(to - from) / (from.distance_squared(to) + 1e-30)
}

/// The two-dimensional form of [`fraction_along`].
pub fn fraction_along_2d(point: DVec2, from: DVec2, to: DVec2) -> f64 {
    (point - from).dot(to - from) / (from.distance_squared(to) + 1e-30)
}

/// Finds where two lines come closest, as a fraction along each.
///
/// Parallel lines are taken to come closest at the start of the first.
pub fn closest_fractions(first: [DVec3; 2], second: [DVec3; 2]) -> [f64; 2] {
    let first_direction = first[1] - first[0];
    let second_direction = second[1] - second[0];
    let offset = second[0] - first[0];
    let normal = first_direction.cross(second_direction);
    if normal.length_squared() < 1e-20 {
        return [0.0, fraction_along(first[0], second[0], second[1])];
    }
    [second_direction, first_direction]
        .map(|direction| offset.cross(direction).dot(normal) / normal.length_squared())
}

/// Creates a random number generator that depends only on `seed` and `stream_id`.
///
/// Each use of randomness has a stream of its own, so that one use does not disturb another.
pub fn derive_rng(seed: u64, stream_id: u64) -> impl Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream_id);
    rng
}

/// Hashes a name to a stream id for [`derive_rng`].
pub fn stream_id_from_name(name: &str) -> u64 {
    name.bytes().fold(0, |hash, byte| {
        hash.wrapping_mul(257).wrapping_add(byte.into())
    })
}
