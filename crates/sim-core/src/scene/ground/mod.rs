//! The ground: flat, a smooth surface through known points, or a heightmap.

mod bisection;
mod heightmap;
mod smooth;
mod terrain;

use std::sync::Arc;

use glam::{DVec2, DVec3};
use parry3d_f64::bounding_volume::Aabb;

use bisection::Request;
pub use heightmap::Heightmap;
use smooth::{Mound, SmoothSurface};
use terrain::Terrain;

use super::MIN_DRIVABLE_NORMAL_Z;
use super::ray::triangle_normal;
use crate::roads::{Road, RoadSurface, Stretch};

/// A point nearer than this to an anchor or a vehicle adds no anchor.
const MIN_ANCHOR_SPACING_M: f64 = 50.0;
/// An added anchor leaves the ground within this distance of a vehicle as it is.
const VEHICLE_CLEARANCE_M: f64 = 20.0;
/// The maximum number of added anchors. Every height query visits all of them.
const MAX_ADDED_ANCHORS: usize = 4096;

/// The ground of a level.
///
/// Where the real terrain is not known, the ground is a smooth surface through *anchors*: points
/// that are known to lie on it, such as the positions at which vehicles were placed.
#[derive(Debug, Clone, PartialEq)]
pub struct Ground {
    smooth: SmoothSurface,
    accepts_anchors: bool,
    /// The terrain that is used in place of the smooth surface, if there is one.
    terrain: Option<Arc<Terrain>>,
}

impl Ground {
    /// Level ground that never changes.
    pub fn flat(height_m: f64) -> Self {
        Self {
            accepts_anchors: false,
            ..Self::from_anchors(vec![DVec3::Z * height_m])
        }
    }

    /// Smooth ground through `anchors`, to which more anchors may be added.
    pub fn from_anchors(anchors: Vec<DVec3>) -> Self {
        Self {
            smooth: SmoothSurface::new(anchors),
            accepts_anchors: true,
            terrain: None,
        }
    }

    /// Ground that follows a heightmap, and never changes.
    pub fn from_heightmap(heightmap: Heightmap) -> Self {
        Self {
            terrain: Some(Arc::new(Terrain::new(heightmap))),
            ..Self::flat(0.0)
        }
    }

    /// Ground from a heightmap that is reshaped to carry `roads`.
    ///
    /// The ground has the height of a road up to `margin_m` beside it, and returns to the
    /// heightmap's own height over a further `fade_m`.
    pub fn fitted_to_roads(
        mut heightmap: Heightmap,
        roads: &[Road],
        margin_m: f64,
        fade_m: f64,
    ) -> Self {
        /// A banked section sets the ground's height at this many points across it.
        const BANKED_POINTS: u32 = 7;
        // Each disc is a centre and the radius within which the ground takes the centre's height.
        let mut discs = Vec::new();
        for road in roads {
            for (index, section) in road.sections.iter().enumerate() {
                let edge = road.edge_at(index);
                let is_level = (edge.left.z - edge.right.z).abs() < 0.01;
                if is_level {
                    discs.push((edge.middle, section.width_m / 2.0 + margin_m));
                    continue;
                }
                for point in 0..BANKED_POINTS {
                    let fraction = f64::from(point) / f64::from(BANKED_POINTS - 1);
                    let centre = edge.left.lerp(edge.right, fraction);
                    discs.push((centre, section.width_m / 4.0 + margin_m));
                }
            }
        }
        heightmap.flatten_discs(&discs, fade_m);
        // Wheels roll on a road's own surface, so the ground must not hide that from sensors.
        let stretches = roads.iter().flat_map(Road::stretches);
        let triangles = stretches.flat_map(Stretch::triangles);
        heightmap.lower_under(
            triangles.filter(|triangle| triangle_normal(*triangle).z >= MIN_DRIVABLE_NORMAL_Z),
        );
        Self::from_heightmap(heightmap)
    }

    /// Ground that is known only from the heights of the surveyed roads among `roads`.
    pub fn from_road_heights(roads: &[Road]) -> Self {
        /// How far the heightmap extends beyond the outermost roads.
        const BORDER_M: f64 = 20.0;
        let surveyed: Vec<_> = roads
            .iter()
            .filter(|road| road.surface == RoadSurface::Surveyed)
            .cloned()
            .collect();
        let points = surveyed
            .iter()
            .flat_map(|road| &road.sections)
            .map(|section| section.middle);
        let min = points.clone().reduce(DVec2::min).unwrap_or_default();
        let max = points.reduce(DVec2::max).unwrap_or_default();
        let heightmap = Heightmap::sampled([min - BORDER_M, max + BORDER_M], |_| 0.0);
        // With an endless fade, every sample takes the height of the nearest road.
        Self::fitted_to_roads(heightmap, &surveyed, 0.0, f64::INFINITY)
    }

    /// The height of the ground at `point`.
    pub fn height_m(&self, point: DVec2) -> f64 {
        match &self.terrain {
            Some(terrain) => terrain.heightmap.height_m(point),
            None => self.smooth.height_m(point),
        }
    }

    /// The height and the upward unit normal of the ground at `point`.
    pub(super) fn height_and_normal(&self, point: DVec2) -> (f64, DVec3) {
        if let Some(terrain) = &self.terrain {
            return terrain.height_and_normal(point);
        }
        let (height_m, gradient) = self.smooth.height_and_gradient(point);
        if gradient == DVec2::ZERO {
            return (height_m, DVec3::Z);
        }
        (height_m, (-gradient).extend(1.0).normalize())
    }

    /// The number of anchors that the ground was made from, without those that were added.
    pub(crate) fn anchor_count(&self) -> usize {
        self.smooth.anchors.len()
    }

    /// Whether the ground bends to meet the vehicles that are placed on it.
    pub fn accepts_anchors(&self) -> bool {
        self.accepts_anchors
    }

    /// The unit normal of the ground at `point`.
    pub fn normal(&self, point: DVec2) -> DVec3 {
        self.height_and_normal(point).1
    }

    /// Visits triangles, without cracks between them, that cover the ground within `radius_m` of
    /// `centre`, apart from the ground in any bounds for which `is_wanted` is false.
    ///
    /// At each distance from `centre`, the height between the triangles and the ground is at most
    /// `tolerance_m` of that distance. The tolerance must not shrink with the distance.
    pub(crate) fn triangulate(
        &self,
        centre: DVec2,
        radius_m: f64,
        is_wanted: &dyn Fn(&Aabb) -> bool,
        tolerance_m: &dyn Fn(f64) -> f64,
        visit: &mut dyn FnMut([DVec3; 3]),
    ) {
        let mut request = Request {
            centre,
            is_wanted,
            tolerance_m,
            visit,
        };
        match &self.terrain {
            Some(terrain) => terrain.triangulate(radius_m, &mut request),
            None => self.smooth.triangulate(radius_m, &mut request),
        }
    }

    /// Visits the triangles that a body within `bounds` may touch or have sunk through. With
    /// `is_steep_only`, the triangles that can be driven on are left out.
    pub(super) fn for_each_triangle_in(
        &self,
        bounds: &Aabb,
        is_steep_only: bool,
        mut visit: impl FnMut([DVec3; 3]),
    ) {
        let has_cliffs = match &self.terrain {
            Some(terrain) => terrain.has_cliffs,
            None => !self.smooth.is_level(),
        };
        if is_steep_only && !has_cliffs {
            return;
        }
        let visit_chosen = |triangle: [DVec3; 3]| {
            if triangle.iter().any(|corner| corner.z >= bounds.mins.z)
                && (!is_steep_only || triangle_normal(triangle).z < MIN_DRIVABLE_NORMAL_Z)
            {
                visit(triangle);
            }
        };
        if let Some(terrain) = &self.terrain {
            return terrain.for_each_triangle_in(bounds, visit_chosen);
        }
        let max_drivable_slope = (MIN_DRIVABLE_NORMAL_Z.powi(-2) - 1.0).sqrt();
        let min_slope = if is_steep_only {
            max_drivable_slope
        } else {
            0.0
        };
        self.smooth
            .for_each_triangle_in(bounds, min_slope, visit_chosen);
    }

    /// Bends the ground so that it passes through `point`, and returns whether it changed.
    ///
    /// Nothing happens if the ground accepts no anchors, or if `point` is near an anchor or one of
    /// `vehicles`. The height at every earlier anchor and around every vehicle stays as it is.
    pub fn add_anchor(&mut self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> bool {
        match self.mound_for(point, vehicles) {
            Some(mound) if mound.radius_m.is_finite() => self.smooth.mounds.push(mound),
            // No anchor or vehicle limits the mound, so the point sets the height everywhere.
            Some(_) => self.smooth = SmoothSurface::new(vec![point]),
            None => return false,
        }
        true
    }

    /// The steepest slope that [`Self::add_anchor`] would add for `point`.
    pub(crate) fn grade_to(&self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> f64 {
        // A smoothstep is 1.5 times as steep in its middle as on average.
        self.mound_for(point, vehicles)
            .map_or(0.0, |mound| 1.5 * mound.rise_m.abs() / mound.radius_m)
    }

    /// The widest mound that brings the ground to `point`, or `None` if no anchor may be added
    /// there.
    fn mound_for(&self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> Option<Mound> {
        let centre = point.truncate();
        let min_distance_m = |min_m: f64, other: DVec2| min_m.min(other.distance(centre));
        let anchors = self.smooth.anchors.iter().map(|anchor| anchor.truncate());
        let added_anchors = self.smooth.mounds.iter().map(|mound| mound.centre);
        let to_anchor_m = anchors
            .chain(added_anchors)
            .fold(f64::INFINITY, min_distance_m);
        let to_vehicle_m = vehicles.fold(f64::INFINITY, min_distance_m);

        let is_full = self.smooth.mounds.len() == MAX_ADDED_ANCHORS;
        let is_too_close = to_anchor_m.min(to_vehicle_m) <= MIN_ANCHOR_SPACING_M;
        if !self.accepts_anchors || is_full || is_too_close {
            return None;
        }
        Some(Mound {
            centre,
            radius_m: to_anchor_m.min(to_vehicle_m - VEHICLE_CLEARANCE_M),
            rise_m: point.z - self.height_m(centre),
        })
    }
}
