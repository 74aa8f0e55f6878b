//! Roads, the graph that drivers find their way in, and traffic lights.

mod junctions;
mod map;
mod road;
mod signals;

pub(crate) use map::Way;
pub use map::{Node, NodeId, RoadMap};
pub use road::{MAIN_ROAD_DRIVABILITY, Road, Section, Surface};
pub use signals::{Controller, Light, Signal, Signals};
