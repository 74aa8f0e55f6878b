//! The events that exchanges show.

use tcom_protocol::layouts::Channel;
use tcom_protocol::messages::{SensorKind, VehicleState, View};
use tcom_protocol::observer::{RoadEdges, SensorId, WorldEvent, is_read_with_reply, observe};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Request, Table, Value, table};

/// Builds a message from its `type` and its other fields.
macro_rules! message {
    ($kind:literal $(, $key:literal => $value:expr)* $(,)?) => {
        table! { "type" => $kind $(, $key => $value)* }
    };
}

fn error() -> Table {
    table! { "bngError" => "refused" }
}

/// Describes the events of an exchange on the port of the vehicle `ego`.
fn events(request: Option<Table>, reply: Option<Table>) -> String {
    let request = request.map(Request::new);
    let events = observe(request.as_ref(), reply.as_ref(), Some("ego"));
    events.map(describe).collect::<Vec<_>>().join("; ")
}

fn list<T>(items: impl Iterator<Item = T>, describe: impl Fn(T) -> String) -> String {
    items.map(describe).collect::<Vec<_>>().join(", ")
}

/// Shows a value, or a dash for `None`.
fn shown(value: Option<impl std::fmt::Debug>) -> String {
    value.map_or("-".to_owned(), |value| {
        format!("{value:?}").replace('"', "")
    })
}

fn name(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.to_owned(),
        None => shown(value.as_number()),
    }
}

fn describe_state(state: Option<View<VehicleState>>) -> String {
    let Some(state) = state else {
        return "-".to_owned();
    };
    format!(
        "(time {} at {} facing {} moving {} turned {})",
        shown(state.time_s()),
        shown(state.pos()),
        shown(state.dir()),
        shown(state.vel()),
        shown(state.rotation()),
    )
}

fn describe_edges(edges: RoadEdges) -> String {
    list(edges.iter(), |edge| {
        let points = [edge.left, edge.middle, edge.right];
        points.map(|point| shown(point.first::<1>())).join("|")
    })
}

/// Describes an event with everything that a reader can get from it.
fn describe(event: WorldEvent) -> String {
    match event {
        WorldEvent::ControlRequested(inputs) => format!("control {}", name(&inputs["throttle"])),
        WorldEvent::LevelLoaded(path) => {
            let level = shown(path.and_then(|path| path.level()));
            let is_lap = path.is_some_and(|path| path.is_of_scenario("lap"));
            format!("loaded {level}, lap: {is_lap}")
        }
        WorldEvent::VehiclesListed(vehicles) => {
            let models = list(vehicles.models(), |(name, model)| {
                format!("{name}={}", shown(model))
            });
            format!("vehicles {models}; has ego: {}", vehicles.contains("ego"))
        }
        WorldEvent::StatesPolled(states) => list(states.iter(), |(name, state)| {
            format!("{name} {}", describe_state(state))
        }),
        WorldEvent::ReadingsPolled { vehicle, readings } if readings.is_empty() => {
            format!("{}: nothing", shown(vehicle))
        }
        WorldEvent::ReadingsPolled { vehicle, readings } => {
            let states = list(readings.states().map(Some), describe_state);
            let gauges = list(readings.gauges(), |gauges| {
                let inputs = [gauges.throttle(), gauges.brake(), gauges.steering()];
                let engine = [gauges.gear(), gauges.rpm()];
                list(inputs.into_iter().chain(engine), shown)
            });
            let damages = list(readings.damages(), |damage| damage.to_string());
            format!("{}: {states}/{gauges}/{damages}", shown(vehicle))
        }
        WorldEvent::RoadNetworkListed(roads) | WorldEvent::RoadFieldsListed(roads) => {
            let is_network = matches!(event, WorldEvent::RoadNetworkListed(_));
            let roads = list(roads.iter(), |road| {
                let properties = list(road.properties(), |(key, _)| name(key));
                let edges = shown(road.edges().map(describe_edges));
                format!(
                    "{} {} ({properties}) {edges}",
                    name(road.key),
                    shown(road.name())
                )
            });
            format!("{} {roads}", if is_network { "network" } else { "fields" })
        }
        WorldEvent::RoadEdgesListed { road, edges } => {
            format!(
                "edges of {}: {}",
                shown(road.map(name)),
                describe_edges(edges)
            )
        }
        WorldEvent::RoadGraphListed(graph) => {
            let positions = list(graph.positions(), |(node, position)| {
                format!("{}@{}", name(node), shown(position.first::<2>()))
            });
            let widths = list(graph.half_widths_m(), |(node, half_width_m)| {
                format!("{}={half_width_m}", name(node))
            });
            let links = list(graph.links(), |(node, links)| {
                list(links, |link| {
                    let properties = list(link.properties(), |(key, _)| key.to_owned());
                    let (start, lanes) = (shown(link.start_node()), link.lane_counts());
                    format!(
                        "{}-{} from {start} {lanes:?} ({properties})",
                        name(node),
                        name(link.to)
                    )
                })
            });
            format!("graph {positions}; {widths}; {links}")
        }
        WorldEvent::ObjectsFound(objects) => list(objects.iter(), |object| {
            let position = shown(object.position.first::<2>());
            format!(
                "{}@{position} waypoint: {}",
                name(object.name),
                object.is_waypoint
            )
        }),
        WorldEvent::MeshCreated(mesh) => {
            let position = shown(mesh.position.first::<2>());
            format!(
                "{:?} at {position} turned {}",
                mesh.shape,
                shown(mesh.rotation.first::<4>())
            )
        }
        WorldEvent::DrawingsAdded(drawings) => {
            let added = list(drawings.iter(), |drawing| {
                let points = list(drawing.points(), |point| shown(point.first::<1>()));
                let (radius, text) = (shown(drawing.radius_m), shown(drawing.text));
                let red = shown(drawing.colour.first::<1>());
                format!("#{} ({points}) {radius} {red} {text}", drawing.id)
            });
            format!("{:?} {added}", drawings.kind)
        }
        WorldEvent::DrawingsRemoved(drawings) => {
            format!(
                "removed {:?} {}",
                drawings.kind,
                list(drawings.ids(), |id| id.to_string())
            )
        }
        WorldEvent::SensorOpened {
            sensor,
            vehicle,
            image_size,
        } => {
            format!(
                "opened {sensor} on {} {}",
                shown(vehicle),
                shown(image_size)
            )
        }
        WorldEvent::SensorPolled { sensor, data } => {
            let fields =
                data.map(|data| [data.image(Channel::Colour), data.point_cloud()].map(name));
            format!("polled {sensor} {}", shown(fields))
        }
        WorldEvent::SensorClosed(sensor) => format!("closed {sensor}"),
        plain => shown(Some(plain)),
    }
}

#[test]
fn a_request_shows_what_it_asks_for_even_if_it_is_refused() {
    let cases = [
        (message!("Pause"), "PauseRequested"),
        (message!("Resume"), "ResumeRequested"),
        (
            message!("Step", "count" => 3, "ack" => true),
            "StepRequested { frames: 3.0 }",
        ),
        (
            message!("Step", "count" => 3),
            "StepRequested { frames: 3.0 }",
        ),
        (
            message!("Step", "count" => f64::INFINITY),
            "StepRequested { frames: 0.0 }",
        ),
        (
            message!("FPSLimit", "fps" => 30),
            "FrameLimitRequested { frames_per_s: Some(30.0) }",
        ),
        (
            message!("FPSLimit", "fps" => 0),
            "FrameLimitRequested { frames_per_s: None }",
        ),
        (
            message!("RemoveFPSLimit"),
            "FrameLimitRequested { frames_per_s: None }",
        ),
        (
            message!("SetPhysicsDeterministic", "speedFactor" => 2),
            "SpeedFactorRequested(Some(2.0))",
        ),
        (
            message!("SetPhysicsDeterministic", "speedFactor" => -1),
            "SpeedFactorRequested(None)",
        ),
        (
            message!("SetPhysicsNonDeterministic"),
            "SpeedFactorRequested(None)",
        ),
        (message!("LoadScenario"), "LoadRequested"),
        (message!("StartScenario"), "StartRequested"),
        (message!("Quit"), "QuitRequested"),
        (message!("SwitchVehicle"), ""),
        (message!("SpawnVehicle", "replace_vid" => "a"), ""),
        (message!("Control", "throttle" => 0.5), "control 0.5"),
        (
            message!("PollLidar", "name" => "roof"),
            "polled Lidar/roof -",
        ),
        (message!("PollRadar", "name" => "nose"), ""),
        (message!("NoSuchRequest"), ""),
        (table! {}, ""),
    ];
    for (request, expected) in cases {
        assert_eq!(events(Some(request.clone()), None), expected);
        assert_eq!(events(Some(request), Some(error())), expected);
    }
}

#[test]
fn a_reply_is_understood_without_its_request() {
    let state = table! {
        "time" => 7, "pos" => [1, 2, 3], "dir" => [0, 1, 0], "vel" => [4, 0, 0],
        "rotation" => [0, 0, 0, 1],
    };
    let gauges = table! {
        "throttle" => 1, "brake" => 0, "steering_input" => -1, "gearIndex" => 2, "rpm" => 900,
    };
    let readings = table! {
        "any" => table! { "state" => table! { "time" => 7 } },
        "other" => table! { "values" => gauges },
        "third" => table! { "damage" => 5 },
    };
    let edge = table! { "left" => [1, 0, 0], "middle" => [2, 0, 0], "right" => [3, 0, 0] };
    let road = table! {
        "name" => "main", "class" => "DecalRoad", "drivability" => 1, "edges" => [edge.clone()],
    };
    let link = table! { "inNode" => "b", "lanes" => "-++", "oneWay" => false, "len" => 9 };
    let graph = table! {
        "coords" => table! { "a" => [1, 2, 3] },
        "widths" => table! { "a" => 2.5, "b" => "wide" },
        "graph" => table! { "a" => table! { "b" => link } },
    };
    let waypoint = table! { "type" => "BeamNGWaypoint", "name" => "wp", "position" => [1, 2, 3] };

    let cases = [
        (message!("Paused"), "Paused"),
        (message!("Resumed"), "Resumed"),
        (message!("MapLoaded"), "loaded -, lap: false"),
        (message!("ScenarioStopped"), "LevelEnded"),
        (message!("Quit"), "GameEnded"),
        (
            message!("getPlayerVehicleID", "vid" => "a"),
            "PlayerNamed(Some(a))",
        ),
        (
            message!("GetCurrentVehicles", "result" => table! { "ego" => table! { "model" => "etk800" } }),
            "vehicles ego=etk800; has ego: true",
        ),
        (
            message!("ScenarioUpdate", "vehicles" => table! { "a" => state }),
            "a (time 7.0 at [1.0, 2.0, 3.0] facing [0.0, 1.0, 0.0] moving [4.0, 0.0, 0.0] \
             turned [0.0, 0.0, 0.0, 1.0])",
        ),
        (
            message!("SensorData", "data" => readings),
            "ego: (time 7.0 at - facing - moving - turned -)/1.0, 0.0, -1.0, 2.0, 900.0/5",
        ),
        (
            message!("RoadNetwork", "data" => table! { 12 => road }),
            "network 12.0 main (drivability) [1.0]|[2.0]|[3.0]",
        ),
        (
            message!("DecalRoadData", "data" => table! { "lane" => table! { "oneWay" => true } }),
            "fields lane - (oneWay) -",
        ),
        (
            message!("DecalRoadEdges", "edges" => [edge]),
            "edges of -: [1.0]|[2.0]|[3.0]",
        ),
        (
            message!("GetRoadGraph", "data" => graph),
            "graph a@[1.0, 2.0]; a=2.5; a-b from b [2, 1] (oneWay)",
        ),
        (
            message!("ClassObjects", "objects" => [waypoint, table! { "name" => 5 }]),
            "wp@[1.0, 2.0] waypoint: true, 5.0@- waypoint: false",
        ),
        (
            message!("PollCamera", "name" => "eye", "data" => table! { "colour" => "rgb" }),
            "polled Camera/eye [rgb, -]",
        ),
        (
            message!("PollCamera", "data" => table! { "colour" => "rgb" }),
            "",
        ),
        (message!("Stepped"), ""),
        (error(), ""),
    ];
    for (reply, expected) in cases {
        assert_eq!(events(None, Some(reply)), expected);
    }
}

#[test]
fn missing_and_malformed_fields_read_as_absent() {
    let no_entries = Value::List(Vec::new());
    let bad_state = table! { "time" => "noon", "pos" => [1, 2], "vel" => [0, 0, 1] };
    let cases = [
        (
            message!("getPlayerVehicleID", "vid" => 7),
            "PlayerNamed(None)",
        ),
        (
            message!("GetCurrentVehicles", "result" => no_entries),
            "vehicles ; has ego: false",
        ),
        (
            message!("GetCurrentVehicles", "result" => table! { "ego" => true, 5 => true }),
            "vehicles ego=-; has ego: true",
        ),
        (
            message!("ScenarioUpdate", "vehicles" => table! { "a" => bad_state, "b" => 1 }),
            "a (time - at - facing - moving [0.0, 0.0, 1.0] turned -), b -",
        ),
        (
            message!("SensorData", "data" => table! { "any" => 1 }),
            "ego: //",
        ),
        (message!("SensorData"), "ego: nothing"),
        (message!("RoadNetwork"), "network "),
        (
            message!("DecalRoadEdges", "edges" => [1]),
            "edges of -: -|-|-",
        ),
        (message!("GetRoadGraph"), "graph ; ; "),
    ];
    for (reply, expected) in cases {
        assert_eq!(events(None, Some(reply)), expected);
    }
}

#[test]
fn some_events_need_a_request_and_its_success() {
    let line = [[1, 0, 0], [2, 0, 0]];
    let red = [1, 0, 0, 1];
    let cases = [
        (
            message!("CreateScenario", "level" => "utah", "name" => "lap", "prefab" => "text"),
            message!("CreateScenario"),
            "ScenarioCreated { level: Some(utah), name: Some(lap), prefab: Some(text) }",
        ),
        (
            message!("SwitchVehicle", "vid" => "a"),
            message!("VehicleSwitched"),
            "PlayerSwitched(a)",
        ),
        (
            message!("DespawnVehicle", "vid" => "a"),
            message!("VehicleDespawned"),
            "VehicleRemoved(a)",
        ),
        (
            message!("SpawnVehicle", "replace" => true, "replace_vid" => "a"),
            message!("VehicleSpawned", "success" => true),
            "VehicleRemoved(a)",
        ),
        (
            message!("GetDecalRoadEdges", "road" => "main"),
            message!("DecalRoadEdges"),
            "edges of main: ",
        ),
        (
            message!("CreateCube", "size" => [1, 2, 3], "pos" => [5, 6, 7], "rot" => [0, 0, 0, 1]),
            message!("CreatedCube"),
            "Rectangle { size_m: [2.0, 1.0] } at [5.0, 6.0] turned [0.0, 0.0, 0.0, 1.0]",
        ),
        (
            message!("CreateBump", "width" => 1, "length" => 2),
            message!("CreatedBump"),
            "Rectangle { size_m: [1.0, 2.0] } at - turned -",
        ),
        (
            message!("CreateRing", "thickness" => 1, "radius" => 2),
            message!("CreatedRing"),
            "Rectangle { size_m: [1.0, 8.0] } at - turned -",
        ),
        (
            message!("CreateCone", "radius" => 2),
            message!("CreatedCone"),
            "Circle { radius_m: 1.0 } at - turned -",
        ),
        (
            message!("AddDebugSpheres", "coordinates" => line, "radii" => [3, 4], "colors" => [red, red]),
            message!("DebugSphereAdded", "sphereIDs" => [7, 8, 9]),
            "Spheres #7 ([1.0]) 3.0 [1.0] -, #8 ([2.0]) 4.0 [1.0] -",
        ),
        (
            message!("AddDebugPolyline", "coordinates" => line, "color" => red),
            message!("DebugPolylineAdded", "lineID" => 1),
            "Polylines #1 ([1.0], [2.0]) - [1.0] -",
        ),
        (
            message!("AddDebugCylinder", "circlePositions" => line, "radius" => 2),
            message!("DebugCylinderAdded", "cylinderID" => 2),
            "Cylinders #2 ([1.0], [2.0]) 2.0 - -",
        ),
        (
            message!("AddDebugTriangle", "vertices" => line),
            message!("DebugTriangleAdded", "triangleID" => 3),
            "Triangles #3 ([1.0], [2.0]) - - -",
        ),
        (
            message!("AddDebugRectangle", "vertices" => line),
            message!("DebugRectangleAdded", "rectangleID" => 4),
            "Rectangles #4 ([1.0], [2.0]) - - -",
        ),
        (
            message!("AddDebugText", "origin" => [1, 2, 3], "content" => "hi"),
            message!("DebugTextAdded", "textID" => 5),
            "Text #5 ([1.0]) - - hi",
        ),
        (
            message!("AddDebugSquarePrism", "endPoints" => line),
            message!("DebugSquarePrismAdded", "prismID" => 6),
            "SquarePrisms #6 ([1.0], [2.0]) - - -",
        ),
        (
            message!("RemoveDebugObjects", "objType" => "squarePrisms", "objIDs" => [6, 7]),
            message!("DebugObjectsRemoved"),
            "removed SquarePrisms 6, 7",
        ),
        (
            message!("OpenCamera", "name" => "eye", "vid" => "a", "size" => [64, 48]),
            message!("OpenedCamera"),
            "opened Camera/eye on a [64, 48]",
        ),
        (
            message!("OpenLidar", "name" => "roof", "vid" => 0),
            message!("OpenedLidar"),
            "opened Lidar/roof on - -",
        ),
        (
            message!("CloseLidar", "name" => "roof"),
            message!("ClosedLidar"),
            "closed Lidar/roof",
        ),
    ];
    for (request, reply, expected) in cases {
        assert!(
            is_read_with_reply(&Request::new(request.clone())),
            "{expected}"
        );
        assert_eq!(events(Some(request.clone()), Some(reply)), expected);
        assert_eq!(events(Some(request), Some(error())), "");
    }
}

#[test]
fn a_replacement_that_fails_without_an_error_removes_no_vehicle() {
    let request = message!("SpawnVehicle", "replace" => true, "replace_vid" => "a");
    let reply = message!("VehicleSpawned", "success" => false);
    assert_eq!(events(Some(request), Some(reply)), "");
}

#[test]
fn a_whole_exchange_shows_each_thing_once() {
    let load = |path: &'static str| message!("LoadScenario", "path" => path);
    let cases = [
        (
            message!("Pause"),
            message!("Paused"),
            "PauseRequested; Paused",
        ),
        (
            load("/levels/italy/scenarios/lap/lap.json"),
            message!("MapLoaded"),
            "LoadRequested; loaded italy, lap: true",
        ),
        (
            load("/mine/overlap.json"),
            message!("MapLoaded"),
            "LoadRequested; loaded -, lap: false",
        ),
        (
            message!("PollLidar", "name" => "roof"),
            message!("PollLidar", "name" => "roof", "data" => table! { "pointCloud" => "xyz" }),
            "polled Lidar/roof [-, xyz]",
        ),
    ];
    for (request, reply, expected) in cases {
        assert_eq!(events(Some(request), Some(reply)), expected);
    }
}

#[test]
fn frequent_requests_need_not_be_kept_for_their_replies() {
    let cases = [
        message!("Step", "count" => 1),
        message!("Control"),
        message!("SensorRequest"),
        message!("PollGPSGE", "name" => "gps"),
    ];
    for request in cases.map(Request::new) {
        assert!(!is_read_with_reply(&request), "{request:?}");
    }
}

#[test]
fn a_sensor_has_the_name_that_recordings_give_it() {
    let poll = Request::new(message!("PollCamera", "name" => "left/eye"));
    let recorded_name = sensor_of(&poll).unwrap();
    let sensor = SensorId::parse(&recorded_name).unwrap();
    assert_eq!((sensor.kind, sensor.name), (SensorKind::Camera, "left/eye"));
    assert_eq!(sensor.to_string(), recorded_name);
    assert_eq!(SensorId::parse("Radar/nose"), None);
}
