//! The mesh sensor, which samples a vehicle's nodes and beams, and queries about that mesh.

use serde::Deserialize;

use super::{
    AdHocReadingArgs, NamedSensorArgs, NamedVector, OpenPhysicsArgs, OrEmpty, OrFalse,
    SensorIdArgs, SensorKind, SensorVerb, SetGfxUpdateTimeArgs, keyed_from_zero,
};
use crate::messages::declaration::{Port, query, setter};
use crate::messages::{Ack, Count, Data, Map, NameOrId, VehicleArgs};
use crate::{Value, table};

messages! {
    /// A message about a mesh sensor, or about a vehicle's mesh.
    pub enum MeshMessage: "Mesh sensor";

    /// Closes a mesh sensor.
    CloseMesh(NamedSensorArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedMesh");

    /// Is meant to fetch the sample of an ad-hoc reading, which the game never takes.
    CollectAdHocPollRequestMesh(AdHocReadingArgs) -> Data<OrFalse<Option<MeshSample>>>
        = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .returns_reading()
        .has_numeric_keys()
        .second_ack("CompletedCollectAdHocPollRequestMesh");

    /// Lists a vehicle's beams as four numbers each, of which the first two are its nodes.
    GetBeamData(VehicleArgs<'a>) -> Data<Map<[u32; 4]>> = query(Port::Ge)
        .since(21)
        .keys(&["vid"])
        .reply("GetBeamData")
        .has_numeric_keys()
        .second_ack("CompletedGetBeamData");

    /// Finds the point of a vehicle's mesh that is closest to a given one.
    GetClosestMeshPointToGivenPoint(ClosestMeshPointArgs<'a>) -> Data<NamedVector>
        = query(Port::Ge)
        .between(21, 21)
        .kept_by_games()
        .keys(&["point", "vid"])
        .reply("GetClosestMeshPointToGivenPoint")
        .second_ack("CompletedGetClosestMeshPointToGivenPoint");

    /// Finds the triangle of a vehicle's mesh that is closest to a point.
    GetClosestTriangle(ClosestMeshPointArgs<'a>) -> Data<ClosestTriangle> = query(Port::Ge)
        .between(21, 21)
        .kept_by_games()
        .keys(&["includeWheelNodes", "point", "vid"])
        .reply("GetClosestTriangle")
        .second_ack("CompletedGetClosestTriangle");

    /// Lists a vehicle's triangles by their nodes.
    GetFullTriangleData(VehicleArgs<'a>) -> Data<Map<[u32; 3]>> = query(Port::Ge)
        .between(21, 21)
        .kept_by_games()
        .keys(&["vid"])
        .reply("GetFullTriangleData")
        .has_numeric_keys()
        .second_ack("CompletedGetFullTriangleData");

    /// Reads the id by which a mesh sensor is polled on its vehicle's port.
    GetMeshId(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getMeshId")
        .second_ack("CompletedGetMeshId");

    /// Lists the triangles of one wheel by their nodes.
    GetWheelTriangleData(WheelTrianglesArgs<'a>) -> Data<Map<[u32; 3]>> = query(Port::Ge)
        .between(21, 21)
        .kept_by_games()
        .keys(&["vid", "wheelIndex"])
        .reply("GetWheelTriangleData")
        .has_numeric_keys()
        .second_ack("CompletedGetWheelTriangleData");

    /// Tells whether an ad-hoc reading can be collected.
    IsAdHocPollRequestReadyMesh(AdHocReadingArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyMesh");

    /// Mounts a mesh sensor on a vehicle.
    OpenMesh(OpenPhysicsArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedMesh");

    /// Takes one sample, and fetches it under the key 0.
    PollMeshGE(NamedSensorArgs<'a>) -> Data<Map<OrEmpty<MeshSample>>> = query(Port::Ge)
        .between(21, 21)
        .sensor(SensorKind::Mesh, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollMeshGE")
        .second_ack("PolledMeshGECompleted");

    /// Takes one sample, and fetches it.
    PollMeshVE(SensorIdArgs) -> Data<OrEmpty<MeshSample>> = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollMeshVE");

    /// Takes a reading outside the schedule, and answers with the id by which to collect it.
    SendAdHocRequestMesh(NamedSensorArgs<'a>) -> Data<Option<u32>> = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestMesh");

    /// Is meant to set how often the samples become available to polls, but never does.
    SetMeshRequestedUpdateTime(SetGfxUpdateTimeArgs<'a>) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "updateTime", "vid"])
        .reply("CompletedSetMeshRequestedUpdateTime");
}

/// The arguments of [`GetClosestMeshPointToGivenPoint`] and [`GetClosestTriangle`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct ClosestMeshPointArgs<'a> {
    /// A position in the world.
    pub point: [f64; 3],
    pub include_wheel_nodes: Option<bool>,
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
}

/// The arguments of [`GetWheelTriangleData`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct WheelTrianglesArgs<'a> {
    pub wheel_index: Count<0, 3>,
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
}

wire_struct! {
    /// The nodes of the triangle that [`GetClosestTriangle`] has found.
    pub struct ClosestTriangle {
        first_node as "nodeIndex1": u32,
        second_node as "nodeIndex2": u32,
        third_node as "nodeIndex3": u32,
    }
}

/// One sample of a mesh sensor. Nodes and beams are sent under the keys 0, 1 and so on.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct MeshSample {
    pub nodes: Vec<MeshNodeReading>,
    pub beam_stresses_n: Vec<f64>,
    pub time_s: f64,
    /// The form in which the sample is sent.
    pub layout: MeshLayout,
}

/// One node of a [`MeshSample`].
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct MeshNodeReading {
    pub position: [f64; 3],
    pub force_n: [f64; 3],
    pub velocity_mps: [f64; 3],
    pub mass_kg: f64,
    /// The part of the vehicle that the node belongs to.
    pub part: &'static str,
}

/// The form of a [`MeshSample`], which depends on the client's release.
#[derive(Debug, Clone, Copy)]
pub struct MeshLayout {
    /// Whether a node is a list and a beam is a number. Otherwise both are maps.
    pub is_compact: bool,
    /// Whether vectors are lists and not maps.
    pub has_list_vectors: bool,
}

impl MeshLayout {
    fn vector(self, xyz: [f64; 3]) -> Value {
        if self.has_list_vectors {
            xyz.into()
        } else {
            NamedVector::from(xyz).into()
        }
    }

    fn node(self, node: MeshNodeReading) -> Value {
        let position = self.vector(node.position);
        let force = self.vector(node.force_n);
        let velocity = self.vector(node.velocity_mps);
        if self.is_compact {
            return [
                position,
                force,
                velocity,
                node.mass_kg.into(),
                node.part.into(),
            ]
            .into();
        }
        let fields = table! {
            "pos" => position,
            "force" => force,
            "vel" => velocity,
            "mass" => node.mass_kg,
            "partOrigin" => node.part,
        };
        fields.into()
    }

    fn beam(self, stress_n: f64) -> Value {
        if self.is_compact {
            stress_n.into()
        } else {
            table! { "stress" => stress_n }.into()
        }
    }
}

impl From<MeshSample> for Value {
    fn from(sample: MeshSample) -> Self {
        let layout = sample.layout;
        let nodes = sample.nodes.into_iter().map(|node| layout.node(node));
        let beams = sample
            .beam_stresses_n
            .into_iter()
            .map(|stress_n| layout.beam(stress_n));
        let fields = table! {
            "nodes" => keyed_from_zero(nodes),
            "beams" => keyed_from_zero(beams),
            "time" => sample.time_s,
        };
        fields.into()
    }
}
