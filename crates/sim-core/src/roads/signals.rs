//! Traffic lights. Their colours follow from the time, so they keep no state but their settings.

use glam::DVec2;

use super::{NodeId, RoadGraph};

/// The cosine of the largest angle, about 45°, at which two headings count as the same.
const SAME_HEADING_COSINE: f64 = 0.7;

/// The colour that a traffic signal shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are colours")]
pub enum LightColour {
    Green,
    Yellow,
    Red,
}

impl LightColour {
    /// The colours in the order in which a signal shows them.
    pub const CYCLE: [Self; 3] = [Self::Green, Self::Yellow, Self::Red];
}

/// The timing of the signals on one axis of a junction. The two controllers of a junction take
/// turns.
#[derive(Debug, Clone, PartialEq)]
pub struct SignalController {
    /// The duration of each colour in [`LightColour::CYCLE`], which is infinite for one that never
    /// ends. Red also lasts through the other controller's turn.
    pub durations_s: [f64; 3],
}

/// The traffic light for one way into a junction.
#[derive(Debug, Clone, PartialEq)]
pub struct TrafficSignal {
    /// The middle of the lane, at the stop line.
    pub position: DVec2,
    /// The direction in which the signal's traffic drives.
    pub heading: DVec2,
    /// The index of the signal's controller in [`TrafficSignals::controllers`].
    pub controller: usize,
    /// A colour that the signal shows whatever the time.
    pub forced_colour: Option<LightColour>,
}

/// All traffic lights of a level.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrafficSignals {
    /// The controllers, in pairs: two consecutive ones for each junction.
    pub controllers: Vec<SignalController>,
    /// The signals of all junctions.
    pub all: Vec<TrafficSignal>,
}

/// Finds the junction node nearest to `position`, and the nodes whose stop lines overlap with it.
/// An OpenDRIVE junction has several such nodes.
fn junction_nodes(graph: &RoadGraph, position: DVec2) -> Vec<NodeId> {
    const SEARCH_RADIUS_M: f64 = 60.0;
    let distance_m = |id: &NodeId| graph.node(*id).position.truncate().distance(position);
    let mut candidates: Vec<_> = graph
        .junctions_near(position, SEARCH_RADIUS_M)
        .filter(|id| distance_m(id) < SEARCH_RADIUS_M)
        .collect();
    candidates.sort_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));

    let mut nodes: Vec<NodeId> = Vec::new();
    for id in candidates {
        let node = graph.node(id);
        let overlaps = |other: &NodeId| {
            let other = graph.node(*other);
            node.position.distance(other.position)
                < node.stop_line_m().unwrap_or(0.0) + other.stop_line_m().unwrap_or(0.0)
        };
        if nodes.is_empty() || nodes.iter().any(overlaps) {
            nodes.push(id);
        }
    }
    nodes
}

impl TrafficSignals {
    /// Puts a signal on each way into the junction at `position`. Returns false if there is no
    /// junction.
    pub(crate) fn add_at_junction(&mut self, graph: &RoadGraph, position: DVec2) -> bool {
        const DEFAULT_TIMING: SignalController = SignalController {
            durations_s: [12.0, 4.0, 1.0],
        };
        let nodes = junction_nodes(graph, position);
        if nodes.is_empty() {
            return false;
        }
        let node_positions = nodes.iter().map(|id| graph.node(*id).position.truncate());
        let centre = node_positions.sum::<DVec2>() / nodes.len() as f64;

        // The first entry defines the axis of the first controller. Entries across that axis get
        // the second.
        let mut first_heading = None;
        for &id in &nodes {
            let node = graph.node(id);
            for leaving in graph.links_from(id) {
                let arriving = leaving.reversed();
                let heading = arriving.heading();
                let points_inwards = heading.dot(centre - node.position.truncate()) > -1e-6;
                let is_entry = !arriving.is_wrong_way()
                    && points_inwards
                    && !nodes.contains(&arriving.from.node);
                if !is_entry {
                    continue;
                }
                let axis = *first_heading.get_or_insert(heading);
                let is_across = heading.dot(axis).abs() < SAME_HEADING_COSINE;
                let stop_line_m = node.stop_line_m().unwrap_or(0.0);
                self.all.push(TrafficSignal {
                    position: arriving.kerb_lane_middle(1.0).truncate() - heading * stop_line_m,
                    heading,
                    controller: self.controllers.len() + usize::from(is_across),
                    forced_colour: None,
                });
            }
        }
        self.controllers.extend([DEFAULT_TIMING, DEFAULT_TIMING]);
        true
    }

    /// The colour that a signal shows `time_s` after the level was loaded.
    pub fn colour_at(&self, signal: &TrafficSignal, time_s: f64) -> LightColour {
        if let Some(colour) = signal.forced_colour {
            return colour;
        }
        let first = signal.controller - signal.controller % 2;
        let pair = &self.controllers[first..first + 2];
        let cycle_s: f64 = pair
            .iter()
            .flat_map(|controller| controller.durations_s)
            .sum();

        let mut remaining_s = time_s % cycle_s;
        for (index, controller) in (first..).zip(pair) {
            for (colour, duration_s) in LightColour::CYCLE.into_iter().zip(controller.durations_s) {
                remaining_s -= duration_s;
                if remaining_s < 0.0 {
                    let is_own_turn = index == signal.controller;
                    return if is_own_turn {
                        colour
                    } else {
                        LightColour::Red
                    };
                }
            }
        }
        LightColour::Red
    }

    /// Finds the signal for a vehicle that enters a junction at `position`, along `heading`.
    pub(crate) fn find_signal(&self, position: DVec2, heading: DVec2) -> Option<&TrafficSignal> {
        const SEARCH_RADIUS_M: f64 = 8.0;
        self.all.iter().find(|signal| {
            signal.position.distance(position) < SEARCH_RADIUS_M
                && signal.heading.dot(heading) > SAME_HEADING_COSINE
        })
    }
}
