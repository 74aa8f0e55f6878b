//! The game's ground models, which say how much grip a surface gives.

/// The friction and the softness of a surface.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GroundModel {
    /// The model's row in [`MODELS`]. The first row, ASPHALT, is the default.
    row: u8,
}

struct Properties {
    name: &'static str,
    static_friction: f64,
    sliding_friction: f64,
    depth_m: f64,
    aliases: &'static [&'static str],
}

const fn firm(
    name: &'static str,
    [static_friction, sliding_friction]: [f64; 2],
    aliases: &'static [&'static str],
) -> Properties {
    Properties {
        name,
        static_friction,
        sliding_friction,
        depth_m: 0.0,
        aliases,
    }
}

/// The figures of the game's `art/groundmodels.json`, as of 2018.
#[rustfmt::skip]
static MODELS: [Properties; 24] = [
    firm("ASPHALT", [1.0, 0.68], &["GROUNDMODEL_ASPHALT1", "GRID", "CONCRETE", "CONCRETE2"]),
    firm("ASPHALT_OLD", [0.93, 0.65], &["GROUNDMODEL_ASPHALT_OLD"]),
    firm("RUMBLE_STRIP", [0.93, 0.65], &[]),
    firm("ASPHALT_WET", [0.8, 0.5], &["ASPHALT_WET2", "ASPHALT_WET3"]),
    firm("ASPHALT_PREPPED", [1.5, 1.2], &[]),
    firm("ROCK", [0.95, 0.65], &["ROCK_CLIFF", "ROCKS_LARGE"]),
    firm("WOOD", [0.95, 0.7], &[]),
    firm("METAL", [0.85, 0.65], &[]),
    firm("PLASTIC", [0.8, 0.7], &[]),
    firm("DIRT", [0.75, 0.65], &["DIRT_GRASS", "DERBY_DIRT"]),
    firm("DIRT_DUSTY", [0.75, 0.65], &[]),
    firm("GRAVEL", [0.7, 0.7], &[
        "ROCKYDIRT", "DIRT_LOOSE", "DIRT_LOOSE_DUSTY", "DIRT_ROCKY", "DIRT_ROCKY_LARGE", "DIRT_SANDY",
    ]),
    firm("GRASS", [0.7, 0.6], &["GRASS2", "GRASS3", "GRASS4", "FOREST", "FOREST_FLOOR"]),
    Properties { depth_m: 0.1, ..firm("SAND", [0.8, 0.6], &["BEACHSAND", "SANDTRAP"]) },
    Properties { depth_m: 0.15, ..firm("MUD", [0.6, 0.4], &[]) },
    firm("SNOW", [0.65, 0.4], &[]),
    firm("SLIPPERY", [0.6, 0.2], &[]),
    firm("ICE", [0.4, 0.2], &[]),
    firm("FRICTIONLESS", [0.0, 0.0], &[]),
    firm("VOID", [0.0, 0.0], &[]),
    firm("LEAVES_THIN", [0.0, 0.0], &[]),
    firm("LEAVES_STRONG", [0.0, 0.0], &[]),
    firm("SOFT_COLLISION_GENERAL", [0.0, 0.0], &[]),
    firm("SHOCK_ABSORBER", [0.0, 0.0], &[]),
];

impl GroundModel {
    /// The model of every surface that names no other.
    pub const ASPHALT: Self = Self { row: 0 };

    /// Every name and alias, in upper case, with the model that it stands for.
    pub fn names() -> impl Iterator<Item = (&'static str, Self)> {
        MODELS.iter().zip(0..).flat_map(|(properties, row)| {
            let names = std::iter::once(&properties.name).chain(properties.aliases);
            names.map(move |name| (*name, Self { row }))
        })
    }

    /// The model that has this name or alias, ignoring case.
    pub fn named(name: &str) -> Option<Self> {
        Self::names()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, model)| model)
    }

    fn properties(self) -> &'static Properties {
        &MODELS[usize::from(self.row)]
    }

    /// The model's name in the game.
    pub fn name(self) -> &'static str {
        self.properties().name
    }

    /// The coefficient of static friction, relative to that of ASPHALT.
    pub fn static_grip(self) -> f64 {
        self.properties().static_friction / Self::ASPHALT.properties().static_friction
    }

    /// The coefficient of sliding friction, relative to that of ASPHALT.
    pub fn sliding_grip(self) -> f64 {
        self.properties().sliding_friction / Self::ASPHALT.properties().sliding_friction
    }

    /// The depth of the loose layer that a wheel sinks into.
    pub fn depth_m(self) -> f64 {
        self.properties().depth_m
    }
}
