//! Queries about the beams and triangles of a vehicle's mesh.

use glam::DVec3;
use sim_core::sensors::{NodeBeamMesh, Snapping};
use tcom_protocol::requests::{MeshPoint, Vid, WheelIndex};
use tcom_protocol::{Failure, table};

use super::opening::checked_position;
use super::{Context, Handler};
use crate::geometry::named_vector;
use crate::readings::keyed_from_zero;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetBeamData", |context| {
        // The game sends four numbers for a beam (ge/extensions/tech/sensors.lua). The mock fills
        // in only the first two, which are its nodes.
        let beams = requested_mesh(context)?.beams();
        let beams = beams.into_iter().map(|[from, to]| [from, to, 0, 0]);
        Ok(table! { "data" => keyed_from_zero(beams) })
    }),
    ("GetFullTriangleData", |context| {
        Ok(table! { "data" => keyed_from_zero(requested_mesh(context)?.triangles) })
    }),
    ("GetWheelTriangleData", |context| {
        let WheelIndex { wheel_index } = context.parse()?;
        let mesh = requested_mesh(context)?;
        let wheel_triangles = mesh
            .triangles
            .iter()
            .copied()
            .filter(|triangle| mesh.wheel_of(*triangle) == Some(wheel_index.0 as usize));
        Ok(table! { "data" => keyed_from_zero(wheel_triangles) })
    }),
    ("GetClosestMeshPointToGivenPoint", |context| {
        Ok(table! { "data" => named_vector(find_closest_point(context)?.position) })
    }),
    ("GetClosestTriangle", |context| {
        let [first, second, third] = find_closest_point(context)?.triangle;
        let data = table! { "nodeIndex1" => first, "nodeIndex2" => second, "nodeIndex3" => third };
        Ok(table! { "data" => data })
    }),
];

/// Returns the mesh of the vehicle that the request names.
fn requested_mesh(context: &Context) -> Result<NodeBeamMesh, Failure> {
    let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    Ok(NodeBeamMesh::of(&vehicle.spec))
}

/// A point on a vehicle's mesh.
struct ClosestPoint {
    /// The nodes of the triangle that the point lies in.
    triangle: [u32; 3],
    /// The point's position in the world.
    position: DVec3,
}

/// Finds the point of the named vehicle's mesh that is closest to the request's `point`, which is
/// in world space.
fn find_closest_point(context: &Context) -> Result<ClosestPoint, Failure> {
    let MeshPoint {
        point,
        include_wheel_nodes,
    } = context.parse()?;
    let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    let world_point = checked_position(context, "point", point)?;

    let pose = vehicle.motion().pose;
    let local_point = pose.rotation.conjugate() * (world_point - pose.position);
    let snapping = Snapping {
        stays_inside: true,
        allows_wheels: include_wheel_nodes.unwrap_or(true),
    };
    let (triangle, local_closest) = NodeBeamMesh::of(&vehicle.spec).nearest(local_point, snapping);
    Ok(ClosestPoint {
        triangle,
        position: pose.to_world(local_closest),
    })
}
