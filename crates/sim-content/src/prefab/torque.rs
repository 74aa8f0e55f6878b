//! The prefab format of clients up to 1.26: TorqueScript blocks such as
//! `new Class(name) { key = "value"; };` (beamngpy/templates/prefab in 1.26.1).

use tcom_protocol::table;

use super::{PrefabError, PrefabObject};

/// The head of a block, up to its opening brace.
struct BlockStart<'a> {
    class: &'a str,
    name: &'a str,
    /// The text after the brace.
    rest: &'a str,
}

/// An assignment to a field.
struct Assignment<'a> {
    key: &'a str,
    value: &'a str,
    /// The text after the semicolon.
    rest: &'a str,
}

/// Parses a prefab into a flat list, in which each block comes before the blocks nested in it.
pub(super) fn parse(text: &str) -> Result<Vec<PrefabObject>, PrefabError> {
    let mut objects: Vec<PrefabObject> = Vec::new();
    // The blocks that are open, as indexes into `objects`.
    let mut open_blocks = Vec::new();
    let mut rest = text;
    let mut line = 1;
    loop {
        let statement = rest.trim_start();
        line += lines_consumed(rest, statement);
        let error = |cause: &str| PrefabError {
            line,
            cause: cause.to_owned(),
        };
        if statement.is_empty() {
            if !open_blocks.is_empty() {
                return Err(error("a block is not closed"));
            }
            return Ok(objects);
        }

        if statement.starts_with("//") {
            let line_end = statement.find('\n').unwrap_or(statement.len());
            rest = &statement[line_end..];
        } else if let Some(after_block) = statement.strip_prefix("};") {
            if open_blocks.pop().is_none() {
                return Err(error("no block is open"));
            }
            rest = after_block;
        } else if let Some(block) = parse_block_start(statement) {
            open_blocks.push(objects.len());
            let fields = table! {
                "class" => block.class.to_owned(),
                "name" => block.name.to_owned(),
            };
            objects.push(PrefabObject { line, fields });
            rest = block.rest;
        } else if let Some(assignment) = parse_assignment(statement) {
            let Some(&innermost) = open_blocks.last() else {
                return Err(error("a field lies outside any block"));
            };
            let fields = &mut objects[innermost].fields;
            fields.push(assignment.key.to_owned(), assignment.value.to_owned());
            rest = assignment.rest;
        } else {
            return Err(error("expected key = \"value\"; or a block"));
        }
        line += lines_consumed(statement, rest);
    }
}

/// Counts the line breaks in the part of `text` that comes before its suffix `rest`.
fn lines_consumed(text: &str, rest: &str) -> usize {
    text[..text.len() - rest.len()].matches('\n').count()
}

/// Parses `new Class(name) {` or `$Variable = new Class(name) {`.
fn parse_block_start(statement: &str) -> Option<BlockStart<'_>> {
    let creation = if statement.starts_with('$') {
        let (_, assigned) = statement.split_once('=')?;
        assigned.trim_start()
    } else {
        statement
    };
    let (head, rest) = creation.strip_prefix("new ")?.split_once('{')?;
    let (class, name) = head.trim().strip_suffix(')')?.split_once('(')?;
    Some(BlockStart {
        class: class.trim(),
        name: name.trim(),
        rest,
    })
}

/// Parses `key = "value";`. Quotes inside the value are not escaped, so only `";` ends it.
fn parse_assignment(statement: &str) -> Option<Assignment<'_>> {
    let (key, assigned) = statement.split_once('=')?;
    // A line break or a quote before the `=` means that the `=` belongs to a later statement.
    if key.contains(['\n', '"']) {
        return None;
    }
    let (value, rest) = assigned.trim_start().strip_prefix('"')?.split_once("\";")?;
    Some(Assignment {
        key: key.trim(),
        value,
        rest,
    })
}
