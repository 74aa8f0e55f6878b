//! Roads and objects from files: what their readers share, and the readers of real maps.

pub mod capture;
mod carriageway;
mod fields;
pub mod opendrive;

use std::collections::BTreeMap;

pub use fields::{RoadFields, field_text};
use glam::DVec3;
use sim_core::roads::{Road, Section, Spline};
use sim_core::{SceneObject, StaticScene};

use crate::geometry;

/// Of all roads in one file or request. Each 4 m of it takes memory.
const MAX_LENGTH_M: f64 = 2e6;
/// The most edges that the splines of those roads may make.
const MAX_EDGES: usize = 1_000_000;
const MAX_WIDTH_M: f64 = 1000.0;

/// What a file adds to a level.
#[derive(Debug, Clone, Default)]
pub struct Scenery {
    pub roads: Vec<Road>,
    pub objects: Vec<SceneObject>,
    /// Names that drivers can be sent to, and that are no objects.
    pub places: BTreeMap<String, DVec3>,
}

impl Scenery {
    pub fn append(&mut self, other: Self) {
        self.roads.extend(other.roads);
        self.objects.extend(other.objects);
        self.places.extend(other.places);
    }

    pub fn add_to(&self, land: &mut StaticScene) {
        land.add_roads(self.roads.iter().cloned());
        self.objects
            .iter()
            .for_each(|object| _ = land.add_object(object.clone()));
        land.add_named_points(self.places.clone());
    }

    /// What takes memory: its objects, and the sections of its roads.
    pub fn items(&self) -> usize {
        self.objects.len()
            + self
                .roads
                .iter()
                .map(|road| road.sections.len().max(road.edges.len()) + 1)
                .sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.roads.is_empty() && self.objects.is_empty()
    }
}

/// Counts the length of the roads from one source.
#[derive(Debug, Default)]
pub struct RoadBudget {
    spent_m: f64,
    edges: usize,
}

impl RoadBudget {
    /// Lays a road through `nodes`, if the budget has room for it.
    pub fn shape(
        &mut self,
        road: &mut Road,
        nodes: Vec<Section>,
        spline: Spline,
    ) -> Result<(), String> {
        let before_m = self.spent_m;
        self.spend(&nodes)?;
        if let Spline::Improved { smoothness, detail } = spline {
            self.edges += nodes.len() * Spline::steps_per_span(detail) as usize;
            if self.edges > MAX_EDGES {
                return Err(format!("the roads may have {MAX_EDGES} edges in all"));
            }
            // Long tangents make a curve much longer than the lines between its nodes.
            self.spend_m((self.spent_m - before_m) * (smoothness.abs() - 1.0).max(0.0))?;
        }
        road.set_nodes(nodes, spline);
        Ok(())
    }

    pub fn spend(&mut self, nodes: &[Section]) -> Result<(), String> {
        let closing_m = nodes
            .first()
            .zip(nodes.last())
            .map_or(0.0, |(first, last)| first.middle.distance(last.middle));
        // The game's older spline rule takes a step for each metre by which the width changes, too.
        let length_m = |pair: &[Section]| {
            (pair[1].middle - pair[0].middle)
                .extend(pair[1].width_m - pair[0].width_m)
                .length()
        };
        self.spend_m(nodes.windows(2).map(length_m).sum::<f64>().max(closing_m))
    }

    fn spend_m(&mut self, length_m: f64) -> Result<(), String> {
        self.spent_m += length_m;
        if self.spent_m > MAX_LENGTH_M {
            return Err(format!(
                "the roads may be {} km long in all",
                MAX_LENGTH_M / 1000.0
            ));
        }
        Ok(())
    }
}

/// The error says what it must be.
pub fn section(xyz: [f64; 3], width_m: f64) -> Result<Section, String> {
    if !(0.0..=MAX_WIDTH_M).contains(&width_m) {
        return Err(format!(
            "must be from 0 to {MAX_WIDTH_M} m wide, not {width_m}"
        ));
    }
    geometry::position(xyz).map(|middle| Section::unbanked(middle, width_m))
}
