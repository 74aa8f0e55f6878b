//! A vehicle as a rigid mesh of nodes and beams, which are the corners and the edges of the
//! triangles that cameras see.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;

use super::Snapping;
use crate::VehicleSpec;
use crate::render::bodywork::{self, Appearance, WHEEL_PARTS};
use crate::vehicle::Motion;

/// The nodes and the triangles of a kind of vehicle, in vehicle space.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeBeamMesh {
    nodes: Vec<RestNode>,
    /// The triangles, each as the indexes of its three nodes.
    pub triangles: Vec<[u32; 3]>,
    node_mass_kg: f64,
    reference_point: DVec3,
}

/// The properties of a node that never change.
#[derive(Debug, Clone, Copy, PartialEq)]
struct RestNode {
    /// The node's position in vehicle space.
    position: DVec3,
    /// The name of the part that the node belongs to.
    part: &'static str,
}

/// The state of a node at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeshNode {
    /// The node's offset from the vehicle's reference point, in body axes.
    pub offset_m: DVec3,
    /// The net force on the node, in world axes.
    pub force_n: DVec3,
    /// The node's velocity, in world axes.
    pub velocity_mps: DVec3,
    /// The node's mass, which is the same for all nodes of a vehicle.
    pub mass_kg: f64,
    /// The name of the part that the node belongs to.
    pub part: &'static str,
}

impl NodeBeamMesh {
    /// Builds the mesh of a kind of vehicle.
    pub fn of(spec: &VehicleSpec) -> Self {
        let mut nodes = Vec::new();
        let mut triangles = Vec::new();
        // Corners at exactly the same position share a node.
        let mut node_indexes = BTreeMap::new();
        for triangle in bodywork::mesh(spec, &Appearance::default()).triangles {
            triangles.push(triangle.corners.map(|position| {
                let key = position.to_array().map(f64::to_bits);
                *node_indexes.entry(key).or_insert_with(|| {
                    nodes.push(RestNode {
                        position,
                        part: triangle.part,
                    });
                    nodes.len() as u32 - 1
                })
            }));
        }
        Self {
            triangles,
            node_mass_kg: spec.mass_kg / nodes.len() as f64,
            nodes,
            reference_point: spec.reference_offset_m() - spec.origin_offset_m(),
        }
    }

    /// The pairs of nodes that an edge joins, each with the lower index first.
    pub fn beams(&self) -> BTreeSet<[u32; 2]> {
        self.triangles
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]])
            .map(|[from, to]| [from.min(to), from.max(to)])
            .collect()
    }

    /// The number of the wheel that a triangle belongs to, if it belongs to one.
    pub fn wheel_of(&self, triangle: [u32; 3]) -> Option<usize> {
        let part = self.nodes[triangle[0] as usize].part;
        WHEEL_PARTS.iter().position(|wheel| *wheel == part)
    }

    /// The state of every node of a vehicle that has `motion`.
    pub fn nodes(&self, motion: &Motion) -> Vec<MeshNode> {
        let state_of = |node: &RestNode| {
            let world_position = motion.pose.to_world(node.position);
            MeshNode {
                offset_m: node.position - self.reference_point,
                force_n: motion.acceleration_at(world_position) * self.node_mass_kg,
                velocity_mps: motion.velocity_at(world_position),
                mass_kg: self.node_mass_kg,
                part: node.part,
            }
        };
        self.nodes.iter().map(state_of).collect()
    }

    /// The position in vehicle space of the node with this index, if there is one.
    pub fn node_position(&self, index: u32) -> Option<DVec3> {
        self.nodes.get(index as usize).map(|node| node.position)
    }

    /// The position of the vehicle's reference point in vehicle space.
    pub fn reference_point(&self) -> DVec3 {
        self.reference_point
    }

    /// The mass of one node.
    pub fn node_mass_kg(&self) -> f64 {
        self.node_mass_kg
    }

    /// The triangle that is nearest to `point`, and the position to which `point` snaps on it.
    pub fn nearest(&self, point: DVec3, snapping: Snapping) -> ([u32; 3], DVec3) {
        let project_onto = |triangle: [u32; 3]| {
            let corners = triangle.map(|index| self.nodes[index as usize].position);
            (triangle, project(point, corners))
        };
        let distance_m = |projection: &Projection| projection.in_triangle.distance(point);
        let (triangle, projection) = self
            .triangles
            .iter()
            .copied()
            .filter(|triangle| snapping.allows_wheels || self.wheel_of(*triangle).is_none())
            .map(project_onto)
            .min_by(|(_, a), (_, b)| distance_m(a).total_cmp(&distance_m(b)))
            .expect("every vehicle has a body");
        if snapping.stays_inside {
            (triangle, projection.in_triangle)
        } else {
            (triangle, projection.in_plane)
        }
    }
}

/// The points of a triangle's plane, and of the triangle itself, that are nearest to some point.
struct Projection {
    in_plane: DVec3,
    in_triangle: DVec3,
}

/// Projects `point` onto a triangle.
fn project(point: DVec3, [a, b, c]: [DVec3; 3]) -> Projection {
    let normal = (b - a).cross(c - a).normalize_or_zero();
    let edges = [(a, b), (b, c), (c, a)];
    let in_plane = point - normal * normal.dot(point - a);
    let is_inside = edges
        .iter()
        .all(|(from, to)| (to - from).cross(in_plane - from).dot(normal) > 0.0);
    if is_inside {
        return Projection {
            in_plane,
            in_triangle: in_plane,
        };
    }

    let mut in_triangle = a;
    for (from, to) in edges {
        let fraction = (point - from).dot(to - from) / from.distance_squared(to);
        let on_edge = from.lerp(to, fraction.clamp(0.0, 1.0));
        if on_edge.distance(point) < in_triangle.distance(point) {
            in_triangle = on_edge;
        }
    }
    Projection {
        in_plane,
        in_triangle,
    }
}
