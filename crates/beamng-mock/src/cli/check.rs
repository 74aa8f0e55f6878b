//! `check`: asks a running server whether its run has failed, so that a CI job does not pass on
//! answers that the mock has made up.

use std::io;
use std::time::Duration;

use beamng_mock::{Allowed, NoticeKind, RunFailure, Settings};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use serde_json::Value as Json;
use tcom_protocol::printable;

use super::arguments::HealthOptions;
use super::http::Endpoint;
use super::{CommandResult, Error, exit_code, failures, health, print};

/// The timeout is long because the server writes out its recording before it answers.
const REPLY_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, Args)]
pub struct CheckOptions {
    /// Where the server's HTTP API is [default: where the other options say]
    #[arg(long, value_name = "URL")]
    admin_url: Option<Endpoint>,

    /// With false, count only what came after the last reset
    #[arg(
        long,
        value_name = "true|false",
        default_value = "true",
        default_missing_value = "true",
        num_args = 0..=1
    )]
    #[arg(
        action = ArgAction::Set,
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    since_start: bool,

    #[command(flatten)]
    target: HealthOptions,
}

pub fn run(options: CheckOptions) -> CommandResult {
    let settings = health::server_settings(options.target);
    let endpoint = match (options.admin_url, settings.http_port()) {
        (Some(endpoint), _) => endpoint,
        (None, Some(port @ 1..)) => Endpoint::local(settings.host, port),
        _ => return Err("these options describe no HTTP API; give --admin-url".into()),
    };

    let body = fetch_notices(&endpoint, &settings, options.since_start)?;
    let (Some(notices), Some(run_failures), Some(idle_rules)) = (
        body["notices"].as_array(),
        body["failures"].as_array(),
        body["idle_rules"].as_array(),
    ) else {
        let message =
            format!("something else than this release of beamng-mock answers at {endpoint}");
        return Err(message.into());
    };
    let mut run_failures: Vec<_> = run_failures.iter().map(parse_failure).collect();
    run_failures.retain(|failure| !is_allowed(failure, &settings.simulation.allow));

    let mut harmless_lines = String::new();
    for notice in notices.iter().map(parse_failure) {
        let is_failure = run_failures
            .iter()
            .any(|failure| failure.kind == notice.kind && failure.message == notice.message);
        if !is_failure {
            harmless_lines += &failures::format_line(notice.count, &notice.kind, &notice.message);
        }
    }
    if body["dropped"] != 0 {
        harmless_lines += &format!("{} more are not listed\n", body["dropped"]);
    }
    let idle_lines: String = idle_rules
        .iter()
        .map(|rule| format!("    {}\n", printable_text(rule)))
        .collect();

    let mut output = String::new();
    for (title, lines) in [
        ("Notices that fail nothing", harmless_lines),
        ("Rules that never fired", idle_lines),
        ("What fails the run", failures::format_list(&run_failures)),
    ] {
        if !lines.is_empty() {
            output += &format!("{title}:\n{lines}");
        }
    }
    if run_failures.is_empty() {
        output += "Nothing fails the run.\n";
    }
    print(output);
    Ok(exit_code(!run_failures.is_empty()))
}

/// Returns the body of `GET /notices`.
fn fetch_notices(
    endpoint: &Endpoint,
    settings: &Settings,
    since_start: bool,
) -> Result<Json, Error> {
    let route = format!("/notices?since_start={since_start}");
    let token = settings.admin_token.as_deref();
    endpoint.get(&route, token, REPLY_TIMEOUT).map_err(|error| {
        let hint = if error.kind() == io::ErrorKind::ConnectionRefused {
            "; check before it ends, or give its --admin-url"
        } else {
            ""
        };
        format!("cannot ask the beamng-mock at {endpoint}: {error}{hint}").into()
    })
}

/// Returns a JSON string in a form that is safe for a terminal. Any other value gives "".
fn printable_text(value: &Json) -> String {
    printable(value.as_str().unwrap_or_default())
}

/// Reads a failure, or a notice, which has some of the same keys.
fn parse_failure(item: &Json) -> RunFailure {
    RunFailure {
        kind: printable_text(&item["kind"]),
        message: printable_text(&item["message"]),
        count: item["count"].as_u64().unwrap_or_default(),
        remedy: printable_text(&item["remedy"]),
        is_omission: item["is_omission"] == true,
    }
}

/// Whether `--allow` accepts `failure`. A replay miss and an incomplete recording are not notices,
/// so nothing accepts them.
fn is_allowed(failure: &RunFailure, allowed: &[Allowed]) -> bool {
    failure
        .kind
        .parse::<NoticeKind>()
        .is_ok_and(|kind| allowed.iter().any(|allowed| allowed.covers(kind)))
}
