//! The nodes that a driver is going to pass.

use glam::DVec3;

use crate::math::closest_fractions;
use crate::roads::{Link, NodeId, RoadGraph};

/// One node of a route.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::vehicle::driver) struct RouteNode {
    /// The link that leads to this node. The first node has none if the car starts off its road.
    pub link: Option<Link>,
    /// The node's id in the road graph, or `NodeId::MAX` for a point that is not in the graph.
    pub id: NodeId,
    pub position: DVec3,
    /// Half the road's width.
    pub radius_m: f64,
    /// The distance from the route's first node.
    pub along_m: f64,
    /// The speed that a client has asked for at this node.
    pub speed_mps: Option<f64>,
    /// How far before this node vehicles wait, if the node is a junction.
    pub stop_line_m: Option<f64>,
}

/// The nodes that a driver is going to pass. A route holds its own geometry, so it outlasts changes
/// of the road graph.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::vehicle::driver) struct Route {
    pub nodes: Vec<RouteNode>,
    /// Whether more nodes will be appended, so that the car need not stop at the last.
    pub is_open_ended: bool,
}

/// The middle and the half width of the road at a node of a route.
pub(super) struct Corner {
    pub middle: DVec3,
    pub radius_m: f64,
}

impl Route {
    /// Appends a node of the graph, which is reached along `link`.
    pub fn push_node(&mut self, graph: &RoadGraph, id: NodeId, link: Option<Link>) {
        let node = graph.node(id);
        self.push(RouteNode {
            link,
            id,
            position: node.position,
            radius_m: node.radius_m,
            along_m: 0.0,
            speed_mps: None,
            stop_line_m: node.stop_line_m(),
        });
    }

    /// Appends the node at the far end of a link.
    pub fn push_link(&mut self, graph: &RoadGraph, link: Link) {
        self.push_node(graph, link.to.node, Some(link));
    }

    /// Appends a point that need not lie on any road.
    pub fn push_point(&mut self, position: DVec3, radius_m: f64, speed_mps: Option<f64>) {
        let link = self
            .nodes
            .last()
            .map(|last| Link::off_road(last.position, position, radius_m));
        self.push(RouteNode {
            link,
            id: NodeId::MAX,
            position,
            radius_m,
            along_m: 0.0,
            speed_mps,
            stop_line_m: None,
        });
    }

    /// Appends a node, and fills in its distance along the route.
    fn push(&mut self, node: RouteNode) {
        let along_m = match self.nodes.last() {
            Some(last) => last.along_m + last.position.distance(node.position),
            None => 0.0,
        };
        self.nodes.push(RouteNode { along_m, ..node });
    }

    /// The last node. A route is never empty once it has a plan.
    pub fn last(&self) -> &RouteNode {
        &self.nodes[self.nodes.len() - 1]
    }

    /// The link that leaves the node at `index`.
    pub fn link_after(&self, index: usize) -> Option<Link> {
        self.nodes.get(index + 1)?.link
    }

    /// The road's geometry at the node at `index`. A merged node lies off its links, so the links'
    /// own ends decide (`getPathNodePosition` in `vehicle/ai.lua`).
    pub(super) fn corner(&self, index: usize) -> Corner {
        let node = &self.nodes[index];
        let arriving = if index > 0 { node.link } else { None };
        match (arriving, self.link_after(index)) {
            (None, None) => Corner {
                middle: node.position,
                radius_m: node.radius_m,
            },
            (Some(arriving), None) => Corner {
                middle: arriving.to.position,
                radius_m: arriving.to.radius_m,
            },
            (None, Some(leaving)) => Corner {
                middle: leaving.from.position,
                radius_m: leaving.from.radius_m,
            },
            (Some(arriving), Some(leaving)) => Corner {
                middle: meeting_point(&arriving, &leaving),
                radius_m: arriving.to.radius_m.midpoint(leaving.from.radius_m),
            },
        }
    }
}

/// The point where the centre lines of two links meet, but no farther from their ends than about a
/// radius.
fn meeting_point(arriving: &Link, leaving: &Link) -> DVec3 {
    const SAME_POSITION_M: f64 = 0.07;
    let end = arriving.to;
    let start = leaving.from;
    let midpoint = end.position.midpoint(start.position);
    let is_parallel = arriving.heading().perp_dot(leaving.heading()).abs() < 1e-9;
    if is_parallel || end.position.distance(start.position) < SAME_POSITION_M {
        return midpoint;
    }

    let [arriving_fraction, leaving_fraction] = closest_fractions(
        [arriving.from.position, end.position],
        [start.position, leaving.to.position],
    );
    let crossing = arriving
        .middle_at(arriving_fraction)
        .midpoint(leaving.middle_at(leaving_fraction));

    // Each link may be extended by its radius, which is expressed here as a fraction of its length.
    let end_margin = end.radius_m / arriving.length_m();
    let start_margin = start.radius_m / leaving.length_m();
    let is_on_arriving = (0.0..=1.0 + end_margin).contains(&arriving_fraction);
    let is_on_leaving = (-start_margin..=1.0).contains(&leaving_fraction);
    if is_on_arriving && is_on_leaving {
        crossing
    } else if is_on_arriving {
        arriving.middle_at(arriving_fraction.max(1.0 - end_margin))
    } else if is_on_leaving {
        leaving.middle_at(leaving_fraction.min(start_margin))
    } else {
        midpoint.move_towards(crossing, end.radius_m.midpoint(start.radius_m))
    }
}
