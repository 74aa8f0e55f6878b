//! Plays the recorded updates of streaming sensors by the wall clock.
//!
//! A streaming sensor writes into shared memory without being asked. Each update is played between
//! the same two requests as it was recorded between.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use tcom_capture::{Delay, Exchange, ExchangeHandle, ExchangeStore, PartKey, SegmentPart};

/// One recorded update of a part of shared memory.
#[derive(Debug, Clone, Copy)]
struct Update {
    time_s: f64,
    /// The part's number in [`Streams::part_numbers`].
    part_number: usize,
    /// Where the store keeps the new bytes.
    handle: ExchangeHandle,
}

/// The sensor streams of one recorded run.
#[derive(Debug, Default)]
pub(crate) struct Streams {
    /// The updates of all streams, in recorded order.
    updates: Vec<Update>,
    /// A number for each part of shared memory, which is smaller to keep than the part's names.
    part_numbers: BTreeMap<PartKey, usize>,
    /// The recorded times of the barriers. A barrier is a request that playback waits for, because
    /// the updates after it may show its effect.
    barriers_s: Vec<f64>,
    /// Whether a streaming sensor has been opened. Earlier requests need not be kept as barriers.
    has_begun: bool,
}

impl Streams {
    /// Adds a recorded update, which the store keeps under `handle`.
    pub fn add_update(&mut self, update: &Exchange, handle: ExchangeHandle) {
        for memory in &update.memory {
            let next_number = self.part_numbers.len();
            let part_number = *self.part_numbers.entry(memory.key()).or_insert(next_number);
            self.updates.push(Update {
                time_s: update.time_s,
                part_number,
                handle,
            });
        }
    }

    /// Makes playback wait at the time of `exchange`, until the live client has sent its request.
    pub fn add_barrier(&mut self, exchange: &Exchange) {
        if let Some(request) = &exchange.request
            && request.table()["isStreaming"].is_truthy()
        {
            self.has_begun = true;
        }
        if self.has_begun {
            self.barriers_s.push(exchange.time_s);
        }
    }

    /// Returns the time of the first barrier after `time_s`, or infinity if there is none.
    fn next_barrier_s(&self, time_s: f64) -> f64 {
        let index = self
            .barriers_s
            .partition_point(|barrier_s| *barrier_s <= time_s);
        self.barriers_s.get(index).copied().unwrap_or(f64::INFINITY)
    }
}

/// The playback position in the streams of the current run.
#[derive(Debug, Default)]
pub(crate) struct StreamPlayer {
    /// The index of the first update that has not been played.
    next_update: usize,
    /// The recorded time of the latest reply that the live client has reached.
    answered_s: f64,
    /// The wall time at which the replay gave that reply. `None` until the clock is next read.
    answered_at: Option<Instant>,
    /// The recorded time of the barrier at which playback stops.
    barrier_s: f64,
}

impl StreamPlayer {
    /// Moves on to an exchange that is being answered. Returns the updates up to its reply.
    pub fn advance_to(
        &mut self,
        exchange: &Exchange,
        streams: &Streams,
        store: &mut ExchangeStore,
    ) -> io::Result<Vec<SegmentPart>> {
        if streams.updates.is_empty() {
            return Ok(Vec::new());
        }

        // Requests may come out of their recorded order, but playback never goes back.
        self.barrier_s = self.barrier_s.max(streams.next_barrier_s(exchange.time_s));
        let latency_s = match exchange.delay {
            Some(Delay::AfterRequest(latency)) => latency.as_secs_f64(),
            _ => 0.0,
        };
        let answered_s = exchange.time_s + latency_s;
        if answered_s <= self.answered_s {
            return Ok(Vec::new());
        }

        self.answered_s = answered_s;
        self.answered_at = None;
        self.play_up_to(answered_s, streams, store)
    }

    /// Returns the updates that have come due by `now`, and when the next one is due.
    pub fn follow_wall_clock(
        &mut self,
        now: Instant,
        streams: &Streams,
        store: &mut ExchangeStore,
    ) -> io::Result<(Vec<SegmentPart>, Option<Instant>)> {
        let answered_at = *self.answered_at.get_or_insert(now);
        let now_s = self.answered_s + now.duration_since(answered_at).as_secs_f64();
        let due = self.play_up_to(now_s.min(self.barrier_s), streams, store)?;

        if let Some(next) = streams.updates.get(self.next_update)
            && next.time_s <= self.barrier_s
            && let Ok(wait) = Duration::try_from_secs_f64(next.time_s - now_s)
        {
            return Ok((due, now.checked_add(wait)));
        }
        Ok((due, None))
    }

    /// Returns the unplayed updates up to the recorded time `time_s`.
    ///
    /// Only the last update of each part is read, since a client could not have seen the others.
    fn play_up_to(
        &mut self,
        time_s: f64,
        streams: &Streams,
        store: &mut ExchangeStore,
    ) -> io::Result<Vec<SegmentPart>> {
        let mut latest_by_part = BTreeMap::new();
        while let Some(update) = streams.updates.get(self.next_update)
            && update.time_s <= time_s
        {
            latest_by_part.insert(update.part_number, update.handle);
            self.next_update += 1;
        }

        let mut due = Vec::new();
        for handle in latest_by_part.into_values() {
            due.extend(store.get(handle)?.memory);
        }
        Ok(due)
    }
}
