//! The sample recorder that the client's template-car tool uses
//! (beamngpy/tools/template_car/optimization.py).

use std::collections::VecDeque;

use sim_core::Vehicle;
use tcom_protocol::{Value, table};

use super::{SampleTime, Schedule};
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
    max_samples: usize,
    samples: VecDeque<Value>,
    /// Whether samples have been dropped since the last fetch.
    has_dropped_samples: bool,
}

impl SampleRecorder {
    pub fn new(quantities: Vec<(String, Quantity)>, period_ticks: u32, now_s: f64) -> Self {
        let items_per_sample: usize = quantities
            .iter()
            .map(|(_, quantity)| quantity.item_count())
            .sum();
        Self {
            quantities,
            schedule: Schedule::new(now_s, period_ticks),
            max_samples: (MAX_ITEMS / items_per_sample.max(1)).max(1),
            samples: VecDeque::new(),
            has_dropped_samples: false,
        }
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
            Quantity::Nodes(nodes) => Value::from(node_info(nodes, pose)),
        };

        let mut sample = table! { "time" => time.since_start_s };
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
