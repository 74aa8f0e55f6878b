//! The replies that have yet to leave a socket: what they take, and since when none has moved.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use tcom_protocol::MAX_FRAME_BYTES;
use tokio_util::sync::CancellationToken;

/// A client that leaves this much unread, beside its largest reply, is not going to read it.
const MAX_BYTES: usize = 2 * MAX_FRAME_BYTES;
/// For all backlogs but the longest.
const MAX_ALL_BYTES: usize = 256 << 20;
/// A backlog up to this size is not counted among all.
const SMALL_BYTES: usize = 64 << 10;
/// Behind this much, replies are moved into slabs. Those are so large that the system gets them
/// back when they are freed, while many small replies would leave the heap as large as it ever was.
const LONG_BYTES: usize = 1 << 20;
const SLAB_BYTES: usize = 33 << 20;

#[derive(Default)]
pub struct Backlog {
    state: Mutex<State>,
    /// Cancelled if the socket is to close without them.
    pub abandoned: CancellationToken,
}

#[derive(Default)]
struct State {
    bytes: usize,
    largest_reply_bytes: usize,
    /// What the rules' delays will take.
    planned: Duration,
    /// `None` while it is small.
    stalled_since: Option<Instant>,
    slab: BytesMut,
}

/// The client has stopped reading its replies.
pub struct Overflow;

impl Backlog {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts one more reply, and may move its payload.
    pub fn add(
        &self,
        (bytes, planned): (usize, Duration),
        payload: Option<&mut Bytes>,
    ) -> Result<(), Overflow> {
        let state = &mut *self.state();
        if state.bytes > MAX_BYTES + state.largest_reply_bytes {
            return Err(Overflow);
        }
        if let Some(payload) =
            payload.filter(|payload| state.bytes >= LONG_BYTES && payload.len() < SLAB_BYTES / 4)
        {
            if state.slab.capacity() < payload.len() {
                state.slab = BytesMut::with_capacity(SLAB_BYTES);
            }
            state.slab.extend_from_slice(payload);
            *payload = state.slab.split().freeze();
        }
        state.bytes += bytes;
        state.planned += planned;
        state.largest_reply_bytes = state.largest_reply_bytes.max(bytes);
        if state.bytes > SMALL_BYTES {
            state.stalled_since.get_or_insert_with(Instant::now);
        }
        Ok(())
    }

    /// Some bytes have left. The cost is that of the reply which they complete, if any.
    pub fn advance(&self, (bytes, planned): (usize, Duration)) {
        let state = &mut *self.state();
        state.bytes = state.bytes.saturating_sub(bytes);
        state.planned = state.planned.saturating_sub(planned);
        state.stalled_since = (state.bytes > SMALL_BYTES).then(Instant::now);
        if state.bytes < LONG_BYTES {
            state.slab = BytesMut::new();
        }
    }

    /// Nothing more will leave.
    pub fn abandon(&self) {
        *self.state() = State::default();
        self.abandoned.cancel();
    }

    pub fn is_small(&self) -> bool {
        self.state().stalled_since.is_none()
    }

    /// Whether it is large, and has moved within that time.
    pub fn is_moving(&self, within: Duration) -> bool {
        self.state()
            .stalled_since
            .is_some_and(|since| since.elapsed() < within)
    }

    pub fn planned(&self) -> Duration {
        self.state().planned
    }
}

/// If together they take too much: the owner of the one that has not moved for longest.
pub fn hoarder<'a, Owner>(
    backlogs: impl Iterator<Item = (Owner, &'a Backlog)>,
) -> Option<(Owner, &'a Backlog)> {
    let (mut all_bytes, mut most_bytes) = (0, 0);
    let stalled = backlogs.filter_map(|(owner, backlog)| {
        let State {
            bytes,
            stalled_since,
            ..
        } = *backlog.state();
        let since = stalled_since?;
        (all_bytes, most_bytes) = (all_bytes + bytes, most_bytes.max(bytes));
        Some((since, (owner, backlog)))
    });
    let (_, oldest) = stalled.min_by_key(|(since, _)| *since)?;
    (all_bytes - most_bytes > MAX_ALL_BYTES).then_some(oldest)
}
