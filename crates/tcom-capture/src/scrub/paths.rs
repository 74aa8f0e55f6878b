//! Tells the paths in a text from sentences, and from Lua code, in which a slash means division.
//!
//! A *phrase* is a run of text without quotes or control characters. A *word* is a run of a phrase
//! without spaces, brackets or operators.

use super::{QUOTES, SEPARATORS};
use crate::game::ROOT_FOLDERS;

/// Maximum length of a path. The text farther than this from a name is not examined.
const MAX_PATH_BYTES: usize = 4096;

fn ends_phrase(letter: char) -> bool {
    QUOTES.contains(&letter) || letter.is_control()
}

fn ends_word(letter: char) -> bool {
    ends_phrase(letter) || letter.is_whitespace() || "()[]{}<>=,;*+".contains(letter)
}

/// Returns the text after the last quote or line end.
fn last_phrase(text: &str) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_PATH_BYTES));
    text[start..].rsplit(ends_phrase).next().unwrap_or_default()
}

/// Returns the word at the end of `text`. If `text` ends within a path, that is the path's start.
pub(super) fn last_word(text: &str) -> &str {
    let mut words = last_phrase(text).rsplit(ends_word);
    let word = words.next().unwrap_or_default();
    // A line break that Lua or JSON has escaped also ends a word, but `\n` in `C:\new` does not.
    match word.rsplit_once("\\n") {
        Some((_, after)) if after.is_empty() || after.starts_with('/') || has_drive(after) => after,
        _ => word,
    }
}

/// Returns whether `word` starts with a Windows drive, such as `C:\`.
fn has_drive(word: &str) -> bool {
    matches!(word.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Returns whether `word` is an absolute path on any system.
pub(super) fn is_absolute(word: &str) -> bool {
    let word = word.strip_prefix("file:").unwrap_or(word);
    // A drive or a root may follow a label, as in `log:/home/alice`. The scheme of a URL is not
    // such a label, and can be recognised by the two slashes after it.
    let follows_label = word.split_once(':').is_some_and(|(_, path)| {
        has_drive(path) || (path.starts_with(SEPARATORS) && !path[1..].starts_with('/'))
    });
    // A single leading slash could be a division, so a second separator is required.
    let is_rooted =
        word.starts_with(SEPARATORS) && word.trim_start_matches(SEPARATORS).contains(SEPARATORS);
    is_rooted || follows_label || has_drive(word) || word.starts_with('~')
}

/// Returns whether `path` is in the game's virtual file system. Such paths are never scrubbed: a
/// user may be called `west` or `tech`, and `/levels/west_coast_usa` must stay.
pub(super) fn is_game_path(path: &str) -> bool {
    let mut folders = path.trim_start_matches('/').split('/');
    ROOT_FOLDERS.contains(&folders.next().unwrap_or_default())
}

/// Returns whether a name that stands between `before` and `after` is a part of a path outside the
/// game's folders. A name with a letter or a digit directly beside it does not count.
pub(super) fn is_name_in_path(before: &str, after: &str) -> bool {
    if before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric) {
        return false;
    }
    let phrase_start = last_phrase(before);
    let word_start = last_word(before);
    let after = &after[..after.floor_char_boundary(MAX_PATH_BYTES)];
    let (word_end, rest) = after.split_at(after.find(ends_word).unwrap_or(after.len()));
    // A placeholder stands for the name, which might itself be that of one of the game's folders.
    let word = format!("{word_start}name{word_end}");
    if !word.contains(SEPARATORS) || is_game_path(&word) {
        return false;
    }

    // An absolute path with spaces in it has begun in an earlier word of the phrase.
    let is_in_absolute_path = is_absolute(&word) || phrase_start.split(' ').any(is_absolute);
    // A relative path looks like a division, unless it is a whole phrase or names a file.
    let is_whole_phrase = phrase_start == word_start && rest.chars().next().is_none_or(ends_phrase);
    is_in_absolute_path || is_whole_phrase || has_file_extension(word_end)
}

fn has_file_extension(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=5).contains(&extension.len())
            && extension.chars().all(|letter| letter.is_ascii_alphabetic())
    })
}
