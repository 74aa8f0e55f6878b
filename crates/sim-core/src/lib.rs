//! A small, repeatable driving simulation.
//!
//! A [`World`] holds a [`StaticScene`] (the ground, the [`roads`] and the objects) and any number
//! of [`Vehicle`]s, each built from a [`VehicleSpec`]. The owner of a world spawns vehicles, sets
//! their controls, and calls [`World::run_frame`]. In each step of a frame, the AI in
//! [`vehicle::driver`] works the controls of the vehicles that it drives, the model in [`vehicle`]
//! moves every vehicle, and collisions are resolved.
//!
//! Between frames, [`sensors`] read the world without changing it. Cameras, lidars, radars and
//! ultrasonic sensors do so through the software rasteriser in [`render`].
//!
//! The same seed and the same calls give the same results on every platform. This crate knows
//! nothing of MessagePack, tokio, files or the wall clock.
//!
//! # Units and axes
//!
//! Units are SI unless a name says otherwise. The world is right-handed with Z up. A vehicle's own
//! axes, the *body axes*, are +X left, +Y backwards and +Z up. Three points on a vehicle serve as
//! origins:
//!
//! - The *centre of gravity* is the point that the physics moves.
//! - The *reference point* is the point that clients see as the vehicle's position.
//! - The origin of *vehicle space*, in which sensors are mounted, lies on the ground under the
//!   middle of the bounding box.

mod collision;
mod grid;
mod ground_model;
mod lever;
mod math;
mod pose;
mod release;
pub mod render;
pub mod roads;
mod scene;
pub mod sensors;
mod spec;
pub mod vehicle;
mod world;

pub use ground_model::GroundModel;
pub use lever::Lever;
pub use math::{DEFAULT_GRAVITY_MPS2, derive_rng, stream_id_from_name};
pub use pose::{Pose, WORLD_EXTENT_M};
pub use release::{CruiseLaw, DrivingLaws, GameRelease};
pub use scene::{
    Class, CollisionType, Ground, Heightmap, ROADSIDE_M, RayHit, SceneObject, Shape, StaticScene,
};
pub use spec::{BodyStyle, Drive, Fuel, GearboxKind, SpecError, VehicleSpec};
pub use vehicle::{Vehicle, VehicleId};
pub use world::{Placement, SpawnSettings, TimeOfDay, Weather, World};
