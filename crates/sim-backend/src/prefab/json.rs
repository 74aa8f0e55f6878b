//! The dialect of clients from 1.27: one object a line, in something like JSON.
//!
//! It has trailing commas and Python literals, and strings are not escaped, so no JSON parser reads
//! it.

use tcom_protocol::msgpack::MAX_DEPTH;
use tcom_protocol::{Table, Value};

use super::{Object, PrefabError};

pub(super) fn parse(text: &str) -> Result<Vec<Object>, PrefabError> {
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, text)| !text.trim().is_empty() && !text.trim().starts_with("//"));
    lines
        .map(|(line, text)| {
            object(text)
                .map(|fields| Object { line, fields })
                .map_err(|cause| PrefabError { line, cause })
        })
        .collect()
}

fn object(line: &str) -> Result<Table, String> {
    let mut cursor = Cursor { rest: line };
    match line
        .trim_start()
        .starts_with('{')
        .then(|| cursor.value(0))
        .transpose()?
    {
        Some(Value::Table(fields)) if cursor.rest.trim().is_empty() => Ok(fields),
        _ => Err("a line must hold one object".to_owned()),
    }
}

struct Cursor<'a> {
    rest: &'a str,
}

impl Cursor<'_> {
    fn eat(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn expected(&self, what: &str) -> String {
        format!(
            "expected {what} at \"{}\"",
            self.rest.chars().take(30).collect::<String>()
        )
    }

    /// `depth` is 1 for the fields of the line's own object.
    fn value(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("values nest more than {MAX_DEPTH} deep"));
        }
        if self.eat('{') {
            let mut table = Table::default();
            self.items('}', |cursor| {
                let key = cursor.scalar(ends_nested)?;
                if !cursor.eat(':') {
                    return Err(cursor.expected("':'"));
                }
                cursor.value(depth + 1).map(|value| table.push(key, value))
            })?;
            return Ok(table.into());
        }
        for (open, close) in [('[', ']'), ('(', ')')] {
            if self.eat(open) {
                let mut items = Vec::new();
                self.items(close, |cursor| {
                    cursor.value(depth + 1).map(|item| items.push(item))
                })?;
                return Ok(items.into());
            }
        }
        self.scalar(if depth == 1 { ends_field } else { ends_nested })
    }

    fn items(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(',') && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(())
    }

    fn scalar(&mut self, is_end: fn(&str) -> bool) -> Result<Value, String> {
        for quote in ['"', '\''] {
            if self.eat(quote) {
                return self.string(quote, is_end);
            }
        }
        let end = self
            .rest
            .find([',', ':', '(', ')', ']', '}'])
            .unwrap_or(self.rest.len());
        let word = self.rest[..end].trim();
        if word.is_empty() {
            return Err(self.expected("a value"));
        }
        self.rest = &self.rest[end..];
        // NumPy writes its numbers as np.float64(1.5).
        if let Some((argument, rest)) = self
            .rest
            .strip_prefix('(')
            .and_then(|call| call.split_once(')'))
        {
            self.rest = rest;
            return Ok(literal(argument));
        }
        Ok(literal(word))
    }

    /// A quote ends the string only where what follows it fits, since quotes inside are not
    /// escaped.
    fn string(&mut self, quote: char, is_end: fn(&str) -> bool) -> Result<Value, String> {
        let mut ends = self.rest.match_indices(quote).map(|(at, _)| at);
        let end = ends
            .find(|at| is_end(&self.rest[at + 1..]))
            .ok_or_else(|| self.expected("a string that ends"))?;
        let text = self.rest[..end].replace("\\\"", "\"");
        self.rest = &self.rest[end + 1..];
        Ok(text.into())
    }
}

fn literal(word: &str) -> Value {
    match word {
        "true" | "True" => true.into(),
        "false" | "False" => false.into(),
        "null" | "None" => Value::Nil,
        _ => word
            .parse::<f64>()
            .map_or_else(|_| word.to_owned().into(), Value::from),
    }
}

/// Whether `rest` is the end of the line's object, or starts its next field.
fn ends_field(rest: &str) -> bool {
    let is_last = |rest: &str| {
        rest.trim_start()
            .strip_prefix('}')
            .is_some_and(|rest| rest.trim_start().is_empty())
    };
    let is_key = |rest: &str| {
        let after_key = rest
            .trim_start()
            .strip_prefix('"')
            .and_then(|key| key.split_once('"'));
        after_key.is_some_and(|(_, rest)| rest.trim_start().starts_with(':'))
    };
    is_last(rest)
        || rest
            .trim_start()
            .strip_prefix(',')
            .is_some_and(|rest| is_last(rest) || is_key(rest))
}

fn ends_nested(rest: &str) -> bool {
    rest.trim_start().starts_with([',', ':', ')', ']', '}'])
}
