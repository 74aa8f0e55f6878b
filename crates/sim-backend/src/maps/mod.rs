//! Roads and objects from files: the readers of real maps, and the parts that all readers share.
//!
//! Every reader returns a [`Scenery`], which is added to the static scene when a level is built or
//! a scenario is loaded. A reader checks each point of a road with [`checked_section`], and charges
//! the road to a [`RoadBudget`], so that a small file cannot describe a huge map.
//!
//! A level's data file may name one of two kinds of real map. [`opendrive`] groups the lanes of an
//! OpenDRIVE file into carriageways, which `carriageway` turns into roads. [`capture`] takes the
//! roads from the game's recorded replies, or has `navigraph` rebuild them from the recorded
//! navigation graph. Captures and prefabs describe a road by the game's text fields, which
//! [`RoadFields`] reads.

pub mod capture;
mod carriageway;
mod navigraph;
pub mod opendrive;
mod road_fields;

use std::collections::BTreeMap;

use glam::DVec3;
pub use road_fields::{RoadFields, field_text};
use sim_core::roads::{Road, Section, Spline};
use sim_core::{SceneObject, StaticScene};

use crate::geometry;

/// Maximum total length of the roads in one file or request. Every 4 m of road take memory.
const MAX_LENGTH_M: f64 = 2e6;
/// Maximum number of edges that the improved splines of one file or request may make.
const MAX_EDGES: usize = 1_000_000;
const MAX_WIDTH_M: f64 = 1000.0;

/// The roads and objects that a file adds to a level.
#[derive(Debug, Clone, Default)]
pub struct Scenery {
    pub roads: Vec<Road>,
    pub objects: Vec<SceneObject>,
    /// Points that drivers can be sent to by name, but that are not objects.
    pub named_points: BTreeMap<String, DVec3>,
}

impl Scenery {
    pub fn append(&mut self, other: Self) {
        self.roads.extend(other.roads);
        self.objects.extend(other.objects);
        self.named_points.extend(other.named_points);
    }

    /// Copies the roads, objects and named points into a static scene.
    pub fn add_to(&self, scene: &mut StaticScene) {
        scene.add_roads(self.roads.iter().cloned());
        for object in &self.objects {
            scene.add_object(object.clone());
        }
        scene.add_named_points(self.named_points.clone());
    }

    /// Counts the things that take memory: the objects, the roads, and the roads' sections.
    pub fn item_count(&self) -> usize {
        let road_items = |road: &Road| road.sections.len().max(road.edges.len()) + 1;
        self.objects.len() + self.roads.iter().map(road_items).sum::<usize>()
    }

    /// Returns whether there is no road and no object.
    pub fn is_empty(&self) -> bool {
        self.roads.is_empty() && self.objects.is_empty()
    }
}

/// Limits the total length and the total number of edges of the roads in one file or request.
#[derive(Debug, Default)]
pub struct RoadBudget {
    total_length_m: f64,
    total_edges: usize,
}

impl RoadBudget {
    /// Lays `road` through `nodes`, if the budget has room for it.
    pub fn shape(
        &mut self,
        road: &mut Road,
        nodes: Vec<Section>,
        spline: Spline,
    ) -> Result<(), String> {
        let total_before_m = self.total_length_m;
        self.charge(&nodes)?;
        if let Spline::Improved { smoothness, detail } = spline {
            self.total_edges += nodes.len() * Spline::steps_per_span(detail) as usize;
            if self.total_edges > MAX_EDGES {
                return Err(format!("the roads may have {MAX_EDGES} edges in all"));
            }
            // Long tangents make a curve much longer than the lines between its nodes.
            let length_m = self.total_length_m - total_before_m;
            self.charge_length(length_m * (smoothness.abs() - 1.0).max(0.0))?;
        }
        road.set_nodes(nodes, spline);
        Ok(())
    }

    /// Charges the length of the straight lines between `nodes`.
    pub fn charge(&mut self, nodes: &[Section]) -> Result<(), String> {
        let end_to_end_m = match (nodes.first(), nodes.last()) {
            (Some(first), Some(last)) => first.middle.distance(last.middle),
            _ => 0.0,
        };
        // The game's older spline rule takes a step for each metre by which the width changes, too.
        let span_m = |pair: &[Section]| {
            (pair[1].middle - pair[0].middle)
                .extend(pair[1].width_m - pair[0].width_m)
                .length()
        };
        let length_m: f64 = nodes.windows(2).map(span_m).sum();
        self.charge_length(length_m.max(end_to_end_m))
    }

    fn charge_length(&mut self, length_m: f64) -> Result<(), String> {
        self.total_length_m += length_m;
        if self.total_length_m > MAX_LENGTH_M {
            return Err(format!(
                "the roads may be {} km long in all",
                MAX_LENGTH_M / 1000.0
            ));
        }
        Ok(())
    }
}

/// Checks the position and the width of a point of a road, and returns its unbanked cross-section.
///
/// The error is a requirement that starts with "must be".
pub fn checked_section(xyz: [f64; 3], width_m: f64) -> Result<Section, String> {
    if !(0.0..=MAX_WIDTH_M).contains(&width_m) {
        return Err(format!(
            "must be from 0 to {MAX_WIDTH_M} m wide, not {width_m}"
        ));
    }
    let middle = geometry::position(xyz)?;
    Ok(Section::unbanked(middle, width_m))
}
