//! Finds the nearest face on every ray of a fan, in tiles of sixteen rays at a time.
//!
//! A ray meets a triangle if it lies inside the three planes through the eye and its edges. That
//! needs no clipping, suits pinholes and sweeps alike, and leaves no gap: two triangles compute a
//! shared edge with opposite signs.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{DVec3, Vec2, Vec3};

use super::lanes::{self, Floats, Integers, LANES};
use super::{Eye, Face, Fan};

/// The rows that one thread takes at a time.
pub(crate) const BAND_ROWS: usize = 16;
/// Nothing can be seen from nearer, whatever a sensor asks for.
const NEAREST: f64 = 1e-3;
const NO_FACE: i32 = -1;

/// A face as the rays meet it. Each vector is multiplied with a ray.
struct Triangle {
    /// None is negative for a ray that meets it.
    edges: [Vec3; 3],
    /// It gives one over the depth.
    nearness: Vec3,
    /// Its face's index.
    face: i32,
    rows: Range<usize>,
    /// The columns, counted in tiles.
    tiles: [Range<usize>; 2],
}

/// The columns of one tile.
struct Tile {
    x: [f32; LANES],
    y: [f32; LANES],
    least: Vec2,
    most: Vec2,
}

pub(crate) struct Raster<'a> {
    fan: &'a Fan,
    tiles: Vec<Tile>,
    triangles: Vec<Triangle>,
    /// For each band, the triangles that may show in it.
    bins: Vec<Vec<u32>>,
    /// One over the greatest depth, and over the least.
    nearness: [f32; 2],
}

/// The hits in one row of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Hits {
    /// One over the depth.
    pub nearness: [f32; LANES],
    /// Each an index, or negative for none.
    pub faces: [i32; LANES],
}

/// The hits in some rows.
pub(crate) struct Band {
    pub rows: Range<usize>,
    width: usize,
    /// By row, and then by tile.
    cells: Vec<Hits>,
}

impl<'a> Raster<'a> {
    /// Faces are seen only between the two depths. Each must look towards the eye.
    pub fn new(faces: &[Face], eye: &Eye, fan: &'a Fan, [near, far]: [f64; 2]) -> Self {
        let (to_eye, near) = (eye.axes.transpose(), near.max(NEAREST));
        let triangles: Vec<_> = (faces.iter().zip(0..))
            .filter_map(|(face, index)| {
                Triangle::new(face.corners.map(|corner| to_eye * corner), index, fan, near)
            })
            .collect();
        let mut bins = vec![Vec::new(); fan.rows.len().div_ceil(BAND_ROWS)];
        for (Triangle { rows, .. }, index) in triangles.iter().zip(0..) {
            bins[rows.start / BAND_ROWS..rows.end.div_ceil(BAND_ROWS)]
                .iter_mut()
                .for_each(|bin| bin.push(index));
        }
        let tiles = fan.columns.chunks(LANES).map(Tile::new).collect();
        Self {
            fan,
            tiles,
            triangles,
            bins,
            nearness: [far, near].map(|depth| depth.recip() as f32),
        }
    }

    pub fn band_count(&self) -> usize {
        self.bins.len()
    }

    /// Counted from the top. No band depends on another, so the number of threads changes nothing.
    pub fn band(&self, level: Level, index: usize) -> Band {
        let rows = index * BAND_ROWS..((index + 1) * BAND_ROWS).min(self.fan.rows.len());
        let none = Hits {
            nearness: [self.nearness[0]; LANES],
            faces: [NO_FACE; LANES],
        };
        let cells = vec![none; self.tiles.len() * rows.len()];
        let mut band = Band {
            rows,
            width: self.fan.columns.len(),
            cells,
        };
        dispatch!(level, simd => for triangle in &self.bins[index] {
            self.draw(simd, &self.triangles[*triangle as usize], &mut band);
        });
        band
    }

    #[inline(always)]
    fn draw<S: Simd>(&self, simd: S, triangle: &Triangle, band: &mut Band) {
        let Triangle {
            edges: edges @ [a, b, c],
            nearness,
            ..
        } = *triangle;
        let rows = triangle.rows.start.max(band.rows.start)..triangle.rows.end.min(band.rows.end);
        let heights = &self.fan.rows[rows.clone()];
        let rises =
            edges.map(|edge| (edge.z * heights[0]).max(edge.z * heights[heights.len() - 1]));
        let face = Integers::splat(simd, triangle.face);
        for index in triangle.tiles[0].clone().chain(triangle.tiles[1].clone()) {
            let tile = &self.tiles[index];
            let most = |edge: Vec3| {
                (edge.truncate() * tile.least)
                    .max(edge.truncate() * tile.most)
                    .element_sum()
            };
            if most(a) + rises[0] < 0.0 || most(b) + rises[1] < 0.0 || most(c) + rises[2] < 0.0 {
                continue;
            }
            let (x, y) = (
                Floats::load_array(simd, tile.x),
                Floats::load_array(simd, tile.y),
            );
            let sides = [x * a.x + y * a.y, x * b.x + y * b.y, x * c.x + y * c.y];
            let level = x * nearness.x + y * nearness.y;
            for (row, height) in (rows.start - band.rows.start..).zip(heights) {
                let least = (sides[0] + a.z * height)
                    .min(sides[1] + b.z * height)
                    .min(sides[2] + c.z * height);
                let (own, hits) = (
                    level + nearness.z * height,
                    &mut band.cells[row * self.tiles.len() + index],
                );
                let best = Floats::load_array(simd, hits.nearness);
                let wins = least.simd_ge(0.0) & own.simd_gt(best) & own.simd_le(self.nearness[1]);
                hits.nearness = wins.select(own, best).to_array();
                hits.faces = wins
                    .select(face, Integers::load_array(simd, hits.faces))
                    .to_array();
            }
        }
    }
}

impl Triangle {
    fn new([a, b, c]: [DVec3; 3], face: u32, fan: &Fan, near: f64) -> Option<Self> {
        let (rows, columns) = fan.bounds([a, b, c], near);
        if rows.is_empty() || columns.iter().all(Range::is_empty) {
            return None;
        }
        let normal = (b - a).cross(c - a);
        Some(Self {
            edges: [b.cross(a), c.cross(b), a.cross(c)].map(|edge| edge.as_vec3()),
            nearness: (normal / normal.dot(a)).as_vec3(),
            face: face as i32,
            rows,
            tiles: columns.map(|run| {
                if run.is_empty() {
                    0..0
                } else {
                    run.start / LANES..run.end.div_ceil(LANES)
                }
            }),
        })
    }
}

impl Tile {
    fn new(columns: &[Vec2]) -> Self {
        Self {
            x: lanes::spread(columns, |column| column.x),
            y: lanes::spread(columns, |column| column.y),
            least: columns.iter().copied().fold(Vec2::MAX, Vec2::min),
            most: columns.iter().copied().fold(Vec2::MIN, Vec2::max),
        }
    }
}

impl Band {
    /// Those of one row, from the left.
    pub fn tiles(&self, row: usize) -> impl Iterator<Item = &Hits> {
        let count = self.width.div_ceil(LANES);
        self.cells[(row - self.rows.start) * count..][..count].iter()
    }

    /// Visits every ray, row by row: its column, its row, and the index and the depth of the face
    /// that it meets.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, Option<(usize, f32)>)) {
        for row in self.rows.clone() {
            for (tile, Hits { nearness, faces }) in self.tiles(row).enumerate() {
                let depths = nearness.map(f32::recip);
                for lane in 0..LANES.min(self.width - tile * LANES) {
                    visit(
                        tile * LANES + lane,
                        row,
                        usize::try_from(faces[lane])
                            .ok()
                            .map(|face| (face, depths[lane])),
                    );
                }
            }
        }
    }
}
