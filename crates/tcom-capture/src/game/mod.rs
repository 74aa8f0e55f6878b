//! The game's own capture format (common/extensions/tech/techCapture.lua).
//!
//! A capture holds either requests or replies. It is a text file with a header line, and then three
//! lines for each entry: the time, the *context* and the message as JSON. The context names the Lua
//! VM that handled the message: `GE` for the game engine, or the object id of a vehicle. The game
//! writes an *intermediate* file for each context, and can later *merge* them into one file.
//!
//! To read a capture, `file_set` finds its files, and `entries` parses them in the order of their
//! times. `reader` turns the entries into records: it replaces contexts by vehicle names, and loads
//! the [`attachments`]. If both directions are present, `paired_reader` puts each reply behind its
//! request. [`Writer`] does the reverse for one direction, with `json` as its encoder, and
//! [`merge()`] joins intermediate files.

pub mod attachments;
mod entries;
mod file_set;
mod json;
mod merge;
mod paired_reader;
mod reader;
mod writer;

pub use attachments::is_attachment;
pub(crate) use file_set::FileSet;
pub use file_set::{CaptureKind, RESPONSE_SUFFIX, supersede};
pub(crate) use json::write_value;
pub use merge::{is_intermediate, merge};
pub(crate) use paired_reader::PairedReader;
pub(crate) use reader::Reader;
pub use writer::Writer;

/// The context of the game engine.
const GE_CONTEXT: &str = "GE";

/// The top-level folders of the game's virtual file system. A path in one of them is the same on
/// every machine.
pub(crate) const ROOT_FOLDERS: &[&str] = &[
    "levels",
    "vehicles",
    "gameplay",
    "scenarios",
    "art",
    "assets",
    "core",
    "lua",
    "settings",
    "tech",
    "ui",
    "mods",
];
