//! Finds nodes and links by their bounding boxes, seen from above.

use glam::DVec2;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

/// An axis-aligned box, seen from above.
#[derive(Debug, Clone, Copy)]
pub(super) struct BoundingBox {
    pub min: DVec2,
    pub max: DVec2,
}

impl BoundingBox {
    /// The box around a circle.
    pub fn around(centre: DVec2, radius_m: f64) -> Self {
        Self {
            min: centre - radius_m,
            max: centre + radius_m,
        }
    }
}

/// A spatial index over a list of boxes, which answers with indexes into that list.
#[derive(Debug, Clone, Default)]
pub(super) struct BoxIndex(RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>);

impl BoxIndex {
    pub fn new(boxes: Vec<BoundingBox>) -> Self {
        let mut entries = Vec::with_capacity(boxes.len());
        for (index, bounds) in boxes.into_iter().enumerate() {
            let rectangle = Rectangle::from_corners(bounds.min.into(), bounds.max.into());
            entries.push(GeomWithData::new(rectangle, index));
        }
        Self(RTree::bulk_load(entries))
    }

    /// The indexes of the boxes that overlap `bounds`.
    pub fn overlapping(&self, bounds: BoundingBox) -> impl Iterator<Item = usize> {
        let envelope = AABB::from_corners(bounds.min.into(), bounds.max.into());
        self.0
            .locate_in_envelope_intersecting(envelope)
            .map(|entry| entry.data)
    }
}
