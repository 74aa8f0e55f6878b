//! The prefab format of clients from 1.27: one object a line, in something like JSON.
//!
//! No JSON parser reads this format. The client's template (beamngpy/templates/prefab.json) leaves
//! trailing commas, fills in Python literals, and does not escape strings.
//!
//! `tcom_protocol::literal` also reads JSON with Python literals, but the two parsers must disagree
//! on the same text. That parser reads what a serializer has written: a backslash starts an escape,
//! the first unescaped quote ends a string, and an unknown word is an error. In a prefab,
//! `"vehicles\new.pc"` holds no line break, `"A "B""` is one string, and an unknown word such as
//! `<x at 0>` is text. The two also differ in their limits and in their error messages, which
//! leaves only the loops over brackets in common.

use tcom_protocol::msgpack::MAX_DEPTH;
use tcom_protocol::{Table, Value};

use super::{PrefabError, PrefabObject, is_blank_or_comment};

/// Decides whether a quote ends its string, given the text after the quote.
type StringEndTest = fn(&str) -> bool;

pub(super) fn parse(text: &str) -> Result<Vec<PrefabObject>, PrefabError> {
    let mut objects = Vec::new();
    for (line, line_text) in (1..).zip(text.lines()) {
        if is_blank_or_comment(line_text) {
            continue;
        }
        let fields = parse_line(line_text).map_err(|cause| PrefabError { line, cause })?;
        objects.push(PrefabObject { line, fields });
    }
    Ok(objects)
}

fn parse_line(line: &str) -> Result<Table, String> {
    let mut parser = Parser { rest: line };
    if line.trim_start().starts_with('{')
        && let Value::Table(fields) = parser.parse_value(0)?
        && parser.rest.trim().is_empty()
    {
        return Ok(fields);
    }
    Err("a line must hold one object".to_owned())
}

struct Parser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl Parser<'_> {
    /// Skips white space, and then `token` if it comes next. Returns whether it did.
    fn consume(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Returns the error message that `what` should have come next.
    fn expected(&self, what: &str) -> String {
        let excerpt: String = self.rest.chars().take(30).collect();
        format!("expected {what} at \"{excerpt}\"")
    }

    /// Parses any value. `depth` is 0 for the line's own object, and 1 for that object's fields.
    fn parse_value(&mut self, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("values nest more than {MAX_DEPTH} deep"));
        }
        if self.consume('{') {
            self.parse_map(depth)
        } else if self.consume('[') {
            self.parse_list(']', depth)
        } else if self.consume('(') {
            self.parse_list(')', depth)
        } else if depth == 1 {
            self.parse_scalar(ends_top_level_field)
        } else {
            self.parse_scalar(ends_nested_value)
        }
    }

    /// Parses a map whose opening brace has been consumed.
    fn parse_map(&mut self, depth: usize) -> Result<Value, String> {
        let mut table = Table::default();
        while !self.consume('}') {
            let key = self.parse_scalar(ends_nested_value)?;
            if !self.consume(':') {
                return Err(self.expected("':'"));
            }
            table.push(key, self.parse_value(depth + 1)?);
            self.consume_separator('}')?;
        }
        Ok(table.into())
    }

    /// Parses a list or a Python tuple whose opening bracket has been consumed.
    fn parse_list(&mut self, close: char, depth: usize) -> Result<Value, String> {
        let mut items = Vec::new();
        while !self.consume(close) {
            items.push(self.parse_value(depth + 1)?);
            self.consume_separator(close)?;
        }
        Ok(items.into())
    }

    /// Consumes the comma after an item, which may be missing only before `close`.
    fn consume_separator(&mut self, close: char) -> Result<(), String> {
        if self.consume(',') || self.rest.starts_with(close) {
            Ok(())
        } else {
            Err(self.expected(&format!("',' or '{close}'")))
        }
    }

    /// Parses a quoted string or a bare word.
    fn parse_scalar(&mut self, ends_string: StringEndTest) -> Result<Value, String> {
        for quote in ['"', '\''] {
            if self.consume(quote) {
                return self.parse_string(quote, ends_string);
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
        if let Some(call) = self.rest.strip_prefix('(')
            && let Some((argument, rest)) = call.split_once(')')
        {
            self.rest = rest;
            return Ok(parse_word(argument));
        }
        Ok(parse_word(word))
    }

    /// Parses a string whose opening quote has been consumed.
    ///
    /// Quotes inside a string are not escaped, so a quote ends the string only if `ends_string`
    /// accepts the text after it.
    fn parse_string(&mut self, quote: char, ends_string: StringEndTest) -> Result<Value, String> {
        let mut quote_positions = self.rest.match_indices(quote).map(|(position, _)| position);
        let end = quote_positions
            .find(|position| ends_string(&self.rest[position + 1..]))
            .ok_or_else(|| self.expected("a string that ends"))?;
        let text = self.rest[..end].replace("\\\"", "\"");
        self.rest = &self.rest[end + 1..];
        Ok(text.into())
    }
}

/// Parses a JSON or Python literal. Any other word is kept as text.
fn parse_word(word: &str) -> Value {
    match word {
        "true" | "True" => true.into(),
        "false" | "False" => false.into(),
        "null" | "None" => Value::Nil,
        _ => match word.parse::<f64>() {
            Ok(number) => number.into(),
            Err(_) => word.to_owned().into(),
        },
    }
}

/// Returns whether `rest` closes the line's object, or starts that object's next field.
fn ends_top_level_field(rest: &str) -> bool {
    match rest.trim_start().strip_prefix(',') {
        Some(after_comma) => closes_line(after_comma) || starts_with_key(after_comma),
        None => closes_line(rest),
    }
}

fn closes_line(rest: &str) -> bool {
    rest.trim_start()
        .strip_prefix('}')
        .is_some_and(|after_brace| after_brace.trim_start().is_empty())
}

/// Returns whether `rest` starts with a quoted key and its colon.
fn starts_with_key(rest: &str) -> bool {
    let Some(after_quote) = rest.trim_start().strip_prefix('"') else {
        return false;
    };
    after_quote
        .split_once('"')
        .is_some_and(|(_, after_key)| after_key.trim_start().starts_with(':'))
}

/// Returns whether `rest` can follow a key, or a value within a field.
fn ends_nested_value(rest: &str) -> bool {
    rest.trim_start().starts_with([',', ':', ')', ']', '}'])
}
