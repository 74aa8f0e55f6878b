//! What stands in a level, apart from vehicles and roads.

use glam::{DVec2, DVec3};

use crate::Pose;

/// The form of an object, centred on its position unless it says otherwise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// A box, or a bump if its top is smaller than its foot.
    Block {
        /// Its extents along X and Y at the bottom.
        foot_m: DVec2,
        /// The same at the top.
        top_m: DVec2,
        /// Along Z.
        height_m: f64,
    },
    /// A box of that size that stands on its position.
    Standing(DVec3),
    /// A cylinder or a cone around Z.
    Round {
        /// Its radius at the bottom.
        foot_m: f64,
        /// The same at the top.
        top_m: f64,
        /// Along Z.
        height_m: f64,
    },
    /// A ring around X.
    Ring {
        /// To the middle of its tube.
        radius_m: f64,
        /// The tube's diameter.
        thickness_m: f64,
    },
}

impl Shape {
    /// A box of that size.
    pub fn cuboid(size_m: DVec3) -> Self {
        Self::Block {
            foot_m: size_m.truncate(),
            top_m: size_m.truncate(),
            height_m: size_m.z,
        }
    }
}

/// A waypoint, a wall, a tree, or anything else that a scene lists.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    /// It may be empty.
    pub name: String,
    /// What kind of thing it is, in the game's words.
    pub class: String,
    /// Where it is.
    pub pose: Pose,
    /// As it was given. [`Self::shape`] has it applied.
    pub scale: DVec3,
    /// Anything else that was said of it.
    pub fields: Vec<(String, String)>,
    /// `None` if it cannot be seen or hit.
    pub shape: Option<Shape>,
    /// Whether it was made up to stand beside a road. Then it follows the ground, and nothing hits
    /// it.
    pub is_roadside: bool,
    /// Whether this is a waypoint that joins the road beside it, however far from its middle it
    /// lies.
    pub snaps_to_road: bool,
}

impl Object {
    /// The class of the objects that drivers can be sent to.
    pub const WAYPOINT: &str = "BeamNGWaypoint";

    /// One without a shape.
    pub fn new(name: &str, class: &str, pose: Pose) -> Self {
        Self {
            name: name.to_owned(),
            class: class.to_owned(),
            pose,
            scale: DVec3::ONE,
            fields: Vec::new(),
            shape: None,
            is_roadside: false,
            snaps_to_road: false,
        }
    }

    /// A waypoint that joins the road beside it.
    pub fn snapping_waypoint(name: &str, position: DVec3) -> Self {
        Self {
            snaps_to_road: true,
            ..Self::new(name, Self::WAYPOINT, Pose::at(position))
        }
    }

    /// Whether the object is a waypoint that becomes a node of the navigation graph.
    pub(crate) fn is_in_graph(&self) -> bool {
        let excludes = |(key, text): &(String, String)| {
            key.eq_ignore_ascii_case("excludeFromMap") && matches!(&text[..], "1" | "true")
        };
        self.class == Self::WAYPOINT && !self.name.is_empty() && !self.fields.iter().any(excludes)
    }
}
