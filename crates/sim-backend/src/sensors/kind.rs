//! The kinds of automated sensor.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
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

impl Kind {
    /// As the types of requests spell them.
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

    /// The kind that a request of that type is about.
    pub fn of(request: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(_, name)| request.contains(name))
            .map(|(kind, _)| *kind)
    }

    pub fn is_rendered(self) -> bool {
        matches!(
            self,
            Self::Camera | Self::Lidar | Self::Radar | Self::Ultrasonic
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Self::NAMES
            .iter()
            .find(|(kind, _)| kind == self)
            .map_or(Ok(()), |(_, name)| out.write_str(name))
    }
}
