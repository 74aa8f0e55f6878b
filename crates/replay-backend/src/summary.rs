//! What a replay has missed, and what it has left unused.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tcom_capture::{Handle, port_name};

use crate::Recording;

/// How many different misses are kept.
const MAX_MISSES: usize = 100;

/// The outcome of a replay so far.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The first different misses, each with its count.
    pub misses: Vec<(String, u64)>,
    /// How many requests have missed.
    pub miss_count: u64,
    /// One line for each connection with records that no request has taken.
    pub unused: Vec<String>,
}

pub(crate) struct State {
    pub recording: Recording,
    summary: Summary,
    /// Only the misses since the last reset.
    pub recent: Summary,
}

impl State {
    pub fn count_miss(&mut self, miss: &str) {
        self.summary.count_miss(miss);
        if self.recent.count_miss(miss) {
            tracing::warn!("{miss}");
        }
    }
}

impl Summary {
    /// Whether it is a new one, and is listed.
    fn count_miss(&mut self, miss: &str) -> bool {
        let Summary { misses, miss_count, .. } = self;
        *miss_count += 1;
        if let Some((_, count)) = misses.iter_mut().find(|(known, _)| known == miss) {
            *count += 1;
        } else if misses.len() < MAX_MISSES {
            misses.push((miss.to_owned(), 1));
            return true;
        }
        false
    }
}

/// Lets the owner of a server look at its replay. Clones share it.
#[derive(Clone)]
pub struct Ledger(Arc<Mutex<State>>);

impl Ledger {
    pub(crate) fn new(recording: Recording) -> Self {
        Self(Arc::new(Mutex::new(State { recording, summary: Summary::default(), recent: Summary::default() })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first different misses with their counts, since the start or else since the last reset.
    pub fn misses(&self, since_start: bool) -> Vec<(String, u64)> {
        let state = self.lock();
        if since_start { &state.summary } else { &state.recent }.misses.clone()
    }

    /// The outcome so far.
    pub fn summary(&self) -> Summary {
        let State { recording: Recording { runs, store, .. }, summary, .. } = &mut *self.lock();
        let mut by_port = BTreeMap::<_, (u64, Handle)>::new();
        for (key, group) in runs.iter().flat_map(|run| &run.groups) {
            let mut unused = group.entries.iter().filter(|entry| !entry.was_ever_used());
            if let Some(first) = unused.next() {
                let (count, earliest) = by_port.entry(key.vehicle.clone()).or_insert((0, first.handle));
                (*count, *earliest) = (*count + 1 + unused.count() as u64, first.handle.min(*earliest));
            }
        }
        let describe = |(vehicle, (count, first)): (Option<Arc<str>>, _)| {
            let first = store.get(first).unwrap_or_default();
            format!("{count} on {}, from {} at {}", port_name(vehicle.as_deref()), first.name(), first.place)
        };
        Summary { unused: by_port.into_iter().map(describe).collect(), ..summary.clone() }
    }
}
