//! A world as a map shows it: from above, in metres.

use serde::Serialize;

/// The static parts of a world, seen from above.
#[derive(Debug, Clone, Default, Serialize)]
pub struct MapView {
    /// The centre line of each road, as points of x, y and width.
    pub roads: Vec<Vec<[f32; 3]>>,
    /// The name and position of each waypoint.
    pub waypoints: Vec<(String, [f32; 2])>,
    /// The outline of each object that has a shape.
    pub objects: Vec<Footprint>,
}

/// The outline of an object on the ground.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Footprint {
    /// The centre of the outline.
    pub at: [f32; 2],
    /// The extent along the object's own X and Y axes.
    pub size: [f32; 2],
    /// The object's rotation, anticlockwise in radians.
    pub turn: f32,
    /// Whether the outline is a disc, not a rectangle.
    pub round: bool,
    /// Whether the object is invented scenery, which only sensors see.
    pub roadside: bool,
}

/// An open camera or lidar.
#[derive(Debug, Clone, Serialize)]
pub struct SensorInfo {
    /// The sensor's kind and name, such as `Lidar/roof`.
    pub name: String,
    /// The vehicle that carries the sensor.
    pub vehicle: Option<String>,
    /// A number that changes with each reading.
    pub revision: u64,
}

/// A camera's or a lidar's last reading, small enough for the viewer.
#[derive(Debug, Clone)]
pub enum SensorPreview {
    /// An image's width and height, and its pixels as RGBA.
    Picture([u32; 2], Vec<u8>),
    /// The points that a lidar's rays have hit, seen from above.
    Points(Vec<[f32; 2]>),
}

/// A job that makes a [`Sight`], and can run on any thread.
pub type PreviewJob = Box<dyn FnOnce() -> Option<SensorPreview> + Send>;
