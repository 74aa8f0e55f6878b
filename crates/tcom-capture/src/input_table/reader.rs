//! Reads an input table, in the many forms in which people and spreadsheets save one.

use std::io::Read;
use std::path::Path;

use csv::StringRecord;

use super::header::{find_header, is_header, parse_header};
use super::row_parser::RowParser;
use super::rows::{MAX_ROW_BYTES, split_rows};
use crate::{CaptureError, Location, Progress, Record, input};

/// Maximum size of a table. A table is read into memory whole, because its rows must be sorted.
const MAX_BYTES: u64 = 256 << 20;
/// Maximum number of rows, which is enough for an hour of four cars at 60 Hz.
const MAX_ROWS: usize = 1_000_000;

/// Returns whether a file is meant as an input table, judging by its name and its first bytes.
pub fn is_input_table(path: &Path, start: &[u8]) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz");
    name.ends_with(".csv")
        || name.ends_with(".tsv")
        || find_header(&String::from_utf8_lossy(start)).is_some()
}

/// Reads a table, and returns a `Control` request for each row, sorted by time.
pub fn read(path: &Path, progress: &Progress) -> Result<Vec<Record>, CaptureError> {
    let text = read_text(path, progress)?;
    let file = Location::start_of(path);
    let Some(header) = find_header(&text) else {
        let cause = "no row has a 'time' column beside others";
        return Err(file.at_line(1).error(cause));
    };
    let has_unmatched_quote = text.matches('"').count() % 2 == 1;

    let mut parser = RowParser::new(&text, header.delimiter);
    let mut columns = Vec::new();
    let mut records = Vec::new();
    for row in split_rows(&text, header.delimiter).filter(|row| row.line >= header.line) {
        let location = file.at_line(row.line);
        let Some(cells) = row.cells else {
            return Err(location.error(format_args!(
                "the row is over {MAX_ROW_BYTES} bytes long; is a quote open?"
            )));
        };
        if has_unmatched_quote && cells.iter().any(|cell| cell.contains('\n')) {
            return Err(location.error("a quote is not closed"));
        }

        if row.line == header.line {
            columns = parse_header(&cells, &location)?;
            parser.is_from_recording = has_position_columns(&cells);
        } else if is_data_row(&cells) {
            if records.len() == MAX_ROWS {
                return Err(location.error(format_args!(
                    "a chart may have at most {MAX_ROWS} rows; split it"
                )));
            }
            let record = parser
                .parse(&columns, &cells, &location)
                .map_err(|cause| location.error(cause))?;
            records.push(record);
        }
    }
    // Times must rise for each vehicle, but the vehicles may stand one after another.
    records.sort_by(|left, right| left.time_s.total_cmp(&right.time_s));
    Ok(records)
}

/// Reads the whole file as text, with all line ends converted to `\n`.
fn read_text(path: &Path, progress: &Progress) -> Result<String, CaptureError> {
    let mut bytes = Vec::new();
    input::open(path, progress)?
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| CaptureError::in_file(path, error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(CaptureError::in_file(
            path,
            format_args!("a chart may have at most {MAX_BYTES} bytes"),
        ));
    }

    // A file that is not UTF-8 is assumed to come from Excel's plain "CSV" format.
    let text = String::from_utf8(bytes).unwrap_or_else(|error| {
        let (text, ..) = encoding_rs::WINDOWS_1252.decode(error.as_bytes());
        text.into_owned()
    });
    if text.contains('\r') {
        return Ok(text.replace("\r\n", "\n").replace('\r', "\n"));
    }
    Ok(text)
}

/// Returns whether a header has the columns `x`, `y` and `z`, as one from `capture convert` does.
fn has_position_columns(header: &StringRecord) -> bool {
    let has_column = |name: &str| header.iter().any(|heading| heading == name);
    has_column("x") && has_column("y") && has_column("z")
}

/// Returns `false` for a repeated header, a comment, and a row that only states the default units.
fn is_data_row(cells: &StringRecord) -> bool {
    let is_default_unit = |cell: &str| {
        matches!(
            cell.trim_matches(['(', ')', '[', ']']),
            "" | "-" | "s" | "0-1"
        )
    };
    !is_header(cells) && !cells[0].starts_with("# ") && !cells.iter().all(is_default_unit)
}
