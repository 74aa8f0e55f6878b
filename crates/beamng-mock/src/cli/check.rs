//! `check`: fails a CI job that has passed on what the mock invented.

use clap::Args;
use clap::builder::BoolishValueParser;
use serde_json::Value as Json;
use tcom_protocol::printable;

use super::arguments::HealthOptions;
use super::http::Endpoint;
use super::{Outcome, health, report};

#[derive(Debug, Args)]
pub struct CheckOptions {
    /// Where its HTTP API is [default: where the other options say]
    #[arg(long, value_name = "URL")]
    admin_url: Option<Endpoint>,

    /// Also count what a reset has cleared
    #[arg(long, value_parser = BoolishValueParser::new())]
    since_start: bool,

    #[command(flatten)]
    described: HealthOptions,
}

pub fn run(CheckOptions { admin_url, since_start, described }: CheckOptions) -> Outcome {
    let settings = health::described(described);
    let own = || settings.http_port().filter(|port| *port > 0).map(|port| Endpoint::on(settings.host, port));
    let endpoint = admin_url.or_else(own).ok_or("these options describe no HTTP API; give --admin-url")?;
    let listed = endpoint.get(&format!("/notices?since_start={since_start}"), settings.admin_token.as_deref());
    let listed = listed.map_err(|error| {
        let is_absent = error.kind() == std::io::ErrorKind::ConnectionRefused;
        let remedy = if is_absent { "; check before it ends, or give its --admin-url" } else { "" };
        format!("cannot ask the beamng-mock at {endpoint}: {error}{remedy}")
    })?;
    let (Some(notices), Some(misses)) = (listed["notices"].as_array(), listed["misses"].as_array()) else {
        return Err(format!("something else than beamng-mock answers at {endpoint}").into());
    };
    let text = |value: &Json| printable(value.as_str().unwrap_or_default());
    let is_allowed = |notice: &&Json| settings.world.allow.iter().any(|kind| notice["kind"] == kind.to_string());
    let line = |item: &Json| {
        format!("{:>4} x {}: {}\n", item["count"].to_string(), text(&item["kind"]), text(&item["message"]))
    };
    let mut lines: String = notices.iter().filter(|notice| !is_allowed(notice)).chain(misses).map(line).collect();
    lines.extend((listed["dropped"] != 0).then(|| format!("{} more are not listed\n", listed["dropped"])));
    report(if lines.is_empty() { "no notice and no replay miss\n" } else { &lines }, !lines.is_empty())
}
