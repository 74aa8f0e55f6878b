//! Finds users' names in the home folders that a text mentions.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{NEUTRAL_NAME, QUOTES, SEPARATORS, paths};

/// The folders that lie among the home folders, and are nobody's.
const SHARED_HOMES: [&str; 5] = [NEUTRAL_NAME, "public", "default", "shared", "all users"];

/// The part of a path that stands right before a user's name.
static BEFORE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)[\\/]+(?:(?:home|users|media|documents and settings)[\\/]+|pytest-of-)";
    Regex::new(pattern).expect("the pattern is fixed")
});

pub(super) struct User {
    pub name: String,
    /// False if the name runs on into a sentence, so that its end is a guess.
    pub is_certain: bool,
}

pub(super) fn users_in(text: &str) -> Vec<User> {
    let mut users = Vec::new();
    for found in BEFORE_NAME.find_iter(text) {
        let (before, rest) = (&text[..found.start()], &text[found.end()..]);
        let root = paths::last_word(before);
        let start = format!("{root}{}", found.as_str());
        if !paths::is_absolute(&start) || paths::is_games_own(&start) {
            continue;
        }
        let has_drive = start.contains(":/") && !start.contains(":///");
        let is_windows = start.contains('\\') || has_drive || start.starts_with("/mnt/");
        let (name, is_certain) = name_at(
            rest,
            before[..before.len() - root.len()].chars().last(),
            is_windows,
        );
        let is_media = found.as_str().to_lowercase().contains("media");
        if is_media && !is_mount_point(root, &rest[name.len()..]) {
            continue;
        }
        let name = name.replace("\\'", "'");
        if name.is_empty() || SHARED_HOMES.contains(&name.to_lowercase().as_str()) {
            continue;
        }
        // Windows adds the domain to the name of a home folder, as in `alice.CORP`.
        let is_domain = |ending: &str| !ending.is_empty() && !ending.contains(char::is_lowercase);
        if let Some((account, _)) = name
            .split_once('.')
            .filter(|(_, ending)| is_windows && is_domain(ending))
        {
            users.push(User {
                name: account.to_owned(),
                is_certain,
            });
        }
        users.push(User { name, is_certain });
    }
    users
}

/// Linux mounts a user's drives as `/media/USER/DRIVE`. In `/media/data/a.csv` the drive comes
/// first.
fn is_mount_point(root: &str, after_name: &str) -> bool {
    let drive = after_name
        .strip_prefix('/')
        .and_then(|rest| rest.split('/').next());
    ["", "/run"].contains(&root) && drive.is_some_and(|drive| !drive.contains('.'))
}

/// The name with which `rest` starts, and whether its end is certain. `opener` is the character
/// before its path.
fn name_at(rest: &str, opener: Option<char>, is_windows: bool) -> (&str, bool) {
    let mut letters = rest.char_indices().peekable();
    let mut end = rest.len();
    while let Some((index, letter)) = letters.next() {
        let next = letters.peek().map(|(_, next)| *next);
        // The apostrophe of O'Brien, which Lua may have escaped, does not close a string.
        let is_apostrophe = |at: usize| {
            rest[at..]
                .strip_prefix('\'')
                .is_some_and(|after| after.starts_with(char::is_alphabetic))
        };
        let is_part = match letter {
            '\'' => is_apostrophe(index),
            '\\' => {
                is_apostrophe(index + 1)
                    || next == Some('u') && rest.get(index + 2..index + 6).is_some_and(is_hex)
            }
            _ => !letter.is_control() && !"/\"<>|:*?,;=[]()".contains(letter),
        };
        if !is_part {
            end = index;
            break;
        }
    }
    let (whole, after) = rest.split_at(end);
    let stands_alone = opener.is_none_or(|opener| QUOTES.contains(&opener));
    let is_closed =
        after.starts_with(SEPARATORS) && !whole.ends_with(' ') && whole.split(' ').count() <= 4;
    let is_first_and_last_name =
        is_windows && stands_alone && whole.split(' ').count() == 2 && !whole.ends_with(' ');
    if is_closed && (is_windows || stands_alone) || is_first_and_last_name || !whole.contains(' ') {
        return (whole.trim_end_matches('.'), true);
    }
    let mut words = whole.split(' ');
    let mut length = words.next().unwrap_or_default().len();
    if is_windows {
        length += words
            .take_while(|word| word.starts_with(char::is_uppercase))
            .map(|word| word.len() + 1)
            .sum::<usize>();
    }
    (whole[..length].trim_end_matches('.'), !is_windows)
}

fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}
