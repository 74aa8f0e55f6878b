//! The dialect of clients up to 1.26: TorqueScript blocks of `new Class(name) { key = "value"; };`.

use tcom_protocol::table;

use super::{Object, PrefabError};

pub(super) fn parse(text: &str) -> Result<Vec<Object>, PrefabError> {
    let mut objects: Vec<Object> = Vec::new();
    // The blocks that are open, as indexes into `objects`.
    let mut open = Vec::new();
    let (mut rest, mut line) = (text, 1);
    loop {
        let statement = rest.trim_start();
        line += rest[..rest.len() - statement.len()].matches('\n').count();
        let error = |cause: &str| PrefabError {
            line,
            cause: cause.to_owned(),
        };
        rest = if statement.is_empty() {
            return if open.is_empty() {
                Ok(objects)
            } else {
                Err(error("a block is not closed"))
            };
        } else if statement.starts_with("//") {
            &statement[statement.find('\n').unwrap_or(statement.len())..]
        } else if let Some(after) = statement.strip_prefix("};") {
            open.pop().ok_or_else(|| error("no block is open"))?;
            after
        } else if let Some((class, name, after)) = block_start(statement) {
            open.push(objects.len());
            objects.push(Object {
                line,
                fields: table! { "class" => class.to_owned(), "name" => name.to_owned() },
            });
            after
        } else {
            let (key, value, after) =
                field(statement).ok_or_else(|| error("expected key = \"value\"; or a block"))?;
            let owner = *open
                .last()
                .ok_or_else(|| error("a field lies outside any block"))?;
            objects[owner].fields.push(key.to_owned(), value.to_owned());
            after
        };
        line += statement[..statement.len() - rest.len()]
            .matches('\n')
            .count();
    }
}

/// The class, the name and what follows, for `new Class(name) {` or
/// `$Variable = new Class(name) {`.
fn block_start(statement: &str) -> Option<(&str, &str, &str)> {
    let creation = if statement.starts_with('$') {
        statement.split_once('=')?.1.trim_start()
    } else {
        statement
    };
    let (head, after) = creation.strip_prefix("new ")?.split_once('{')?;
    let (class, name) = head.trim().strip_suffix(')')?.split_once('(')?;
    Some((class.trim(), name.trim(), after))
}

/// The key, the value and what follows. Quotes inside the value are not escaped.
fn field(statement: &str) -> Option<(&str, &str, &str)> {
    let (key, assigned) = statement.split_once('=')?;
    let (value, after) = assigned.trim_start().strip_prefix('"')?.split_once("\";")?;
    Some((key.trim(), value, after)).filter(|_| !key.contains(['\n', '"']))
}
