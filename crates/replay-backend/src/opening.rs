//! The requests with which clients open and close. They differ between releases, so they stand
//! outside the order.

use tcom_capture::Exchange;
use tcom_protocol::{Request, Table, table};

const SECTIONS: [&str; 4] = ["os", "cpu", "gpu", "power"];

#[derive(Debug, Default)]
pub(crate) struct Opening {
    paths: Option<Table>,
    /// One for each set of sections.
    system: Vec<Table>,
}

impl Opening {
    /// Keeps the exchange, if it is such a one.
    pub fn take(&mut self, exchange: &Exchange) -> bool {
        let reply = exchange
            .reply
            .as_ref()
            .filter(|reply| reply.kind() == exchange.kind())
            .map(|reply| reply.table());
        match (exchange.kind(), reply) {
            ("GetEnvironmentPaths", Some(reply)) => {
                drop(self.paths.get_or_insert_with(|| reply.clone()))
            }
            ("GetSystemInfo", Some(reply))
                if !self
                    .system
                    .iter()
                    .any(|known| sections(known) == sections(reply)) =>
            {
                self.system.push(reply.clone());
            }
            ("GetSystemInfo", Some(_)) | ("Hello" | "Quit", _) => {}
            _ => return false,
        }
        true
    }

    /// The recorded reply to such a request.
    pub fn recorded(&self, request: &Request) -> Option<&Table> {
        let has_all = |reply: &&Table| {
            sections(&request.0)
                .iter()
                .all(|wanted| reply.get(wanted).is_some())
        };
        match request.kind()? {
            "GetEnvironmentPaths" => self.paths.as_ref(),
            "GetSystemInfo" => self
                .system
                .iter()
                .filter(has_all)
                .min_by_key(|reply| sections(reply).len()),
            _ => None,
        }
    }
}

/// What lets a client open a recording that lacks these replies.
pub(crate) fn invented(request: &Request) -> Option<Table> {
    match request.kind()? {
        kind @ "GetEnvironmentPaths" => Some(
            table! { "type" => kind.to_owned(), "home" => "/beamng-mock", "user" => "/beamng-mock/user/current" },
        ),
        kind @ "GetSystemInfo" if sections(&request.0).iter().all(|section| *section == "os") => {
            let system = table! { "type" => if cfg!(windows) { "windows" } else { "linux" } };
            Some(table! { "type" => kind.to_owned(), "tech" => true, "os" => system })
        }
        _ => None,
    }
}

fn sections(message: &Table) -> Vec<&'static str> {
    SECTIONS
        .into_iter()
        .filter(|section| message[section].is_truthy())
        .collect()
}
