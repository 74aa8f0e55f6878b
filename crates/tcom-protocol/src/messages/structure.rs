//! Mass and nodes.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query};

messages! {
    pub enum StructureMessage: "Mass and nodes";

    GetCenterOfGravity(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .flags(&["withoutWheels"])
        .untyped_reply();

    GetMassProperties(NoArgs) -> Table = query(Port::Vehicle)
        .since(26)
        .keys(&["center_of_gravity"])
        .flags(&["withoutWheels"])
        .reply("GetMassProperties");

    GetRefNodes(NoArgs) -> Table = query(Port::Vehicle)
        .since(26)
        .reply("GetRefNodes");

    GetNodeInfo(NoArgs) -> Table = query(Port::Vehicle)
        .since(26)
        .keys(&["nodes"])
        .reply("GetNodeInfo");
}
