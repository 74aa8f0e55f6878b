//! What the rest needs of the operating system, in one form for all systems.
//!
//! It has no C dependency, and knows no other crate of the project.

mod blame;
mod confined;
mod family;
pub mod memory;
mod process;
mod segment;
mod stopwatch;

pub use blame::{blame_path, blame_program, blame_temporary_folder};
pub use confined::{Confined, Entry};
pub use family::Family;
pub use process::{Stop, allow_many_sockets, forbid_core_dumps};
pub use segment::{Segment, Segments};
pub use stopwatch::Stopwatch;
