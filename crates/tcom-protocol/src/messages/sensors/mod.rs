//! The automated sensors, which a client opens by name and then polls. Each kind is a family.

mod camera;
mod gps;
mod ideal_radar;
mod imu;
mod lidar;
mod mesh;
mod powertrain;
mod radar;
mod roads_sensor;
mod ultrasonic;

pub use camera::*;
pub use gps::*;
pub use ideal_radar::*;
pub use imu::*;
pub use lidar::*;
pub use mesh::*;
pub use powertrain::*;
pub use radar::*;
pub use roads_sensor::*;
pub use ultrasonic::*;

families! {
    /// A message about an automated sensor.
    pub enum SensorMessage {
        Camera(CameraMessage),
        Lidar(LidarMessage),
        Radar(RadarMessage),
        Ultrasonic(UltrasonicMessage),
        Imu(ImuMessage),
        Gps(GpsMessage),
        Powertrain(PowertrainMessage),
        IdealRadar(IdealRadarMessage),
        RoadsSensor(RoadsSensorMessage),
        Mesh(MeshMessage),
    }
}

/// A kind of automated sensor. `Display` spells it as the types of its requests do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[allow(missing_docs, reason = "each is documented by its family of messages")]
pub enum SensorKind {
    Camera,
    Lidar,
    Radar,
    Ultrasonic,
    #[strum(to_string = "AdvancedIMU")]
    Imu,
    #[strum(to_string = "GPS")]
    Gps,
    Powertrain,
    #[strum(to_string = "IdealRADAR")]
    IdealRadar,
    RoadsSensor,
    Mesh,
}

impl SensorKind {
    /// Whether the game makes this sensor's readings on its GPU.
    pub fn is_rendered(self) -> bool {
        matches!(
            self,
            Self::Camera | Self::Lidar | Self::Radar | Self::Ultrasonic
        )
    }
}

/// The things that a request can do to a sensor, as far as recorders and replays need to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SensorVerb {
    /// The request opens the sensor.
    Open,
    /// The request fetches the sensor's reading.
    Poll,
    /// The request fetches a picture that is made from the reading, such as a radar's plan view.
    ReadPicture,
    /// The request closes the sensor.
    Close,
}
