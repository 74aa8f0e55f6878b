//! The player's camera and debug drawing. The mock has no window, so these handlers only check the
//! requests and keep what clients can read back.

use backend_api::{Notice, NoticeKind};
use serde::de::DeserializeOwned;
use tcom_protocol::messages::ScreenMessage;
use tcom_protocol::requests::{AddDebugSpheres, SetPlayerCameraMode, Vid};
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled, Handler, HandlerResult};

/// The modes of the player's camera: each one's name, its distance from the vehicle in metres, and
/// its field of view in degrees.
const CAMERA_MODES: [(&str, f64, f64); 6] = [
    ("orbit", 5.0, 65.0),
    ("chase", 5.0, 65.0),
    ("driver", 0.0, 55.0),
    ("relative", 0.0, 65.0),
    ("external", 15.0, 30.0),
    ("topDown", 50.0, 20.0),
];

/// The `objType` of each kind of debug drawing (ge/extensions/tech/techCore.lua).
const DRAWING_TYPES: [&str; 7] = [
    "spheres",
    "polylines",
    "cylinders",
    "triangles",
    "rectangles",
    "text",
    "squarePrisms",
];

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetPlayerCameraMode", get_camera_modes),
    ("SetPlayerCameraMode", set_camera_mode),
    ("SetRelativeCam", |context| {
        let pos: [f64; 3] = context.field("pos")?;
        let Some(player) = context.game.player else {
            return Err(Failure::error("There is no vehicle"));
        };
        let mode_index = camera_mode_index("relative").unwrap_or_default();
        let session = context.game.vehicle_session_mut(player);
        session.camera_mode = mode_index;
        let settings = session.camera_settings.entry(mode_index).or_default();
        settings.set("pos", pos);
        Ok(table! {})
    }),
    ("SetFreeCamera", |context| {
        context.field::<[f64; 3]>("pos")?;
        context.field::<[f64; 3]>("dir")?;
        Ok(table! {})
    }),
    ("AddDebugSpheres", |context| {
        let AddDebugSpheres {
            coordinates,
            radii,
            colors,
        } = context.parse()?;
        if radii.len().min(colors.len()) < coordinates.len() {
            return Err(context.bad_field("coordinates", "must each have a radius and a colour"));
        }
        let ids: Value = coordinates
            .iter()
            .map(|_| next_drawing_id(context, "sphereIDs"))
            .collect();
        Ok(table! { "sphereIDs" => ids })
    }),
    ("AddDebugPolyline", |context| {
        add_drawing::<Vec<[f64; 3]>>(context, "coordinates", "lineID")
    }),
    ("AddDebugCylinder", |context| {
        add_drawing::<[[f64; 3]; 2]>(context, "circlePositions", "cylinderID")
    }),
    ("AddDebugTriangle", |context| {
        add_drawing::<[[f64; 3]; 3]>(context, "vertices", "triangleID")
    }),
    ("AddDebugRectangle", |context| {
        add_drawing::<[[f64; 3]; 4]>(context, "vertices", "rectangleID")
    }),
    ("AddDebugText", |context| {
        add_drawing::<[f64; 3]>(context, "origin", "textID")
    }),
    ("AddDebugSquarePrism", |context| {
        add_drawing::<[[f64; 3]; 2]>(context, "endPoints", "prismID")
    }),
    ("RemoveDebugObjects", |context| {
        let drawing_type: &str = context.field("objType")?;
        context.field::<Vec<f64>>("objIDs")?;
        if !DRAWING_TYPES.contains(&drawing_type) {
            let rule = format!("must be one of {}", DRAWING_TYPES.join(", "));
            return Err(context.bad_field("objType", &rule));
        }
        Ok(table! {})
    }),
];

fn camera_mode_index(wanted: &str) -> Option<usize> {
    CAMERA_MODES.iter().position(|(name, ..)| *name == wanted)
}

/// Replies with the settings of every camera mode. The current mode is the `focused` one.
fn get_camera_modes(context: &mut Context) -> HandlerResult {
    let (id, _) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    let session = context.game.vehicle_session_mut(id);
    let mut modes = Table::default();
    for (index, (name, distance_m, fov_deg)) in CAMERA_MODES.into_iter().enumerate() {
        let mut settings = table! {
            "focused" => index == session.camera_mode,
            "camDist" => distance_m,
            "fov" => fov_deg,
            "camRot" => [0; 3],
            "offset" => [0; 3],
        };
        // The settings that a client has changed replace the defaults.
        if let Some(changed) = session.camera_settings.get(&index) {
            settings.retain(|key| key.as_text().is_some_and(|key| changed.get(key).is_none()));
            settings.extend(changed.clone());
        }
        modes.push(name, settings);
    }
    Ok(table! { "cameraData" => modes })
}

fn set_camera_mode(context: &mut Context) -> HandlerResult {
    let SetPlayerCameraMode { vid, mode, config } = context.parse()?;
    let (id, _) = context.named_vehicle(vid)?;
    let Some(mode_index) = camera_mode_index(mode) else {
        let known = CAMERA_MODES.map(|(name, ..)| name).join(", ");
        let message = format!("there is no camera mode '{mode}', only {known}");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(table! {});
    };

    let session = context.game.vehicle_session_mut(id);
    session.camera_mode = mode_index;
    let changes: [(_, Value); 4] = [
        ("camRot", config.rotation.into()),
        ("fov", config.fov.into()),
        ("offset", config.offset.into()),
        ("camDist", config.distance.into()),
    ];
    for (key, value) in changes {
        if value.is_truthy() {
            let settings = session.camera_settings.entry(mode_index).or_default();
            settings.set(key, value);
        }
    }
    Ok(table! {})
}

/// Returns the id for a new drawing of the kind that `reply_key` stands for. The game counts each
/// kind separately, from 1 (ge/extensions/tech/techCore.lua).
fn next_drawing_id(context: &mut Context, reply_key: &'static str) -> f64 {
    let last_id = context.game.last_drawing_ids.entry(reply_key).or_default();
    *last_id += 1.0;
    *last_id
}

/// Checks that `field` has the shape of `Points`, and replies with a new id under `reply_key`.
fn add_drawing<Points: DeserializeOwned>(
    context: &mut Context,
    field: &str,
    reply_key: &'static str,
) -> HandlerResult {
    context.field::<Points>(field)?;
    Ok(table! { reply_key => next_drawing_id(context, reply_key) })
}

pub(super) fn handle(context: &mut Context, _: ScreenMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
