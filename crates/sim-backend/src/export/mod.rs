//! The drivable roads in the formats of other tools.

mod opendrive;
mod osm;
mod sumo;

use std::collections::BTreeMap;

use glam::DVec3;
pub use opendrive::opendrive;
pub use osm::osm;
use sim_core::Land;
use sim_core::roads::{NodeId, Road};
pub use sumo::sumo;

const HEADER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// Each file's ending and its text.
pub type Files = Vec<(&'static str, String)>;

/// The graph with one point for each place where roads meet.
struct Network<'a> {
    points: BTreeMap<NodeId, DVec3>,
    /// Each road with its points in order, and its width at each. A looped one ends where it began.
    roads: Vec<(&'a Road, Vec<(NodeId, f64)>)>,
}

impl<'a> Network<'a> {
    fn of(land: &'a Land) -> Self {
        let map = land.map();
        let mut merged = petgraph::unionfind::UnionFind::new(map.nodes().len());
        map.joins().for_each(|[one, other]| _ = merged.union(one, other));
        let (mut points, mut roads) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (id, node) in map.nodes() {
            let point = merged.find(id);
            points.insert(point, land.node_position(point));
            roads.entry(node.road).or_default().push((point, node.section.width_m));
        }
        let finished = roads.into_iter().map(|(road, mut points)| {
            points.extend(points.first().copied().filter(|_| map.roads()[road].is_looped));
            points.dedup_by_key(|(point, _)| *point);
            (&map.roads()[road], points)
        });
        Self { points, roads: finished.filter(|(_, points)| points.len() > 1).collect() }
    }
}

/// Text as the value of an attribute.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '&' | '<' | '>' | '"' => format!("&#{};", u32::from(letter)),
        // XML cannot hold these at all.
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => " ".to_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
