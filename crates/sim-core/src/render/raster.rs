//! Finds the nearest face on every ray of a [`RayGrid`].
//!
//! A ray hits a triangle if it lies inside the three planes through the sensor and the triangle's
//! edges. This test needs no clipping, suits pinholes and sweeps alike, and leaves no gaps, because
//! two triangles compute a shared edge with opposite signs.
//!
//! The grid's rows are grouped into *bands*, which are rasterised separately. Its columns are
//! grouped into *tiles* of sixteen, which are tested at once.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{DVec3, Vec2, Vec3};

use super::ray_grid::GridBounds;
use super::simd::{Floats, Integers, LANES, fill_lanes};
use super::{Face, RayGrid, SensorPose};

/// The number of rows in a band, which is the work that one thread takes at a time.
pub(crate) const BAND_ROWS: usize = 16;
/// Nothing is seen at a smaller depth than this, whatever a sensor asks for.
const MIN_DEPTH: f64 = 1e-3;
/// The face index of a ray that hits nothing.
const NO_FACE: i32 = -1;

/// A face in the form in which rays are tested against it, in the sensor's axes.
struct PreparedFace {
    /// The normals of the planes through the sensor and each edge. A ray hits the face if none of
    /// its dot products with them is negative.
    edge_normals: [Vec3; 3],
    /// The vector whose dot product with a ray is one over the depth of the hit.
    inverse_depth: Vec3,
    /// The index of the face in its view.
    face_index: i32,
    /// The rows whose rays may hit the face.
    rows: Range<usize>,
    /// The one or two runs of tiles whose rays may hit the face.
    tiles: [Range<usize>; 2],
}

/// The X and Y of the rays in sixteen neighbouring columns.
struct Tile {
    x: [f32; LANES],
    y: [f32; LANES],
    /// The minimum X and Y of the columns.
    min: Vec2,
    /// The maximum X and Y of the columns.
    max: Vec2,
}

/// The faces of a view, prepared for one grid of rays and sorted into bands.
pub(crate) struct Rasteriser<'a> {
    rays: &'a RayGrid,
    tiles: Vec<Tile>,
    faces: Vec<PreparedFace>,
    /// The indexes in `faces` of the faces that may show in each band.
    faces_by_band: Vec<Vec<u32>>,
    /// The inverse of the depth of the far limit.
    far_inverse_depth: f32,
    /// The inverse of the depth of the near limit.
    near_inverse_depth: f32,
}

/// The nearest hits of the rays in one row of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct TileHits {
    /// The inverse of the depth of each hit, so a larger value is nearer.
    pub inverse_depths: [f32; LANES],
    /// The index of each face that is hit, or a negative number for none.
    pub faces: [i32; LANES],
}

/// The nearest hits of all rays in up to [`BAND_ROWS`] rows.
pub(crate) struct Band {
    /// The rows of the ray grid that the band covers.
    pub rows: Range<usize>,
    /// The number of columns.
    width: usize,
    /// The hits, by row and then by tile.
    hits: Vec<TileHits>,
}

impl<'a> Rasteriser<'a> {
    /// Prepares `faces`, all of which must face the sensor. Only the parts between the depths
    /// `near` and `far` will be seen.
    pub fn new(
        faces: &[Face],
        sensor_pose: &SensorPose,
        rays: &'a RayGrid,
        [near, far]: [f64; 2],
    ) -> Self {
        let to_sensor_axes = sensor_pose.axes.transpose();
        let near = near.max(MIN_DEPTH);
        let mut prepared_faces = Vec::new();
        let mut faces_by_band = vec![Vec::new(); rays.rows.len().div_ceil(BAND_ROWS)];
        for (face_index, face) in faces.iter().enumerate() {
            let corners = face.corners.map(|corner| to_sensor_axes * corner);
            let Some(prepared) = PreparedFace::new(corners, face_index, rays, near) else {
                continue;
            };
            let bands = prepared.rows.start / BAND_ROWS..prepared.rows.end.div_ceil(BAND_ROWS);
            for band_faces in &mut faces_by_band[bands] {
                band_faces.push(prepared_faces.len() as u32);
            }
            prepared_faces.push(prepared);
        }
        Self {
            rays,
            tiles: rays.columns.chunks(LANES).map(Tile::new).collect(),
            faces: prepared_faces,
            faces_by_band,
            far_inverse_depth: far.recip() as f32,
            near_inverse_depth: near.recip() as f32,
        }
    }

    pub fn band_count(&self) -> usize {
        self.faces_by_band.len()
    }

    /// Finds the hits in one band, counted from the top.
    ///
    /// No band depends on another, so the number of threads does not change the result.
    pub fn rasterise_band(&self, simd_level: Level, index: usize) -> Band {
        let rows = index * BAND_ROWS..((index + 1) * BAND_ROWS).min(self.rays.rows.len());
        // Starting at the far limit rejects the faces beyond it.
        let no_hits = TileHits {
            inverse_depths: [self.far_inverse_depth; LANES],
            faces: [NO_FACE; LANES],
        };
        let mut band = Band {
            hits: vec![no_hits; self.tiles.len() * rows.len()],
            rows,
            width: self.rays.columns.len(),
        };
        dispatch!(simd_level, simd => for face in &self.faces_by_band[index] {
            self.draw(simd, &self.faces[*face as usize], &mut band);
        });
        band
    }

    /// Records `face` for each ray of `band` that hits it nearer than any earlier face.
    #[inline(always)]
    fn draw<S: Simd>(&self, simd: S, face: &PreparedFace, band: &mut Band) {
        let [a, b, c] = face.edge_normals;
        let inverse_depth = face.inverse_depth;
        let face_index = Integers::splat(simd, face.face_index);
        let rows = face.rows.start.max(band.rows.start)..face.rows.end.min(band.rows.end);
        let row_zs = &self.rays.rows[rows.clone()];

        // A dot product with a ray is a term from the ray's column plus a term from its row.
        let max_row_terms = face
            .edge_normals
            .map(|normal| (normal.z * row_zs[0]).max(normal.z * row_zs[row_zs.len() - 1]));
        for tile_index in face.tiles[0].clone().chain(face.tiles[1].clone()) {
            let tile = &self.tiles[tile_index];
            // Skip the tile if all of its rays lie outside one edge.
            if tile.max_dot(a) + max_row_terms[0] < 0.0
                || tile.max_dot(b) + max_row_terms[1] < 0.0
                || tile.max_dot(c) + max_row_terms[2] < 0.0
            {
                continue;
            }

            let x = Floats::load_array(simd, tile.x);
            let y = Floats::load_array(simd, tile.y);
            let edge_terms = [x * a.x + y * a.y, x * b.x + y * b.y, x * c.x + y * c.y];
            let depth_term = x * inverse_depth.x + y * inverse_depth.y;
            for (row_in_band, z) in (rows.start - band.rows.start..).zip(row_zs) {
                let min_edge_dot = (edge_terms[0] + a.z * z)
                    .min(edge_terms[1] + b.z * z)
                    .min(edge_terms[2] + c.z * z);
                let hits = &mut band.hits[row_in_band * self.tiles.len() + tile_index];
                let new_inverse_depths = depth_term + inverse_depth.z * z;
                let old_inverse_depths = Floats::load_array(simd, hits.inverse_depths);
                let is_nearest_hit = min_edge_dot.simd_ge(0.0)
                    & new_inverse_depths.simd_gt(old_inverse_depths)
                    & new_inverse_depths.simd_le(self.near_inverse_depth);
                hits.inverse_depths = is_nearest_hit
                    .select(new_inverse_depths, old_inverse_depths)
                    .to_array();
                let old_faces = Integers::load_array(simd, hits.faces);
                hits.faces = is_nearest_hit.select(face_index, old_faces).to_array();
            }
        }
    }
}

impl PreparedFace {
    /// Prepares a triangle that is given in the sensor's axes. Returns `None` if no ray can hit it.
    fn new([a, b, c]: [DVec3; 3], face_index: usize, rays: &RayGrid, near: f64) -> Option<Self> {
        let GridBounds { rows, columns } = rays.bounds([a, b, c], near);
        if rows.is_empty() || columns.iter().all(Range::is_empty) {
            return None;
        }
        // The face's plane is n·p = n·a, so the ray r hits it at the depth n·a / n·r.
        let normal = (b - a).cross(c - a);
        Some(Self {
            edge_normals: [b.cross(a), c.cross(b), a.cross(c)].map(|normal| normal.as_vec3()),
            inverse_depth: (normal / normal.dot(a)).as_vec3(),
            face_index: face_index as i32,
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
            x: fill_lanes(columns, |column| column.x),
            y: fill_lanes(columns, |column| column.y),
            min: columns.iter().copied().fold(Vec2::MAX, Vec2::min),
            max: columns.iter().copied().fold(Vec2::MIN, Vec2::max),
        }
    }

    /// An upper bound on the dot product of `normal` with the X and Y of the tile's rays.
    #[inline(always)]
    fn max_dot(&self, normal: Vec3) -> f32 {
        let normal = normal.truncate();
        (normal * self.min).max(normal * self.max).element_sum()
    }
}

impl Band {
    /// The hits in one row of the ray grid, tile by tile from the left.
    pub fn row_hits(&self, row: usize) -> impl Iterator<Item = &TileHits> {
        let tile_count = self.width.div_ceil(LANES);
        self.hits[(row - self.rows.start) * tile_count..][..tile_count].iter()
    }

    /// Calls `visit` for every ray, row by row, with the ray's column, its row, and the face index
    /// and the depth of its hit.
    pub fn visit_rays(&self, mut visit: impl FnMut(usize, usize, Option<(usize, f32)>)) {
        for row in self.rows.clone() {
            for (tile, hits) in self.row_hits(row).enumerate() {
                let depths = hits.inverse_depths.map(f32::recip);
                // The last tile may have lanes beyond the last column.
                let lane_count = LANES.min(self.width - tile * LANES);
                for (lane, face) in hits.faces[..lane_count].iter().enumerate() {
                    let face = usize::try_from(*face).ok();
                    visit(
                        tile * LANES + lane,
                        row,
                        face.map(|face| (face, depths[lane])),
                    );
                }
            }
        }
    }
}
