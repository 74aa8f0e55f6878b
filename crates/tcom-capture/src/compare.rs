//! When two messages count as the same, and how they differ if not.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use tcom_protocol::{Table, Value, printable, sensors};

use crate::game::write_value;

/// Paths below these are the game's own, and the same on every machine.
pub(crate) const GAME_FOLDERS: &str =
    "levels vehicles gameplay scenarios art assets core lua settings tech ui mods";
const SHOWN_CHARS: usize = 60;

static UUID: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
static PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(^|["'])(?:[A-Za-z]:[\\/]|\\\\|/([^/"'\s]+)/)[^"'\n]*"#));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"-?\b\d+\.?\d*(?:[eE][-+]?\d+)?\b"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are fixed, and users' words in them are escaped")
}

/// The rules. UUIDs, this machine's paths, the names of shared memory and `_id` never count.
#[derive(Debug, Clone)]
pub struct Comparison {
    tolerance: f64,
    ignored: Vec<String>,
    /// Finds the ignored fields in a prefab's text.
    ignored_in_prefab: Option<Regex>,
}

/// One field in which two messages differ.
#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// Its keys and indexes, joined by dots.
    pub path: String,
    /// Nil where the first message lacks it.
    pub first: Value,
    /// Nil where the second message lacks it.
    pub second: Value,
}

/// A few bytes that tell which messages can be the same, so that the rest need not be read.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fingerprint {
    /// A hash of its keys, flags and types.
    pub shape: u64,
    /// A weighted sum of its numbers, and of hashes of its texts.
    pub sum: f64,
    /// How far the sum of an equal message, kept as an `f32`, can be off.
    pub slack: f64,
}

impl Comparison {
    /// Numbers are equal within `tolerance`, absolute or relative. `ignored` holds keys, or the
    /// ends of dotted paths.
    pub fn new(tolerance: f64, ignored: &[String]) -> Self {
        let keys = ignored
            .iter()
            .map(|key| regex_lite::escape(key))
            .collect::<Vec<_>>()
            .join("|");
        let in_prefab = || {
            regex(&format!(
                r#"(?i)\b({keys})"?\s*[:=]\s*(?:"[^"]*"|\[[^\]]*\]|[^,;}}\n]*)"#
            ))
        };
        Self {
            tolerance,
            ignored: ignored.to_vec(),
            ignored_in_prefab: (!ignored.is_empty()).then(in_prefab),
        }
    }

    /// All fields that differ, by key.
    pub fn differences(&self, first: &Table, second: &Table) -> Vec<Difference> {
        let mut found = Vec::new();
        // The usual case, without the cost of naming every field.
        let is_copy = |(one, other): (&(Value, Value), &(Value, Value))| {
            one.0 == other.0 && (one.1 == other.1 || one.0.as_text() == Some("_id"))
        };
        if first.entries().len() == second.entries().len()
            && first.entries().iter().zip(second.entries()).all(is_copy)
        {
            return found;
        }
        self.compare_tables(&mut String::new(), first, second, &mut found);
        found
    }

    /// Equal messages have the same shape, and sums within the slack.
    pub fn fingerprint(&self, message: &Table) -> Fingerprint {
        let mut print = Fingerprint::default();
        self.add_table(&mut String::new(), message, &mut print);
        print
    }

    fn is_ignored(&self, path: &str) -> bool {
        let ends_with = |end: &String| {
            path.strip_suffix(end)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        path == "_id" || sensors::names_segment(path) || self.ignored.iter().any(ends_with)
    }

    fn compare_tables(
        &self,
        path: &mut String,
        first: &Table,
        second: &Table,
        found: &mut Vec<Difference>,
    ) {
        let mut pairs = std::collections::BTreeMap::<_, [&Value; 2]>::new();
        for (side, table) in [first, second].into_iter().enumerate() {
            table.entries().iter().for_each(|(key, value)| {
                pairs.entry(key_text(key)).or_insert([&Value::Nil; 2])[side] = value
            });
        }
        for (key, [first, second]) in pairs {
            under(path, key, |path| self.compare(path, first, second, found));
        }
    }

    fn compare(
        &self,
        path: &mut String,
        first: &Value,
        second: &Value,
        found: &mut Vec<Difference>,
    ) {
        let is_same = match (first, second) {
            _ if self.is_ignored(path) => true,
            (Value::Table(first), Value::Table(second)) => {
                return self.compare_tables(path, first, second, found);
            }
            (Value::List(first), Value::List(second)) if first.len() == second.len() => {
                let pairs = first.iter().zip(second).enumerate();
                return pairs.for_each(|(index, (first, second))| {
                    under(path, index, |path| self.compare(path, first, second, found))
                });
            }
            (Value::Number(first), Value::Number(second)) => self.is_near(*first, *second),
            (Value::Text(first), Value::Text(second)) if first != second => {
                let [first, second] = [first, second].map(|text| self.masked(path, text));
                let Some([first, second]) = self.first_change(path, &first, &second) else {
                    return;
                };
                return found.push(Difference {
                    path: path.clone(),
                    first: first.into(),
                    second: second.into(),
                });
            }
            _ => {
                is_empty(first) && is_empty(second)
                    || first
                        .as_bytes()
                        .map_or(first == second, |bytes| Some(bytes) == second.as_bytes())
            }
        };
        if !is_same {
            found.push(Difference {
                path: path.clone(),
                first: first.clone(),
                second: second.clone(),
            });
        }
    }

    fn is_near(&self, first: f64, second: f64) -> bool {
        // The game's captures write all three of NaN and the infinities alike.
        (first - second).abs() <= self.tolerance * first.abs().min(second.abs()).max(1.0)
            || !(first.is_finite() || second.is_finite())
    }

    /// The text without what never counts.
    fn masked<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        if let Some(ignored) = self.ignored_in_prefab.as_ref().filter(|_| path == "prefab") {
            text = ignored.replace_all(&text, "$1").into_owned().into();
        }
        if text.contains(['-', '/', '\\']) {
            let mask = |found: &Captures| match found.get(2) {
                Some(folder) if GAME_FOLDERS.split(' ').any(|own| own == folder.as_str()) => {
                    found[0].to_owned()
                }
                _ => format!("{}<path>", &found[1]),
            };
            text = PATH
                .replace_all(&UUID.replace_all(&text, "<uuid>"), mask)
                .into_owned()
                .into();
        }
        text
    }

    /// Both texts from a little before where they part. The numbers in a prefab have the tolerance
    /// too.
    fn first_change(&self, path: &str, first: &str, second: &str) -> Option<[String; 2]> {
        const LEAD_BYTES: usize = 25;
        let (mut rests, has_numbers) = ([first, second], path == "prefab");
        while rests != [""; 2] {
            let numbers = rests.map(|rest| NUMBER.find(rest).filter(|_| has_numbers));
            let [one, other] = [0, 1].map(|side| {
                &rests[side][..numbers[side].map_or(rests[side].len(), |number| number.start())]
            });
            match numbers.map(|number| Some((number?.end(), number?.as_str().parse().ok()?))) {
                [Some((end, number)), Some((other_end, other_number))]
                    if one == other && self.is_near(number, other_number) =>
                {
                    rests = [&rests[0][end..], &rests[1][other_end..]];
                }
                [None, None] if one == other => break,
                _ => {
                    let same_bytes = one
                        .bytes()
                        .zip(other.bytes())
                        .take_while(|(one, other)| one == other)
                        .count();
                    return Some(
                        [(first, rests[0]), (second, rests[1])].map(|(whole, rest)| {
                            let start = whole.floor_char_boundary(
                                (whole.len() - rest.len() + same_bytes).saturating_sub(LEAD_BYTES),
                            );
                            format!("{}{}", if start > 0 { "..." } else { "" }, &whole[start..])
                        }),
                    );
                }
            }
        }
        None
    }

    fn add_table(&self, path: &mut String, table: &Table, print: &mut Fingerprint) {
        table.entries().iter().for_each(|(key, value)| {
            under(path, key_text(key), |path| self.add(path, value, print))
        });
    }

    fn add(&self, path: &mut String, value: &Value, print: &mut Fingerprint) {
        fn hash(what: impl Hash) -> u64 {
            BuildHasherDefault::<DefaultHasher>::default().hash_one(what)
        }
        let own = match value {
            _ if self.is_ignored(path) => return,
            Value::Table(table) => return self.add_table(path, table, print),
            Value::List(items) => {
                return items.iter().enumerate().for_each(|(index, item)| {
                    under(path, index, |path| self.add(path, item, print))
                });
            }
            Value::Number(number) if number.abs() < 1e30 => {
                let weight = 1.0 + (hash(&path) % 1000) as f64 / 1000.0;
                print.sum += weight * number;
                print.slack +=
                    weight * number.abs().max(1.0) * (self.tolerance + f64::from(f32::EPSILON));
                0
            }
            Value::Text(text) if path.ends_with("type") => hash(text),
            // In the sum, since a recording may hold a million different texts.
            Value::Text(text) => {
                let masked = self.masked(path, text);
                let own = hash(if path == "prefab" {
                    NUMBER.replace_all(&masked, "")
                } else {
                    Cow::Borrowed(&*masked)
                });
                let part = (own % (1 << 20)) as f64 / 1024.0;
                print.sum += part;
                print.slack += part * f64::from(f32::EPSILON);
                1
            }
            Value::Bool(flag) => hash(flag),
            _ => 0,
        };
        // A sum does not depend on the order of keys.
        print.shape = print.shape.wrapping_add(hash((path, own)));
    }
}

fn under(path: &mut String, key: impl fmt::Display, visit: impl FnOnce(&mut String)) {
    use fmt::Write;
    let length = path.len();
    let _ = write!(path, "{}{key}", if length > 0 { "." } else { "" });
    visit(path);
    path.truncate(length);
}

fn key_text(key: &Value) -> Cow<'_, str> {
    key.as_text()
        .map_or_else(|| shown(key).into(), Cow::Borrowed)
}

fn is_empty(value: &Value) -> bool {
    value.as_list().is_some_and(<[Value]>::is_empty)
        || value.as_table().is_some_and(Table::is_empty)
        || *value == Value::EmptyMap
}

fn shown(value: &Value) -> String {
    let json = match value {
        Value::Nil => return "absent".to_owned(),
        Value::Binary(bytes) => return format!("{} bytes", bytes.len()),
        Value::Text(text) => format!("'{text}'"),
        _ => {
            let mut json = Vec::new();
            write_value(value, &mut json);
            String::from_utf8_lossy(&json).into_owned()
        }
    };
    let start = &json[..json.floor_char_boundary(SHOWN_CHARS)];
    format!(
        "{}{}",
        printable(start),
        if start.len() < json.len() { "..." } else { "" }
    )
}

impl Difference {
    /// In words, with a name for each of the two messages.
    pub fn describe(&self, first: &str, second: &str) -> String {
        format!(
            "{} is {} {second}, {} {first}",
            printable(&self.path),
            shown(&self.second),
            shown(&self.first)
        )
    }
}

#[cfg(test)]
mod tests {
    use tcom_protocol::table;

    use super::*;

    fn prefab(id: char, x: &str, colour: &str, car: &str) -> Table {
        let id = format!(
            "{0}-{1}-{1}-{1}-{0}{1}",
            id.to_string().repeat(8),
            id.to_string().repeat(4)
        );
        table! { "prefab" => format!(r#"{{"id": "{id}", "position": [{x}, 2], "color": [{colour}], "partConfig": "{car}"}}"#) }
    }

    #[test]
    fn what_changes_from_run_to_run_does_not_count_even_in_a_prefab() {
        let rules = Comparison::new(1e-6, &["color".to_owned(), "a.b".to_owned()]);
        let pairs = [
            (
                prefab('a', "1", "0, 1", r"C:\Users\me\my car.pc"),
                prefab('0', "1.0000001", "1", "/home/you/car.pc"),
            ),
            (
                table! { "_id" => 1, "a" => table! { "b" => 1, "c" => 1e9 }, "depthShmemName" => "psm_1", "e" => table! {} },
                table! { "e" => Vec::new(), "a" => table! { "c" => 1e9 + 1.0 }, "depthShmemName" => "psm_2" },
            ),
        ];
        for (first, second) in pairs {
            assert_eq!(rules.differences(&first, &second), []);
            let [first, second] = [first, second].map(|message| rules.fingerprint(&message));
            assert!(
                first.shape == second.shape
                    && (f64::from(first.sum as f32) - second.sum).abs() <= second.slack
            );
        }
    }

    #[test]
    fn all_else_counts() {
        let rules = Comparison::new(1e-6, &[]);
        let described = |first: Table, second: Table| {
            rules
                .differences(&first, &second)
                .iter()
                .map(|found| found.describe("then", "now"))
                .collect::<Vec<_>>()
        };
        let path = |name: &str| table! { "path" => format!("/levels/a/{name}.json") };
        assert_eq!(
            described(path("b"), path("c")),
            ["path is '/levels/a/c.json' now, '/levels/a/b.json' then"]
        );
        assert_eq!(
            described(
                table! { "a" => [1, 2], "b" => true },
                table! { "a" => [1.0, 2.001] }
            ),
            ["a.1 is 2.001 now, 2 then", "b is absent now, true then"]
        );
        let moved = described(prefab('a', "1", "0", "x"), prefab('b', "1.5", "0", "x"));
        assert!(
            moved[0].contains("[1.5, 2]") && moved[0].contains("[1, 2]"),
            "{moved:?}"
        );
    }
}
