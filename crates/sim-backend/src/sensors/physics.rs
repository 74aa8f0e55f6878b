//! The interface through which the game's state holds a physics sensor of any kind.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use dyn_clone::DynClone;
use sim_core::sensors::{Sample, Sampler, SensorModel};
use sim_core::{VehicleId, World};

/// A sensor that samples the state of its vehicle, such as an IMU or a GPS.
#[derive(Debug, Clone)]
pub struct PhysicsSensor {
    /// The id by which a client polls the sensor on the vehicle's port.
    pub id: u32,
    pub sampler: Box<dyn AnySampler>,
}

impl PhysicsSensor {
    /// Returns the sampler with its model `M`. Panics if the sensor was opened with another model.
    pub fn sampler_of<M: SensorModel>(&mut self) -> &mut Sampler<M> {
        self.sampler_as()
    }

    /// Returns the sampler as an `S`. Panics if the sensor was opened with another type.
    pub fn sampler_as<S: AnySampler>(&mut self) -> &mut S {
        let sampler: &mut dyn Any = &mut *self.sampler;
        sampler
            .downcast_mut()
            .expect("all sensors of a kind have the same type of sampler")
    }
}

/// The operations that the samplers of all kinds share. Most kinds have a [`Sampler`].
pub trait AnySampler: Any + DynClone + Send + Sync {
    fn vehicle(&self) -> VehicleId;
    fn sample_frame(&mut self, world: &World, capacity: usize);
    fn restart(&mut self, world: &World);
    fn publish_now(&mut self, world: &World) -> AnySamples;
}

dyn_clone::clone_trait_object!(AnySampler);

impl fmt::Debug for dyn AnySampler {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Sampler")
    }
}

impl<M: SensorModel> AnySampler for Sampler<M> {
    fn vehicle(&self) -> VehicleId {
        Sampler::vehicle(self)
    }

    fn sample_frame(&mut self, world: &World, capacity: usize) {
        Sampler::sample_frame(self, world, capacity);
    }

    fn restart(&mut self, world: &World) {
        Sampler::restart(self, world);
    }

    fn publish_now(&mut self, world: &World) -> AnySamples {
        let samples = Sampler::publish_now(self, world);
        AnySamples {
            count: samples.len(),
            samples: Arc::new(samples),
        }
    }
}

/// Samples of a physics sensor of any kind.
#[derive(Debug, Clone)]
pub struct AnySamples {
    pub count: usize,
    samples: Arc<dyn Any + Send + Sync>,
}

impl AnySamples {
    /// The reading of a sensor that never completes an ad-hoc one.
    pub fn none() -> Self {
        Self {
            count: 0,
            samples: Arc::new(()),
        }
    }

    /// Returns the samples as those of the model `M`. Panics if another model has taken them.
    pub fn of<M: SensorModel>(&self) -> &[Sample<M::Reading>] {
        self.samples
            .downcast_ref::<Vec<Sample<M::Reading>>>()
            .expect("all sensors of a kind have the same type of model")
    }
}
