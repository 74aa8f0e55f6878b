//! The player's camera and debug drawing.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::NameOrId;

#[derive(Debug, Deserialize)]
pub struct SetPlayerCameraMode<'a> {
    #[serde(borrow)]
    pub vid: NameOrId<'a>,
    pub mode: &'a str,
    #[serde(default)]
    pub config: CameraConfig,
}

#[derive(Debug, Default, Deserialize)]
pub struct CameraConfig {
    pub rotation: Option<[f64; 3]>,
    pub fov: Option<f64>,
    pub offset: Option<[f64; 3]>,
    pub distance: Option<f64>,
}

#[derive(Debug, Deserialize)]
pub struct AddDebugSpheres {
    pub coordinates: Vec<[f64; 3]>,
    pub radii: Vec<f64>,
    pub colors: Vec<IgnoredAny>,
}
