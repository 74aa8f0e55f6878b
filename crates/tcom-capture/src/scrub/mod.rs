//! Takes users' names out of the paths in a recording. It learns the names first, from the home
//! folders among those paths.

mod homes;
mod paths;

use std::collections::BTreeSet;
use std::fmt::Write;

use tcom_protocol::{Table, Value};

use crate::{Capture, CaptureError, Event, Progress};

const NEUTRAL_NAME: &str = "user";
/// The keys of `GetEnvironmentPaths`, and what stands for each of these folders.
const NEUTRAL_FOLDERS: [(&str, &str); 2] = [
    ("user", "/home/user/BeamNG.tech/current"),
    ("home", "/opt/BeamNG.tech"),
];
const SEPARATORS: [char; 2] = ['/', '\\'];
const QUOTES: [char; 2] = ['"', '\''];

/// The users' names and the game's folders in one recording.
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
    /// Reads a capture through, since a name may stand in a path before the one that shows it to be
    /// a name.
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
                let folder = message[key]
                    .as_text()
                    .unwrap_or_default()
                    .trim_end_matches(SEPARATORS);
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
        for homes::User { name, is_certain } in homes::users_in(text) {
            if is_certain {
                self.names.insert(name);
            } else {
                self.guessed_names.insert(name);
            }
        }
    }

    fn list_spellings(&mut self) {
        let is_explained = |guess: &&String| {
            self.names
                .iter()
                .any(|name| guess.starts_with(&format!("{name} ")))
        };
        let mut spellings = BTreeSet::new();
        let names = self.names.iter().chain(
            self.guessed_names
                .iter()
                .filter(|guess| !is_explained(guess)),
        );
        for name in names.flat_map(|name| [name.clone(), name.to_lowercase(), name.to_uppercase()])
        {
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
                let _ = if is_plain {
                    write!(in_url, "{}", byte as char)
                } else {
                    write!(in_url, "%{byte:02X}")
                };
            }
            spellings.extend([
                name.clone(),
                name.replace('\'', "\\'"),
                in_url.replace("%27", "'"),
                in_url,
                in_json,
            ]);
        }
        self.spellings = spellings.into_iter().collect();
        self.spellings
            .sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
    }

    /// Replaces what is personal in the paths of a message. Tells whether there was any.
    pub fn scrub(&self, message: &mut Table) -> bool {
        edit_paths(message, &mut |text| {
            Some(self.scrub_text(text)).filter(|scrubbed| scrubbed != text)
        })
    }

    fn scrub_text(&self, text: &str) -> String {
        let text = self
            .folders
            .iter()
            .fold(text.to_owned(), |text, (folder, neutral)| {
                text.replace(folder, neutral)
            });
        let (mut scrubbed, mut rest) = (String::with_capacity(text.len()), text.as_str());
        while let Some(next) = rest.chars().next() {
            let is_here = |name: &&String| {
                rest.get(..name.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(name))
                    && paths::is_word_of_path(&scrubbed, &rest[name.len()..])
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

/// Offers each text that may hold a path to `edit`, which gives its replacement. Tells whether
/// there was any.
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
        Value::Text(text) if text.contains(SEPARATORS) => {
            edit(text).map(|edited| *text = edited.into()).is_some()
        }
        Value::List(items) => items.iter_mut().fold(false, |has_changed, item| {
            edit_value(item, edit) | has_changed
        }),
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
        cases
            .iter()
            .for_each(|(text, _)| scrubber.learn_names(text));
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
    fn a_learnt_name_goes_from_every_path_and_nothing_else_changes() {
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
    fn a_name_that_is_also_a_word_of_lua_or_of_the_game_stays_there() {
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
