//! Finds nodes and links by their bounding boxes, seen from above.

use glam::{DVec2, DVec3};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

/// The least and the greatest corner of the box around a circle.
pub(super) fn around(centre: DVec3, radius_m: f64) -> [DVec2; 2] {
    [centre.truncate() - radius_m, centre.truncate() + radius_m]
}

#[derive(Debug, Clone, Default)]
pub(super) struct BoxIndex(RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>);

impl BoxIndex {
    pub fn new(boxes: Vec<[DVec2; 2]>) -> Self {
        let entry = |(index, [least, greatest]): (usize, [DVec2; 2])| {
            GeomWithData::new(
                Rectangle::from_corners(least.into(), greatest.into()),
                index,
            )
        };
        Self(RTree::bulk_load(
            boxes.into_iter().enumerate().map(entry).collect(),
        ))
    }

    /// The indexes of the boxes that overlap the given one.
    pub fn overlapping(&self, [least, greatest]: [DVec2; 2]) -> impl Iterator<Item = usize> {
        let wanted = AABB::from_corners(least.into(), greatest.into());
        self.0
            .locate_in_envelope_intersecting(wanted)
            .map(|entry| entry.data)
    }
}
