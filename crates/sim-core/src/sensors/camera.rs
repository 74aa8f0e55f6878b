//! A pinhole camera. All its images come from the same rays.

use fearless_simd::{Level, dispatch};
use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::Shot;
use crate::optics::{BAND_ROWS, Canvas, Eye, Fan, LayOut, Raster, Shader, View};

/// A camera's optics.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Camera {
    /// Width and height, neither zero.
    pub size: [usize; 2],
    /// From the top of the image to its bottom; under half a turn.
    pub fov_y_rad: f64,
    /// The near and the far plane.
    pub planes_m: [f64; 2],
}

/// One of something for each kind of image.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Layers<T> {
    /// RGBA, shaded.
    pub colour: T,
    /// RGBA, in the colour of each [`Class`].
    pub class: T,
    /// RGBA, in a colour for each vehicle and object. All else has that of its class.
    pub instance: T,
    /// A little-endian float32 along the optical axis: 0 at the near plane, and 1 at the far plane
    /// and beyond.
    pub depth: T,
}

/// Rows of pixels, from the top left. An image that was not asked for is empty.
pub type Images = Layers<Vec<[u8; 4]>>;

impl<T> Layers<T> {
    /// The same change to each.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Layers<U> {
        self.into_array().map(change).into()
    }

    /// In the order of the fields.
    fn into_array(self) -> [T; 4] {
        [self.colour, self.class, self.instance, self.depth]
    }
}

impl<T> From<[T; 4]> for Layers<T> {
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
    /// The images that are wanted.
    pub fn render(&self, shot: &Shot, wanted: Layers<bool>) -> Images {
        let pixels = self.size[0] * self.size[1];
        let mut images = wanted
            .into_array()
            .map(|is_wanted| vec![[0; 4]; usize::from(is_wanted) * pixels]);
        let lay_out: LayOut = &|pixels, bytes| bytes.copy_from_slice(pixels.as_flattened());
        self.render_onto(
            shot,
            images
                .each_mut()
                .map(|image| Canvas {
                    bytes: image.as_flattened_mut(),
                    lay_out,
                })
                .into(),
            false,
        );
        images.into()
    }

    /// Fills each canvas that has any bytes.
    pub fn render_onto(&self, shot: &Shot, canvases: Layers<Canvas>, is_bottom_up: bool) {
        self.render_with(Level::new(), shot, canvases, is_bottom_up);
    }

    pub(crate) fn render_with(
        &self,
        level: Level,
        shot: &Shot,
        canvases: Layers<Canvas>,
        is_bottom_up: bool,
    ) {
        let (height, fan) = (self.size[1], Fan::pinhole(self.size, self.fov_y_rad));
        let view = View::new(
            &shot.snapshot,
            shot.eye.position,
            self.planes_m[1] * fan.longest(),
        );
        let raster = Raster::new(&view.faces, &shot.eye, &fan, self.planes_m);
        let shader = Shader::new(&view, &fan, &shot.eye, self.planes_m);
        let mut rows = canvases.into_array().map(|Canvas { bytes, lay_out }| {
            bytes
                .chunks_mut((bytes.len() / height).max(1))
                .map(move |bytes| Canvas { bytes, lay_out })
        });
        let mut rows: Vec<_> = (0..height)
            .map(|_| rows.each_mut().map(Iterator::next))
            .collect();
        is_bottom_up.then(|| rows.reverse());
        rows.par_chunks_mut(BAND_ROWS)
            .enumerate()
            .with_max_len(1)
            .for_each(|(index, rows)| {
                let band = raster.band(level, index);
                dispatch!(level, simd => shader.shade(simd, &band, rows));
            });
    }

    /// Turns a depth image into distances along the optical axis.
    pub fn put_in_metres(&self, depth: &mut [[u8; 4]]) {
        let [near_m, far_m] = self.planes_m.map(|plane_m| plane_m as f32);
        depth.iter_mut().for_each(|pixel| {
            *pixel = (near_m + (far_m - near_m) * f32::from_le_bytes(*pixel)).to_le_bytes()
        });
    }

    /// Where in the image a point lies, whether or not it is hidden or clipped; `None` outside it.
    pub fn project(&self, eye: &Eye, point: DVec3) -> Option<DVec2> {
        let (local, size) = (
            eye.axes.transpose() * (point - eye.position),
            DVec2::from(self.size.map(|side| side as f64)),
        );
        let focal_px = Fan::focal_length_px(self.size[1], self.fov_y_rad);
        let pixel = size / 2.0 + DVec2::new(local.x, -local.z) * focal_px / local.y;
        (local.y > 0.0 && pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(size).all())
            .then_some(pixel)
    }
}
