//! Finds user names in the home folders that a text mentions.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{NEUTRAL_NAME, QUOTES, SEPARATORS, paths};

/// The names of folders that lie among the home folders, but belong to no user.
const SHARED_HOMES: [&str; 5] = [NEUTRAL_NAME, "public", "default", "shared", "all users"];
/// The punctuation that always ends a user name. A single quote or a backslash does so only
/// sometimes.
const NAME_TERMINATORS: &str = "/\"<>|:*?,;=[]()";
/// A longer text between two separators is taken for a sentence rather than a name.
const MAX_WORDS_IN_NAME: usize = 4;

/// Matches the part of a path that stands directly before a user name, such as `/home/`.
static HOME_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)[\\/]+(?:(?:home|users|media|documents and settings)[\\/]+|pytest-of-)";
    Regex::new(pattern).expect("the pattern is fixed")
});

/// A user name that was found in a path.
pub(super) struct UserName {
    pub name: String,
    /// `false` if the name runs on into a sentence, so that its end is a guess.
    pub is_end_certain: bool,
}

/// Returns the user names in the absolute paths of home folders in `text`.
pub(super) fn find_user_names(text: &str) -> Vec<UserName> {
    let mut users = Vec::new();
    for home_prefix in HOME_PREFIX.find_iter(text) {
        let before = &text[..home_prefix.start()];
        let rest = &text[home_prefix.end()..];
        // In `C:\Users\alice`, the root is `C:`, and the parent folder is `C:\Users\`.
        let root = paths::last_word(before);
        let parent = format!("{root}{}", home_prefix.as_str());
        if !paths::is_absolute(&parent) || paths::is_game_path(&parent) {
            continue;
        }

        let is_windows = is_windows_path(&parent);
        let before_path = &before[..before.len() - root.len()];
        let starts_string = before_path.is_empty() || before_path.ends_with(QUOTES);
        let (name, is_end_certain) = leading_name(rest, starts_string, is_windows);
        let is_media = home_prefix.as_str().to_lowercase().contains("media");
        if is_media && !is_user_mount(root, &rest[name.len()..]) {
            continue;
        }
        let name = name.replace("\\'", "'");
        if name.is_empty() || SHARED_HOMES.contains(&name.to_lowercase().as_str()) {
            continue;
        }

        if is_windows && let Some(account) = strip_domain(&name) {
            users.push(UserName {
                name: account.to_owned(),
                is_end_certain,
            });
        }
        users.push(UserName {
            name,
            is_end_certain,
        });
    }
    users
}

/// Returns whether a path is on a Windows drive, including one that WSL mounts under `/mnt`.
fn is_windows_path(path: &str) -> bool {
    let has_drive = path.contains(":/") && !path.contains(":///");
    path.contains('\\') || has_drive || path.starts_with("/mnt/")
}

/// Removes the domain that Windows adds to the name of a home folder, as in `alice.CORP`. Returns
/// `None` if there is none.
fn strip_domain(name: &str) -> Option<&str> {
    let (account, domain) = name.split_once('.')?;
    let is_domain = !domain.is_empty() && !domain.contains(char::is_lowercase);
    is_domain.then_some(account)
}

/// Returns whether a path has the form `/media/USER/DRIVE`, under which Linux mounts a user's
/// drives. In `/media/data/a.csv`, by contrast, `data` is a drive and not a user.
fn is_user_mount(root: &str, after_name: &str) -> bool {
    let Some(rest) = after_name.strip_prefix('/') else {
        return false;
    };
    let drive = rest.split('/').next().unwrap_or_default();
    matches!(root, "" | "/run") && !drive.contains('.')
}

/// Returns the user name with which `text` starts, and whether its end is certain.
///
/// A name may contain spaces, so it is hard to tell from a sentence that goes on after the path.
/// `starts_string` tells whether the path stands at the start of the whole text or of a quotation.
fn leading_name(text: &str, starts_string: bool, is_windows: bool) -> (&str, bool) {
    let end = text
        .char_indices()
        .find(|&(index, letter)| !may_be_in_name(letter, &text[index..]))
        .map_or(text.len(), |(index, _)| index);
    let (candidate, after) = text.split_at(end);

    let word_count = candidate.split(' ').count();
    let ends_with_word = !candidate.ends_with(' ');
    let is_whole_folder = after.starts_with(SEPARATORS)
        && ends_with_word
        && word_count <= MAX_WORDS_IN_NAME
        && (is_windows || starts_string);
    let is_first_and_last_name = is_windows && starts_string && word_count == 2 && ends_with_word;
    if word_count == 1 || is_whole_folder || is_first_and_last_name {
        return (candidate.trim_end_matches('.'), true);
    }

    // The path runs on into a sentence. A Unix name is one word, and a Windows name is guessed to
    // include the capitalised words after it.
    let mut words = candidate.split(' ');
    let mut length = words.next().unwrap_or_default().len();
    if is_windows {
        for word in words.take_while(|word| word.starts_with(char::is_uppercase)) {
            length += 1 + word.len();
        }
    }
    (candidate[..length].trim_end_matches('.'), !is_windows)
}

/// Returns whether `letter`, which is the first character of `rest`, can be a part of a user name.
fn may_be_in_name(letter: char, rest: &str) -> bool {
    match letter {
        // The apostrophe of O'Brien, which Lua may have escaped, does not close a string.
        '\'' => starts_with_apostrophe(rest),
        '\\' => starts_with_apostrophe(&rest[1..]) || starts_with_unicode_escape(rest),
        _ => !letter.is_control() && !NAME_TERMINATORS.contains(letter),
    }
}

/// Returns whether `text` starts with a single quote that is followed by a letter.
fn starts_with_apostrophe(text: &str) -> bool {
    text.strip_prefix('\'')
        .is_some_and(|after| after.starts_with(char::is_alphabetic))
}

/// Returns whether `text` starts with a JSON escape such as `\u00e9`.
fn starts_with_unicode_escape(text: &str) -> bool {
    let digits = text.strip_prefix("\\u").and_then(|rest| rest.get(..4));
    digits.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
