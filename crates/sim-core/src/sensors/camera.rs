//! A pinhole camera. All its images come from the same rays.

use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

use super::Shot;
use crate::optics::{BAND_ROWS, Class, Eye, Fan, Raster, View};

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
    /// A little-endian float32 along the optical axis: 0 at the near plane, and 1 at the far plane and beyond.
    pub depth: T,
}

/// Rows of pixels, from the top left. An image that was not asked for is empty.
pub type Images = Layers<Vec<[u8; 4]>>;

impl Camera {
    /// The images that are wanted.
    pub fn render(&self, shot: &Shot, wanted: Layers<bool>) -> Images {
        let ([width, height], [near_m, far_m]) = (self.size, self.planes_m);
        let (fan, axes) = (Fan::pinhole(self.size, self.fov_y_rad), shot.eye.axes.as_mat3());
        let view = View::new(&shot.snapshot, shot.eye.position, far_m * fan.longest());
        let raster = Raster::new(&view.faces, &shot.eye, &fan, self.planes_m);
        let (start_m, per_m) = (near_m as f32, (far_m - near_m).recip() as f32);
        let across: Vec<_> = fan.columns.iter().map(|column| axes * column.extend(0.0)).collect();

        let mut images = [wanted.colour, wanted.class, wanted.instance, wanted.depth]
            .map(|is_wanted| vec![[0; 4]; if is_wanted { width * height } else { 0 }]);
        let mut chunks = images.each_mut().map(|image| image.chunks_mut(width * BAND_ROWS));
        let next_band = |_| chunks.each_mut().map(|chunks| chunks.next().unwrap_or_default());
        let outputs: Vec<_> = (0..height.div_ceil(BAND_ROWS)).map(next_band).collect();
        raster.bands().zip(outputs).for_each(|(band, [colours, classes, instances, depths])| {
            let mut surfaces = view.surfaces();
            band.for_each(|column, row, hit| {
                let (ray, index) =
                    (across[column] + axes.z_axis * fan.rows[row], (row - band.rows.start) * width + column);
                let (colour, class, instance, depth) = match hit {
                    Some((face, depth_m)) => {
                        let (surface, point) = (surfaces.of(face), ray * depth_m);
                        let spot = view.spot(surface, point);
                        let colour = spot.colour * surface.light * view.grain(surface, point, depth_m);
                        let (colour, class) = (
                            view.daylight.through_fog(colour, depth_m),
                            surface.thing.part_colour.unwrap_or(spot.class.colour()),
                        );
                        (colour, class, surface.thing.instance, ((depth_m - start_m) * per_m).clamp(0.0, 1.0))
                    }
                    None => (view.daylight.sky(ray), Class::Sky.colour(), None, 1.0),
                };
                let put = |image: &mut [[u8; 4]], pixel| image.get_mut(index).into_iter().for_each(|own| *own = pixel);
                put(colours, opaque(levels(colour)));
                put(classes, opaque(class));
                put(instances, opaque(instance.unwrap_or(class)));
                put(depths, depth.to_le_bytes());
            });
        });
        let [colour, class, instance, depth] = images;
        Layers { colour, class, instance, depth }
    }

    /// Turns a depth image into distances along the optical axis.
    pub fn put_in_metres(&self, depth: &mut [[u8; 4]]) {
        let [near_m, far_m] = self.planes_m.map(|plane_m| plane_m as f32);
        depth
            .iter_mut()
            .for_each(|pixel| *pixel = (near_m + (far_m - near_m) * f32::from_le_bytes(*pixel)).to_le_bytes());
    }

    /// Where in the image a point lies, whether or not it is hidden or clipped; `None` outside it.
    pub fn project(&self, eye: &Eye, point: DVec3) -> Option<DVec2> {
        let (local, size) =
            (eye.axes.transpose() * (point - eye.position), DVec2::from(self.size.map(|side| side as f64)));
        let focal_px = Fan::focal_length_px(self.size[1], self.fov_y_rad);
        let pixel = size / 2.0 + DVec2::new(local.x, -local.z) * focal_px / local.y;
        (local.y > 0.0 && pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(size).all()).then_some(pixel)
    }
}

fn levels(colour: Vec3) -> [u8; 3] {
    (colour * 255.0 + 0.5).to_array().map(|level| level as u8)
}

fn opaque([red, green, blue]: [u8; 3]) -> [u8; 4] {
    [red, green, blue, 255]
}
