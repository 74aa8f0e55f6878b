//! The game's annotation classes, and the colours of single objects.

use schemars::JsonSchema;
use serde::Deserialize;

macro_rules! classes {
    ($($class:ident $name:literal $colour:expr;)+) => {
        /// What a surface is, for an annotation image.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
        #[allow(missing_docs, reason = "they are the game's")]
        pub enum Class {
            $(#[serde(rename = $name)] $class,)+
        }

        impl Class {
            /// Each with its name and its colour in the game.
            pub const ALL: &[(Self, &str, [u8; 3])] = &[$((Self::$class, $name, $colour),)+];
        }
    };
}

classes! {
    Asphalt "ASPHALT" [128, 128, 128];
    Background "BACKGROUND" [16, 16, 16];
    Buildings "BUILDINGS" [255, 196, 196];
    Car "CAR" [0, 255, 0];
    Cobblestone "COBBLESTONE" [32, 64, 196];
    DashedLine "DASHED_LINE" [196, 196, 255];
    DrivingInstructions "DRIVING_INSTRUCTIONS" [132, 226, 244];
    Grass "GRASS" [64, 128, 64];
    GuardRail "GUARD_RAIL" [0, 128, 128];
    Mud "MUD" [128, 96, 32];
    Nature "NATURE" [128, 255, 128];
    Obstacles "OBSTACLES" [0, 196, 196];
    Pole "POLE" [168, 193, 201];
    RestrictedStreet "RESTRICTED_STREET" [196, 0, 0];
    Roadblock "ROADBLOCK" [64, 0, 0];
    Rock "ROCK" [96, 96, 96];
    Sand "SAND" [255, 196, 32];
    Sidebars "SIDEBARS" [31, 74, 214];
    Sidewalk "SIDEWALK" [89, 118, 155];
    Sky "SKY" [128, 196, 255];
    SolidLine "SOLID_LINE" [255, 196, 128];
    SpeedBump "SPEED_BUMP" [196, 64, 64];
    Street "STREET" [255, 0, 0];
    TrafficSignals "TRAFFIC_SIGNALS" [255, 128, 0];
    TrafficSigns "TRAFFIC_SIGNS" [255, 0, 128];
    Truck "TRUCK" [0, 255, 128];
    TruckTrailers "TRUCK_TRAILERS" [64, 196, 64];
    Water "WATER" [25, 25, 255];
    ZebraCrossing "ZEBRA_CROSSING" [255, 128, 128];
}

impl Class {
    /// The class of that name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(_, own, _)| own.eq_ignore_ascii_case(name))
            .map(|(class, ..)| *class)
    }

    /// Its colour.
    pub fn colour(self) -> [u8; 3] {
        Self::ALL[self as usize].2
    }
}

/// An odd factor gives each of 16 million ids a colour of its own. Clients skip black, and the sky
/// keeps its class's.
pub(super) fn instance_colour(id: u32) -> [u8; 3] {
    let colour = |id: u32| {
        *id.wrapping_mul(0x009e_3779)
            .to_le_bytes()
            .first_chunk()
            .expect("3 of 4 bytes")
    };
    let is_taken =
        colour(id) == [0; 3] || Class::ALL.iter().any(|(.., taken)| *taken == colour(id));
    colour(if is_taken { !id } else { id })
}
