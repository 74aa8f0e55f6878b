//! The player's camera, the user interface and debug drawing.
//!
//! The arguments hold only the fields that are checked. A drawing's colour, for example, may be
//! anything.

use serde::Deserialize;
use serde::de::IgnoredAny;
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, Arguments, Map, NameOrId, NoArgs, VehicleArgs};
use crate::{Failure, Request, Table};

messages! {
    /// A message about what the game's window shows.
    pub enum ScreenMessage: "Player camera, interface and debug drawing";

    /// Detaches the player's camera from its vehicle, and places it in the world.
    SetFreeCamera(SetFreeCameraArgs) -> Ack = setter(Port::Ge)
        .keys(&["dir", "pos"])
        .reply("FreeCameraSet")
        .acknowledged("it changes only the game's window");

    /// Fixes the player's camera at a point relative to the player's vehicle.
    SetRelativeCam(SetRelativeCamArgs) -> Ack = setter(Port::Ge)
        .keys(&["dir", "pos", "rot", "up"])
        .reply("RelativeCamSet")
        .stored();

    /// Selects a mode of a vehicle's player camera, and changes that mode's settings.
    SetPlayerCameraMode(SetPlayerCameraModeArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["config", "customData", "mode", "vid"])
        .reply("PlayerCameraModeSet")
        .stored();

    /// Reads the settings of every mode of a vehicle's player camera.
    GetPlayerCameraMode(VehicleArgs<'a>) -> PlayerCameraModeReply = query(Port::Ge)
        .keys(&["vid"])
        .reply("PlayerCameraMode")
        .stored();

    /// Shows a message in the game's window.
    DisplayGuiMessage(NoArgs) -> Ack = setter(Port::Ge)
        .keys(&["message"])
        .reply("GuiMessageDisplayed")
        .acknowledged("it changes only the game's window");

    /// Hides the game's user interface.
    HideHUD(NoArgs) -> Ack = setter(Port::Ge)
        .acknowledged("it changes only the game's window");

    /// Shows the game's user interface again.
    ShowHUD(NoArgs) -> Ack = setter(Port::Ge)
        .acknowledged("it changes only the game's window");

    /// Draws some spheres.
    AddDebugSpheres(AddDebugSpheresArgs) -> DebugSpheresReply = setter_with_result(Port::Ge)
        .keys(&["colors", "coordinates", "offset", "radii"])
        .flags(&["cling"])
        .reply("DebugSphereAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a line through some points.
    AddDebugPolyline(AddDebugPolylineArgs) -> DebugPolylineReply = setter_with_result(Port::Ge)
        .keys(&["color", "coordinates", "offset"])
        .flags(&["cling"])
        .reply("DebugPolylineAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a cylinder.
    AddDebugCylinder(AddDebugCylinderArgs) -> DebugCylinderReply = setter_with_result(Port::Ge)
        .keys(&["circlePositions", "color", "offset", "radius"])
        .flags(&["cling"])
        .reply("DebugCylinderAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a triangle.
    AddDebugTriangle(AddDebugTriangleArgs) -> DebugTriangleReply = setter_with_result(Port::Ge)
        .keys(&["color", "offset", "vertices"])
        .flags(&["cling"])
        .reply("DebugTriangleAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a rectangle.
    AddDebugRectangle(AddDebugRectangleArgs) -> DebugRectangleReply = setter_with_result(Port::Ge)
        .keys(&["color", "offset", "vertices"])
        .flags(&["cling"])
        .reply("DebugRectangleAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a text at a point in the world.
    AddDebugText(AddDebugTextArgs) -> DebugTextReply = setter_with_result(Port::Ge)
        .keys(&["color", "content", "offset", "origin"])
        .flags(&["cling"])
        .reply("DebugTextAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Draws a prism with rectangular ends.
    AddDebugSquarePrism(AddDebugSquarePrismArgs) -> DebugSquarePrismReply =
        setter_with_result(Port::Ge)
        .keys(&["color", "dims", "endPoints", "offset"])
        .flags(&["cling"])
        .reply("DebugSquarePrismAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    /// Removes some debug drawings of one kind.
    RemoveDebugObjects(RemoveDebugObjectsArgs) -> Ack = setter(Port::Ge)
        .keys(&["objIDs", "objType"])
        .reply("DebugObjectsRemoved")
        .acknowledged("it changes only the game's window");
}

/// The arguments of [`SetFreeCamera`].
#[derive(Debug)]
pub struct SetFreeCameraArgs {
    /// The camera's position in the world.
    pub pos: [f64; 3],
    /// The direction in which the camera looks.
    pub dir: [f64; 3],
}

impl Arguments<'_> for SetFreeCameraArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        Ok(Self {
            pos: request.field("pos")?,
            dir: request.field("dir")?,
        })
    }
}

/// The arguments of [`SetRelativeCam`].
#[derive(Debug)]
pub struct SetRelativeCamArgs {
    /// The camera's position relative to the vehicle.
    pub pos: [f64; 3],
}

impl Arguments<'_> for SetRelativeCamArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let pos = request.field("pos")?;
        Ok(Self { pos })
    }
}

/// The arguments of [`SetPlayerCameraMode`].
#[derive(Debug, Deserialize)]
pub struct SetPlayerCameraModeArgs<'a> {
    /// The vehicle's name or id.
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    /// The name of the mode, such as `orbit`.
    pub mode: &'a str,
    /// The settings to change.
    #[serde(default)]
    pub config: PlayerCameraConfig,
}

/// Changes to the settings of one mode of the player's camera.
#[derive(Debug, Default, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct PlayerCameraConfig {
    pub rotation: Option<[f64; 3]>,
    /// The field of view in degrees.
    pub fov: Option<f64>,
    pub offset: Option<[f64; 3]>,
    /// The distance from the vehicle in metres.
    pub distance: Option<f64>,
}

wire_struct! {
    /// The reply to [`GetPlayerCameraMode`].
    pub struct PlayerCameraModeReply {
        /// The settings of each mode, whose keys depend on the mode. The current mode has `focused`
        /// set.
        modes as "cameraData": Map<Table>,
    }
}

/// A kind of debug drawing. Its name as text is its `objType` (ge/extensions/tech/techCore.lua).
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "camelCase")]
#[allow(missing_docs, reason = "the names are the protocol's own")]
pub enum DrawingKind {
    Spheres,
    Polylines,
    Cylinders,
    Triangles,
    Rectangles,
    Text,
    SquarePrisms,
}

/// The arguments of [`AddDebugSpheres`]. Each list has an item for each sphere.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct AddDebugSpheresArgs {
    /// The centres.
    pub coordinates: Vec<[f64; 3]>,
    pub radii: Vec<f64>,
    pub colors: Vec<IgnoredAny>,
}

/// The arguments of [`AddDebugPolyline`].
#[derive(Debug)]
pub struct AddDebugPolylineArgs {
    /// The points of the line.
    pub coordinates: Vec<[f64; 3]>,
}

impl Arguments<'_> for AddDebugPolylineArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let coordinates = request.field("coordinates")?;
        Ok(Self { coordinates })
    }
}

/// The arguments of [`AddDebugCylinder`].
#[derive(Debug)]
pub struct AddDebugCylinderArgs {
    /// The centres of the two ends.
    pub circle_positions: [[f64; 3]; 2],
}

impl Arguments<'_> for AddDebugCylinderArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let circle_positions = request.field("circlePositions")?;
        Ok(Self { circle_positions })
    }
}

/// The arguments of [`AddDebugTriangle`].
#[derive(Debug)]
pub struct AddDebugTriangleArgs {
    /// The corners.
    pub vertices: [[f64; 3]; 3],
}

impl Arguments<'_> for AddDebugTriangleArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let vertices = request.field("vertices")?;
        Ok(Self { vertices })
    }
}

/// The arguments of [`AddDebugRectangle`].
#[derive(Debug)]
pub struct AddDebugRectangleArgs {
    /// The corners.
    pub vertices: [[f64; 3]; 4],
}

impl Arguments<'_> for AddDebugRectangleArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let vertices = request.field("vertices")?;
        Ok(Self { vertices })
    }
}

/// The arguments of [`AddDebugText`].
#[derive(Debug)]
pub struct AddDebugTextArgs {
    /// The position of the text.
    pub origin: [f64; 3],
}

impl Arguments<'_> for AddDebugTextArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let origin = request.field("origin")?;
        Ok(Self { origin })
    }
}

/// The arguments of [`AddDebugSquarePrism`].
#[derive(Debug)]
pub struct AddDebugSquarePrismArgs {
    /// The centres of the two ends.
    pub end_points: [[f64; 3]; 2],
}

impl Arguments<'_> for AddDebugSquarePrismArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let end_points = request.field("endPoints")?;
        Ok(Self { end_points })
    }
}

/// The arguments of [`RemoveDebugObjects`].
#[derive(Debug)]
pub struct RemoveDebugObjectsArgs {
    /// The kind of the drawings. Each kind has its own ids.
    pub kind: DrawingKind,
    /// The ids of the drawings.
    pub ids: Vec<f64>,
}

impl Arguments<'_> for RemoveDebugObjectsArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        let kind_name: &str = request.field("objType")?;
        let ids = request.field("objIDs")?;
        let Ok(kind) = kind_name.parse() else {
            let rule = format!("must be one of {}", DrawingKind::VARIANTS.join(", "));
            return Err(request.bad_field("objType", &rule));
        };
        Ok(Self { kind, ids })
    }
}

wire_struct! {
    /// The reply to [`AddDebugSpheres`].
    pub struct DebugSpheresReply {
        ids as "sphereIDs": Vec<f64>,
    }
}

wire_struct! {
    /// The reply to [`AddDebugPolyline`].
    pub struct DebugPolylineReply {
        id as "lineID": f64,
    }
}

wire_struct! {
    /// The reply to [`AddDebugCylinder`].
    pub struct DebugCylinderReply {
        id as "cylinderID": f64,
    }
}

wire_struct! {
    /// The reply to [`AddDebugTriangle`].
    pub struct DebugTriangleReply {
        id as "triangleID": f64,
    }
}

wire_struct! {
    /// The reply to [`AddDebugRectangle`].
    pub struct DebugRectangleReply {
        id as "rectangleID": f64,
    }
}

wire_struct! {
    /// The reply to [`AddDebugText`].
    pub struct DebugTextReply {
        id as "textID": f64,
    }
}

wire_struct! {
    /// The reply to [`AddDebugSquarePrism`].
    pub struct DebugSquarePrismReply {
        id as "prismID": f64,
    }
}
