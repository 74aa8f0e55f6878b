//! The handlers of requests, with one module for each family of messages.
//!
//! [`dispatch`] serves a request in these steps:
//!
//! 1. It makes the checks that the request's declaration calls for, such as that of its port. A
//!    request of an unknown type, or one that the game's release lacks, is offered to the Lua
//!    extensions.
//! 2. [`call_handler`] picks the family's module, whose `handle` picks the handler. Both are
//!    exhaustive matches, so a message without a handler does not compile.
//! 3. [`Context::serve`] parses the arguments and calls the handler. The handler checks everything
//!    and raises its notices, and only then changes the game. It returns the typed reply, or a
//!    [`Response`] if that reply has to be rendered first.
//! 4. The sensors catch up with the handler's edits, and the declaration turns the reply's fields
//!    into replies. If anything has to be rendered first, the server gets a job that makes the
//!    replies on another thread.
//!
//! Lua's API reaches the same handlers through `lua`.
//!
//! Where a handler copies a quirk, a comment names its source. A path that ends in `.lua` is in the
//! `lua` folder of the game's release 0.33. One that starts with `beamngpy/` is in BeamNGpy 1.36.

mod ai;
mod classical_sensors;
mod compat;
mod context;
mod driving;
mod environment;
mod equipment;
mod logging;
mod lua;
mod meshes;
mod parts;
mod platoons;
mod response;
mod roads;
mod scenarios;
mod scene_tree;
mod screen;
mod scripts;
mod sensor_configuration;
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

use backend_api::Effect;
use tcom_protocol::messages::{Declaration, MessageType, Support, UpdateScenario};
use tcom_protocol::{Failure, Table, lint};

pub use context::Context;
use response::{Handled, Response};

use crate::sensors::write_streams;

/// Serves the request in `context`, and adds its replies to the context's effects. A failure
/// becomes an error reply.
pub fn dispatch(context: &mut Context) {
    if let Err(failure) = try_dispatch(context) {
        context.effects.push(failure.into());
    }
    // Even a failed request may have edited the world, since a Lua chunk can fail halfway.
    context.game.sensors.apply_world_edits(&context.game.world);
}

fn try_dispatch(context: &mut Context) -> Result<(), Failure> {
    let Some(message) = context.call.request.message_type() else {
        return offer_to_extensions(context);
    };
    if is_missing_from_release(context, message) {
        return offer_to_extensions(context);
    }
    let declaration = message.declaration();
    check_request(context, declaration)?;
    let response = call_handler(context, message)?;
    add_replies(context, declaration, response);
    Ok(())
}

/// Whether the game that the client meets has no handler for a known request.
///
/// One protocol version can span several game releases. So a server without `--protocol` serves
/// every request, apart from the one that no release since 0.31 is known to handle.
fn is_missing_from_release(context: &Context, message: MessageType) -> bool {
    if message == UpdateScenario::TYPE {
        return !context.game.world.release.answers_get_states;
    }
    let dialect = context.call.dialect;
    dialect.is_pinned && !message.declaration().is_in_game(dialect.version)
}

/// Lets the Lua extensions handle a request that has no handler, as the game does
/// (common/tech/techCommunication.lua).
fn offer_to_extensions(context: &mut Context) -> Result<(), Failure> {
    let Some(name) = context.call.request.kind() else {
        return Err(Failure::error("Got message without message type."));
    };
    let request = context.call.request;
    let Some(replies) = sim_lua::offer_to_extensions(context, context.lua_owner(), request)? else {
        if request.message_type().is_some() {
            // The game gives this error too, so no notice is due.
            let minor = context.game.world.release.protocol_minor;
            let reason = format!("the game of protocol v1.{minor} has no request '{name}'");
            return Err(Failure::not_handled(&reason));
        }
        return Err(context.refuse(format!("'{name}' is no known request type")));
    };
    context
        .effects
        .extend(replies.into_iter().map(Effect::Reply));
    Ok(())
}

/// Makes the checks that apply to every known request, before its handler runs.
fn check_request(context: &mut Context, declaration: &Declaration) -> Result<(), Failure> {
    let request = context.call.request;
    if let Some(reason) = lint::wrong_port(request, context.call.origin.port()) {
        return Err(context.refuse(reason));
    }
    if let Support::Refused(reason) = declaration.support {
        return Err(context.refuse(format!("'{}' is not served: {reason}", declaration.name)));
    }
    if let Some(field) = lint::overlong_name(request) {
        let rule = format!("must be at most {} bytes long", lint::MAX_NAME_BYTES);
        return Err(context.bad_field(field, &rule));
    }
    check_allocation(context, declaration)
}

/// Fails if the request would keep memory, and the budget is spent.
fn check_allocation(context: &Context, declaration: &Declaration) -> Result<(), Failure> {
    if declaration.allocates {
        platform::memory::check_long_lived_allocation(0)
            .map_err(|cause| context.over_budget(&cause))?;
    }
    Ok(())
}

fn call_handler(context: &mut Context, message: MessageType) -> Handled {
    match message {
        MessageType::System(message) => system::handle(context, message),
        MessageType::Time(message) => time::handle(context, message),
        MessageType::Settings(message) => settings::handle(context, message),
        MessageType::Lua(message) => lua::handle(context, message),
        MessageType::Scenarios(message) => scenarios::handle(context, message),
        MessageType::Vehicles(message) => vehicles::handle(context, message),
        MessageType::Parts(message) => parts::handle(context, message),
        MessageType::Driving(message) => driving::handle(context, message),
        MessageType::Structure(message) => structure::handle(context, message),
        MessageType::Equipment(message) => equipment::handle(context, message),
        MessageType::Ai(message) => ai::handle(context, message),
        MessageType::Waypoints(message) => waypoints::handle(context, message),
        MessageType::Scripts(message) => scripts::handle(context, message),
        MessageType::Logging(message) => logging::handle(context, message),
        MessageType::SceneTree(message) => scene_tree::handle(context, message),
        MessageType::Meshes(message) => meshes::handle(context, message),
        MessageType::Roads(message) => roads::handle(context, message),
        MessageType::Terrain(message) => terrain::handle(context, message),
        MessageType::Environment(message) => environment::handle(context, message),
        MessageType::Screen(message) => screen::handle(context, message),
        MessageType::Traffic(message) => traffic::handle(context, message),
        MessageType::Signals(message) => signals::handle(context, message),
        MessageType::Platoons(message) => platoons::handle(context, message),
        MessageType::ClassicalSensors(message) => classical_sensors::handle(context, message),
        MessageType::SensorConfiguration(message) => sensor_configuration::handle(context, message),
        MessageType::Sensor(message) => sensors::handle(context, message),
        // `check_request` refuses these for clients, so only Lua's API can get here.
        MessageType::Refused(_) => Err(Failure::error(format!(
            "'{}' is no request of the API",
            message.name()
        ))),
    }
}

/// Turns a handler's response into replies. If the reply or a streaming sensor needs rendering, the
/// server gets a job that renders and then makes the replies.
fn add_replies(
    context: &mut Context,
    declaration: &'static Declaration,
    response: Response<Table>,
) {
    if let Response::Raw(replies) = response {
        context
            .effects
            .extend(replies.into_iter().map(Effect::Reply));
        return;
    }

    let sensors = &mut context.game.sensors;
    sensors.apply_world_edits(&context.game.world);
    let stream_updates = sensors.take_stream_updates_from_requests();
    let dialect = *context.call.dialect;
    if stream_updates.is_empty()
        && let Response::Now(fields) = response
    {
        context
            .effects
            .extend(declaration.replies(fields, &dialect).map(Effect::Reply));
        return;
    }

    let pool = context.installation.render_pool.clone();
    context.effects.push(Effect::RunJob(Box::new(move || {
        // A streaming client must find its shared memory up to date once it has the reply.
        let mut effects = write_streams(&pool, stream_updates);
        match response.finish(&pool) {
            Ok(fields) => effects.extend(declaration.replies(fields, &dialect).map(Effect::Reply)),
            Err(failure) => effects.push(failure.into()),
        }
        effects
    })));
}
