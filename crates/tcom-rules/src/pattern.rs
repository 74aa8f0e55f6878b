//! Compiles and evaluates `when.fields`, which describes a subset of a request.

use regex_lite::{Regex, RegexBuilder};
use serde_json::Value as Json;
use tcom_protocol::{Table, Value};

use crate::json::{self, BASE64_KEY};
use crate::{RuleError, When};

/// Maximum size of one compiled regular expression.
const MAX_REGEX_BYTES: usize = 64 << 10;
/// Maximum number of regular expressions in one `when`, and also in all rules together.
pub const MAX_REGEXES: usize = 1000;
/// The relative difference up to which numbers are equal. A client may have held a number as a
/// 32-bit float.
const RELATIVE_TOLERANCE: f64 = 1e-7;
/// The tolerance stops growing at this magnitude, so that large whole numbers such as ids still
/// differ.
const MAX_TOLERANCE_SCALE: f64 = 1e3;

/// A compiled pattern for one value.
#[derive(Debug, Clone)]
struct Pattern {
    predicate: Predicate,
    /// The abbreviated JSON that the user wrote, for messages.
    source: String,
}

/// A condition on one value.
#[derive(Debug, Clone)]
enum Predicate {
    Equal(Value),
    /// A list with one matching item for each pattern.
    List(Vec<Pattern>),
    Table(TablePattern),
    /// The operators of one object, such as `$min` and `$max`, which must all hold.
    All(Vec<Predicate>),
    Contains(String),
    Regex(Regex),
    InRange {
        min: f64,
        max: f64,
    },
    Not(Box<Pattern>),
}

/// Patterns for some keys of a table. Other keys may have any value.
#[derive(Debug, Clone, Default)]
pub struct TablePattern {
    fields: Vec<(String, Pattern)>,
}

impl TablePattern {
    pub fn new<'a>(
        entries: impl IntoIterator<Item = (&'a String, &'a Json)>,
    ) -> Result<Self, RuleError> {
        let mut fields = Vec::new();
        for (key, json) in entries {
            let pattern = Pattern::new(json).map_err(|error| error.within(key))?;
            fields.push((key.clone(), pattern));
        }
        Ok(Self { fields })
    }

    pub fn matches(&self, table: &Table) -> bool {
        self.fields
            .iter()
            .all(|(key, pattern)| pattern.matches(&table[key]))
    }

    /// Appends one line to `differences` for each field that does not match. `prefix` is the path
    /// of `table` with a trailing dot, or is empty for the request itself.
    pub fn collect_differences(&self, table: &Table, prefix: &str, differences: &mut Vec<String>) {
        for (key, pattern) in &self.fields {
            let value = &table[key];
            if pattern.matches(value) {
                continue;
            }
            let expected = &pattern.source;
            match (&pattern.predicate, value) {
                (Predicate::Table(inner_pattern), Value::Table(inner_table)) => {
                    let inner_prefix = format!("{prefix}{key}.");
                    inner_pattern.collect_differences(inner_table, &inner_prefix, differences);
                }
                (_, Value::Nil) => {
                    differences.push(format!("{prefix}{key} is absent, not {expected}"));
                }
                _ => {
                    let actual = abbreviate(&json::from_value(value));
                    differences.push(format!("{prefix}{key} is {actual}, not {expected}"));
                }
            }
        }
    }
}

/// Formats JSON for a message, and cuts it short if it is long.
fn abbreviate(json: &Json) -> String {
    const MAX_CHARS: usize = 200;
    let text = json.to_string();
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl Pattern {
    fn new(json: &Json) -> Result<Self, RuleError> {
        let is_operator = |key: &String| key.starts_with('$') && key != BASE64_KEY;
        let predicate = match json {
            Json::Array(items) => {
                Predicate::List(items.iter().map(Self::new).collect::<Result<_, _>>()?)
            }
            Json::Object(operators) if operators.keys().any(is_operator) => {
                let mut predicates = Vec::new();
                for (name, argument) in operators {
                    let predicate = Predicate::from_operator(name, argument)
                        .map_err(|error| error.within(name))?;
                    predicates.push(predicate);
                }
                Predicate::All(predicates)
            }
            Json::Object(fields) if !fields.contains_key(BASE64_KEY) => {
                Predicate::Table(TablePattern::new(fields)?)
            }
            literal => {
                let value = json::to_value(literal).map_err(|cause| RuleError::new("", cause))?;
                Predicate::Equal(value)
            }
        };
        Ok(Self {
            predicate,
            source: abbreviate(json),
        })
    }

    fn matches(&self, value: &Value) -> bool {
        self.predicate.matches(value)
    }
}

impl Predicate {
    /// Compiles an operator, such as `$min`, with its argument.
    fn from_operator(name: &str, argument: &Json) -> Result<Self, RuleError> {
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
        match name {
            "$contains" => Ok(Self::Contains(text()?.to_owned())),
            "$regex" => Ok(Self::Regex(compile_regex(text()?)?)),
            "$min" => Ok(Self::InRange {
                min: number()?,
                max: f64::INFINITY,
            }),
            "$max" => Ok(Self::InRange {
                min: f64::NEG_INFINITY,
                max: number()?,
            }),
            "$not" => Ok(Self::Not(Box::new(Pattern::new(argument)?))),
            _ => Err(RuleError::new(
                "",
                "the tests are $contains, $regex, $min, $max and $not",
            )),
        }
    }

    fn matches(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Equal(Value::Number(expected)), Value::Number(actual)) => {
                let tolerance = RELATIVE_TOLERANCE * expected.abs().min(MAX_TOLERANCE_SCALE);
                (expected - actual).abs() <= tolerance
            }
            (Self::Equal(expected), _) => expected == value,
            (Self::List(patterns), Value::List(items)) => {
                patterns.len() == items.len()
                    && patterns
                        .iter()
                        .zip(items)
                        .all(|(pattern, item)| pattern.matches(item))
            }
            (Self::Table(pattern), Value::Table(table)) => pattern.matches(table),
            (Self::All(predicates), _) => {
                predicates.iter().all(|predicate| predicate.matches(value))
            }
            (Self::Contains(part), Value::Text(text)) => text.contains(part),
            (Self::Regex(regex), Value::Text(text)) => regex.is_match(text),
            (Self::InRange { min, max }, Value::Number(number)) => (min..=max).contains(&number),
            (Self::Not(pattern), _) => !pattern.matches(value),
            _ => false,
        }
    }
}

fn compile_regex(text: &str) -> Result<Regex, RuleError> {
    let regex = compile_regex_within(text, MAX_REGEX_BYTES)?;
    if regex.captures_len() <= 2 {
        return Ok(regex);
    }
    // Matching takes as much memory again for each capture group, which the size limit of
    // `regex_lite` does not count. An expression with many groups must therefore be smaller.
    compile_regex_within(text, 2 * MAX_REGEX_BYTES / regex.captures_len())
}

fn compile_regex_within(text: &str, limit_bytes: usize) -> Result<Regex, RuleError> {
    let result = RegexBuilder::new(text).size_limit(limit_bytes).build();
    result.map_err(|error| {
        let mut cause = error.to_string();
        if cause.contains("size limit") {
            cause += &format!(
                " of {limit_bytes} bytes; use smaller counts, and (?:...) in place of groups"
            );
        }
        RuleError::new("", cause)
    })
}

/// Counts the `$regex` operators in `when.fields`, without compiling them.
pub fn count_regexes(when: &When) -> usize {
    match &when.fields {
        Some(fields) => fields.values().map(count_regexes_in_json).sum(),
        None => 0,
    }
}

fn count_regexes_in_json(json: &Json) -> usize {
    match json {
        Json::Array(items) => items.iter().map(count_regexes_in_json).sum(),
        Json::Object(fields) => {
            let nested: usize = fields.values().map(count_regexes_in_json).sum();
            usize::from(fields.contains_key("$regex")) + nested
        }
        _ => 0,
    }
}
