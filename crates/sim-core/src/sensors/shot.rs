//! What a rendered sensor keeps of the moment at which it was due.

use std::sync::Arc;

use fearless_simd::Level;
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::Noise;
use crate::optics::{Eye, Fan, Raster, Snapshot, Surface, View};

/// All that a reading depends on, apart from its sensor's settings.
#[derive(Debug, Clone)]
pub struct Shot {
    /// The world.
    pub snapshot: Arc<Snapshot>,
    /// The sensor in it.
    pub eye: Eye,
    /// Of the sensor.
    pub velocity_mps: DVec3,
    /// For this reading.
    pub noise: Noise,
}

/// Where a ray has met something.
pub(super) struct Hit<'a> {
    pub view: &'a View<'a>,
    pub surface: &'a Surface<'a>,
    /// The ray's column and row.
    pub cell: [usize; 2],
    /// From the eye, along the world's axes.
    pub offset_m: Vec3,
    pub range_m: f32,
    /// For this ray.
    pub noise: Noise,
}

impl Hit<'_> {
    /// From 0, for a ray that grazes its surface, to 1.
    pub fn facing(&self) -> f32 {
        (-self.surface.normal.dot(self.offset_m) / self.range_m).clamp(0.0, 1.0)
    }
}

impl Shot {
    /// Whether a scan of that many columns and rows stays on its caller's thread, since waking
    /// others would cost more.
    pub fn needs_no_threads([columns, rows]: [usize; 2]) -> bool {
        columns * rows < 50_000
    }

    /// How far the ray straight ahead goes, and the normal of what it meets, if that is within
    /// `range_m`.
    pub fn cast(&self, range_m: f64) -> Option<(f64, DVec3)> {
        let read = |hit: Hit| Some((hit.range_m.into(), hit.surface.normal.as_dvec3()));
        self.scan(&Fan::pinhole([1, 1], 0.1), 0.001, range_m, read)
            .pop()
    }

    /// Reads each hit that lies deeper than `near` and within `range_m`, row by row.
    pub(super) fn scan<T: Send>(
        &self,
        fan: &Fan,
        near: f64,
        range_m: f64,
        read: impl Fn(Hit) -> Option<T> + Sync,
    ) -> Vec<T> {
        let (view, axes) = (
            &View::new(&self.snapshot, self.eye.position, range_m),
            self.eye.axes.as_mat3(),
        );
        let raster = Raster::new(&view.faces, &self.eye, fan, [near, range_m]);
        let read_band = |mut readings: Vec<T>, index| {
            let (band, mut surfaces) = (raster.band(Level::new(), index), view.surfaces());
            readings.reserve(band.rows.len() * fan.columns.len());
            band.for_each(|column, row, hit| {
                let Some((face, depth)) = hit else { return };
                let offset_m = axes * fan.ray(column, row) * depth;
                let noise = self.noise.part((row * fan.columns.len() + column) as u64);
                let (surface, cell) = (surfaces.of(face), [column, row]);
                let hit = Hit {
                    view,
                    surface,
                    cell,
                    offset_m,
                    range_m: offset_m.length(),
                    noise,
                };
                if let Some(reading) = Some(hit)
                    .filter(|hit| f64::from(hit.range_m) <= range_m)
                    .and_then(&read)
                {
                    readings.push(reading);
                }
            });
            readings
        };
        if Self::needs_no_threads([fan.columns.len(), fan.rows.len()]) {
            return (0..raster.band_count()).fold(Vec::new(), read_band);
        }
        let join = |mut all: Vec<T>, mut next| {
            all.append(&mut next);
            all
        };
        (0..raster.band_count())
            .into_par_iter()
            .fold(Vec::new, read_band)
            .reduce_with(join)
            .unwrap_or_default()
    }
}
