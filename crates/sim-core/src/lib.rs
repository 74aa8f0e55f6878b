//! A small, repeatable driving simulation.
//!
//! This crate knows nothing of MessagePack, tokio, files or the wall clock. Units are SI unless a
//! name says otherwise. The world is right-handed with Z up; a vehicle's own axes are +X left, +Y
//! backwards and +Z up.

mod collision;
pub mod driver;
mod grid;
mod land;
mod math;
pub mod optics;
mod pose;
mod release;
pub mod roads;
pub mod sensors;
mod spec;
pub mod vehicle;
mod world;

pub use land::{Ground, Heightmap, Land, Object, ROADSIDE_M, Shape};
pub use math::{dice, name_key};
pub use pose::{Pose, WORLD_EXTENT_M};
pub use release::{DrivingLaws, GameRelease};
pub use spec::{BodyStyle, Drive, Fuel, GearboxKind, SpecError, VehicleSpec};
pub use vehicle::Vehicle;
pub use world::{DEFAULT_GRAVITY_MPS2, Placement, VehicleId, World};
