//! Small helpers. Anything transcendental goes through `libm`, so that every platform gives the same bits.

/// Radians per second in one revolution per minute.
pub const RAD_PER_S_PER_RPM: f64 = std::f64::consts::TAU / 60.0;

/// Moves `value` towards `target` by at most `step`.
pub fn approach(value: f64, target: f64, step: f64) -> f64 {
    if (target - value).abs() <= step { target } else { value + step.copysign(target - value) }
}

/// The share of the gap that a first-order lag closes in `dt_s`. It is stable for any step.
pub fn lag_share(time_constant_s: f64, dt_s: f64) -> f64 {
    (dt_s / (time_constant_s + 0.5 * dt_s)).min(1.0)
}

/// Closes `share` of the gap to `target`, and the last bit at once, so that a settled value is exact.
pub fn blend(value: f64, target: f64, share: f64) -> f64 {
    if (target - value).abs() < 1e-9 { target } else { value + (target - value) * share }
}

/// Follows `value` while it is small, and levels off at `limit`.
pub fn saturate(value: f64, limit: f64) -> f64 {
    if limit <= 0.0 {
        return 0.0;
    }
    let squared = (value / limit) * (value / limit);
    value / (1.0 + squared * squared).sqrt().sqrt()
}
