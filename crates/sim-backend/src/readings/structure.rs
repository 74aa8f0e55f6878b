//! A vehicle's mass and its nodes.

use glam::DVec3;
use sim_core::sensors::NodeBeamMesh;
use sim_core::{Pose, Vehicle, VehicleSpec};
use tcom_protocol::messages::{InertiaTensor, MassInfo, NameOrId, NodeInfo};

/// The names of the wheels' hubs, in the order of the game's wheel numbers.
const HUB_NAMES: [&str; 4] = ["rw1r", "rw1l", "fw1r", "fw1l"];

/// Describes a vehicle's mass, centre of gravity and inertia, as if the vehicle were moved by
/// `shift_m`.
pub fn mass_properties(vehicle: &Vehicle, without_wheels: bool, shift_m: DVec3) -> MassInfo {
    let properties = vehicle.mass_properties(!without_wheels);
    let inertia = properties.inertia_kg_m2;
    MassInfo {
        mass_kg: properties.mass_kg,
        center_of_gravity: (properties.centre + shift_m).to_array(),
        inertia: InertiaTensor {
            x: inertia.x_axis.x,
            y: inertia.y_axis.y,
            z: inertia.z_axis.z,
            xy: inertia.x_axis.y,
            xz: inertia.x_axis.z,
            yz: inertia.y_axis.z,
        },
    }
}

/// A node of a vehicle's structure.
#[derive(Debug, Clone, Copy)]
pub struct StructureNode {
    id: u32,
    name: Option<&'static str>,
    mass_kg: f64,
    /// The position in vehicle space.
    position: DVec3,
}

/// Returns all of a vehicle's nodes: first those of the mesh sensor, and then the named ones, which
/// weigh nothing.
fn all_nodes(spec: &VehicleSpec) -> Vec<StructureNode> {
    let mesh = NodeBeamMesh::of(spec);
    let mut nodes = Vec::new();
    while let Some(position) = mesh.node_position(nodes.len() as u32) {
        nodes.push(StructureNode {
            id: nodes.len() as u32,
            name: None,
            mass_kg: mesh.node_mass_kg(),
            position,
        });
    }
    for (name, position) in spec.named_nodes() {
        nodes.push(StructureNode {
            id: nodes.len() as u32,
            name: Some(name),
            mass_kg: 0.0,
            position,
        });
    }
    nodes
}

/// Returns the nodes that `wanted` names, or all nodes if it is `None`.
pub fn find_nodes(
    spec: &VehicleSpec,
    wanted: Option<&[NameOrId]>,
) -> Result<Vec<StructureNode>, String> {
    const MAX_NODES: usize = 10_000;
    let nodes = all_nodes(spec);
    let Some(wanted) = wanted else {
        return Ok(nodes);
    };
    if wanted.len() > MAX_NODES {
        return Err(format!("Ask for at most {MAX_NODES} nodes."));
    }

    let mut found = Vec::with_capacity(wanted.len());
    for name_or_id in wanted {
        let is_wanted =
            |node: &&StructureNode| name_or_id.names(node.name.unwrap_or_default(), node.id);
        let Some(node) = nodes.iter().find(is_wanted) else {
            let last_id = nodes.len() - 1;
            let names = spec.named_nodes().map(|(name, _)| name).join(", ");
            return Err(format!(
                "There is no node '{name_or_id}'. This vehicle has the ids 0 to {last_id}, and the \
                 names {names}."
            ));
        };
        found.push(*node);
    }
    Ok(found)
}

/// Describes nodes with their positions in the world. `pose` is the pose of their vehicle's space.
pub fn node_info(vehicle: &Vehicle, nodes: &[StructureNode], pose: Pose) -> Vec<NodeInfo> {
    let wheels = vehicle.wheels();
    let describe = |node: &StructureNode| {
        // A hub moves with its suspension.
        let wheel = HUB_NAMES.iter().position(|hub| Some(*hub) == node.name);
        let lift_m = wheel.map_or(0.0, |number| wheels[number].compression_m);
        NodeInfo {
            name: node.name,
            id: node.id,
            mass_kg: node.mass_kg,
            pos: pose.to_world(node.position + DVec3::Z * lift_m).to_array(),
        }
    };
    nodes.iter().map(describe).collect()
}
