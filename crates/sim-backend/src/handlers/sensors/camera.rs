//! The camera: its settings, its handlers, and the layout of its images.

use std::sync::Arc;

use backend_api::map_view::SensorPreview;
use glam::{DVec2, DVec3};
use platform::SensorSegments;
use platform::memory::{OverBudget, check_transient_allocation};
use rayon::prelude::*;
use sim_core::render::Canvas;
use sim_core::sensors::{Camera, ImageLayers, Mount, RenderInput};
use tcom_protocol::layouts::{Channel, keep_floats_binary};
use tcom_protocol::messages::{
    Ack, AdHocReadingArgs, CameraImages, CameraMessage, CameraPixel, CameraSettingsArgs, Data,
    NamedSensorArgs, OpenRenderedArgs, PollRenderedArgs, SensorPayload, SetCameraDirectionArgs,
    SetCameraPositionArgs, SetCameraUpArgs, WorldPointToPixelArgs,
};
use tcom_protocol::{Failure, MAX_REPLY_BYTES};

use super::checks::{
    checked_direction, checked_fov_rad, checked_position, checked_range, checked_size,
    optional_sides, planes_or,
};
use super::rendered::{self, ReadingResponse};
use super::{ad_hoc, close, opening};
use crate::handlers::compat::sensors::{self as compat, SensorDialect};
use crate::handlers::{Context, Handled, Response};
use crate::sensors::{Device, SharedBuffers};

/// The maximum number of pixels in an image, which is above the 8192 by 4320 of 8K.
const MAX_PIXELS: usize = 36_000_000;
/// The number of pixels that fit into a full reply, at four images of four bytes a pixel.
const MAX_FULL_PIXELS: usize = MAX_REPLY_BYTES / 16 - 1024;
/// The maximum width and height of a preview.
const MAX_PREVIEW_PIXELS: usize = 480;
/// The size of a pixel as the renderer makes it: RGBA, or one float of depth.
const RAW_PIXEL_BYTES: usize = 4;
const DEFAULT_POSITION: [f64; 3] = [0.0, 0.0, 3.0];

pub(super) fn handle(context: &mut Context, message: CameraMessage) -> Handled {
    use CameraMessage::*;
    match message {
        OpenCamera(message) => context.serve(message, open),
        CloseCamera(message) => context.serve(message, close),
        PollCamera(message) => context.serve(message, poll),
        SendAdHocRequestCamera(message) => context.serve(message, ad_hoc::take_reading),
        IsAdHocPollRequestReadyCamera(message) => context.serve(message, ad_hoc::is_ready),
        CollectAdHocPollRequestCamera(message) => context.serve(message, collect_ad_hoc),
        GetCameraMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::get_max_pending_requests)
        }
        GetCameraRequestedUpdateTime(message) => context.serve(message, rendered::get_update_time),
        GetCameraSensorDirection(message) => context.serve(message, rendered::get_direction),
        GetCameraSensorPosition(message) => context.serve(message, rendered::get_position),
        GetCameraSensorUp(message) => context.serve(message, compat::get_camera_up),
        GetCameraUpdatePriority(message) => context.serve(message, rendered::get_priority),
        GetFullCameraRequest(message) => context.serve(message, get_full_reading),
        SetCameraMaxPendingGpuRequests(message) => {
            context.serve(message, rendered::set_max_pending_requests)
        }
        SetCameraRequestedUpdateTime(message) => context.serve(message, rendered::set_update_time),
        SetCameraSensorDirection(message) => context.serve(message, set_direction),
        SetCameraSensorPosition(message) => context.serve(message, set_position),
        SetCameraSensorUp(message) => context.serve(message, set_up),
        SetCameraUpdatePriority(message) => context.serve(message, rendered::set_priority),
        CameraWorldPointToPixel(message) => context.serve(message, world_point_to_pixel),
    }
}

fn open(
    context: &mut Context,
    mut args: OpenRenderedArgs<CameraSettingsArgs>,
) -> Result<Ack, Failure> {
    let settings = args.settings;
    let planes_m = planes_or(settings.near_far_planes, [0.05, 100.0]);
    let sides = optional_sides(settings.size);
    let device = CameraDevice {
        camera: Camera {
            size: checked_size(context, "size", sides, 512, (MAX_PIXELS, "pixels"))?,
            fov_y_rad: checked_fov_rad(context, "fovY", settings.fov_y.unwrap_or(70.0))?,
            clip_planes_m: checked_range(context, "nearFarPlanes", planes_m)?,
        },
        layers: ImageLayers {
            colour: settings.render_colours.unwrap_or(true),
            class: settings.render_annotations.unwrap_or(true),
            instance: false,
            depth: settings.render_depth.unwrap_or(true),
        },
        has_integer_depth: settings.integer_depth,
        dialect: SensorDialect::of(&context.call),
    };
    args.sensor.mounting.pos.get_or_insert(DEFAULT_POSITION);
    opening::open_rendered(context, args.sensor, Arc::new(device), None)
}

fn poll(
    context: &mut Context,
    args: PollRenderedArgs,
) -> Result<ReadingResponse<CameraImages>, Failure> {
    let render = |device: &CameraDevice, input: Option<&RenderInput>| {
        device.reply_images(input, device.dialect.wire.packs_polled_images)
    };
    rendered::poll(context, args, render, |sizes| CameraImages {
        colour: SensorPayload::Shared(sizes[0]),
        annotation: SensorPayload::Shared(sizes[1]),
        depth: SensorPayload::Shared(sizes[2]),
        instance: None,
    })
}

fn collect_ad_hoc(
    context: &mut Context,
    args: AdHocReadingArgs,
) -> Result<ReadingResponse<CameraImages>, Failure> {
    rendered::collect_ad_hoc(context, args, CameraDevice::ad_hoc_images)
}

/// Takes a new reading, and replies with all four of its images.
fn get_full_reading(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<ReadingResponse<CameraImages>, Failure> {
    let Some((sensor, world)) = rendered::find(context, args.name)? else {
        return Ok(Response::Now(Data(None)));
    };
    let mut device = *sensor.latest.device_as::<CameraDevice>();
    if device.pixel_count() > MAX_FULL_PIXELS {
        return Err(Failure::error(format!(
            "A full request sends at most {MAX_FULL_PIXELS} pixels. Poll this camera instead."
        )));
    }
    device.layers = ImageLayers::from([true; 4]);
    device.dialect = device.dialect.for_full_camera_request();

    let mut reading = sensor.take_ad_hoc_reading(world);
    reading.device = Arc::new(device);
    rendered::reply_with_reading(context, reading, CameraDevice::ad_hoc_images)
}

fn world_point_to_pixel(
    context: &mut Context,
    args: WorldPointToPixelArgs,
) -> Result<Data<Option<CameraPixel>>, Failure> {
    let point = DVec3::new(args.x, args.y, args.z);
    rendered::get(context, args.name, |sensor, world| {
        let camera = sensor.latest.device_as::<CameraDevice>().camera;
        let pixel = camera.project(&sensor.attachment.pose(world), point);
        let DVec2 { x, y } = pixel.unwrap_or(DVec2::NEG_ONE);
        CameraPixel { x, y }
    })
}

fn set_position(context: &mut Context, args: SetCameraPositionArgs) -> Result<Ack, Failure> {
    let position = checked_position(context, "pos", [args.x, args.y, args.z])?;
    set_mount_vector(context, args.name, position, |mount| &mut mount.position)
}

fn set_direction(context: &mut Context, args: SetCameraDirectionArgs) -> Result<Ack, Failure> {
    let forward = checked_direction(context, "dir", [args.x, args.y, args.z])?;
    set_mount_vector(context, args.name, forward, |mount| &mut mount.forward)
}

fn set_up(context: &mut Context, args: SetCameraUpArgs) -> Result<Ack, Failure> {
    let up = checked_direction(context, "up", [args.x, args.y, args.z])?;
    set_mount_vector(context, args.name, up, |mount| &mut mount.up)
}

/// Sets the one vector of the named camera's mount that `select` picks.
fn set_mount_vector(
    context: &mut Context,
    name: &str,
    vector: DVec3,
    select: fn(&mut Mount) -> &mut DVec3,
) -> Result<Ack, Failure> {
    rendered::set_and_restart(context, name, |sensor, world| {
        let attachment = &mut sensor.attachment;
        let mut requested = attachment.mount;
        *select(&mut requested) = vector;
        // The other two vectors have been resolved before, so only the new one is taken over.
        let mut resolved = attachment.resolve_mount(requested, world);
        *select(&mut attachment.mount) = *select(&mut resolved);
    })
}

#[derive(Clone, Copy)]
struct CameraDevice {
    camera: Camera,
    /// The images that are switched on.
    layers: ImageLayers<bool>,
    /// Whether a packed depth image holds integers and not floats.
    has_integer_depth: bool,
    dialect: SensorDialect,
}

impl CameraDevice {
    fn pixel_count(&self) -> usize {
        self.camera.size[0] * self.camera.size[1]
    }

    /// Returns the size of an image of `pixels` pixels, including the header of a packed one.
    fn image_bytes(&self, channel: Channel, pixels: usize, is_packed: bool) -> usize {
        if is_packed {
            channel.packed_bytes(pixels, self.has_integer_depth)
        } else {
            RAW_PIXEL_BYTES * pixels
        }
    }

    fn shared_image_bytes(&self, channel: Channel) -> usize {
        self.image_bytes(
            channel,
            self.pixel_count(),
            self.dialect.wire.packs_shared_images,
        )
    }

    /// Renders a reading outside the schedule. Clients decode its images as they do shared ones.
    fn ad_hoc_images(&self, input: Option<&RenderInput>) -> CameraImages {
        self.reply_images(input, self.dialect.wire.packs_shared_images)
    }

    /// Renders a reading for a reply on the socket.
    fn reply_images(&self, input: Option<&RenderInput>, is_packed: bool) -> CameraImages {
        let mut images = ImageLayers::default();
        self.render(input, is_packed, &mut images);

        // The client turns any valid UTF-8 into text (beamngpy/connection/connection.py), and
        // floats can be valid UTF-8 by chance.
        let depth = if is_packed && self.has_integer_depth {
            images.depth
        } else {
            keep_floats_binary(images.depth)
        };
        CameraImages {
            colour: SensorPayload::Inline(images.colour),
            annotation: SensorPayload::Inline(images.class),
            depth: SensorPayload::Inline(depth),
            instance: self
                .layers
                .instance
                .then_some(SensorPayload::Inline(images.instance)),
        }
    }

    /// Renders the images into `images`, reusing buffers of the right size. An image is left empty
    /// if it is switched off, or if the camera has never been due.
    fn render(
        &self,
        input: Option<&RenderInput>,
        is_packed: bool,
        images: &mut ImageLayers<Vec<u8>>,
    ) {
        let Some(input) = input else {
            *images = ImageLayers::default();
            return;
        };

        // The renderer calls these converters to turn its raw pixels into the client's layout.
        let converter = |channel: Channel| {
            move |pixels: &mut [[u8; RAW_PIXEL_BYTES]], bytes: &mut [u8]| {
                if self.dialect.has_depth_in_metres && channel == Channel::Depth {
                    self.camera.depth_to_metres(pixels);
                }
                if self.dialect.is_upside_down {
                    pixels.reverse();
                }
                if is_packed {
                    channel.pack_pixels(pixels, bytes, self.has_integer_depth);
                } else {
                    bytes.copy_from_slice(pixels.as_flattened());
                }
            }
        };
        let convert_colour = converter(Channel::Colour);
        let convert_annotation = converter(Channel::Annotation);
        let convert_depth = converter(Channel::Depth);

        let prepare =
            |image, channel, is_wanted| self.prepare_image(image, channel, is_packed, is_wanted);
        let canvases = ImageLayers {
            colour: Canvas {
                bytes: prepare(&mut images.colour, Channel::Colour, self.layers.colour),
                encode_row: &convert_colour,
            },
            class: Canvas {
                bytes: prepare(&mut images.class, Channel::Annotation, self.layers.class),
                encode_row: &convert_annotation,
            },
            instance: Canvas {
                bytes: prepare(
                    &mut images.instance,
                    Channel::Annotation,
                    self.layers.instance,
                ),
                encode_row: &convert_annotation,
            },
            depth: Canvas {
                bytes: prepare(&mut images.depth, Channel::Depth, self.layers.depth),
                encode_row: &convert_depth,
            },
        };
        self.camera
            .render_onto(input, canvases, self.dialect.is_upside_down);
    }

    /// Gives `image` the size that it needs, which is zero unless it is wanted. Returns the part
    /// after the header, where the pixels go.
    fn prepare_image<'a>(
        &self,
        image: &'a mut Vec<u8>,
        channel: Channel,
        is_packed: bool,
        is_wanted: bool,
    ) -> &'a mut [u8] {
        let total_bytes = if is_wanted {
            self.image_bytes(channel, self.pixel_count(), is_packed)
        } else {
            0
        };
        if image.len() != total_bytes {
            *image = vec![0; total_bytes];
        }
        let header_bytes = self.image_bytes(channel, 0, is_packed);
        image.get_mut(header_bytes..).unwrap_or_default()
    }
}

impl Device for CameraDevice {
    /// Counts the images twice, since encoding the reply copies them.
    fn check_memory_for_reply(&self) -> Result<(), OverBudget> {
        let counts = self.layers.map(usize::from);
        let image_count = counts.colour + counts.class + counts.instance + counts.depth;
        check_transient_allocation(2 * image_count * RAW_PIXEL_BYTES * self.pixel_count())
    }

    fn check_segments(&self, segments: &SensorSegments) -> Result<(), String> {
        for channel in Channel::ALL {
            segments.check_size(channel.segment_field(), self.shared_image_bytes(channel))?;
        }
        Ok(())
    }

    fn image_buffer_bytes(&self) -> ImageLayers<usize> {
        let bytes_if = |is_on: bool, channel: Channel| {
            if is_on {
                self.shared_image_bytes(channel)
            } else {
                0
            }
        };
        ImageLayers {
            colour: bytes_if(self.layers.colour, Channel::Colour),
            class: bytes_if(self.layers.class, Channel::Annotation),
            instance: 0,
            depth: bytes_if(self.layers.depth, Channel::Depth),
        }
    }

    /// Returns the sizes of the colour, the annotation and the depth image.
    fn write_shared(
        &self,
        input: Option<&RenderInput>,
        buffers: SharedBuffers,
    ) -> Result<Vec<usize>, String> {
        let images = buffers.images;
        self.render(input, self.dialect.wire.packs_shared_images, images);
        let contents = [
            (Channel::Colour.segment_field(), &images.colour[..]),
            (Channel::Annotation.segment_field(), &images.class[..]),
            (Channel::Depth.segment_field(), &images.depth[..]),
        ];
        let writes: Vec<_> = buffers.segments.write_jobs(&contents).collect();
        writes.into_par_iter().try_for_each(|write| write())?;
        Ok(contents.map(|(_, image)| image.len()).into())
    }

    fn has_preview(&self) -> bool {
        true
    }

    /// Renders the colour image, scaled down to fit [`MAX_PREVIEW_PIXELS`].
    fn preview(&self, input: &RenderInput) -> Option<SensorPreview> {
        let mut camera = self.camera;
        let longer_side = camera.size[0].max(camera.size[1]).max(MAX_PREVIEW_PIXELS);
        camera.size = camera
            .size
            .map(|side| (side * MAX_PREVIEW_PIXELS / longer_side).max(1));
        let colour_only = ImageLayers {
            colour: true,
            ..ImageLayers::default()
        };
        let pixels = camera.render(input, colour_only).colour;
        let size = camera.size.map(|side| side as u32);
        Some(SensorPreview::Picture(size, pixels.into_flattened()))
    }
}
