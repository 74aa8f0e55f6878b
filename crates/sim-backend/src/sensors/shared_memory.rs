//! Writes a sensor's readings into the shared memory that its client has created.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use platform::SensorSegments;
use rayon::prelude::*;
use sim_core::sensors::ImageLayers;
use tcom_protocol::Table;
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES};
use tcom_protocol::sensors::{
    LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, PLAN_SEGMENT, RANGE_DOPPLER_SEGMENT,
};

use super::device::FLOAT_BYTES;
use super::reading::encoded_point_count;
use super::{CameraSettings, DeviceSettings, LidarSettings, PendingReading, PollKind};

/// A handle to a sensor's segments of shared memory. Clones refer to the same segments.
#[derive(Clone)]
pub struct SharedMemory(Arc<Mutex<SharedMemoryState>>);

struct SharedMemoryState {
    segments: SensorSegments,
    /// The reading that the segments hold, if any.
    written: Option<WrittenReading>,
    /// A camera's image buffers. They are kept for the next reading, since allocating memory costs
    /// as much as rendering into it.
    images: ImageLayers<Vec<u8>>,
}

struct WrittenReading {
    sequence: u64,
    /// The number of bytes in each segment, under the keys of a poll's reply.
    sizes: Table,
}

impl SharedMemory {
    /// Takes ownership of a sensor's segments.
    ///
    /// A camera's image buffers are allocated at once, so that they count against the memory budget
    /// from the time that the camera is opened.
    pub fn new(segments: SensorSegments, image_buffer_bytes: ImageLayers<usize>) -> Self {
        let images = image_buffer_bytes.map(|bytes| vec![0; bytes]);
        Self(Arc::new(Mutex::new(SharedMemoryState {
            segments: segments.unlink_on_drop(),
            written: None,
            images,
        })))
    }
}

impl fmt::Debug for SharedMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("SharedMemory")
    }
}

impl PendingReading {
    /// Renders the reading into the sensor's shared memory, unless it is there already. Returns the
    /// sizes that a poll replies with.
    pub fn write_to_shared_memory(self) -> Result<Table, String> {
        let Some(SharedMemory(state)) = &self.shared_memory else {
            return Ok(Table::default());
        };
        let SharedMemoryState {
            segments,
            written,
            images,
        } = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);

        // A segment may have shrunk, and a client that read past its end would crash.
        self.device.check_segments(segments, &self.dialect)?;
        if let Some(current) = written
            && current.sequence == self.sequence
        {
            return Ok(current.sizes.clone());
        }

        // If a write fails, the segments hold no complete reading.
        let previous_sizes = written.take().map(|old| old.sizes).unwrap_or_default();
        let sizes = match &self.device {
            DeviceSettings::Camera(settings) => self.write_camera(settings, segments, images)?,
            DeviceSettings::Lidar(settings) => {
                self.write_lidar(settings, segments, &previous_sizes)?
            }
            DeviceSettings::Radar(radar, bins) => {
                if self.input.is_some() {
                    let returns = self.render_radar(radar);
                    segments.write(PLAN_SEGMENT, 0, bins.plan_view(&returns).as_flattened())?;
                    let range_doppler = bins.range_doppler(&returns);
                    segments.write(RANGE_DOPPLER_SEGMENT, 0, range_doppler.as_flattened())?;
                }
                Table::default()
            }
            DeviceSettings::Ultrasonic(sensor) => {
                let distance_m = self.render_ultrasonic(sensor).distance_m as f32;
                segments.write(PLAN_SEGMENT, 0, &distance_m.to_le_bytes())?;
                Table::default()
            }
        };
        *written = Some(WrittenReading {
            sequence: self.sequence,
            sizes: sizes.clone(),
        });
        Ok(sizes)
    }

    /// Renders a camera's images and copies them into their segments. Returns their sizes.
    fn write_camera(
        &self,
        settings: &CameraSettings,
        segments: &mut SensorSegments,
        images: &mut ImageLayers<Vec<u8>>,
    ) -> Result<Table, String> {
        let is_packed = self.dialect.packs_shared_images;
        self.render_camera(settings, PollKind::Regular, is_packed, images);
        let channels = [
            (Channel::Colour, &images.colour),
            (Channel::Annotation, &images.class),
            (Channel::Depth, &images.depth),
        ];

        let contents = channels.map(|(channel, image)| (channel.segment_field(), &image[..]));
        let writes: Vec<_> = segments.write_jobs(&contents).collect();
        writes.into_par_iter().try_for_each(|write| write())?;

        let sizes = channels.map(|(channel, image)| (channel.key(), image.len() as f64));
        Ok(sizes.into_iter().collect())
    }

    /// Renders a lidar's cloud, and writes as much of it as fits. Returns the sizes written.
    fn write_lidar(
        &self,
        settings: &LidarSettings,
        segments: &mut SensorSegments,
        previous_sizes: &Table,
    ) -> Result<Table, String> {
        let [mut points, mut colours] = self.render_lidar(&settings.lidar);

        // The last float of the points' segment is reserved for the number of points.
        let count_offset = settings.points_segment_bytes.saturating_sub(FLOAT_BYTES);
        let colour_bytes = self.dialect.lidar_colour_bytes;
        let max_points =
            (count_offset / LIDAR_POINT_BYTES).min(settings.colours_segment_bytes / colour_bytes);
        points.truncate(max_points * LIDAR_POINT_BYTES);
        colours.truncate(max_points * colour_bytes);
        let point_count = encoded_point_count(&points);

        let mut sizes = Table::default();
        for (key, segment, mut bytes) in [
            ("colours", LIDAR_COLOURS_SEGMENT, colours),
            ("points", LIDAR_POINTS_SEGMENT, points),
        ] {
            sizes.push(key, bytes.len() as f64);
            // Clients up to 1.29 read the whole segment, so the rest of a longer previous cloud is
            // overwritten with zeros.
            let previous_bytes = previous_sizes[key].as_number().unwrap_or_default() as usize;
            bytes.resize(bytes.len().max(previous_bytes), 0);
            segments.write(segment, 0, &bytes)?;
        }
        if settings.appends_point_count {
            segments.write(LIDAR_POINTS_SEGMENT, count_offset, &point_count)?;
        }
        Ok(sizes)
    }
}
