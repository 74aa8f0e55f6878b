//! The sensors, which turn the world into readings and never change it.
//!
//! A sensor sits on a [`Mount`], on a vehicle or fixed in the world. Its [`Noise`] depends only on
//! the seed, the sensor and the sample, so reading one sensor never affects another.
//!
//! The *rendered* sensors are the [`Camera`], the [`Lidar`], the [`Radar`] and the [`Ultrasonic`]
//! sensor. When a reading is due, the caller captures a [`RenderInput`]: a snapshot of the world
//! and the sensor's pose in it. The sensor's `render` method can then run at any later time, on any
//! thread.
//!
//! The *physics* sensors implement [`SensorModel`], and read the state of their vehicle. Each
//! is wrapped in a [`Sampler`]. The caller calls [`Sampler::sample_frame`] after every frame, and
//! collects the published [`Sample`]s with [`Sampler::drain`].

mod camera;
mod gps;
mod ideal_radar;
mod imu;
mod lane;
mod lidar;
mod mesh;
mod mount;
mod noise;
mod powertrain;
mod radar;
mod render_input;
mod sampler;
mod ultrasonic;

pub use camera::{Camera, ImageLayers, Images};
pub use gps::{Gps, GpsFix};
pub use ideal_radar::{IdealRadar, IdealRadarTarget};
pub use imu::{Imu, ImuReading, Smoothing};
pub use lane::{Cubic, LanePlace, LaneReading, LaneSensor, RoadRules};
pub use lidar::{Lidar, PointCloud};
pub use mesh::{MeshNode, NodeBeamMesh};
pub use mount::{Mount, Snapping};
pub use noise::Noise;
pub use powertrain::{Powertrain, PowertrainDevice, PowertrainSensor, Shaft};
pub use radar::{Radar, RadarBins, RadarReturn};
pub use render_input::RenderInput;
pub use sampler::{Sample, SampleInput, Sampler, SensorModel};
pub use ultrasonic::{Ultrasonic, UltrasonicReading};
