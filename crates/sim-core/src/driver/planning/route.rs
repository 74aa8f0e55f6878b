//! The nodes that a driver is going to pass. A route holds its own geometry, so it outlasts changes
//! of the graph.

use glam::DVec3;

use crate::math::closest_shares;
use crate::roads::{Link, NodeId, RoadGraph};

/// One node of a route.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::driver) struct Step {
    /// The link that leads to the node. A car that starts off its road has none for its first step.
    pub link: Option<Link>,
    pub node: NodeId,
    pub position: DVec3,
    pub radius_m: f64,
    /// The distance from the route's first node.
    pub along_m: f64,
    /// The speed that a client has asked for at the node.
    pub speed_mps: Option<f64>,
    /// At a junction, how far before the node vehicles wait.
    pub stop_line_m: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::driver) struct Route {
    pub steps: Vec<Step>,
    /// Whether more steps will follow, so that the car need not stop at the last.
    pub is_open: bool,
}

impl Route {
    /// Adds a node of the graph.
    pub fn push_node(&mut self, graph: &RoadGraph, id: NodeId, link: Option<Link>) {
        let node = graph.node(id);
        self.push(Step {
            link,
            node: id,
            position: node.position,
            radius_m: node.radius_m,
            along_m: 0.0,
            speed_mps: None,
            stop_line_m: node.stop_line_m(),
        });
    }

    /// Adds the far end of a link.
    pub fn push_link(&mut self, graph: &RoadGraph, link: Link) {
        self.push_node(graph, link.to.node, Some(link));
    }

    /// Adds a point that need not lie on any road.
    pub fn push_point(&mut self, position: DVec3, radius_m: f64, speed_mps: Option<f64>) {
        let link = self
            .steps
            .last()
            .map(|last| Link::between(last.position, position, radius_m));
        self.push(Step {
            link,
            node: NodeId::MAX,
            position,
            radius_m,
            along_m: 0.0,
            speed_mps,
            stop_line_m: None,
        });
    }

    fn push(&mut self, step: Step) {
        let along_m = self.steps.last().map_or(0.0, |last| {
            last.along_m + last.position.distance(step.position)
        });
        self.steps.push(Step { along_m, ..step });
    }

    /// The last step. A route is never empty once it has a plan.
    pub fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// The link that leaves a step.
    pub fn link_after(&self, index: usize) -> Option<Link> {
        self.steps.get(index + 1)?.link
    }

    /// The middle of the road and its radius at a step. Fused nodes lie off their links, so the
    /// links decide.
    pub(super) fn corner(&self, index: usize) -> (DVec3, f64) {
        let step = &self.steps[index];
        match (step.link.filter(|_| index > 0), self.link_after(index)) {
            (None, None) => (step.position, step.radius_m),
            (Some(arriving), None) => (arriving.to.position, arriving.to.radius_m),
            (None, Some(leaving)) => (leaving.from.position, leaving.from.radius_m),
            (Some(arriving), Some(leaving)) => (
                meeting_point(&arriving, &leaving),
                arriving.to.radius_m.midpoint(leaving.from.radius_m),
            ),
        }
    }
}

/// Where the centre lines of two links meet, but no farther from their ends than about a radius.
fn meeting_point(arriving: &Link, leaving: &Link) -> DVec3 {
    const SAME_PLACE_M: f64 = 0.07;
    let (end, start) = (arriving.to, leaving.from);
    let between = end.position.midpoint(start.position);
    let is_parallel = arriving.heading().perp_dot(leaving.heading()).abs() < 1e-9;
    if is_parallel || end.position.distance(start.position) < SAME_PLACE_M {
        return between;
    }
    let [arriving_share, leaving_share] = closest_shares(
        [arriving.from.position, end.position],
        [start.position, leaving.to.position],
    );
    let (end_reach, start_reach) = (
        end.radius_m / arriving.length_m(),
        start.radius_m / leaving.length_m(),
    );
    let crossing = arriving
        .at(arriving_share)
        .0
        .midpoint(leaving.at(leaving_share).0);
    match (
        (0.0..=1.0 + end_reach).contains(&arriving_share),
        (-start_reach..=1.0).contains(&leaving_share),
    ) {
        (true, true) => crossing,
        (true, false) => arriving.at(arriving_share.max(1.0 - end_reach)).0,
        (false, true) => leaving.at(leaving_share.min(start_reach)).0,
        (false, false) => between.move_towards(crossing, end.radius_m.midpoint(start.radius_m)),
    }
}
