//! The world as cameras, lidars and radars see it: triangles with paint on them, and a rasteriser.

pub(crate) mod bodywork;
mod class;
mod daylight;
mod fan;
pub(crate) mod form;
mod lanes;
mod objects;
mod paint;
mod raster;
mod shader;
mod snapshot;
mod terrain;
mod view;

#[cfg(test)]
mod tests;

pub use bodywork::part_colours;
pub use class::Class;
pub use daylight::{TimeOfDay, Weather};
pub use fan::Eye;
pub(crate) use fan::Fan;
pub(crate) use raster::{BAND_ROWS, Band, Raster};
pub(crate) use shader::Shader;
pub use shader::{Canvas, LayOut};
pub use snapshot::Snapshot;
pub(crate) use view::{Face, Surface, View};
