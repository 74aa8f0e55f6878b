//! Takes users' names out of the paths in a recording. It learns the names first, from the home folders among those paths.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use regex_lite::Regex;
use tcom_protocol::{Table, Value};

use crate::compare::GAME_FOLDERS;
use crate::{Capture, CaptureError, Event, Progress};

const NEUTRAL_NAME: &str = "user";
/// The keys of `GetEnvironmentPaths`, and what stands for each of these folders.
const NEUTRAL_FOLDERS: [(&str, &str); 2] = [("user", "/home/user/BeamNG.tech/current"), ("home", "/opt/BeamNG.tech")];
/// These lie among the home folders, and are nobody's.
const SHARED_HOMES: [&str; 5] = [NEUTRAL_NAME, "public", "default", "shared", "all users"];
const SEPARATORS: [char; 2] = ['/', '\\'];
const QUOTES: [char; 2] = ['"', '\''];

/// The start of a path, up to the name of a home folder. Group 1 is what stands before the path, and 2 is the path.
static HOME: LazyLock<Regex> = LazyLock::new(|| {
    let root =
        r"[a-z]:|/mnt/[a-z]|/cygdrive/[a-z]|/[a-z]|/run|/var|file:/*(?:[a-z]:)?|[\\/]{2,}[\w.$-]+(?:[\\/]+[a-z]\$)?";
    let homes = "home|users|media|documents and settings";
    let pattern = format!(r"(?i)(^|\\[nt]|[^\w\\/.-])((?:{root})?[\\/]+(?:{homes})[\\/]+|\S*?[\\/]pytest-of-)");
    Regex::new(&pattern).expect("the pattern is fixed")
});

/// What is personal in one recording.
#[derive(Debug, Clone, Default)]
pub struct Scrubber {
    /// The names whose end was plain to see.
    names: BTreeSet<String>,
    /// The names that run on into a sentence, as far as they can be told from it.
    guessed_names: BTreeSet<String>,
    /// The game's folders as it has reported them, and what stands for each.
    folders: Vec<(String, &'static str)>,
    /// Each name in each way of writing it, longest first.
    spellings: Vec<String>,
}

impl Scrubber {
    /// Reads a capture through, since a name may stand in a path before the one that shows it to be a name.
    pub fn learn_from(capture: &Capture, progress: &Progress) -> Result<Self, CaptureError> {
        let mut scrubber = Self::default();
        scrubber.learn(capture.header.options.clone());
        for record in capture.records(progress)? {
            if let Event::Request(message) | Event::Reply(message) = record?.event {
                scrubber.learn(message.into_table());
            }
        }
        scrubber.list_spellings();
        Ok(scrubber)
    }

    fn learn(&mut self, mut message: Table) {
        if message["type"].as_text() == Some("GetEnvironmentPaths") {
            for (key, neutral) in NEUTRAL_FOLDERS {
                let folder = message[key].as_text().unwrap_or_default().trim_end_matches(SEPARATORS);
                if folder.len() > 3 && !self.folders.iter().any(|(known, _)| known == folder) {
                    self.folders.push((folder.to_owned(), neutral));
                }
            }
        }
        edit_paths(&mut message, &mut |text| {
            self.learn_names(text);
            None
        });
    }

    fn learn_names(&mut self, text: &str) {
        for found in HOME.captures_iter(text) {
            let (before, start, rest) = (&found[1], &found[2], &text[found.get(0).map_or(0, |all| all.end())..]);
            let is_windows =
                start.contains('\\') || start.contains(":/") && !start.contains(":///") || start.starts_with("/mnt/");
            let (name, is_certain) = name_at(rest, before.chars().next(), is_windows);
            let name = name.replace("\\'", "'");
            if !name.is_empty() && !SHARED_HOMES.contains(&name.to_lowercase().as_str()) {
                if is_certain { &mut self.names } else { &mut self.guessed_names }.insert(name);
            }
        }
    }

    fn list_spellings(&mut self) {
        let is_explained = |guess: &&String| self.names.iter().any(|name| guess.starts_with(&format!("{name} ")));
        let mut spellings = BTreeSet::new();
        for name in self.names.iter().chain(self.guessed_names.iter().filter(|guess| !is_explained(guess))) {
            let (mut in_json, mut in_url) = (String::new(), String::new());
            for unit in name.encode_utf16() {
                let _ = if unit < 128 {
                    write!(in_json, "{}", unit as u8 as char)
                } else {
                    write!(in_json, "\\u{unit:04x}")
                };
            }
            for byte in name.bytes() {
                let is_plain = byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
                let _ = if is_plain { write!(in_url, "{}", byte as char) } else { write!(in_url, "%{byte:02X}") };
            }
            spellings.extend([name.clone(), name.replace('\'', "\\'"), in_url.replace("%27", "'"), in_url, in_json]);
        }
        self.spellings = spellings.into_iter().collect();
        self.spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    }

    /// Replaces what is personal in the paths of a message. Tells whether there was any.
    pub fn scrub(&self, message: &mut Table) -> bool {
        edit_paths(message, &mut |text| Some(self.scrub_text(text)).filter(|scrubbed| scrubbed != text))
    }

    fn scrub_text(&self, text: &str) -> String {
        let text = self.folders.iter().fold(text.to_owned(), |text, (folder, neutral)| text.replace(folder, neutral));
        let (mut scrubbed, mut rest) = (String::with_capacity(text.len()), text.as_str());
        while let Some(next) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            let is_here = |name: &&String| {
                rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
                    && is_name_in_path(before, &rest[name.len()..])
            };
            match self.spellings.iter().find(is_here) {
                Some(name) => {
                    scrubbed.push_str(NEUTRAL_NAME);
                    rest = &rest[name.len()..];
                }
                None => {
                    scrubbed.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        scrubbed
    }
}

/// The name with which `rest` starts, and whether its end is certain. `opener` is the character before its path.
fn name_at(rest: &str, opener: Option<char>, is_windows: bool) -> (&str, bool) {
    let mut letters = rest.char_indices().peekable();
    let mut end = rest.len();
    while let Some((index, letter)) = letters.next() {
        let next = letters.peek().map(|(_, next)| *next);
        // The apostrophe of O'Brien, which Lua may have escaped, does not close a string.
        let is_apostrophe =
            |at: usize| rest[at..].strip_prefix('\'').is_some_and(|after| after.starts_with(char::is_alphabetic));
        let is_part = match letter {
            '\'' => is_apostrophe(index),
            '\\' => is_apostrophe(index + 1) || next == Some('u') && rest.get(index + 2..index + 6).is_some_and(is_hex),
            _ => !letter.is_control() && !"/\"<>|:*?,;=[]()".contains(letter),
        };
        if !is_part {
            end = index;
            break;
        }
    }
    let (whole, after) = rest.split_at(end);
    let stands_alone = opener.is_none_or(|opener| QUOTES.contains(&opener));
    let is_closed = after.starts_with(SEPARATORS) && !whole.ends_with(' ') && whole.split(' ').count() <= 4;
    if is_closed && (is_windows || stands_alone) || !whole.contains(' ') {
        return (whole.trim_end_matches('.'), true);
    }
    let mut words = whole.split(' ');
    let mut length = words.next().unwrap_or_default().len();
    if is_windows {
        length +=
            words.take_while(|word| word.starts_with(char::is_uppercase)).map(|word| word.len() + 1).sum::<usize>();
    }
    (whole[..length].trim_end_matches('.'), !is_windows)
}

fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether what stands between these two texts is a whole word of a path.
fn is_name_in_path(before: &str, after: &str) -> bool {
    if after.starts_with(char::is_alphanumeric) {
        return false;
    }
    let is_whole_folder = before.ends_with(SEPARATORS) && !after.starts_with(['_', '-']);
    let word =
        before.rsplit(|letter: char| letter.is_whitespace() || QUOTES.contains(&letter)).next().unwrap_or_default();
    let first_folder = word.trim_start_matches('/').split('/').next().unwrap_or_default();
    // A user may be called `west`, and `/levels/west_coast_usa` must stay.
    let is_own_path = word.contains(SEPARATORS) && !GAME_FOLDERS.split(' ').any(|folder| folder == first_folder);
    is_whole_folder || is_own_path && before.ends_with(['/', '\\', '_', '-'])
}

/// Offers each text that may hold a path to `edit`, which gives its replacement. Tells whether there was any.
fn edit_paths(table: &mut Table, edit: &mut dyn FnMut(&str) -> Option<String>) -> bool {
    let mut has_changed = false;
    for (key, value) in table.entries_mut() {
        has_changed |= edit_value(key, edit);
        has_changed |= edit_value(value, edit);
    }
    has_changed
}

fn edit_value(value: &mut Value, edit: &mut dyn FnMut(&str) -> Option<String>) -> bool {
    match value {
        Value::Text(text) if text.contains(SEPARATORS) => edit(text).map(|edited| *text = edited.into()).is_some(),
        Value::List(items) => items.iter_mut().fold(false, |has_changed, item| edit_value(item, edit) | has_changed),
        Value::Table(table) => edit_paths(table, edit),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each text is a path of one recording, beside what must become of it.
    fn assert_scrubs(cases: &[(&str, &str)]) {
        let mut scrubber = Scrubber::default();
        cases.iter().for_each(|(text, _)| scrubber.learn_names(text));
        scrubber.list_spellings();
        for (text, expected) in cases {
            assert_eq!(scrubber.scrub_text(text), *expected);
        }
    }

    #[test]
    fn each_kind_of_home_folder_gives_its_name_away() {
        for case in [
            (r"\\nas\Users\alice", r"\\nas\Users\user"),
            ("file:///home/alice", "file:///home/user"),
            ("file:///C:/Users/Alice%20Smith/x", "file:///C:/Users/user/x"),
            (r"C:\Users\Alice O'Brien", r"C:\Users\user"),
            (r"load('C:\\Users\\Alice O\'Brien\\a.lua')", r"load('C:\\Users\\user\\a.lua')"),
            (
                r#"{"a":"C:\\Users\\Ren\u00e9\\x","b":"\/home\/bob\/y"}"#,
                r#"{"a":"C:\\Users\\user\\x","b":"\/home\/user\/y"}"#,
            ),
            ("dofile[[/Users/alice/a.lua]]", "dofile[[/Users/user/a.lua]]"),
            ("/home/alice smith/x", "/home/user/x"),
            ("see /home/alice and more", "see /home/user and more"),
            ("see /home/alice and /tmp/x.", "see /home/user and /tmp/x."),
            (r"C:\Users\alice is full", r"C:\Users\user is full"),
            ("/tmp/pytest-of-alice/pytest-0", "/tmp/pytest-of-user/pytest-0"),
        ] {
            assert_scrubs(&[case]);
        }
    }

    #[test]
    fn a_learnt_name_goes_from_every_path_and_nothing_else_changes() {
        assert_scrubs(&[
            (r"D:\alice\x", r"D:\user\x"),
            (r"C:\Users\Alice\AppData", r"C:\Users\user\AppData"),
            (r"C:\Users\Alice Is Full", r"C:\Users\user Is Full"),
            ("/home/alice2/x", "/home/user/x"),
            ("/data/run_alice_3/alice.csv", "/data/run_user_3/user.csv"),
            ("alice drives to /data/malice/alicexyz", "alice drives to /data/malice/alicexyz"),
            ("/levels/alice_springs/home/shed", "/levels/alice_springs/home/shed"),
            (r"C:\Users\Public\x", r"C:\Users\Public\x"),
        ]);
    }
}
