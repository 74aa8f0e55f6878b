//! Player camera, interface and debug drawing.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum ScreenMessage: "Player camera, interface and debug drawing";

    SetFreeCamera(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["dir", "pos"])
        .reply("FreeCameraSet")
        .acknowledged("it changes only the game's window");

    SetRelativeCam(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["dir", "pos", "rot", "up"])
        .reply("RelativeCamSet")
        .stored();

    SetPlayerCameraMode(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["config", "customData", "mode", "vid"])
        .reply("PlayerCameraModeSet")
        .stored();

    GetPlayerCameraMode(NoArgs) -> Table = query(Port::Ge)
        .keys(&["vid"])
        .reply("PlayerCameraMode")
        .stored();

    DisplayGuiMessage(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["message"])
        .reply("GuiMessageDisplayed")
        .acknowledged("it changes only the game's window");

    HideHUD(NoArgs) -> Table = setter(Port::Ge)
        .acknowledged("it changes only the game's window");

    ShowHUD(NoArgs) -> Table = setter(Port::Ge)
        .acknowledged("it changes only the game's window");

    AddDebugSpheres(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["colors", "coordinates", "offset", "radii"])
        .flags(&["cling"])
        .reply("DebugSphereAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugPolyline(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["color", "coordinates", "offset"])
        .flags(&["cling"])
        .reply("DebugPolylineAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugCylinder(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["circlePositions", "color", "offset", "radius"])
        .flags(&["cling"])
        .reply("DebugCylinderAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugTriangle(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["color", "offset", "vertices"])
        .flags(&["cling"])
        .reply("DebugTriangleAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugRectangle(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["color", "offset", "vertices"])
        .flags(&["cling"])
        .reply("DebugRectangleAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugText(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["color", "content", "offset", "origin"])
        .flags(&["cling"])
        .reply("DebugTextAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    AddDebugSquarePrism(NoArgs) -> Table = setter_with_result(Port::Ge)
        .keys(&["color", "dims", "endPoints", "offset"])
        .flags(&["cling"])
        .reply("DebugSquarePrismAdded")
        .acknowledged(
            "it is drawn only in the game's window; the reply has the ids that the game would \
             give"
        );

    RemoveDebugObjects(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["objIDs", "objType"])
        .reply("DebugObjectsRemoved")
        .acknowledged("it changes only the game's window");
}
