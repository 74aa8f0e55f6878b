//! Sensors. In the names of these handlers, `*` stands for each kind that the catalogue has such a
//! request for.

mod classical;
mod configuration;
mod mesh;
mod opening;
mod optics;
mod physical;
mod polled_camera;
mod rendered;

use tcom_protocol::catalogue;
use tcom_protocol::requests::{RequestId, SensorName};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::{Context, Handler, Results};
use crate::sensors::{AdHoc, Key, Kind, Route};

const COMMON: &[(&str, Handler)] = &[
    ("Open*", opening::open),
    ("Close*", |context| {
        let key = context.known_sensor()?;
        let sensors = &mut context.game.sensors;
        key.iter()
            .for_each(|key| drop((sensors.rendered.remove(key), sensors.physical.remove(key))));
        Ok(table! {})
    }),
    ("SendAdHocRequest*", send_ad_hoc),
    // Readings are taken at once. An unknown one is ready too, or a client would wait for it for
    // ever.
    ("IsAdHocPollRequestReady*", |context| {
        ad_hoc_id(context).map(|_| table! { "data" => true })
    }),
    ("CollectAdHocPollRequest*", collect_ad_hoc),
];

pub(super) fn all() -> Vec<(&'static str, Handler)> {
    let mut all = [
        classical::ALL,
        configuration::ALL,
        mesh::ALL,
        rendered::SINGLE,
        physical::SINGLE,
    ]
    .concat();
    for entry in catalogue::entries() {
        let Some((kind, name)) = Kind::NAMES
            .iter()
            .find(|(_, name)| entry.request.contains(name))
        else {
            continue;
        };
        let (pattern, own) = (
            entry.request.replace(name, "*"),
            if kind.is_rendered() {
                rendered::EACH
            } else {
                physical::EACH
            },
        );
        all.extend(
            COMMON
                .iter()
                .chain(own)
                .filter(|(wanted, _)| *wanted == pattern)
                .map(|(_, handler)| (entry.request, *handler)),
        );
    }
    all
}

impl Context<'_> {
    fn sensor_kind(&self) -> Kind {
        self.call
            .request
            .kind()
            .and_then(Kind::of)
            .expect("these handlers serve only requests that name a kind")
    }

    fn sensor_key(&self) -> Result<Key, Failure> {
        Ok((
            self.sensor_kind(),
            self.parse::<SensorName>()?.name.to_owned(),
        ))
    }

    /// The sensor that the request names. The game answers for an unknown one too, though with
    /// nothing.
    fn known_sensor(&mut self) -> Result<Option<Key>, Failure> {
        let (kind, name) = self.sensor_key()?;
        self.game.sensors.settle(&self.game.world, |_| true);
        if self.game.sensors.has(&(kind, name.clone())) {
            return Ok(Some((kind, name)));
        }
        let message = format!(
            "there is no {kind} '{name}'; it was closed, or went with its vehicle, or was never opened"
        );
        self.raise([Notice::harmless(NoticeKind::Sensor, message)])?;
        Ok(None)
    }

    fn sensor_notice(&mut self, message: String) -> Result<(), Failure> {
        self.raise([Notice::new(NoticeKind::Sensor, message)])
    }
}

fn send_ad_hoc(context: &mut Context) -> Results {
    let Some(key) = context.known_sensor()? else {
        return Ok(table! {});
    };
    let (world, sensors) = (&context.game.world, &mut context.game.sensors);
    let rendering = sensors
        .rendered
        .get_mut(&key)
        .map(|sensor| AdHoc::Rendering(sensor.ad_hoc(world).into()));
    let samples = sensors
        .physical
        .get_mut(&key)
        .map(|sensor| AdHoc::Samples(key.1.clone(), sensor.probe.hand_over(world)));
    Ok(
        table! { "data" => rendering.or(samples).map(|reading| sensors.keep_ad_hoc(key.0, reading, world)) },
    )
}

fn ad_hoc_id(context: &mut Context) -> Result<f64, Failure> {
    let (RequestId { request_id }, kind) = (context.parse()?, context.sensor_kind());
    if !context.game.sensors.has_ad_hoc(kind, request_id) {
        context.sensor_notice(format!(
            "an ad-hoc {kind} reading is unknown, was collected before, or was left for too long"
        ))?;
    }
    Ok(request_id)
}

fn collect_ad_hoc(context: &mut Context) -> Results {
    let (id, kind) = (ad_hoc_id(context)?, context.sensor_kind());
    match context.game.sensors.collect_ad_hoc(kind, id) {
        Some(AdHoc::Rendering(rendering)) => rendered::send(context, *rendering, Route::AdHoc),
        Some(AdHoc::Samples(name, samples)) => {
            Ok(table! { "data" => physical::collected(context, &(kind, name), &samples) })
        }
        None => Ok(table! { "data" => (!kind.is_rendered()).then_some(false) }),
    }
}
