//! The objects of a level: everything in it apart from the ground, the roads and the vehicles.

use glam::{DVec2, DVec3};

use crate::{GroundModel, Pose};

/// The shape of an object, centred on the object's position unless the variant says otherwise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// A box, or a bump if its top is smaller than its bottom.
    Block {
        /// The size along X and Y at the bottom.
        bottom_size_m: DVec2,
        /// The size along X and Y at the top.
        top_size_m: DVec2,
        /// The size along Z.
        height_m: f64,
    },
    /// A box of the given size, with the middle of its bottom face at the object's position.
    StandingBox(DVec3),
    /// A cylinder or a cone around Z.
    Cylinder {
        /// The radius at the bottom.
        bottom_radius_m: f64,
        /// The radius at the top.
        top_radius_m: f64,
        /// The size along Z.
        height_m: f64,
    },
    /// A torus around X.
    Ring {
        /// The distance from the centre to the middle of the tube.
        radius_m: f64,
        /// The tube's diameter.
        thickness_m: f64,
    },
}

impl Shape {
    /// A box of size `size_m`.
    pub fn cuboid(size_m: DVec3) -> Self {
        Self::Block {
            bottom_size_m: size_m.truncate(),
            top_size_m: size_m.truncate(),
            height_m: size_m.z,
        }
    }
}

/// Chooses the collider of an object, as the game's field `collisionType` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CollisionType {
    /// Vehicles and rays meet the shape that sensors see.
    VisibleShape,
    /// Vehicles and rays pass through the object.
    None,
}

/// A waypoint, a wall, a tree, or anything else that a scene lists.
#[derive(Debug, Clone, PartialEq)]
pub struct SceneObject {
    /// The object's name, which may be empty.
    pub name: String,
    /// The game's class name for the object, such as `TSStatic`.
    pub class: String,
    /// The pose that the object was given. See also
    /// [`StaticScene::pose_of`](crate::StaticScene::pose_of).
    pub pose: Pose,
    /// The scale that the object was given. [`Self::shape`] is already scaled.
    pub scale: DVec3,
    /// All other properties of the object, as keys and values.
    pub fields: Vec<(String, String)>,
    /// The shape that sensors see, or `None` if the object is invisible.
    pub shape: Option<Shape>,
    /// The object's collider.
    pub collision_type: CollisionType,
    /// The grip of the collider's surface.
    pub ground_model: GroundModel,
    /// Whether the object was invented as scenery beside a road. Such an object follows the ground.
    pub is_roadside: bool,
    /// Whether this is a waypoint that joins the road beside it, however far from its middle it
    /// lies.
    pub snaps_to_road: bool,
}

impl SceneObject {
    /// The class of the objects that drivers can be sent to.
    pub const WAYPOINT: &str = "BeamNGWaypoint";

    /// Creates an object without a shape.
    pub fn new(name: &str, class: &str, pose: Pose) -> Self {
        Self {
            name: name.to_owned(),
            class: class.to_owned(),
            pose,
            scale: DVec3::ONE,
            fields: Vec::new(),
            shape: None,
            collision_type: CollisionType::VisibleShape,
            ground_model: GroundModel::ASPHALT,
            is_roadside: false,
            snaps_to_road: false,
        }
    }

    /// Creates a waypoint that joins the road beside it.
    pub fn snapping_waypoint(name: &str, position: DVec3) -> Self {
        Self {
            snaps_to_road: true,
            ..Self::new(name, Self::WAYPOINT, Pose::at(position))
        }
    }

    /// Whether the object is a waypoint that becomes a node of the navigation graph.
    pub(crate) fn is_in_graph(&self) -> bool {
        // The game leaves out the waypoints that have this flag (`ge/map.lua`).
        let is_exclusion = |(key, value): &(String, String)| {
            key.eq_ignore_ascii_case("excludeFromMap") && matches!(value.as_str(), "1" | "true")
        };
        self.class == Self::WAYPOINT
            && !self.name.is_empty()
            && !self.fields.iter().any(is_exclusion)
    }
}
