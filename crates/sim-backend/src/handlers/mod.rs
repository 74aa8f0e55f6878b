//! The handlers of requests, with one module for each family of requests.
//!
//! [`dispatch`] serves a request in these steps:
//!
//! 1. It looks the request up in the catalogue of `tcom-protocol`, which says whether the request
//!    is served, on which port, and with which replies. A request of an unknown type is offered to
//!    the Lua extensions.
//! 2. It finds the request's [`Handler`] in the families' `ALL` tables. A request that is in the
//!    catalogue and has no handler is only acknowledged.
//! 3. The handler parses the fields, checks them and raises its notices, and only then changes the
//!    game. It reaches everything through its [`Context`], and returns the fields of the reply.
//! 4. The sensors catch up with the handler's edits, and the catalogue turns the fields into
//!    replies. If anything has to be rendered first, the host gets a job that makes the replies on
//!    another thread.
//!
//! Lua's API reaches the same handlers through [`serve_lua`].
//!
//! Where a handler copies a quirk, a comment names its source. A path that ends in `.lua` is in the
//! `lua` folder of the game's release 0.33. One that starts with `beamngpy/` is in BeamNGpy 1.36.

mod ai;
mod captures;
mod context;
mod driving;
mod environment;
mod equipment;
mod logging;
mod lua;
mod meshes;
mod parts;
mod platoons;
mod roads;
mod scenarios;
mod scene_tree;
mod screen;
mod scripts;
mod sensors;
mod settings;
mod signals;
mod structure;
mod system;
mod terrain;
mod time;
mod traffic;
mod vehicles;
mod waypoints;

use std::sync::LazyLock;

pub use ai::take_stall_notices;
pub use context::Context;
pub use lua::serve_lua;
use rustc_hash::FxHashMap;
use tcom_protocol::catalogue::{self, Entry, Support};
use tcom_protocol::{Call, Failure, JobOutput, Reply, Table, lint};
pub use traffic::Traffic;

use crate::sensors::write_streams;

/// The fields of a reply, without its `type`, or the error to send instead.
type HandlerResult = Result<Table, Failure>;

/// A function that serves one type of request. It checks everything, and raises its notices, before
/// it changes anything.
type Handler = fn(&mut Context) -> HandlerResult;

/// All handlers by name. See [`find_handler`] for the form of the names.
static HANDLERS: LazyLock<FxHashMap<&str, Handler>> = LazyLock::new(|| {
    let families = [
        system::ALL,
        time::ALL,
        scenarios::ALL,
        vehicles::ALL,
        driving::ALL,
        environment::ALL,
        ai::ALL,
        scripts::ALL,
        roads::ALL,
        waypoints::ALL,
        meshes::ALL,
        scene_tree::ALL,
        terrain::ALL,
        traffic::ALL,
        signals::ALL,
        platoons::ALL,
        equipment::ALL,
        parts::ALL,
        structure::ALL,
        screen::ALL,
        settings::ALL,
        logging::ALL,
        lua::ALL,
    ];
    families
        .into_iter()
        .flatten()
        .copied()
        .chain(sensors::all())
        .collect()
});

/// Returns the handler for a row of the catalogue.
///
/// A handler is named by the request's type. A row that applies only when some field is set may
/// have a handler of its own, named `Type?field`.
fn find_handler(entry: &Entry) -> Option<Handler> {
    if let Some(field) = entry.when_set
        && let Some(handler) = HANDLERS.get(format!("{}?{field}", entry.request).as_str())
    {
        return Some(*handler);
    }
    HANDLERS.get(entry.request).copied()
}

/// The prefixes of the request types that can add much to the world. These requests are refused
/// when memory is short, and all others are still served.
const GROWING_REQUEST_PREFIXES: [&str; 9] = [
    "Open",
    "Spawn",
    "LoadScenario",
    "Create",
    "Import",
    "Terrain",
    "Peaks",
    "SendAdHoc",
    "QueueLua",
];

/// Serves the request in `context`, and returns its replies. A failure becomes an error reply.
pub fn dispatch(mut context: Context) -> Vec<Reply> {
    let replies = try_dispatch(&mut context);
    // Even a failed request may have edited the world, since a Lua chunk can fail halfway.
    context.game.sensors.apply_world_edits(&context.game.world);
    replies.unwrap_or_else(|failure| vec![failure.into()])
}

fn try_dispatch(context: &mut Context) -> Result<Vec<Reply>, Failure> {
    let request = context.call.request;
    let Some(request_type) = request.kind() else {
        // The error text is the game's own (common/tech/techCommunication.lua).
        return Err(Failure::error("Got message without message type."));
    };
    let Some(entry) = catalogue::lookup(request) else {
        // The game lets extensions handle unknown types (common/tech/techCommunication.lua).
        return match crate::lua::offer_request(context, context.origin_vehicle_id())? {
            Some(replies) => Ok(replies),
            None => Err(context.refuse(format!("'{request_type}' is no known request type"))),
        };
    };
    check_request(context, request_type, entry)?;

    let fields = match find_handler(entry) {
        Some(handler) => handler(context)?,
        None => Table::default(),
    };
    if let Some(replies) = context.raw_replies.take() {
        return Ok(replies);
    }
    Ok(build_replies(context, entry, fields))
}

/// Makes the checks that apply to every known request, before its handler runs.
fn check_request(context: &mut Context, request_type: &str, entry: &Entry) -> Result<(), Failure> {
    let Call {
        request, origin, ..
    } = context.call;
    if let Some(reason) = lint::wrong_port(request, origin) {
        return Err(context.refuse(reason));
    }
    if entry.support == Support::Refused {
        let reason = entry.reason.unwrap_or_default();
        return Err(context.refuse(format!("'{request_type}' is not served: {reason}")));
    }
    if let Some(field) = lint::overlong_name(request) {
        let rule = format!("must be at most {} bytes long", lint::MAX_NAME_BYTES);
        return Err(context.bad_field(field, &rule));
    }
    let can_grow_world = GROWING_REQUEST_PREFIXES
        .iter()
        .any(|prefix| request_type.starts_with(prefix));
    if can_grow_world {
        platform::memory::check_long_lived_allocation(0)
            .map_err(|cause| context.over_budget(&cause))?;
    }
    Ok(())
}

/// Turns a handler's fields into replies. If the reply or a streaming sensor needs rendering, the
/// host gets a job that renders and then makes the replies.
fn build_replies(context: &mut Context, entry: &'static Entry, fields: Table) -> Vec<Reply> {
    let sensors = &mut context.game.sensors;
    sensors.apply_world_edits(&context.game.world);
    let stream_updates = sensors.take_stream_updates_from_requests();
    let deferred_reply = context.deferred_reply.take();
    if stream_updates.is_empty() && deferred_reply.is_none() {
        return entry.replies(fields, context.call.dialect);
    }

    let pool = context.installation.render_pool.clone();
    let dialect = *context.call.dialect;
    context.host.offload(Box::new(move || {
        // A streaming client must find its shared memory up to date once it has the reply.
        let output = write_streams(&pool, stream_updates);
        let result = match deferred_reply {
            Some(make_fields) => make_fields(&pool),
            None => Ok(fields),
        };
        let replies = match result {
            Ok(fields) => entry.replies(fields, &dialect),
            Err(cause) => vec![Failure::error(cause).into()],
        };
        JobOutput { replies, ..output }
    }))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn catalogue_and_handlers_agree() {
        for entry in catalogue::entries() {
            match entry.support {
                Support::Modelled | Support::Stored => {
                    assert!(find_handler(entry).is_some(), "{entry:?}")
                }
                Support::Refused => assert!(find_handler(entry).is_none(), "{entry:?}"),
                Support::Acknowledged => {}
            }
        }

        let known_types: BTreeSet<_> = catalogue::entries()
            .iter()
            .map(|entry| entry.request)
            .collect();
        for name in HANDLERS.keys() {
            let request_type = name.split('?').next().unwrap();
            assert!(known_types.contains(request_type), "{name}");
        }
    }
}
