//! The data that a vehicle records about itself as time passes.
//!
//! A [`VehicleLog`] writes CSV files into the user folder, with a [`Signal`] in each column.
//! BeamNGpy 1.36 starts one with [`VehicleLog::start_signal_log`] and chooses the signals itself.
//! Earlier clients get the fixed files of [`StatisticsSettings::start_log`]. A [`SampleRecorder`]
//! instead keeps its samples in memory until the client fetches them.
//!
//! The request handlers store a log or a recorder in the vehicle's session. After each frame, the
//! game calls `VehicleSession::record_frame`, which takes the rows and samples that have fallen due
//! in it.

mod csv_file;
mod sample_recorder;
mod signal;
mod statistics;

use std::sync::{Arc, Mutex, PoisonError};

use csv_file::CsvFile;
pub use sample_recorder::{Quantity, SampleRecorder};
pub use signal::Signal;
use signal::SignalSource;
use sim_content::UserFolder;
use sim_core::Vehicle;
pub use statistics::StatisticsSettings;

/// The length of the game's physics step, in which clients give sampling periods.
const TICK_S: f64 = 0.0005;
/// How early a sample may be taken, to allow for rounding errors in the simulated time.
const TIME_TOLERANCE_S: f64 = 1e-9;

/// The times of samples that are a fixed number of physics ticks apart. Several may fall into one
/// frame.
#[derive(Debug, Clone, Copy)]
struct Schedule {
    started_at_s: f64,
    period_ticks: u32,
    /// The number of the tick at whose end the next sample is due, counted from 1.
    next_tick: u64,
}

/// The time of a sample that is due.
struct SampleTime {
    /// The number of ticks since the start.
    tick: u64,
    /// How long before the end of the frame the sample was due.
    ago_s: f64,
}

impl Schedule {
    fn new(now_s: f64, first_tick: u32, period_ticks: u32) -> Self {
        Self {
            started_at_s: now_s,
            period_ticks,
            next_tick: first_tick.into(),
        }
    }

    /// Returns the time of the next sample if it is due, and counts that sample as taken.
    fn next_due(&mut self, now_s: f64) -> Option<SampleTime> {
        let tick = self.next_tick;
        let ago_s = now_s - self.started_at_s - ticks_to_s(tick);
        let is_due = ago_s > -TIME_TOLERANCE_S;
        if !is_due {
            return None;
        }
        self.next_tick += u64::from(self.period_ticks);
        Some(SampleTime {
            tick,
            ago_s: ago_s.max(0.0),
        })
    }
}

fn ticks_to_s(ticks: u64) -> f64 {
    // Dividing by the whole number of ticks a second gives times that print as short decimals.
    ticks as f64 / TICK_S.recip()
}

/// The two formats of log, each with the state that decides when its next row is due.
#[derive(Debug, Clone, Copy)]
enum LogFormat {
    /// The signal log of BeamNGpy 1.36: one file, with a row every so many ticks.
    Signals(Schedule),
    /// The statistics log of earlier clients. It has a row in the first frame, and then in the
    /// first frame after each period (vehicle/extensions/vehicleStatsLogger.lua).
    Statistics {
        started_at_s: f64,
        period_s: f64,
        due_at_s: f64,
    },
}

/// A running CSV log of one vehicle. Dropping it completes its files.
#[derive(Clone)]
pub struct VehicleLog {
    format: LogFormat,
    /// The open files, which clones share because a file cannot be copied.
    files: Arc<Mutex<Vec<CsvFile>>>,
}

impl std::fmt::Debug for VehicleLog {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.format.fmt(formatter)
    }
}

impl VehicleLog {
    fn new(format: LogFormat, files: Vec<CsvFile>) -> Self {
        Self {
            format,
            files: Arc::new(Mutex::new(files)),
        }
    }

    /// Starts a signal log at `path`. Each of `signals` is a column's title and its signal, and a
    /// signal of `None` gives an empty column.
    pub fn start_signal_log(
        folder: &UserFolder,
        path: &str,
        signals: Vec<(&str, Option<Signal>)>,
        period_ticks: u32,
        now_s: f64,
    ) -> Result<Self, String> {
        let mut titles = vec!["timestamp".to_owned()];
        let mut columns = Vec::new();
        for (title, signal) in signals {
            titles.push(escape_formula(title));
            columns.push(signal);
        }

        let mut header = csv::WriterBuilder::new()
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::new());
        header
            .write_record(titles)
            .map_err(|error| error.to_string())?;
        let header = header.into_inner().map_err(|error| error.to_string())?;

        let file = CsvFile::create(folder, path, &header, columns)?;
        let format = LogFormat::Signals(Schedule::new(now_s, period_ticks, period_ticks));
        Ok(Self::new(format, vec![file]))
    }

    /// Writes the rows that have fallen due by `now_s`.
    pub fn write_due_rows(&mut self, vehicle: &Vehicle, now_s: f64) -> Result<(), String> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let mut source = SignalSource::new(vehicle);
        match &mut self.format {
            LogFormat::Signals(schedule) => {
                let file = &mut files[0];
                while let Some(time) = schedule.next_due(now_s) {
                    source.motion = vehicle.motion().earlier(time.ago_s);
                    let row = file.format_row(ticks_to_s(time.tick), &source, "");
                    file.write((row + "\r\n").as_bytes())?;
                }
            }
            LogFormat::Statistics {
                started_at_s,
                period_s,
                due_at_s,
            } => {
                if now_s + TIME_TOLERANCE_S >= *due_at_s {
                    *due_at_s = now_s + *period_s;
                    // The game starts a row with its line break, ends it with a comma, and writes
                    // a missing value as `nil` (vehicle/extensions/vehicleStatsLogger.lua).
                    for file in files.iter_mut() {
                        let row = file.format_row(now_s - *started_at_s, &source, "nil");
                        file.write(format!("\n{row},").as_bytes())?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Writes all buffered rows to disk.
    pub fn flush(&self) -> Result<(), String> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        for file in files.iter_mut() {
            file.flush()?;
        }
        Ok(())
    }
}

/// Puts an apostrophe before a title that a spreadsheet would run as a formula.
fn escape_formula(title: &str) -> String {
    if title.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{title}")
    } else {
        title.to_owned()
    }
}
