//! Accounts for the replies that a socket has yet to write, so that a client that stops reading
//! cannot use up the server's memory.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use tcom_protocol::MAX_FRAME_BYTES;
use tokio_util::sync::CancellationToken;

/// Maximum size of one backlog, not counting its largest reply. A client that leaves more unread is
/// not going to read it.
const MAX_BACKLOG_BYTES: usize = 2 * MAX_FRAME_BYTES;
/// Maximum total size of all backlogs, not counting the largest backlog.
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// A backlog up to this size does not count towards [`MAX_TOTAL_BYTES`].
const SMALL_BACKLOG_BYTES: usize = 64 << 10;
/// Once a backlog has reached this size, further replies are moved into slabs.
const SLAB_THRESHOLD_BYTES: usize = 1 << 20;
/// The size of a slab, which is large enough for the allocator to return it to the system when it
/// is freed. Many small replies would leave the heap as large as it has ever been.
const SLAB_BYTES: usize = 33 << 20;

/// The amount that one queued item adds to a backlog.
#[derive(Clone, Copy)]
pub struct WriteCost {
    pub bytes: usize,
    /// How long the rules' delay and throttling make the write take.
    pub fault_time: Duration,
}

impl WriteCost {
    pub const ZERO: Self = Self {
        bytes: 0,
        fault_time: Duration::ZERO,
    };
}

/// The account of one socket's unwritten replies, which the server task and the socket's task
/// share.
#[derive(Default)]
pub struct Backlog {
    state: Mutex<State>,
    /// Cancelled when the socket is to close without writing its remaining replies.
    pub abandoned: CancellationToken,
}

#[derive(Default)]
struct State {
    bytes: usize,
    largest_reply_bytes: usize,
    /// The total time that the rules' delays and throttling add to the queued replies.
    fault_time: Duration,
    /// When the backlog became large or last made progress. `None` while the backlog is small.
    stalled_since: Option<Instant>,
    /// The unused part of the newest slab.
    slab: BytesMut,
}

/// The error for a backlog that is over its limit, because the client has stopped reading.
pub struct Overflow;

impl Backlog {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Accounts for one more reply. If the backlog is long, `payload` is moved into a slab.
    pub fn add(&self, cost: WriteCost, payload: Option<&mut Bytes>) -> Result<(), Overflow> {
        let state = &mut *self.lock();
        if state.bytes > MAX_BACKLOG_BYTES + state.largest_reply_bytes {
            return Err(Overflow);
        }

        if let Some(payload) = payload
            && state.bytes >= SLAB_THRESHOLD_BYTES
            && payload.len() < SLAB_BYTES / 4
        {
            if state.slab.capacity() < payload.len() {
                state.slab = BytesMut::with_capacity(SLAB_BYTES);
            }
            state.slab.extend_from_slice(payload);
            *payload = state.slab.split().freeze();
        }

        state.bytes += cost.bytes;
        state.fault_time += cost.fault_time;
        state.largest_reply_bytes = state.largest_reply_bytes.max(cost.bytes);
        if state.bytes > SMALL_BACKLOG_BYTES && state.stalled_since.is_none() {
            state.stalled_since = Some(Instant::now());
        }
        Ok(())
    }

    /// Records that bytes have been written. `completed` is the cost of the reply that they
    /// complete, or zero in the middle of a reply.
    pub fn record_progress(&self, completed: WriteCost) {
        let state = &mut *self.lock();
        state.bytes = state.bytes.saturating_sub(completed.bytes);
        state.fault_time = state.fault_time.saturating_sub(completed.fault_time);
        state.stalled_since = (state.bytes > SMALL_BACKLOG_BYTES).then(Instant::now);
        if state.bytes < SLAB_THRESHOLD_BYTES {
            state.slab = BytesMut::new();
        }
    }

    /// Gives up on the remaining replies: clears the account and cancels [`Self::abandoned`].
    pub fn abandon(&self) {
        *self.lock() = State::default();
        self.abandoned.cancel();
    }

    /// Whether the backlog is too small to count towards the limit for all backlogs.
    pub fn is_small(&self) -> bool {
        self.lock().stalled_since.is_none()
    }

    /// Whether the backlog is large, and has made progress within the last `period`.
    pub fn has_progressed_within(&self, period: Duration) -> bool {
        self.lock()
            .stalled_since
            .is_some_and(|since| since.elapsed() < period)
    }

    /// Returns the time that the rules' delays and throttling add to the queued replies.
    pub fn fault_time(&self) -> Duration {
        self.lock().fault_time
    }
}

/// If the backlogs together exceed [`MAX_TOTAL_BYTES`], returns the one that has gone longest
/// without progress, with its key.
pub fn slowest_consumer<'a, Key>(
    backlogs: impl Iterator<Item = (Key, &'a Backlog)>,
) -> Option<(Key, &'a Backlog)> {
    let mut total_bytes = 0;
    let mut largest_bytes = 0;
    let mut slowest = None;
    let mut earliest_stall = None;
    for (key, backlog) in backlogs {
        let state = backlog.lock();
        let Some(stalled_since) = state.stalled_since else {
            continue;
        };
        total_bytes += state.bytes;
        largest_bytes = largest_bytes.max(state.bytes);
        if earliest_stall.is_none_or(|earliest| stalled_since < earliest) {
            earliest_stall = Some(stalled_since);
            slowest = Some((key, backlog));
        }
    }
    if total_bytes - largest_bytes > MAX_TOTAL_BYTES {
        slowest
    } else {
        None
    }
}
