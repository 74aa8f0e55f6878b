//! The automated sensors. Where one request has several structs, each reads a part of it. Defaults
//! are the client's.

use serde::Deserialize;

use super::{Count, NameOrId, Within};
use crate::messages::MAX_SIDE;

pub type Seconds = Within<-1_000_000_000, 1_000_000_000>;
pub type Metres = Within<0, 1_000_000_000>;
pub type Side = Count<1, MAX_SIDE>;

#[derive(Debug, Deserialize)]
pub struct SensorName<'a> {
    pub name: &'a str,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SensorId {
    pub sensor_id: f64,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestId {
    pub request_id: f64,
}

/// Of any `Open` request.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mounting<'a> {
    #[serde(borrow)]
    pub vid: Option<NameOrId<'a>>,
    pub pos: Option<[f64; 3]>,
    pub dir: Option<[f64; 3]>,
    pub up: Option<[f64; 3]>,
    pub is_static: bool,
    /// Clients up to 1.28 do not know it.
    pub is_dir_world_space: Option<bool>,
    pub is_snapping_desired: bool,
    pub is_force_inside_triangle: bool,
    pub is_allow_wheel_nodes: Option<bool>,
}

/// Of a rendered sensor's `Open` request, and of its setters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Updating {
    #[serde(alias = "requestedUpdateTime")]
    pub update_time: Option<Seconds>,
    pub priority: f64,
    pub is_visualised: bool,
    pub is_streaming: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenCamera {
    pub size: Option<[Side; 2]>,
    pub fov_y: Option<f64>,
    pub near_far_planes: Option<[Metres; 2]>,
    pub render_colours: Option<bool>,
    pub render_annotations: Option<bool>,
    pub render_depth: Option<bool>,
    pub integer_depth: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenLidar {
    pub v_res: Option<Count<1, 4096>>,
    pub v_angle: Option<Within<0, 179>>,
    pub h_angle: Option<Within<0, 360>>,
    pub hz: Option<Within<0, 10_000>>,
    pub max_dist: Option<Metres>,
    pub rps: Option<Within<1, 1_000_000_000_000>>,
    pub density: Option<Within<0, 1_000_000_000>>,
    pub is360: Option<bool>,
    pub is_rotate: bool,
    pub is_annotated: bool,
    pub point_cloud_shmem_size: Option<Within<-1, 2_000_000_000>>,
    pub colour_shmem_size: Option<Within<-1, 2_000_000_000>>,
}

/// Of `OpenRadar` and `OpenUltrasonic`.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Beam {
    pub size: Option<[Side; 2]>,
    #[serde(rename = "fovY")]
    pub fov_y: Option<f64>,
    pub near_far_planes: Option<[Metres; 2]>,
    pub range_min_cutoff: Option<Metres>,
    pub range_direct_max_cutoff: Option<Metres>,
    pub fixed_window_size: Option<Within<0, 1_000_000_000>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RadarBinFields {
    pub range_bins: Option<Side>,
    pub azimuth_bins: Option<Side>,
    pub vel_bins: Option<Side>,
    pub range_min: Option<Metres>,
    pub range_max: Option<Metres>,
    pub vel_min: Option<f64>,
    pub vel_max: Option<f64>,
    pub half_angle_deg: Option<Within<0, 360>>,
}

/// Of a physics sensor's `Open` request.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sampling {
    #[serde(rename = "GFXUpdateTime")]
    pub gfx_update_time: Option<Seconds>,
    pub physics_update_time: Option<Seconds>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenAdvancedImu {
    pub is_using_gravity: bool,
    pub smoother_strength: Option<f64>,
    pub window_width: Option<f64>,
    pub accel_window_width: Option<f64>,
    pub gyro_window_width: Option<f64>,
    pub frequency_cutoff: Option<f64>,
    pub accel_frequency_cutoff: Option<f64>,
    pub gyro_frequency_cutoff: Option<f64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenGps {
    pub ref_lon: Option<Within<-360, 360>>,
    pub ref_lat: Option<Within<-90, 90>>,
}

#[derive(Debug, Deserialize)]
pub struct AddImu<'a> {
    pub name: &'a str,
    pub pos: Option<[f64; 3]>,
    pub node: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MeshPoint {
    pub point: [f64; 3],
    pub include_wheel_nodes: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WheelIndex {
    pub wheel_index: Count<0, 3>,
}

#[derive(Debug, Deserialize)]
pub struct Filepath<'a> {
    pub filepath: &'a str,
}

/// Its `time` is a number or a text.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimeOfDayChange {
    pub play: Option<bool>,
    pub day_scale: Option<Within<-1_000_000, 1_000_000>>,
    pub night_scale: Option<Within<-1_000_000, 1_000_000>>,
    pub day_length: Option<Within<1, 1_000_000_000>>,
    pub azimuth_override: Option<Within<-1000, 1000>>,
}

/// A camera of the clients before 1.24, which is an entry of a `SensorRequest`.
#[derive(Debug, Deserialize)]
pub struct PolledCamera<'a> {
    #[serde(borrow)]
    pub vehicle: Option<NameOrId<'a>>,
    pub pos: [f64; 3],
    pub direction: [f64; 3],
    pub fov: f64,
    pub resolution: [Side; 2],
    pub near_far: [Metres; 2],
    #[serde(default)]
    pub shmem: bool,
}
