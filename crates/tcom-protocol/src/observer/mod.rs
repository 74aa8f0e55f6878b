//! Turns traffic into typed events, for code that rebuilds a world from messages alone.
//!
//! [`observe`] takes one exchange, and yields the [`WorldEvent`]s that it shows. A reader matches
//! on the events that it cares about, and needs to know no message and no key:
//!
//! ```
//! use tcom_protocol::observer::{WorldEvent, observe};
//! use tcom_protocol::table;
//!
//! let reply = table! { "type" => "getPlayerVehicleID", "vid" => "ego" };
//! let event = observe(None, Some(&reply), None).next();
//! assert!(matches!(event, Some(WorldEvent::PlayerNamed(Some("ego")))));
//! ```
//!
//! The observer keeps no state and allocates nothing. An event borrows from the messages, and reads
//! a list or a map only when the reader walks through it.
//!
//! The messages may come from any release of the game or of the client, so nothing is refused. A
//! field that is missing or of another type reads as `None`, or as empty. Replies are read through
//! their declared types, except where those would skip a malformed item. Requests are read key by
//! key, because their declared types refuse a whole request for one bad field.
//!
//! To observe one more thing, add a variant to [`WorldEvent`], and an arm to one of the functions
//! in this file.

mod drawings;
mod event;
mod lenient;
mod level;
mod roads;
mod sensors;
mod vehicles;

pub use drawings::{AddedDrawing, AddedDrawings, RemovedDrawings};
pub use event::WorldEvent;
pub use lenient::Vector;
pub use level::{FoundObject, FoundObjects, Mesh, MeshShape, ScenarioPath};
pub use roads::{Road, RoadEdge, RoadEdges, RoadGraph, RoadLink, Roads};
pub use sensors::{PolledData, SensorId};
pub use vehicles::{Gauges, Readings, VehicleList, VehicleStates};

use crate::messages::{
    Control, CreateScenario, DrawingKind, FPSLimit, FindObjectsClass, GetCurrentVehicles,
    GetDecalRoadData, GetDecalRoadEdges, GetPlayerVehicleID, GetRoadGraph, GetRoadNetwork,
    LoadScenario, MessageType, Pause, Quit, RemoveDebugObjects, RemoveFPSLimit, Resume,
    SensorRequest, SensorVerb, SetPhysicsDeterministic, SetPhysicsNonDeterministic, StartScenario,
    StepWithAck, StepWithoutAck, StopScenario, SwitchVehicle, UpdateScenario, read_reply,
};
use crate::sensors::image_size;
use crate::{Request, Table, error_text, ports};

/// Returns the events that an exchange shows: first that of its request, then that of its reply.
///
/// Either message may be missing, since a capture can hold only requests or only replies. `vehicle`
/// owns the port that carried the exchange, and is `None` for the game engine's port.
pub fn observe<'a>(
    request: Option<&'a Request>,
    reply: Option<&'a Table>,
    vehicle: Option<&'a str>,
) -> impl Iterator<Item = WorldEvent<'a>> {
    let request_event = request.and_then(|request| {
        event_of_request(request, reply).or_else(|| event_of_success(request, reply))
    });
    let reply_event = reply.and_then(|reply| event_of_reply(request, reply, vehicle));
    request_event.into_iter().chain(reply_event)
}

/// Whether some event takes fields from `request` and also depends on its reply. A reader of live
/// traffic has to keep such a request until the reply comes, and can drop any other.
pub fn is_read_with_reply(request: &Request) -> bool {
    match request.message_type() {
        None => false,
        Some(
            LoadScenario::TYPE
            | CreateScenario::TYPE
            | GetDecalRoadEdges::TYPE
            | RemoveDebugObjects::TYPE
            | SwitchVehicle::TYPE,
        ) => true,
        Some(message) => {
            SensorId::read(message, request.table()).is_some()
                || DrawingKind::added_by(message).is_some()
                || Mesh::read(request).is_some()
                || ports::removed_vehicle(request).is_some()
        }
    }
}

/// Returns the vehicle that a request is about: the one that owns its port, or else the one that it
/// names.
pub fn vehicle_of<'a>(port_vehicle: Option<&'a str>, request: &'a Table) -> Option<&'a str> {
    port_vehicle.or(request["vid"].as_text())
}

/// Returns the event that a request shows, whether or not the game refuses it.
fn event_of_request<'a>(request: &'a Request, reply: Option<&'a Table>) -> Option<WorldEvent<'a>> {
    let positive_number = |key| {
        let number = request[key].as_number();
        number.filter(|number| number.is_finite() && *number > 0.0)
    };
    Some(match request.message_type()? {
        Pause::TYPE => WorldEvent::PauseRequested,
        Resume::TYPE => WorldEvent::ResumeRequested,
        StepWithAck::TYPE | StepWithoutAck::TYPE => WorldEvent::StepRequested {
            frames: positive_number("count").unwrap_or_default(),
        },
        FPSLimit::TYPE | RemoveFPSLimit::TYPE => WorldEvent::FrameLimitRequested {
            frames_per_s: positive_number("fps"),
        },
        SetPhysicsDeterministic::TYPE | SetPhysicsNonDeterministic::TYPE => {
            WorldEvent::SpeedFactorRequested(positive_number("speedFactor"))
        }
        LoadScenario::TYPE => WorldEvent::LoadRequested,
        StartScenario::TYPE => WorldEvent::StartRequested,
        Quit::TYPE => WorldEvent::QuitRequested,
        Control::TYPE => WorldEvent::ControlRequested(request.table()),
        message => event_of_poll(message, request.table(), reply)?,
    })
}

/// Returns the event that a request shows unless its reply is an error.
fn event_of_success<'a>(request: &'a Request, reply: Option<&'a Table>) -> Option<WorldEvent<'a>> {
    if reply.and_then(error_text).is_some() {
        return None;
    }
    let message = request.message_type()?;

    if let Some((sensor, verb)) = SensorId::read(message, request.table()) {
        return match verb {
            SensorVerb::Open => Some(WorldEvent::SensorOpened {
                sensor,
                vehicle: request["vid"].as_text(),
                image_size: image_size(request.table()),
            }),
            SensorVerb::Close => Some(WorldEvent::SensorClosed(sensor)),
            SensorVerb::Poll | SensorVerb::ReadPicture => None,
        };
    }
    if let Some(kind) = DrawingKind::added_by(message) {
        let drawings = AddedDrawings::new(kind, request, reply?);
        return Some(WorldEvent::DrawingsAdded(drawings));
    }
    if let Some(name) = ports::removed_vehicle(request) {
        // A spawn can also fail without an error.
        let has_failed = reply.is_some_and(|reply| reply["success"].as_bool() == Some(false));
        return (!has_failed).then_some(WorldEvent::VehicleRemoved(name));
    }
    match message {
        SwitchVehicle::TYPE => request["vid"].as_text().map(WorldEvent::PlayerSwitched),
        CreateScenario::TYPE => Some(WorldEvent::ScenarioCreated {
            level: request["level"].as_text(),
            name: request["name"].as_text(),
            prefab: request["prefab"].as_text(),
        }),
        RemoveDebugObjects::TYPE => RemovedDrawings::read(request).map(WorldEvent::DrawingsRemoved),
        _ => {
            // A mesh counts only once the game has acknowledged it.
            let mesh = Mesh::read(request)?;
            let is_acknowledged = reply?["type"].as_text().is_some();
            is_acknowledged.then_some(WorldEvent::MeshCreated(mesh))
        }
    }
}

/// Returns the event that a reply shows. The request, if it is known, adds details.
fn event_of_reply<'a>(
    request: Option<&'a Request>,
    reply: &'a Table,
    vehicle: Option<&'a str>,
) -> Option<WorldEvent<'a>> {
    let request_field = |key| request?.table().get(key);
    Some(match MessageType::of_reply(reply)? {
        Pause::TYPE => WorldEvent::Paused,
        Resume::TYPE => WorldEvent::Resumed,
        LoadScenario::TYPE => {
            let path = request_field("path").and_then(|path| path.as_text());
            WorldEvent::LevelLoaded(path.map(ScenarioPath))
        }
        StopScenario::TYPE => WorldEvent::LevelEnded,
        Quit::TYPE => WorldEvent::GameEnded,

        GetCurrentVehicles::TYPE => WorldEvent::VehiclesListed(VehicleList::read(reply)?),
        GetPlayerVehicleID::TYPE => {
            WorldEvent::PlayerNamed(read_reply::<GetPlayerVehicleID>(reply)?.vid())
        }
        UpdateScenario::TYPE => WorldEvent::StatesPolled(VehicleStates::read(reply)?),
        SensorRequest::TYPE => WorldEvent::ReadingsPolled {
            vehicle,
            readings: Readings::read(reply)?,
        },

        GetRoadNetwork::TYPE => {
            WorldEvent::RoadNetworkListed(Roads::new(read_reply::<GetRoadNetwork>(reply)?))
        }
        GetDecalRoadData::TYPE => {
            WorldEvent::RoadFieldsListed(Roads::new(read_reply::<GetDecalRoadData>(reply)?))
        }
        GetDecalRoadEdges::TYPE => WorldEvent::RoadEdgesListed {
            road: request_field("road"),
            edges: RoadEdges::read(reply),
        },
        GetRoadGraph::TYPE => WorldEvent::RoadGraphListed(RoadGraph::read(reply)?),
        FindObjectsClass::TYPE => WorldEvent::ObjectsFound(FoundObjects::read(reply)?),

        // Without the request, a poll is known only if its reply names the sensor.
        message if request.is_none() => event_of_poll(message, reply, Some(reply))?,
        _ => return None,
    })
}

/// Returns the event for `message` if it polls the camera or the lidar that `fields` name.
fn event_of_poll<'a>(
    message: MessageType,
    fields: &'a Table,
    reply: Option<&'a Table>,
) -> Option<WorldEvent<'a>> {
    let (sensor, SensorVerb::Poll) = SensorId::read(message, fields)? else {
        return None;
    };
    Some(WorldEvent::SensorPolled {
        sensor,
        data: reply.and_then(PolledData::read),
    })
}
