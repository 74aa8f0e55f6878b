//! The AI off the roads: lines, scripts, and their recording.

use glam::DVec3;
use sim_core::driver::{LinePoint, Mode, ScriptNode, SpeedMode};
use sim_core::{Placement, Pose};
use tcom_protocol::requests::{Filename, SetAiLine, SetAiScript};
use tcom_protocol::serde_value::Plain;
use tcom_protocol::{Failure, Request, Table, Value, table};

use super::{Context, Handler, Results};
use crate::geometry;

/// A longer course is surely a mistake in its units.
const MAX_LENGTH_M: f64 = 1e6;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SetAiLine", line),
    ("SetAiScript", |context| {
        let (course, _) = script(context)?;
        follow(context, &course, false, 0.0)
    }),
    ("ExecuteScript", |context| {
        let (
            course,
            SetAiScript {
                start_delay,
                no_reset,
                ..
            },
        ) = script(context)?;
        follow(
            context,
            &course,
            !no_reset,
            start_delay.map_or(0.0, |delay| delay.0),
        )
    }),
    ("GetInitialSpawnPositionOrientation", initial_pose),
    ("StartRecording", |context| {
        let (_, vehicle) = context.own_vehicle()?;
        if vehicle.driver.mode() != Mode::Disabled {
            vehicle.set_driver_mode(Mode::Disabled);
        }
        vehicle.driver.start_recording();
        Ok(table! {})
    }),
    ("StopRecording?filename", stop_recording),
];

struct Course {
    /// The time of each point, or none at all for a line.
    times_s: Vec<f64>,
    speeds_mps: Vec<Option<f64>>,
    /// With the front on the first point, facing the next.
    start: Pose,
    points: Vec<DVec3>,
    clings: bool,
}

/// Each point comes with its time and its speed.
fn course(
    context: &mut Context,
    field: &str,
    given: Vec<([f64; 3], Option<f64>, Option<f64>)>,
) -> Result<Course, Failure> {
    let points = given
        .iter()
        .map(|(xyz, ..)| geometry::position(*xyz))
        .collect::<Result<Vec<_>, _>>();
    let points =
        points.map_err(|rule| context.bad_field(field, &format!("has a point that {rule}")))?;
    let heading = points
        .iter()
        .find_map(|next| (*next - points[0]).truncate().try_normalize());
    let heading =
        heading.ok_or_else(|| context.bad_field(field, "must hold two different points"))?;
    if points
        .windows(2)
        .map(|pair| pair[0].distance(pair[1]))
        .sum::<f64>()
        > MAX_LENGTH_M
    {
        return Err(context.bad_field(
            field,
            &format!("must be at most {} km long", MAX_LENGTH_M / 1000.0),
        ));
    }
    if !given.is_sorted_by(|(_, one_s, _), (_, next_s, _)| {
        one_s <= next_s && one_s.is_some() == next_s.is_some()
    }) {
        return Err(context.bad_field(field, "must have times that never fall"));
    }
    Ok(Course {
        times_s: given.iter().filter_map(|(_, time_s, _)| *time_s).collect(),
        speeds_mps: given.iter().map(|(.., speed_mps)| *speed_mps).collect(),
        start: context
            .own_vehicle()?
            .1
            .pose_with_front_at(points[0], heading),
        points,
        clings: context.call.request.0["cling"].is_truthy(),
    })
}

fn script(context: &mut Context) -> Result<(Course, SetAiScript), Failure> {
    // A recorded script has its nodes under `path`.
    let mut fields = context.call.request.0.clone();
    if let Some(nodes) = fields["script"]
        .as_table()
        .and_then(|recorded| recorded.get("path"))
        .cloned()
    {
        fields.set("script", nodes);
    }
    let request: SetAiScript = Request(fields).parse()?;
    let has_speeds = request
        .script
        .first()
        .is_some_and(|first| first.v.is_some());
    if !has_speeds && request.script.iter().any(|node| node.t.is_none()) {
        return Err(context.bad_field("script", "must give every node a time t"));
    }
    let nodes = request.script.iter().map(|node| {
        (
            [node.x, node.y, node.z],
            node.t.filter(|_| !has_speeds).map(|time| time.0),
            node.v.filter(|_| has_speeds).map(|speed| speed.0),
        )
    });
    Ok((course(context, "script", nodes.collect())?, request))
}

fn line(context: &mut Context) -> Results {
    let SetAiLine { line } = context.parse()?;
    let course = course(
        context,
        "line",
        line.iter()
            .map(|point| (point.pos, None, point.speed.map(|speed| speed.0)))
            .collect(),
    )?;
    follow(context, &course, true, 0.0)
}

fn follow(context: &mut Context, course: &Course, starts_there: bool, delay_s: f64) -> Results {
    let (id, _) = context.own_vehicle()?;
    context
        .game
        .world
        .anchor_ground(&course.points, course.clings);
    // The game puts the car on the first point of any line, and a script with speeds is a line.
    let is_line = course.times_s.is_empty();
    if starts_there || is_line {
        context
            .game
            .world
            .teleport(id, course.start, Placement::OnLevelAsItIs, true);
    }
    if is_line {
        let land = context.game.world.land();
        let height_m = |point: &DVec3| {
            if course.clings {
                land.ground().height_m(point.truncate())
            } else {
                point.z
            }
        };
        let points = course.points.iter().zip(&course.speeds_mps);
        let points = points
            .map(|(point, &speed_mps)| LinePoint {
                position: point.with_z(height_m(point)),
                speed_mps,
            })
            .collect();
        let (_, vehicle) = context.own_vehicle()?;
        vehicle.driver.settings.speed_mode = SpeedMode::Off;
        vehicle.follow_line(points);
    } else {
        let nodes = course.points.iter().zip(&course.times_s);
        let nodes = nodes
            .map(|(point, &time_s)| ScriptNode {
                place: point.truncate(),
                time_s,
            })
            .collect();
        context.own_vehicle()?.1.follow_script(nodes, delay_s);
    }
    Ok(table! {})
}

fn named(keys: &[&'static str], values: &[f64]) -> Table {
    keys.iter().copied().zip(values.iter().copied()).collect()
}

fn initial_pose(context: &mut Context) -> Results {
    let (course, _) = script(context)?;
    let (id, _) = context.own_vehicle()?;
    let mut trial = context.game.world.clone();
    trial.anchor_ground(&course.points[..1], course.clings);
    trial.teleport(id, course.start, Placement::OnLevelAsItIs, true);
    let Pose { position, rotation } = trial
        .vehicle(id)
        .map_or(course.start, sim_core::Vehicle::pose);
    let (pos, rot) = (
        named(&["x", "y", "z"], &position.to_array()),
        named(&["x", "y", "z", "w"], &rotation.conjugate().to_array()),
    );
    Ok(table! { "data" => table! { "pos" => pos, "rot" => rot } })
}

fn stop_recording(context: &mut Context) -> Results {
    let Filename { filename } = context.parse()?;
    let trail = context.own_vehicle()?.1.driver.recording.clone();
    let trail = trail.ok_or_else(|| Failure::error("No script is being recorded."))?;
    let vehicle = context.own_vehicle()?.1;
    let (first, up) = (trail.first().map(|(point, _)| *point), vehicle.pose().up());
    let heading = trail
        .iter()
        .find_map(|(next, _)| (*next - first?).try_normalize())
        .unwrap_or(vehicle.pose().forward());
    let node = |(point, time_s): (DVec3, f64)| {
        named(&["x", "y", "z", "t"], &point.extend(time_s).to_array())
    };
    let mut nodes: Vec<_> = trail.into_iter().map(node).collect();
    if let Some(first) = nodes.first_mut() {
        first.extend(
            [("dir", heading), ("up", up)]
                .map(|(key, vector)| (key, named(&["x", "y", "z"], &vector.to_array()))),
        );
    }
    let script = table! { "path" => nodes.into_iter().collect::<Value>() };
    let json = serde_json::to_string(&Plain(&script))
        .map_err(|error| Failure::error(error.to_string()))?;
    context.write_files(&[(filename, &json)])?;
    context.own_vehicle()?.1.driver.recording = None;
    Ok(table! {})
}
