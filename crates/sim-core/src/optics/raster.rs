//! Finds the nearest face on every ray of a fan, in tiles of eight rays at a time.
//!
//! A ray meets a triangle if it lies inside the three planes through the eye and its edges. That needs no clipping,
//! suits pinholes and sweeps alike, and leaves no gap: two triangles compute a shared edge with opposite signs.

use std::ops::Range;

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;
use wide::{CmpGe, CmpGt, CmpLe, f32x8};

use super::{Eye, Face, Fan};

/// The rows that one thread takes at a time.
pub(crate) const BAND_ROWS: usize = 16;
const LANES: usize = 8;
/// Nothing can be seen from nearer, whatever a sensor asks for.
const NEAREST: f64 = 1e-3;
const NO_FACE: f32 = -1.0;

/// A face as the rays meet it. Each vector is multiplied with a ray.
struct Triangle {
    /// None is negative for a ray that meets it.
    edges: [Vec3; 3],
    /// It gives one over the depth.
    nearness: Vec3,
    /// Its face's index.
    face: f32,
    rows: Range<usize>,
    /// The columns, counted in eights.
    tiles: [Range<usize>; 2],
}

/// The columns of one tile.
struct Tile {
    x: f32x8,
    y: f32x8,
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

/// The hits in some rows.
pub(crate) struct Band {
    pub rows: Range<usize>,
    width: usize,
    /// The nearness and the face, by tile and then by row.
    cells: Vec<[f32x8; 2]>,
}

impl<'a> Raster<'a> {
    /// Faces are seen only between the two depths. Each must look towards the eye.
    pub fn new(faces: &[Face], eye: &Eye, fan: &'a Fan, [near, far]: [f64; 2]) -> Self {
        let (to_eye, near) = (eye.axes.transpose(), near.max(NEAREST));
        let triangles: Vec<_> = (faces.iter().zip(0..))
            .filter_map(|(face, index)| Triangle::new(face.corners.map(|corner| to_eye * corner), index, fan, near))
            .collect();
        let mut bins = vec![Vec::new(); fan.rows.len().div_ceil(BAND_ROWS)];
        for (Triangle { rows, .. }, index) in triangles.iter().zip(0..) {
            bins[rows.start / BAND_ROWS..rows.end.div_ceil(BAND_ROWS)].iter_mut().for_each(|bin| bin.push(index));
        }
        let tiles = fan.columns.chunks(LANES).map(Tile::new).collect();
        Self { fan, tiles, triangles, bins, nearness: [far, near].map(|depth| depth.recip() as f32) }
    }

    /// From the top. No band depends on another, so the number of threads changes nothing.
    pub fn bands(&self) -> impl IndexedParallelIterator<Item = Band> {
        self.bins.par_iter().enumerate().map(|(index, bin)| {
            let rows = index * BAND_ROWS..((index + 1) * BAND_ROWS).min(self.fan.rows.len());
            let cells = vec![[self.nearness[0], NO_FACE].map(f32x8::splat); self.tiles.len() * rows.len()];
            let mut band = Band { rows, width: self.fan.columns.len(), cells };
            bin.iter().for_each(|index| self.draw(&self.triangles[*index as usize], &mut band));
            band
        })
    }

    fn draw(&self, triangle: &Triangle, band: &mut Band) {
        let Triangle { edges, nearness, .. } = *triangle;
        let rows = triangle.rows.start.max(band.rows.start)..triangle.rows.end.min(band.rows.end);
        let heights = &self.fan.rows[rows.clone()];
        let rises = edges.map(|edge| (edge.z * heights[0]).max(edge.z * heights[heights.len() - 1]));
        let (face, nearest) = (f32x8::splat(triangle.face), f32x8::splat(self.nearness[1]));
        for index in triangle.tiles.iter().cloned().flatten() {
            let tile = &self.tiles[index];
            let most = |edge: Vec3| (edge.truncate() * tile.least).max(edge.truncate() * tile.most).element_sum();
            if (0..3).any(|edge| most(edges[edge]) + rises[edge] < 0.0) {
                continue;
            }
            let across = |vector: Vec3| tile.x * vector.x + tile.y * vector.y;
            let (sides, level) = (edges.map(across), across(nearness));
            let cells = &mut band.cells[index * band.rows.len() + rows.start - band.rows.start..];
            for ([best, seen], height) in cells.iter_mut().zip(heights) {
                let [first, second, third] = [0, 1, 2].map(|edge| sides[edge] + edges[edge].z * height);
                let own = level + nearness.z * height;
                let is_inside = first.fast_min(second).fast_min(third).cmp_ge(f32x8::ZERO);
                let wins = is_inside & own.cmp_gt(*best) & own.cmp_le(nearest);
                (*best, *seen) = (wins.blend(own, *best), wins.blend(face, *seen));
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
            face: face as f32,
            rows,
            tiles: columns.map(|run| if run.is_empty() { 0..0 } else { run.start / LANES..run.end.div_ceil(LANES) }),
        })
    }
}

impl Tile {
    fn new(columns: &[Vec2]) -> Self {
        let lanes: [_; LANES] = std::array::from_fn(|lane| columns[lane.min(columns.len() - 1)]);
        Self {
            x: lanes.map(|column| column.x).into(),
            y: lanes.map(|column| column.y).into(),
            least: lanes.into_iter().fold(Vec2::MAX, Vec2::min),
            most: lanes.into_iter().fold(Vec2::MIN, Vec2::max),
        }
    }
}

impl Band {
    /// Visits every ray, row by row: its column, its row, and the index and the depth of the face that it meets.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, Option<(usize, f32)>)) {
        for (offset, row) in self.rows.clone().enumerate() {
            for (tile, [nearness, faces]) in self.cells[offset..].iter().step_by(self.rows.len()).enumerate() {
                let (depths, faces) = ((f32x8::ONE / *nearness).to_array(), faces.to_array());
                for lane in 0..LANES.min(self.width - tile * LANES) {
                    let hit = (faces[lane] != NO_FACE).then_some((faces[lane] as u32 as usize, depths[lane]));
                    visit(tile * LANES + lane, row, hit);
                }
            }
        }
    }
}
