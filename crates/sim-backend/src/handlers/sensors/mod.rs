//! The automated sensors, with one module for each kind.
//!
//! A kind's module holds its settings and their defaults, the layout of its readings, and the
//! `match` that picks its handlers. Most of those handlers come from the shared modules, which know
//! no kind:
//!
//! 1. `Open…` mounts the sensor (`opening`).
//! 2. Polls, getters and setters go to `rendered` or to `physics`, by the sensor's family.
//! 3. `SendAdHocRequest…` takes a reading outside the schedule (`ad_hoc`), and
//!    `CollectAdHocPollRequest…` fetches it.
//! 4. `Close…` removes the sensor ([`close`]).
//!
//! To add a kind, declare its messages in `tcom_protocol::messages`, write its module, and add that
//! to [`handle`]. A rendered kind implements [`Device`](crate::sensors::Device), as `ultrasonic`
//! does. A physics kind implements [`physics::PhysicsKind`] and sim-core's `SensorModel`, as `mesh`
//! does.
//!
//! The classical sensors, such as `State` or `Electrics`, are not opened and are not here.

// The modules that the kinds share.
mod ad_hoc;
mod beam;
pub(super) mod checks;
pub(super) mod opening;
pub(super) mod physics;
pub(super) mod rendered;

// The kinds.
mod camera;
mod gps;
mod ideal_radar;
mod imu;
pub(super) mod lidar;
mod mesh;
mod powertrain;
mod radar;
mod roads_sensor;
mod ultrasonic;

use backend_api::{Notice, NoticeKind};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, MessageType, NamedSensorArgs, SensorKind, SensorMessage};

use super::{Context, Handled};
use crate::sensors::SensorKey;

pub(super) fn handle(context: &mut Context, message: SensorMessage) -> Handled {
    match message {
        SensorMessage::Camera(message) => camera::handle(context, message),
        SensorMessage::Lidar(message) => lidar::handle(context, message),
        SensorMessage::Radar(message) => radar::handle(context, message),
        SensorMessage::Ultrasonic(message) => ultrasonic::handle(context, message),
        SensorMessage::Imu(message) => imu::handle(context, message),
        SensorMessage::Gps(message) => gps::handle(context, message),
        SensorMessage::Powertrain(message) => powertrain::handle(context, message),
        SensorMessage::IdealRadar(message) => ideal_radar::handle(context, message),
        SensorMessage::RoadsSensor(message) => roads_sensor::handle(context, message),
        SensorMessage::Mesh(message) => mesh::handle(context, message),
    }
}

/// Closes a sensor of any kind.
fn close(context: &mut Context, args: NamedSensorArgs) -> Result<Ack, Failure> {
    if let Some(key) = context.find_open_sensor(args.name)? {
        context.game.sensors.rendered.remove(&key);
        context.game.sensors.physics.remove(&key);
    }
    Ok(Ack)
}

impl Context<'_> {
    /// Returns the kind of sensor whose family the request's message is declared in.
    fn sensor_kind(&self) -> SensorKind {
        match self.call.request.message_type() {
            Some(MessageType::Sensor(message)) => message.kind(),
            _ => unreachable!("the sensors' handlers serve only the sensors' messages"),
        }
    }

    /// Returns the key of the sensor of that name and of the request's kind, whether or not the
    /// sensor is open.
    fn sensor_key(&self, name: &str) -> SensorKey {
        SensorKey {
            kind: self.sensor_kind(),
            name: name.to_owned(),
        }
    }

    /// Brings the sensors' readings up to date, and returns the key of the open sensor of that
    /// name.
    ///
    /// An unknown sensor gives `None` and a notice. It is not an error, because the game answers
    /// with an empty reply (ge/extensions/tech/techCore.lua).
    fn find_open_sensor(&mut self, name: &str) -> Result<Option<SensorKey>, Failure> {
        let key = self.sensor_key(name);
        self.game.sensors.refresh_stale(&self.game.world);
        if self.game.sensors.contains(&key) {
            return Ok(Some(key));
        }
        let SensorKey { kind, name } = key;
        let message = format!(
            "there is no {kind} '{name}'; it was closed, or went with its vehicle, or was never \
             opened"
        );
        self.raise_notices([Notice::harmless(NoticeKind::Sensor, message)])?;
        Ok(None)
    }

    pub(super) fn raise_sensor_notice(&mut self, message: String) -> Result<(), Failure> {
        self.raise_notices([Notice::new(NoticeKind::Sensor, message)])
    }
}
