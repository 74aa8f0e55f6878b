//! The list of roads in the releases that key it by name.

use std::collections::BTreeSet;

use sim_core::roads::Road;
use tcom_protocol::messages::{Map, RoadDescription};

/// Describes each road under its name. The id, as text, stands in for a missing or repeated name.
pub fn describe_by_name<'a>(
    roads: impl Iterator<Item = &'a Road>,
    describe: fn(&Road) -> RoadDescription,
) -> Map<RoadDescription> {
    let mut used_names = BTreeSet::new();
    let descriptions = roads.map(|road| {
        let key = if !road.name.is_empty() && used_names.insert(&road.name) {
            road.name.clone()
        } else {
            road.id.to_string()
        };
        (key, describe(road))
    });
    descriptions.collect()
}
