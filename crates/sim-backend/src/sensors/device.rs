//! The settings of rendered sensors, and the sizes of readings that follow from them.

use platform::SensorSegments;
use sim_core::sensors::{Camera, ImageLayers, Lidar, Radar, RadarBins, Ultrasonic};
use tcom_protocol::Dialect;
use tcom_protocol::layouts::Channel;
use tcom_protocol::sensors::{
    LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, PLAN_SEGMENT, RANGE_DOPPLER_SEGMENT,
};

/// The size of a float in a reading.
pub(super) const FLOAT_BYTES: usize = 4;
/// The size of a pixel as the renderer makes it: RGBA, or one float of depth.
pub(super) const RAW_PIXEL_BYTES: usize = 4;

/// The settings of a rendered sensor, including those that decide the layout of its readings.
#[derive(Debug, Clone, Copy)]
pub enum DeviceSettings {
    Camera(CameraSettings),
    Lidar(LidarSettings),
    Radar(Radar, RadarBins),
    Ultrasonic(Ultrasonic),
}

#[derive(Debug, Clone, Copy)]
pub struct CameraSettings {
    pub camera: Camera,
    /// The images that the client has switched on.
    pub layers: ImageLayers<bool>,
    /// Whether a packed depth image holds integers and not floats.
    pub has_integer_depth: bool,
    /// Whether depth is in metres, and not a fraction of the way from the near to the far plane.
    pub has_depth_in_metres: bool,
    /// Whether the images are sent upside down, because the client rotates each by 180 degrees
    /// (BeamNGpy 1.24, sensors/camera.py).
    pub is_upside_down: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct LidarSettings {
    pub lidar: Lidar,
    /// The number of rays in a reading, which stays the same if the number of channels changes.
    pub ray_count: f64,
    pub frequency_hz: f64,
    pub is_rotating: bool,
    /// Whether the number of points follows the cloud. A streaming client takes the last float of
    /// any cloud for that number (beamngpy/sensors/lidar.py).
    pub appends_point_count: bool,
    pub points_segment_bytes: usize,
    pub colours_segment_bytes: usize,
}

impl CameraSettings {
    pub fn pixel_count(&self) -> usize {
        self.camera.size[0] * self.camera.size[1]
    }

    /// Returns the size of an image of `pixels` pixels, including the header of a packed one.
    pub(super) fn image_bytes(&self, channel: Channel, pixels: usize, is_packed: bool) -> usize {
        if is_packed {
            channel.packed_bytes(pixels, self.has_integer_depth)
        } else {
            RAW_PIXEL_BYTES * pixels
        }
    }

    fn shared_image_bytes(&self, channel: Channel, dialect: &Dialect) -> usize {
        self.image_bytes(channel, self.pixel_count(), dialect.packs_shared_images)
    }
}

impl DeviceSettings {
    /// Returns the sizes of the image buffers that the sensor keeps between two readings into
    /// shared memory. Only a camera has any.
    pub fn image_buffer_bytes(&self, dialect: &Dialect) -> ImageLayers<usize> {
        let Self::Camera(settings) = self else {
            return ImageLayers::default();
        };
        let bytes_if = |is_on: bool, channel: Channel| {
            if is_on {
                settings.shared_image_bytes(channel, dialect)
            } else {
                0
            }
        };
        ImageLayers {
            colour: bytes_if(settings.layers.colour, Channel::Colour),
            class: bytes_if(settings.layers.class, Channel::Annotation),
            instance: 0,
            depth: bytes_if(settings.layers.depth, Channel::Depth),
        }
    }

    /// Fails if one of the segments of shared memory that the sensor writes is too small.
    pub fn check_segments(
        &self,
        segments: &SensorSegments,
        dialect: &Dialect,
    ) -> Result<(), String> {
        match self {
            Self::Camera(settings) => {
                for channel in Channel::ALL {
                    let bytes = settings.shared_image_bytes(channel, dialect);
                    segments.check_size(channel.segment_field(), bytes)?;
                }
                Ok(())
            }
            Self::Lidar(settings) => {
                segments.check_size(LIDAR_POINTS_SEGMENT, settings.points_segment_bytes)?;
                segments.check_size(LIDAR_COLOURS_SEGMENT, settings.colours_segment_bytes)
            }
            Self::Radar(_, bins) => {
                segments.check_size(PLAN_SEGMENT, 4 * bins.ranges * bins.azimuths)?;
                segments.check_size(RANGE_DOPPLER_SEGMENT, 4 * bins.ranges * bins.velocities)
            }
            Self::Ultrasonic(_) => segments.check_size(PLAN_SEGMENT, FLOAT_BYTES),
        }
    }
}
