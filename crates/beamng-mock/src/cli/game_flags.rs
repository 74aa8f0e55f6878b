//! Translates the game's single-dash flags, with which BeamNGpy launches it, into a command line of
//! the mock.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;

use sim_backend::LaunchFlags;

use super::arguments::is_in_environment;
use super::child::OuterServer;
use super::home;

/// The Lua extensions that start the game's server, which the mock runs anyway. Clients load the
/// first (beamng/beamng.py in BeamNGpy 1.31) or the second (beamng.py in 1.21).
const SERVER_EXTENSIONS: [&str; 2] = ["tech/techCore", "util/researchGE"];

/// The flags that clients pass of their own accord (beamng/beamng.py). Some of them have nothing to
/// act on in the mock, and are ignored without a warning.
const KNOWN_FLAGS: [&str; 13] = [
    "-tport",
    "-rport",
    "-tcom-listen-ip",
    "-userpath",
    "-lua",
    "-tcom",
    "-tcom-debug",
    "-no-tcom-debug",
    "-nosteam",
    "-console",
    "-headless",
    "-gfx",
    "-physicsfps",
];

/// A launch of this program by a client that takes it for the game.
#[derive(Debug, Default)]
pub struct GameLaunch {
    /// The path by which the client has started the program.
    pub executable: PathBuf,
    /// The `serve` or `proxy` command line that means the same as the game's flags.
    pub arguments: Vec<OsString>,
    /// Each `-lua` chunk that does more than start the game's server.
    pub lua: Vec<String>,
    /// The flags that are not in [`KNOWN_FLAGS`].
    pub unknown_flags: Vec<String>,
    /// Whether `-tcom-debug` is given.
    pub captures_requests: bool,
    /// The lock that keeps other launches out of the home folder's user folder.
    _user_folder_lock: Option<File>,
    /// The flags that this mock passes on to a simulating outer server, if there is one.
    pub flags_for_outer: Option<LaunchFlags>,
    /// Whether the Lua calls `shutdown`. Clients before 1.24 run the game once in that way, only to
    /// set up its user folder (`setup_workspace` in beamng.py of BeamNGpy 1.21).
    pub exits_at_once: bool,
}

/// The values of those flags of the game that have a counterpart among the mock's options.
#[derive(Default)]
struct FlagValues {
    port: Option<OsString>,
    host: Option<OsString>,
    user_path: Option<OsString>,
    lacks_gpu: bool,
}

/// Parses a command line in the game's style. Returns `None` for any other command line.
pub fn parse(command_line: &[OsString]) -> Option<GameLaunch> {
    let (executable, words) = command_line.split_first()?;
    if !is_game_style(words) {
        return None;
    }

    let mut launch = GameLaunch {
        executable: executable.into(),
        captures_requests: words.iter().any(|word| word == "-tcom-debug"),
        ..GameLaunch::default()
    };
    for word in words {
        let word = word.to_string_lossy();
        if word.starts_with('-') && !KNOWN_FLAGS.contains(&&*word) {
            launch.unknown_flags.push(word.into_owned());
        }
    }
    let mut values = launch.read_values(words);

    // With a game to pass its client on to, this mock is a proxy. An outer server poses as one.
    let is_proxy = is_in_environment("to") || is_in_environment("launch");
    let outer = if is_proxy {
        OuterServer::from_environment()
    } else {
        None
    };
    if let Some(outer) = &outer
        && let Some(outer_user_path) = &outer.user_path
    {
        let given_path = values.user_path.as_ref();
        launch.flags_for_outer = Some(LaunchFlags {
            user_path: given_path.and_then(|path| std::path::absolute(path).ok()),
            lacks_gpu: values.lacks_gpu,
            lua: std::mem::take(&mut launch.lua),
        });
        values.user_path.get_or_insert(outer_user_path.into());
    }

    if values.user_path.is_none()
        && !is_in_environment("user-path")
        && let Some((folder, lock)) = home::claim_user_folder(&launch.executable)
    {
        values.user_path = Some(folder.into());
        launch._user_folder_lock = Some(lock);
    }

    let command = if is_proxy { "proxy" } else { "serve" };
    launch.arguments = vec![executable.clone(), command.into()];
    launch
        .arguments
        .extend(mock_options(values, outer.is_some()));
    Some(launch)
}

/// Whether the words after the program's name are the game's flags, and not the mock's options.
fn is_game_style(words: &[OsString]) -> bool {
    let starts_with_long_flag = words.first().is_some_and(
        |first| matches!(first.as_encoded_bytes(), [b'-', second, _, ..] if *second != b'-'),
    );
    // Without a known flag, the user has more likely typed one of the mock's options with one dash.
    let is_known = |word: &OsString| KNOWN_FLAGS.iter().any(|flag| word == flag);
    starts_with_long_flag && words.iter().any(is_known)
}

/// Builds the options under which the mock acts as a launched game.
fn mock_options(values: FlagValues, has_outer_server: bool) -> Vec<OsString> {
    let mut options = Vec::new();
    for (prefix, value) in [
        ("--port=", values.port),
        ("--host=", values.host),
        ("--user-path=", values.user_path),
    ] {
        if let Some(value) = value {
            let mut option = OsString::from(prefix);
            option.push(value);
            options.push(option);
        }
    }
    if values.lacks_gpu {
        options.push("--gpu=off".into());
    }
    if !is_in_environment("admin-port") {
        options.push("--admin-port=off".into());
    }

    // `Quit` must not end a real game that was running before this launch. The client then ends the
    // proxy's process by itself.
    let is_users_game =
        !has_outer_server && is_in_environment("to") && !is_in_environment("launch");
    if !is_users_game {
        options.push("--on-quit=exit".into());
    }
    if has_outer_server {
        // The outer server sees every request too, and judges it.
        options.push("--allow=all".into());
    }
    options
}

impl GameLaunch {
    /// Reads the flags that take a value. The last of a kind wins, except that every `-lua` counts.
    fn read_values(&mut self, words: &[OsString]) -> FlagValues {
        let mut values = FlagValues::default();
        for (flag, value) in words.iter().zip(words.iter().skip(1)) {
            match flag.to_string_lossy().to_ascii_lowercase().as_str() {
                "-tport" | "-rport" => values.port = Some(value.clone()),
                "-tcom-listen-ip" => values.host = Some(value.clone()),
                "-userpath" => values.user_path = Some(value.clone()),
                // `nogpu=True` gives `-gfx null` (beamng/beamng.py).
                "-gfx" => values.lacks_gpu = value.eq_ignore_ascii_case("null"),
                "-lua" => {
                    if let Some(port) = self.read_lua(&value.to_string_lossy()) {
                        values.port = Some(port);
                    }
                }
                _ => {}
            }
        }
        values
    }

    /// Reads one `-lua` chunk, and keeps it if it does more than start or stop the game's server.
    ///
    /// Returns the port of its `openServer` call, if any. BeamNGpy 1.28 to 1.31 give the port
    /// nowhere else (beamng/beamng.py).
    fn read_lua(&mut self, chunk: &str) -> Option<OsString> {
        let mut port = None;
        let mut does_more = false;
        for statement in chunk.split(';').map(str::trim) {
            if statement.is_empty() {
                continue;
            }
            match split_call(statement) {
                Some(("tech_techCore.openServer", number)) => port = Some(number.into()),
                Some(("shutdown", _)) => self.exits_at_once = true,
                Some(("extensions.load" | "registerCoreModule", name))
                    if SERVER_EXTENSIONS.contains(&name) => {}
                _ => does_more = true,
            }
        }
        if does_more {
            self.lua.push(chunk.to_owned());
        }
        port
    }
}

/// Splits a Lua call such as `load('name')` into the function and its argument without quotes.
fn split_call(statement: &str) -> Option<(&str, &str)> {
    let (function, argument) = statement.strip_suffix(')')?.split_once('(')?;
    Some((function.trim(), argument.trim().trim_matches(['\'', '"'])))
}
