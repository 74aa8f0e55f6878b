//! The input of a rendered sensor, and the ray scan that lidars, radars and ultrasonic sensors
//! share.

use std::sync::Arc;

use fearless_simd::Level;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::Noise;
use crate::render::{FaceShading, Rasteriser, RayGrid, SensorPose, View, WorldSnapshot};

/// Everything that one reading of a rendered sensor depends on, apart from the sensor's settings.
///
/// The input is captured when the reading is due, and can be rendered later.
#[derive(Debug, Clone)]
pub struct RenderInput {
    /// The state of the world.
    pub snapshot: Arc<WorldSnapshot>,
    /// The sensor's pose in the world.
    pub sensor_pose: SensorPose,
    /// The sensor's velocity, in world axes.
    pub velocity_mps: DVec3,
    /// The source of noise for this reading.
    pub noise: Noise,
}

/// The point at which a ray hits a face.
pub(super) struct RayHit<'a> {
    pub view: &'a View<'a>,
    /// The properties of the face that was hit.
    pub shading: &'a FaceShading<'a>,
    /// The ray's column in its grid.
    pub column: usize,
    /// The ray's row in its grid.
    pub row: usize,
    /// The offset of the point from the sensor, in world axes.
    pub offset_m: Vec3,
    /// The distance of the point from the sensor.
    pub range_m: f32,
    /// The source of noise for this ray.
    pub noise: Noise,
}

impl RayHit<'_> {
    /// The cosine of the angle of incidence: 0 for a ray that grazes the face, and 1 for a ray that
    /// hits it squarely.
    pub fn facing(&self) -> f32 {
        (-self.shading.normal.dot(self.offset_m) / self.range_m).clamp(0.0, 1.0)
    }
}

impl RenderInput {
    /// Whether a scan of this many columns and rows runs on its caller's thread, because waking
    /// other threads would cost more than it saves.
    pub fn is_single_threaded([columns, rows]: [usize; 2]) -> bool {
        columns * rows < 50_000
    }

    /// Casts one ray straight ahead, and returns the first visible surface within `range_m`.
    pub fn cast_ray(&self, range_m: f64) -> Option<crate::RayHit> {
        // The only ray of a one-pixel camera is its optical axis, whatever the field of view.
        let ray = RayGrid::pinhole([1, 1], 0.1);
        let read = |hit: RayHit| {
            Some(crate::RayHit {
                distance_m: hit.range_m.into(),
                normal: hit.shading.normal.as_dvec3(),
            })
        };
        self.scan(&ray, 0.001, range_m, read).pop()
    }

    /// Casts all `rays`, and collects what `read` makes of their hits, row by row.
    ///
    /// Only hits that are deeper than `min_depth` and within `range_m` count.
    pub(super) fn scan<T: Send>(
        &self,
        rays: &RayGrid,
        min_depth: f64,
        range_m: f64,
        read: impl Fn(RayHit) -> Option<T> + Sync,
    ) -> Vec<T> {
        let view = &View::new(&self.snapshot, &self.sensor_pose, rays, range_m);
        let axes = self.sensor_pose.axes.as_mat3();
        let rasteriser =
            Rasteriser::new(&view.faces, &self.sensor_pose, rays, [min_depth, range_m]);

        let append_band = |mut readings: Vec<T>, band_index| {
            let band = rasteriser.rasterise_band(Level::new(), band_index);
            let mut shadings = view.shading_cache();
            readings.reserve(band.rows.len() * rays.columns.len());
            band.visit_rays(|column, row, hit| {
                let Some((face, depth)) = hit else { return };
                let offset_m = axes * rays.ray(column, row) * depth;
                let hit = RayHit {
                    view,
                    shading: shadings.get(face),
                    column,
                    row,
                    offset_m,
                    range_m: offset_m.length(),
                    noise: self
                        .noise
                        .substream((row * rays.columns.len() + column) as u64),
                };
                // The rasteriser limits only the depth, and a slanting ray's range is greater.
                if f64::from(hit.range_m) <= range_m
                    && let Some(reading) = read(hit)
                {
                    readings.push(reading);
                }
            });
            readings
        };

        let bands = 0..rasteriser.band_count();
        if Self::is_single_threaded([rays.columns.len(), rays.rows.len()]) {
            return bands.fold(Vec::new(), append_band);
        }
        let concatenate = |mut readings: Vec<T>, mut next| {
            readings.append(&mut next);
            readings
        };
        bands
            .into_par_iter()
            .fold(Vec::new, append_band)
            .reduce_with(concatenate)
            .unwrap_or_default()
    }
}
