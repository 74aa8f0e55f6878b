//! Lua.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum LuaMessage: "Lua";

    QueueLuaCommandGE(NoArgs) -> Table = setter(Port::Ge)
        .query_flag("resp")
        .allocates()
        .keys(&["chunk"])
        .flags(&["resp"])
        .reply("ExecutedLuaChunkGE");

    QueueLuaCommandVE(NoArgs) -> Table = setter(Port::Vehicle)
        .query_flag("resp")
        .allocates()
        .keys(&["chunk"])
        .flags(&["resp"])
        .reply("ExecutedLuaChunkVE");
}
