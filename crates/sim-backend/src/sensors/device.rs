//! The interface through which the game's state holds a rendered sensor of any kind.

use std::any::Any;
use std::fmt;

use backend_api::map_view::SensorPreview;
use platform::SensorSegments;
use platform::memory::OverBudget;
use sim_core::sensors::{ImageLayers, RenderInput};

use super::SharedBuffers;

/// The settings of one kind of rendered sensor, including those that decide the layout of its
/// readings.
///
/// The defaults of the methods suit a sensor without shared memory and without a preview. The
/// layout of a reply is not here, since each kind has its own type of reply.
pub trait Device: Any + Send + Sync {
    /// Whether a reading is too small to gain from the rendering threads.
    fn is_single_threaded(&self) -> bool {
        false
    }

    /// Fails if the memory budget has no room for a reply with one reading.
    fn check_memory_for_reply(&self) -> Result<(), OverBudget> {
        Ok(())
    }

    /// Fails if one of the segments of shared memory that the sensor writes is too small.
    fn check_segments(&self, _segments: &SensorSegments) -> Result<(), String> {
        Ok(())
    }

    /// Returns the sizes that [`SharedBuffers::images`] start with.
    fn image_buffer_bytes(&self) -> ImageLayers<usize> {
        ImageLayers::default()
    }

    /// Renders a reading into shared memory. The input is `None` if the sensor has never been due.
    ///
    /// Returns the sizes that a poll replies with, in an order of the sensor's own.
    fn write_shared(
        &self,
        _input: Option<&RenderInput>,
        _buffers: SharedBuffers,
    ) -> Result<Vec<usize>, String> {
        Ok(Vec::new())
    }

    /// Whether the viewer lists the sensor.
    fn has_preview(&self) -> bool {
        false
    }

    /// Renders a reading for the viewer.
    fn preview(&self, _input: &RenderInput) -> Option<SensorPreview> {
        None
    }
}

impl fmt::Debug for dyn Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Device")
    }
}
