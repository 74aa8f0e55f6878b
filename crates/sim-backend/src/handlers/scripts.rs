//! Paths that the AI follows without roads, and their recording.
//!
//! A script gives a time for each point. A line gives no times, and may give speeds.

use backend_api::{Notice, NoticeKind};
use glam::DVec3;
use sim_content::geometry;
use sim_core::vehicle::driver::{DriverMode, LinePoint, ScriptNode, SpeedMode};
use sim_core::{Placement, Pose, Vehicle};
use tcom_protocol::messages::{
    Ack, AiScriptArgs, Data, FileArgs, NamedQuaternion, NoArgs, ScriptStartPose, ScriptsMessage,
    SetAiLineArgs,
};
use tcom_protocol::serde_value::Plain;
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled};
use crate::geometry::{xyz_map, xyzw_list};

/// The maximum length of a path. A longer one is surely a mistake in its units.
const MAX_LENGTH_M: f64 = 1e6;

pub(super) fn handle(context: &mut Context, message: ScriptsMessage) -> Handled {
    use ScriptsMessage::*;
    match message {
        SetAiLine(message) => context.serve(message, set_line),
        SetAiScript(message) => context.serve(message, set_script),
        ExecuteScript(message) => context.serve(message, execute_script),
        GetInitialSpawnPositionOrientation(message) => context.serve(message, get_initial_pose),
        StartPathRecording(message) => context.serve(message, start_recording),
        StopPathRecording(message) => context.serve(message, stop_recording),
    }
}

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
    clings: bool,
) -> Result<CheckedPath, Failure> {
    let points: Vec<DVec3> = requested
        .iter()
        .map(|point| geometry::checked_position(point.position))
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
        clings,
    })
}

/// Checks a script for the port's vehicle.
fn check_script(context: &mut Context, args: &AiScriptArgs) -> Result<CheckedPath, Failure> {
    // If the first node has a speed, the game drives the script as a line (vehicle/ai.lua).
    let is_line = args.script.first().is_some_and(|node| node.speed.is_some());
    if !is_line && args.script.iter().any(|node| node.time.is_none()) {
        return Err(context.bad_field("script", "must give every node a time t"));
    }
    let points = args.script.iter().map(|node| RequestedPoint {
        position: [node.x, node.y, node.z],
        time_s: node.time.filter(|_| !is_line).map(|time| time.0),
        speed_mps: node.speed.filter(|_| is_line).map(|speed| speed.0),
    });
    check_path(context, "script", points.collect(), args.cling)
}

fn set_line(context: &mut Context, args: SetAiLineArgs) -> Result<Ack, Failure> {
    let points = args.line.iter().map(|point| RequestedPoint {
        position: point.pos,
        time_s: None,
        speed_mps: point.speed.map(|speed| speed.0),
    });
    let path = check_path(context, "line", points.collect(), args.cling)?;
    follow_path(context, &path, true, 0.0)
}

fn set_script(context: &mut Context, args: AiScriptArgs) -> Result<Ack, Failure> {
    let path = check_script(context, &args)?;
    follow_path(context, &path, false, 0.0)
}

fn execute_script(context: &mut Context, args: AiScriptArgs) -> Result<Ack, Failure> {
    let path = check_script(context, &args)?;
    follow_path(context, &path, !args.no_reset, args.start_delay_s)
}

/// Makes the port's vehicle follow a path. `teleports_to_start` and `delay_s` apply to scripts.
fn follow_path(
    context: &mut Context,
    path: &CheckedPath,
    teleports_to_start: bool,
    delay_s: f64,
) -> Result<Ack, Failure> {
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
    Ok(Ack)
}

fn get_initial_pose(
    context: &mut Context,
    args: AiScriptArgs,
) -> Result<Data<ScriptStartPose>, Failure> {
    let path = check_script(context, &args)?;
    let id = context.port_vehicle_id()?;

    // The pose depends on the ground, so the teleport is tried in a copy of the world.
    let mut world = context.game.world.clone();
    world.anchor_ground(&path.points[..1], path.clings);
    world.teleport(id, path.start_pose, Placement::OnExistingGround, true);
    let pose = world.vehicle(id).map_or(path.start_pose, Vehicle::pose);

    let [x, y, z, w] = xyzw_list(pose.rotation);
    Ok(Data(ScriptStartPose {
        pos: pose.position.to_array().into(),
        rot: NamedQuaternion { x, y, z, w },
    }))
}

fn start_recording(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    report_shadowed_recording(context)?;
    let vehicle = context.port_vehicle()?;
    // In the game, recording takes the place of the AI's mode (vehicle/ai.lua).
    if vehicle.driver.mode() != DriverMode::Disabled {
        vehicle.set_driver_mode(DriverMode::Disabled);
    }
    vehicle.driver.start_recording();
    Ok(Ack)
}

/// Warns of a release whose scripts define the handlers of a recording twice, so that the client
/// gets a wrong reply (vehicle/extensions/tech/techCore.lua). BeamNG.tech may not have that bug, so
/// the request is served.
fn report_shadowed_recording(context: &mut Context) -> Result<(), Failure> {
    if !context.game.world.release.shadows_ai_recording || context.is_from_lua {
        return Ok(());
    }
    let message = "ai.start_recording() may fail with \"Wrong ACK\" in game 0.39, and \
                   ai.stop_recording() too, since its sample recorder uses the same requests";
    context.raise_notices([Notice::harmless(NoticeKind::Message, message)])
}

/// Writes the last recorded script, which may be empty, and switches the AI off (vehicle/ai.lua).
fn stop_recording(context: &mut Context, args: FileArgs) -> Result<Ack, Failure> {
    report_shadowed_recording(context)?;
    let script = recorded_script(context)?;
    let json = serde_json::to_string(&Plain(&script))
        .map_err(|error| Failure::error(error.to_string()))?;
    context.write_files(&[(args.filename, &json)])?;
    end_recording(context.port_vehicle()?);
    Ok(Ack)
}

/// Returns the script that the port's vehicle has last recorded.
pub(super) fn recorded_script(context: &mut Context) -> Result<Table, Failure> {
    if !context.port_vehicle()?.driver.is_recording {
        let message = "no recording is running, so the script may be short or empty; an AI mode or \
                       a script ends a recording";
        context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
    }

    let vehicle = context.port_vehicle()?;
    let recording = &vehicle.driver.recording;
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
        nodes[0].push("dir", xyz_map(heading));
        nodes[0].push("up", xyz_map(vehicle.pose().up()));
    }

    Ok(table! { "path" => nodes.into_iter().collect::<Value>() })
}

pub(super) fn end_recording(vehicle: &mut Vehicle) {
    vehicle.driver.is_recording = false;
    if vehicle.driver.mode() != DriverMode::Disabled {
        vehicle.set_driver_mode(DriverMode::Disabled);
    }
}
