//! System.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum SystemMessage: "System";

    Hello(NoArgs) -> Table = setter(Port::Both)
        .keys(&["protocolVersion"])
        .reply("Hello");

    Quit(NoArgs) -> Table = setter(Port::Ge)
        .reply("Quit");

    GetSystemInfo(NoArgs) -> Table = query(Port::Ge)
        .since(20)
        .flags(&["cpu", "gpu", "os", "power"])
        .reply("GetSystemInfo");

    GetEnvironmentPaths(NoArgs) -> Table = query(Port::Ge)
        .since(23)
        .reply("GetEnvironmentPaths");

    Echo(NoArgs) -> Table = query(Port::Ge)
        .unused_by_beamngpy()
        .reply("Echo");
}
