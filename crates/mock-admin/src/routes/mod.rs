//! The handlers of the API, with one module for each group of routes.
//!
//! Each module registers its routes in an `add_routes` function, from which `openapi` builds both
//! the router and `/openapi.json`. That document shows the names of the handlers, and the names and
//! doc comments of the types that derive `JsonSchema`, so users see any change to those.

mod files;
mod journal;
mod recordings;
mod rules;
mod snapshots;
mod status;
mod world;

use std::sync::{Arc, Mutex};

use axum::routing::get;
use axum::{Json, Router};

pub use status::ready;

use crate::context::{Api, ApiContext};
use crate::error::ApiError;
use crate::openapi::{self, Routes};

/// The result of a handler that answers with JSON.
type JsonResult<T> = Result<Json<T>, ApiError>;

/// Returns all routes of the API, without any access checks.
pub fn router(context: ApiContext) -> Router {
    let mut routes = Routes::default();
    status::add_routes(&mut routes);
    world::add_routes(&mut routes);
    snapshots::add_routes(&mut routes);
    rules::add_routes(&mut routes);
    journal::add_routes(&mut routes);
    files::add_routes(&mut routes);
    recordings::add_routes(&mut routes);

    let operations = Arc::new(routes.operations);
    let get_openapi = get(async move || Json(openapi::describe(&operations)));
    let api = Api {
        context,
        snapshots: Mutex::default(),
    };
    routes
        .router
        .route("/openapi.json", get_openapi)
        .with_state(Arc::new(api))
}
