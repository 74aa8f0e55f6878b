//! The arguments and the parts of replies that several kinds of sensor share.

use serde::Deserialize;

use crate::messages::{Arguments, Count, Map, NameOrId, NoArgs, Readable, Within};
use crate::{Failure, Request, Table, Value};

/// The most pixels along a side of an image.
pub const MAX_SIDE: u32 = 8192;

/// A time between two readings, in seconds.
pub type SensorInterval = Within<-1_000_000_000, 1_000_000_000>;
/// A distance from a sensor, in metres.
pub type SensorDistance = Within<0, 1_000_000_000>;
/// The number of pixels, rays or bins along one side of a grid.
pub type GridSide = Count<1, MAX_SIDE>;

/// Whether a field of a request that opens a sensor holds the name of a shared-memory segment.
/// Such a name is new in every run.
pub fn names_segment(field: &str) -> bool {
    ["ShmemName", "ShmemHandle", "shmemHandle", "shmemHandle2"]
        .iter()
        .any(|ending| field.ends_with(ending))
}

/// The shared memory that a request to open a sensor names, as each field and its segment's name.
pub fn named_segments(request: &Table) -> impl Iterator<Item = (&str, &str)> {
    request
        .entries()
        .iter()
        .filter_map(|(key, name)| key.as_text().zip(name.as_text()))
        .filter(|(field, name)| names_segment(field) && !name.is_empty())
}

/// The arguments of a request that only names a sensor.
#[derive(Debug, Deserialize)]
pub struct NamedSensorArgs<'a> {
    /// The name under which the sensor is opened.
    pub name: &'a str,
}

/// Reads the `name` of a request about a sensor.
pub(super) fn sensor_name(request: &Request) -> Result<&str, Failure> {
    Ok(request.parse::<NamedSensorArgs>()?.name)
}

/// The arguments of a request about an ad-hoc reading, which is one outside the sensor's schedule.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdHocReadingArgs {
    /// The id that the request for the reading was answered with.
    pub request_id: f64,
}

/// The fields that place a sensor of any kind.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MountingArgs<'a> {
    /// The vehicle that carries the sensor. The id 0 stands for none.
    #[serde(borrow)]
    pub vid: Option<NameOrId<'a>>,
    /// The position in vehicle space, or in the world for a static sensor.
    pub pos: Option<[f64; 3]>,
    /// The direction in which the sensor looks.
    pub dir: Option<[f64; 3]>,
    /// The direction of the sensor's top.
    pub up: Option<[f64; 3]>,
    /// Whether a rendered sensor is fixed in the world, even if `vid` names a vehicle.
    pub is_static: bool,
    /// Whether the vectors are along the world's axes and not along the vehicle's.
    pub is_dir_world_space: bool,
    /// Whether the sensor is moved onto the nearest triangle of the vehicle's mesh.
    pub is_snapping_desired: bool,
    /// Whether a snapped sensor must lie within its triangle, and not only in its plane.
    pub is_force_inside_triangle: bool,
    /// Whether the sensor may be snapped to a wheel.
    pub is_allow_wheel_nodes: Option<bool>,
}

/// The arguments of a request that opens a rendered sensor.
#[derive(Debug)]
pub struct OpenRenderedArgs<'a, T = NoArgs> {
    /// The fields that all rendered sensors have.
    pub sensor: RenderedSensorArgs<'a>,
    /// The fields of this kind of sensor.
    pub settings: T,
}

impl<'a, T: Arguments<'a>> Arguments<'a> for OpenRenderedArgs<'a, T> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            sensor: RenderedSensorArgs::parse(request)?,
            settings: T::parse(request)?,
        })
    }
}

/// The fields that open a rendered sensor of any kind.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct RenderedSensorArgs<'a> {
    pub name: &'a str,
    pub mounting: MountingArgs<'a>,
    pub updating: UpdatingArgs,
    /// The client's shared memory, as [`named_segments`] gives it.
    pub segments: Vec<(&'a str, &'a str)>,
}

impl<'a> Arguments<'a> for RenderedSensorArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            name: sensor_name(request)?,
            mounting: request.parse()?,
            updating: request.parse()?,
            segments: named_segments(request.table()).collect(),
        })
    }
}

/// The fields that say when a rendered sensor takes its readings, and how they are delivered.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdatingArgs {
    /// The time between two readings. If it is negative, the sensor takes only ad-hoc readings.
    #[serde(alias = "requestedUpdateTime")]
    pub update_time: Option<SensorInterval>,
    /// The sensor's rank in the game's GPU scheduler.
    pub priority: f64,
    /// Whether the game draws the sensor in its window.
    pub is_visualised: bool,
    /// Whether the client reads shared memory without polling.
    pub is_streaming: bool,
}

/// The fields of a sensor that sends out a beam, as a radar does.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct SensorBeamArgs {
    /// The columns and rows of the grid of rays.
    pub size: Option<[GridSide; 2]>,
    /// The vertical field of view in degrees.
    #[serde(rename = "fovY")]
    pub fov_y: Option<f64>,
    /// The distances of the near and the far clipping plane.
    pub near_far_planes: Option<[SensorDistance; 2]>,
    /// The shortest range that is reported.
    pub range_min_cutoff: Option<SensorDistance>,
    /// The longest range that is reported.
    pub range_direct_max_cutoff: Option<SensorDistance>,
    /// The number of nearest hits that make up an ultrasonic sensor's window.
    pub fixed_window_size: Option<Within<0, 1_000_000_000>>,
}

/// The parameters of the game's formula for the shape of a beam. A field that is not a number
/// counts as absent.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct BeamShapeArgs {
    pub range_roundness: Option<f64>,
    pub range_cutoff_sensitivity: Option<f64>,
    pub range_shape: Option<f64>,
    pub range_focus: Option<f64>,
    pub sensitivity: Option<f64>,
}

impl Arguments<'_> for BeamShapeArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        Ok(Self {
            range_roundness: request["range_roundness"].as_number(),
            range_cutoff_sensitivity: request["range_cutoff_sensitivity"].as_number(),
            range_shape: request["range_shape"].as_number(),
            range_focus: request["range_focus"].as_number(),
            sensitivity: request["sensitivity"].as_number(),
        })
    }
}

/// The arguments of a poll of a camera or a lidar.
#[derive(Debug)]
pub struct PollRenderedArgs<'a> {
    /// The sensor's name.
    pub name: &'a str,
    /// Whether the reading goes into the sensor's shared memory, if it has any.
    pub is_using_shared_memory: bool,
}

impl<'a> Arguments<'a> for PollRenderedArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            name: sensor_name(request)?,
            is_using_shared_memory: request.field("isUsingSharedMemory")?,
        })
    }
}

sensor_args! {
    /// The arguments of a request that sets the time between a rendered sensor's readings.
    SetUpdateTimeArgs { interval as "updateTime": SensorInterval }
    /// The arguments of a request that sets a rendered sensor's rank in the GPU scheduler.
    SetUpdatePriorityArgs { priority as "updatePriority": f64 }
    /// The arguments of a request that limits a rendered sensor's pending GPU requests.
    SetMaxPendingRequestsArgs { count as "maxPendingGpuRequests": f64 }
    /// The arguments of a request that shows or hides a rendered sensor in the game's window.
    SetIsVisualisedArgs { is_visualised as "isVisualised": bool }
    /// The arguments of a request to set how often a physics sensor publishes its samples. The game
    /// reads this field, while clients send `GFXUpdateTime`.
    SetGfxUpdateTimeArgs { interval as "updateTime": Option<SensorInterval> }
}

/// The arguments of a request that opens a physics sensor.
#[derive(Debug)]
pub struct OpenPhysicsArgs<'a, T = NoArgs> {
    /// The fields that all physics sensors have.
    pub sensor: PhysicsSensorArgs<'a>,
    /// The fields of this kind of sensor.
    pub settings: T,
}

impl<'a, T: Arguments<'a>> Arguments<'a> for OpenPhysicsArgs<'a, T> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let sensor = PhysicsSensorArgs {
            name: sensor_name(request)?,
            mounting: request.parse()?,
            sampling: request.parse()?,
        };
        let settings = T::parse(request)?;
        Ok(Self { sensor, settings })
    }
}

/// The fields that open a physics sensor of any kind.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct PhysicsSensorArgs<'a> {
    pub name: &'a str,
    pub mounting: MountingArgs<'a>,
    pub sampling: SensorSamplingArgs,
}

/// The fields that say when a physics sensor takes and publishes its samples.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SensorSamplingArgs {
    /// The time between two publications, each of which makes the new samples available to polls.
    #[serde(rename = "GFXUpdateTime")]
    pub gfx_update_time: Option<SensorInterval>,
    /// The time between two samples.
    pub physics_update_time: Option<SensorInterval>,
}

/// The arguments of a poll of a physics sensor on its vehicle's port.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SensorIdArgs {
    /// The id that the game engine has given the sensor.
    pub sensor_id: f64,
}

/// Returns a map of the items under the keys 0, 1 and so on. The game fills its lists of samples,
/// beams and triangles from index 0, so they arrive as maps (ge/extensions/tech/sensors.lua).
pub fn keyed_from_zero<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Map<T> {
    (0_u32..).zip(items).collect()
}

wire_struct! {
    /// A position or a direction in the world.
    pub struct NamedVector {
        x: f64,
        y: f64,
        z: f64,
    }
}

impl From<[f64; 3]> for NamedVector {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

/// The bytes of an image or a cloud, as a reply carries them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SensorPayload<Bytes = Vec<u8>> {
    /// The bytes are in the reply.
    Inline(Bytes),
    /// The bytes are in shared memory, and the reply has only their number.
    Shared(usize),
}

impl<Bytes> SensorPayload<Bytes> {
    /// The bytes, if they are in the reply.
    pub fn inline(self) -> Option<Bytes> {
        match self {
            Self::Inline(bytes) => Some(bytes),
            Self::Shared(_) => None,
        }
    }
}

impl From<SensorPayload> for Value {
    fn from(payload: SensorPayload) -> Self {
        match payload {
            SensorPayload::Inline(bytes) => Self::Binary(bytes),
            SensorPayload::Shared(size) => Self::Number(size as f64),
        }
    }
}

impl Readable for SensorPayload {
    type View<'a> = SensorPayload<&'a [u8]>;

    fn read(value: &Value) -> Option<Self::View<'_>> {
        match value {
            Value::Number(size) => Some(SensorPayload::Shared(*size as usize)),
            _ => value.as_bytes().map(SensorPayload::Inline),
        }
    }
}

/// A reading for which the game sends an empty table if there is none.
#[derive(Debug)]
pub struct OrEmpty<T>(pub Option<T>);

impl<T: Into<Value>> From<OrEmpty<T>> for Value {
    fn from(reading: OrEmpty<T>) -> Self {
        reading.0.map_or(Self::Table(Table::default()), T::into)
    }
}

impl<T: Readable> Readable for OrEmpty<T> {
    type View<'a> = T::View<'a>;

    fn read(value: &Value) -> Option<T::View<'_>> {
        T::read(value)
    }
}

/// A reading for which the game sends `false` if there is none.
#[derive(Debug)]
pub struct OrFalse<T>(pub Option<T>);

impl<T: Into<Value>> From<OrFalse<T>> for Value {
    fn from(reading: OrFalse<T>) -> Self {
        reading.0.map_or(Self::Bool(false), T::into)
    }
}
