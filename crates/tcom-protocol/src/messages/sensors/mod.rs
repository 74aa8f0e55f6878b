//! The automated sensors, which a client opens by name and then polls. Each kind is a family.
//!
//! A *rendered* sensor, such as a camera, looks at the world. A *physics* sensor, such as a GPS
//! receiver, samples its vehicle. The `data` of a reply is `None` if the sensor is not open.
//!
//! A new kind gets a file like `gps.rs` or `ultrasonic.rs`, and a line in each list of this file.

/// Declares the arguments of requests that name a sensor and give it some values. Each value reads
/// `field as "key": Type`. A missing value is read as nil, so a missing flag is false.
macro_rules! sensor_args {
    ($($(#[$doc:meta])* $name:ident { $($field:ident as $key:literal: $type:ty),+ })+) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        #[allow(missing_docs, reason = "the fields are the protocol's own")]
        pub struct $name<'a> {
            pub name: &'a str,
            $(pub $field: $type,)+
        }

        impl<'a> $crate::messages::Arguments<'a> for $name<'a> {
            fn parse(request: &'a $crate::Request) -> Result<Self, $crate::Failure> {
                Ok(Self {
                    $($field: request.field($key)?,)+
                    name: $crate::messages::sensors::common::sensor_name(request)?,
                })
            }
        }
    )+};
}

mod camera;
mod common;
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
pub use common::*;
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

impl SensorMessage {
    /// The kind of sensor that this message is about.
    pub fn kind(self) -> SensorKind {
        match self {
            Self::Camera(_) => SensorKind::Camera,
            Self::Lidar(_) => SensorKind::Lidar,
            Self::Radar(_) => SensorKind::Radar,
            Self::Ultrasonic(_) => SensorKind::Ultrasonic,
            Self::Imu(_) => SensorKind::Imu,
            Self::Gps(_) => SensorKind::Gps,
            Self::Powertrain(_) => SensorKind::Powertrain,
            Self::IdealRadar(_) => SensorKind::IdealRadar,
            Self::RoadsSensor(_) => SensorKind::RoadsSensor,
            Self::Mesh(_) => SensorKind::Mesh,
        }
    }
}

/// A kind of automated sensor. `Display` spells it as the types of its requests do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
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
    pub const fn is_rendered(self) -> bool {
        match self {
            Self::Camera | Self::Lidar | Self::Radar | Self::Ultrasonic => true,
            Self::Imu
            | Self::Gps
            | Self::Powertrain
            | Self::IdealRadar
            | Self::RoadsSensor
            | Self::Mesh => false,
        }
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
