//! The player's camera and debug drawing. The mock has no window, so these handlers only check the
//! requests and keep what clients can read back.

use backend_api::{Notice, NoticeKind};
use tcom_protocol::messages::{
    Ack, AddDebugCylinderArgs, AddDebugPolylineArgs, AddDebugRectangleArgs, AddDebugSpheresArgs,
    AddDebugSquarePrismArgs, AddDebugTextArgs, AddDebugTriangleArgs, DebugCylinderReply,
    DebugPolylineReply, DebugRectangleReply, DebugSpheresReply, DebugSquarePrismReply,
    DebugTextReply, DebugTriangleReply, DrawingKind, PlayerCameraModeReply, RemoveDebugObjectsArgs,
    ScreenMessage, SetFreeCameraArgs, SetPlayerCameraModeArgs, SetRelativeCamArgs, VehicleArgs,
};
use tcom_protocol::{Failure, Value, table};

use super::context::acknowledge;
use super::{Context, Handled};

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

pub(super) fn handle(context: &mut Context, message: ScreenMessage) -> Handled {
    use ScreenMessage::*;
    match message {
        SetFreeCamera(message) => context.serve(message, set_free_camera),
        SetRelativeCam(message) => context.serve(message, set_relative_camera),
        SetPlayerCameraMode(message) => context.serve(message, set_camera_mode),
        GetPlayerCameraMode(message) => context.serve(message, get_camera_modes),
        DisplayGuiMessage(message) => context.serve(message, acknowledge),
        HideHUD(message) => context.serve(message, acknowledge),
        ShowHUD(message) => context.serve(message, acknowledge),
        AddDebugSpheres(message) => context.serve(message, add_spheres),
        AddDebugPolyline(message) => context.serve(message, add_polyline),
        AddDebugCylinder(message) => context.serve(message, add_cylinder),
        AddDebugTriangle(message) => context.serve(message, add_triangle),
        AddDebugRectangle(message) => context.serve(message, add_rectangle),
        AddDebugText(message) => context.serve(message, add_text),
        AddDebugSquarePrism(message) => context.serve(message, add_square_prism),
        RemoveDebugObjects(message) => context.serve(message, remove_drawings),
    }
}

fn camera_mode_index(wanted: &str) -> Option<usize> {
    CAMERA_MODES.iter().position(|(name, ..)| *name == wanted)
}

fn set_free_camera(_: &mut Context, _: SetFreeCameraArgs) -> Result<Ack, Failure> {
    Ok(Ack)
}

fn set_relative_camera(context: &mut Context, args: SetRelativeCamArgs) -> Result<Ack, Failure> {
    let Some(player) = context.game.player else {
        return Err(Failure::error("There is no vehicle"));
    };
    let mode_index = camera_mode_index("relative").unwrap_or_default();
    let session = context.game.vehicle_session_mut(player);
    session.camera_mode = mode_index;
    let settings = session.camera_settings.entry(mode_index).or_default();
    settings.set("pos", args.pos);
    Ok(Ack)
}

fn get_camera_modes(
    context: &mut Context,
    args: VehicleArgs,
) -> Result<PlayerCameraModeReply, Failure> {
    let (id, _) = context.named_vehicle(args.vid)?;
    let session = context.game.vehicle_session_mut(id);
    let describe_mode = |(index, (name, distance_m, fov_deg))| {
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
        (name, settings)
    };
    let modes = CAMERA_MODES.into_iter().enumerate().map(describe_mode);
    Ok(PlayerCameraModeReply {
        modes: modes.collect(),
    })
}

fn set_camera_mode(context: &mut Context, args: SetPlayerCameraModeArgs) -> Result<Ack, Failure> {
    let SetPlayerCameraModeArgs { vid, mode, config } = args;
    let (id, _) = context.named_vehicle(vid)?;
    let Some(mode_index) = camera_mode_index(mode) else {
        let known = CAMERA_MODES.map(|(name, ..)| name).join(", ");
        let message = format!("there is no camera mode '{mode}', only {known}");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(Ack);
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
    Ok(Ack)
}

/// Returns the id for a new drawing. The game counts each kind separately, from 1
/// (ge/extensions/tech/techCore.lua).
fn next_drawing_id(context: &mut Context, kind: DrawingKind) -> f64 {
    let last_id = context.game.last_drawing_ids.entry(kind).or_default();
    *last_id += 1.0;
    *last_id
}

fn add_spheres(
    context: &mut Context,
    args: AddDebugSpheresArgs,
) -> Result<DebugSpheresReply, Failure> {
    // The game draws one sphere for each radius (ge/extensions/tech/techCore.lua).
    let count = args.radii.len();
    if args.coordinates.len().min(args.colors.len()) < count {
        return Err(context.bad_field("radii", "must each have coordinates and a colour"));
    }
    let ids = (0..count)
        .map(|_| next_drawing_id(context, DrawingKind::Spheres))
        .collect();
    Ok(DebugSpheresReply { ids })
}

fn add_polyline(
    context: &mut Context,
    args: AddDebugPolylineArgs,
) -> Result<DebugPolylineReply, Failure> {
    if args.coordinates.is_empty() {
        return Err(context.bad_field("coordinates", "must hold a point"));
    }
    let id = next_drawing_id(context, DrawingKind::Polylines);
    Ok(DebugPolylineReply { id })
}

fn add_cylinder(
    context: &mut Context,
    _: AddDebugCylinderArgs,
) -> Result<DebugCylinderReply, Failure> {
    let id = next_drawing_id(context, DrawingKind::Cylinders);
    Ok(DebugCylinderReply { id })
}

fn add_triangle(
    context: &mut Context,
    _: AddDebugTriangleArgs,
) -> Result<DebugTriangleReply, Failure> {
    let id = next_drawing_id(context, DrawingKind::Triangles);
    Ok(DebugTriangleReply { id })
}

fn add_rectangle(
    context: &mut Context,
    _: AddDebugRectangleArgs,
) -> Result<DebugRectangleReply, Failure> {
    let id = next_drawing_id(context, DrawingKind::Rectangles);
    Ok(DebugRectangleReply { id })
}

fn add_text(context: &mut Context, _: AddDebugTextArgs) -> Result<DebugTextReply, Failure> {
    let id = next_drawing_id(context, DrawingKind::Text);
    Ok(DebugTextReply { id })
}

fn add_square_prism(
    context: &mut Context,
    _: AddDebugSquarePrismArgs,
) -> Result<DebugSquarePrismReply, Failure> {
    let id = next_drawing_id(context, DrawingKind::SquarePrisms);
    Ok(DebugSquarePrismReply { id })
}

fn remove_drawings(_: &mut Context, _: RemoveDebugObjectsArgs) -> Result<Ack, Failure> {
    Ok(Ack)
}
