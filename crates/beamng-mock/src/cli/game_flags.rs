//! The game's own single-dash flags, with which BeamNGpy launches it.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;

use super::child::OuterServer;
use super::{arguments, home};

/// What starts the game's server. The mock has it running anyway.
const SERVER_EXTENSIONS: [&str; 2] = ["tech/techCore", "util/researchGE"];

/// The flags that clients pass by themselves. Those that are not read have nothing to act on here.
const USUAL_FLAGS: &str = "-tport -rport -tcom-listen-ip -userpath -lua -tcom -tcom-debug -no-tcom-debug -nosteam \
    -console -headless -gfx -physicsfps";

/// A launch by a client.
#[derive(Debug, Default)]
pub struct Launch {
    pub executable: PathBuf,
    /// The same as a `serve` command line.
    pub arguments: Vec<OsString>,
    /// Each `-lua` that does more than start the server.
    pub lua: Vec<String>,
    pub unknown_flags: Vec<String>,
    /// `-tcom-debug`.
    pub is_debugging: bool,
    /// Keeps other launches out of the home's user folder.
    pub _user_folder_lock: Option<File>,
    /// Under an outer server, the flags that this mock passes on to it with its client.
    pub passed_on: Option<sim_backend::LaunchFlags>,
    /// Clients before 1.24 run the game once just to set up its user folder.
    pub exits_at_once: bool,
}

/// `None` unless the command line starts with a flag in the game's style.
pub fn read(command_line: &[OsString]) -> Option<Launch> {
    let (executable, flags) = command_line.split_first()?;
    flags.first().filter(
        |first| matches!(first.as_encoded_bytes(), [b'-', second, _, ..] if *second != b'-'),
    )?;

    // Otherwise it is a slip for one of our own options.
    flags
        .iter()
        .find(|word| USUAL_FLAGS.split(' ').any(|usual| *word == usual))?;

    let mut launch = Launch {
        executable: executable.into(),
        ..Launch::default()
    };
    let is_unknown =
        |word: &String| word.starts_with('-') && !USUAL_FLAGS.split(' ').any(|usual| usual == word);
    launch.unknown_flags = flags
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .filter(is_unknown)
        .collect();
    launch.is_debugging = flags.iter().any(|word| word == "-tcom-debug");
    let (mut port, mut host, mut user_path, mut gpu) = (None, None, None, None);
    for pair in flags.windows(2) {
        let value = Some(pair[1].clone());
        match pair[0].to_string_lossy().to_ascii_lowercase().as_str() {
            "-tport" | "-rport" => port = value,
            "-tcom-listen-ip" => host = value,
            "-userpath" => user_path = value,
            "-gfx" => gpu = pair[1].eq_ignore_ascii_case("null").then(|| "off".into()),
            "-lua" => port = launch.read_lua(&pair[1].to_string_lossy()).or(port),
            _ => {}
        }
    }
    let is_relay = ["to", "launch"]
        .into_iter()
        .any(arguments::is_in_environment);
    let outer = OuterServer::find().filter(|_| is_relay);
    if let Some(outers_user_path) = outer.as_ref().and_then(|outer| outer.user_path.clone()) {
        let own_path = user_path
            .as_ref()
            .and_then(|path| std::path::absolute(path).ok());
        let lua = std::mem::take(&mut launch.lua);
        launch.passed_on = Some(sim_backend::LaunchFlags {
            user_path: own_path,
            lacks_gpu: gpu.is_some(),
            lua,
        });
        user_path.get_or_insert(outers_user_path.into());
    }
    // A game that was running before is not this launch's to end. The client ends the relay by
    // itself.
    let guards_game = outer.is_none()
        && arguments::is_in_environment("to")
        && !arguments::is_in_environment("launch");
    if user_path.is_none() && !arguments::is_in_environment("user-path") {
        let claimed = home::claim_user_folder(&launch.executable);
        (user_path, launch._user_folder_lock) =
            claimed.map(|(folder, lock)| (folder.into(), lock)).unzip();
    }
    let has_admin = arguments::is_in_environment("admin-port");
    let options = [
        ("--port=", port),
        ("--host=", host),
        ("--user-path=", user_path),
        ("--gpu=", gpu),
        ("--admin-port=", (!has_admin).then(|| "off".into())),
        ("--on-quit=", (!guards_game).then(|| "exit".into())),
        // The outer server sees every request too, and judges it.
        ("--allow=", outer.map(|_| "all".into())),
    ];
    let given = options
        .into_iter()
        .filter_map(|(name, value)| Some(OsString::from_iter([name.into(), value?])));
    let command = if is_relay { "proxy" } else { "serve" };
    launch.arguments = [executable.clone(), command.into()]
        .into_iter()
        .chain(given)
        .collect();
    Some(launch)
}

impl Launch {
    /// Gives the port, which clients 1.28 to 1.31 name nowhere else.
    fn read_lua(&mut self, chunk: &str) -> Option<OsString> {
        let (mut port, mut does_more) = (None, false);
        for statement in chunk
            .split(';')
            .map(str::trim)
            .filter(|statement| !statement.is_empty())
        {
            let call = statement
                .strip_suffix(')')
                .and_then(|call| call.split_once('('));
            match call.map(|(function, argument)| {
                (function.trim(), argument.trim().trim_matches(['\'', '"']))
            }) {
                Some(("tech_techCore.openServer", number)) => port = Some(number.into()),
                Some(("shutdown", _)) => self.exits_at_once = true,
                Some(("extensions.load" | "registerCoreModule", name))
                    if SERVER_EXTENSIONS.contains(&name) => {}
                _ => does_more = true,
            }
        }
        self.lua.extend(does_more.then(|| chunk.to_owned()));
        port
    }
}
