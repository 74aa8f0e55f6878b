//! The handlers of sensor requests.
//!
//! The game has two styles of sensor. A classical sensor, such as `State` or `Electrics`, is not
//! opened: a `SensorRequest` names it and gets a reading at once (`classical`, `legacy_camera`).
//! An automated sensor, such as a camera or a GPS, goes through these requests:
//!
//! 1. `Open…` mounts the sensor (`opening`), with the settings that the request gives
//!    (`device_settings`). A client may first have a file of such settings unpacked
//!    (`configuration`), or look for a spot on the vehicle's mesh (`mesh`).
//! 2. Polls, getters and setters go to `rendered` or to `physics`, by the sensor's family.
//! 3. `SendAdHocRequest…` takes a reading outside the schedule, and `CollectAdHocPollRequest…`
//!    fetches it.
//! 4. `Close…` removes the sensor.
//!
//! Most requests exist once for each kind of sensor. In the names of their handlers, `*` stands for
//! each kind that the catalogue has such a request for: `Poll*` serves `PollCamera` and
//! `PollLidar`.

mod device_settings;
pub(super) mod legacy_camera;
mod mesh;
pub(super) mod opening;
mod physics;
mod rendered;

use backend_api::{Notice, NoticeKind};
use tcom_protocol::messages::{MessageType, SensorMessage};
use tcom_protocol::requests::{RequestId, SensorName};
use tcom_protocol::{Failure, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::sensors::{AdHocReading, PollKind, SensorKey, SensorKind};

/// The handlers that serve automated sensors of both families.
const COMMON: &[(&str, Handler)] = &[
    ("Open*", opening::open),
    ("Close*", |context| {
        if let Some(key) = context.find_open_sensor()? {
            context.game.sensors.rendered.remove(&key);
            context.game.sensors.physics.remove(&key);
        }
        Ok(table! {})
    }),
    ("SendAdHocRequest*", send_ad_hoc_request),
    // Readings are taken at once. An unknown one is reported as ready too, or a client would wait
    // for it for ever.
    ("IsAdHocPollRequestReady*", |context| {
        ad_hoc_request_id(context)?;
        Ok(table! { "data" => true })
    }),
    ("CollectAdHocPollRequest*", collect_ad_hoc_reading),
];

/// Returns all sensor handlers by request type, with each `*` replaced by the kinds of sensor.
pub(super) fn all() -> Vec<(&'static str, Handler)> {
    let mut handlers = [mesh::ALL, rendered::ONE_KIND, physics::ONE_KIND].concat();
    for entry in MessageType::all().map(MessageType::declaration) {
        let Some((kind, kind_name)) = SensorKind::NAMES
            .iter()
            .find(|(_, name)| entry.name.contains(name))
        else {
            continue;
        };
        let family_handlers = if kind.is_rendered() {
            rendered::EACH_KIND
        } else {
            physics::EACH_KIND
        };
        let pattern = entry.name.replace(kind_name, "*");
        for (name, handler) in COMMON.iter().chain(family_handlers) {
            if *name == pattern {
                handlers.push((entry.name, *handler));
            }
        }
    }
    handlers
}

impl Context<'_> {
    /// Returns the kind of sensor that the request's type names.
    fn sensor_kind(&self) -> SensorKind {
        self.call
            .request
            .kind()
            .and_then(SensorKind::from_request_type)
            .expect("these handlers serve only requests that name a kind")
    }

    /// Returns the key of the sensor that the request names, whether or not the sensor is open.
    fn sensor_key(&self) -> Result<SensorKey, Failure> {
        Ok(SensorKey {
            kind: self.sensor_kind(),
            name: self.parse::<SensorName>()?.name.to_owned(),
        })
    }

    /// Brings the sensors' readings up to date, and returns the key of the open sensor that the
    /// request names.
    ///
    /// An unknown sensor gives `None` and a notice. It is not an error, because the game answers
    /// with an empty reply (ge/extensions/tech/techCore.lua).
    fn find_open_sensor(&mut self) -> Result<Option<SensorKey>, Failure> {
        let key = self.sensor_key()?;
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

/// Takes a reading outside the schedule, and replies with the id by which to collect it.
fn send_ad_hoc_request(context: &mut Context) -> HandlerResult {
    let Some(key) = context.find_open_sensor()? else {
        return Ok(table! {});
    };
    let world = &context.game.world;
    let sensors = &mut context.game.sensors;
    let reading = if let Some(sensor) = sensors.rendered.get_mut(&key) {
        AdHocReading::Rendered(Box::new(sensor.take_ad_hoc_reading(world)))
    } else if let Some(sensor) = sensors.physics.get_mut(&key) {
        AdHocReading::Sampled {
            sensor_name: key.name,
            samples: sensor.sampler.publish_now(world),
        }
    } else {
        return Ok(table! {});
    };
    Ok(table! { "data" => sensors.store_ad_hoc(key.kind, reading, world) })
}

/// Returns the request's `requestId`, and raises a notice if no reading waits under it.
fn ad_hoc_request_id(context: &mut Context) -> Result<f64, Failure> {
    let RequestId { request_id } = context.parse()?;
    let kind = context.sensor_kind();
    if !context.game.sensors.has_ad_hoc(kind, request_id) {
        context.raise_sensor_notice(format!(
            "an ad-hoc {kind} reading is unknown, was collected before, or was left for too long"
        ))?;
    }
    Ok(request_id)
}

fn collect_ad_hoc_reading(context: &mut Context) -> HandlerResult {
    let request_id = ad_hoc_request_id(context)?;
    let kind = context.sensor_kind();
    match context.game.sensors.take_ad_hoc(kind, request_id) {
        Some(AdHocReading::Rendered(reading)) => {
            rendered::reply_with_reading(context, *reading, PollKind::AdHoc)
        }
        Some(AdHocReading::Sampled {
            sensor_name,
            samples,
        }) => {
            let key = SensorKey {
                kind,
                name: sensor_name,
            };
            Ok(table! { "data" => physics::ad_hoc_data(context, &key, &samples) })
        }
        None if kind.is_rendered() => Ok(table! {}),
        // The game gives `false` for an unknown reading of a physics sensor
        // (ge/extensions/tech/sensors.lua).
        None => Ok(table! { "data" => false }),
    }
}

pub(super) fn handle(context: &mut Context, _: SensorMessage) -> Handled {
    super::serve_by_name(context, &all())
}
