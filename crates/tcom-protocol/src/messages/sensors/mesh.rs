//! Mesh sensor.
#![allow(missing_docs)]

use super::{SensorKind, SensorVerb};
use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum MeshMessage: "Mesh sensor";

    CloseMesh(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Close)
        .keys(&["name", "vid"])
        .reply("ClosedMesh");

    CollectAdHocPollRequestMesh(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("AdHocPollRequestData")
        .second_ack("CompletedCollectAdHocPollRequestMesh");

    GetBeamData(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["vid"])
        .reply("GetBeamData")
        .second_ack("CompletedGetBeamData");

    GetClosestMeshPointToGivenPoint(NoArgs) -> Table = query(Port::Ge)
        .between(21, 21)
        .keys(&["point", "vid"])
        .reply("GetClosestMeshPointToGivenPoint")
        .second_ack("CompletedGetClosestMeshPointToGivenPoint");

    GetClosestTriangle(NoArgs) -> Table = query(Port::Ge)
        .between(21, 21)
        .keys(&["includeWheelNodes", "point", "vid"])
        .reply("GetClosestTriangle")
        .second_ack("CompletedGetClosestTriangle");

    GetFullTriangleData(NoArgs) -> Table = query(Port::Ge)
        .between(21, 21)
        .keys(&["vid"])
        .reply("GetFullTriangleData")
        .second_ack("CompletedGetFullTriangleData");

    GetMeshId(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["name"])
        .reply("getMeshId")
        .second_ack("CompletedGetMeshId");

    GetWheelTriangleData(NoArgs) -> Table = query(Port::Ge)
        .between(21, 21)
        .keys(&["vid", "wheelIndex"])
        .reply("GetWheelTriangleData")
        .second_ack("CompletedGetWheelTriangleData");

    IsAdHocPollRequestReadyMesh(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["requestId"])
        .reply("isRequestComplete")
        .second_ack("CompletedIsAdHocPollRequestReadyMesh");

    OpenMesh(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Open)
        .allocates()
        .keys(&["GFXUpdateTime", "name", "physicsUpdateTime", "vid"])
        .flags(&["isSendImmediately"])
        .reply("OpenedMesh");

    PollMeshGE(NoArgs) -> Table = query(Port::Ge)
        .between(21, 21)
        .sensor(SensorKind::Mesh, SensorVerb::Poll)
        .keys(&["name"])
        .reply("PollMeshGE")
        .second_ack("PolledMeshGECompleted");

    PollMeshVE(NoArgs) -> Table = query(Port::Vehicle)
        .since(21)
        .sensor(SensorKind::Mesh, SensorVerb::Poll)
        .keys(&["name", "sensorId"])
        .reply("PollMeshVE");

    SendAdHocRequestMesh(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .allocates()
        .keys(&["name", "vid"])
        .reply("requestId")
        .second_ack("CompletedSendAdHocRequestMesh");

    SetMeshRequestedUpdateTime(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["GFXUpdateTime", "name", "vid"])
        .reply("CompletedSetMeshRequestedUpdateTime");
}
