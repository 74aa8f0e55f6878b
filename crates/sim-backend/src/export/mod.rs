//! The navigation graph in the formats of other tools.

mod curve;
mod opendrive;
mod osm;
mod sumo;

pub use opendrive::opendrive;
pub use osm::osm;
use sim_core::roads::{Link, NodeId, RoadGraph};
pub use sumo::sumo;

const HEADER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// Each file's ending and its text.
pub type Files = Vec<(&'static str, String)>;

/// Whether something changes at a node: roads meet or end there, or the lanes, the limit or the
/// road are others.
fn ends_stretch(graph: &RoadGraph, id: NodeId) -> bool {
    let mut links = graph.links_from(id);
    let (Some(one), Some(other), None) = (links.next(), links.next(), links.next()) else {
        return true;
    };
    let traits = |link: Link| (link.lanes, link.keeps_left, link.speed_limit_mps, link.road);
    traits(one.reversed()) != traits(other)
}

/// The runs of links from one change to the next. Each has a forward lane, and none ends where it
/// begins.
fn stretches(graph: &RoadGraph) -> Vec<Vec<Link>> {
    let is_end: Vec<_> = (0..graph.nodes().len())
        .map(|id| ends_stretch(graph, id))
        .collect();
    let (mut is_walked, mut stretches) = (vec![false; is_end.len()], Vec::new());
    // A loop without any change comes last, and starts anywhere.
    let starts = (0..is_end.len())
        .filter(|id| is_end[*id])
        .chain((0..is_end.len()).filter(|id| !is_end[*id]));
    for start in starts {
        for first in graph.links_from(start) {
            if is_walked[first.to.node] || (is_walked[start] && !is_end[start]) {
                continue;
            }
            let (mut links, mut last) = (vec![first], first);
            while !is_end[last.to.node] && last.to.node != start {
                is_walked[last.to.node] = true;
                let Some(next) = graph
                    .links_from(last.to.node)
                    .find(|next| next.to.node != last.from.node)
                else {
                    break;
                };
                links.push(next);
                last = next;
            }
            if first.is_wrong_way() {
                links = links.into_iter().rev().map(Link::reversed).collect();
            }
            if last.to.node == start {
                stretches.push(links.split_off(links.len() / 2));
            }
            stretches.push(links);
        }
        is_walked[start] = true;
    }
    stretches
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
