//! A learned model of the car's response to the throttle.

/// The car's acceleration as a linear function of the throttle, fitted by least squares over the
/// last few seconds.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ThrottleModel {
    /// The acceleration that full throttle adds, which is the slope of the line.
    gain_mps2: f64,
    /// The acceleration with the throttle closed, which is the intercept of the line.
    pub coasting_mps2: f64,
    sums: RegressionSums,
}

/// The bounds within which a [`ThrottleModel`] keeps its line.
#[derive(Debug, Clone, Copy)]
pub(super) struct ModelLimits {
    pub max_gain_mps2: f64,
    pub min_coasting_mps2: f64,
    pub max_coasting_mps2: f64,
}

impl ModelLimits {
    fn clamp_gain(self, gain_mps2: f64) -> f64 {
        const MIN_GAIN_MPS2: f64 = 0.05;
        gain_mps2.max(MIN_GAIN_MPS2).min(self.max_gain_mps2)
    }

    pub fn clamp_coasting(self, coasting_mps2: f64) -> f64 {
        coasting_mps2
            .min(self.max_coasting_mps2)
            .max(self.min_coasting_mps2)
    }
}

/// The exponentially fading sums of a linear regression, where x is the throttle and y the
/// acceleration.
#[derive(Debug, Clone, Copy, PartialEq)]
struct RegressionSums {
    count: f64,
    x: f64,
    xx: f64,
    y: f64,
    xy: f64,
}

impl RegressionSums {
    /// Multiplies the sums by `retention`, and adds a sample.
    fn fade_and_add(&mut self, retention: f64, x: f64, y: f64) {
        self.count = self.count * retention + 1.0;
        self.x = self.x * retention + x;
        self.xx = self.xx * retention + x * x;
        self.y = self.y * retention + y;
        self.xy = self.xy * retention + x * y;
    }

    /// Whether x has varied too little to tell the slope.
    fn is_ill_conditioned(&self) -> bool {
        let Self { count, x, xx, .. } = *self;
        (xx * count - x * x).powi(2) < 1e-6 * (xx * xx + x * x) * (x * x + count * count)
    }
}

impl Default for ThrottleModel {
    fn default() -> Self {
        Self {
            gain_mps2: 0.3,
            coasting_mps2: -0.1,
            sums: RegressionSums {
                count: 0.0,
                x: 0.0,
                xx: 0.001,
                y: 0.0,
                xy: 0.0,
            },
        }
    }
}

impl ThrottleModel {
    /// The throttle that gives an acceleration. The result may lie outside the pedal's range.
    pub fn throttle_for(&self, acceleration_mps2: f64) -> f64 {
        (acceleration_mps2 - self.coasting_mps2) / self.gain_mps2
    }

    /// Adds one frame's sample, and fits the line anew.
    pub fn learn(&mut self, throttle: f64, acceleration_mps2: f64, limits: ModelLimits, dt_s: f64) {
        const WINDOW_S: f64 = 3.0;
        // Under a steady throttle the samples say nothing of the slope, so the old ones are kept.
        let retention = if self.sums.is_ill_conditioned() {
            0.99998
        } else {
            1.0 - 2.0 * dt_s / (WINDOW_S + dt_s)
        };
        self.sums
            .fade_and_add(retention, throttle, acceleration_mps2);

        let RegressionSums {
            count,
            x,
            xx,
            y,
            xy,
        } = self.sums;
        let determinant = (xx * count - x * x).max(1e-300);
        let slope = limits.clamp_gain((count * xy - x * y) / determinant);
        let intercept = limits.clamp_coasting((xx * y - x * xy) / determinant);
        // Each parameter is fitted again with the other held fixed, since a limit may have moved
        // the other.
        self.gain_mps2 = limits.clamp_gain((xy - intercept * x) / xx.max(1e-300));
        self.coasting_mps2 = limits.clamp_coasting((y - slope * x) / count);
    }
}
