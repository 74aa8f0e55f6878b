//! The camera of clients before 1.24. It is not opened: each poll describes it anew.

use std::sync::Arc;

use base64::Engine;
use glam::{DQuat, DVec3};
use sim_core::Pose;
use sim_core::optics::Snapshot;
use sim_core::sensors::{Camera, Layers, Mount, Noise, Shot};
use tcom_protocol::requests::PolledCamera;
use tcom_protocol::{Failure, Table, table};

use super::{Context, opening, optics};

/// Over all cameras of a poll. Each pixel takes 22 bytes of the reply.
pub(super) const MAX_PIXELS: usize = 20_000_000;

/// A reading that is yet to be made.
pub(super) struct Picture {
    pub camera: Camera,
    shot: Shot,
}

impl Picture {
    pub fn take(context: &Context, given: PolledCamera) -> Result<Self, Failure> {
        if given.shmem {
            return Err(context.bad_field(
                "shmem",
                "must be false for clients before 1.24: use Camera(..., shmem=False)",
            ));
        }
        let camera = Camera {
            size: given.resolution.map(|side| side.0 as usize),
            fov_y_rad: optics::fov_rad(context, given.fov)?,
            planes_m: optics::span(context, "near_far", given.near_far.map(|plane| plane.0))?,
        };
        let (position, forward) = (
            opening::position(context, "pos", given.pos)?,
            opening::direction(context, "direction", given.direction)?,
        );
        // These clients measure from the reference point, with +Y forward and +X to the right.
        let turned = |pose: Pose| Pose {
            rotation: pose.rotation * DQuat::from_xyzw(0.0, 0.0, 1.0, 0.0),
            ..pose
        };
        let carrier = given
            .vehicle
            .map(|vid| context.named_vehicle(vid))
            .transpose()?;
        let carrier = carrier.map_or(Pose::at(DVec3::ZERO), |(_, vehicle)| turned(vehicle.pose()));
        let (snapshot, eye) = (
            Arc::new(Snapshot::of(&context.game.world)),
            Mount {
                position,
                forward,
                up: DVec3::Z,
            }
            .eye(carrier),
        );
        Ok(Self {
            camera,
            shot: Shot {
                snapshot,
                eye,
                velocity_mps: DVec3::ZERO,
                noise: Noise::OFF,
            },
        })
    }

    /// All four images, since 1.23 does not say which it will read.
    pub fn render(&self) -> Table {
        let all = Layers {
            colour: true,
            class: true,
            instance: true,
            depth: true,
        };
        let Layers {
            colour,
            class,
            instance,
            mut depth,
        } = self.camera.render(&self.shot, all);
        self.camera.put_in_metres(&mut depth);
        let [colour, class, instance, depth] = [colour, class, instance, depth]
            .map(|image| base64::prelude::BASE64_STANDARD.encode(image.as_flattened()));
        let [width, height] = self.camera.size.map(|side| side as f64);
        table! {
            "width" => width, "height" => height,
            "colorRGB8" => colour, "annotationRGB8" => class, "instanceRGB8" => instance, "depth32F" => depth,
        }
    }
}
