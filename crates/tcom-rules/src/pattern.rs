//! `when.fields`: a subset of a request.

use regex_lite::{Regex, RegexBuilder};
use serde_json::Value as Json;
use tcom_protocol::{Table, Value};

use crate::{RuleError, When, json};

const MAX_REGEX_BYTES: usize = 64 << 10;
/// In one selection, and in all rules together.
pub const MAX_REGEXES: usize = 1000;
/// Clients may have held a number as a 32-bit float.
const TOLERANCE: f64 = 1e-7;
/// Large whole numbers, such as ids, must still differ.
const MAX_SCALE: f64 = 1e3;

/// What a value must be, and how the user wrote that.
#[derive(Debug, Clone)]
pub struct Pattern(Test, String);

#[derive(Debug, Clone)]
enum Test {
    Equal(Value),
    Items(Vec<Pattern>),
    Subset(Subset),
    All(Vec<Test>),
    Contains(String),
    Regex(Regex),
    Within(f64, f64),
    Not(Box<Pattern>),
}

#[derive(Debug, Clone, Default)]
pub struct Subset(Vec<(String, Pattern)>);

impl Subset {
    pub fn new<'a>(
        fields: impl IntoIterator<Item = (&'a String, &'a Json)>,
    ) -> Result<Self, RuleError> {
        let compile = |(key, json): (&String, _)| {
            Ok((
                key.clone(),
                Pattern::new(json).map_err(|why| why.within(key))?,
            ))
        };
        fields
            .into_iter()
            .map(compile)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn fits(&self, table: &Table) -> bool {
        self.0
            .iter()
            .all(|(key, pattern)| pattern.0.fits(&table[key]))
    }

    /// One line for each field that does not fit.
    pub fn differences(&self, table: &Table, prefix: &str, found: &mut Vec<String>) {
        for (key, Pattern(test, wanted)) in self
            .0
            .iter()
            .filter(|(key, pattern)| !pattern.0.fits(&table[key]))
        {
            match (test, &table[key]) {
                (Test::Subset(inner), Value::Table(table)) => {
                    inner.differences(table, &format!("{prefix}{key}."), found)
                }
                (_, Value::Nil) => found.push(format!("{prefix}{key} is absent, not {wanted}")),
                (_, value) => found.push(format!(
                    "{prefix}{key} is {}, not {wanted}",
                    brief(&json::of_value(value))
                )),
            }
        }
    }
}

fn brief(json: &Json) -> String {
    const MAX_CHARS: usize = 200;
    let text = json.to_string();
    text.char_indices()
        .nth(MAX_CHARS)
        .map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}

impl Pattern {
    fn new(json: &Json) -> Result<Self, RuleError> {
        let is_test = |key: &String| key.starts_with('$') && key != "$base64";
        let test = match json {
            Json::Array(items) => {
                Test::Items(items.iter().map(Self::new).collect::<Result<_, _>>()?)
            }
            Json::Object(tests) if tests.keys().any(is_test) => {
                let named = |(name, argument): (&String, _)| {
                    Test::named(name, argument).map_err(|why| why.within(name))
                };
                Test::All(tests.iter().map(named).collect::<Result<_, _>>()?)
            }
            Json::Object(fields) if !fields.contains_key("$base64") => {
                Test::Subset(Subset::new(fields)?)
            }
            plain => Test::Equal(json::to_value(plain).map_err(|cause| RuleError::new("", cause))?),
        };
        Ok(Self(test, brief(json)))
    }
}

impl Test {
    fn named(name: &str, argument: &Json) -> Result<Self, RuleError> {
        let text = || {
            argument
                .as_str()
                .ok_or_else(|| RuleError::new("", "must be text"))
        };
        let number = || {
            argument
                .as_f64()
                .ok_or_else(|| RuleError::new("", "must be a number"))
        };
        Ok(match name {
            "$contains" => Self::Contains(text()?.to_owned()),
            "$regex" => Self::Regex(compile(text()?).map_err(|cause| RuleError::new("", cause))?),
            "$min" => Self::Within(number()?, f64::INFINITY),
            "$max" => Self::Within(f64::NEG_INFINITY, number()?),
            "$not" => Self::Not(Pattern::new(argument)?.into()),
            _ => {
                return Err(RuleError::new(
                    "",
                    "the tests are $contains, $regex, $min, $max and $not",
                ));
            }
        })
    }

    fn fits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Equal(Value::Number(wanted)), Value::Number(found)) => {
                (wanted - found).abs() <= TOLERANCE * wanted.abs().min(MAX_SCALE)
            }
            (Self::Equal(wanted), found) => wanted == found,
            (Self::Items(wanted), Value::List(found)) => {
                wanted.len() == found.len()
                    && wanted
                        .iter()
                        .zip(found)
                        .all(|(wanted, found)| wanted.0.fits(found))
            }
            (Self::Subset(wanted), Value::Table(found)) => wanted.fits(found),
            (Self::All(tests), found) => tests.iter().all(|test| test.fits(found)),
            (Self::Contains(part), Value::Text(text)) => text.contains(part),
            (Self::Regex(regex), Value::Text(text)) => regex.is_match(text),
            (Self::Within(least, most), Value::Number(number)) => (least..=most).contains(&number),
            (Self::Not(pattern), found) => !pattern.0.fits(found),
            _ => false,
        }
    }
}

fn compile(text: &str) -> Result<Regex, String> {
    let within = |limit_bytes: usize| {
        RegexBuilder::new(text).size_limit(limit_bytes).build().map_err(|error| match error.to_string() {
            cause if cause.contains("size limit") => {
                format!("{cause} of {limit_bytes} bytes; use smaller counts, and (?:...) in place of groups")
            }
            cause => cause,
        })
    };
    // A match takes as much again for each group, which the crate's limit does not count.
    match within(MAX_REGEX_BYTES)? {
        regex if regex.captures_len() <= 2 => Ok(regex),
        regex => within(2 * MAX_REGEX_BYTES / regex.captures_len()),
    }
}

pub fn count_regexes(when: &When) -> usize {
    fn within(json: &Json) -> usize {
        match json {
            Json::Array(items) => items.iter().map(within).sum(),
            Json::Object(fields) => {
                usize::from(fields.contains_key("$regex"))
                    + fields.values().map(within).sum::<usize>()
            }
            _ => 0,
        }
    }
    when.fields
        .iter()
        .flatten()
        .map(|(_, json)| within(json))
        .sum()
}
