//! What differs between operating systems. It has no C dependency, and knows no other crate of the project.

mod segment;

pub use segment::{Segment, Segments};
