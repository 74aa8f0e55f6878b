//! The height of the ground: flat, a smooth surface through known points, or a heightmap.

use std::sync::Arc;

use glam::{DVec2, DVec3};

use super::Heightmap;
use crate::math::smoothstep;
use crate::roads::{Road, Surface};

/// A point nearer than this to an anchor or a vehicle adds no anchor.
const ANCHOR_SPACING_M: f64 = 50.0;
/// An added anchor leaves the ground this near to a vehicle as it is.
const VEHICLE_CLEARANCE_M: f64 = 20.0;
/// Every height query visits every anchor.
const MAX_ADDED_ANCHORS: usize = 4096;

/// The ground of a level.
#[derive(Debug, Clone, PartialEq)]
pub struct Ground {
    /// The points that the surface is interpolated through.
    anchors: Vec<DVec3>,
    /// Local corrections, each bringing the surface to one added anchor.
    mounds: Vec<Mound>,
    takes_anchors: bool,
    /// It stands in for the anchors.
    terrain: Option<Arc<Heightmap>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Mound {
    centre: DVec2,
    radius_m: f64,
    rise_m: f64,
}

impl Mound {
    fn rise_at(&self, point: DVec2) -> f64 {
        let distance_squared = point.distance_squared(self.centre);
        if distance_squared >= self.radius_m * self.radius_m {
            return 0.0;
        }
        self.rise_m * smoothstep(1.0 - distance_squared.sqrt() / self.radius_m)
    }
}

impl Ground {
    /// Level ground that never changes.
    pub fn flat(height_m: f64) -> Self {
        Self {
            takes_anchors: false,
            ..Self::through(vec![DVec3::Z * height_m])
        }
    }

    /// Smooth ground through `anchors`, which may gain more.
    pub fn through(anchors: Vec<DVec3>) -> Self {
        Self {
            anchors,
            mounds: Vec::new(),
            takes_anchors: true,
            terrain: None,
        }
    }

    /// A heightmap that never changes.
    pub fn terrain(heightmap: Heightmap) -> Self {
        Self {
            terrain: Some(Arc::new(heightmap)),
            ..Self::flat(0.0)
        }
    }

    /// A heightmap that follows `roads`, also `margin_m` beside them, and is as it was from
    /// `fade_m` further.
    pub fn cut_for(mut heightmap: Heightmap, roads: &[Road], margin_m: f64, fade_m: f64) -> Self {
        /// A banked section sets the ground's height at this many points across it.
        const BANKED_POINTS: u32 = 7;
        let mut points = Vec::new();
        for road in roads {
            for (index, section) in road.sections.iter().enumerate() {
                let edge = road.edge_at(index);
                if (edge.left.z - edge.right.z).abs() < 0.01 {
                    points.push((edge.middle, section.width_m / 2.0 + margin_m));
                } else {
                    let across = |point: u32| {
                        edge.left
                            .lerp(edge.right, f64::from(point) / f64::from(BANKED_POINTS - 1))
                    };
                    points.extend(
                        (0..BANKED_POINTS)
                            .map(|point| (across(point), section.width_m / 4.0 + margin_m)),
                    );
                }
            }
        }
        heightmap.level_around(&points, fade_m);
        Self::terrain(heightmap)
    }

    /// Ground that is known only from the heights of the roads on it.
    pub fn under(roads: &[Road]) -> Self {
        const BORDER_M: f64 = 20.0;
        let roads: &Vec<_> = &roads
            .iter()
            .filter(|road| road.surface == Surface::Surveyed)
            .cloned()
            .collect();
        let places = || {
            roads
                .iter()
                .flat_map(|road| &road.sections)
                .map(|section| section.middle)
        };
        let (least, most) = (places().reduce(DVec2::min), places().reduce(DVec2::max));
        let bounds = [
            least.unwrap_or_default() - BORDER_M,
            most.unwrap_or_default() + BORDER_M,
        ];
        Self::cut_for(
            Heightmap::sampled(bounds, |_| 0.0),
            roads,
            0.0,
            f64::INFINITY,
        )
    }

    /// The height at a point.
    pub fn height_m(&self, point: DVec2) -> f64 {
        if let Some(terrain) = &self.terrain {
            return terrain.height_m(point);
        }
        self.interpolated_m(point)
            + self
                .mounds
                .iter()
                .map(|mound| mound.rise_at(point))
                .sum::<f64>()
    }

    /// Whether it has one height everywhere.
    pub(crate) fn is_level(&self) -> bool {
        self.terrain.is_none() && self.mounds.is_empty() && self.anchors.len() <= 1
    }

    /// Whether it bends to meet the vehicles that are put on it.
    pub fn takes_anchors(&self) -> bool {
        self.takes_anchors
    }

    /// The direction straight out of it at a point.
    pub fn normal(&self, point: DVec2) -> DVec3 {
        let fall =
            |axis: DVec2| self.height_m(point - axis / 2.0) - self.height_m(point + axis / 2.0);
        DVec3::new(fall(DVec2::X), fall(DVec2::Y), 1.0).normalize()
    }

    /// Shepard's inverse-distance weighting, which is level at each anchor and never overshoots.
    fn interpolated_m(&self, point: DVec2) -> f64 {
        match self.anchors.as_slice() {
            [] => 0.0,
            [only] => only.z,
            anchors => {
                let (sum, weights) = anchors.iter().fold((0.0, 0.0), |(sum, weights), anchor| {
                    let weight = 1.0 / (point.distance_squared(anchor.truncate()) + 1e-12);
                    (sum + weight * anchor.z, weights + weight)
                });
                sum / weights
            }
        }
    }

    /// Bends the ground through `point`, unless it is flat or `point` is near an anchor or one of
    /// `vehicles`. The height at every earlier anchor and around every vehicle stays as it is.
    /// Tells whether the ground has changed.
    pub fn add_anchor(&mut self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> bool {
        match self.mound_for(point, vehicles) {
            Some(mound) if mound.radius_m.is_finite() => self.mounds.push(mound),
            Some(_) => self.anchors.push(point),
            None => return false,
        }
        true
    }

    /// The steepest slope that [`Self::add_anchor`] would add.
    pub(crate) fn grade_to(&self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> f64 {
        self.mound_for(point, vehicles)
            .map_or(0.0, |mound| 1.5 * mound.rise_m.abs() / mound.radius_m)
    }

    fn mound_for(&self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) -> Option<Mound> {
        let centre = point.truncate();
        let nearest_m = |nearest_m: f64, other: DVec2| nearest_m.min(other.distance(centre));
        let anchors = self.anchors.iter().map(|anchor| anchor.truncate());
        let to_anchor_m = anchors
            .chain(self.mounds.iter().map(|mound| mound.centre))
            .fold(f64::INFINITY, nearest_m);
        let to_vehicle_m = vehicles.fold(f64::INFINITY, nearest_m);
        let is_full = self.mounds.len() == MAX_ADDED_ANCHORS;
        if !self.takes_anchors || is_full || to_anchor_m.min(to_vehicle_m) <= ANCHOR_SPACING_M {
            return None;
        }
        let radius_m = to_anchor_m.min(to_vehicle_m - VEHICLE_CLEARANCE_M);
        Some(Mound {
            centre,
            radius_m,
            rise_m: point.z - self.height_m(centre),
        })
    }
}
