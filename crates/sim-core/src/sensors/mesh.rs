//! A vehicle as nodes and beams: the corners and edges of the triangles that cameras see. It is
//! rigid.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;

use super::Snapping;
use crate::VehicleSpec;
use crate::optics::bodywork::{self, WHEELS};
use crate::vehicle::Motion;

/// In vehicle space.
#[derive(Debug, Clone, PartialEq)]
pub struct Mesh {
    /// Each node's place, and the part that it belongs to.
    nodes: Vec<(DVec3, &'static str)>,
    /// The numbers of their nodes.
    pub triangles: Vec<[u32; 3]>,
    node_kg: f64,
    reference_m: DVec3,
}

/// A node at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeshNode {
    /// From the vehicle's reference point, along the vehicle's axes.
    pub offset_m: DVec3,
    /// What accelerates it, along the world's axes.
    pub force_n: DVec3,
    /// Along the world's axes.
    pub velocity_mps: DVec3,
    /// All nodes weigh the same.
    pub mass_kg: f64,
    /// What it belongs to.
    pub part: &'static str,
}

impl Mesh {
    /// That of a kind of vehicle.
    pub fn of(spec: &VehicleSpec) -> Self {
        let (mut nodes, mut numbers) = (Vec::new(), BTreeMap::new());
        let facets = bodywork::form(spec, &Default::default()).facets;
        let triangles = facets.iter().map(|facet| {
            facet.corners.map(|corner| {
                *numbers
                    .entry(corner.to_array().map(f64::to_bits))
                    .or_insert_with(|| {
                        nodes.push((corner, facet.part));
                        nodes.len() as u32 - 1
                    })
            })
        });
        let triangles = triangles.collect();
        Self {
            triangles,
            node_kg: spec.mass_kg / nodes.len() as f64,
            nodes,
            reference_m: spec.reference_m() - spec.origin_m(),
        }
    }

    /// The pairs of nodes that an edge joins.
    pub fn beams(&self) -> BTreeSet<[u32; 2]> {
        let edges = self
            .triangles
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        edges
            .map(|[one, other]| [one.min(other), one.max(other)])
            .collect()
    }

    /// The number of the wheel that a triangle belongs to.
    pub fn wheel_of(&self, triangle: [u32; 3]) -> Option<usize> {
        WHEELS
            .iter()
            .position(|wheel| *wheel == self.nodes[triangle[0] as usize].1)
    }

    /// The nodes of a vehicle that moves so.
    pub fn nodes(&self, motion: &Motion) -> Vec<MeshNode> {
        let node = |&(place, part): &(DVec3, _)| MeshNode {
            offset_m: place - self.reference_m,
            force_n: motion.acceleration_at(motion.pose.to_world(place)) * self.node_kg,
            velocity_mps: motion.velocity_at(motion.pose.to_world(place)),
            mass_kg: self.node_kg,
            part,
        };
        self.nodes.iter().map(node).collect()
    }

    /// Where a node is, if there is one of that number.
    pub fn place(&self, node: u32) -> Option<DVec3> {
        self.nodes.get(node as usize).map(|(place, _)| *place)
    }

    /// Where the vehicle's reference point is.
    pub fn reference_m(&self) -> DVec3 {
        self.reference_m
    }

    /// What one node weighs.
    pub fn node_kg(&self) -> f64 {
        self.node_kg
    }

    /// The triangle that is nearest to a point, and the place on it.
    pub fn nearest(&self, point: DVec3, snapping: Snapping) -> ([u32; 3], DVec3) {
        let allowed = self
            .triangles
            .iter()
            .filter(|triangle| snapping.allows_wheels || self.wheel_of(**triangle).is_none());
        let candidates = allowed.map(|triangle| {
            (
                *triangle,
                project(point, triangle.map(|node| self.nodes[node as usize].0)),
            )
        });
        let nearest = candidates.min_by(|(_, [_, one]), (_, [_, other])| {
            one.distance(point).total_cmp(&other.distance(point))
        });
        let (triangle, places) = nearest.expect("every vehicle has a body");
        (triangle, places[usize::from(snapping.stays_inside)])
    }
}

/// The nearest point of a triangle's plane, and that of the triangle itself.
fn project(point: DVec3, [a, b, c]: [DVec3; 3]) -> [DVec3; 2] {
    let (normal, edges) = (
        (b - a).cross(c - a).normalize_or_zero(),
        [(a, b), (b, c), (c, a)],
    );
    let in_plane = point - normal * normal.dot(point - a);
    if edges
        .iter()
        .all(|(from, to)| (to - from).cross(in_plane - from).dot(normal) > 0.0)
    {
        return [in_plane; 2];
    }
    let on_edges = edges.map(|(from, to)| {
        from.lerp(
            to,
            ((point - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0),
        )
    });
    let nearer = |best: DVec3, other: DVec3| {
        if other.distance(point) < best.distance(point) {
            other
        } else {
            best
        }
    };
    [in_plane, on_edges.into_iter().fold(a, nearer)]
}
