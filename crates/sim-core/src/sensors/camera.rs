//! A pinhole camera. All of a camera's images come from the same rays.

use fearless_simd::{Level, dispatch};
use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::RenderInput;
use crate::render::{BAND_ROWS, Canvas, Rasteriser, RayGrid, RowEncoder, SensorPose, Shader, View};

/// The settings of a camera.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Camera {
    /// The width and the height in pixels. Neither may be zero.
    pub size: [usize; 2],
    /// The vertical field of view, which must be under half a turn.
    pub fov_y_rad: f64,
    /// The distances of the near and the far clipping plane.
    pub clip_planes_m: [f64; 2],
}

/// One value for each kind of image that a camera gives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ImageLayers<T> {
    /// The shaded RGBA image.
    pub colour: T,
    /// The RGBA image in which each surface has the colour of its [`Class`](crate::render::Class).
    pub class: T,
    /// The RGBA image in which each vehicle and object has a colour of its own. Everything else has
    /// the colour of its class.
    pub instance: T,
    /// The depth image. Each pixel is a little-endian `f32`, measured along the optical axis: 0 at
    /// the near plane, and 1 at the far plane and beyond.
    pub depth: T,
}

/// A camera's images, each row by row from the top left. An image that was not asked for is empty.
pub type Images = ImageLayers<Vec<[u8; 4]>>;

impl<T> ImageLayers<T> {
    /// Applies `transform` to the value of each layer.
    pub fn map<U>(self, transform: impl FnMut(T) -> U) -> ImageLayers<U> {
        self.into_array().map(transform).into()
    }

    /// The values in the order of the fields.
    fn into_array(self) -> [T; 4] {
        [self.colour, self.class, self.instance, self.depth]
    }
}

impl<T> From<[T; 4]> for ImageLayers<T> {
    fn from([colour, class, instance, depth]: [T; 4]) -> Self {
        Self {
            colour,
            class,
            instance,
            depth,
        }
    }
}

impl Camera {
    /// Renders the `wanted` images into new buffers.
    pub fn render(&self, input: &RenderInput, wanted: ImageLayers<bool>) -> Images {
        let pixel_count = self.size[0] * self.size[1];
        let mut images = wanted
            .into_array()
            .map(|is_wanted| vec![[0; 4]; if is_wanted { pixel_count } else { 0 }]);
        let encode_row: RowEncoder = &|pixels, bytes| bytes.copy_from_slice(pixels.as_flattened());
        let canvases = images.each_mut().map(|image| Canvas {
            bytes: image.as_flattened_mut(),
            encode_row,
        });
        self.render_onto(input, canvases.into(), false);
        images.into()
    }

    /// Renders into the caller's buffers. A canvas without bytes is skipped.
    pub fn render_onto(
        &self,
        input: &RenderInput,
        canvases: ImageLayers<Canvas>,
        is_bottom_up: bool,
    ) {
        self.render_with_simd(Level::new(), input, canvases, is_bottom_up);
    }

    /// Does the work of [`Self::render_onto`] with the instruction set `simd_level`.
    pub(crate) fn render_with_simd(
        &self,
        simd_level: Level,
        input: &RenderInput,
        canvases: ImageLayers<Canvas>,
        is_bottom_up: bool,
    ) {
        let [_, height] = self.size;
        let [_, far_m] = self.clip_planes_m;
        let rays = RayGrid::pinhole(self.size, self.fov_y_rad);
        // The corners of the far plane lie farther away than its middle.
        let range_m = far_m * rays.max_ray_length();
        let view = View::new(&input.snapshot, &input.sensor_pose, &rays, range_m);
        let rasteriser =
            Rasteriser::new(&view.faces, &input.sensor_pose, &rays, self.clip_planes_m);
        let shader = Shader::new(&view, &rays, &input.sensor_pose, self.clip_planes_m);

        // Cut each canvas into rows, and regroup them so that each row has all of its layers.
        let mut rows_by_layer = canvases.into_array().map(|Canvas { bytes, encode_row }| {
            let row_length = (bytes.len() / height).max(1);
            bytes
                .chunks_mut(row_length)
                .map(move |bytes| Canvas { bytes, encode_row })
        });
        let mut rows: Vec<_> = (0..height)
            .map(|_| rows_by_layer.each_mut().map(Iterator::next))
            .collect();
        if is_bottom_up {
            rows.reverse();
        }

        // Bands differ much in cost, so each is a task of its own.
        rows.par_chunks_mut(BAND_ROWS)
            .enumerate()
            .with_max_len(1)
            .for_each(|(index, rows)| {
                let band = rasteriser.rasterise_band(simd_level, index);
                dispatch!(simd_level, simd => shader.shade(simd, &band, rows));
            });
    }

    /// Converts a depth image, in place, to distances along the optical axis.
    pub fn depth_to_metres(&self, depth: &mut [[u8; 4]]) {
        let [near_m, far_m] = self.clip_planes_m.map(|plane_m| plane_m as f32);
        for pixel in depth {
            *pixel = (near_m + (far_m - near_m) * f32::from_le_bytes(*pixel)).to_le_bytes();
        }
    }

    /// The pixel coordinates of a world point, or `None` if the point is outside the image.
    ///
    /// The point may be hidden, or lie outside the clipping planes.
    pub fn project(&self, sensor_pose: &SensorPose, point: DVec3) -> Option<DVec2> {
        let local = sensor_pose.axes.transpose() * (point - sensor_pose.position);
        let size = DVec2::from(self.size.map(|side| side as f64));
        let focal_length_px = RayGrid::focal_length_px(self.size[1], self.fov_y_rad);
        let pixel = size / 2.0 + DVec2::new(local.x, -local.z) * focal_length_px / local.y;
        let is_in_image =
            local.y > 0.0 && pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(size).all();
        is_in_image.then_some(pixel)
    }
}
