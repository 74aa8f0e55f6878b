//! A vehicle's mass and its nodes.

use glam::DVec3;
use sim_core::sensors::Mesh;
use sim_core::{Pose, Vehicle, VehicleSpec};
use tcom_protocol::requests::NameOrId;
use tcom_protocol::{Table, Value, table};

use crate::geometry::vector;

/// Those that it has when moved by `shift_m`.
pub fn mass_properties(vehicle: &Vehicle, without_wheels: bool, shift_m: DVec3) -> Table {
    let properties = vehicle.mass_properties(!without_wheels);
    let [x, y, z] = properties.inertia_kg_m2.to_cols_array_2d();
    table! {
        "mass" => properties.mass_kg,
        "center_of_gravity" => vector(properties.centre + shift_m),
        "inertia" => table! { "x" => x[0], "y" => y[1], "z" => z[2], "xy" => x[1], "xz" => x[2], "yz" => y[2] },
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    number: u32,
    name: Option<&'static str>,
    mass_kg: f64,
    /// In vehicle space.
    place: DVec3,
}

/// Those that are wanted, or else all: the nodes of the mesh sensor, and then the named ones, which
/// weigh nothing.
pub fn find_nodes(spec: &VehicleSpec, wanted: Option<&[NameOrId]>) -> Result<Vec<Node>, String> {
    const MAX_NODES: usize = 10_000;
    let mesh = Mesh::of(spec);
    let plain = (0..)
        .map_while(|number| mesh.place(number))
        .map(|place| (None, mesh.node_kg(), place));
    let named = spec
        .named_nodes()
        .map(|(name, place)| (Some(name), 0.0, place));
    let node = |((name, mass_kg, place), number)| Node {
        number,
        name,
        mass_kg,
        place,
    };
    let all: Vec<_> = plain.chain(named).zip(0..).map(node).collect();
    let find = |wanted: &NameOrId| {
        let found = all
            .iter()
            .find(|node| wanted.names(node.name.unwrap_or_default(), node.number));
        found.copied().ok_or_else(|| {
            let names = spec.named_nodes().map(|(name, _)| name).join(", ");
            format!(
                "There is no node '{wanted}'. This vehicle has the ids 0 to {}, and the names {names}.",
                all.len() - 1
            )
        })
    };
    match wanted {
        Some(wanted) if wanted.len() > MAX_NODES => {
            Err(format!("Ask for at most {MAX_NODES} nodes."))
        }
        Some(wanted) => wanted.iter().map(find).collect(),
        None => Ok(all),
    }
}

/// `pose` is that of their vehicle's space.
pub fn node_info(nodes: &[Node], pose: Pose) -> Value {
    let info = |node: &Node| {
        table! { "name" => node.name, "cid" => node.number, "mass" => node.mass_kg, "pos" => vector(pose.to_world(node.place)) }
    };
    nodes.iter().map(info).collect()
}
