//! Splits CSV text into rows, with their line numbers.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

/// Maximum length of a row. Without a limit, an unclosed quote would make one row of the whole
/// file.
pub const MAX_ROW_BYTES: u64 = 1 << 20;

/// One row of a CSV file.
pub struct Row {
    /// The line on which the row starts, counted from 1.
    pub line: u64,
    /// The trimmed cells, or `None` if the row reaches [`MAX_ROW_BYTES`].
    pub cells: Option<StringRecord>,
}

impl Row {
    fn is_blank(&self) -> bool {
        let cells = self.cells.as_ref();
        cells.is_some_and(|cells| cells.iter().all(str::is_empty))
    }
}

/// Returns the rows of `text` that are not blank.
pub fn split_rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    // The limit of `take` is set again for each row.
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes().take(0));
    let rows = std::iter::from_fn(move || {
        let start = reader.position().clone();
        let mut cells = StringRecord::new();
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        let has_row = reader.read_record(&mut cells).unwrap_or(true);
        let is_too_long = reader.get_ref().limit() == 0;
        if !has_row && !is_too_long {
            return None;
        }

        // The reader's position is the end of the previous row, before any blank lines.
        let rest = &text.as_bytes()[start.byte() as usize..];
        let blank_lines = rest.iter().take_while(|byte| **byte == b'\n').count();
        Some(Row {
            line: start.line() + blank_lines as u64,
            cells: if is_too_long { None } else { Some(cells) },
        })
    });
    rows.filter(|row| !row.is_blank())
}
