//! Remembers the last bytes of each part of shared memory, so that an unchanged frame is stored
//! once.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{Memory, MemoryPart};

/// A `.tcap`'s reader must forget at the same moment as its writer, so `docs/tcap.md` gives both
/// figures.
const MAX_BYTES: usize = 256 << 20;
const MAX_PARTS: usize = 4096;

/// For each part: its bytes, and what the owner has noted beside them.
pub struct LastParts<T> {
    parts: BTreeMap<MemoryPart, (Bytes, T)>,
    total_bytes: usize,
}

impl<T> Default for LastParts<T> {
    fn default() -> Self {
        Self {
            parts: BTreeMap::new(),
            total_bytes: 0,
        }
    }
}

impl<T> LastParts<T> {
    pub fn bytes(&self, part: &MemoryPart) -> Option<Bytes> {
        self.parts.get(part).map(|(bytes, _)| bytes.clone())
    }

    /// The note of that part, if its bytes are still the same.
    pub fn unchanged(&self, memory: &Memory) -> Option<&T> {
        let (bytes, note) = self.parts.get(&memory.part())?;
        (*bytes == memory.bytes).then_some(note)
    }

    pub fn remember(&mut self, memory: &Memory, note: T) {
        if let Some((replaced, _)) = self
            .parts
            .insert(memory.part(), (memory.bytes.clone(), note))
        {
            self.total_bytes -= replaced.len();
        }
        self.total_bytes += memory.bytes.len();
        if self.total_bytes > MAX_BYTES || self.parts.len() > MAX_PARTS {
            *self = Self::default();
        }
    }
}
