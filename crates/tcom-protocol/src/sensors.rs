//! The rendered sensors that a client has open, as its requests tell.

use std::collections::BTreeMap;

use crate::Table;

/// The field of `OpenLidar` that names the segment for points.
pub const LIDAR_POINTS_SEGMENT: &str = "pointCloudShmemHandle";
/// The field of `OpenLidar` that names the segment for their colours.
pub const LIDAR_COLOURS_SEGMENT: &str = "colourShmemHandle";

/// The field of `OpenRadar` that names the segment for its view from above, and that of
/// `OpenUltrasonic`.
pub const PLAN_SEGMENT: &str = "shmemHandle";
/// The field of `OpenRadar` that names the segment for its other picture.
pub const RANGE_DOPPLER_SEGMENT: &str = "shmemHandle2";
/// The most pixels along a side of an image.
pub const MAX_SIDE: u32 = 8192;
/// The most sensors in one world.
pub const MAX_SENSORS: usize = 1024;

const KINDS: [&str; 4] = ["Camera", "Lidar", "Radar", "Ultrasonic"];

/// Whether a field of an `Open` request holds the name of a shared-memory segment, which is new in
/// every run.
pub fn names_segment(field: &str) -> bool {
    ["ShmemName", "ShmemHandle", "shmemHandle", "shmemHandle2"]
        .iter()
        .any(|ending| field.ends_with(ending))
}

/// The sensor that a request opens, polls or closes, as `Lidar/roof`.
pub fn sensor_of(request: &Table) -> Option<String> {
    const VERBS: [&str; 5] = ["Open", "Close", "Poll", "GetPPI", "GetRangeDoppler"];
    let (name, kind) = (request["name"].as_text()?, request["type"].as_text()?);
    let kind = VERBS
        .iter()
        .find_map(|verb| kind.strip_prefix(verb))
        .filter(|kind| KINDS.contains(kind))?;
    Some(format!("{kind}/{name}"))
}

/// One sensor.
#[derive(Debug, Clone)]
pub struct Sensor {
    /// The request that opened it.
    pub opened_by: Table,
}

impl Sensor {
    /// Its shared memory: the field that names each segment, and that name.
    pub fn segments(&self) -> impl Iterator<Item = (&str, &str)> {
        let texts = self
            .opened_by
            .entries()
            .iter()
            .filter_map(|(key, name)| key.as_text().zip(name.as_text()));
        texts.filter(|(field, name)| names_segment(field) && !name.is_empty())
    }

    /// Whether its client reads the segments without asking.
    pub fn is_streaming(&self) -> bool {
        self.opened_by["isStreaming"].is_truthy()
    }

    /// A camera's width and height.
    pub fn size(&self) -> Option<[u32; 2]> {
        let side = |index: usize| self.opened_by["size"].as_list()?.get(index)?.as_number();
        let [width, height] =
            [0, 1].map(|index| side(index).filter(|side| (1.0..=MAX_SIDE.into()).contains(side)));
        Some([width? as u32, height? as u32])
    }
}

/// The open sensors, under the names that [`sensor_of`] gives.
#[derive(Debug, Default)]
pub struct Sensors(pub BTreeMap<String, Sensor>);

impl Sensors {
    /// Follows a request. Gives the sensor that it closes or replaces.
    pub fn follow(&mut self, request: &Table) -> Option<Sensor> {
        let (sensor, kind) = (sensor_of(request)?, request["type"].as_text()?);
        if kind.starts_with("Open") && self.0.len() < MAX_SENSORS {
            return self.0.insert(
                sensor,
                Sensor {
                    opened_by: request.clone(),
                },
            );
        }
        kind.starts_with("Close").then(|| self.0.remove(&sensor))?
    }
}
