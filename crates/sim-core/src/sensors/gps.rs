//! A GPS receiver: longitude and latitude on a flat map.

use glam::{DVec2, DVec3};

use super::{SampleInput, SensorModel};

/// The game's length of one degree of longitude at the equator (`vehicle/controller/tech/GPS.lua`).
const EQUATOR_M_PER_DEG: f64 = 111_319.888_889;
/// The game's change of latitude for each metre northwards (`vehicle/controller/tech/GPS.lua`).
const LATITUDE_DEG_PER_M: f64 = 8.998_200_359_928e-6;

/// The settings of a GPS receiver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gps {
    /// The receiver's position in vehicle space.
    pub position: DVec3,
    /// The longitude and the latitude of the world's origin.
    pub origin_deg: DVec2,
}

/// One reading of a GPS receiver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GpsFix {
    /// The receiver's position in the world, where +X is east and +Y is north.
    pub position: DVec2,
    /// The receiver's height in the world, in the releases that report it.
    pub height_m: Option<f64>,
    /// The receiver's longitude and latitude.
    pub degrees: DVec2,
}

impl SensorModel for Gps {
    type Reading = GpsFix;

    fn measure(&mut self, input: &SampleInput) -> Option<GpsFix> {
        let position = input.motion.pose.to_world(self.position);
        let east_deg = position.x / (EQUATOR_M_PER_DEG * libm::cos(self.origin_deg.y.to_radians()));
        let north_deg = position.y * LATITUDE_DEG_PER_M;
        Some(GpsFix {
            position: position.truncate(),
            height_m: input.world.release.gps_has_height.then_some(position.z),
            degrees: self.origin_deg + DVec2::new(east_deg, north_deg),
        })
    }
}
