//! Writes the navigation graph in the formats of other tools.
//!
//! Each exporter takes the static scene and returns the texts of its files, which the caller
//! writes to the user folder. SUMO gets the graph's nodes and links as they are. For
//! OpenStreetMap and OpenDRIVE, `find_stretches` first joins the links into stretches along which
//! nothing changes. A stretch becomes a way in OpenStreetMap, and in OpenDRIVE a road whose corners
//! `curve` rounds into arcs. All three exporters write through `xml`.

mod curve;
mod opendrive;
mod osm;
mod sumo;
mod xml;

pub use opendrive::to_opendrive;
pub use osm::to_osm;
use sim_core::roads::{Link, NodeId, RoadGraph};
pub use sumo::to_sumo;

/// The files of an export, each as its extension and its text.
pub type ExportedFiles = Vec<(&'static str, String)>;

/// Returns whether a stretch ends at a node. It does where roads meet or end, and where the lanes,
/// the speed limit or the road change.
fn ends_stretch(graph: &RoadGraph, id: NodeId) -> bool {
    let mut links = graph.links_from(id);
    let (Some(one), Some(other), None) = (links.next(), links.next(), links.next()) else {
        return true;
    };
    let properties = |link: Link| (link.lanes, link.keeps_left, link.speed_limit_mps, link.road);
    properties(one.reversed()) != properties(other)
}

/// Splits the graph into stretches: runs of links from one node that [`ends_stretch`] to the next.
///
/// Each stretch has a forward lane, and none ends where it begins.
fn find_stretches(graph: &RoadGraph) -> Vec<Vec<Link>> {
    let node_count = graph.nodes().len();
    let is_end: Vec<_> = (0..node_count).map(|id| ends_stretch(graph, id)).collect();
    let mut is_visited = vec![false; node_count];
    let mut stretches = Vec::new();

    // A loop without any change has no end node, so it comes last and starts anywhere.
    let end_nodes = (0..node_count).filter(|id| is_end[*id]);
    let inner_nodes = (0..node_count).filter(|id| !is_end[*id]);
    for start in end_nodes.chain(inner_nodes) {
        for first in graph.links_from(start) {
            if is_visited[first.to.node] || (is_visited[start] && !is_end[start]) {
                continue;
            }

            let mut links = vec![first];
            let mut last = first;
            while !is_end[last.to.node] && last.to.node != start {
                is_visited[last.to.node] = true;
                let onward = graph
                    .links_from(last.to.node)
                    .find(|link| link.to.node != last.from.node);
                let Some(next) = onward else {
                    break;
                };
                links.push(next);
                last = next;
            }

            if first.is_wrong_way() {
                links = links.into_iter().rev().map(Link::reversed).collect();
            }
            // A loop is cut in two, so that neither half ends where it begins.
            if last.to.node == start {
                stretches.push(links.split_off(links.len() / 2));
            }
            stretches.push(links);
        }
        is_visited[start] = true;
    }
    stretches
}

/// Returns whether any link starts at a node. The exports leave out the nodes that have none.
fn has_links(graph: &RoadGraph, id: NodeId) -> bool {
    graph.links_from(id).next().is_some()
}
