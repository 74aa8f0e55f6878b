//! The player's camera and debug drawing. There is no window, so they only keep what clients can
//! read back.

use tcom_protocol::requests::{AddDebugSpheres, CameraConfig, SetPlayerCameraMode, Vid};
use tcom_protocol::{Failure, Notice, NoticeKind, Table, Value, table};

use super::{Context, Handler, Results};

/// Each with its distance from the vehicle in metres, and its field of view in degrees.
const MODES: [(&str, f64, f64); 6] = [
    ("orbit", 5.0, 65.0),
    ("chase", 5.0, 65.0),
    ("driver", 0.0, 55.0),
    ("relative", 0.0, 65.0),
    ("external", 15.0, 30.0),
    ("topDown", 50.0, 20.0),
];

/// The `objType` of each kind of drawing.
const DRAWINGS: [&str; 7] = [
    "spheres",
    "polylines",
    "cylinders",
    "triangles",
    "rectangles",
    "text",
    "squarePrisms",
];

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetPlayerCameraMode", camera_modes),
    ("SetPlayerCameraMode", set_camera_mode),
    ("SetRelativeCam", |context| {
        let pos: [f64; 3] = context.field("pos")?;
        let player = context
            .game
            .player
            .ok_or_else(|| Failure::error("There is no vehicle"))?;
        let (fittings, mode) = (
            context.game.fittings(player),
            mode_number("relative").unwrap_or_default(),
        );
        fittings.camera_mode = mode;
        fittings
            .camera_settings
            .entry(mode)
            .or_default()
            .set("pos", pos);
        Ok(table! {})
    }),
    ("SetFreeCamera", |context| {
        ["pos", "dir"]
            .into_iter()
            .try_for_each(|key| context.field::<[f64; 3]>(key).map(drop))
            .map(|()| table! {})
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
        Ok(
            table! { "sphereIDs" => coordinates.iter().map(|_| next_id(context, "sphereIDs")).collect::<Value>() },
        )
    }),
    ("AddDebugPolyline", |context| {
        draw::<Vec<[f64; 3]>>(context, "coordinates", "lineID")
    }),
    ("AddDebugCylinder", |context| {
        draw::<[[f64; 3]; 2]>(context, "circlePositions", "cylinderID")
    }),
    ("AddDebugTriangle", |context| {
        draw::<[[f64; 3]; 3]>(context, "vertices", "triangleID")
    }),
    ("AddDebugRectangle", |context| {
        draw::<[[f64; 3]; 4]>(context, "vertices", "rectangleID")
    }),
    ("AddDebugText", |context| {
        draw::<[f64; 3]>(context, "origin", "textID")
    }),
    ("AddDebugSquarePrism", |context| {
        draw::<[[f64; 3]; 2]>(context, "endPoints", "prismID")
    }),
    ("RemoveDebugObjects", |context| {
        let (kind, _): (&str, Vec<f64>) = (context.field("objType")?, context.field("objIDs")?);
        let rule = || {
            context.bad_field(
                "objType",
                &format!("must be one of {}", DRAWINGS.join(", ")),
            )
        };
        DRAWINGS
            .contains(&kind)
            .then(Table::default)
            .ok_or_else(rule)
    }),
];

fn mode_number(name: &str) -> Option<usize> {
    MODES.iter().position(|(own, ..)| *own == name)
}

fn camera_modes(context: &mut Context) -> Results {
    let (id, _) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    let fittings = context.game.fittings(id);
    let modes = MODES
        .into_iter()
        .enumerate()
        .map(|(number, (name, distance_m, fov_deg))| {
            let own = fittings
                .camera_settings
                .get(&number)
                .cloned()
                .unwrap_or_default();
            let mut settings = table! {
                "focused" => number == fittings.camera_mode,
                "camDist" => distance_m, "fov" => fov_deg, "camRot" => [0; 3], "offset" => [0; 3],
            };
            settings.retain(|key| key.as_text().is_some_and(|key| own.get(key).is_none()));
            settings.extend(own);
            (name, settings)
        });
    Ok(table! { "cameraData" => modes.collect::<Table>() })
}

fn set_camera_mode(context: &mut Context) -> Results {
    let SetPlayerCameraMode {
        vid,
        mode,
        config:
            CameraConfig {
                rotation,
                fov,
                offset,
                distance,
            },
    } = context.parse()?;
    let (id, _) = context.named_vehicle(vid)?;
    let Some(number) = mode_number(mode) else {
        let message = format!(
            "there is no camera mode '{mode}', only {}",
            MODES.map(|(name, ..)| name).join(", ")
        );
        return context
            .raise([Notice::new(NoticeKind::Message, message)])
            .map(|()| table! {});
    };
    let fittings = context.game.fittings(id);
    fittings.camera_mode = number;
    let changes: [(_, Value); 4] = [
        ("camRot", rotation.into()),
        ("fov", fov.into()),
        ("offset", offset.into()),
        ("camDist", distance.into()),
    ];
    for (key, value) in changes.into_iter().filter(|(_, value)| value.is_truthy()) {
        fittings
            .camera_settings
            .entry(number)
            .or_default()
            .set(key, value);
    }
    Ok(table! {})
}

/// Each kind counts from 1.
fn next_id(context: &mut Context, reply_key: &'static str) -> f64 {
    let last = context.game.last_drawing_ids.entry(reply_key).or_default();
    *last += 1.0;
    *last
}

fn draw<Points: serde::de::DeserializeOwned>(
    context: &mut Context,
    field: &str,
    reply_key: &'static str,
) -> Results {
    context.field::<Points>(field)?;
    Ok(table! { reply_key => next_id(context, reply_key) })
}
