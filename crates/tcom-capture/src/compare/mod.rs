//! Decides whether two messages count as equal, and describes how they differ if they do not.
//!
//! A [`Comparison`] holds the rules. To find a message among many, a caller first compares their
//! [`Fingerprint`]s, which rule out most candidates, and then calls [`Comparison::differences`] on
//! the rest. Both walk a message field by field, and identify each field by its dotted path.
//! `strings` has the rules for text, and `fingerprint` must ignore everything that the comparison
//! ignores.

mod fingerprint;
mod strings;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use regex_lite::Regex;
use tcom_protocol::{Table, Value, messages, printable};

pub use self::fingerprint::Fingerprint;
use crate::game::write_value;

/// The description of a difference shows at most this much of each value.
const MAX_SHOWN_BYTES: usize = 60;

/// The rules by which two messages are compared.
///
/// `_id`, UUIDs, the absolute paths of a machine and the names of shared memory are always ignored,
/// because they change from run to run.
#[derive(Debug, Clone)]
pub struct Comparison {
    tolerance: f64,
    /// The keys, or the ends of dotted paths, that the user wants ignored.
    ignored: Vec<String>,
    /// Finds the `ignored` fields and their values in the text of a prefab.
    ignored_in_prefab: Option<Regex>,
}

/// One field in which two messages differ.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// The keys and indexes that lead to the field, joined by dots.
    pub path: String,
    /// The field's value in the first message, or nil if that message lacks the field.
    pub first: Value,
    /// The field's value in the second message, or nil if that message lacks the field.
    pub second: Value,
}

impl Difference {
    /// Describes the difference for the user, as in `a.1 is 3 now, 2 then`. There `first_label` is
    /// `then`, and `second_label` is `now`.
    pub fn describe(&self, first_label: &str, second_label: &str) -> String {
        format!(
            "{} is {} {second_label}, {} {first_label}",
            printable(&self.path),
            describe_value(&self.second),
            describe_value(&self.first)
        )
    }
}

impl Comparison {
    /// Creates rules under which numbers are equal within `tolerance`, either absolute or relative.
    ///
    /// Each item of `ignored` is a key, or the end of a dotted path, whose value is not compared.
    pub fn new(tolerance: f64, ignored: &[String]) -> Self {
        Self {
            tolerance,
            ignored: ignored.to_vec(),
            ignored_in_prefab: strings::prefab_field_regex(ignored),
        }
    }

    /// Returns all fields in which the two messages differ, sorted by key.
    pub fn differences(&self, first: &Table, second: &Table) -> Vec<Difference> {
        let mut differences = Vec::new();
        // Most messages are identical, and that can be seen without building a path for each field.
        if !are_identical_except_for_id(first, second) {
            self.compare_tables(&mut String::new(), first, second, &mut differences);
        }
        differences
    }

    fn is_ignored(&self, path: &str) -> bool {
        let is_end_of_path = |end: &String| {
            path.strip_suffix(end)
                .is_some_and(|start| start.is_empty() || start.ends_with('.'))
        };
        path == "_id" || messages::names_segment(path) || self.ignored.iter().any(is_end_of_path)
    }

    fn compare_tables(
        &self,
        path: &mut String,
        first: &Table,
        second: &Table,
        differences: &mut Vec<Difference>,
    ) {
        // A key that only one table has is nil in the other.
        const ABSENT: (&Value, &Value) = (&Value::Nil, &Value::Nil);
        let mut pairs = BTreeMap::new();
        for (key, value) in first.entries() {
            let (in_first, _) = pairs.entry(key_text(key)).or_insert(ABSENT);
            *in_first = value;
        }
        for (key, value) in second.entries() {
            let (_, in_second) = pairs.entry(key_text(key)).or_insert(ABSENT);
            *in_second = value;
        }
        for (key, (first, second)) in pairs {
            with_child_path(path, key, |path| {
                self.compare_values(path, first, second, differences);
            });
        }
    }

    fn compare_values(
        &self,
        path: &mut String,
        first: &Value,
        second: &Value,
        differences: &mut Vec<Difference>,
    ) {
        if self.is_ignored(path) {
            return;
        }
        match (first, second) {
            (Value::Table(first), Value::Table(second)) => {
                self.compare_tables(path, first, second, differences);
            }
            (Value::List(first), Value::List(second)) if first.len() == second.len() => {
                for (index, (first, second)) in first.iter().zip(second).enumerate() {
                    with_child_path(path, index, |path| {
                        self.compare_values(path, first, second, differences);
                    });
                }
            }
            (Value::Text(first), Value::Text(second)) if first != second => {
                if let Some(difference) = self.compare_strings(path, first, second) {
                    differences.push(difference);
                }
            }
            _ if self.are_leaves_equal(first, second) => {}
            _ => differences.push(Difference {
                path: path.clone(),
                first: first.clone(),
                second: second.clone(),
            }),
        }
    }

    /// Compares two values as wholes. The game's captures cannot tell an empty list from an empty
    /// table, or text from binary data, so those differences do not count.
    fn are_leaves_equal(&self, first: &Value, second: &Value) -> bool {
        if let (Value::Number(first), Value::Number(second)) = (first, second) {
            return self.are_numbers_equal(*first, *second);
        }
        if is_empty_collection(first) && is_empty_collection(second) {
            return true;
        }
        match first.as_bytes() {
            Some(bytes) => second.as_bytes() == Some(bytes),
            None => first == second,
        }
    }

    fn are_numbers_equal(&self, first: f64, second: f64) -> bool {
        // The game's captures write NaN and both infinities alike (common/utils.lua).
        if !first.is_finite() && !second.is_finite() {
            return true;
        }
        // The tolerance is absolute for magnitudes up to 1, and relative above that.
        let magnitude = first.abs().min(second.abs()).max(1.0);
        (first - second).abs() <= self.tolerance * magnitude
    }
}

/// Returns whether two messages have the same entries in the same order, apart from the `_id`.
fn are_identical_except_for_id(first: &Table, second: &Table) -> bool {
    let mut pairs = first.entries().iter().zip(second.entries());
    first.entries().len() == second.entries().len()
        && pairs.all(|((key, value), (other_key, other_value))| {
            key == other_key && (value == other_value || key.as_text() == Some("_id"))
        })
}

/// Calls `visit` with `key` appended to the dotted `path`, and restores `path` afterwards.
fn with_child_path(path: &mut String, key: impl Display, visit: impl FnOnce(&mut String)) {
    let parent_length = path.len();
    if parent_length > 0 {
        path.push('.');
    }
    // Writing to a `String` cannot fail.
    let _ = write!(path, "{key}");
    visit(path);
    path.truncate(parent_length);
}

/// Returns a table's key as it is written in a dotted path.
fn key_text(key: &Value) -> Cow<'_, str> {
    match key.as_text() {
        Some(text) => Cow::Borrowed(text),
        None => Cow::Owned(describe_value(key)),
    }
}

fn is_empty_collection(value: &Value) -> bool {
    value.as_list().is_some_and(<[Value]>::is_empty)
        || value.as_table().is_some_and(Table::is_empty)
        || *value == Value::EmptyMap
}

/// Returns a short form of a value, for a message to the user.
fn describe_value(value: &Value) -> String {
    let text = match value {
        Value::Nil => return "absent".to_owned(),
        Value::Binary(bytes) => return format!("{} bytes", bytes.len()),
        Value::Text(text) => format!("'{text}'"),
        _ => {
            let mut json = Vec::new();
            write_value(value, &mut json);
            String::from_utf8_lossy(&json).into_owned()
        }
    };
    let shown = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    format!("{}{ellipsis}", printable(shown))
}

#[cfg(test)]
mod tests {
    use tcom_protocol::table;

    use super::*;

    /// Builds a message with a prefab of one object, whose UUID consists of `uuid_digit` alone.
    fn prefab(uuid_digit: char, x: &str, colour: &str, config: &str) -> Table {
        let uuid = "########-####-####-####-############".replace('#', &uuid_digit.to_string());
        let placement = format!(r#""id": "{uuid}", "position": [{x}, 2]"#);
        let text = format!(r#"{{{placement}, "color": [{colour}], "partConfig": "{config}"}}"#);
        table! { "prefab" => text }
    }

    #[test]
    fn ignores_what_changes_between_runs_even_in_a_prefab() {
        let comparison = Comparison::new(1e-6, &["color".to_owned(), "a.b".to_owned()]);
        let pairs = [
            (
                prefab('a', "1", "0, 1", r"C:\Users\me\my car.pc"),
                prefab('0', "1.0000001", "1", "/home/you/car.pc"),
            ),
            (
                table! {
                    "_id" => 1,
                    "a" => table! { "b" => 1, "c" => 1e9 },
                    "depthShmemName" => "psm_1",
                    "e" => table! {},
                },
                table! {
                    "e" => Vec::<Value>::new(),
                    "a" => table! { "c" => 1e9 + 1.0 },
                    "depthShmemName" => "psm_2",
                },
            ),
        ];
        for (first, second) in pairs {
            assert_eq!(comparison.differences(&first, &second), []);

            let first = comparison.fingerprint(&first);
            let second = comparison.fingerprint(&second);
            assert_eq!(first.shape, second.shape);
            let sum_error = (f64::from(first.sum as f32) - second.sum).abs();
            let max_sum_error = second.sum_tolerance;
            assert!(sum_error <= max_sum_error);
        }
    }

    #[test]
    fn reports_all_other_differences() {
        let comparison = Comparison::new(1e-6, &[]);
        let describe = |first: Table, second: Table| {
            comparison
                .differences(&first, &second)
                .iter()
                .map(|difference| difference.describe("then", "now"))
                .collect::<Vec<_>>()
        };
        let path = |name: &str| table! { "path" => format!("/levels/a/{name}.json") };
        assert_eq!(
            describe(path("b"), path("c")),
            ["path is '/levels/a/c.json' now, '/levels/a/b.json' then"]
        );
        assert_eq!(
            describe(
                table! { "a" => [1, 2], "b" => true },
                table! { "a" => [1.0, 2.001] }
            ),
            ["a.1 is 2.001 now, 2 then", "b is absent now, true then"]
        );
        let moved = describe(prefab('a', "1", "0", "x"), prefab('b', "1.5", "0", "x"));
        assert!(
            moved[0].contains("[1.5, 2]") && moved[0].contains("[1, 2]"),
            "{moved:?}"
        );
    }
}
