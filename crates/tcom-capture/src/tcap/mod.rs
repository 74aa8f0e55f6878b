//! `.tcap`, the project's own capture format, which `docs/tcap.md` specifies.
//!
//! A file consists of the magic bytes, a version byte and a series of zstd frames. The frames hold
//! entries, each a MessagePack map with a length prefix: first a header, then one entry for each
//! record, and last an end marker. A [`Writer`] ends a frame at every flush, so a file can be read
//! up to its last flush even if its writer was killed. [`Capture`](crate::Capture) opens the
//! reader.

mod reader;
mod writer;

pub(crate) use reader::Reader;
pub use writer::Writer;

/// The first bytes of every `.tcap`. The line ends in them reveal a file that was copied as text.
pub(crate) const MAGIC: &[u8] = b"TCAP\r\n\x1a";
/// The version of the format that is written. All earlier versions can be read too.
const VERSION: u8 = 2;
/// The size of the big-endian length before each entry.
const LENGTH_BYTES: usize = 4;
