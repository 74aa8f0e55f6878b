//! Command-line flags from a client that believes it has launched the game.
//!
//! When such a launch leads to a server that is already running, its flags apply from the client's
//! `Hello` until the game restarts.

use std::mem;
use std::path::PathBuf;

use backend_api::{Effect, Host, Notice, NoticeKind};
use sim_content::UserFolder;
use tcom_protocol::Failure;

use super::SimBackend;

/// The flags with which a client has launched the game, where that launch has led to this
/// simulation.
#[derive(Debug, Clone, Default)]
pub struct LaunchFlags {
    /// The value of the game's `-userpath` flag.
    pub user_path: Option<PathBuf>,
    /// Whether the launch has `-gfx null`.
    pub lacks_gpu: bool,
    /// The chunks of the `-lua` flags.
    pub lua: Vec<String>,
}

/// A function that returns the launch that has been announced since its last call, if any.
pub type LaunchSource = Box<dyn FnMut() -> Option<LaunchFlags> + Send>;

/// The original values of the settings that a launch has overridden until the next restart.
#[derive(Default)]
pub(crate) struct OverriddenSettings {
    user_folder: Option<OriginalUserFolder>,
    has_gpu: Option<bool>,
}

struct OriginalUserFolder {
    folder: UserFolder,
    reported_path: String,
}

impl SimBackend {
    /// Makes the backend ask `source` for a new launch at each `Hello`. The flags of a launch apply
    /// for the rest of that run of the game.
    pub fn set_launch_source(&mut self, source: LaunchSource) {
        self.launch_source = Some(source);
    }

    /// Applies the flags of a launch that has been announced since the last `Hello`, if any.
    pub(crate) fn apply_pending_launch(
        &mut self,
        host: &mut dyn Host,
        effects: &mut Vec<Effect>,
    ) -> Result<(), Failure> {
        let Some(flags) = self.launch_source.as_mut().and_then(|source| source()) else {
            return Ok(());
        };
        if !host.is_only_client() {
            let message = "a second game is launched while the first has a client, and both share \
                one world; start a server for each";
            host.notice(Notice::new(NoticeKind::Message, message))?;
        }
        self.undo_launch();

        let installation = &mut self.installation;
        if let Some(path) = flags.user_path {
            let shown_path = path.display().to_string();
            let folder = UserFolder::open(&path).map_err(|error| {
                Failure::error(format!(
                    "Cannot use {shown_path} as the user folder: {error}"
                ))
            })?;
            self.overridden_by_launch.user_folder = Some(OriginalUserFolder {
                folder: mem::replace(&mut installation.user_folder, folder),
                reported_path: mem::replace(&mut installation.paths.user, shown_path),
            });
        }
        if flags.lacks_gpu {
            self.overridden_by_launch.has_gpu = Some(installation.has_gpu);
            installation.has_gpu = false;
        }
        for chunk in flags.lua {
            self.run_engine_chunk(chunk, effects);
        }
        Ok(())
    }

    /// Restores the settings that the last launch has overridden.
    pub(crate) fn undo_launch(&mut self) {
        if let Some(original) = self.overridden_by_launch.user_folder.take() {
            self.installation.user_folder = original.folder;
            self.installation.paths.user = original.reported_path;
        }
        if let Some(has_gpu) = self.overridden_by_launch.has_gpu.take() {
            self.installation.has_gpu = has_gpu;
        }
    }
}
