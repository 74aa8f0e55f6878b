//! All roads of a level, with an index that finds the drivable sections near a place.

use glam::{DVec2, DVec3};
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::road::SPACING_M;
use super::{Road, Section, Surface};

/// Searches look at no more sections than this, so that roads heaped on one spot cost no more than
/// others.
const NEIGHBOURS: usize = 48;

/// Names a section of a drivable road.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SectionId {
    /// The index in [`RoadMap::roads`].
    pub road: usize,
    /// The index in that road's sections.
    pub index: usize,
}

/// A section, and the direction in which it is passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Way {
    pub section: SectionId,
    pub is_backwards: bool,
}

impl Way {
    pub fn turned(self) -> Self {
        Self {
            is_backwards: !self.is_backwards,
            ..self
        }
    }
}

/// All roads.
#[derive(Debug, Clone, Default)]
pub struct RoadMap {
    roads: Vec<Road>,
    sections: RTree<GeomWithData<[f64; 2], SectionId>>,
}

impl RoadMap {
    pub(crate) fn extend(&mut self, roads: Vec<Road>) {
        let mut entries = Vec::new();
        for road in roads {
            if road.is_drivable() {
                for (index, section) in road.sections.iter().enumerate() {
                    entries.push(GeomWithData::new(
                        section.middle.into(),
                        SectionId {
                            road: self.roads.len(),
                            index,
                        },
                    ));
                }
            }
            self.roads.push(road);
        }
        if entries.len() > self.sections.size() / 8 {
            entries.extend(self.sections.iter().copied());
            self.sections = RTree::bulk_load(entries);
        } else {
            for entry in entries {
                self.sections.insert(entry);
            }
        }
    }

    /// All roads, those that are only decoration too.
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

    /// The section of that id.
    pub fn section(&self, id: SectionId) -> Section {
        self.roads[id.road].sections[id.index]
    }

    /// The direction in which a section's road runs there.
    pub fn tangent(&self, id: SectionId) -> DVec2 {
        self.roads[id.road].tangent(id.index)
    }

    /// All drivable sections, from the nearest on.
    pub fn by_distance(&self, place: DVec2) -> impl Iterator<Item = SectionId> {
        self.sections
            .nearest_neighbor_iter(place.into())
            .map(|entry| entry.data)
    }

    /// The drivable sections whose piece of road lies within `margin_m` of a place.
    pub fn under(&self, place: DVec2, margin_m: f64) -> impl Iterator<Item = SectionId> {
        const FARTHEST_M: f64 = 30.0;
        let near = self
            .sections
            .locate_within_distance(place.into(), (FARTHEST_M + margin_m).powi(2));
        near.map(|entry| entry.data).filter(move |id| {
            let (section, tangent) = (self.section(*id), self.tangent(*id));
            let offset = place - section.middle;
            offset.dot(tangent).abs() <= SPACING_M + margin_m
                && offset.perp_dot(tangent).abs() <= section.width_m / 2.0 + margin_m
        })
    }

    /// The drivable section nearest to a point. Height counts only on roads that have their own.
    pub fn nearest(&self, point: DVec3) -> Option<SectionId> {
        let near = self.by_distance(point.truncate()).take(NEIGHBOURS);
        near.min_by(|one, other| {
            self.distance_m(*one, point)
                .total_cmp(&self.distance_m(*other, point))
        })
    }

    fn distance_m(&self, id: SectionId, point: DVec3) -> f64 {
        let Section {
            middle, height_m, ..
        } = self.section(id);
        middle
            .extend(if self.road_of(id).surface == Surface::Surveyed {
                height_m
            } else {
                point.z
            })
            .distance(point)
    }

    pub(crate) fn heading(&self, way: Way) -> DVec2 {
        self.tangent(way.section) * if way.is_backwards { -1.0 } else { 1.0 }
    }

    /// The next way on the same road.
    pub(crate) fn next(&self, way: Way) -> Option<Way> {
        let index = self
            .road_of(way.section)
            .after(way.section.index, way.is_backwards)?;
        Some(Way {
            section: SectionId {
                index,
                ..way.section
            },
            ..way
        })
    }

    /// The way that suits a vehicle best.
    pub(crate) fn way_under(&self, point: DVec3, heading: DVec2) -> Option<Way> {
        const CROSSWISE_M: f64 = 10.0;
        let misfit_m = |way: &Way| {
            self.distance_m(way.section, point)
                + CROSSWISE_M * (1.0 - self.heading(*way).dot(heading))
        };
        let near = self.by_distance(point.truncate()).take(NEIGHBOURS);
        let ways = near.flat_map(|section| {
            [false, true].map(|is_backwards| Way {
                section,
                is_backwards,
            })
        });
        ways.min_by(|one, other| misfit_m(one).total_cmp(&misfit_m(other)))
    }
}
