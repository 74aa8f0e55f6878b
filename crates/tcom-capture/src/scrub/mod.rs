//! Removes user names from the paths in a recording, so that it can be shared.
//!
//! [`Scrubber::learn_from`] first reads the whole capture, and `homes` collects the names in the
//! home folders that it mentions. [`Scrubber::scrub`] then replaces those names in each message,
//! wherever `paths` finds that they are a part of a path. The game's two folders are replaced
//! whole.

mod homes;
mod paths;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Write;

use tcom_protocol::messages::GetEnvironmentPaths;
use tcom_protocol::{Table, Value};

use crate::{Capture, CaptureError, Event, Progress};

/// The replacement for every user name.
const NEUTRAL_NAME: &str = "user";
/// The keys of the reply to `GetEnvironmentPaths`, each with the replacement for its folder.
const NEUTRAL_FOLDERS: [(&str, &str); 2] = [
    ("user", "/home/user/BeamNG.tech/current"),
    ("home", "/opt/BeamNG.tech"),
];
const SEPARATORS: [char; 2] = ['/', '\\'];
const QUOTES: [char; 2] = ['"', '\''];

/// Replaces the user names and the game's folders in the messages of one recording.
#[derive(Debug, Clone, Default)]
pub struct Scrubber {
    /// The user names whose end is certain.
    names: BTreeSet<String>,
    /// The user names that run on into a sentence, so that their end is a guess.
    guessed_names: BTreeSet<String>,
    /// The folders that the game has reported, each with its replacement.
    folders: Vec<(String, &'static str)>,
    /// Every name in every case and escaping, longest first, so that the longest match wins.
    spellings: Vec<String>,
}

impl Scrubber {
    /// Collects the user names and the game's folders in a capture.
    ///
    /// This takes a pass of its own, because a name may occur before the home folder that shows it
    /// to be a name.
    pub fn learn_from(capture: &Capture, progress: &Progress) -> Result<Self, CaptureError> {
        let mut scrubber = Self::default();
        scrubber.learn_from_message(capture.header.options.clone());
        for record in capture.records(progress)? {
            if let Event::Request(message) | Event::Reply(message) = record?.event {
                scrubber.learn_from_message(message.into_table());
            }
        }
        scrubber.build_spellings();
        Ok(scrubber)
    }

    fn learn_from_message(&mut self, mut message: Table) {
        if GetEnvironmentPaths::TYPE.is_reply(&message) {
            for (key, replacement) in NEUTRAL_FOLDERS {
                let folder = message[key].as_text().unwrap_or_default();
                let folder = folder.trim_end_matches(SEPARATORS);
                let is_known = self.folders.iter().any(|(known, _)| known == folder);
                // A folder as short as `C:` would match far too much.
                if folder.len() > 3 && !is_known {
                    self.folders.push((folder.to_owned(), replacement));
                }
            }
        }
        edit_paths(&mut message, &mut |text| {
            self.learn_names(text);
            None
        });
    }

    fn learn_names(&mut self, text: &str) {
        for user in homes::find_user_names(text) {
            if user.is_end_certain {
                self.names.insert(user.name);
            } else {
                self.guessed_names.insert(user.name);
            }
        }
    }

    /// Fills `spellings` from the names that have been learnt.
    fn build_spellings(&mut self) {
        // A guess that starts with a certain name has taken in words of the sentence after it.
        let is_plausible = |guess: &&String| {
            let mut names = self.names.iter();
            !names.any(|name| guess.starts_with(&format!("{name} ")))
        };
        let guesses = self.guessed_names.iter().filter(is_plausible);

        let mut spellings = BTreeSet::new();
        for name in self.names.iter().chain(guesses) {
            for name in [name.clone(), name.to_lowercase(), name.to_uppercase()] {
                let in_url = percent_encode(&name);
                // Some encoders of URLs leave an apostrophe as it is, and Lua may escape one.
                spellings.insert(in_url.replace("%27", "'"));
                spellings.insert(name.replace('\'', "\\'"));
                spellings.insert(in_url);
                spellings.insert(escape_non_ascii(&name));
                spellings.insert(name);
            }
        }
        self.spellings = spellings.into_iter().collect();
        self.spellings
            .sort_by_key(|spelling| Reverse(spelling.len()));
    }

    /// Replaces the user names and the game's folders in the paths of a message. Returns whether
    /// the message has changed.
    pub fn scrub(&self, message: &mut Table) -> bool {
        edit_paths(message, &mut |text| {
            let scrubbed = self.scrub_text(text);
            (scrubbed != text).then_some(scrubbed)
        })
    }

    fn scrub_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (folder, replacement) in &self.folders {
            text = text.replace(folder, replacement);
        }

        let mut scrubbed = String::with_capacity(text.len());
        let mut rest = text.as_str();
        while let Some(letter) = rest.chars().next() {
            if let Some(after_name) = self.strip_name(&scrubbed, rest) {
                scrubbed.push_str(NEUTRAL_NAME);
                rest = after_name;
            } else {
                scrubbed.push(letter);
                rest = &rest[letter.len_utf8()..];
            }
        }
        scrubbed
    }

    /// If `rest` starts with a user name that is a part of a path, returns the text after the name.
    /// `before` is the text that precedes `rest`.
    fn strip_name<'a>(&self, before: &str, rest: &'a str) -> Option<&'a str> {
        for spelling in &self.spellings {
            if let Some((start, after)) = rest.split_at_checked(spelling.len())
                && start.eq_ignore_ascii_case(spelling)
                && paths::is_name_in_path(before, after)
            {
                return Some(after);
            }
        }
        None
    }
}

/// Writes the characters outside ASCII as JSON escapes, such as `\u00e9`.
fn escape_non_ascii(text: &str) -> String {
    let mut escaped = String::new();
    for unit in text.encode_utf16() {
        if unit < 128 {
            escaped.push(unit as u8 as char);
        } else {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped
}

/// Encodes `text` as it appears in a URL.
fn percent_encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            encoded.push(byte as char);
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

/// Calls `edit` for each key and value in `table` that is a string with a path separator. The
/// string is replaced if `edit` returns a new one. Returns whether any string was replaced.
fn edit_paths(table: &mut Table, edit: &mut dyn FnMut(&str) -> Option<String>) -> bool {
    let mut has_changed = false;
    for (key, value) in table.entries_mut() {
        has_changed |= edit_paths_in_value(key, edit);
        has_changed |= edit_paths_in_value(value, edit);
    }
    has_changed
}

fn edit_paths_in_value(value: &mut Value, edit: &mut dyn FnMut(&str) -> Option<String>) -> bool {
    match value {
        Value::Text(text) if text.contains(SEPARATORS) => {
            let Some(edited) = edit(text) else {
                return false;
            };
            *text = edited.into();
            true
        }
        Value::List(items) => {
            let mut has_changed = false;
            for item in items {
                has_changed |= edit_paths_in_value(item, edit);
            }
            has_changed
        }
        Value::Table(table) => edit_paths(table, edit),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Learns from all cases as from one recording. Each case is a text and its expected result.
    fn assert_scrubs(cases: &[(&str, &str)]) {
        let mut scrubber = Scrubber::default();
        for (text, _) in cases {
            scrubber.learn_names(text);
        }
        scrubber.build_spellings();
        for (text, expected) in cases {
            assert_eq!(scrubber.scrub_text(text), *expected);
        }
    }

    #[test]
    fn finds_the_name_in_each_kind_of_home_folder() {
        for case in [
            (r"\\nas\Users\alice", r"\\nas\Users\user"),
            ("file:///home/alice", "file:///home/user"),
            (
                "file:///C:/Users/Alice%20Smith/x",
                "file:///C:/Users/user/x",
            ),
            (r"C:\Users\Alice O'Brien", r"C:\Users\user"),
            (
                r"load('C:\\Users\\Alice O\'Brien\\a.lua')",
                r"load('C:\\Users\\user\\a.lua')",
            ),
            (
                r#"{"a":"C:\\Users\\Ren\u00e9\\x","b":"\/home\/bob\/y"}"#,
                r#"{"a":"C:\\Users\\user\\x","b":"\/home\/user\/y"}"#,
            ),
            (
                "dofile[[/Users/alice/a.lua]]",
                "dofile[[/Users/user/a.lua]]",
            ),
            ("/home/alice smith/x", "/home/user/x"),
            ("see /home/alice and more", "see /home/user and more"),
            ("see /home/alice and /tmp/x.", "see /home/user and /tmp/x."),
            (r"C:\Users\alice is full", r"C:\Users\user is full"),
            (r"C:\Users\alice smith", r"C:\Users\user"),
            (r"C:\Users\alice (work)", r"C:\Users\user (work)"),
            (
                "/tmp/pytest-of-alice/pytest-0",
                "/tmp/pytest-of-user/pytest-0",
            ),
            ("/nfs/home/alice/x", "/nfs/home/user/x"),
            ("/Volumes/Data/Users/alice/x", "/Volumes/Data/Users/user/x"),
            (r"\\wsl$\Ubuntu\home\alice\x", r"\\wsl$\Ubuntu\home\user\x"),
            (r"\\?\C:\Users\alice\x", r"\\?\C:\Users\user\x"),
            ("/media/alice/stick/a.csv", "/media/user/stick/a.csv"),
            (
                r"print('failed:\n/home/alice/x')",
                r"print('failed:\n/home/user/x')",
            ),
        ] {
            assert_scrubs(&[case]);
        }
    }

    #[test]
    fn replaces_a_learnt_name_in_every_path_and_nowhere_else() {
        assert_scrubs(&[
            (r"D:\alice\x", r"D:\user\x"),
            (r"C:\Users\Alice\AppData", r"C:\Users\user\AppData"),
            (r"C:\Users\Alice Is Full", r"C:\Users\user Is Full"),
            ("/home/alice2/x", "/home/user/x"),
            ("/data/run_alice_3/alice.csv", "/data/run_user_3/user.csv"),
            (
                "alice drives to /data/malice/alicexyz",
                "alice drives to /data/malice/alicexyz",
            ),
            (
                "/levels/alice_springs/home/shed",
                "/levels/alice_springs/home/shed",
            ),
            (r"C:\Users\Public\x", r"C:\Users\Public\x"),
            ("~alice/x", "~user/x"),
            ("out/alice", "out/user"),
            ("read alice/data/x.csv now", "read user/data/x.csv now"),
            (r"D:\OneDrive - alice\x", r"D:\OneDrive - user\x"),
            (r"C:\Users\Émile.CORP\x", r"C:\Users\user\x"),
            (r"d:\émile\x", r"d:\user\x"),
        ]);
    }

    #[test]
    fn keeps_a_name_in_lua_code_and_in_game_paths() {
        let homes = ["pi", "max", "tech"].map(|name| format!("/home/{name}/x"));
        let others = [
            "local pi=math.pi return 180/pi",
            "return a/pi/2, b/max(c,1), 180 / pi",
            "lua/ge/extensions/tech/techCore.lua",
            "/levels/italy/max/x.json",
            "/media/data/run1.csv",
            "https://example.com/users/data/1",
            "/srv/data/x",
        ];
        let cases = homes
            .iter()
            .map(|home| (home.as_str(), "/home/user/x"))
            .chain(others.map(|text| (text, text)));
        assert_scrubs(&cases.collect::<Vec<_>>());
    }
}
