//! Procedural meshes: cubes, cylinders, cones, rings and bumps.

use serde::{Deserialize, Deserializer};

use super::declaration::{Port, setter};
use super::{Ack, Arguments, Within};
use crate::{Failure, Request};

/// An extent of a procedural mesh, in metres. A negative number counts as positive, as in the game
/// (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeshExtent(pub f64);

impl<'de> Deserialize<'de> for MeshExtent {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let Within(extent_m) = Within::<-100_000, 100_000>::deserialize(source)?;
        Ok(Self(extent_m.abs()))
    }
}

messages! {
    /// A message that adds a procedural mesh to the scene.
    pub enum MeshesMessage: "Procedural meshes";

    /// Adds a cuboid.
    CreateCube(CreateMeshArgs<'a, CubeSize>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "material", "name", "pos", "rot", "size"])
        .reply("CreatedCube");

    /// Adds a cylinder.
    CreateCylinder(CreateMeshArgs<'a, RoundSize>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "height", "material", "name", "pos", "radius", "rot"])
        .reply("CreatedCylinder");

    /// Adds a cone.
    CreateCone(CreateMeshArgs<'a, RoundSize>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "height", "material", "name", "pos", "radius", "rot"])
        .reply("CreatedCone");

    /// Adds a ring.
    CreateRing(CreateMeshArgs<'a, RingSize>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "material", "name", "pos", "radius", "rot", "thickness"])
        .reply("CreatedRing");

    /// Adds a block whose top may be smaller than its base.
    CreateBump(CreateMeshArgs<'a, BumpSize>) -> Ack = setter(Port::Ge)
        .allocates()
        .keys(&[
            "annotation", "height", "length", "material", "name", "pos", "rot", "upperLength",
            "upperWidth", "width",
        ])
        .reply("CreatedBump");
}

/// The arguments of a request that adds a procedural mesh.
#[derive(Debug)]
pub struct CreateMeshArgs<'a, Size> {
    /// The fields that depend on the shape.
    pub size: Size,
    /// The fields that every mesh has.
    pub object: MeshObject<'a>,
}

impl<'a, Size: Deserialize<'a>> Arguments<'a> for CreateMeshArgs<'a, Size> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            size: request.parse()?,
            object: request.parse()?,
        })
    }
}

/// The name, the place and the look of a procedural mesh.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct MeshObject<'a> {
    pub name: Option<&'a str>,
    /// The centre of the mesh.
    pub pos: [f64; 3],
    pub rot: Option<[f64; 4]>,
    pub material: Option<&'a str>,
    /// The class that a camera's annotation image gives the mesh.
    pub annotation: Option<&'a str>,
}

/// The size in a [`CreateCube`].
#[derive(Debug, Deserialize)]
pub struct CubeSize {
    /// The extents along the cube's Y, X and Z. The game swaps the first two
    /// (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
    #[serde(rename = "size")]
    pub extents: [MeshExtent; 3],
}

/// The size in a [`CreateCylinder`] or a [`CreateCone`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct RoundSize {
    pub radius: MeshExtent,
    pub height: MeshExtent,
}

impl RoundSize {
    /// The radius that the mesh gets. The game halves the one that is asked for
    /// (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
    pub fn base_radius_m(&self) -> f64 {
        self.radius.0 / 2.0
    }
}

/// The size in a [`CreateRing`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct RingSize {
    pub radius: MeshExtent,
    pub thickness: MeshExtent,
}

/// The size in a [`CreateBump`]. Widths are along the bump's X, and lengths along its Y.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct BumpSize {
    pub width: MeshExtent,
    pub length: MeshExtent,
    pub height: MeshExtent,
    pub upper_width: MeshExtent,
    pub upper_length: MeshExtent,
}
