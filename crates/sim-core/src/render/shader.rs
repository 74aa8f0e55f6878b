//! Turns the hits of a camera's rays into pixels.

use fearless_simd::prelude::*;
use glam::{Vec2, Vec3};

use super::simd::{Floats, Integers, LANES, LaneGroups, Mask, Vec3x16, fill_lanes, splat_pixel};
use super::{Band, RayGrid, SensorPose, View};
use crate::Class;

/// A function that encodes a row of pixels into the bytes of that row. It may overwrite the pixels.
pub type RowEncoder<'a> = &'a (dyn Fn(&mut [[u8; 4]], &mut [u8]) + Sync);

/// The destination of an image, in any format whose rows are equally long.
///
/// Each row is encoded as soon as it is shaded, while it is still in the processor's cache.
pub struct Canvas<'a> {
    /// The buffer to fill, which holds a whole number of rows.
    pub bytes: &'a mut [u8],
    /// The function that fills one row of the buffer.
    pub encode_row: RowEncoder<'a>,
}

/// Shades the bands of one camera image.
pub(crate) struct Shader<'a> {
    view: &'a View<'a>,
    /// The X, Y and Z that the columns of each tile contribute to their rays, in world axes.
    tile_terms: Vec<[[f32; LANES]; 3]>,
    /// The vector that each row contributes to its rays, in world axes.
    row_terms: Vec<Vec3>,
    width: usize,
    near_m: f32,
    /// The inverse of the distance between the clipping planes.
    depth_per_m: f32,
}

impl<'a> Shader<'a> {
    pub fn new(
        view: &'a View<'a>,
        rays: &RayGrid,
        sensor_pose: &SensorPose,
        [near_m, far_m]: [f64; 2],
    ) -> Self {
        let axes = sensor_pose.axes.as_mat3();
        let tile_term = |columns: &[Vec2]| {
            [0, 1, 2].map(|axis| fill_lanes(columns, |column| (axes * column.extend(0.0))[axis]))
        };
        Self {
            view,
            tile_terms: rays.columns.chunks(LANES).map(tile_term).collect(),
            row_terms: rays.rows.iter().map(|z| axes.z_axis * *z).collect(),
            width: rays.columns.len(),
            near_m: near_m as f32,
            depth_per_m: (far_m - near_m).recip() as f32,
        }
    }

    /// Shades `band` into `rows`, which has an entry for each of the band's rows.
    ///
    /// An entry holds a one-row canvas for each wanted image: colour, class, instance and depth.
    #[inline(always)]
    pub fn shade<S: Simd>(&self, simd: S, band: &Band, rows: &mut [[Option<Canvas>; 4]]) {
        let view = self.view;
        let mut shadings = view.shading_cache();
        // The pixels of the current row of each image, tile by tile.
        let mut row_buffers: [_; 4] =
            std::array::from_fn(|_| vec![[[0; 4]; LANES]; self.tile_terms.len()]);
        let sky_class = splat_pixel(simd, Class::Sky.colour());
        let all_lanes = Mask::splat(simd, true);

        for (row, canvases) in band.rows.clone().zip(rows) {
            for (tile, (hits, &[x, y, z])) in band.row_hits(row).zip(&self.tile_terms).enumerate() {
                let tile_term = Vec3x16 {
                    x: x.simd_into(simd),
                    y: y.simd_into(simd),
                    z: z.simd_into(simd),
                };
                let rays = tile_term + self.row_terms[row];
                let mut colours = Vec3x16::splat(simd, Vec3::ZERO);
                let mut classes = sky_class;
                let mut instances = sky_class;
                let mut depths = Floats::splat(simd, 1.0);

                // The lanes that hit the same face are shaded together.
                for (face, mask) in LaneGroups::new(hits.faces.simd_into(simd), all_lanes) {
                    let Ok(face) = usize::try_from(face) else {
                        colours.set_masked(mask, view.daylight.sky_colours(rays));
                        continue;
                    };
                    let shading = shadings.get(face);
                    let depths_m = 1.0 / Floats::load_array(simd, hits.inverse_depths);
                    let points = rays * depths_m;
                    let fragments = view.fragments(shading, points, mask);

                    let texture = view.texture_brightness(shading, points, depths_m);
                    let lit = fragments.colours * shading.light * texture;
                    colours.set_masked(mask, view.daylight.apply_fog(lit, depths_m));
                    let class = colour_or(shading.instance.part_colour, fragments.classes);
                    classes = mask.select(class, classes);
                    let instance = colour_or(shading.instance.instance_colour, class);
                    instances = mask.select(instance, instances);
                    let depth = ((depths_m - self.near_m) * self.depth_per_m).clamp(0.0, 1.0);
                    depths = mask.select(depth, depths);
                }

                let layers = [to_rgba(colours), classes, instances, depths.bitcast()];
                for (buffer, pixels) in row_buffers.iter_mut().zip(layers) {
                    pixels
                        .to_bytes()
                        .store_slice(buffer[tile].as_flattened_mut());
                }
            }

            for (buffer, canvas) in row_buffers.iter_mut().zip(canvases) {
                if let Some(Canvas { bytes, encode_row }) = canvas {
                    encode_row(&mut buffer.as_flattened_mut()[..self.width], bytes);
                }
            }
        }
    }
}

/// Puts `colour` in every lane if there is one, and otherwise returns the `fallback` pixels.
#[inline(always)]
fn colour_or<S: Simd>(colour: Option<[u8; 3]>, fallback: Integers<S>) -> Integers<S> {
    match colour {
        Some(colour) => splat_pixel(fallback.simd, colour),
        None => fallback,
    }
}

/// Packs colours into opaque RGBA pixels.
#[inline(always)]
fn to_rgba<S: Simd>(colours: Vec3x16<S>) -> Integers<S> {
    to_byte(colours.x) | to_byte(colours.y) << 8 | to_byte(colours.z) << 16 | 0xff << 24
}

/// Rounds a colour channel from the range 0 to 1 into the range 0 to 255.
#[inline(always)]
fn to_byte<S: Simd>(channel: Floats<S>) -> Integers<S> {
    (channel * 255.0 + 0.5).clamp(0.0, 255.0).to_int()
}
