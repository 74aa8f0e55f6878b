//! Plays the frames of streaming sensors by the wall clock, between the requests that they were
//! recorded between.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use tcom_capture::{Exchange, Handle, Memory, MemoryPart, Store};
use tcom_protocol::Delay;

/// One recorded change of a part of shared memory.
#[derive(Debug, Clone, Copy)]
struct Change {
    time_s: f64,
    /// The part's number in [`Streams::parts`].
    part: usize,
    handle: Handle,
}

/// The streams of one recorded run.
#[derive(Debug, Default)]
pub(crate) struct Streams {
    changes: Vec<Change>,
    parts: BTreeMap<MemoryPart, usize>,
    /// The times of the requests that the streams wait for, since what follows them may be their
    /// doing.
    barriers_s: Vec<f64>,
    /// Whether a streaming sensor has been opened. Earlier requests need not be remembered.
    has_begun: bool,
}

impl Streams {
    pub fn add_change(&mut self, change: &Exchange, handle: Handle) {
        for memory in &change.memory {
            let next_number = self.parts.len();
            let part = *self.parts.entry(memory.part()).or_insert(next_number);
            self.changes.push(Change {
                time_s: change.time_s,
                part,
                handle,
            });
        }
    }

    pub fn add_barrier(&mut self, exchange: &Exchange) {
        self.has_begun |= exchange
            .request
            .as_ref()
            .is_some_and(|request| request.table()["isStreaming"].is_truthy());
        if self.has_begun {
            self.barriers_s.push(exchange.time_s);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

/// How far the live client has come in the streams of its run.
#[derive(Debug, Default)]
pub(crate) struct StreamPlayer {
    /// The first change that has not been played.
    next: usize,
    /// When the latest exchange that the client has reached was answered in the recording.
    answered_s: f64,
    /// When the replay answered that exchange; `None` until the wall clock is next looked at.
    answered_at: Option<Instant>,
    /// The recorded time of the request that the streams wait for.
    until_s: f64,
}

impl StreamPlayer {
    /// Goes on to an exchange that is being answered. Gives what the streams showed by then.
    pub fn reach(
        &mut self,
        exchange: &Exchange,
        streams: &Streams,
        store: &mut Store,
    ) -> io::Result<Vec<Memory>> {
        let latency_s = if let Some(Delay::AfterRequest(wait)) = exchange.delay {
            wait.as_secs_f64()
        } else {
            0.0
        };
        let answered_s = exchange.time_s + latency_s;
        if streams.is_empty() {
            return Ok(Vec::new());
        }
        let later_barriers = streams
            .barriers_s
            .partition_point(|time_s| *time_s <= exchange.time_s);
        self.until_s = self.until_s.max(
            streams
                .barriers_s
                .get(later_barriers)
                .copied()
                .unwrap_or(f64::INFINITY),
        );
        if answered_s <= self.answered_s {
            return Ok(Vec::new());
        }
        (self.answered_s, self.answered_at) = (answered_s, None);
        self.play_up_to(answered_s, streams, store)
    }

    /// Gives the changes that have come due by now, and the time of the next one.
    pub fn follow_wall_clock(
        &mut self,
        now: Instant,
        streams: &Streams,
        store: &mut Store,
    ) -> io::Result<(Vec<Memory>, Option<Instant>)> {
        let answered_at = *self.answered_at.get_or_insert(now);
        let now_s = self.answered_s + now.duration_since(answered_at).as_secs_f64();
        let due = self.play_up_to(now_s.min(self.until_s), streams, store)?;
        let next = streams
            .changes
            .get(self.next)
            .filter(|change| change.time_s <= self.until_s);
        let wait = next.and_then(|change| Duration::try_from_secs_f64(change.time_s - now_s).ok());
        Ok((due, wait.and_then(|wait| now.checked_add(wait))))
    }

    /// Only the last change of each part is read, since a client could not have seen the others.
    fn play_up_to(
        &mut self,
        time_s: f64,
        streams: &Streams,
        store: &mut Store,
    ) -> io::Result<Vec<Memory>> {
        let mut latest = BTreeMap::new();
        while let Some(change) = streams
            .changes
            .get(self.next)
            .filter(|change| change.time_s <= time_s)
        {
            latest.insert(change.part, change.handle);
            self.next += 1;
        }
        let mut due = Vec::new();
        for handle in latest.into_values() {
            due.extend(store.get(handle)?.memory);
        }
        Ok(due)
    }
}
