//! The automated sensors of older clients: the guesses at a client's release, older forms of
//! settings, and the requests that newer clients do not send.

use backend_api::Call;
use glam::DVec3;
use sim_core::render::SensorPose;
use sim_core::sensors::{Imu, NodeBeamMesh, Smoothing, Snapping};
use tcom_protocol::messages::{
    Ack, ClosestMeshPointArgs, ClosestTriangle, Data, ImuSettingsArgs, LidarSettingsArgs, Map,
    MeshLayout, NamedSensorArgs, NamedVector, SetLidarFrequencyArgs, SetLidarMaxDistanceArgs,
    SetLidarResolutionArgs, VehicleArgs, WheelTrianglesArgs, keyed_from_zero,
};
use tcom_protocol::sensors::LIDAR_POINTS_SEGMENT;
use tcom_protocol::{Dialect, Failure, Value};

use crate::handlers::Context;
use crate::handlers::sensors::checks::checked_position;
use crate::handlers::sensors::{lidar, physics, rendered};

/// The forms in which the client that has opened a sensor expects its readings.
///
/// Several releases of BeamNGpy can share a protocol version and still differ here. They are told
/// apart by the fields of the request that opens the sensor.
#[derive(Debug, Clone, Copy)]
pub struct SensorDialect {
    /// The differences that follow from the protocol version alone.
    pub wire: Dialect,
    /// Whether a camera's depth is in metres, and not a fraction of the way from the near to the
    /// far plane.
    pub has_depth_in_metres: bool,
    /// Whether a camera's images are sent upside down, because the client rotates each by 180
    /// degrees (BeamNGpy 1.24, sensors/camera.py).
    pub is_upside_down: bool,
    /// Whether the client reads shared memory without polling, even if it does not ask for a
    /// stream. The lidar of BeamNGpy 1.29 does so.
    pub never_polls: bool,
    /// Whether a streaming client expects the number of points after a lidar's cloud.
    pub reads_point_count: bool,
    pub mesh_layout: MeshLayout,
}

impl SensorDialect {
    /// Returns the dialect of the client whose `call` opens a sensor.
    pub fn of(call: &Call) -> Self {
        let wire = *call.dialect;
        let request = call.request;
        let has_field = |key: &str| !matches!(request[key], Value::Nil);
        let points_segment = request[LIDAR_POINTS_SEGMENT].as_text();
        Self {
            wire,
            // BeamNGpy 1.28 and 1.29 speak the same protocol, but only 1.28 expects depth in
            // metres. Only 1.29 sends this field.
            has_depth_in_metres: wire.full_depth_in_metres && !has_field("isDirWorldSpace"),
            is_upside_down: wire.turns_images && !request["isStatic"].is_truthy(),
            // Only clients up to 1.29 have a dot in the names of their segments.
            never_polls: points_segment.is_some_and(|name| name.contains('.')),
            // Clients up to 1.29, which send this field, pass a stream on as it is.
            reads_point_count: !has_field("rps"),
            mesh_layout: MeshLayout {
                is_compact: wire.compact_mesh,
                // Only BeamNGpy 1.26.1 opens a mesh sensor with this field (sensors/mesh.py).
                has_list_vectors: has_field("isSendImmediately"),
            },
        }
    }

    /// Returns the dialect of the reply to a full camera request, whose depth more releases expect
    /// in metres.
    pub fn for_full_camera_request(self) -> Self {
        Self {
            has_depth_in_metres: self.wire.full_depth_in_metres,
            ..self
        }
    }
}

// The camera

pub fn get_camera_up(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<NamedVector>>, Failure> {
    // The game's handler calls a function that ge/extensions/tech/sensors.lua lacks.
    if !context.game.world.release.reads_camera_up {
        return Err(Failure::error(
            "Reading a camera's up vector fails in this release of the game too.",
        ));
    }
    rendered::get(context, args.name, |sensor, world| {
        sensor.attachment.pose(world).axes.z_axis.to_array().into()
    })
}

// The lidar

/// Returns the rays in a full turn of a lidar, if the client gives the rays for each second in
/// place of a density.
pub fn lidar_rays_per_turn(settings: &LidarSettingsArgs, frequency_hz: f64) -> Option<f64> {
    let rays_per_s = settings.rps.filter(|_| settings.density.is_none())?;
    Some(rays_per_s.0 / frequency_hz.max(1.0))
}

pub fn get_lidar_range(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<f64>>, Failure> {
    lidar::get_setting(context, args.name, |device| device.lidar.range_m)
}

pub fn set_lidar_range(
    context: &mut Context,
    args: SetLidarMaxDistanceArgs,
) -> Result<Ack, Failure> {
    lidar::change_settings(context, args.name, |device| {
        device.lidar.range_m = args.range.0
    })
}

pub fn get_lidar_channels(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<u32>>, Failure> {
    lidar::get_setting(context, args.name, |device| device.lidar.size[1] as u32)
}

pub fn set_lidar_channels(
    context: &mut Context,
    args: SetLidarResolutionArgs,
) -> Result<Ack, Failure> {
    lidar::change_settings(context, args.name, |device| {
        device.lidar.size = lidar::grid_size(device.ray_count, args.channel_count.0);
    })
}

pub fn get_lidar_frequency(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<f64>>, Failure> {
    lidar::get_setting(context, args.name, |device| device.frequency_hz)
}

pub fn set_lidar_frequency(
    context: &mut Context,
    args: SetLidarFrequencyArgs,
) -> Result<Ack, Failure> {
    lidar::change_settings(context, args.name, |device| {
        device.frequency_hz = args.frequency_hz.0;
        if device.is_rotating {
            device.lidar.turns_per_s = args.frequency_hz.0;
        }
    })
}

// The advanced IMU

/// Returns the smoothing of an IMU whose client gives no strength. A window's width wins over a
/// cutoff frequency, and a value for one of the two instruments wins over a value for both.
pub fn imu_smoothing(settings: &ImuSettingsArgs) -> Smoothing {
    const DEFAULT_WINDOW_WIDTH: f64 = 50.0;
    let window_width = |own_width: Option<f64>, own_cutoff_hz: Option<f64>| {
        let cutoff_hz = own_cutoff_hz.or(settings.frequency_cutoff);
        own_width
            .or(settings.window_width)
            .or(cutoff_hz.map(Smoothing::window_width))
            .unwrap_or(DEFAULT_WINDOW_WIDTH)
    };
    Smoothing::Windows([
        window_width(settings.accel_window_width, settings.accel_frequency_cutoff),
        window_width(settings.gyro_window_width, settings.gyro_frequency_cutoff),
    ])
}

pub fn get_imu_position(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<NamedVector>>, Failure> {
    let pose = imu_pose(context, args.name)?;
    Ok(Data(pose.map(|pose| pose.position.to_array().into())))
}

pub fn get_imu_direction(
    context: &mut Context,
    args: NamedSensorArgs,
) -> Result<Data<Option<NamedVector>>, Failure> {
    let pose = imu_pose(context, args.name)?;
    Ok(Data(pose.map(|pose| pose.axes.y_axis.to_array().into())))
}

/// Returns the named IMU's pose in the world, or `None` if the IMU is not open.
fn imu_pose(context: &mut Context, name: &str) -> Result<Option<SensorPose>, Failure> {
    let Some((sensor, world)) = physics::find(context, name)? else {
        return Ok(None);
    };
    let sampler = sensor.sampler_of::<Imu>();
    let vehicle = world.vehicle(sampler.vehicle());
    Ok(vehicle.map(|vehicle| sampler.model.mount.sensor_pose(vehicle.motion().pose)))
}

// A vehicle's mesh

pub fn get_triangles(
    context: &mut Context,
    args: VehicleArgs,
) -> Result<Data<Map<[u32; 3]>>, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    let mesh = NodeBeamMesh::of(&vehicle.spec);
    Ok(Data(keyed_from_zero(mesh.triangles)))
}

pub fn get_wheel_triangles(
    context: &mut Context,
    args: WheelTrianglesArgs,
) -> Result<Data<Map<[u32; 3]>>, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    let mesh = NodeBeamMesh::of(&vehicle.spec);
    let wheel_triangles = mesh
        .triangles
        .iter()
        .copied()
        .filter(|triangle| mesh.wheel_of(*triangle) == Some(args.wheel_index.0 as usize));
    Ok(Data(keyed_from_zero(wheel_triangles)))
}

pub fn get_closest_point(
    context: &mut Context,
    args: ClosestMeshPointArgs,
) -> Result<Data<NamedVector>, Failure> {
    let (_, position) = find_closest_point(context, args)?;
    Ok(Data(position.to_array().into()))
}

pub fn get_closest_triangle(
    context: &mut Context,
    args: ClosestMeshPointArgs,
) -> Result<Data<ClosestTriangle>, Failure> {
    let ([first_node, second_node, third_node], _) = find_closest_point(context, args)?;
    Ok(Data(ClosestTriangle {
        first_node,
        second_node,
        third_node,
    }))
}

/// Finds the point of a vehicle's mesh that is closest to the request's `point`. Returns the nodes
/// of the triangle that it lies in, and its position in the world.
fn find_closest_point(
    context: &Context,
    args: ClosestMeshPointArgs,
) -> Result<([u32; 3], DVec3), Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    let world_point = checked_position(context, "point", args.point)?;

    let pose = vehicle.motion().pose;
    let local_point = pose.rotation.conjugate() * (world_point - pose.position);
    let snapping = Snapping {
        stays_inside: true,
        allows_wheels: args.include_wheel_nodes.unwrap_or(true),
    };
    let (triangle, local_closest) = NodeBeamMesh::of(&vehicle.spec).nearest(local_point, snapping);
    Ok((triangle, pose.to_world(local_closest)))
}
