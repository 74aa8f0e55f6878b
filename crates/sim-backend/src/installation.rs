//! The files and resources around the game.

use std::collections::BTreeSet;
use std::path::PathBuf;

use sim_content::{Content, UserFolder};

use crate::captures::Captures;
use crate::sensors::RenderPool;

/// The folders that clients are told about, as paths on the client's machine.
#[derive(Debug, Clone)]
pub struct ReportedPaths {
    /// The folder that stands for the game's installation.
    pub home: PathBuf,
    /// The user folder, without the version folder in it.
    pub user: String,
}

/// The files and resources around the game, which are not part of a snapshot.
///
/// Every field but `captures` outlives a restart of the game.
pub struct Installation {
    pub content: Content,
    pub user_folder: UserFolder,
    pub paths: ReportedPaths,
    pub has_gpu: bool,
    pub render_pool: RenderPool,
    pub captures: Captures,
    /// The levels that the log has already described as stand-ins.
    pub logged_stand_ins: BTreeSet<String>,
}

impl Installation {
    /// Logs, once for each stock level, that the level is not the game's map of that name.
    pub fn log_if_stand_in(&mut self, level_name: &str) {
        let Some(level) = self.content.level(level_name) else {
            return;
        };
        if level.is_stock && self.logged_stand_ins.insert(level.name.clone()) {
            tracing::info!(
                "level '{}' is a stand-in: invented roads and ground, not the game's map",
                level.name
            );
        }
    }
}
