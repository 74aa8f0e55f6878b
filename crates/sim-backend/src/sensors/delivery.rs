//! Renders a reading, and lays it out for the socket or for shared memory.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use platform::Segments;
use platform::memory::{OverBudget, check_room_to_work};
use rayon::prelude::*;
use sim_core::optics::Canvas;
use sim_core::sensors::{Bins, Camera, Layers, Lidar, Radar, Return, Shot, Ultrasonic};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES, keep_floats_binary, pack_cloud};
use tcom_protocol::sensors::{
    LIDAR_COLOURS_SEGMENT, LIDAR_POINTS_SEGMENT, PLAN_SEGMENT, RANGE_DOPPLER_SEGMENT,
};
use tcom_protocol::{Dialect, Table, Value, table};

use super::Threads;

/// What an ultrasonic sensor reads with nothing in range.
const NO_ECHO_M: f64 = 9999.9;
const FLOAT_BYTES: usize = 4;

/// A sensor's settings, and what decides its layout.
#[derive(Debug, Clone, Copy)]
pub enum Device {
    Camera {
        camera: Camera,
        layers: Layers<bool>,
        integer_depth: bool,
        depth_in_metres: bool,
        /// Its client turns each image by half a turn, so they leave upside down.
        is_turned: bool,
    },
    Lidar {
        lidar: Lidar,
        /// The rays of a reading, whatever the number of channels.
        rays: f64,
        frequency_hz: f64,
        is_rotating: bool,
        /// A streaming client takes the last float of any cloud for the number of its points.
        ends_with_count: bool,
        /// Of its segments for points and for colours.
        segment_bytes: [usize; 2],
    },
    Radar(Radar, Bins),
    Ultrasonic(Ultrasonic),
}

/// How a reading that travels on the socket was asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Poll,
    AdHoc,
    Full,
}

/// A sensor's shared memory.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<Filled>>);

struct Filled {
    segments: Segments,
    /// The number of the reading in them, and its sizes.
    reading: Option<(u64, Table)>,
    /// Kept for the next reading, since new memory costs as much as rendering into it.
    images: [Vec<u8>; 4],
}

impl Memory {
    /// A camera's images are set aside at once, so that they count against the memory budget from
    /// its opening on.
    pub fn new(segments: Segments, image_bytes: [usize; 4]) -> Self {
        let images = image_bytes.map(|bytes| vec![0; bytes]);
        Self(Arc::new(Mutex::new(Filled {
            segments: segments.adopt(),
            reading: None,
            images,
        })))
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Memory")
    }
}

/// A reading that is yet to be made.
#[derive(Debug, Clone)]
pub struct Rendering {
    pub device: Device,
    /// That of the sensor's `Open` request.
    pub dialect: Dialect,
    pub memory: Option<Memory>,
    /// `None` for a sensor that has never been due.
    pub shot: Option<Shot>,
    /// Counts the sensor's readings.
    pub number: u64,
}

impl Device {
    /// The sizes of the images that it keeps between two readings into shared memory, in the order
    /// of [`Layers`].
    pub fn shared_image_bytes(&self, dialect: &Dialect) -> [usize; 4] {
        let Self::Camera { layers, .. } = self else {
            return [0; 4];
        };
        let needs = self.needs(dialect);
        let bytes = |is_on: bool, channel: Channel| {
            needs
                .iter()
                .find(|(field, _)| is_on && *field == channel.segment())
                .map_or(0, |(_, bytes)| *bytes)
        };
        [
            bytes(layers.colour, Channel::Colour),
            bytes(layers.class, Channel::Annotation),
            0,
            bytes(layers.depth, Channel::Depth),
        ]
    }

    /// The segments that it writes, and the least size of each.
    pub fn needs(&self, dialect: &Dialect) -> Vec<(&'static str, usize)> {
        match *self {
            Self::Camera {
                camera,
                integer_depth,
                ..
            } => {
                let pixels = camera.size[0] * camera.size[1];
                let bytes = |channel: Channel| match dialect.packs_shared_images {
                    true => channel.packed_bytes(pixels, integer_depth),
                    false => 4 * pixels,
                };
                Channel::ALL
                    .map(|channel| (channel.segment(), bytes(channel)))
                    .into()
            }
            Self::Lidar {
                segment_bytes: [points, colours],
                ..
            } => {
                vec![
                    (LIDAR_POINTS_SEGMENT, points),
                    (LIDAR_COLOURS_SEGMENT, colours),
                ]
            }
            Self::Radar(_, bins) => {
                vec![
                    (PLAN_SEGMENT, 4 * bins.ranges * bins.azimuths),
                    (RANGE_DOPPLER_SEGMENT, 4 * bins.ranges * bins.velocities),
                ]
            }
            Self::Ultrasonic(_) => vec![(PLAN_SEGMENT, FLOAT_BYTES)],
        }
    }
}

impl Rendering {
    /// Makes it on those threads, unless it is too small to gain from them.
    pub fn on<T: Send>(
        self,
        threads: &Threads,
        make: impl FnOnce(Self) -> Result<T, String> + Send,
    ) -> Result<T, String> {
        match self.device {
            Device::Lidar { lidar, .. } if Shot::needs_no_threads(lidar.size) => make(self),
            _ => threads.run(|| make(self)),
        }
    }

    /// Fails if the budget has no room for the images of a reply, and for their encoded copy.
    pub fn check_room_for_socket(&self, route: Route) -> Result<(), OverBudget> {
        let Device::Camera { camera, layers, .. } = self.device else {
            return Ok(());
        };
        let wanted = [layers.colour, layers.class, layers.depth]
            .into_iter()
            .filter(|is_on| *is_on)
            .count();
        let images = if route == Route::Full { 4 } else { wanted };
        check_room_to_work(2 * images * 4 * camera.size[0] * camera.size[1])
    }

    /// The `data` of a reply.
    pub fn for_socket(&self, route: Route) -> Value {
        match self.device {
            Device::Camera { .. } => {
                let dialect = &self.dialect;
                let is_packed = if route == Route::Poll {
                    dialect.packs_polled_images
                } else {
                    dialect.packs_shared_images
                };
                let mut images = Default::default();
                self.draw(route, is_packed, &mut images);
                let [colour, class, instance, depth] = images;
                let named = Channel::ALL.into_iter().zip([colour, class, depth]);
                let named = named.map(|(channel, image)| (channel.key(), channel, image));
                let instance =
                    (route == Route::Full).then_some(("instance", Channel::Annotation, instance));
                let images = named.chain(instance).map(|(key, channel, bytes)| {
                    let is_float =
                        channel == Channel::Depth && !(is_packed && self.has_integer_depth());
                    (
                        key,
                        Value::Binary(if is_float {
                            keep_floats_binary(bytes)
                        } else {
                            bytes
                        }),
                    )
                });
                images.collect::<Table>().into()
            }
            Device::Lidar {
                ends_with_count, ..
            } => {
                let [mut points, colours] = self.cloud();
                if ends_with_count && !points.is_empty() {
                    points.extend(count_of(&points));
                }
                // Dark class colours can be valid UTF-8 too. One point's red is the price of a
                // cloud that decodes.
                let [points, colours] =
                    [points, colours].map(|bytes| Value::Binary(keep_floats_binary(bytes)));
                table! { "pointCloud" => points, "colours" => colours }.into()
            }
            Device::Radar(radar, _) => {
                let returns: Vec<_> = self.returns(&radar).iter().map(radar_floats).collect();
                let bytes = Value::Binary(keep_floats_binary(
                    returns.into_flattened().into_flattened(),
                ));
                if route == Route::Poll {
                    bytes
                } else {
                    table! { "radarData" => bytes }.into()
                }
            }
            Device::Ultrasonic(sensor) => {
                let [range_m, least_m, most_m] = self.echo(&sensor);
                table! { "distance" => range_m, "windowMin" => least_m, "windowMax" => most_m }
                    .into()
            }
        }
    }

    /// Writes it into shared memory, unless it is there already. Gives the sizes for a reply.
    pub fn into_memory(self) -> Result<Table, String> {
        let Some(Memory(memory)) = &self.memory else {
            return Ok(Table::default());
        };
        let Filled {
            segments,
            reading,
            images,
        } = &mut *memory.lock().unwrap_or_else(PoisonError::into_inner);
        // A client that read past the end of a segment that has shrunk would crash.
        self.device
            .needs(&self.dialect)
            .into_iter()
            .try_for_each(|(field, bytes)| segments.check(field, bytes))?;
        let before = match reading.take() {
            Some((number, sizes)) if number == self.number => {
                return Ok(reading.insert((number, sizes)).1.clone());
            }
            before => before.map(|(_, sizes)| sizes).unwrap_or_default(),
        };
        let mut sizes = Table::default();
        match self.device {
            Device::Camera { .. } => {
                self.draw(Route::Poll, self.dialect.packs_shared_images, images);
                let [colour, class, _, depth] = &*images;
                let parts = [
                    (Channel::Colour, colour),
                    (Channel::Annotation, class),
                    (Channel::Depth, depth),
                ];
                sizes.extend(parts.map(|(channel, image)| (channel.key(), image.len() as f64)));
                let parts = parts.map(|(channel, image)| (channel.segment(), &image[..]));
                segments
                    .writes(&parts)
                    .collect::<Vec<_>>()
                    .into_par_iter()
                    .try_for_each(|write| write())?;
            }
            Device::Lidar {
                ends_with_count,
                segment_bytes,
                ..
            } => {
                let [mut points, mut colours] = self.cloud();
                let room = (segment_bytes[0].saturating_sub(FLOAT_BYTES) / LIDAR_POINT_BYTES)
                    .min(segment_bytes[1] / self.dialect.lidar_colour_bytes);
                points.truncate(room * LIDAR_POINT_BYTES);
                colours.truncate(room * self.dialect.lidar_colour_bytes);
                let count = count_of(&points);
                for (key, field, mut bytes) in [
                    ("colours", LIDAR_COLOURS_SEGMENT, colours),
                    ("points", LIDAR_POINTS_SEGMENT, points),
                ] {
                    sizes.push(key, bytes.len() as f64);
                    // Clients up to 1.29 read the whole segment, so the rest of a longer cloud has
                    // to go.
                    bytes.resize(
                        bytes
                            .len()
                            .max(before[key].as_number().unwrap_or_default() as usize),
                        0,
                    );
                    segments.write(field, 0, &bytes)?;
                }
                if ends_with_count {
                    segments.write(
                        LIDAR_POINTS_SEGMENT,
                        segment_bytes[0].saturating_sub(FLOAT_BYTES),
                        &count,
                    )?;
                }
            }
            Device::Radar(radar, bins) if self.shot.is_some() => {
                let returns = self.returns(&radar);
                segments.write(PLAN_SEGMENT, 0, bins.plan(&returns).as_flattened())?;
                segments.write(
                    RANGE_DOPPLER_SEGMENT,
                    0,
                    bins.range_doppler(&returns).as_flattened(),
                )?;
            }
            Device::Radar(..) => {}
            Device::Ultrasonic(sensor) => segments.write(
                PLAN_SEGMENT,
                0,
                &(self.echo(&sensor)[0] as f32).to_le_bytes(),
            )?,
        }
        Ok(reading.insert((self.number, sizes)).1.clone())
    }

    fn has_integer_depth(&self) -> bool {
        matches!(
            self.device,
            Device::Camera {
                integer_depth: true,
                ..
            }
        )
    }

    /// In the order of [`Layers`]. One that is switched off, or has never been due, is empty.
    fn draw(&self, route: Route, is_packed: bool, images: &mut [Vec<u8>; 4]) {
        let (
            Device::Camera {
                camera,
                layers,
                integer_depth,
                depth_in_metres,
                is_turned,
            },
            Some(shot),
        ) = (self.device, &self.shot)
        else {
            return images.fill(Vec::new());
        };
        let is_full = route == Route::Full;
        let layers = if is_full {
            Layers {
                colour: true,
                class: true,
                instance: true,
                depth: true,
            }
        } else {
            layers
        };
        let is_in_metres = depth_in_metres || (is_full && self.dialect.full_depth_in_metres);
        let channels = [
            Channel::Colour,
            Channel::Annotation,
            Channel::Annotation,
            Channel::Depth,
        ];
        let bytes_of = |channel: Channel, pixels| {
            if is_packed {
                channel.packed_bytes(pixels, integer_depth)
            } else {
                4 * pixels
            }
        };
        let layouts = channels.map(|channel| {
            move |pixels: &mut [[u8; 4]], bytes: &mut [u8]| {
                (is_in_metres && channel == Channel::Depth).then(|| camera.put_in_metres(pixels));
                is_turned.then(|| pixels.reverse());
                match is_packed {
                    true => channel.pack_pixels(pixels, bytes, integer_depth),
                    false => bytes.copy_from_slice(pixels.as_flattened()),
                }
            }
        });
        let (mut each, [width, height]) =
            (images.iter_mut().zip(channels).zip(&layouts), camera.size);
        let canvases = layers.map(|is_wanted| {
            let ((image, channel), lay_out) = each.next().expect("one for each layer");
            let bytes = if is_wanted {
                bytes_of(channel, width * height)
            } else {
                0
            };
            if image.len() != bytes {
                *image = vec![0; bytes];
            }
            Canvas {
                bytes: image.get_mut(bytes_of(channel, 0)..).unwrap_or_default(),
                lay_out,
            }
        });
        camera.render_onto(shot, canvases, is_turned);
    }

    /// The bytes of its points, and of their colours.
    fn cloud(&self) -> [Vec<u8>; 2] {
        let (Device::Lidar { lidar, .. }, Some(shot)) = (self.device, &self.shot) else {
            return Default::default();
        };
        pack_cloud(&lidar.render(shot), self.dialect.lidar_colour_bytes)
    }

    fn returns(&self, radar: &Radar) -> Vec<Return> {
        self.shot
            .as_ref()
            .map(|shot| radar.render(shot))
            .unwrap_or_default()
    }

    fn echo(&self, sensor: &Ultrasonic) -> [f64; 3] {
        let echo = self.shot.as_ref().and_then(|shot| sensor.render(shot));
        echo.map_or([NO_ECHO_M; 3], |echo| {
            [echo.range_m, echo.window_m[0], echo.window_m[1]]
        })
    }
}

fn count_of(points: &[u8]) -> [u8; FLOAT_BYTES] {
    ((points.len() / LIDAR_POINT_BYTES) as f32).to_le_bytes()
}

fn radar_floats(echo: &Return) -> [[u8; FLOAT_BYTES]; 7] {
    let Return {
        range_m,
        closing_mps,
        azimuth_rad,
        elevation_rad,
        cross_section_m2,
        signal_to_noise,
        facing,
    } = *echo;
    [
        range_m,
        closing_mps,
        azimuth_rad,
        elevation_rad,
        cross_section_m2,
        signal_to_noise,
        facing,
    ]
    .map(|value| (value as f32).to_le_bytes())
}
