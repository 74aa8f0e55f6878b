//! Compares strings, apart from the UUIDs and machine-specific paths in them.
//!
//! A prefab is a whole scene in one string. Inside it, the ignored fields and the tolerance for
//! numbers apply too.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{Comparison, Difference};
use crate::game::ROOT_FOLDERS;

/// The dotted path of the field that holds a prefab.
pub const PREFAB_PATH: &str = "prefab";
/// An excerpt starts this many bytes before the first difference.
const CONTEXT_BYTES: usize = 25;

static UUID: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
/// Matches an absolute path at the start of a string or after a quote. Group 1 is the quote, and
/// group 2 is the first folder of a Unix path.
static ABSOLUTE_PATH: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(^|["'])(?:[A-Za-z]:[\\/]|\\\\|/([^/"'\s]+)/)[^"'\n]*"#));
pub static NUMBER: LazyLock<Regex> = LazyLock::new(|| compile(r"-?\b\d+\.?\d*(?:[eE][-+]?\d+)?\b"));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are fixed, and users' words in them are escaped")
}

/// Builds a pattern that matches any of `keys` with its value in a prefab, and has the key as
/// group 1. Returns `None` if there are no keys.
pub fn prefab_field_regex(keys: &[String]) -> Option<Regex> {
    if keys.is_empty() {
        return None;
    }
    let escaped: Vec<_> = keys.iter().map(|key| regex_lite::escape(key)).collect();
    let any_key = escaped.join("|");
    Some(compile(&format!(
        r#"(?i)\b({any_key})"?\s*[:=]\s*(?:"[^"]*"|\[[^\]]*\]|[^,;}}\n]*)"#
    )))
}

/// The start of a string, up to and including its first number.
struct Token<'a> {
    /// The text before the number, or the whole string if it has no number.
    text: &'a str,
    number: Option<f64>,
    /// The length of the text and the number together.
    length: usize,
}

impl<'a> Token<'a> {
    /// Returns the first token of `string`. Without `finds_numbers`, that is the whole string.
    fn first_in(string: &'a str, finds_numbers: bool) -> Self {
        if finds_numbers && let Some(number) = NUMBER.find(string) {
            return Self {
                text: &string[..number.start()],
                number: number.as_str().parse().ok(),
                length: number.end(),
            };
        }
        Self {
            text: string,
            number: None,
            length: string.len(),
        }
    }
}

impl Comparison {
    /// Compares the two strings of the field at `path`. A difference holds both strings from
    /// shortly before the point at which they diverge.
    pub(super) fn compare_strings(
        &self,
        path: &str,
        first: &str,
        second: &str,
    ) -> Option<Difference> {
        let first = self.mask(path, first);
        let second = self.mask(path, second);
        let is_prefab = path == PREFAB_PATH;

        // Equal numbers can differ in length, so each string has its own offset.
        let mut first_offset = 0;
        let mut second_offset = 0;
        loop {
            let first_token = Token::first_in(&first[first_offset..], is_prefab);
            let second_token = Token::first_in(&second[second_offset..], is_prefab);
            let is_same_text = first_token.text == second_token.text;
            match (first_token.number, second_token.number) {
                (None, None) if is_same_text => return None,
                (Some(first_number), Some(second_number))
                    if is_same_text && self.are_numbers_equal(first_number, second_number) =>
                {
                    first_offset += first_token.length;
                    second_offset += second_token.length;
                }
                _ => {
                    let common_bytes = common_prefix_bytes(first_token.text, second_token.text);
                    return Some(Difference {
                        path: path.to_owned(),
                        first: excerpt(&first, first_offset + common_bytes).into(),
                        second: excerpt(&second, second_offset + common_bytes).into(),
                    });
                }
            }
        }
    }

    /// Replaces the UUIDs and the machine-specific paths in a string by placeholders. In a prefab,
    /// the values of the ignored fields are removed too.
    pub(super) fn mask<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        if path == PREFAB_PATH
            && let Some(ignored_fields) = &self.ignored_in_prefab
        {
            text = Cow::Owned(ignored_fields.replace_all(&text, "$1").into_owned());
        }
        // A string without these characters has no UUID and no path, and needs no slow search.
        if text.contains(['-', '/', '\\']) {
            let without_uuids = UUID.replace_all(&text, "<uuid>");
            let masked = ABSOLUTE_PATH.replace_all(&without_uuids, mask_path);
            text = Cow::Owned(masked.into_owned());
        }
        text
    }
}

/// Returns the replacement for a match of [`ABSOLUTE_PATH`]. The game's own paths are kept.
fn mask_path(path: &Captures) -> String {
    match path.get(2) {
        Some(folder) if ROOT_FOLDERS.contains(&folder.as_str()) => path[0].to_owned(),
        _ => format!("{}<path>", &path[1]),
    }
}

fn common_prefix_bytes(first: &str, second: &str) -> usize {
    let pairs = first.bytes().zip(second.bytes());
    pairs.take_while(|(first, second)| first == second).count()
}

/// Returns the rest of `text` from [`CONTEXT_BYTES`] before `offset`.
fn excerpt(text: &str, offset: usize) -> String {
    let start = text.floor_char_boundary(offset.saturating_sub(CONTEXT_BYTES));
    let ellipsis = if start > 0 { "..." } else { "" };
    format!("{ellipsis}{}", &text[start..])
}
