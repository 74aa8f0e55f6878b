//! The camera of clients before 1.24. That camera is never opened: each `SensorRequest` describes
//! it in full.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::{DQuat, DVec3};
use sim_core::Pose;
use sim_core::render::WorldSnapshot;
use sim_core::sensors::{Camera, ImageLayers, Mount, Noise, RenderInput};
use tcom_protocol::requests::PolledCamera;
use tcom_protocol::{Failure, Table, table};

use super::Context;
use super::device_settings::{checked_fov_rad, checked_range};
use super::opening::{checked_direction, checked_position};

/// The maximum number of pixels over all cameras of a poll. Each pixel takes 22 bytes of the reply.
pub(in crate::handlers) const MAX_PIXELS: usize = 20_000_000;

/// A camera reading that has been taken but not yet rendered.
pub(in crate::handlers) struct LegacyCameraReading {
    camera: Camera,
    input: RenderInput,
}

impl LegacyCameraReading {
    /// Checks a camera's description, and takes a snapshot of the world for it.
    pub fn take(context: &Context, request: PolledCamera) -> Result<Self, Failure> {
        if request.shmem {
            let rule = "must be false for clients before 1.24: use Camera(..., shmem=False)";
            return Err(context.bad_field("shmem", rule));
        }
        let camera = Camera {
            size: request.resolution.map(|side| side.0 as usize),
            fov_y_rad: checked_fov_rad(context, request.fov)?,
            clip_planes_m: checked_range(
                context,
                "near_far",
                request.near_far.map(|plane| plane.0),
            )?,
        };
        let mount = Mount {
            position: checked_position(context, "pos", request.pos)?,
            forward: checked_direction(context, "direction", request.direction)?,
            up: DVec3::Z,
        };

        let mut parent_pose = Pose::at(DVec3::ZERO);
        if let Some(vid) = request.vehicle {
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

    pub fn pixel_count(&self) -> usize {
        self.camera.size[0] * self.camera.size[1]
    }

    /// Renders the images as Base64 text, under the keys that the client reads (BeamNGpy 1.21.1,
    /// sensors.py). All four are sent, since release 1.23 does not say which it will read.
    pub fn render(&self) -> Table {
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
        table! {
            "width" => width as f64,
            "height" => height as f64,
            "colorRGB8" => encoded.colour,
            "annotationRGB8" => encoded.class,
            "instanceRGB8" => encoded.instance,
            "depth32F" => encoded.depth,
        }
    }
}
