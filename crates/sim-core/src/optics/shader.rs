//! Turns the hits of a camera's rays into pixels.

use fearless_simd::prelude::*;
use glam::Vec3;

use super::lanes::{self, Floats, Groups, Integers, LANES, Mask, Triple};
use super::{Band, Class, Eye, Fan, View};

/// Turns a row of pixels into its bytes, and may spoil the pixels.
pub type LayOut<'a> = &'a (dyn Fn(&mut [[u8; 4]], &mut [u8]) + Sync);

/// Where an image goes, in any layout whose rows are equally long. Each row is laid out while it is
/// still in the cache.
pub struct Canvas<'a> {
    /// Of whole rows.
    pub bytes: &'a mut [u8],
    /// Fills one.
    pub lay_out: LayOut<'a>,
}

pub(crate) struct Shader<'a> {
    view: &'a View<'a>,
    /// What the columns of each tile add to their rays, along the world's axes.
    across: Vec<[[f32; LANES]; 3]>,
    /// The same for each row.
    down: Vec<Vec3>,
    width: usize,
    near_m: f32,
    depth_per_m: f32,
}

impl<'a> Shader<'a> {
    pub fn new(view: &'a View<'a>, fan: &Fan, eye: &Eye, [near_m, far_m]: [f64; 2]) -> Self {
        let axes = eye.axes.as_mat3();
        let across = |columns| {
            [0, 1, 2].map(|axis| lanes::spread(columns, |&xy| (axes * Vec3::from((xy, 0.0)))[axis]))
        };
        Self {
            view,
            across: fan.columns.chunks(LANES).map(across).collect(),
            down: fan.rows.iter().map(|row| axes.z_axis * *row).collect(),
            width: fan.columns.len(),
            near_m: near_m as f32,
            depth_per_m: (far_m - near_m).recip() as f32,
        }
    }

    /// Each row has a canvas for the colours, the classes, the instances and the depths that are
    /// wanted.
    #[inline(always)]
    pub fn shade<S: Simd>(&self, simd: S, band: &Band, rows: &mut [[Option<Canvas>; 4]]) {
        let (view, mut surfaces) = (self.view, self.view.surfaces());
        let mut lines: [_; 4] = std::array::from_fn(|_| vec![[[0; 4]; LANES]; self.across.len()]);
        let (sky, all) = (
            lanes::pixels(simd, Class::Sky.colour()),
            Mask::splat(simd, true),
        );
        for (row, canvases) in band.rows.clone().zip(rows) {
            for (tile, (hits, &[x, y, z])) in band.tiles(row).zip(&self.across).enumerate() {
                let rays = Triple(x.simd_into(simd), y.simd_into(simd), z.simd_into(simd))
                    + self.down[row];
                let (mut colours, mut classes, mut instances) =
                    (Triple::splat(simd, Vec3::ZERO), sky, sky);
                let mut depths = Floats::splat(simd, 1.0);
                for (face, mask) in Groups::new(hits.faces.simd_into(simd), all) {
                    let Ok(face) = usize::try_from(face) else {
                        colours.replace(mask, view.daylight.sky(rays));
                        continue;
                    };
                    let (surface, depths_m) = (
                        surfaces.of(face),
                        1.0 / Floats::load_array(simd, hits.nearness),
                    );
                    let points = rays * depths_m;
                    let spots = view.spots(surface, points, mask);
                    let lit = spots.colours * surface.light * view.grain(surface, points, depths_m);
                    colours.replace(mask, view.daylight.through_fog(lit, depths_m));
                    let class = own_or(surface.thing.part_colour, spots.classes);
                    classes = mask.select(class, classes);
                    instances = mask.select(own_or(surface.thing.instance, class), instances);
                    depths = mask.select(
                        ((depths_m - self.near_m) * self.depth_per_m).clamp(0.0, 1.0),
                        depths,
                    );
                }
                let colours = levels(colours.0)
                    | levels(colours.1) << 8
                    | levels(colours.2) << 16
                    | 0xff << 24;
                for (line, pixels) in
                    lines
                        .iter_mut()
                        .zip([colours, classes, instances, depths.bitcast()])
                {
                    pixels.to_bytes().store_slice(line[tile].as_flattened_mut());
                }
            }
            for (line, canvas) in lines.iter_mut().zip(canvases) {
                if let Some(Canvas { bytes, lay_out }) = canvas {
                    lay_out(&mut line.as_flattened_mut()[..self.width], bytes);
                }
            }
        }
    }
}

#[inline(always)]
fn own_or<S: Simd>(own: Option<[u8; 3]>, other: Integers<S>) -> Integers<S> {
    if let Some(own) = own {
        lanes::pixels(other.simd, own)
    } else {
        other
    }
}

#[inline(always)]
fn levels<S: Simd>(shares: Floats<S>) -> Integers<S> {
    (shares * 255.0 + 0.5).clamp(0.0, 255.0).to_int()
}
