//! Roads, the graph in which drivers find their way, and traffic lights.
//!
//! A [`Road`] is given by a few nodes. A [`Spline`] turns the nodes into edges, which is the game's
//! word for cuts across the road, and the edges are resampled into closely spaced [`Section`]s for
//! drawing, the ground and sensors.
//!
//! The [`RoadMap`] holds all roads of a level, and finds the sections near a position. The
//! [`RoadGraph`] is built from the drivable roads and the waypoints. It is much sparser than the
//! sections, and is all that the AI knows of the roads. [`TrafficSignals`] are placed at the
//! graph's junctions.

mod graph;
mod map;
mod road;
mod signals;
mod spline;
mod surface;

pub(crate) use graph::Waypoint;
pub use graph::{GraphNode, HEIGHT_WEIGHT, Link, LinkEnd, NodeId, RoadGraph};
pub(crate) use map::DirectedSection;
pub use map::{RoadMap, SectionId};
pub use road::{Lanes, MAIN_ROAD_DRIVABILITY, Road, RoadEdge, RoadSource, RoadSurface, Section};
pub use signals::{LightColour, SignalController, TrafficSignal, TrafficSignals};
pub use spline::Spline;
pub(crate) use surface::Stretch;
