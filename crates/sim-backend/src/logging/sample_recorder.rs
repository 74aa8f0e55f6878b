//! The sample recorder that the client's template-car tool uses
//! (beamngpy/tools/template_car/optimization.py).

use std::collections::VecDeque;

use sim_core::Vehicle;
use tcom_protocol::{Value, table};

use super::{SampleTime, Schedule, TICK_S, ticks_to_s};
use crate::readings::{StructureNode, mass_properties, node_info};

/// Maximum number of nodes and mass properties in the samples that have not been fetched. Beyond
/// it, the oldest samples are dropped.
const MAX_ITEMS: usize = 100_000;

/// Something that each sample holds.
#[derive(Debug, Clone)]
pub enum Quantity {
    /// The vehicle's mass properties.
    Mass { without_wheels: bool },
    /// The state of some of the vehicle's nodes.
    Nodes(Vec<StructureNode>),
}

impl Quantity {
    /// Returns how much one sample of this quantity counts towards [`MAX_ITEMS`].
    fn item_count(&self) -> usize {
        match self {
            Self::Mass { .. } => 1,
            Self::Nodes(nodes) => nodes.len(),
        }
    }
}

/// Samples quantities of a vehicle at a fixed period, and keeps them until the client fetches them.
#[derive(Debug, Clone)]
pub struct SampleRecorder {
    /// The quantities, each with its key in a sample.
    quantities: Vec<(String, Quantity)>,
    schedule: Schedule,
    /// The reading of the samples' clock at the start of this recording, in ticks.
    start_tick: u64,
    max_samples: usize,
    samples: VecDeque<Value>,
    /// Whether samples have been dropped since the last fetch.
    has_dropped_samples: bool,
}

impl SampleRecorder {
    /// Starts a recording, whose first sample is taken in the next tick.
    ///
    /// As in the game (vehicle/controller/tech/recorders.lua), the samples' clock runs from the
    /// vehicle's first recording, which began at `clock_start_s`. The unfetched samples of a
    /// recording that is still `running` are kept.
    pub fn new(
        quantities: Vec<(String, Quantity)>,
        period_ticks: u32,
        clock_start_s: f64,
        now_s: f64,
        running: Option<Self>,
    ) -> Self {
        let items_per_sample: usize = quantities
            .iter()
            .map(|(_, quantity)| quantity.item_count())
            .sum();
        let mut recorder = Self {
            quantities,
            schedule: Schedule::new(now_s, 1, period_ticks),
            start_tick: ((now_s - clock_start_s) / TICK_S).round() as u64,
            max_samples: (MAX_ITEMS / items_per_sample.max(1)).max(1),
            samples: VecDeque::new(),
            has_dropped_samples: false,
        };
        if let Some(running) = running {
            // The kept samples may be larger than the new ones, so the lower limit holds.
            recorder.max_samples = recorder.max_samples.min(running.max_samples);
            recorder.samples = running.samples;
            recorder.has_dropped_samples = running.has_dropped_samples;
        }
        recorder
    }

    /// Takes the samples that have fallen due by `now_s`.
    pub fn take_due_samples(&mut self, vehicle: &Vehicle, now_s: f64) {
        let mut due_times = Vec::new();
        while let Some(time) = self.schedule.next_due(now_s) {
            due_times.push(time);
        }
        if self.samples.len() + due_times.len() > self.max_samples {
            self.has_dropped_samples = true;
        }

        // Samples that would be dropped at once are not worth taking.
        let skipped = due_times.len().saturating_sub(self.max_samples);
        for time in &due_times[skipped..] {
            self.samples.push_back(self.sample(vehicle, time));
        }
        let surplus = self.samples.len().saturating_sub(self.max_samples);
        self.samples.drain(..surplus);
    }

    fn sample(&self, vehicle: &Vehicle, time: &SampleTime) -> Value {
        let current_pose = vehicle.motion().pose;
        let pose = vehicle.motion().earlier(time.ago_s).pose;
        let read = |quantity: &Quantity| match quantity {
            Quantity::Mass { without_wheels } => {
                let offset = pose.position - current_pose.position;
                mass_properties(vehicle, *without_wheels, offset).into()
            }
            Quantity::Nodes(nodes) => Value::from(node_info(vehicle, nodes, pose)),
        };

        // A sample bears the time at which its tick began.
        let mut sample = table! { "time" => ticks_to_s(self.start_tick + time.tick - 1) };
        let readings = self
            .quantities
            .iter()
            .map(|(key, quantity)| (key, read(quantity)));
        sample.extend(readings);
        sample.into()
    }

    /// Returns the samples taken since the last call, and whether older ones were dropped.
    pub fn take_samples(&mut self) -> (Value, bool) {
        let samples = self.samples.drain(..).collect();
        (samples, std::mem::take(&mut self.has_dropped_samples))
    }
}
