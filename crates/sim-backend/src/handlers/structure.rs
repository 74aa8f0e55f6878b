//! Queries about a vehicle's mass and the nodes of its structure.

use glam::DVec3;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Data, Map, MassInfo, NoArgs, NodeInfo, StructureArgs, StructureMessage,
};

use super::{Context, Handled};
use crate::readings::{find_nodes, mass_properties, node_info};

/// The number of reference nodes, which come first among a vehicle's named nodes.
const REFERENCE_NODE_COUNT: usize = 6;

pub(super) fn handle(context: &mut Context, message: StructureMessage) -> Handled {
    use StructureMessage::*;
    match message {
        GetCenterOfGravity(message) => context.serve(message, get_center_of_gravity),
        GetMassProperties(message) => context.serve(message, get_mass_properties),
        GetRefNodes(message) => context.serve(message, get_reference_nodes),
        GetNodeInfo(message) => context.serve(message, get_node_info),
    }
}

fn get_center_of_gravity(
    context: &mut Context,
    args: StructureArgs,
) -> Result<Data<[f64; 3]>, Failure> {
    let Data(properties) = get_mass_properties(context, args)?;
    Ok(Data(properties.center_of_gravity))
}

fn get_mass_properties(
    context: &mut Context,
    args: StructureArgs,
) -> Result<Data<MassInfo>, Failure> {
    let vehicle = context.port_vehicle()?;
    Ok(Data(mass_properties(
        vehicle,
        args.without_wheels,
        DVec3::ZERO,
    )))
}

fn get_reference_nodes(
    context: &mut Context,
    _: NoArgs,
) -> Result<Data<Map<&'static str>>, Failure> {
    let nodes = context.port_vehicle()?.spec.named_nodes();
    // The reply maps each role to a node's name, and the mock names the nodes by their roles.
    let names_by_role = nodes[..REFERENCE_NODE_COUNT]
        .iter()
        .map(|(name, _)| (*name, *name))
        .collect();
    Ok(Data(names_by_role))
}

fn get_node_info(
    context: &mut Context,
    args: StructureArgs,
) -> Result<Data<Vec<NodeInfo>>, Failure> {
    let vehicle = context.port_vehicle()?;
    let nodes = find_nodes(&vehicle.spec, args.nodes.as_deref()).map_err(Failure::value_error)?;
    Ok(Data(node_info(vehicle, &nodes, vehicle.motion().pose)))
}
