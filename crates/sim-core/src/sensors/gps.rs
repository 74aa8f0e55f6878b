//! Longitude and latitude on a flat map, by the game's constants.

use glam::{DVec2, DVec3};

use crate::vehicle::Motion;

const EQUATOR_M_PER_DEG: f64 = 111_319.888_889;
const LATITUDE_DEG_PER_M: f64 = 8.998_200_359_928e-6;

/// A receiver.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Gps {
    /// In vehicle space.
    pub position: DVec3,
    /// The longitude and the latitude of the world's origin.
    pub origin_deg: DVec2,
}

/// Where it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fix {
    /// In the world, where +X is east and +Y north.
    pub place: DVec2,
    /// Longitude and latitude.
    pub degrees: DVec2,
}

impl Gps {
    pub(super) fn fix(&self, motion: &Motion) -> Fix {
        let place = motion.pose.to_world(self.position).truncate();
        let east_deg = place.x / (EQUATOR_M_PER_DEG * libm::cos(self.origin_deg.y.to_radians()));
        Fix {
            place,
            degrees: self.origin_deg + DVec2::new(east_deg, place.y * LATITUDE_DEG_PER_M),
        }
    }
}
