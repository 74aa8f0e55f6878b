//! The chunks that Lua states send to each other.

use tcom_protocol::Failure;

use crate::Owner;
use crate::interpreter::MAX_STATE_BYTES;

const MAX_QUEUED_CHUNKS: usize = 4096;

/// The chunks that wait to be run, oldest first.
#[derive(Debug, Clone, Default)]
pub struct ChunkQueue(Vec<QueuedChunk>);

#[derive(Debug, Clone)]
pub(crate) struct QueuedChunk {
    /// The owner of the state that is to run the chunk.
    pub target: Owner,
    pub source: String,
}

impl ChunkQueue {
    /// Queues a chunk for the state of `target`. Fails if the queue is full.
    pub fn push(&mut self, target: Owner, source: String) -> Result<(), Failure> {
        let queued_bytes: usize = self.0.iter().map(|chunk| chunk.source.len()).sum();
        if self.0.len() == MAX_QUEUED_CHUNKS || queued_bytes + source.len() > MAX_STATE_BYTES {
            return Err(Failure::error(format!(
                "at most {MAX_QUEUED_CHUNKS} chunks, of {MAX_STATE_BYTES} bytes in all, may be \
                queued"
            )));
        }
        self.0.push(QueuedChunk { target, source });
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn take_all(&mut self) -> Vec<QueuedChunk> {
        std::mem::take(&mut self.0)
    }
}
