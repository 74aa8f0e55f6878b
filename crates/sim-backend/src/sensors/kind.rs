//! The kinds of automated sensor.

use std::fmt;

/// A kind of automated sensor. It is displayed as the types of requests spell it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SensorKind {
    Camera,
    Lidar,
    Radar,
    Ultrasonic,
    Imu,
    Gps,
    Powertrain,
    IdealRadar,
    Roads,
    Mesh,
}

impl SensorKind {
    /// Each kind's name as it occurs in the types of requests.
    ///
    /// The game spells the IMU in two ways (ge/extensions/tech/techCore.lua). The ideal radar is
    /// told from the radar only by its capitals.
    pub const NAMES: [(Self, &str); 11] = [
        (Self::Camera, "Camera"),
        (Self::Lidar, "Lidar"),
        (Self::Radar, "Radar"),
        (Self::Ultrasonic, "Ultrasonic"),
        (Self::Imu, "AdvancedIMU"),
        (Self::Gps, "GPS"),
        (Self::Powertrain, "Powertrain"),
        (Self::IdealRadar, "IdealRADAR"),
        (Self::Roads, "RoadsSensor"),
        (Self::Mesh, "Mesh"),
        (Self::Imu, "AdvancedImu"),
    ];

    /// Returns the kind of sensor that a request of the given type is about.
    pub fn from_request_type(request_type: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(_, name)| request_type.contains(name))
            .map(|(kind, _)| *kind)
    }

    /// Returns whether sensors of this kind render the world, rather than sample their vehicle.
    pub fn is_rendered(self) -> bool {
        matches!(
            self,
            Self::Camera | Self::Lidar | Self::Radar | Self::Ultrasonic
        )
    }
}

impl fmt::Display for SensorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match Self::NAMES.iter().find(|(kind, _)| kind == self) {
            Some((_, name)) => formatter.write_str(name),
            None => Ok(()),
        }
    }
}
