//! Queries for mass and nodes.

use tcom_protocol::requests::StructureQuery;
use tcom_protocol::{Failure, Table, table};

use super::{Context, Handler, Results};
use crate::readings::{find_nodes, mass_properties, node_info};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetCenterOfGravity", |context| {
        Ok(table! { "data" => mass(context)?["center_of_gravity"].clone() })
    }),
    ("GetMassProperties", |context| {
        Ok(table! { "data" => mass(context)? })
    }),
    ("GetRefNodes", |context| {
        let nodes = context.own_vehicle()?.1.spec.named_nodes();
        Ok(
            table! { "data" => nodes[..6].iter().map(|(name, _)| (*name, *name)).collect::<Table>() },
        )
    }),
    ("GetNodeInfo", |context| {
        let (StructureQuery { nodes, .. }, (_, vehicle)) =
            (context.parse()?, context.own_vehicle()?);
        let nodes = find_nodes(&vehicle.spec, nodes.as_deref()).map_err(Failure::value_error)?;
        Ok(table! { "data" => node_info(&nodes, vehicle.motion().pose) })
    }),
];

fn mass(context: &mut Context) -> Results {
    let StructureQuery { without_wheels, .. } = context.parse()?;
    Ok(mass_properties(
        context.own_vehicle()?.1,
        without_wheels,
        glam::DVec3::ZERO,
    ))
}
