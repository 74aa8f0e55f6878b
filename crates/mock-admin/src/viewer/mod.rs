//! The viewer: one page, and the routes that only it uses. They may change with it.

mod film;
mod live;
mod log;
mod scenery;
mod sight;
mod tracks;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tcom_protocol::scene::{Scene, SensorSign, Sight};

pub use film::Film;
pub use live::{Live, Watch, World};
use log::Line;
use scenery::Drawing;
pub use scenery::ReadPrefab;
use tracks::Car;

use crate::{Error, aside};

const POLICY: &str = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'";

macro_rules! assets {
    ($($route:literal $file:literal $kind:literal)+) => {
        &[$(($route, concat!("text/", $kind, "; charset=utf-8"), include_str!(concat!("../../web/", $file)))),+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "/" "index.html" "html"
    "/view/style.css" "style.css" "css"
    "/view/app.js" "app.js" "javascript"
    "/view/common.js" "common.js" "javascript"
    "/view/log.js" "log.js" "javascript"
    "/view/map.js" "map.js" "javascript"
    "/view/paint.js" "paint.js" "javascript"
    "/view/panel.js" "panel.js" "javascript"
    "/view/timeline.js" "timeline.js" "javascript"
};

/// What the page asks for. Each route reads its own part.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Wish {
    /// The time in a file.
    time: f64,
    /// A vehicle or a sensor.
    name: String,
    /// Of a message.
    number: u64,
    /// Words that a line of the log must hold.
    filter: String,
    /// Whether the log is to show only errors, faults and notices.
    problems: bool,
}

/// All that changes from frame to frame.
#[derive(Debug, Default, Serialize)]
pub struct Moment {
    title: String,
    time: f64,
    /// Only a file has one.
    duration: Option<f64>,
    paused: bool,
    level: Option<String>,
    player: Option<String>,
    /// Text, since JavaScript's numbers have too few bits.
    scene_revision: String,
    cars: BTreeMap<String, Car>,
    /// In a file, where each car has been. For a live world the page keeps these two itself.
    trails: BTreeMap<String, Vec<[f32; 2]>>,
    /// In a file, the recent past of the car that was named.
    history: Vec<(f64, Car)>,
    drawings: Vec<Drawing>,
    sensors: Vec<SensorSign>,
}

/// What is viewed. Its methods may block.
pub trait Source: Send + Sync {
    /// The world at that time, or now.
    fn moment(&self, wish: &Wish) -> Moment;

    /// Its roads and objects.
    fn scene(&self, wish: &Wish) -> Scene;

    /// The last reading of the sensor that is named.
    fn sight(&self, wish: &Wish) -> Option<Sight>;

    /// The last lines of the log, oldest first.
    fn log(&self, wish: &Wish) -> Vec<Line>;

    /// The whole request and reply of that number.
    fn message(&self, wish: &Wish) -> Option<Value>;
}

pub(crate) fn routes(source: Arc<dyn Source>) -> Router {
    type Answer = fn(&dyn Source, &Wish) -> Option<Response>;
    let answers: [(_, Answer); 5] = [
        ("/view/moment", |source, wish| {
            Some(Json(source.moment(wish)).into_response())
        }),
        ("/view/scene", |source, wish| {
            Some(Json(source.scene(wish)).into_response())
        }),
        ("/view/log", |source, wish| {
            Some(Json(source.log(wish)).into_response())
        }),
        ("/view/message", |source, wish| {
            Some(Json(source.message(wish)?).into_response())
        }),
        ("/view/sight", |source, wish| {
            sight::encode(source.sight(wish)?)
        }),
    ];
    let routes = answers
        .into_iter()
        .fold(Router::new(), |routes, (route, answer)| {
            let handle = async move |State(source): State<Arc<dyn Source>>,
                                     Query(wish): Query<Wish>| {
                aside(move || {
                    answer(&*source, &wish).ok_or_else(|| Error::missing("such thing to show"))
                })
                .await
            };
            routes.route(route, get(handle))
        });
    let routes = ASSETS.iter().fold(routes, |routes, &(route, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (CACHE_CONTROL, "no-cache"),
        ];
        routes.route(route, get(async move || (headers, text)))
    });
    routes.with_state(source)
}
