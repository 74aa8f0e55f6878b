//! The requests with which clients connect and disconnect.
//!
//! These requests differ between releases of the client, so they are matched outside the recorded
//! order. Recent releases send `GetSystemInfo` and `GetEnvironmentPaths` by themselves
//! (beamngpy/beamng/beamng.py).

use tcom_capture::{Exchange, Message};
use tcom_protocol::messages::{GetEnvironmentPaths, GetSystemInfo, Hello, Quit};
use tcom_protocol::{Reply, Request, Table, table};

/// The sections that `GetSystemInfo` can ask for (beamngpy/api/beamng/system.py).
const SYSTEM_INFO_SECTIONS: [&str; 4] = ["os", "cpu", "gpu", "power"];

/// The recorded replies to the requests with which a client connects.
#[derive(Debug, Default)]
pub(crate) struct HandshakeReplies {
    /// The first reply to `GetEnvironmentPaths`.
    environment_paths: Option<Table>,
    /// The first reply to `GetSystemInfo` for each set of sections.
    system_infos: Vec<Table>,
}

impl HandshakeReplies {
    /// Keeps the reply of a handshake exchange. Returns `false` for any other exchange, which
    /// belongs in the index.
    pub fn try_add(&mut self, exchange: &Exchange) -> bool {
        let Some(message_type) = exchange.message_type() else {
            return false;
        };
        // An error reply has no type, and is matched like any other reply.
        let reply = exchange.reply.as_ref().map(Message::table);
        match (
            message_type,
            reply.filter(|reply| message_type.is_reply(reply)),
        ) {
            (GetEnvironmentPaths::TYPE, Some(reply)) => {
                if self.environment_paths.is_none() {
                    self.environment_paths = Some(reply.clone());
                }
            }
            (GetSystemInfo::TYPE, Some(reply)) => {
                let has_same_sections = |known| sections_of(known) == sections_of(reply);
                if !self.system_infos.iter().any(has_same_sections) {
                    self.system_infos.push(reply.clone());
                }
            }
            // The backend answers these two by itself.
            (Hello::TYPE | Quit::TYPE, _) => {}
            _ => return false,
        }
        true
    }

    /// Returns the recorded reply, if `request` is part of the handshake and there is one.
    pub fn reply_to(&self, request: &Request) -> Option<&Table> {
        match request.message_type()? {
            GetEnvironmentPaths::TYPE => self.environment_paths.as_ref(),
            GetSystemInfo::TYPE => {
                // The smallest reply that has all the wanted sections fits best.
                let wanted = sections_of(request.table());
                self.system_infos
                    .iter()
                    .filter(|reply| wanted.iter().all(|section| reply.get(section).is_some()))
                    .min_by_key(|reply| sections_of(reply).len())
            }
            _ => None,
        }
    }
}

/// Makes up a reply to a handshake request, so that a client can connect to a recording that lacks
/// one.
pub(crate) fn neutral_reply(request: &Request) -> Option<Table> {
    let message_type = request.message_type()?;
    let fields = match message_type {
        GetEnvironmentPaths::TYPE => table! {
            "home" => "/beamng-mock",
            "user" => "/beamng-mock/user/current",
        },
        GetSystemInfo::TYPE if matches!(sections_of(request.table())[..], [] | ["os"]) => {
            let os = table! { "type" => if cfg!(windows) { "windows" } else { "linux" } };
            table! { "tech" => true, "os" => os }
        }
        _ => return None,
    };
    Some(Reply::of(message_type, fields).0)
}

/// Returns the sections that a `GetSystemInfo` request asks for, or that its reply holds.
fn sections_of(message: &Table) -> Vec<&'static str> {
    SYSTEM_INFO_SECTIONS
        .into_iter()
        .filter(|section| message[section].is_truthy())
        .collect()
}
