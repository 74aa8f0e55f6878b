//! The camera of clients before 1.24. That camera is never opened: each `SensorRequest` describes
//! it in full.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::{DQuat, DVec3};
use sim_core::Pose;
use sim_core::render::WorldSnapshot;
use sim_core::sensors::{Camera, ImageLayers, Mount, Noise, RenderInput};
use tcom_protocol::messages::{
    ClassicalReading, Data, LegacyCameraArgs, LegacyCameraImages, Map, SensorRequest,
};
use tcom_protocol::{Failure, Request, Value};

use crate::handlers::sensors::checks::{
    checked_direction, checked_fov_rad, checked_position, checked_range,
};
use crate::handlers::{Context, Response};

/// The maximum number of pixels over all cameras of a poll. Each pixel takes 22 bytes of the reply.
const MAX_PIXELS: usize = 20_000_000;

/// Completes the reply to a poll. The named `cameras` are rendered on another thread, and follow
/// the other sensors' readings in `data`.
pub fn respond(
    context: &Context,
    mut data: Map<ClassicalReading>,
    cameras: Vec<(String, LegacyCameraReading)>,
) -> Result<Response<Data<Map<ClassicalReading>>>, Failure> {
    let total_pixels: usize = cameras.iter().map(|(_, camera)| camera.pixel_count()).sum();
    if total_pixels > MAX_PIXELS {
        let rule = format!("must have at most {MAX_PIXELS} pixels in all");
        return Err(context.bad_field("sensors", &rule));
    }
    Ok(Response::rendered(move || {
        for (name, camera) in cameras {
            data.push(name, ClassicalReading::Camera(camera.render()));
        }
        Ok(Data(data))
    }))
}

/// A camera reading that has been taken but not yet rendered.
pub struct LegacyCameraReading {
    camera: Camera,
    input: RenderInput,
}

impl LegacyCameraReading {
    /// Checks a camera's description, and takes a snapshot of the world for it.
    pub fn take(context: &Context, description: &Value) -> Result<Self, Failure> {
        // The description is parsed as a request of its own, and errors name that request's type.
        let mut fields = description.as_table().cloned().unwrap_or_default();
        fields.set("type", SensorRequest::TYPE.name());
        let request = Request::new(fields);
        let args: LegacyCameraArgs = request.parse()?;

        if args.shmem {
            let rule = "must be false for clients before 1.24: use Camera(..., shmem=False)";
            return Err(context.bad_field("shmem", rule));
        }
        let camera = Camera {
            size: args.resolution.map(|side| side.0 as usize),
            fov_y_rad: checked_fov_rad(context, "fov", args.fov)?,
            clip_planes_m: checked_range(context, "near_far", args.near_far.map(|plane| plane.0))?,
        };
        let mount = Mount {
            position: checked_position(context, "pos", args.pos)?,
            forward: checked_direction(context, "direction", args.direction)?,
            up: DVec3::Z,
        };

        let mut parent_pose = Pose::at(DVec3::ZERO);
        if let Some(vid) = args.vehicle {
            // Clients before 1.24 measure from the vehicle's reference point, with +Y forward and
            // +X to the right. That is half a turn from vehicle space.
            let (_, vehicle) = context.named_vehicle(vid)?;
            parent_pose = vehicle.pose();
            parent_pose.rotation *= DQuat::from_xyzw(0.0, 0.0, 1.0, 0.0);
        }
        let input = RenderInput {
            snapshot: Arc::new(WorldSnapshot::of(&context.game.world)),
            sensor_pose: mount.sensor_pose(parent_pose),
            velocity_mps: DVec3::ZERO,
            noise: Noise::OFF,
        };
        Ok(Self { camera, input })
    }

    fn pixel_count(&self) -> usize {
        self.camera.size[0] * self.camera.size[1]
    }

    /// Renders all four images, since release 1.23 does not say which it will read.
    fn render(&self) -> LegacyCameraImages {
        let all_layers = ImageLayers {
            colour: true,
            class: true,
            instance: true,
            depth: true,
        };
        let mut images = self.camera.render(&self.input, all_layers);
        self.camera.depth_to_metres(&mut images.depth);
        let encoded = images.map(|image| BASE64_STANDARD.encode(image.as_flattened()));
        let [width, height] = self.camera.size;
        LegacyCameraImages {
            width: width as u32,
            height: height as u32,
            colour: encoded.colour,
            annotation: encoded.class,
            instance: encoded.instance,
            depth: encoded.depth,
        }
    }
}
