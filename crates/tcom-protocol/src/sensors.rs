//! Follows which rendered sensors a client has open, from its requests alone.

use std::collections::BTreeMap;

use crate::messages::{MAX_SIDE, SensorVerb, named_segments};
use crate::{Request, Table};

/// The field of `OpenLidar` that names the segment for points.
pub const LIDAR_POINTS_SEGMENT: &str = "pointCloudShmemHandle";
/// The field of `OpenLidar` that names the segment for the points' colours.
pub const LIDAR_COLOURS_SEGMENT: &str = "colourShmemHandle";

/// The field that names the segment of an ultrasonic sensor, or of a radar's view from above.
pub const PLAN_SEGMENT: &str = "shmemHandle";
/// The field of `OpenRadar` that names the segment for the range-Doppler picture.
pub const RANGE_DOPPLER_SEGMENT: &str = "shmemHandle2";
/// The most sensors in one world.
pub const MAX_SENSORS: usize = 1024;

/// The rendered sensor that a request opens, reads or closes, in the form `Lidar/roof`.
pub fn sensor_of(request: &Request) -> Option<String> {
    let (kind, _) = request.declaration()?.sensor?;
    let name = request["name"].as_text()?;
    kind.is_rendered().then(|| format!("{kind}/{name}"))
}

/// One open sensor.
#[derive(Debug, Clone)]
pub struct Sensor {
    /// The request that opened the sensor.
    pub opened_by: Table,
}

impl Sensor {
    /// The sensor's shared memory, as the field that names each segment and that name.
    pub fn segments(&self) -> impl Iterator<Item = (&str, &str)> {
        named_segments(&self.opened_by)
    }

    /// Whether the client reads the segments without polling.
    pub fn is_streaming(&self) -> bool {
        self.opened_by["isStreaming"].is_truthy()
    }

    /// A camera's width and height.
    pub fn size(&self) -> Option<[u32; 2]> {
        image_size(&self.opened_by)
    }
}

/// The width and height that the fields of a request to open a camera ask for.
pub(crate) fn image_size(request: &Table) -> Option<[u32; 2]> {
    let side = |index: usize| {
        let pixels = request["size"].as_list()?.get(index)?.as_number()?;
        (1.0..=MAX_SIDE.into())
            .contains(&pixels)
            .then_some(pixels as u32)
    };
    Some([side(0)?, side(1)?])
}

/// The open sensors, under the names that [`sensor_of`] gives.
#[derive(Debug, Default)]
pub struct Sensors(pub BTreeMap<String, Sensor>);

impl Sensors {
    /// Takes note of a request. Returns the sensor that the request closes or replaces.
    pub fn follow(&mut self, request: &Request) -> Option<Sensor> {
        let (_, verb) = request.declaration()?.sensor?;
        let name = sensor_of(request)?;
        match verb {
            SensorVerb::Open if self.0.len() < MAX_SENSORS => self.0.insert(
                name,
                Sensor {
                    opened_by: request.table().clone(),
                },
            ),
            SensorVerb::Close => self.0.remove(&name),
            _ => None,
        }
    }
}
