//! The game's own captures: text files of three lines a record, with requests and replies apart.

pub mod attachments;
mod json;
mod pair;
mod reader;
mod set;
mod writer;

pub use attachments::is_attachment;
pub(crate) use json::write_value;
pub(crate) use pair::Pair;
pub(crate) use reader::Reader;
pub(crate) use set::Set;
pub use set::{Kind, RESPONSE_SUFFIX, is_intermediate, merge, supersede};
pub use writer::Writer;

/// The context of the game engine. A vehicle's is its object id.
const GE: &str = "GE";
