//! Lua chunks, and the game as Lua sees it.
//!
//! The crate `sim-lua` runs the chunks, and reaches the game through the `ScriptHost` in `host`.
//! Lua's API acts on the game by making requests. Most are messages of the protocol, and go to the
//! handlers that serve clients. Those that only Lua makes start in `api`.

mod api;
mod captures;
mod host;
mod roads;
mod state;

use sim_lua::ChunkReply;
use tcom_protocol::messages::{LuaMessage, QueueLuaCommandArgs, QueueLuaCommandReply};
use tcom_protocol::{Failure, Reply, Table};

use super::{Context, Handled, Response};

pub(super) fn handle(context: &mut Context, message: LuaMessage) -> Handled {
    use LuaMessage::*;
    match message {
        QueueLuaCommandGE(message) => context.serve(message, run_chunk),
        QueueLuaCommandVE(message) => context.serve(message, run_chunk),
    }
}

fn run_chunk(
    context: &mut Context,
    args: QueueLuaCommandArgs,
) -> Result<Response<QueueLuaCommandReply>, Failure> {
    let owner = context.lua_owner();
    match sim_lua::run_chunk(context, owner, args.chunk.clone(), args.wants_result)? {
        ChunkReply::Done(result) => Ok(QueueLuaCommandReply { result }.into()),
        // The game's reply to such a chunk has no fields at all, not even a type.
        ChunkReply::NotCompiled => Ok(Response::Raw(vec![Reply(Table::default())])),
    }
}
