//! A loaded scenario, and the objects in its level.

use super::lenient::Vector;
use crate::messages::{
    ClassObject, ClassObjectsReply, CreateBump, CreateCone, CreateCube, CreateCylinder, CreateRing,
    FindObjectsClass, View, read_reply,
};
use crate::{Request, Table, Value};

/// The path of a scenario, which has the form `/levels/<level>/scenarios/.../<scenario>.json`.
#[derive(Debug, Clone, Copy)]
pub struct ScenarioPath<'a>(pub(super) &'a str);

impl<'a> ScenarioPath<'a> {
    /// Returns the name of the scenario's level.
    pub fn level(self) -> Option<&'a str> {
        let mut from_levels = self.0.split('/').skip_while(|part| *part != "levels");
        from_levels.nth(1)
    }

    /// Whether this is the path of a scenario with the given name.
    pub fn is_of_scenario(self, name: &str) -> bool {
        let stem = self.0.strip_suffix(".json");
        let folder = stem.and_then(|stem| stem.strip_suffix(name));
        folder.is_some_and(|folder| folder.ends_with('/'))
    }
}

/// The objects of one class.
#[derive(Debug, Clone, Copy)]
pub struct FoundObjects<'a>(View<'a, ClassObjectsReply>);

/// One object of a level.
#[derive(Debug, Clone, Copy)]
pub struct FoundObject<'a> {
    /// Whether the object is a waypoint.
    pub is_waypoint: bool,
    /// Whether the object is a vehicle.
    pub is_vehicle: bool,
    /// The object's name, which need not be a text.
    pub name: &'a Value,
    /// The object's position.
    pub position: Vector<'a>,
    /// The whole description, which has the position and the rotation in full precision.
    pub description: View<'a, ClassObject>,
}

impl<'a> FoundObjects<'a> {
    pub(super) fn read(reply: &'a Table) -> Option<Self> {
        read_reply::<FindObjectsClass>(reply).map(Self)
    }

    /// Returns the objects, in the order of the reply.
    pub fn iter(self) -> impl Iterator<Item = FoundObject<'a>> {
        let objects = self.0.objects().into_iter().flat_map(|list| list.items());
        objects.map(|object| FoundObject {
            is_waypoint: object.class() == Some("BeamNGWaypoint"),
            is_vehicle: object.class() == Some("BeamNGVehicle"),
            description: object,
            name: &object.table()["name"],
            position: Vector(&object.table()["position"]),
        })
    }
}

/// A procedural mesh.
#[derive(Debug, Clone, Copy)]
pub struct Mesh<'a> {
    /// The mesh's outline, seen from above.
    pub shape: MeshShape,
    /// The mesh's position.
    pub position: Vector<'a>,
    /// The mesh's rotation, as a quaternion that turns clockwise.
    pub rotation: Vector<'a>,
}

/// The outline of a mesh, seen from above and before its rotation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MeshShape {
    /// A cube, a bump or an upright ring.
    Rectangle {
        /// The extents along X and Y.
        size_m: [f32; 2],
    },
    /// A cylinder or a cone.
    Circle {
        /// The radius of the base.
        radius_m: f32,
    },
}

impl<'a> Mesh<'a> {
    /// Reads the mesh that `request` creates, if it creates one and gives its size.
    pub(super) fn read(request: &'a Request) -> Option<Self> {
        // The game ignores the sign of a size.
        let number = |key| request[key].as_number().map(|number| number.abs() as f32);
        let rectangle = |size_m: [f32; 2]| MeshShape::Rectangle {
            size_m: size_m.map(f32::abs),
        };
        let shape = match request.message_type()? {
            CreateCube::TYPE => {
                // The game swaps a cube's first two sizes
                // (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
                let [length, width] = Vector(&request["size"]).first()?;
                rectangle([width, length])
            }
            CreateBump::TYPE => rectangle([number("width")?, number("length")?]),
            // The game doubles a ring's radius, and halves that of a cylinder or a cone.
            CreateRing::TYPE => rectangle([number("thickness")?, 4.0 * number("radius")?]),
            CreateCylinder::TYPE | CreateCone::TYPE => MeshShape::Circle {
                radius_m: number("radius")? / 2.0,
            },
            _ => return None,
        };
        Some(Self {
            shape,
            position: Vector(&request["pos"]),
            rotation: Vector(&request["rot"]),
        })
    }
}
