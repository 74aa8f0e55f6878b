//! `check`: fails a CI job that has passed on what the mock made up.

use std::time::Duration;

use beamng_mock::{Allowed, NoticeKind, RunFailure};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use serde_json::Value as Json;
use tcom_protocol::printable;

use super::arguments::HealthOptions;
use super::http::Endpoint;
use super::{Outcome, health, report, verdict};

/// The server first writes out its recording.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Args)]
pub struct CheckOptions {
    /// Where its HTTP API is [default: where the other options say]
    #[arg(long, value_name = "URL")]
    admin_url: Option<Endpoint>,

    /// With false, count only what came after the last reset
    #[arg(long, value_name = "true|false", default_value = "true", default_missing_value = "true", num_args = 0..=1)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    since_start: bool,

    #[command(flatten)]
    described: HealthOptions,
}

pub fn run(
    CheckOptions {
        admin_url,
        since_start,
        described,
    }: CheckOptions,
) -> Outcome {
    let settings = health::described(described);
    let own = || {
        settings
            .http_port()
            .filter(|port| *port > 0)
            .map(|port| Endpoint::on(settings.host, port))
    };
    let endpoint = admin_url
        .or_else(own)
        .ok_or("these options describe no HTTP API; give --admin-url")?;
    let listed = endpoint.get(
        &format!("/notices?since_start={since_start}"),
        settings.admin_token.as_deref(),
        PATIENCE,
    );
    let listed = listed.map_err(|error| {
        let is_absent = error.kind() == std::io::ErrorKind::ConnectionRefused;
        let remedy = if is_absent {
            "; check before it ends, or give its --admin-url"
        } else {
            ""
        };
        format!("cannot ask the beamng-mock at {endpoint}: {error}{remedy}")
    })?;
    let [Some(notices), Some(failures), Some(idle_rules)] =
        ["notices", "failures", "idle_rules"].map(|key| listed[key].as_array())
    else {
        return Err(format!(
            "something else than this release of beamng-mock answers at {endpoint}"
        )
        .into());
    };
    let mut failures: Vec<_> = failures.iter().map(read_failure).collect();
    failures.retain(|failure| !is_allowed(failure, &settings.world.allow));

    let mut harmless = String::new();
    for notice in notices.iter().map(read_failure) {
        if !failures
            .iter()
            .any(|failure| (&failure.kind, &failure.message) == (&notice.kind, &notice.message))
        {
            harmless += &verdict::line(notice.count, &notice.kind, &notice.message);
        }
    }
    if listed["dropped"] != 0 {
        harmless += &format!("{} more are not listed\n", listed["dropped"]);
    }
    let idle: String = idle_rules
        .iter()
        .map(|rule| format!("    {}\n", text(rule)))
        .collect();
    let sections = [
        ("Notices that fail nothing", harmless),
        ("Rules that never fired", idle),
        ("What fails the run", verdict::list(&failures)),
    ];
    let mut printed = String::new();
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        printed += &format!("{title}:\n{lines}");
    }
    if failures.is_empty() {
        printed += "Nothing fails the run.\n";
    }
    report(printed, !failures.is_empty())
}

fn text(value: &Json) -> String {
    printable(value.as_str().unwrap_or_default())
}

fn read_failure(item: &Json) -> RunFailure {
    let [kind, message, remedy] = ["kind", "message", "remedy"].map(|key| text(&item[key]));
    let count = item["count"].as_u64().unwrap_or_default();
    RunFailure {
        kind,
        message,
        count,
        remedy,
        is_omission: item["is_omission"] == true,
    }
}

/// A miss and an incomplete recording are no notices, and nothing accepts them.
fn is_allowed(failure: &RunFailure, allowed: &[Allowed]) -> bool {
    failure
        .kind
        .parse::<NoticeKind>()
        .is_ok_and(|kind| allowed.iter().any(|allowed| allowed.covers(kind)))
}
