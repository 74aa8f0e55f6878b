//! The game's file formats and ours: data files, prefabs, maps, parts, exports and the user folder.
//!
//! This crate turns files into the plain data of `sim-core`, and writes that data back out. It
//! knows nothing of a running game: its user decides what to load, and when.
//!
//! Files come from two places:
//!
//! - [`Content`] holds our own data files, which stand in for the game's vehicles, levels and
//!   scenarios. The stock files of `scenarios/` are embedded in the binary, and the user may add
//!   others, and Lua modules. All are read and checked at once by [`Content::load`].
//! - [`UserFolder`] is the game's user folder, whose files are in the game's formats. Clients
//!   change them at any time, so they are read when they are needed.
//!
//! Loading a scenario uses most of the crate:
//!
//! 1. [`scenario_store`] finds the [`Scenario`] in either place, and has [`prefab`] read the
//!    vehicles and the [`Scenery`] of a scenario that a client has created.
//! 2. The scenario's [`Level`] gives the static scene, to which the scenery is added.
//! 3. Each vehicle's [`VehicleOrder`] is matched to a [`Model`], and [`parts`] fits the parts that
//!    it asks for.
//!
//! In the other direction, [`export`] writes a scene's roads in the formats of other tools.
//!
//! # Layers
//!
//! A module imports only from the rows below its own.
//!
//! | Modules | Their job |
//! |---|---|
//! | `vehicle_builder` | turns a request for a vehicle into its parameters |
//! | `scenario_store`, `parts` | look things up in the data files and the user folder |
//! | `data_files`, `prefab` | read levels, vehicles and scenarios |
//! | `scenario`, `maps` | describe a scenario, and read the roads of a real map |
//! | `scenery`, `spawn_request` | describe the roads, objects and vehicles that a file asks for |
//! | `geometry`, `field_values`, `user_folder`, `export` | check single values, reach files, and write XML |

mod data_files;
pub mod export;
mod field_values;
mod gearbox_part;
pub mod geometry;
mod maps;
pub mod parts;
pub mod prefab;
mod scenario;
pub mod scenario_store;
mod scenery;
mod spawn_request;
mod user_folder;
mod vehicle_builder;

pub use data_files::{Content, ContentError, Level, LuaModules, LuaStateKind, VehicleModel};
pub use field_values::parse_paint;
pub use scenario::{Scenario, ScenarioVehicle};
pub use scenery::{RoadBudget, Scenery};
pub use spawn_request::SpawnRequest;
pub use user_folder::{UserFolder, VERSION_FOLDER};
pub use vehicle_builder::describe_config;
