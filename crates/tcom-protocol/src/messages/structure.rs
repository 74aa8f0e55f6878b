//! Queries about a vehicle's mass and the nodes of its structure.

use serde::Deserialize;

use super::declaration::{Port, query};
use super::{Data, Map, NameOrId, NoArgs};

messages! {
    /// A message that reads a vehicle's mass or its nodes.
    pub enum StructureMessage: "Mass and nodes";

    /// Reads the position of the vehicle's centre of gravity in the world.
    GetCenterOfGravity(StructureArgs<'a>) -> Data<[f64; 3]> = query(Port::Vehicle)
        .since(21)
        .flags(&["withoutWheels"])
        .untyped_reply();

    /// Reads the vehicle's mass, centre of gravity and inertia.
    GetMassProperties(StructureArgs<'a>) -> Data<MassInfo> = query(Port::Vehicle)
        .since(26)
        .keys(&["center_of_gravity"])
        .flags(&["withoutWheels"])
        .reply("GetMassProperties");

    /// Reads the names of the vehicle's reference nodes, by their roles.
    GetRefNodes(NoArgs) -> Data<Map<&'static str>> = query(Port::Vehicle)
        .since(26)
        .reply("GetRefNodes");

    /// Reads the masses and the positions of some nodes.
    GetNodeInfo(StructureArgs<'a>) -> Data<Vec<NodeInfo>> = query(Port::Vehicle)
        .since(26)
        .keys(&["nodes"])
        .reply("GetNodeInfo");
}

/// The arguments of [`GetCenterOfGravity`], [`GetMassProperties`] and [`GetNodeInfo`].
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct StructureArgs<'a> {
    /// Whether the mass properties leave the wheels out.
    #[serde(alias = "withoutWheels")]
    pub without_wheels: bool,
    /// The nodes to describe, or `None` for all nodes.
    #[serde(borrow)]
    pub nodes: Option<Vec<NameOrId<'a>>>,
}

wire_struct! {
    /// A vehicle's mass, and how that mass is spread.
    pub struct MassInfo {
        mass_kg as "mass": f64,
        /// The position in the world, in metres.
        center_of_gravity: [f64; 3],
        inertia: InertiaTensor,
    }
}

wire_struct! {
    /// The diagonal of an inertia tensor and the entries beside it, in kg·m².
    pub struct InertiaTensor {
        x: f64,
        y: f64,
        z: f64,
        xy: f64,
        xz: f64,
        yz: f64,
    }
}

wire_struct! {
    /// A node of a vehicle's structure.
    pub struct NodeInfo {
        name: Option<&'static str>,
        id as "cid": u32,
        mass_kg as "mass": f64,
        /// The position in the world, in metres.
        pos: [f64; 3],
    }
}
