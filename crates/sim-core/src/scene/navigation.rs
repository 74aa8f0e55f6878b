//! The level's navigation graph, which is built when it is first needed after a change.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use glam::DVec3;

use super::parts::Solid;
use super::{SURVEYED_TOLERANCE_M, StaticScene};
use crate::math::fraction_along;
use crate::roads::{Road, RoadGraph, RoadSource, RoadSurface, SectionId, Waypoint};

/// A waypoint that need not be exact still counts as on a road this far beside it.
pub const ROADSIDE_M: f64 = 10.0;

/// The navigation graph, if it has been built since the scene last changed.
#[derive(Debug, Clone, Default)]
pub(super) struct GraphCache {
    graph: OnceLock<Arc<RoadGraph>>,
    /// The number of times that the cache has been invalidated.
    revision: u64,
}

impl GraphCache {
    pub fn invalidate(&mut self) {
        self.graph = OnceLock::new();
        self.revision += 1;
    }
}

impl StaticScene {
    /// The navigation graph. The first call after a change of the scene builds it.
    pub fn graph(&self) -> &RoadGraph {
        self.graph_cache.graph.get_or_init(|| {
            let height_m = |road: &Road, point| self.height_in_graph_m(road, point);
            let graph = RoadGraph::build(self.road_map.roads(), &self.waypoints(), &height_m);
            Arc::new(graph)
        })
    }

    /// A number that changes whenever the graph's nodes may have been renumbered.
    pub(crate) fn graph_revision(&self) -> u64 {
        self.graph_cache.revision
    }

    /// Adds named positions that drivers can be sent to and that are not objects, such as the nodes
    /// of a recorded graph.
    pub fn add_named_points(&mut self, points: impl IntoIterator<Item = (String, DVec3)>) {
        for (name, position) in points {
            Arc::make_mut(&mut self.named_points).insert(name, position);
            self.graph_cache.invalidate();
        }
    }

    /// The height that the graph gives to a point of `road`.
    fn height_in_graph_m(&self, road: &Road, point: DVec3) -> f64 {
        let point_2d = point.truncate();
        match road.surface {
            RoadSurface::Surveyed | RoadSurface::Mesh { .. } => point.z,
            RoadSurface::Paint => self.ground.height_m(point_2d),
            // The game builds its graph before a client can add meshes, so objects are ignored and
            // only other roads can carry this one.
            RoadSurface::PaintOverObjects => {
                let is_road = |solid: &Solid| !matches!(solid, Solid::Object { .. });
                self.support_among(point_2d, point.z + SURVEYED_TOLERANCE_M, is_road)
                    .height_m
            }
        }
    }

    /// Collects the graph's waypoints from the objects and then from the named points. If a name
    /// occurs twice, the first waypoint wins.
    fn waypoints(&self) -> Vec<Waypoint> {
        let mut waypoints = Vec::new();
        for object in self.objects.values().filter(|object| object.is_in_graph()) {
            let mut waypoint = Waypoint {
                name: object.name.clone(),
                position: object.pose.position,
                radius_m: object.scale.max_element(),
                is_kept: false,
            };
            let nearest_road = self
                .road_map
                .nearest_section(object.pose.position)
                .map(|id| self.road_map.road_of(id));
            let is_near_stand_in =
                nearest_road.is_some_and(|road| road.source == RoadSource::StandIn);
            if object.snaps_to_road || is_near_stand_in {
                self.snap_to_road(&mut waypoint);
            } else if let Some(road) = nearest_road
                && road.surface != RoadSurface::Surveyed
                && self.ground.accepts_anchors()
            {
                // The waypoint's own height belongs to a map whose ground is not known.
                waypoint.position.z = self.height_in_graph_m(road, waypoint.position);
            }
            waypoints.push(waypoint);
        }

        for (name, position) in self.named_points.iter() {
            let mut waypoint = Waypoint {
                name: name.clone(),
                position: *position,
                radius_m: 0.0,
                is_kept: false,
            };
            self.snap_to_road(&mut waypoint);
            waypoints.push(waypoint);
        }

        let mut seen_names = BTreeSet::new();
        waypoints.retain(|waypoint| seen_names.insert(waypoint.name.clone()));
        waypoints
    }

    /// Moves a waypoint to the centre line of the road beside it, if there is one.
    fn snap_to_road(&self, waypoint: &mut Waypoint) {
        let position = waypoint.position;
        if self
            .road_map
            .sections_under(position.truncate(), ROADSIDE_M)
            .next()
            .is_none()
        {
            return;
        }
        let Some(SectionId { road, index }) = self.road_map.nearest_section(position) else {
            return;
        };
        let road = &self.road_map.roads()[road];
        let middle_of = |index: usize| {
            let section = &road.sections[index];
            section.middle.extend(section.height_m)
        };

        // Project the waypoint onto the piece of road after the nearest section, or before it.
        let start = middle_of(index);
        let mut snapped = start;
        for is_backwards in [false, true] {
            let Some(neighbour) = road.next_section_index(index, is_backwards) else {
                continue;
            };
            let end = middle_of(neighbour);
            let fraction = fraction_along(position.with_z(0.0), start.with_z(0.0), end.with_z(0.0));
            if fraction > 0.0 {
                snapped = start.lerp(end, fraction.min(1.0));
            }
        }

        waypoint.position = snapped.with_z(self.height_in_graph_m(road, snapped));
        waypoint.radius_m = road.sections[index].width_m / 2.0;
        waypoint.is_kept = true;
    }
}
