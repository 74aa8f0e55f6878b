//! The game's annotation classes, and the colours of instances.

use schemars::JsonSchema;
use serde::Deserialize;

/// Declares [`Class`] from rows of a variant, its name in the game and its colour.
macro_rules! classes {
    ($($class:ident $name:literal $colour:expr;)+) => {
        /// The kind of a surface, which sets its colour in an annotation image.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
        #[allow(missing_docs, reason = "the names are the game's")]
        pub enum Class {
            $(#[serde(rename = $name)] $class,)+
        }

        impl Class {
            /// Every class with its name and its colour in the game, in the order of the variants.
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
    /// The class that has this name in the game, ignoring case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .iter()
            .find(|(_, class_name, _)| class_name.eq_ignore_ascii_case(name))
            .map(|(class, ..)| *class)
    }

    /// The class's colour in an annotation image.
    pub fn colour(self) -> [u8; 3] {
        let (_, _, colour) = Self::ALL[self as usize];
        colour
    }
}

/// The colour of the vehicle or object with this id in an instance image.
pub(crate) fn instance_colour(id: u32) -> [u8; 3] {
    // Multiplying by an odd number gives each of 16 million ids a colour of its own.
    let scramble = |id: u32| {
        let [red, green, blue, _] = id.wrapping_mul(0x009e_3779).to_le_bytes();
        [red, green, blue]
    };
    let colour = scramble(id);
    // Clients skip black (`beamngpy/sensors/camera/utils.py`), and whatever is not an instance,
    // such as the sky, keeps the colour of its class.
    let is_reserved = colour == [0; 3] || Class::ALL.iter().any(|(.., used)| *used == colour);
    if is_reserved { scramble(!id) } else { colour }
}
