//! What a vehicle records of itself as time passes: CSV logs in the user folder, and samples that a
//! client fetches.

mod sampler;
mod signal;
mod statistics;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, PoisonError};

pub use sampler::{Quantity, Sampler};
use signal::Moment;
pub use signal::{Signal, WHEELS, wheel};
use sim_core::Vehicle;
pub use statistics::StatisticsSettings;
use tcom_protocol::Value;

use crate::UserFolder;
use crate::vehicle_session::VehicleSession;

/// The game's physics step.
const TICK_S: f64 = 0.0005;
/// A log that nobody stops must not fill the disk.
const MAX_FILE_BYTES: usize = 1 << 30;

/// When rows are due.
#[derive(Debug, Clone, Copy)]
struct Schedule {
    started_at_s: f64,
    period_ticks: u32,
    taken: u64,
}

impl Schedule {
    fn new(now_s: f64, period_ticks: u32) -> Self {
        Self {
            started_at_s: now_s,
            period_ticks,
            taken: 0,
        }
    }

    /// The next row that is due: its time since the start, and how long ago that was.
    fn next(&mut self, now_s: f64) -> Option<[f64; 2]> {
        let time_s = ((self.taken + 1) * u64::from(self.period_ticks)) as f64 / TICK_S.recip();
        let ago_s = Some(now_s - self.started_at_s - time_s).filter(|ago_s| *ago_s > -1e-9)?;
        self.taken += 1;
        Some([time_s, ago_s.max(0.0)])
    }
}

/// One file. Its first column is the time.
struct Sheet {
    path: String,
    file: BufWriter<File>,
    written_bytes: usize,
    /// `None` for one that stays empty.
    columns: Vec<Option<Signal>>,
}

impl Sheet {
    fn create(
        folder: &UserFolder,
        path: &str,
        header: &[u8],
        columns: Vec<Option<Signal>>,
    ) -> Result<Self, String> {
        let file = folder
            .create(path)
            .map_err(|error| format!("Could not write \"{path}\": {error}"))?;
        let mut sheet = Self {
            path: path.to_owned(),
            file: BufWriter::new(file),
            written_bytes: 0,
            columns,
        };
        sheet
            .write(header)
            .and_then(|()| sheet.flush())
            .map(|()| sheet)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.written_bytes += bytes.len();
        let fits = self.written_bytes <= MAX_FILE_BYTES;
        let written = if fits {
            self.file.write_all(bytes)
        } else {
            Err(io::Error::other("it has reached 1 GiB"))
        };
        written.map_err(|error| format!("Could not write \"{}\": {error}", self.path))
    }

    fn flush(&mut self) -> Result<(), String> {
        self.file
            .flush()
            .map_err(|error| format!("Could not write \"{}\": {error}", self.path))
    }

    /// Signals are numbers, flags or the game's own words, so no cell needs quotes.
    fn row(&self, time_s: f64, moment: &Moment, missing: &str) -> String {
        let cell = |column: &Option<Signal>| match column.as_ref().map(|signal| signal.read(moment))
        {
            Some(Value::Number(number)) => (number + 0.0).to_string(),
            Some(Value::Bool(flag)) => flag.to_string(),
            Some(Value::Text(word)) => word.into_string(),
            Some(_) => missing.to_owned(),
            None => String::new(),
        };
        [time_s.to_string()]
            .into_iter()
            .chain(self.columns.iter().map(cell))
            .collect::<Vec<_>>()
            .join(",")
    }
}

#[derive(Debug, Clone, Copy)]
enum Form {
    /// Of client 1.36: one file, with a row every so many ticks.
    Signals(Schedule),
    /// Of the clients before it: a row in the first frame, and then in the first one after each
    /// period.
    Statistics {
        started_at_s: f64,
        period_s: f64,
        due_at_s: f64,
    },
}

/// A running log. Dropping it completes its files.
#[derive(Clone)]
pub struct Log {
    form: Form,
    sheets: Arc<Mutex<Vec<Sheet>>>,
}

impl std::fmt::Debug for Log {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.form.fmt(out)
    }
}

impl Log {
    /// A signal that is `None` gets an empty column.
    pub fn of_signals(
        folder: &UserFolder,
        path: &str,
        signals: Vec<(&str, Option<Signal>)>,
        period_ticks: u32,
        now_s: f64,
    ) -> Result<Self, String> {
        // A spreadsheet would run a name that starts like a formula.
        let as_text = |name: &str| {
            format!(
                "{}{name}",
                if name.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                    "'"
                } else {
                    ""
                }
            )
        };
        let mut header = csv::Writer::from_writer(Vec::new());
        let names = ["timestamp"]
            .into_iter()
            .chain(signals.iter().map(|(name, _)| *name));
        header
            .write_record(names.map(as_text))
            .map_err(|error| error.to_string())?;
        let header = header.into_inner().map_err(|error| error.to_string())?;
        let sheet = Sheet::create(
            folder,
            path,
            &header,
            signals.into_iter().map(|(_, signal)| signal).collect(),
        )?;
        Ok(Self {
            form: Form::Signals(Schedule::new(now_s, period_ticks)),
            sheets: Arc::new(Mutex::new(vec![sheet])),
        })
    }

    fn follow(&mut self, vehicle: &Vehicle, now_s: f64) -> Result<(), String> {
        let (mut sheets, mut moment) = (
            self.sheets.lock().unwrap_or_else(PoisonError::into_inner),
            Moment::of(vehicle),
        );
        match &mut self.form {
            Form::Signals(schedule) => {
                while let Some([time_s, ago_s]) = schedule.next(now_s) {
                    moment.motion = vehicle.motion().earlier(ago_s);
                    let row = sheets[0].row(time_s, &moment, "");
                    sheets[0].write((row + "\n").as_bytes())?;
                }
            }
            Form::Statistics {
                started_at_s,
                period_s,
                due_at_s,
            } if now_s + 1e-9 >= *due_at_s => {
                *due_at_s = now_s + *period_s;
                for sheet in sheets.iter_mut() {
                    let row = sheet.row(now_s - *started_at_s, &moment, "nil");
                    sheet.write(format!("\n{row},").as_bytes())?;
                }
            }
            Form::Statistics { .. } => {}
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<(), String> {
        self.sheets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter_mut()
            .try_for_each(Sheet::flush)
    }
}

/// Records the frame that has just ended. Gives the cause if that ends the log.
pub fn follow_frame(
    fittings: &mut VehicleSession,
    vehicle: &Vehicle,
    now_s: f64,
) -> Option<String> {
    fittings
        .sampler
        .iter_mut()
        .for_each(|sampler| sampler.follow(vehicle, now_s));
    let cause = fittings.log.as_mut()?.follow(vehicle, now_s).err()?;
    fittings.log = None;
    Some(cause)
}
