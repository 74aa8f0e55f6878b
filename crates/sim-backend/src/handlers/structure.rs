//! Queries about a vehicle's mass and the nodes of its structure.

use glam::DVec3;
use tcom_protocol::messages::StructureMessage;
use tcom_protocol::requests::StructureQuery;
use tcom_protocol::{Failure, Table, table};

use super::{Context, Handled, Handler};
use crate::readings::{find_nodes, mass_properties, node_info};

/// The number of reference nodes, which come first among a vehicle's named nodes.
const REFERENCE_NODE_COUNT: usize = 6;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetCenterOfGravity", |context| {
        let properties = requested_mass_properties(context)?;
        Ok(table! { "data" => properties["center_of_gravity"].clone() })
    }),
    ("GetMassProperties", |context| {
        Ok(table! { "data" => requested_mass_properties(context)? })
    }),
    ("GetRefNodes", |context| {
        let nodes = context.port_vehicle()?.spec.named_nodes();
        // The reply maps each role to a node's name, and the mock names the nodes by their roles.
        let names_by_role: Table = nodes[..REFERENCE_NODE_COUNT]
            .iter()
            .map(|(name, _)| (*name, *name))
            .collect();
        Ok(table! { "data" => names_by_role })
    }),
    ("GetNodeInfo", |context| {
        let StructureQuery { nodes, .. } = context.parse()?;
        let vehicle = context.port_vehicle()?;
        let nodes = find_nodes(&vehicle.spec, nodes.as_deref()).map_err(Failure::value_error)?;
        Ok(table! { "data" => node_info(&nodes, vehicle.motion().pose) })
    }),
];

fn requested_mass_properties(context: &mut Context) -> Result<Table, Failure> {
    let StructureQuery { without_wheels, .. } = context.parse()?;
    let vehicle = context.port_vehicle()?;
    Ok(mass_properties(vehicle, without_wheels, DVec3::ZERO))
}

pub(super) fn handle(context: &mut Context, _: StructureMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
