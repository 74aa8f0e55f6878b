//! All roads of a level, with an index that finds the drivable sections near a position.

use glam::{DVec2, DVec3};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::road::SECTION_SPACING_M;
use super::{Road, RoadSurface, Section};

/// The most sections that a search looks at, so that roads heaped on one spot cost no more than
/// others.
const MAX_CANDIDATES: usize = 48;

/// Identifies a section of a drivable road.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SectionId {
    /// The index of the road in [`RoadMap::roads`].
    pub road: usize,
    /// The index of the section in [`Road::sections`].
    pub index: usize,
}

/// A section, and the direction in which it is passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct DirectedSection {
    pub section: SectionId,
    /// Whether the direction is against the order of the road's sections.
    pub is_backwards: bool,
}

impl DirectedSection {
    /// This section, passed in the opposite direction.
    pub fn reversed(self) -> Self {
        Self {
            is_backwards: !self.is_backwards,
            ..self
        }
    }
}

/// All roads of a level, with a spatial index of the drivable ones.
#[derive(Debug, Clone, Default)]
pub struct RoadMap {
    roads: Vec<Road>,
    /// The middles of all drivable sections.
    sections: RTree<GeomWithData<[f64; 2], SectionId>>,
}

impl RoadMap {
    /// Adds roads, and indexes the drivable ones.
    pub(crate) fn extend(&mut self, roads: Vec<Road>) {
        let mut entries = Vec::new();
        for road in roads {
            if road.is_drivable() {
                for (index, section) in road.sections.iter().enumerate() {
                    let id = SectionId {
                        road: self.roads.len(),
                        index,
                    };
                    entries.push(GeomWithData::new(section.middle.into(), id));
                }
            }
            self.roads.push(road);
        }

        // Building the tree anew is faster than inserting many entries one by one.
        if entries.len() > self.sections.size() / 8 {
            entries.extend(self.sections.iter().copied());
            self.sections = RTree::bulk_load(entries);
        } else {
            for entry in entries {
                self.sections.insert(entry);
            }
        }
    }

    /// All roads, including those that are only decoration.
    pub fn roads(&self) -> &[Road] {
        &self.roads
    }

    /// Whether any road is drivable.
    pub fn has_drivable_road(&self) -> bool {
        self.sections.size() > 0
    }

    /// The road that a section belongs to.
    pub fn road_of(&self, id: SectionId) -> &Road {
        &self.roads[id.road]
    }

    /// The section with the given id.
    pub fn section(&self, id: SectionId) -> Section {
        self.roads[id.road].sections[id.index]
    }

    /// The direction in which the road runs at a section.
    pub fn tangent(&self, id: SectionId) -> DVec2 {
        self.roads[id.road].tangent(id.index)
    }

    /// All drivable sections in order of their distance from `position`, the nearest first.
    pub fn sections_by_distance(&self, position: DVec2) -> impl Iterator<Item = SectionId> {
        self.sections
            .nearest_neighbor_iter(position.into())
            .map(|entry| entry.data)
    }

    /// The drivable sections whose piece of road lies within `margin_m` of `position`.
    pub fn sections_under(
        &self,
        position: DVec2,
        margin_m: f64,
    ) -> impl Iterator<Item = SectionId> {
        /// The assumed greatest distance from a section's middle to any part of its piece of road.
        const SEARCH_RADIUS_M: f64 = 30.0;
        let radius_squared = (SEARCH_RADIUS_M + margin_m).powi(2);
        let candidates = self
            .sections
            .locate_within_distance(position.into(), radius_squared);
        candidates.map(|entry| entry.data).filter(move |id| {
            let section = self.section(*id);
            let tangent = self.tangent(*id);
            let offset = position - section.middle;
            offset.dot(tangent).abs() <= SECTION_SPACING_M + margin_m
                && offset.perp_dot(tangent).abs() <= section.width_m / 2.0 + margin_m
        })
    }

    /// The drivable section nearest to a point. Height counts only on roads that have their own.
    pub fn nearest_section(&self, point: DVec3) -> Option<SectionId> {
        let distance_m = |id: &SectionId| self.distance_m(*id, point);
        let candidates = self
            .sections_by_distance(point.truncate())
            .take(MAX_CANDIDATES);
        candidates.min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)))
    }

    /// The distance from a section's middle to a point. Height counts only on a surveyed road.
    fn distance_m(&self, id: SectionId, point: DVec3) -> f64 {
        let section = self.section(id);
        let has_own_height = self.road_of(id).surface == RoadSurface::Surveyed;
        let height_m = if has_own_height {
            section.height_m
        } else {
            point.z
        };
        section.middle.extend(height_m).distance(point)
    }

    /// The direction of travel at a directed section.
    pub(crate) fn heading(&self, directed: DirectedSection) -> DVec2 {
        let sign = if directed.is_backwards { -1.0 } else { 1.0 };
        self.tangent(directed.section) * sign
    }

    /// The next section of the same road in the direction of travel, or `None` at the road's end.
    pub(crate) fn next_section(&self, mut directed: DirectedSection) -> Option<DirectedSection> {
        let road = self.road_of(directed.section);
        directed.section.index =
            road.next_section_index(directed.section.index, directed.is_backwards)?;
        Some(directed)
    }

    /// The section and direction that best match a vehicle at `point` that faces along `heading`.
    pub(crate) fn best_matching_section(
        &self,
        point: DVec3,
        heading: DVec2,
    ) -> Option<DirectedSection> {
        /// A section at right angles to the heading counts as this much farther away.
        const CROSSWISE_PENALTY_M: f64 = 10.0;
        let cost_m = |directed: &DirectedSection| {
            let misalignment = 1.0 - self.heading(*directed).dot(heading);
            self.distance_m(directed.section, point) + CROSSWISE_PENALTY_M * misalignment
        };
        let both_directions = |section| {
            [false, true].map(|is_backwards| DirectedSection {
                section,
                is_backwards,
            })
        };
        let sections = self
            .sections_by_distance(point.truncate())
            .take(MAX_CANDIDATES);
        sections
            .flat_map(both_directions)
            .min_by(|a, b| cost_m(a).total_cmp(&cost_m(b)))
    }
}
