//! `sample`: polls every vehicle of a running simulator into sample files.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use beamng_mock::parse;
use clap::Args;
use tcom_tools::{Address, SampleConfig};
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{CommandResult, print};

#[derive(Debug, Args)]
pub struct SampleOptions {
    /// The simulator's game-engine port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:25252")]
    to: Address,

    /// Samples a second to aim at; the file says what was reached
    #[arg(
        long,
        value_name = "HZ",
        default_value = "10",
        value_parser = parse_rate,
        allow_negative_numbers = true
    )]
    rate: f64,

    /// The first file. Each further scenario gets a number: FILE-2.json.gz
    #[arg(long, value_name = "FILE.json.gz")]
    out: PathBuf,

    /// Drop a run that is shorter
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "0",
        value_parser = parse::seconds,
        allow_negative_numbers = true
    )]
    min_length: f64,

    /// Stop after this long [default: at Ctrl-C, or when the simulator goes away]
    #[arg(
        long,
        value_name = "SECONDS",
        value_parser = parse::seconds,
        allow_negative_numbers = true
    )]
    duration: Option<f64>,

    /// Replace existing files
    #[arg(long)]
    overwrite: bool,
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse() {
        Ok(rate_hz) if (0.001..=1000.0).contains(&rate_hz) => Ok(rate_hz),
        _ => Err("give a rate from 0.001 to 1000"),
    }
}

pub fn run(options: SampleOptions) -> CommandResult {
    let mut console = Console::new(LevelFilter::INFO)?;
    let config = SampleConfig {
        host: options.to,
        rate_hz: options.rate,
        path: options.out,
        min_length_s: options.min_length,
        may_overwrite: options.overwrite,
    };
    let duration = options
        .duration
        .map_or(Duration::MAX, Duration::from_secs_f64);
    // Sampling stops at a signal or after `--duration`, whichever comes first.
    let stop = async {
        let _ = tokio::time::timeout(duration, console.signals.next()).await;
    };

    let saved = console
        .runtime
        .block_on(tcom_tools::sample(&config, stop))?;
    if saved.is_empty() {
        tracing::warn!("nothing is saved, since no run with a vehicle was long enough");
    }
    let lines: String = saved
        .iter()
        .map(|path| format!("{}\n", path.display()))
        .collect();
    print(lines);
    Ok(ExitCode::SUCCESS)
}
