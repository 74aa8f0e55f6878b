//! A software renderer that shows the world to cameras, lidars, radars and ultrasonic sensors.
//!
//! One reading passes through these stages:
//!
//! 1. A [`WorldSnapshot`] captures what is visible. Taking it is cheap, and the later stages can
//!    run on any thread.
//! 2. A `RayGrid` describes the sensor's rays, either as a pinhole camera or as a sweep around the
//!    sensor's up axis.
//! 3. A `View` collects the faces in the sensor's `frustum`. `bodywork` supplies the triangles of
//!    the vehicles. `scenery` asks the scene's spatial indexes for the rest, and so draws the shapes
//!    that wheels and rays meet. Roads that lie on the ground, their markings and the shadows of
//!    vehicles are not triangles but `decals`, which are looked up by position.
//! 4. The `Rasteriser` finds the nearest face on each ray. It works in bands of rows, which are
//!    independent and can run in parallel.
//! 5. For a camera, the `Shader` turns each band into pixels of colour, [`Class`](crate::Class),
//!    instance and depth, in the light that the [`TimeOfDay`] gives, and writes them to the
//!    caller's [`Canvas`]es. The other sensors read the hits directly.
//!
//! The last two stages work on sixteen rays at a time, with the types in `simd`. The result is the
//! same on every processor and for any number of threads.

pub(crate) mod bodywork;
mod daylight;
mod decals;
mod frustum;
mod ground_texture;
pub(crate) mod mesh;
mod objects;
mod raster;
mod ray_grid;
mod scenery;
mod shader;
mod simd;
mod snapshot;
mod terrain;
mod view;

#[cfg(test)]
mod tests;

pub use bodywork::part_colours;
pub(crate) use raster::{BAND_ROWS, Band, Rasteriser};
pub(crate) use ray_grid::RayGrid;
pub use ray_grid::SensorPose;
pub(crate) use shader::Shader;
pub use shader::{Canvas, RowEncoder};
pub use snapshot::WorldSnapshot;
pub(crate) use view::{Face, FaceShading, View};
