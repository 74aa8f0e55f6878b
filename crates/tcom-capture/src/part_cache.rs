//! Remembers the latest contents of each part of shared memory, so that a sensor reading that has
//! not changed is stored only once.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{PartKey, SegmentPart};

// The reader of a `.tcap` must clear its cache at the same record as the writer did. These two
// limits are therefore part of the format, and `docs/tcap.md` gives them.
const MAX_BYTES: usize = 256 << 20;
const MAX_PARTS: usize = 4096;

/// The latest bytes of each part of shared memory, each with a tag of the owner's choice. The cache
/// clears itself when it exceeds [`MAX_BYTES`] or [`MAX_PARTS`].
pub struct PartCache<T> {
    parts: BTreeMap<PartKey, CachedPart<T>>,
    total_bytes: usize,
}

struct CachedPart<T> {
    bytes: Bytes,
    tag: T,
}

impl<T> Default for PartCache<T> {
    fn default() -> Self {
        Self {
            parts: BTreeMap::new(),
            total_bytes: 0,
        }
    }
}

impl<T> PartCache<T> {
    /// Returns the latest bytes of the part with `key`.
    pub fn bytes(&self, key: &PartKey) -> Option<Bytes> {
        self.parts.get(key).map(|cached| cached.bytes.clone())
    }

    /// Returns the tag of `part`, if the cache holds the same bytes for it.
    pub fn tag_if_unchanged(&self, part: &SegmentPart) -> Option<&T> {
        let cached = self.parts.get(&part.key())?;
        (cached.bytes == part.bytes).then_some(&cached.tag)
    }

    /// Stores the bytes of `part` in place of its previous bytes.
    pub fn insert(&mut self, part: &SegmentPart, tag: T) {
        let bytes = part.bytes.clone();
        if let Some(replaced) = self.parts.insert(part.key(), CachedPart { bytes, tag }) {
            self.total_bytes -= replaced.bytes.len();
        }
        self.total_bytes += part.bytes.len();
        if self.total_bytes > MAX_BYTES || self.parts.len() > MAX_PARTS {
            *self = Self::default();
        }
    }
}
