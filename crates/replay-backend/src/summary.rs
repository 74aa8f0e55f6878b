//! Counts the misses of a replay, and the records that it has left unused.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use backend_api::Matching;
use tcom_capture::{ExchangeHandle, ExchangeStore, port_name};

use crate::Recording;
use crate::index::{Group, GroupKey, IndexEntry};

/// Maximum number of different lines in each list of a [`Summary`].
const MAX_LISTED: usize = 100;

/// The result of a replay so far.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The first different misses, each with its count.
    pub misses: Vec<(String, u64)>,
    /// How many requests have missed, including those that are not listed.
    pub miss_count: u64,
    /// The required records that clients have left out of the runs that they began, each with its
    /// count.
    pub omissions: Vec<(String, u64)>,
    /// Whether a client has used the replay.
    pub was_used: bool,
    /// One line for each connection with records that no request has used, whether or not they were
    /// required.
    pub unused: Vec<String>,
}

impl Summary {
    /// Adds the summary of another replay on the same server to this one.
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

/// Counts `line` in a list of counted lines. Returns whether the line was new and found room.
fn add_to_list(list: &mut Vec<(String, u64)>, line: &str, count: u64) -> bool {
    if let Some((_, known_count)) = list.iter_mut().find(|(known, _)| known == line) {
        *known_count += count;
    } else if list.len() < MAX_LISTED {
        list.push((line.to_owned(), count));
        return true;
    }
    false
}

/// The part of a replay that its backend shares with the server's owner.
pub(crate) struct ReplayState {
    pub recording: Recording,
    /// The index of the current run, which clients are answered from.
    pub run_index: usize,
    /// Whether a client has asked for a record of the current run, or has quit it. Only such a run
    /// can have omissions.
    is_run_begun: bool,
    /// Whether a simulation answers the misses, so that a client is allowed to leave a sequence.
    has_fallback: bool,
    since_start: Summary,
    pub since_reset: Summary,
}

impl ReplayState {
    /// Counts a miss, and logs it if it is the first with this message since the last reset.
    pub fn count_miss(&mut self, message: &str) {
        self.since_start.miss_count += 1;
        self.since_reset.miss_count += 1;
        add_to_list(&mut self.since_start.misses, message, 1);
        if add_to_list(&mut self.since_reset.misses, message, 1) {
            tracing::warn!("{message}");
        }
    }

    /// Notes that a client has asked for a record of the current run.
    pub fn mark_used(&mut self) {
        self.is_run_begun = true;
        self.since_start.was_used = true;
        self.since_reset.was_used = true;
    }

    /// Notes that a client has said `Hello` to the game engine.
    pub fn on_hello(&mut self) {
        self.mark_used_if_handshake_only();
    }

    /// Notes that a client has sent `Quit`.
    pub fn on_quit(&mut self) {
        self.is_run_begun = true;
        self.mark_used_if_handshake_only();
    }

    /// Marks a recording that holds nothing but the handshake as used, since connecting or quitting
    /// is all that a client can do with it.
    fn mark_used_if_handshake_only(&mut self) {
        if self.recording.runs.iter().all(|run| run.groups.is_empty()) {
            self.mark_used();
        }
    }

    /// Counts the omissions of the current run, and starts the given run from its beginning. An
    /// index past the last run wraps around.
    pub fn switch_to_run(&mut self, run_index: usize) {
        for omission in self.current_omissions() {
            add_to_list(&mut self.since_start.omissions, &omission, 1);
            add_to_list(&mut self.since_reset.omissions, &omission, 1);
        }
        self.run_index = run_index % self.recording.runs.len();
        self.recording.runs[self.run_index].rewind();
        self.is_run_begun = false;
    }

    /// Describes the records of the current run that are required and still unused.
    ///
    /// A sequence without a fallback requires every record. The other ways to match require only
    /// the setters.
    fn current_omissions(&mut self) -> Vec<String> {
        if !self.is_run_begun {
            return Vec::new();
        }
        let recording = &mut self.recording;
        let requires_all = recording.matching == Matching::Sequence && !self.has_fallback;
        let required_groups = recording.runs[self.run_index]
            .groups
            .iter()
            .filter(|(_, group)| requires_all || group.holds_setters);
        let heading = if requires_all {
            "unused records"
        } else {
            "recorded setters that were not sent"
        };
        describe_unused(required_groups, IndexEntry::is_used, &mut recording.store)
            .into_iter()
            .map(|line| format!("{heading}: {line}"))
            .collect()
    }
}

/// Returns one line for each port with unused entries: how many there are, and the first of them.
fn describe_unused<'a>(
    groups: impl Iterator<Item = (&'a GroupKey, &'a Group)>,
    is_used: fn(IndexEntry) -> bool,
    store: &mut ExchangeStore,
) -> Vec<String> {
    struct Unused {
        count: u64,
        earliest: ExchangeHandle,
    }

    let mut by_port = BTreeMap::new();
    for (key, group) in groups {
        let mut entries = group.entries.iter().filter(|entry| !is_used(**entry));
        let Some(first) = entries.next() else {
            continue;
        };
        let unused = by_port.entry(key.vehicle.clone()).or_insert(Unused {
            count: 0,
            earliest: first.handle,
        });
        unused.count += 1 + entries.count() as u64;
        unused.earliest = unused.earliest.min(first.handle);
    }

    let mut lines = Vec::new();
    for (vehicle, Unused { count, earliest }) in by_port {
        let first = store.get(earliest).unwrap_or_default();
        lines.push(format!(
            "{count} on {}, from {} at {}",
            port_name(vehicle.as_deref()),
            first.display_name(),
            first.location
        ));
    }
    lines
}

/// A handle through which the owner of a server reads the result of its replay. All clones refer to
/// the same replay.
#[derive(Clone)]
pub struct ReplayMonitor(Arc<Mutex<ReplayState>>);

impl ReplayMonitor {
    pub(crate) fn new(recording: Recording, has_fallback: bool) -> Self {
        Self(Arc::new(Mutex::new(ReplayState {
            recording,
            run_index: 0,
            is_run_begun: false,
            has_fallback,
            since_start: Summary::default(),
            since_reset: Summary::default(),
        })))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, ReplayState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the replay's backend still exists, given that the owner keeps only this one handle.
    pub fn is_serving(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Forgets the misses and omissions so far, and that the replay was used.
    pub fn clear(&self) {
        let mut state = self.lock();
        state.since_start = Summary::default();
        state.since_reset = Summary::default();
    }

    /// Returns the result as it would be if the current run ended now. It covers the time since the
    /// start if `since_start` is set, and else since the last reset.
    pub fn summary(&self, since_start: bool) -> Summary {
        let mut state = self.lock();
        let mut summary = if since_start {
            state.since_start.clone()
        } else {
            state.since_reset.clone()
        };
        for omission in state.current_omissions() {
            add_to_list(&mut summary.omissions, &omission, 1);
        }
        let Recording { runs, store, .. } = &mut state.recording;
        let all_groups = runs.iter().flat_map(|run| &run.groups);
        summary.unused = describe_unused(all_groups, IndexEntry::was_ever_used, store);
        summary
    }
}
