//! A link of the navigation graph: a straight piece of road between two nodes.

use glam::{DVec2, DVec3};

use super::NodeId;
use super::boxes::BoundingBox;
use crate::roads::Lanes;

/// One end of a link. A link keeps its own positions and radii when its nodes are merged with
/// others.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LinkEnd {
    /// The node at this end.
    pub node: NodeId,
    /// The middle of the road.
    pub position: DVec3,
    /// Half the road's width.
    pub radius_m: f64,
}

/// A straight piece of road between two nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Link {
    /// The start of the link.
    pub from: LinkEnd,
    /// The end of the link.
    pub to: LinkEnd,
    /// The lanes, as seen from the start.
    pub lanes: Lanes,
    /// Whether traffic drives on the left.
    pub keeps_left: bool,
    /// The speed that traffic keeps to.
    pub speed_limit_mps: f64,
    /// The drivability of the link's road.
    pub drivability: f64,
    /// Whether the link is the entrance to a private road.
    pub is_gate: bool,
    /// The index of the link's road in [`crate::roads::RoadMap::roads`].
    pub road: usize,
    /// Whether the link's road is private.
    pub(super) is_private: bool,
    /// Whether other roads can join the link's road between its ends.
    pub(super) joins_midway: bool,
}

impl Link {
    /// The length that a gate adds to a route (`loadMap` in `ge/map.lua`).
    pub const GATE_COST_M: f64 = 10_000.0;

    /// Creates a one-way link that belongs to no road, for a client's line or a vehicle's trail.
    pub(crate) fn off_road(from: DVec3, to: DVec3, radius_m: f64) -> Self {
        let end = |position| LinkEnd {
            node: NodeId::MAX,
            position,
            radius_m,
        };
        Self {
            from: end(from),
            to: end(to),
            lanes: Lanes {
                forward: 1,
                backward: 0,
            },
            keeps_left: false,
            speed_limit_mps: 100.0,
            drivability: 1.0,
            is_gate: false,
            road: usize::MAX,
            is_private: false,
            joins_midway: false,
        }
    }

    /// This link, seen from its other end.
    pub fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            lanes: self.lanes.reversed(),
            ..self
        }
    }

    /// This link, directed away from `node`, which must be one of its ends.
    pub fn leaving(self, node: NodeId) -> Self {
        if self.from.node == node {
            self
        } else {
            self.reversed()
        }
    }

    /// This link, in whichever direction is nearer to `heading`.
    pub fn aligned_with(self, heading: DVec2) -> Self {
        if self.heading().dot(heading) >= 0.0 {
            self
        } else {
            self.reversed()
        }
    }

    /// The ids of the link's nodes, the lower first. The pair identifies the link in either
    /// direction.
    pub(crate) fn node_pair(&self) -> [NodeId; 2] {
        [
            self.from.node.min(self.to.node),
            self.from.node.max(self.to.node),
        ]
    }

    /// Whether no lane runs from the start to the end.
    pub fn is_wrong_way(&self) -> bool {
        self.lanes.forward == 0
    }

    /// The unit vector from the start to the end, seen from above.
    pub fn heading(&self) -> DVec2 {
        (self.to.position - self.from.position)
            .truncate()
            .normalize_or_zero()
    }

    /// The distance between the link's own ends.
    pub fn length_m(&self) -> f64 {
        self.from.position.distance(self.to.position)
    }

    /// Half the road's width at the link's wider end.
    pub(crate) fn max_radius_m(&self) -> f64 {
        self.from.radius_m.max(self.to.radius_m)
    }

    /// The middle of the road at `fraction` of the way from the start to the end.
    pub(crate) fn middle_at(&self, fraction: f64) -> DVec3 {
        self.from.position.lerp(self.to.position, fraction)
    }

    /// The middle of the road and half its width, at `fraction` of the way from the start to the
    /// end.
    pub fn middle_and_radius_at(&self, fraction: f64) -> (DVec3, f64) {
        let radius_m = self.from.radius_m + (self.to.radius_m - self.from.radius_m) * fraction;
        (self.middle_at(fraction), radius_m)
    }

    /// The unit vector from the middle of the road to the kerb that forward traffic keeps to.
    pub fn towards_kerb(&self) -> DVec2 {
        let side = if self.keeps_left { 1.0 } else { -1.0 };
        self.heading().perp() * side
    }

    /// The middle of the forward lane next to the kerb, at `fraction` of the way from the start to
    /// the end.
    pub fn kerb_lane_middle(&self, fraction: f64) -> DVec3 {
        let (middle, radius_m) = self.middle_and_radius_at(fraction);
        // Half a lane is the radius divided by the number of lanes.
        let relative_offset = 1.0 - 1.0 / f64::from(self.lanes.count());
        middle + (self.towards_kerb() * radius_m * relative_offset).extend(0.0)
    }

    /// A box around the link's road.
    pub(super) fn bounds(&self) -> BoundingBox {
        let from = self.from.position.truncate();
        let to = self.to.position.truncate();
        let radius_m = self.max_radius_m();
        BoundingBox {
            min: from.min(to) - radius_m,
            max: from.max(to) + radius_m,
        }
    }
}
