//! One file of a vehicle's log.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};

use sim_content::UserFolder;
use tcom_protocol::Value;

use super::{Signal, SignalSource};

/// Maximum size of a file, so that a log that nobody stops does not fill the disk.
const MAX_FILE_BYTES: usize = 1 << 30;

/// An open CSV file whose first column is the time.
pub(super) struct CsvFile {
    /// The path as the client gave it, for error messages.
    path: String,
    writer: BufWriter<File>,
    written_bytes: usize,
    /// The signal of each column after the time. `None` stands for a column that stays empty.
    columns: Vec<Option<Signal>>,
}

impl CsvFile {
    /// Creates the file, and writes `header` to disk at once.
    pub fn create(
        folder: &UserFolder,
        path: &str,
        header: &[u8],
        columns: Vec<Option<Signal>>,
    ) -> Result<Self, String> {
        let file = folder
            .create(path)
            .map_err(|error| write_error(path, error))?;
        let mut csv_file = Self {
            path: path.to_owned(),
            writer: BufWriter::new(file),
            written_bytes: 0,
            columns,
        };
        csv_file.write(header)?;
        csv_file.flush()?;
        Ok(csv_file)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.written_bytes += bytes.len();
        if self.written_bytes > MAX_FILE_BYTES {
            return Err(write_error(&self.path, "it has reached 1 GiB"));
        }
        self.writer
            .write_all(bytes)
            .map_err(|error| write_error(&self.path, error))
    }

    pub fn flush(&mut self) -> Result<(), String> {
        self.writer
            .flush()
            .map_err(|error| write_error(&self.path, error))
    }

    /// Returns a row without its line break. A signal that has no value is written as `missing`.
    pub fn format_row(&self, time_s: f64, source: &SignalSource, missing: &str) -> String {
        let mut cells = Vec::with_capacity(1 + self.columns.len());
        cells.push(time_s.to_string());
        // Signals are numbers, flags or the game's own words, so no cell needs quotes.
        for column in &self.columns {
            let value = column.as_ref().map(|signal| signal.read(source));
            cells.push(match value {
                // Adding zero turns -0 into 0.
                Some(Value::Number(number)) => (number + 0.0).to_string(),
                Some(Value::Bool(flag)) => flag.to_string(),
                Some(Value::Text(word)) => word.into_string(),
                Some(_) => missing.to_owned(),
                None => String::new(),
            });
        }
        cells.join(",")
    }
}

fn write_error(path: &str, cause: impl Display) -> String {
    format!("Could not write \"{path}\": {cause}")
}
