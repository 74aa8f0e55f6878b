//! A rendered sensor's reading, between the time that it is taken and the time that it is rendered.

use std::any::Any;
use std::sync::Arc;

use sim_core::sensors::RenderInput;

use super::{Device, RenderPool, SharedMemory};

/// A reading that has been taken but not yet rendered. It holds all that rendering needs, so it can
/// move to another thread.
#[derive(Debug, Clone)]
pub struct PendingReading {
    pub device: Arc<dyn Device>,
    pub shared_memory: Option<SharedMemory>,
    /// The snapshot of the world and the sensor's pose, or `None` if the sensor has never been due.
    pub input: Option<RenderInput>,
    /// The number of this reading among those of its sensor.
    pub sequence: u64,
}

impl PendingReading {
    /// Returns the device as the type `D`. Panics if the sensor was opened with another type.
    pub fn device_as<D: Device>(&self) -> &D {
        let device: &dyn Any = &*self.device;
        device
            .downcast_ref()
            .expect("all sensors of a kind have the same type of device")
    }

    /// Calls `render` with this reading on the pool's threads, or on the current thread if the
    /// reading is too small to gain from them.
    pub fn render_on<T: Send>(
        self,
        pool: &RenderPool,
        render: impl FnOnce(Self) -> Result<T, String> + Send,
    ) -> Result<T, String> {
        if self.device.is_single_threaded() {
            return render(self);
        }
        pool.run(|| render(self))
    }

    /// Renders the reading into the sensor's shared memory, if it has any. Returns the sizes that
    /// [`Device::write_shared`] gives.
    pub fn write_to_shared_memory(self) -> Result<Vec<usize>, String> {
        match &self.shared_memory {
            Some(memory) => memory.write(&*self.device, self.input.as_ref(), self.sequence),
            None => Ok(Vec::new()),
        }
    }
}
