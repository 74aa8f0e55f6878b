//! Smooth ground through known points, which stands in for terrain that is not known.

use glam::{DVec2, DVec3, I64Vec2};
use parry3d_f64::bounding_volume::Aabb;
use smallvec::SmallVec;

use super::bisection::{Lattice, NESTED_RADIUS, Request, SQUARE_CORNERS, split_square};
use crate::math::smoothstep;

/// The side of the smallest square into which the surface is cut.
const LATTICE_SPACING_M: f64 = 1.0 / 256.0;
/// Added to a squared distance, this keeps an anchor's weight finite at the anchor itself.
const SOFTENING_M2: f64 = 1e-12;

/// A surface through anchors, with mounds on top.
///
/// The anchors are interpolated by Shepard's inverse-distance weighting, which is level at each
/// anchor and never overshoots.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct SmoothSurface {
    /// The points through which the base surface is interpolated, from the lowest up.
    pub anchors: Vec<DVec3>,
    /// Local corrections, each of which brings the surface to one added anchor.
    pub mounds: Vec<Mound>,
}

/// A smooth, round hill or hollow that is added to the base surface.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Mound {
    pub centre: DVec2,
    pub radius_m: f64,
    /// The change of height at the centre.
    pub rise_m: f64,
}

impl SmoothSurface {
    pub fn new(mut anchors: Vec<DVec3>) -> Self {
        anchors.sort_by(|a, b| a.z.total_cmp(&b.z));
        Self {
            anchors,
            mounds: Vec::new(),
        }
    }

    /// Whether the surface has the same height everywhere.
    pub fn is_level(&self) -> bool {
        self.mounds.is_empty() && self.anchors.len() <= 1
    }

    pub fn height_m(&self, point: DVec2) -> f64 {
        self.height_and_gradient(point).0
    }

    /// The height at `point`, and its rise for each metre along X and along Y.
    #[inline(always)]
    pub fn height_and_gradient(&self, point: DVec2) -> (f64, DVec2) {
        let (mut height_m, mut gradient) = self.base_height_and_gradient(point);
        for mound in &self.mounds {
            let offset = point - mound.centre;
            let radius_squared = mound.radius_m * mound.radius_m;
            if offset.length_squared() < radius_squared {
                let inwards = 1.0 - offset.length() / mound.radius_m;
                height_m += mound.rise_m * smoothstep(inwards);
                gradient -= offset * (6.0 * mound.rise_m * inwards / radius_squared);
            }
        }
        (height_m, gradient)
    }

    #[inline(always)]
    fn base_height_and_gradient(&self, point: DVec2) -> (f64, DVec2) {
        match self.anchors.as_slice() {
            [] => (0.0, DVec2::ZERO),
            [only] => (only.z, DVec2::ZERO),
            anchors => {
                let mut weighted_sum = 0.0;
                let mut total_weight = 0.0;
                let mut sum_gradient = DVec2::ZERO;
                let mut weight_gradient = DVec2::ZERO;
                for anchor in anchors {
                    let offset = point - anchor.truncate();
                    let weight = 1.0 / (offset.length_squared() + SOFTENING_M2);
                    let gradient = offset * (-2.0 * weight * weight);
                    weighted_sum += weight * anchor.z;
                    total_weight += weight;
                    sum_gradient += gradient * anchor.z;
                    weight_gradient += gradient;
                }
                let height_m = weighted_sum / total_weight;
                let gradient = (sum_gradient - weight_gradient * height_m) / total_weight;
                (height_m, gradient)
            }
        }
    }

    /// An upper bound on the second derivative of the height, in any direction and anywhere within
    /// `radius_m` of `centre`. The bound for a disc is at least that for any disc inside it.
    fn max_curvature(&self, centre: DVec2, radius_m: f64) -> f64 {
        /// An anchor at the distance d bends the surface by at most this many times h / d², where h
        /// is its height above or below the rest. A numerical search over layouts of up to 30
        /// anchors gave at most 3.24.
        const ANCHOR_BENDING: f64 = 3.3;
        if self.is_level() {
            return 0.0;
        }
        let weight = |anchor: &DVec3| {
            let distance_m = (centre.distance(anchor.truncate()) - radius_m).max(0.0);
            1.0 / (distance_m * distance_m + 1e-6)
        };
        // Heights may be counted from any level. The weighted median gives the least sum, in which
        // each gap between two heights counts with the weight on its lighter side.
        let weights: SmallVec<[f64; 16]> = self.anchors.iter().map(weight).collect();
        let total_weight: f64 = weights.iter().sum();
        let mut weight_below = 0.0;
        let mut curvature = 0.0;
        for (pair, weight) in self.anchors.windows(2).zip(&weights) {
            weight_below += weight;
            let lighter_side = weight_below.min(total_weight - weight_below);
            curvature += ANCHOR_BENDING * (pair[1].z - pair[0].z) * lighter_side;
        }

        for mound in &self.mounds {
            if centre.distance_squared(mound.centre) < (radius_m + mound.radius_m).powi(2) {
                curvature += 6.0 * mound.rise_m.abs() / (mound.radius_m * mound.radius_m);
            }
        }
        curvature
    }

    /// An upper bound on the height between the surface's lowest and highest points.
    fn max_relief_m(&self) -> f64 {
        let mounds_m: f64 = self.mounds.iter().map(|mound| mound.rise_m.abs()).sum();
        match self.anchors.as_slice() {
            [lowest, .., highest] => mounds_m + highest.z - lowest.z,
            _ => mounds_m,
        }
    }

    /// Covers at least the ground within `radius_m` of the request's centre.
    pub fn triangulate(&self, radius_m: f64, request: &mut Request) {
        let side = ((2.0 * radius_m / LATTICE_SPACING_M) as u64 + 1).next_power_of_two() as i64;
        let side_m = side as f64 * LATTICE_SPACING_M;
        let [min, max] = [-radius_m, radius_m]
            .map(|offset_m| ((request.centre + offset_m) / side_m).floor().as_i64vec2());
        for y in min.y..=max.y {
            for x in min.x..=max.x {
                request.cover_square(self, I64Vec2::new(x, y), side);
            }
        }
    }

    /// Visits triangles that follow the surface over and under `bounds`. There are none if the
    /// surface stays below `bounds`, or if its slope stays under `min_slope`.
    pub fn for_each_triangle_in(
        &self,
        bounds: &Aabb,
        min_slope: f64,
        mut visit: impl FnMut([DVec3; 3]),
    ) {
        /// The greatest height between the triangles and the surface.
        const TOLERANCE_M: f64 = 0.005;
        /// The triangles reach this far beyond the bounds, so that a body meets no outer edge.
        const MARGIN_M: f64 = 0.5;
        const MAX_SQUARES_PER_SIDE: f64 = 16.0;

        let centre = bounds.center().truncate();
        let half_size_m = bounds.half_extents().truncate();
        let radius_m = half_size_m.length();
        let (height_m, gradient) = self.height_and_gradient(centre);
        let curvature = self.max_curvature(centre, radius_m);
        let max_rise_m = gradient.abs().dot(half_size_m) + curvature * radius_m * radius_m / 2.0;
        let max_slope = gradient.length() + curvature * radius_m;
        if height_m + max_rise_m < bounds.mins.z || max_slope < min_slope {
            return;
        }

        let half_size_m = half_size_m + MARGIN_M;
        let count = (half_size_m.length() * (curvature / (2.0 * TOLERANCE_M)).sqrt())
            .ceil()
            .clamp(1.0, MAX_SQUARES_PER_SIDE);
        let vertex = |corner: I64Vec2| {
            let point = centre + half_size_m * (corner.as_dvec2() * 2.0 / count - 1.0);
            point.extend(self.height_m(point))
        };
        for y in 0..count as i64 {
            for x in 0..count as i64 {
                let square = I64Vec2::new(x, y);
                let corners = SQUARE_CORNERS.map(|corner| vertex(square + corner));
                for triangle in split_square(square, corners) {
                    visit(triangle);
                }
            }
        }
    }
}

impl Lattice for SmoothSurface {
    fn vertex(&self, point: I64Vec2) -> DVec3 {
        let point = point.as_dvec2() * LATTICE_SPACING_M;
        point.extend(self.height_m(point))
    }

    fn error_m(&self, middle: I64Vec2, edge_length_m: f64) -> f64 {
        let middle = middle.as_dvec2() * LATTICE_SPACING_M;
        let curvature = self.max_curvature(middle, NESTED_RADIUS * edge_length_m);
        (curvature * edge_length_m * edge_length_m / 8.0).min(self.max_relief_m())
    }

    fn overlaps(&self, _: I64Vec2, _: I64Vec2) -> bool {
        true
    }
}
