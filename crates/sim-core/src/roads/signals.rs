//! Traffic lights. What they show follows from the time, so they keep no state but their settings.

use glam::DVec2;

use super::{RoadMap, Way};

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

/// Runs the signals on one axis of a junction. Each two that follow each other in the list take turns.
#[derive(Debug, Clone, PartialEq)]
pub struct Controller {
    /// For each light of the cycle; infinite for one that never ends. Its red also lasts through the other's turn.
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

impl Signals {
    /// Puts lights at the junction that lies at `place`. False if there is none.
    pub(crate) fn add(&mut self, map: &RoadMap, place: DVec2) -> bool {
        const REACH_M: f64 = 60.0;
        let near = || map.by_distance(place).take_while(|id| map.place(*id).distance(place) < REACH_M);
        let Some(junction) = near().find_map(|id| map.node(id).junction) else { return false };
        let is_inside = |way: &Way| map.node(way.node).junction == Some(junction);
        let enters =
            |way: &Way| map.next(way.turned()).is_some_and(|behind| !is_inside(&behind)) && !map.is_wrong(*way);
        let entries: Vec<_> = near().flat_map(Way::both).filter(is_inside).filter(enters).collect();
        for way in &entries {
            let is_across = map.heading(*way).dot(map.heading(entries[0])).abs() < 0.7;
            let controller = self.controllers.len() + usize::from(is_across);
            self.all.push(Signal { place: map.lane(*way), heading: map.heading(*way), controller, forced: None });
        }
        self.controllers.extend([(); 2].map(|()| Controller { durations_s: [12.0, 4.0, 1.0] }));
        true
    }

    /// What a signal shows that long after the level was loaded.
    pub fn light(&self, signal: &Signal, time_s: f64) -> Light {
        let first = signal.controller - signal.controller % 2;
        let phases = (first..first + 2).flat_map(|controller| {
            let shown = move |light| if controller == signal.controller { light } else { Light::Red };
            Light::CYCLE.map(shown).into_iter().zip(self.controllers[controller].durations_s)
        });
        let mut left_s = time_s % phases.clone().map(|(_, duration_s)| duration_s).sum::<f64>();
        let now = phases.into_iter().find(|(_, duration_s)| {
            left_s -= duration_s;
            left_s < 0.0
        });
        signal.forced.or(now.map(|(light, _)| light)).unwrap_or(Light::Red)
    }

    /// The signal for a vehicle that enters a junction there.
    pub(crate) fn facing(&self, place: DVec2, heading: DVec2) -> Option<&Signal> {
        const REACH_M: f64 = 8.0;
        self.all.iter().find(|signal| signal.place.distance(place) < REACH_M && signal.heading.dot(heading) > 0.7)
    }
}
