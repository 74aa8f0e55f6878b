//! Writes a sensor's readings into the shared memory that its client has created.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use platform::SensorSegments;
use sim_core::sensors::{ImageLayers, RenderInput};

use super::Device;

/// A handle to a sensor's segments of shared memory. Clones refer to the same segments.
#[derive(Clone)]
pub struct SharedMemory(Arc<Mutex<SharedMemoryState>>);

struct SharedMemoryState {
    segments: SensorSegments,
    /// The reading that the segments hold, if any.
    written: Option<WrittenReading>,
    images: ImageLayers<Vec<u8>>,
}

struct WrittenReading {
    sequence: u64,
    /// The sizes that [`Device::write_shared`] has returned.
    sizes: Vec<usize>,
}

/// The memory into which a [`Device`] renders a reading.
pub struct SharedBuffers<'a> {
    pub segments: &'a mut SensorSegments,
    /// Buffers for images. They are kept for the next reading, since allocating memory costs as
    /// much as rendering into it.
    pub images: &'a mut ImageLayers<Vec<u8>>,
    /// The sizes of the reading that the segments hold. The list is empty if they hold none.
    pub previous_sizes: &'a [usize],
}

impl SharedMemory {
    /// Takes ownership of a sensor's segments.
    ///
    /// The image buffers are allocated at once, so that they count against the memory budget
    /// from the time that the sensor is opened.
    pub fn new(segments: SensorSegments, image_buffer_bytes: ImageLayers<usize>) -> Self {
        let images = image_buffer_bytes.map(|bytes| vec![0; bytes]);
        Self(Arc::new(Mutex::new(SharedMemoryState {
            segments: segments.unlink_on_drop(),
            written: None,
            images,
        })))
    }

    /// Has `device` write the reading of the number `sequence`, unless the segments hold that
    /// reading already. Returns the reading's sizes.
    pub(super) fn write(
        &self,
        device: &dyn Device,
        input: Option<&RenderInput>,
        sequence: u64,
    ) -> Result<Vec<usize>, String> {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);

        // A segment may have shrunk, and a client that read past its end would crash.
        device.check_segments(&state.segments)?;
        if let Some(current) = &state.written
            && current.sequence == sequence
        {
            return Ok(current.sizes.clone());
        }

        // If a write fails, the segments hold no complete reading.
        let previous_sizes = state
            .written
            .take()
            .map(|old| old.sizes)
            .unwrap_or_default();
        let buffers = SharedBuffers {
            segments: &mut state.segments,
            images: &mut state.images,
            previous_sizes: &previous_sizes,
        };
        let sizes = device.write_shared(input, buffers)?;
        state.written = Some(WrittenReading {
            sequence,
            sizes: sizes.clone(),
        });
        Ok(sizes)
    }
}

impl fmt::Debug for SharedMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("SharedMemory")
    }
}
