//! The sample recorder of the template-car tool.

use std::collections::VecDeque;

use sim_core::Vehicle;
use tcom_protocol::{Value, table};

use super::Schedule;
use crate::readings::{StructureNode, mass_properties, node_info};

/// Of more nodes and mass properties that nobody has fetched, the oldest are lost.
const MAX_ITEMS: usize = 100_000;

#[derive(Debug, Clone)]
pub enum Quantity {
    Mass { without_wheels: bool },
    Nodes(Vec<StructureNode>),
}

#[derive(Debug, Clone)]
pub struct Sampler {
    /// Each with its key in a sample.
    quantities: Vec<(String, Quantity)>,
    schedule: Schedule,
    capacity: usize,
    samples: VecDeque<Value>,
    has_lost: bool,
}

impl Sampler {
    pub fn new(quantities: Vec<(String, Quantity)>, period_ticks: u32, now_s: f64) -> Self {
        let items = |(_, quantity): &(_, Quantity)| {
            if let Quantity::Nodes(nodes) = quantity {
                nodes.len()
            } else {
                1
            }
        };
        let capacity = (MAX_ITEMS / quantities.iter().map(items).sum::<usize>().max(1)).max(1);
        Self {
            quantities,
            schedule: Schedule::new(now_s, period_ticks),
            capacity,
            samples: VecDeque::new(),
            has_lost: false,
        }
    }

    pub(super) fn follow(&mut self, vehicle: &Vehicle, now_s: f64) {
        let due: Vec<_> = std::iter::from_fn(|| self.schedule.next(now_s)).collect();
        self.has_lost |= self.samples.len() + due.len() > self.capacity;
        for [time_s, ago_s] in &due[due.len().saturating_sub(self.capacity)..] {
            let (now, pose) = (vehicle.motion().pose, vehicle.motion().earlier(*ago_s).pose);
            let read = |quantity: &Quantity| match quantity {
                Quantity::Mass { without_wheels } => {
                    mass_properties(vehicle, *without_wheels, pose.position - now.position).into()
                }
                Quantity::Nodes(nodes) => node_info(nodes, pose),
            };
            let mut sample = table! { "time" => *time_s };
            sample.extend(
                self.quantities
                    .iter()
                    .map(|(key, quantity)| (key, read(quantity))),
            );
            self.samples.push_back(sample.into());
        }
        self.samples
            .drain(..self.samples.len().saturating_sub(self.capacity));
    }

    /// The samples since the last call, and whether older ones were lost.
    pub fn drain(&mut self) -> (Value, bool) {
        (
            self.samples.drain(..).collect(),
            std::mem::take(&mut self.has_lost),
        )
    }
}
