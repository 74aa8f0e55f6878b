//! The level's navigation graph, which is built when it is first needed after a change.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use glam::DVec3;

use super::{Land, Object, SURVEYED_REACH_M};
use crate::math::share_along;
use crate::roads::{Road, RoadGraph, SectionId, Source, Surface, Waypoint};

/// A waypoint that need not be exact still counts as on a road this far beside it.
pub const ROADSIDE_M: f64 = 10.0;

#[derive(Debug, Clone, Default)]
pub(super) struct Navigation {
    graph: OnceLock<Arc<RoadGraph>>,
    revision: u64,
}

impl Navigation {
    pub fn invalidate(&mut self) {
        *self = Self {
            graph: OnceLock::new(),
            revision: self.revision + 1,
        };
    }
}

impl Land {
    /// The navigation graph.
    pub fn graph(&self) -> &RoadGraph {
        self.navigation.graph.get_or_init(|| {
            let height_m = |road: &Road, point| self.height_in_graph_m(road, point);
            Arc::new(RoadGraph::build(
                self.map.roads(),
                &self.waypoints(),
                &height_m,
            ))
        })
    }

    /// A number that changes whenever the graph's nodes may have got other numbers.
    pub(crate) fn graph_revision(&self) -> u64 {
        self.navigation.revision
    }

    /// Adds named places that are no objects, such as the nodes of a recorded graph.
    pub fn add_places(&mut self, places: impl IntoIterator<Item = (String, DVec3)>) {
        for (name, position) in places {
            Arc::make_mut(&mut self.places).insert(name, position);
            self.navigation.invalidate();
        }
    }

    /// The game builds its graph before a client can add meshes, so only other roads carry a road
    /// here.
    fn height_in_graph_m(&self, road: &Road, point: DVec3) -> f64 {
        let place = point.truncate();
        match road.surface {
            Surface::Surveyed | Surface::Mesh { .. } => point.z,
            Surface::Paint => self.ground.height_m(place),
            Surface::PaintOverObjects => {
                let under = self
                    .solids_near(place, 0.0)
                    .filter(|solid| solid.covers(place));
                let tops_m = under
                    .filter(|solid| self.object(solid.owner).is_none())
                    .map(|solid| solid.top(place).0);
                tops_m
                    .filter(|top_m| *top_m <= point.z + SURVEYED_REACH_M)
                    .fold(self.ground.height_m(place), f64::max)
            }
        }
    }

    fn waypoints(&self) -> Vec<Waypoint> {
        let mut waypoints = Vec::new();
        for object in self.objects.values().filter(|object| object.is_in_graph()) {
            let Object {
                name,
                pose,
                scale,
                snaps_to_road,
                ..
            } = object;
            let mut waypoint = Waypoint {
                name: name.clone(),
                position: pose.position,
                radius_m: scale.max_element(),
                is_kept: false,
            };
            let nearest = self
                .map
                .nearest(pose.position)
                .map(|id| self.map.road_of(id));
            if *snaps_to_road || nearest.is_some_and(|road| road.source == Source::StandIn) {
                self.snap(&mut waypoint);
            } else if let Some(road) = nearest.filter(|road| road.surface != Surface::Surveyed)
                && self.ground.takes_anchors()
            {
                // The waypoint's height is that of a map whose ground is not known.
                waypoint.position.z = self.height_in_graph_m(road, waypoint.position);
            }
            waypoints.push(waypoint);
        }
        for (name, position) in self.places.iter() {
            let mut waypoint = Waypoint {
                name: name.clone(),
                position: *position,
                radius_m: 0.0,
                is_kept: false,
            };
            self.snap(&mut waypoint);
            waypoints.push(waypoint);
        }
        let mut names = BTreeSet::new();
        waypoints.retain(|waypoint| names.insert(waypoint.name.clone()));
        waypoints
    }

    /// Moves a waypoint to the middle of the road beside it, if there is one.
    fn snap(&self, waypoint: &mut Waypoint) {
        let is_by_road = self
            .map
            .under(waypoint.position.truncate(), ROADSIDE_M)
            .next()
            .is_some();
        let Some(SectionId { road, index }) =
            self.map.nearest(waypoint.position).filter(|_| is_by_road)
        else {
            return;
        };
        let road = &self.map.roads()[road];
        let middle = |index: usize| {
            road.sections[index]
                .middle
                .extend(road.sections[index].height_m)
        };
        let flat = |point: DVec3| point.with_z(0.0);
        let mut foot = middle(index);
        for other in [false, true]
            .into_iter()
            .filter_map(|is_backwards| road.after(index, is_backwards))
        {
            let share = share_along(
                flat(waypoint.position),
                flat(middle(index)),
                flat(middle(other)),
            );
            if share > 0.0 {
                foot = middle(index).lerp(middle(other), share.min(1.0));
            }
        }
        waypoint.position = foot.with_z(self.height_in_graph_m(road, foot));
        waypoint.radius_m = road.sections[index].width_m / 2.0;
        waypoint.is_kept = true;
    }
}
