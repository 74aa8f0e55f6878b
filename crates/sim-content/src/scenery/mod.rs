//! The roads and objects that a file describes, and the parts that all readers of roads share.
//!
//! Every reader returns a [`Scenery`], which is added to the static scene when a level is built or
//! a scenario is loaded. A reader checks each point of a road with [`checked_section`], and charges
//! the road to a [`RoadBudget`], so that a small file cannot describe a huge map. Captures and
//! prefabs describe a road by the game's text fields, which [`RoadFields`] reads.

mod road_budget;
mod road_fields;

use std::collections::BTreeMap;

use glam::DVec3;
pub use road_budget::RoadBudget;
pub(crate) use road_fields::RoadFields;
use sim_core::roads::{Road, Section};
use sim_core::{SceneObject, StaticScene};

use crate::geometry;

const MAX_WIDTH_M: f64 = 1000.0;

/// The roads and objects that a file adds to a level.
#[derive(Debug, Clone, Default)]
pub struct Scenery {
    /// The roads, each with its shape.
    pub roads: Vec<Road>,
    /// The objects, including the waypoints.
    pub objects: Vec<SceneObject>,
    /// Points that drivers can be sent to by name, but that are not objects.
    pub named_points: BTreeMap<String, DVec3>,
}

impl Scenery {
    pub(crate) fn append(&mut self, other: Self) {
        self.roads.extend(other.roads);
        self.objects.extend(other.objects);
        self.named_points.extend(other.named_points);
    }

    /// Copies the roads, objects and named points into a static scene.
    pub fn add_to(&self, scene: &mut StaticScene) {
        scene.add_roads(self.roads.iter().cloned());
        scene.add_objects(self.objects.iter().cloned());
        scene.add_named_points(self.named_points.clone());
    }

    /// Counts the things that take memory: the objects, the roads, and the roads' sections.
    pub(crate) fn item_count(&self) -> usize {
        let road_items = |road: &Road| road.sections.len().max(road.edges.len()) + 1;
        self.objects.len() + self.roads.iter().map(road_items).sum::<usize>()
    }

    /// Returns whether there is no road and no object.
    pub fn is_empty(&self) -> bool {
        self.roads.is_empty() && self.objects.is_empty()
    }
}

/// Checks the position and the width of a point of a road, and returns its unbanked cross-section.
///
/// The error is a requirement that starts with "must be".
pub(crate) fn checked_section(xyz: [f64; 3], width_m: f64) -> Result<Section, String> {
    if !(0.0..=MAX_WIDTH_M).contains(&width_m) {
        return Err(format!(
            "must be from 0 to {MAX_WIDTH_M} m wide, not {width_m}"
        ));
    }
    let middle = geometry::checked_position(xyz)?;
    Ok(Section::unbanked(middle, width_m))
}
