//! Passes launch flags from an inner mock to the outer server.
//!
//! A script that runs under `serve -- COMMAND` may launch "the game", which is a second, inner
//! mock. The inner mock only relays its client to the outer server, so the outer server has to
//! learn which flags the script gave.

use std::io;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use sim_backend::LaunchFlags;

/// The file through which an inner mock passes its launch flags to the outer server. Its folder
/// must be private to this user, since the flags may name any folder as the user folder.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct LaunchFile(pub PathBuf);

impl LaunchFile {
    /// Writes the flags of a launch, for the outer server to take.
    pub fn write(&self, flags: &LaunchFlags) -> io::Result<()> {
        let user_path = flags.user_path.as_ref().map(|path| path.to_string_lossy());
        let content = json!({
            "user_path": user_path,
            "lacks_gpu": flags.lacks_gpu,
            "lua": flags.lua,
        });

        // The rename keeps the outer server from reading half a file.
        let draft = self.0.with_extension(std::process::id().to_string());
        std::fs::write(&draft, content.to_string())?;
        std::fs::rename(draft, &self.0)
    }

    /// Reads and deletes the file. Returns `None` if no launch is waiting.
    pub(crate) fn take(&self) -> Option<LaunchFlags> {
        let bytes = std::fs::read(&self.0).ok()?;
        let content: Json = serde_json::from_slice(&bytes).ok()?;
        std::fs::remove_file(&self.0).ok()?;

        let lua = content["lua"]
            .as_array()?
            .iter()
            .filter_map(Json::as_str)
            .map(str::to_owned)
            .collect();
        Some(LaunchFlags {
            user_path: content["user_path"].as_str().map(Into::into),
            lacks_gpu: content["lacks_gpu"] == true,
            lua,
        })
    }
}
