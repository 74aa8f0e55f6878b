//! Procedural meshes.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum MeshesMessage: "Procedural meshes";

    CreateCube(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "material", "name", "pos", "rot", "size"])
        .reply("CreatedCube");

    CreateCylinder(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "height", "material", "name", "pos", "radius", "rot"])
        .reply("CreatedCylinder");

    CreateCone(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "height", "material", "name", "pos", "radius", "rot"])
        .reply("CreatedCone");

    CreateRing(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&["annotation", "material", "name", "pos", "radius", "rot", "thickness"])
        .reply("CreatedRing");

    CreateBump(NoArgs) -> Table = setter(Port::Ge)
        .allocates()
        .keys(&[
            "annotation", "height", "length", "material", "name", "pos", "rot", "upperLength",
            "upperWidth", "width",
        ])
        .reply("CreatedBump");
}
