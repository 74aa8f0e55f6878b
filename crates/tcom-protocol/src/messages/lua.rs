//! Chunks of Lua that a client has the game run.

use super::Arguments;
use super::declaration::{Port, setter};
use crate::{Failure, Request, Value};

messages! {
    /// A message that runs a chunk of Lua.
    pub enum LuaMessage: "Lua";

    /// Runs a chunk in the game engine's Lua state.
    QueueLuaCommandGE(QueueLuaCommandArgs<'a>) -> QueueLuaCommandReply = setter(Port::Ge)
        .query_flag("resp")
        .allocates()
        .keys(&["chunk"])
        .flags(&["resp"])
        .reply("ExecutedLuaChunkGE");

    /// Runs a chunk in a vehicle's Lua state.
    QueueLuaCommandVE(QueueLuaCommandArgs<'a>) -> QueueLuaCommandReply = setter(Port::Vehicle)
        .query_flag("resp")
        .allocates()
        .keys(&["chunk"])
        .flags(&["resp"])
        .reply("ExecutedLuaChunkVE");
}

/// The arguments of a request that runs a chunk.
#[derive(Debug)]
pub struct QueueLuaCommandArgs<'a> {
    /// The chunk's source, which is a string but need not be UTF-8.
    pub chunk: &'a Value,
    /// Whether the reply is to hold the chunk's first result.
    pub wants_result: bool,
}

impl<'a> Arguments<'a> for QueueLuaCommandArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let chunk = &request["chunk"];
        if chunk.as_bytes().is_none() {
            return Err(request.bad_field("chunk", "must be text"));
        }
        Ok(Self {
            chunk,
            wants_result: request.field("resp")?,
        })
    }
}

wire_struct! {
    /// The reply to a request that runs a chunk.
    pub struct QueueLuaCommandReply {
        /// The chunk's first result as text, or nil.
        result as "resp": Value,
    }
}
