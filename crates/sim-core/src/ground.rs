//! The height of the ground: flat, or a smooth surface through known points.

use glam::{DVec2, DVec3};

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
        let nearness = 1.0 - distance_squared.sqrt() / self.radius_m;
        self.rise_m * nearness * nearness * (3.0 - 2.0 * nearness)
    }
}

impl Ground {
    /// Level ground that never changes.
    pub fn flat(height_m: f64) -> Self {
        Self { anchors: vec![DVec3::Z * height_m], mounds: Vec::new(), takes_anchors: false }
    }

    /// Smooth ground through `anchors`, which may gain more.
    pub fn through(anchors: Vec<DVec3>) -> Self {
        Self { anchors, mounds: Vec::new(), takes_anchors: true }
    }

    /// The height at a point.
    pub fn height_m(&self, point: DVec2) -> f64 {
        self.interpolated_m(point) + self.mounds.iter().map(|mound| mound.rise_at(point)).sum::<f64>()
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

    /// Bends the ground through `point`, unless it is flat or `point` is near an anchor or one of `vehicles`.
    /// The height at every earlier anchor and around every vehicle stays as it is.
    pub fn add_anchor(&mut self, point: DVec3, vehicles: impl Iterator<Item = DVec2>) {
        let centre = point.truncate();
        let nearest_m = |nearest_m: f64, other: DVec2| nearest_m.min(other.distance(centre));
        let anchors = self.anchors.iter().map(|anchor| anchor.truncate());
        let to_anchor_m = anchors.chain(self.mounds.iter().map(|mound| mound.centre)).fold(f64::INFINITY, nearest_m);
        let to_vehicle_m = vehicles.fold(f64::INFINITY, nearest_m);
        let is_full = self.mounds.len() == MAX_ADDED_ANCHORS;
        if !self.takes_anchors || is_full || to_anchor_m.min(to_vehicle_m) <= ANCHOR_SPACING_M {
            return;
        }
        let radius_m = to_anchor_m.min(to_vehicle_m - VEHICLE_CLEARANCE_M);
        if radius_m.is_finite() {
            self.mounds.push(Mound { centre, radius_m, rise_m: point.z - self.height_m(centre) });
        } else {
            self.anchors.push(point);
        }
    }
}
