//! Tells the paths in a text from sentences and from Lua, where a slash divides.

use super::{QUOTES, SEPARATORS};
use crate::compare::GAME_FOLDERS;

/// No path is longer, so no more of a text is looked at.
const MAX_PATH_BYTES: usize = 4096;

fn ends_phrase(letter: char) -> bool {
    QUOTES.contains(&letter) || letter.is_control()
}

fn ends_word(letter: char) -> bool {
    ends_phrase(letter) || letter.is_whitespace() || "()[]{}<>=,;*+".contains(letter)
}

/// The text after the last quote or line end.
fn last_phrase(text: &str) -> &str {
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_PATH_BYTES))..];
    end.rsplit(ends_phrase).next().unwrap_or_default()
}

/// The start of the path, if it is one, that goes on after that text.
pub(super) fn last_word(text: &str) -> &str {
    let word = last_phrase(text)
        .rsplit(ends_word)
        .next()
        .unwrap_or_default();
    // A line break that Lua or JSON has escaped ends a word too.
    match word.rsplit_once("\\n") {
        Some((_, after)) if after.is_empty() || after.starts_with('/') || has_drive(after) => after,
        _ => word,
    }
}

fn has_drive(word: &str) -> bool {
    matches!(word.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

pub(super) fn is_absolute(word: &str) -> bool {
    let word = word.strip_prefix("file:").unwrap_or(word);
    // A drive or a root may follow a label, as in `log:/home/alice`. After the scheme of a URL come
    // two slashes.
    let is_labelled = word.split_once(':').is_some_and(|(_, path)| {
        has_drive(path) || path.starts_with(SEPARATORS) && !path[1..].starts_with('/')
    });
    let is_rooted =
        word.starts_with(SEPARATORS) && word.trim_start_matches(SEPARATORS).contains(SEPARATORS);
    is_rooted || is_labelled || has_drive(word) || word.starts_with('~')
}

/// A user may be called `west` or `tech`, and `/levels/west_coast_usa` must stay.
pub(super) fn is_games_own(path: &str) -> bool {
    let first_folder = path
        .trim_start_matches('/')
        .split('/')
        .next()
        .unwrap_or_default();
    GAME_FOLDERS.split(' ').any(|folder| folder == first_folder)
}

/// Whether what stands between these two texts is a whole word of a path outside the game's own
/// folders.
pub(super) fn is_word_of_path(before: &str, after: &str) -> bool {
    if before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
        return false;
    }
    let (phrase, start) = (last_phrase(before), last_word(before));
    let after = &after[..after.floor_char_boundary(MAX_PATH_BYTES)];
    let (end, rest) = after.split_at(after.find(ends_word).unwrap_or(after.len()));
    let word = format!("{start}name{end}");
    if !word.contains(SEPARATORS) || is_games_own(&word) {
        return false;
    }
    // A path with spaces in it has begun in an earlier word.
    let is_in_absolute_path = is_absolute(&word) || phrase.split(' ').any(is_absolute);
    let is_whole_text = phrase == start && rest.chars().next().is_none_or(ends_phrase);
    let names_file = end.rsplit_once('.').is_some_and(|(_, ending)| {
        (2..=5).contains(&ending.len()) && ending.chars().all(|letter| letter.is_ascii_alphabetic())
    });
    is_in_absolute_path || is_whole_text || names_file
}
