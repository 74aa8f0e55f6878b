//! Synthesizers: they turn the world into readings, and never change it.
//!
//! *Rendered* sensors read a [`Shot`], whenever and on whichever thread. *Physics* sensors sample
//! their vehicle through a [`Probe`].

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
mod probe;
mod radar;
mod shot;
mod ultrasonic;

pub use camera::{Camera, Images, Layers};
pub use gps::{Fix, Gps};
pub use ideal_radar::Track;
pub use imu::{Imu, Inertia, Smoothing};
pub use lane::{Cubic, Lane};
pub use lidar::{Cloud, Lidar};
pub use mesh::{Mesh, MeshNode};
pub use mount::{Mount, Snapping};
pub use noise::Noise;
pub use powertrain::{Device, Powertrain};
pub use probe::{Gauge, Probe, Reading, Sample};
pub use radar::{Bins, Radar, Return};
pub use shot::Shot;
pub use ultrasonic::{Echo, Ultrasonic};
