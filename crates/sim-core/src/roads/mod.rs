//! Roads, the graph that drivers find their way in, and traffic lights.
//!
//! A [`Road`] gets its edges from its nodes by a [`Spline`]. The [`RoadMap`] holds all roads and
//! finds the one under a place. The [`RoadGraph`] is made from the drivable roads and the
//! waypoints, and is all that the AI knows of them.

mod graph;
mod map;
mod road;
mod signals;
mod spline;

pub(crate) use graph::Waypoint;
pub use graph::{Link, LinkEnd, Node, NodeId, RoadGraph};
pub(crate) use map::Way;
pub use map::{RoadMap, SectionId};
pub use road::{Edge, Lanes, MAIN_ROAD_DRIVABILITY, Road, Section, Source, Surface};
pub use signals::{Controller, Light, Signal, Signals};
pub use spline::Spline;
