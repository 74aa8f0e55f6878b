//! Traffic lights. What they show follows from the time, so they keep no state but their settings.

use glam::DVec2;

use super::{Link, NodeId, RoadGraph};

/// What a signal shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are colours")]
pub enum Light {
    Green,
    Yellow,
    Red,
}

impl Light {
    /// In the order in which they are shown.
    pub const CYCLE: [Self; 3] = [Self::Green, Self::Yellow, Self::Red];
}

/// Runs the signals on one axis of a junction. Each two that follow each other in the list take
/// turns.
#[derive(Debug, Clone, PartialEq)]
pub struct Controller {
    /// For each light of the cycle; infinite for one that never ends. Its red also lasts through
    /// the other's turn.
    pub durations_s: [f64; 3],
}

/// The light for one way into a junction.
#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    /// The middle of the lane, at the stop line.
    pub place: DVec2,
    /// The way that its traffic drives.
    pub heading: DVec2,
    /// Its index in [`Signals::controllers`].
    pub controller: usize,
    /// What it shows whatever the time.
    pub forced: Option<Light>,
}

/// All traffic lights of a level.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Signals {
    /// Two for each junction.
    pub controllers: Vec<Controller>,
    /// The signals.
    pub all: Vec<Signal>,
}

/// The junction node nearest to a place, and those whose stop lines reach its own, as in an
/// OpenDRIVE junction.
fn junction_nodes(graph: &RoadGraph, place: DVec2) -> Vec<NodeId> {
    const REACH_M: f64 = 60.0;
    let distance_m = |id: &NodeId| graph.node(*id).position.truncate().distance(place);
    let mut near: Vec<_> = graph
        .junctions_near(place, REACH_M)
        .filter(|id| distance_m(id) < REACH_M)
        .collect();
    near.sort_by(|one, other| distance_m(one).total_cmp(&distance_m(other)));
    let mut nodes: Vec<NodeId> = Vec::new();
    for id in near {
        let node = graph.node(id);
        let touches = |other: &NodeId| {
            let other = graph.node(*other);
            node.position.distance(other.position)
                < node.stop_line_m().unwrap_or(0.0) + other.stop_line_m().unwrap_or(0.0)
        };
        if nodes.is_empty() || nodes.iter().any(touches) {
            nodes.push(id);
        }
    }
    nodes
}

impl Signals {
    /// Puts lights at the junction that lies at `place`. False if there is none.
    pub(crate) fn add(&mut self, graph: &RoadGraph, place: DVec2) -> bool {
        let nodes = junction_nodes(graph, place);
        let centre = nodes
            .iter()
            .map(|id| graph.node(*id).position.truncate())
            .sum::<DVec2>()
            / nodes.len() as f64;
        let mut first_heading = None;
        for &id in &nodes {
            let node = graph.node(id);
            for link in graph
                .links_from(id)
                .map(Link::reversed)
                .filter(|link| !link.is_wrong_way())
            {
                let heading = link.heading();
                let comes_from_outside = heading.dot(centre - node.position.truncate()) > -1e-6;
                if comes_from_outside && !nodes.contains(&link.from.node) {
                    let is_across = heading.dot(*first_heading.get_or_insert(heading)).abs() < 0.7;
                    let controller = self.controllers.len() + usize::from(is_across);
                    let place = link.kerb_lane(1.0).truncate()
                        - heading * node.stop_line_m().unwrap_or(0.0);
                    self.all.push(Signal {
                        place,
                        heading,
                        controller,
                        forced: None,
                    });
                }
            }
        }
        if !nodes.is_empty() {
            self.controllers.extend([(); 2].map(|()| Controller {
                durations_s: [12.0, 4.0, 1.0],
            }));
        }
        !nodes.is_empty()
    }

    /// What a signal shows that long after the level was loaded.
    pub fn light(&self, signal: &Signal, time_s: f64) -> Light {
        let first = signal.controller - signal.controller % 2;
        let phases = (first..first + 2).flat_map(|controller| {
            let shown = move |light| {
                if controller == signal.controller {
                    light
                } else {
                    Light::Red
                }
            };
            Light::CYCLE
                .map(shown)
                .into_iter()
                .zip(self.controllers[controller].durations_s)
        });
        let mut left_s = time_s
            % phases
                .clone()
                .map(|(_, duration_s)| duration_s)
                .sum::<f64>();
        let now = phases.into_iter().find(|(_, duration_s)| {
            left_s -= duration_s;
            left_s < 0.0
        });
        signal
            .forced
            .or(now.map(|(light, _)| light))
            .unwrap_or(Light::Red)
    }

    /// The signal for a vehicle that enters a junction there.
    pub(crate) fn facing(&self, place: DVec2, heading: DVec2) -> Option<&Signal> {
        const REACH_M: f64 = 8.0;
        self.all.iter().find(|signal| {
            signal.place.distance(place) < REACH_M && signal.heading.dot(heading) > 0.7
        })
    }
}
