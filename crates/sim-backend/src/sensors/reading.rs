//! Renders a sensor's reading, and lays it out for a reply on the socket.

use platform::memory::{OverBudget, check_transient_allocation};
use sim_core::render::Canvas;
use sim_core::sensors::{ImageLayers, Lidar, Radar, RadarReturn, RenderInput, Ultrasonic};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES, keep_floats_binary, pack_cloud};
use tcom_protocol::{Dialect, Table, Value, table};

use super::device::{FLOAT_BYTES, RAW_PIXEL_BYTES};
use super::{CameraSettings, DeviceSettings, LidarSettings, RenderPool, SharedMemory};

/// The distance that an ultrasonic sensor reports when nothing is in range.
const NO_ECHO_M: f64 = 9999.9;

/// The kind of request that has asked for a reading. The layout of the reply depends on it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PollKind {
    /// A `Poll…` request, for the latest scheduled reading.
    Regular,
    /// A `CollectAdHocPollRequest…` request.
    AdHoc,
    /// `GetFullCameraRequest`, for all four images of a camera.
    Full,
}

/// A reading that has been taken but not yet rendered. It holds all that rendering needs, so it can
/// move to another thread.
#[derive(Debug, Clone)]
pub struct PendingReading {
    pub device: DeviceSettings,
    /// The dialect of the request that opened the sensor.
    pub dialect: Dialect,
    pub shared_memory: Option<SharedMemory>,
    /// The snapshot of the world and the sensor's pose, or `None` if the sensor has never been due.
    pub input: Option<RenderInput>,
    /// The number of this reading among those of its sensor.
    pub sequence: u64,
}

/// The distances that an ultrasonic sensor reports.
pub(super) struct UltrasonicDistances {
    pub distance_m: f64,
    window_min_m: f64,
    window_max_m: f64,
}

impl PendingReading {
    /// Calls `render` with this reading on the pool's threads, or on the current thread if the
    /// reading is too small to gain from them.
    pub fn render_on<T: Send>(
        self,
        pool: &RenderPool,
        render: impl FnOnce(Self) -> Result<T, String> + Send,
    ) -> Result<T, String> {
        if let DeviceSettings::Lidar(settings) = &self.device
            && RenderInput::is_single_threaded(settings.lidar.size)
        {
            return render(self);
        }
        pool.run(|| render(self))
    }

    /// Fails if the memory budget has no room for the images of a reply and their encoded copy.
    pub fn check_memory_for_reply(&self, poll_kind: PollKind) -> Result<(), OverBudget> {
        let DeviceSettings::Camera(settings) = &self.device else {
            return Ok(());
        };
        let layers = settings.layers;
        let image_count = if poll_kind == PollKind::Full {
            4
        } else {
            usize::from(layers.colour) + usize::from(layers.class) + usize::from(layers.depth)
        };
        check_transient_allocation(2 * image_count * RAW_PIXEL_BYTES * settings.pixel_count())
    }

    /// Renders the reading as the `data` field of a reply.
    pub fn to_reply_data(&self, poll_kind: PollKind) -> Value {
        match &self.device {
            DeviceSettings::Camera(settings) => self.camera_data(settings, poll_kind).into(),
            DeviceSettings::Lidar(settings) => self.lidar_data(settings).into(),
            DeviceSettings::Radar(radar, _) => {
                let returns = self.render_radar(radar);
                let floats: Vec<_> = returns.iter().map(radar_floats).collect();
                let bytes = floats.into_flattened().into_flattened();
                let data = Value::Binary(keep_floats_binary(bytes));
                if poll_kind == PollKind::Regular {
                    data
                } else {
                    table! { "radarData" => data }.into()
                }
            }
            DeviceSettings::Ultrasonic(sensor) => {
                let distances = self.render_ultrasonic(sensor);
                let data = table! {
                    "distance" => distances.distance_m,
                    "windowMin" => distances.window_min_m,
                    "windowMax" => distances.window_max_m,
                };
                data.into()
            }
        }
    }

    fn camera_data(&self, settings: &CameraSettings, poll_kind: PollKind) -> Table {
        let is_packed = if poll_kind == PollKind::Regular {
            self.dialect.packs_polled_images
        } else {
            self.dialect.packs_shared_images
        };
        let mut images = ImageLayers::default();
        self.render_camera(settings, poll_kind, is_packed, &mut images);

        // The client turns any valid UTF-8 into text (beamngpy/connection/connection.py), and
        // floats can be valid UTF-8 by chance.
        let depth = if is_packed && settings.has_integer_depth {
            images.depth
        } else {
            keep_floats_binary(images.depth)
        };
        let mut data = table! {
            Channel::Colour.key() => Value::Binary(images.colour),
            Channel::Annotation.key() => Value::Binary(images.class),
            Channel::Depth.key() => Value::Binary(depth),
        };
        if poll_kind == PollKind::Full {
            data.push("instance", Value::Binary(images.instance));
        }
        data
    }

    fn lidar_data(&self, settings: &LidarSettings) -> Table {
        let [mut points, colours] = self.render_lidar(&settings.lidar);
        if settings.appends_point_count && !points.is_empty() {
            points.extend(encoded_point_count(&points));
        }
        // Dark annotation colours can be valid UTF-8 too, which the client would turn into text.
        // Preventing that changes the red of the first point, and keeps the cloud decodable.
        table! {
            "pointCloud" => Value::Binary(keep_floats_binary(points)),
            "colours" => Value::Binary(keep_floats_binary(colours)),
        }
    }

    /// Renders a camera's images into `images`, reusing buffers of the right size. An image is left
    /// empty if it is switched off, or if the camera has never been due.
    pub(super) fn render_camera(
        &self,
        settings: &CameraSettings,
        poll_kind: PollKind,
        is_packed: bool,
        images: &mut ImageLayers<Vec<u8>>,
    ) {
        let Some(input) = &self.input else {
            *images = ImageLayers::default();
            return;
        };
        let is_full = poll_kind == PollKind::Full;
        let wanted = settings.layers.map(|is_on| is_on || is_full);
        let has_depth_in_metres =
            settings.has_depth_in_metres || (is_full && self.dialect.full_depth_in_metres);

        // The renderer calls these converters to turn its raw pixels into the client's layout.
        let converter = |channel: Channel| {
            move |pixels: &mut [[u8; RAW_PIXEL_BYTES]], bytes: &mut [u8]| {
                if has_depth_in_metres && channel == Channel::Depth {
                    settings.camera.depth_to_metres(pixels);
                }
                if settings.is_upside_down {
                    pixels.reverse();
                }
                if is_packed {
                    channel.pack_pixels(pixels, bytes, settings.has_integer_depth);
                } else {
                    bytes.copy_from_slice(pixels.as_flattened());
                }
            }
        };
        let convert_colour = converter(Channel::Colour);
        let convert_annotation = converter(Channel::Annotation);
        let convert_depth = converter(Channel::Depth);

        let prepare = |image, channel, is_wanted| {
            prepare_image(image, settings, channel, is_packed, is_wanted)
        };
        let canvases = ImageLayers {
            colour: Canvas {
                bytes: prepare(&mut images.colour, Channel::Colour, wanted.colour),
                encode_row: &convert_colour,
            },
            class: Canvas {
                bytes: prepare(&mut images.class, Channel::Annotation, wanted.class),
                encode_row: &convert_annotation,
            },
            instance: Canvas {
                bytes: prepare(&mut images.instance, Channel::Annotation, wanted.instance),
                encode_row: &convert_annotation,
            },
            depth: Canvas {
                bytes: prepare(&mut images.depth, Channel::Depth, wanted.depth),
                encode_row: &convert_depth,
            },
        };
        settings
            .camera
            .render_onto(input, canvases, settings.is_upside_down);
    }

    /// Renders a lidar's cloud. Returns the bytes of the points, and the bytes of their colours.
    pub(super) fn render_lidar(&self, lidar: &Lidar) -> [Vec<u8>; 2] {
        match &self.input {
            Some(input) => pack_cloud(&lidar.render(input), self.dialect.lidar_colour_bytes),
            None => [Vec::new(), Vec::new()],
        }
    }

    pub(super) fn render_radar(&self, radar: &Radar) -> Vec<RadarReturn> {
        match &self.input {
            Some(input) => radar.render(input),
            None => Vec::new(),
        }
    }

    pub(super) fn render_ultrasonic(&self, sensor: &Ultrasonic) -> UltrasonicDistances {
        match self.input.as_ref().and_then(|input| sensor.render(input)) {
            Some(echo) => UltrasonicDistances {
                distance_m: echo.range_m,
                window_min_m: echo.window_m[0],
                window_max_m: echo.window_m[1],
            },
            None => UltrasonicDistances {
                distance_m: NO_ECHO_M,
                window_min_m: NO_ECHO_M,
                window_max_m: NO_ECHO_M,
            },
        }
    }
}

/// Gives `image` the size that it needs, which is zero unless it is wanted. Returns the part after
/// the header, where the pixels go.
fn prepare_image<'a>(
    image: &'a mut Vec<u8>,
    settings: &CameraSettings,
    channel: Channel,
    is_packed: bool,
    is_wanted: bool,
) -> &'a mut [u8] {
    let total_bytes = if is_wanted {
        settings.image_bytes(channel, settings.pixel_count(), is_packed)
    } else {
        0
    };
    if image.len() != total_bytes {
        *image = vec![0; total_bytes];
    }
    let header_bytes = settings.image_bytes(channel, 0, is_packed);
    image.get_mut(header_bytes..).unwrap_or_default()
}

/// Returns the number of points in the bytes of a cloud, as a little-endian float.
pub(super) fn encoded_point_count(points: &[u8]) -> [u8; FLOAT_BYTES] {
    ((points.len() / LIDAR_POINT_BYTES) as f32).to_le_bytes()
}

/// Returns the seven little-endian floats by which a reply describes one radar return.
fn radar_floats(radar_return: &RadarReturn) -> [[u8; FLOAT_BYTES]; 7] {
    let values = [
        radar_return.range_m,
        radar_return.closing_mps,
        radar_return.azimuth_rad,
        radar_return.elevation_rad,
        radar_return.cross_section_m2,
        radar_return.signal_to_noise,
        radar_return.facing,
    ];
    values.map(|value| (value as f32).to_le_bytes())
}
