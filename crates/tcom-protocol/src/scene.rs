//! A world as a map shows it: from above, in metres.

use serde::Serialize;

/// What does not move.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Scene {
    /// Each is its middle line: x, y and the width there.
    pub roads: Vec<Vec<[f32; 3]>>,
    /// Each with its name.
    pub waypoints: Vec<(String, [f32; 2])>,
    /// All that has a form.
    pub objects: Vec<Footprint>,
}

/// The ground under an object.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Footprint {
    /// Its middle.
    pub at: [f32; 2],
    /// Along its own X and Y.
    pub size: [f32; 2],
    /// Anticlockwise, in radians.
    pub turn: f32,
    /// Whether it is a disc.
    pub round: bool,
    /// Whether it is only there to be seen.
    pub roadside: bool,
}

/// An open camera or lidar.
#[derive(Debug, Clone, Serialize)]
pub struct SensorSign {
    /// As [`crate::sensors::sensor_of`] gives it.
    pub name: String,
    /// What carries it.
    pub vehicle: Option<String>,
    /// Changes with each reading.
    pub revision: u64,
}

/// What one of those has seen.
#[derive(Debug, Clone)]
pub enum Sight {
    /// Width and height, and RGBA.
    Picture([u32; 2], Vec<u8>),
    /// Where a lidar's rays have hit.
    Points(Vec<[f32; 2]>),
}

/// Makes a [`Sight`], on any thread.
pub type SightWork = Box<dyn FnOnce() -> Option<Sight> + Send>;
