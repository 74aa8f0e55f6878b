//! Limits the memory of the large frames that are still being received. When the limit is reached,
//! the frame that began first is evicted, which closes its socket.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::AbortHandle;
use tcom_protocol::MAX_FRAME_BYTES;

/// Maximum total size of the frames that all clients' sockets are still receiving.
pub const MAX_PARTIAL_BYTES: usize = 4 * MAX_FRAME_BYTES;

/// The large frames that are still being received. Clones refer to the same frames.
#[derive(Clone, Default)]
pub struct PartialFrames(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The frames by id. Ids rise, so the frame that began first comes first.
    frames: BTreeMap<u64, PartialFrame>,
    total_bytes: usize,
    last_id: u64,
}

struct PartialFrame {
    bytes: usize,
    /// Stops the reading of the frame's socket.
    abort_handle: AbortHandle,
}

/// The memory that is reserved for one partial frame. Dropping the reservation releases it.
pub struct Reservation {
    owner: PartialFrames,
    id: u64,
}

impl PartialFrames {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Registers a frame with a size of zero. `abort_handle` is aborted if the frame is evicted.
    pub fn reserve(&self, abort_handle: AbortHandle) -> Reservation {
        let mut state = self.lock();
        state.last_id += 1;
        let id = state.last_id;
        state.frames.insert(
            id,
            PartialFrame {
                bytes: 0,
                abort_handle,
            },
        );
        Reservation {
            owner: self.clone(),
            id,
        }
    }
}

impl Reservation {
    /// Sets the frame's size. Then evicts the oldest frames, which may include this one, until the
    /// total is within the limit.
    pub fn resize(&self, bytes: usize) {
        let state = &mut *self.owner.lock();
        if let Some(frame) = state.frames.get_mut(&self.id) {
            state.total_bytes = state.total_bytes + bytes - frame.bytes;
            frame.bytes = bytes;
        }
        while state.total_bytes > MAX_PARTIAL_BYTES
            && let Some((_, oldest)) = state.frames.pop_first()
        {
            state.total_bytes -= oldest.bytes;
            oldest.abort_handle.abort();
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut state = self.owner.lock();
        if let Some(frame) = state.frames.remove(&self.id) {
            state.total_bytes -= frame.bytes;
        }
    }
}
