//! Roads and objects from files: what their readers share, and the readers of real maps.

pub mod capture;
pub mod opendrive;

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::roads::{Road, Section};
use sim_core::{Land, Object};

use crate::geometry;

/// Of all roads in one file or request. Each 4 m of it takes memory.
const MAX_LENGTH_M: f64 = 2e6;
const MAX_WIDTH_M: f64 = 1000.0;

/// What a file adds to a level.
#[derive(Debug, Clone, Default)]
pub struct Scenery {
    pub roads: Vec<Road>,
    pub objects: Vec<Object>,
    /// Names that drivers can be sent to, and that are no objects.
    pub places: BTreeMap<String, DVec3>,
}

impl Scenery {
    pub fn append(&mut self, other: Self) {
        self.roads.extend(other.roads);
        self.objects.extend(other.objects);
        self.places.extend(other.places);
    }

    pub fn add_to(&self, land: &mut Land) {
        land.add_roads(self.roads.iter().cloned());
        self.objects.iter().for_each(|object| _ = land.add_object(object.clone()));
    }

    /// What takes memory: its objects, and the sections of its roads.
    pub fn items(&self) -> usize {
        self.objects.len() + self.roads.iter().map(|road| road.sections.len() + 1).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.roads.is_empty() && self.objects.is_empty()
    }
}

/// Counts the length of the roads from one source.
#[derive(Debug, Default)]
pub struct RoadBudget {
    spent_m: f64,
}

impl RoadBudget {
    pub fn spend(&mut self, nodes: &[Section]) -> Result<(), String> {
        let closing_m = nodes.first().zip(nodes.last()).map_or(0.0, |(first, last)| first.middle.distance(last.middle));
        self.spent_m +=
            nodes.windows(2).map(|pair| pair[0].middle.distance(pair[1].middle)).sum::<f64>().max(closing_m);
        if self.spent_m > MAX_LENGTH_M {
            return Err(format!("the roads may be {} km long in all", MAX_LENGTH_M / 1000.0));
        }
        Ok(())
    }
}

/// The error says what it must be.
pub fn section(xyz: [f64; 3], width_m: f64) -> Result<Section, String> {
    if !(0.0..=MAX_WIDTH_M).contains(&width_m) {
        return Err(format!("must be from 0 to {MAX_WIDTH_M} m wide, not {width_m}"));
    }
    geometry::position(xyz).map(|middle| Section { middle: middle.truncate(), height_m: middle.z, width_m })
}

/// A road without sections, from the fields of a `DecalRoad` as the game writes them.
pub fn road_from_fields(fields: Vec<(String, String)>) -> Road {
    let text =
        |name: &str| fields.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, text)| text.as_str());
    let positive = |name| text(name)?.parse().ok().filter(|number: &f64| (1e-3..1e3).contains(number));
    let flag = |name| matches!(text(name), Some("1" | "true" | "True"));
    Road {
        drivability: positive("drivability").map_or(-1.0, |drivability| drivability.min(1.0)),
        speed_limit_mps: positive("speedLimit").unwrap_or(Road::default().speed_limit_mps),
        is_one_way: flag("oneWay"),
        is_looped: flag("looped"),
        fields,
        ..Road::default()
    }
}

/// A field's value as the game gives it back: always text.
pub fn field_text(value: &tcom_protocol::Value) -> Option<String> {
    use tcom_protocol::Value;
    match value {
        Value::Text(text) => Some(text.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        Value::List(items) => Some(items.iter().filter_map(field_text).collect::<Vec<_>>().join(" ")),
        _ => None,
    }
}
