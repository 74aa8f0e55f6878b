//! The viewer: one web page, and the routes under `/view/` that only the page uses.
//!
//! The page's files are in `web/`, and are embedded in the binary. The page polls `/view/moment`
//! for a [`ViewFrame`]. When a revision number in that frame changes, it fetches the map
//! (`/view/scene`) or a sensor's reading (`/view/sight`). `/view/log` and `/view/message` serve the
//! message log. These routes and their JSON may change together with the page.
//!
//! Every route asks a [`ViewSource`], of which there are two:
//!
//! - [`LiveView`] shows a running world. It reads the simulation if there is one, and otherwise
//!   what its [`TrafficObserver`] has seen.
//! - [`CaptureTimeline`] reads a file once, and can then show any time in it. `trajectory` keeps
//!   its vehicles' motion.
//!
//! Both get the meaning of messages from [`tcom_protocol::observer`], as events. They use
//! `observed_level` to rebuild a level from the events, `drawings` for the debug drawings in it,
//! `preview` for the readings of cameras and lidars, and `log` for the log's lines.

mod capture;
mod drawings;
mod live;
mod log;
mod observed_level;
mod observer;
mod preview;
mod trajectory;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use backend_api::map_view::{MapView, SensorInfo, SensorPreview};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use capture::CaptureTimeline;
use drawings::Drawing;
pub use live::{LiveView, WorldAccess};
use log::LogLine;
pub use observed_level::ReadPrefab;
pub use observer::TrafficObserver;
use trajectory::VehicleSample;

use crate::blocking::run_blocking;
use crate::error::ApiError;

/// The page's content security policy: it loads nothing from elsewhere, and no page may embed it.
const SECURITY_POLICY: &str =
    "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'";

/// One file of the page.
struct Asset {
    route: &'static str,
    content_type: &'static str,
    text: &'static str,
}

/// Embeds files of `web/`. Each is given as its route, its name, and its subtype of `text/`.
macro_rules! assets {
    ($($route:literal $file:literal $subtype:literal)+) => {
        &[$(Asset {
            route: $route,
            content_type: concat!("text/", $subtype, "; charset=utf-8"),
            text: include_str!(concat!("../../web/", $file)),
        }),+]
    };
}

const ASSETS: &[Asset] = assets! {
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

/// A sample counts as past at this much before its time, so that rounding does not hide it.
const TIME_TOLERANCE_S: f64 = 1e-9;

/// The query parameters of the routes under `/view/`. Each route reads only some of them.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ViewQuery {
    /// The time to show of a file.
    #[serde(rename = "time")]
    time_s: f64,
    /// The name of a vehicle or of a sensor.
    name: String,
    /// The number of a message in the log.
    number: u64,
    /// Words that each line of the log must hold.
    filter: String,
    /// Whether the log is to show only errors, faults and notices.
    #[serde(rename = "problems")]
    only_problems: bool,
}

/// Everything on the page that changes from frame to frame.
#[derive(Debug, Default, Serialize)]
pub struct ViewFrame {
    title: String,
    #[serde(rename = "time")]
    time_s: f64,
    /// The length of a file, or `None` for a live world.
    #[serde(rename = "duration")]
    duration_s: Option<f64>,
    paused: bool,
    level: Option<String>,
    /// The name of the player's vehicle.
    player: Option<String>,
    /// A number that changes when the map does. It is sent as text, because JavaScript's numbers
    /// have too few bits.
    #[serde(rename = "scene_revision")]
    map_revision: String,
    #[serde(rename = "cars")]
    vehicles: BTreeMap<String, VehicleSample>,
    /// The recent positions of each vehicle in a file. For a live world the page collects them.
    trails: BTreeMap<String, Vec<[f32; 2]>>,
    /// The recent samples, each with its time, of the vehicle that the query names in a file. For a
    /// live world the page collects them.
    history: Vec<(f64, VehicleSample)>,
    drawings: Vec<Drawing>,
    sensors: Vec<SensorInfo>,
}

/// The live world or the file that the viewer shows. Any method may block.
pub trait ViewSource: Send + Sync {
    /// Returns the state of a file at the query's time, or of a live world now.
    fn frame(&self, query: &ViewQuery) -> ViewFrame;

    /// Returns the roads and objects of the level at the query's time.
    fn map(&self, query: &ViewQuery) -> MapView;

    /// Returns the last reading of the sensor that the query names.
    fn preview(&self, query: &ViewQuery) -> Option<SensorPreview>;

    /// Returns the last lines of the log that pass the query's filters, oldest first.
    fn log(&self, query: &ViewQuery) -> Vec<LogLine>;

    /// Returns the whole request and reply that have the query's number.
    fn message(&self, query: &ViewQuery) -> Option<Value>;
}

/// Returns the routes of the page's files, and of the data that the page fetches from `source`.
pub(crate) fn router(source: Arc<dyn ViewSource>) -> Router {
    let mut router = Router::new()
        .route("/view/moment", get_from_source(get_frame))
        .route("/view/scene", get_from_source(get_map))
        .route("/view/log", get_from_source(get_log))
        .route("/view/message", get_from_source(get_message))
        .route("/view/sight", get_from_source(get_preview));
    for asset in ASSETS {
        let headers = [
            (CONTENT_TYPE, asset.content_type),
            (CONTENT_SECURITY_POLICY, SECURITY_POLICY),
            (CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(asset.route, get(async move || (headers, asset.text)));
    }
    router.with_state(source)
}

/// Makes a `GET` handler that runs `respond` on a blocking thread. `None` becomes status 404.
fn get_from_source(
    respond: fn(&dyn ViewSource, &ViewQuery) -> Option<Response>,
) -> MethodRouter<Arc<dyn ViewSource>> {
    let handler = async move |State(source): State<Arc<dyn ViewSource>>,
                              Query(query): Query<ViewQuery>| {
        run_blocking(move || {
            respond(&*source, &query).ok_or_else(|| ApiError::not_found("such thing to show"))
        })
        .await
    };
    get(handler)
}

fn get_frame(source: &dyn ViewSource, query: &ViewQuery) -> Option<Response> {
    Some(Json(source.frame(query)).into_response())
}

fn get_map(source: &dyn ViewSource, query: &ViewQuery) -> Option<Response> {
    Some(Json(source.map(query)).into_response())
}

fn get_log(source: &dyn ViewSource, query: &ViewQuery) -> Option<Response> {
    Some(Json(source.log(query)).into_response())
}

fn get_message(source: &dyn ViewSource, query: &ViewQuery) -> Option<Response> {
    Some(Json(source.message(query)?).into_response())
}

fn get_preview(source: &dyn ViewSource, query: &ViewQuery) -> Option<Response> {
    preview::encode(source.preview(query)?)
}
