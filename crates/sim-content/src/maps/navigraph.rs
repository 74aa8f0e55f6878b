//! Rebuilds roads from the game's navigation graph, for a capture that has no drivable road.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use sim_core::roads::{Lanes, Road, RoadSurface, Section, Spline};
use tcom_protocol::Value;
use tcom_protocol::observer::{RoadGraph, RoadLink};

use crate::field_values::field_text;
use crate::scenery::{RoadBudget, RoadFields, checked_section};

const MAX_LANES_PER_DIRECTION: usize = 100;

/// The graph's links: maps a node's name and a neighbour's name to the link between them.
type Adjacency<'a> = BTreeMap<&'a str, BTreeMap<&'a str, RoadLink<'a>>>;

/// Builds a road for each chain of links from one fork or dead end to the next.
///
/// `positions` holds the positions of the graph's nodes.
pub(super) fn build_roads(
    graph: RoadGraph,
    positions: &BTreeMap<String, DVec3>,
    budget: &mut RoadBudget,
) -> Result<Vec<Road>, String> {
    let half_widths = by_name(graph.half_widths_m());
    let adjacency: Adjacency = by_name(
        graph
            .links()
            .map(|(name, links)| (name, by_name(links.map(|link| (link.to, link))))),
    );

    // Closed loops have no fork, so they come last and start anywhere.
    let (inner_nodes, end_nodes): (Vec<_>, Vec<_>) =
        adjacency.iter().partition(|(_, links)| links.len() == 2);
    let mut visited_links = BTreeSet::new();
    let mut roads = Vec::new();
    for (&start, links) in end_nodes.into_iter().chain(inner_nodes) {
        for (&second, &first_link) in links {
            let chain = follow_chain(&adjacency, start, second, &mut visited_links);
            if chain.len() < 2 {
                continue;
            }

            let mut nodes = Vec::new();
            for name in chain {
                nodes.push(node_section(name, positions, &half_widths)?);
            }
            if first_link.start_node() == Some(second) {
                nodes.reverse();
            }

            let mut road = road_from_link(first_link);
            budget.shape_road(&mut road, nodes, Spline::Rounded)?;
            roads.push(road);
        }
    }
    Ok(roads)
}

/// Collects the entries whose node has a text as its name.
fn by_name<'a, T>(entries: impl Iterator<Item = (&'a Value, T)>) -> BTreeMap<&'a str, T> {
    entries
        .filter_map(|(name, value)| Some((name.as_text()?, value)))
        .collect()
}

/// Walks from `start` through `second` until it reaches a fork, a dead end or a visited link, and
/// returns the names of the nodes on the way.
///
/// `visited_links` holds the two nodes of each link that any walk has used, in sorted order.
fn follow_chain<'a>(
    adjacency: &Adjacency<'a>,
    start: &'a str,
    second: &'a str,
    visited_links: &mut BTreeSet<[&'a str; 2]>,
) -> Vec<&'a str> {
    let mut chain = vec![start];
    let mut previous = start;
    let mut current = second;
    while visited_links.insert([previous.min(current), previous.max(current)]) {
        chain.push(current);
        let Some(links) = adjacency.get(current).filter(|links| links.len() == 2) else {
            break;
        };
        let Some(&next) = links.keys().find(|&&neighbour| neighbour != previous) else {
            break;
        };
        previous = current;
        current = next;
    }
    chain
}

/// Returns the cross-section of the road at the named node.
fn node_section(
    name: &str,
    positions: &BTreeMap<String, DVec3>,
    half_widths: &BTreeMap<&str, f64>,
) -> Result<Section, String> {
    let half_width_m = half_widths.get(name).copied();
    let (Some(&position), Some(half_width_m)) = (positions.get(name), half_width_m) else {
        return Err(format!("graph node '{name}' lacks its place or its width"));
    };
    checked_section(position.into(), 2.0 * half_width_m)
        .map_err(|requirement| format!("graph node '{name}' {requirement}"))
}

/// Creates a road without a shape from the fields of its first link.
fn road_from_link(link: RoadLink) -> Road {
    // The drivability defaults to 1. The link's own value comes later in the list, and so wins.
    let mut texts = vec![("drivability".to_owned(), "1".to_owned())];
    for (key, value) in link.properties() {
        if let Some(text) = field_text(value) {
            texts.push((key.to_owned(), text));
        }
    }
    let mut road = RoadFields::new(texts).read_road();

    let [forward, backward] = link
        .lane_counts()
        .map(|count| count.min(MAX_LANES_PER_DIRECTION) as u16);
    let lanes = Lanes { forward, backward };
    road.lanes = (lanes.count() > 0).then_some(lanes);
    road.surface = RoadSurface::Surveyed;
    road.has_graph_from_edges = false;
    road
}
