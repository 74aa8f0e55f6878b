//! The large frames that are still arriving. Where room runs out, the one that began first has to
//! go.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::AbortHandle;
use tcom_protocol::MAX_FRAME_BYTES;

/// For those of all clients.
pub const MAX_ARRIVING_BYTES: usize = 4 * MAX_FRAME_BYTES;

#[derive(Clone, Default)]
pub struct Arrivals(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By the order in which they began: their bytes, and how to end their sockets' reading.
    frames: BTreeMap<u64, (usize, AbortHandle)>,
    bytes: usize,
    so_far: u64,
}

/// One frame's part of the room, until it is dropped.
pub struct Share {
    arrivals: Arrivals,
    number: u64,
}

impl Arrivals {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, reader: AbortHandle) -> Share {
        let state = &mut *self.state();
        state.so_far += 1;
        state.frames.insert(state.so_far, (0, reader));
        Share {
            arrivals: self.clone(),
            number: state.so_far,
        }
    }
}

impl Share {
    pub fn resize(&self, bytes: usize) {
        let state = &mut *self.arrivals.state();
        if let Some((own_bytes, _)) = state.frames.get_mut(&self.number) {
            state.bytes = state.bytes + bytes - std::mem::replace(own_bytes, bytes);
        }
        while state.bytes > MAX_ARRIVING_BYTES
            && let Some((_, (freed_bytes, reader))) = state.frames.pop_first()
        {
            state.bytes -= freed_bytes;
            reader.abort();
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let state = &mut *self.arrivals.state();
        state.bytes -= state
            .frames
            .remove(&self.number)
            .map_or(0, |(bytes, _)| bytes);
    }
}
