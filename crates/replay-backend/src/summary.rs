//! What a replay has missed, and what it has left unused.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tcom_capture::{Handle, Store, port_name};

use crate::recording::{Entry, Group, Key};
use crate::{Matching, Recording};

/// How many different misses are kept, and how many different omissions.
const MAX_LISTED: usize = 100;

/// The outcome of a replay so far.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The first different misses, each with its count.
    pub misses: Vec<(String, u64)>,
    /// How many requests have missed.
    pub miss_count: u64,
    /// The records that clients have left out of the runs that they began, each with how often.
    pub omissions: Vec<(String, u64)>,
    /// Whether a client has used the replay.
    pub was_used: bool,
    /// One line for each connection with records that no request has taken, whether or not they had
    /// to be.
    pub unused: Vec<String>,
}

impl Summary {
    /// Adds that of another replay on the same server.
    pub fn add(&mut self, other: Self) {
        for (miss, count) in other.misses {
            add_to_list(&mut self.misses, &miss, count);
        }
        for (omission, count) in other.omissions {
            add_to_list(&mut self.omissions, &omission, count);
        }
        self.miss_count += other.miss_count;
        self.was_used |= other.was_used;
        self.unused.extend(other.unused);
        self.unused.truncate(MAX_LISTED);
    }
}

/// Whether it is a new one, and is listed.
fn add_to_list(list: &mut Vec<(String, u64)>, line: &str, count: u64) -> bool {
    if let Some((_, known_count)) = list.iter_mut().find(|(known, _)| known == line) {
        *known_count += count;
    } else if list.len() < MAX_LISTED {
        list.push((line.to_owned(), count));
        return true;
    }
    false
}

pub(crate) struct State {
    pub recording: Recording,
    /// The index of the run that clients are answered from.
    pub run: usize,
    /// Whether a client has asked for a record of that run, or has quit it.
    is_begun: bool,
    /// Whether a simulation answers the misses, so that a client is meant to leave a sequence.
    has_fallback: bool,
    since_start: Summary,
    pub since_reset: Summary,
}

impl State {
    pub fn count_miss(&mut self, miss: &str) {
        self.since_start.miss_count += 1;
        self.since_reset.miss_count += 1;
        add_to_list(&mut self.since_start.misses, miss, 1);
        if add_to_list(&mut self.since_reset.misses, miss, 1) {
            tracing::warn!("{miss}");
        }
    }

    /// A client has asked for a record.
    pub fn note_use(&mut self) {
        self.is_begun = true;
        self.since_start.was_used = true;
        self.since_reset.was_used = true;
    }

    /// A client has come or quit. That is all that a recording without any other request asks of
    /// it.
    pub fn note_visit(&mut self, is_quit: bool) {
        self.is_begun |= is_quit;
        if self.recording.runs.iter().all(|run| run.groups.is_empty()) {
            self.note_use();
        }
    }

    /// Counts what is left of the present run, and starts the one of that index from its beginning.
    pub fn switch_to_run(&mut self, run: usize) {
        for omission in self.present_omissions() {
            add_to_list(&mut self.since_start.omissions, &omission, 1);
            add_to_list(&mut self.since_reset.omissions, &omission, 1);
        }
        self.run = run % self.recording.runs.len();
        self.recording.runs[self.run].rewind();
        self.is_begun = false;
    }

    /// In a sequence every record must be used. The other ways to match let queries go, but no
    /// setter.
    fn present_omissions(&mut self) -> Vec<String> {
        if !self.is_begun {
            return Vec::new();
        }
        let Recording {
            runs,
            store,
            matching,
            ..
        } = &mut self.recording;
        let is_sequence = *matching == Matching::Sequence && !self.has_fallback;
        let needed = runs[self.run]
            .groups
            .iter()
            .filter(|(_, group)| is_sequence || group.holds_commands);
        let what = if is_sequence {
            "unused records"
        } else {
            "recorded setters that were not sent"
        };
        describe_unused(needed, Entry::is_used, store)
            .into_iter()
            .map(|line| format!("{what}: {line}"))
            .collect()
    }
}

/// One line for each connection.
fn describe_unused<'a>(
    groups: impl Iterator<Item = (&'a Key, &'a Group)>,
    is_used: fn(Entry) -> bool,
    store: &mut Store,
) -> Vec<String> {
    let mut by_port = BTreeMap::<_, (u64, Handle)>::new();
    for (key, group) in groups {
        let mut unused = group.entries.iter().filter(|entry| !is_used(**entry));
        if let Some(first) = unused.next() {
            let (count, earliest) = by_port
                .entry(key.vehicle.clone())
                .or_insert((0, first.handle));
            (*count, *earliest) = (
                *count + 1 + unused.count() as u64,
                first.handle.min(*earliest),
            );
        }
    }
    let describe = |(vehicle, (count, first)): (Option<Arc<str>>, _)| {
        let first = store.get(first).unwrap_or_default();
        format!(
            "{count} on {}, from {} at {}",
            port_name(vehicle.as_deref()),
            first.name(),
            first.place
        )
    };
    by_port.into_iter().map(describe).collect()
}

/// Lets the owner of a server look at its replay. Clones share it.
#[derive(Clone)]
pub struct Ledger(Arc<Mutex<State>>);

impl Ledger {
    pub(crate) fn new(recording: Recording, has_fallback: bool) -> Self {
        let (since_start, since_reset) = Default::default();
        Self(Arc::new(Mutex::new(State {
            recording,
            run: 0,
            is_begun: false,
            has_fallback,
            since_start,
            since_reset,
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether its backend still exists.
    pub fn is_serving(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Forgets the outcome so far.
    pub fn forget(&self) {
        let mut state = self.lock();
        (state.since_start, state.since_reset) = Default::default();
    }

    /// The outcome if the present run ended now, since the start or else since the last reset.
    pub fn summary(&self, since_start: bool) -> Summary {
        let mut state = self.lock();
        let mut summary = if since_start {
            &state.since_start
        } else {
            &state.since_reset
        }
        .clone();
        for omission in state.present_omissions() {
            add_to_list(&mut summary.omissions, &omission, 1);
        }
        let Recording { runs, store, .. } = &mut state.recording;
        summary.unused = describe_unused(
            runs.iter().flat_map(|run| &run.groups),
            Entry::was_ever_used,
            store,
        );
        summary
    }
}
