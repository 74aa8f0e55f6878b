//! Paths that the AI follows without roads, and their recording.
//!
//! A script gives a time for each point. A line gives no times, and may give speeds.

use glam::DVec3;
use sim_core::driver::{DriverMode, LinePoint, ScriptNode, SpeedMode};
use sim_core::{Placement, Pose, Vehicle};
use tcom_protocol::messages::ScriptsMessage;
use tcom_protocol::requests::{Filename, SetAiLine, SetAiScript};
use tcom_protocol::serde_value::Plain;
use tcom_protocol::{Failure, Request, Table, Value, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::geometry;
use crate::geometry::named_vector;

/// The maximum length of a path. A longer one is surely a mistake in its units.
const MAX_LENGTH_M: f64 = 1e6;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SetAiLine", set_line),
    ("SetAiScript", |context| {
        let (path, _) = parse_script(context)?;
        follow_path(context, &path, false, 0.0)
    }),
    ("ExecuteScript", |context| {
        let (path, request) = parse_script(context)?;
        let delay_s = request.start_delay.map_or(0.0, |delay| delay.0);
        follow_path(context, &path, !request.no_reset, delay_s)
    }),
    ("GetInitialSpawnPositionOrientation", get_initial_pose),
    ("StartRecording", |context| {
        let vehicle = context.port_vehicle()?;
        // In the game, recording takes the place of the AI's mode (vehicle/ai.lua).
        if vehicle.driver.mode() != DriverMode::Disabled {
            vehicle.set_driver_mode(DriverMode::Disabled);
        }
        vehicle.driver.start_recording();
        Ok(table! {})
    }),
    ("StopRecording?filename", stop_recording),
];

/// A point of a script or a line, as the client has sent it.
struct RequestedPoint {
    position: [f64; 3],
    time_s: Option<f64>,
    speed_mps: Option<f64>,
}

/// A script or a line that has passed the checks.
struct CheckedPath {
    points: Vec<DVec3>,
    /// The time of each point of a script. The list is empty for a line.
    times_s: Vec<f64>,
    speeds_mps: Vec<Option<f64>>,
    /// The vehicle's pose with its front on the first point, facing the next one.
    start_pose: Pose,
    /// Whether the points take their heights from the ground.
    clings: bool,
}

/// Checks the points of a path for the port's vehicle. Errors name `field`.
fn check_path(
    context: &mut Context,
    field: &str,
    requested: Vec<RequestedPoint>,
) -> Result<CheckedPath, Failure> {
    let points: Vec<DVec3> = requested
        .iter()
        .map(|point| geometry::position(point.position))
        .collect::<Result<_, _>>()
        .map_err(|rule| context.bad_field(field, &format!("has a point that {rule}")))?;
    let heading = points
        .iter()
        .find_map(|point| (*point - points[0]).truncate().try_normalize())
        .ok_or_else(|| context.bad_field(field, "must hold two different points"))?;

    let length_m: f64 = points
        .windows(2)
        .map(|pair| pair[0].distance(pair[1]))
        .sum();
    if length_m > MAX_LENGTH_M {
        let rule = format!("must be at most {} km long", MAX_LENGTH_M / 1000.0);
        return Err(context.bad_field(field, &rule));
    }
    let has_ordered_times = requested.is_sorted_by(|point, next| {
        point.time_s <= next.time_s && point.time_s.is_some() == next.time_s.is_some()
    });
    if !has_ordered_times {
        return Err(context.bad_field(field, "must have times that never fall"));
    }

    let start_pose = context
        .port_vehicle()?
        .pose_with_front_at(points[0], heading);
    Ok(CheckedPath {
        points,
        times_s: requested.iter().filter_map(|point| point.time_s).collect(),
        speeds_mps: requested.iter().map(|point| point.speed_mps).collect(),
        start_pose,
        clings: context.call.request["cling"].is_truthy(),
    })
}

/// Parses a request that has a `script` field. Returns the checked path, and the request.
fn parse_script(context: &mut Context) -> Result<(CheckedPath, SetAiScript), Failure> {
    // The game also accepts a recorded script, which has its nodes under `path` (vehicle/ai.lua).
    let mut fields = context.call.request.table().clone();
    if let Some(recording) = fields["script"].as_table()
        && let Some(nodes) = recording.get("path").cloned()
    {
        fields.set("script", nodes);
    }
    let request: SetAiScript = Request::new(fields).parse()?;

    // If the first node has a speed, the game drives the script as a line (vehicle/ai.lua).
    let is_line = request.script.first().is_some_and(|node| node.v.is_some());
    if !is_line && request.script.iter().any(|node| node.t.is_none()) {
        return Err(context.bad_field("script", "must give every node a time t"));
    }
    let points = request.script.iter().map(|node| RequestedPoint {
        position: [node.x, node.y, node.z],
        time_s: if is_line { None } else { node.t.map(|t| t.0) },
        speed_mps: if is_line { node.v.map(|v| v.0) } else { None },
    });
    let path = check_path(context, "script", points.collect())?;
    Ok((path, request))
}

fn set_line(context: &mut Context) -> HandlerResult {
    let SetAiLine { line } = context.parse()?;
    let points = line.iter().map(|point| RequestedPoint {
        position: point.pos,
        time_s: None,
        speed_mps: point.speed.map(|speed| speed.0),
    });
    let path = check_path(context, "line", points.collect())?;
    follow_path(context, &path, true, 0.0)
}

/// Makes the port's vehicle follow a path. `teleports_to_start` and `delay_s` apply to scripts.
fn follow_path(
    context: &mut Context,
    path: &CheckedPath,
    teleports_to_start: bool,
    delay_s: f64,
) -> HandlerResult {
    let id = context.port_vehicle_id()?;
    let world = &mut context.game.world;
    world.anchor_ground(&path.points, path.clings);
    // The game puts the car on the first point of any line (vehicle/ai.lua).
    let is_line = path.times_s.is_empty();
    if teleports_to_start || is_line {
        world.teleport(id, path.start_pose, Placement::OnExistingGround, true);
    }

    if is_line {
        let ground = world.scene().ground();
        let line_point = |(&point, &speed_mps): (&DVec3, &Option<f64>)| {
            let mut position = point;
            if path.clings {
                position.z = ground.height_m(point.truncate());
            }
            LinePoint {
                position,
                speed_mps,
            }
        };
        let points = path.points.iter().zip(&path.speeds_mps);
        let points = points.map(line_point).collect();
        let vehicle = context.port_vehicle()?;
        vehicle.driver.settings.speed_mode = SpeedMode::Off;
        vehicle.follow_line(points);
    } else {
        let timed_points = path.points.iter().zip(&path.times_s);
        let nodes = timed_points.map(|(point, &time_s)| ScriptNode {
            position: point.truncate(),
            time_s,
        });
        context
            .port_vehicle()?
            .follow_script(nodes.collect(), delay_s);
    }
    Ok(table! {})
}

/// Replies with the pose in which the port's vehicle would start a script.
fn get_initial_pose(context: &mut Context) -> HandlerResult {
    let (path, _) = parse_script(context)?;
    let id = context.port_vehicle_id()?;

    // The pose depends on the ground, so the teleport is tried in a copy of the world.
    let mut world = context.game.world.clone();
    world.anchor_ground(&path.points[..1], path.clings);
    world.teleport(id, path.start_pose, Placement::OnExistingGround, true);
    let pose = world.vehicle(id).map_or(path.start_pose, Vehicle::pose);

    // The game's quaternions are the inverse of the textbook ones. In this reply it names their
    // components (vehicle/extensions/tech/techCore.lua).
    let [x, y, z, w] = pose.rotation.conjugate().to_array();
    let data = table! {
        "pos" => named_vector(pose.position),
        "rot" => table! { "x" => x, "y" => y, "z" => z, "w" => w },
    };
    Ok(table! { "data" => data })
}

/// Writes the recorded path into the user folder as a script, and ends the recording.
fn stop_recording(context: &mut Context) -> HandlerResult {
    let Filename { filename } = context.parse()?;
    let vehicle = context.port_vehicle()?;
    let Some(recording) = &vehicle.driver.recording else {
        return Err(Failure::error("No script is being recorded."));
    };

    let mut nodes: Vec<Table> = recording
        .iter()
        .map(|(point, time_s)| {
            table! { "x" => point.x, "y" => point.y, "z" => point.z, "t" => *time_s }
        })
        .collect();
    // The game's first node also has the vehicle's orientation (vehicle/scriptai.lua).
    if let Some((first_point, _)) = recording.first() {
        let heading = recording
            .iter()
            .find_map(|(point, _)| (*point - *first_point).try_normalize())
            .unwrap_or(vehicle.pose().forward());
        nodes[0].push("dir", named_vector(heading));
        nodes[0].push("up", named_vector(vehicle.pose().up()));
    }

    let script = table! { "path" => nodes.into_iter().collect::<Value>() };
    let json = serde_json::to_string(&Plain(&script))
        .map_err(|error| Failure::error(error.to_string()))?;
    context.write_files(&[(filename, &json)])?;
    context.port_vehicle()?.driver.recording = None;
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: ScriptsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
