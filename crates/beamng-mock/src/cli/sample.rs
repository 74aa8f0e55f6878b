//! `sample`.

use std::path::PathBuf;

use beamng_mock::seconds;
use clap::Args;
use tcom_tools::{Address, Sampling};
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{Outcome, report};

#[derive(Debug, Args)]
pub struct SampleOptions {
    /// The simulator's game-engine port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:25252")]
    to: Address,

    /// Samples a second to aim at; the file says what was reached
    #[arg(long, value_name = "HZ", default_value = "10", value_parser = rate, allow_negative_numbers = true)]
    rate: f64,

    /// The first file. Each further scenario gets a number: FILE-2.json.gz
    #[arg(long, value_name = "FILE.json.gz")]
    out: PathBuf,

    /// Drop a run that is shorter
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds, allow_negative_numbers = true)]
    min_length: f64,

    /// Stop after this long [default: at Ctrl-C, or when the simulator goes away]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    duration: Option<f64>,

    /// Replace existing files
    #[arg(long)]
    overwrite: bool,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|rate_hz| (0.001..=1000.0).contains(rate_hz))
        .ok_or("give a rate from 0.001 to 1000")
}

pub fn run(
    SampleOptions {
        to,
        rate,
        out,
        min_length,
        duration,
        overwrite,
    }: SampleOptions,
) -> Outcome {
    let Console {
        runtime, signals, ..
    } = &mut Console::new(LevelFilter::INFO)?;
    let sampling = Sampling {
        host: to,
        rate_hz: rate,
        path: out,
        min_length_s: min_length,
        may_overwrite: overwrite,
    };
    let longest = duration.map_or(std::time::Duration::MAX, std::time::Duration::from_secs_f64);
    let saved = runtime.block_on(tcom_tools::sample(&sampling, async {
        drop(tokio::time::timeout(longest, signals.next()).await)
    }))?;
    if saved.is_empty() {
        tracing::warn!("nothing is saved, since no run with a vehicle was long enough");
    }
    report(
        saved
            .iter()
            .map(|path| format!("{}\n", path.display()))
            .collect::<String>(),
        false,
    )
}
