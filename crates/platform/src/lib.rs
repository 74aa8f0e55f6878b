//! What differs between operating systems. It has no C dependency, and knows no other crate of the project.

mod segment;
mod stopwatch;

pub use segment::{Segment, Segments};
pub use stopwatch::Stopwatch;
