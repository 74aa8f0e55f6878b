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

impl SignalController {
    /// The duration of the controller's turn.
    pub fn turn_s(&self) -> f64 {
        self.durations_s.iter().sum()
    }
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
    /// The light that a client has last forced on the signal.
    forced: Option<ForcedLight>,
}

/// A light that a signal shows in place of its controller's.
#[derive(Debug, Clone, Copy, PartialEq)]
struct ForcedLight {
    /// The colour, or `None` for a dark signal.
    colour: Option<LightColour>,
    /// The reading of the signals' timer at which the controller takes over again.
    until_s: f64,
}

/// All traffic lights of a level.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TrafficSignals {
    /// The controllers, in pairs: two consecutive ones for each junction.
    pub controllers: Vec<SignalController>,
    /// The signals of all junctions.
    pub all: Vec<TrafficSignal>,
    /// The level's time at which the timer was last reset.
    timer_start_s: f64,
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
                    forced: None,
                });
            }
        }
        self.controllers.extend([DEFAULT_TIMING, DEFAULT_TIMING]);
        true
    }

    /// The reading of the timer that all junctions follow, `time_s` after the level was loaded.
    pub fn timer_s(&self, time_s: f64) -> f64 {
        time_s - self.timer_start_s
    }

    /// Starts the cycle of every junction again, which also releases all forced signals.
    pub fn reset_timer(&mut self, time_s: f64) {
        self.timer_start_s = time_s;
        for signal in &mut self.all {
            signal.forced = None;
        }
    }

    /// The duration of a junction's cycle.
    pub fn cycle_s(&self, junction: usize) -> f64 {
        self.controllers[2 * junction].turn_s() + self.controllers[2 * junction + 1].turn_s()
    }

    /// The times within a junction's cycle at which its six steps begin: the colours of the first
    /// controller, and then those of the second.
    fn step_starts_s(&self, junction: usize) -> [f64; 6] {
        let mut starts_s = [0.0; 6];
        for step in 0..5 {
            let controller = &self.controllers[2 * junction + step / 3];
            starts_s[step + 1] = starts_s[step] + controller.durations_s[step % 3];
        }
        starts_s
    }

    /// The index of the step that a junction is in, `time_s` after the level was loaded.
    pub fn step_at(&self, junction: usize, time_s: f64) -> usize {
        let in_cycle_s = self.timer_s(time_s) % self.cycle_s(junction);
        let starts_s = self.step_starts_s(junction);
        // A cycle without a duration stays in its last step, in which all lights are red.
        starts_s
            .iter()
            .rposition(|start_s| *start_s <= in_cycle_s)
            .unwrap_or(starts_s.len() - 1)
    }

    /// The colour that a signal shows `time_s` after the level was loaded, or `None` if it is dark.
    pub fn colour_at(&self, signal: &TrafficSignal, time_s: f64) -> Option<LightColour> {
        if let Some(forced) = signal.forced
            && self.timer_s(time_s) < forced.until_s
        {
            return forced.colour;
        }
        let step = self.step_at(signal.controller / 2, time_s);
        let is_own_turn = step / 3 == signal.controller % 2;
        Some(if is_own_turn {
            LightColour::CYCLE[step % 3]
        } else {
            LightColour::Red
        })
    }

    /// Makes the signal at `index` show a colour, or none, until its controller next changes its
    /// state, as the game does (ge/extensions/core/trafficSignals.lua).
    pub fn force(&mut self, index: usize, colour: Option<LightColour>, time_s: f64) {
        let controller = self.all[index].controller;
        let cycle_s = self.cycle_s(controller / 2);
        let timer_s = self.timer_s(time_s);
        let in_cycle_s = timer_s % cycle_s;

        let starts_s = self.step_starts_s(controller / 2);
        let own_starts_s = &starts_s[3 * (controller % 2)..][..3];
        let next_start_s = own_starts_s
            .iter()
            .find(|start_s| **start_s > in_cycle_s)
            .map_or(own_starts_s[0] + cycle_s, |start_s| *start_s);
        self.all[index].forced = Some(ForcedLight {
            colour,
            until_s: timer_s - in_cycle_s + next_start_s,
        });
    }

    /// Returns the signal at `index` to its controller.
    pub fn release(&mut self, index: usize) {
        self.all[index].forced = None;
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
