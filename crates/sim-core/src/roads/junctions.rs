//! Finds where roads meet, from their geometry alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::map::NEIGHBOURS;
use super::{NodeId, RoadMap, Surface, Way};

/// Roads with heights of their own that are farther apart than this pass over each other.
const HEADROOM_M: f64 = 3.0;
/// A junction reaches this far beyond where its roads overlap, which leaves room to turn.
const APRON_M: f64 = 8.0;
const LONGEST_OVERLAP_M: f64 = 25.0;

impl RoadMap {
    /// Joins new nodes to each other and to the old ones. Gives the joins that it has made.
    pub(super) fn join(&mut self, new: Range<NodeId>) -> Vec<[NodeId; 2]> {
        let (mut found, mut ends) = (BTreeSet::new(), BTreeSet::new());
        for id in new {
            for other in self.neighbours(id) {
                found.extend(self.crossing(id, other));
                ends.extend([id, other].into_iter().filter(|id| self.outwards(*id).is_some()));
            }
        }
        found.extend(ends.into_iter().flat_map(|end| self.touched_by(end).map(move |other| [end, other])));
        let sorted = found.into_iter().map(|[one, other]| [one.min(other), one.max(other)]);
        let made: Vec<_> = sorted.filter(|pair| self.joins.insert(*pair)).collect();
        made.iter().for_each(|pair| self.mark_junction(*pair));
        made
    }

    /// The nodes nearby that are neither on the same stretch of road nor on another level.
    fn neighbours(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        const REACH_M: f64 = 12.0;
        const SAME_STRETCH_SECTIONS: usize = 20;
        let node = self.nodes[id];
        let is_surveyed = |id: NodeId| self.road_of(id).surface == Surface::Surveyed;
        let is_apart = move |other: NodeId| {
            is_surveyed(id)
                && is_surveyed(other)
                && (self.nodes[other].section.height_m - node.section.height_m).abs() > HEADROOM_M
        };
        let is_same_stretch = move |other: NodeId| {
            self.nodes[other].road == node.road
                && (self.road_of(id).is_looped || other.abs_diff(id) < SAME_STRETCH_SECTIONS)
        };
        let is_near = move |other: &NodeId| {
            self.place(*other).distance(node.section.middle) < node.section.width_m / 2.0 + REACH_M
        };
        let near = self.by_distance(node.section.middle).take(4 * NEIGHBOURS).take_while(is_near);
        near.filter(move |other| !is_same_stretch(*other) && !is_apart(*other))
    }

    /// The way out of a road, if this is one of its ends.
    fn outwards(&self, id: NodeId) -> Option<Way> {
        Way::both(id).into_iter().find(|way| self.next(*way).is_none())
    }

    /// The nearest node of each road that a road's end lies on.
    fn touched_by(&self, end: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        let width_m = |id: NodeId| self.nodes[id].section.width_m;
        let touches = |other: &NodeId| {
            self.place(*other).distance(self.place(end))
                <= ((width_m(*other) + width_m(end)) / 2.0).max(super::road::SPACING_M)
        };
        let mut by_road = BTreeMap::new();
        self.neighbours(end)
            .filter(touches)
            .for_each(|other| _ = by_road.entry(self.nodes[other].road).or_insert(other));
        by_road.into_values()
    }

    /// The nodes nearest to where the stretches that begin at these two cross, if they do.
    fn crossing(&self, one: NodeId, other: NodeId) -> Option<[NodeId; 2]> {
        let next = |node| Some(self.next(Way { node, is_backwards: false })?.node);
        let (one_end, other_end) = (next(one)?, next(other)?);
        let (first, second) = (self.place(one_end) - self.place(one), self.place(other_end) - self.place(other));
        let apart = self.place(other) - self.place(one);
        let shares = [second, first].map(|stretch| apart.perp_dot(stretch) / first.perp_dot(second));
        let nearer = |share: f64, start, end| if share < 0.5 { start } else { end };
        let is_crossing = shares.iter().all(|share| (-1e-6..=1.0 + 1e-6).contains(share));
        is_crossing.then(|| [nearer(shares[0], one, one_end), nearer(shares[1], other, other_end)])
    }

    fn mark_junction(&mut self, [one, other]: [NodeId; 2]) {
        let ways_out = self.outwards(one).zip(self.outwards(other));
        if ways_out.is_some_and(|(first, second)| self.heading(first).dot(self.heading(second)) < -0.7) {
            // One road goes on where the other ends.
            return;
        }
        let (first, second) = (self.nodes[one], self.nodes[other]);
        let (cosine, sine) = (first.tangent.dot(second.tangent).abs(), first.tangent.perp_dot(second.tangent).abs());
        let overlap_m = first.section.width_m.max(second.section.width_m) / 2.0 * (1.0 + cosine) / sine.max(1e-3);
        let centre = first.section.middle.midpoint(second.section.middle);
        let is_within = |id: &NodeId| self.place(*id).distance(centre) < overlap_m.min(LONGEST_OVERLAP_M) + APRON_M;
        let within: Vec<_> = self.by_distance(centre).take(8 * NEIGHBOURS).take_while(is_within).collect();
        let number = first.junction.or(second.junction).unwrap_or(one);
        within.into_iter().for_each(|id| _ = self.nodes[id].junction.get_or_insert(number));
    }
}
