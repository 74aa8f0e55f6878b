//! What a vehicle's mesh is made of.

use glam::DVec3;
use sim_core::Pose;
use sim_core::sensors::{Mesh, Snapping};
use tcom_protocol::requests::{MeshPoint, Vid, WheelIndex};
use tcom_protocol::{Failure, table};

use super::{Context, Handler, opening};
use crate::geometry::named_vector;
use crate::readings::from_zero;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetBeamData", |context| {
        Ok(
            table! { "data" => from_zero(mesh(context)?.0.beams().into_iter().map(|[from, to]| [from, to, 0, 0])) },
        )
    }),
    ("GetFullTriangleData", |context| {
        Ok(table! { "data" => from_zero(mesh(context)?.0.triangles) })
    }),
    ("GetWheelTriangleData", |context| {
        let (WheelIndex { wheel_index }, (mesh, _)) = (context.parse()?, mesh(context)?);
        let own = mesh
            .triangles
            .iter()
            .filter(|triangle| mesh.wheel_of(**triangle) == Some(wheel_index.0 as usize));
        Ok(table! { "data" => from_zero(own.copied()) })
    }),
    ("GetClosestMeshPointToGivenPoint", |context| {
        Ok(table! { "data" => named_vector(nearest(context)?.1) })
    }),
    ("GetClosestTriangle", |context| {
        let ([first, second, third], _) = nearest(context)?;
        Ok(
            table! { "data" => table! { "nodeIndex1" => first, "nodeIndex2" => second, "nodeIndex3" => third } },
        )
    }),
];

/// With the pose of its vehicle's space.
fn mesh(context: &Context) -> Result<(Mesh, Pose), Failure> {
    let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    Ok((Mesh::of(&vehicle.spec), vehicle.motion().pose))
}

/// Both points are in the world.
fn nearest(context: &Context) -> Result<([u32; 3], DVec3), Failure> {
    let (
        MeshPoint {
            point,
            include_wheel_nodes,
        },
        (mesh, pose),
    ) = (context.parse()?, mesh(context)?);
    let local =
        pose.rotation.conjugate() * (opening::position(context, "point", point)? - pose.position);
    let (triangle, place) = mesh.nearest(
        local,
        Snapping {
            stays_inside: true,
            allows_wheels: include_wheel_nodes != Some(false),
        },
    );
    Ok((triangle, pose.to_world(place)))
}
