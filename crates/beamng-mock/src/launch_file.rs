//! How a mock that a client has launched tells the server behind it of the launch's flags.

use std::io;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use sim_backend::LaunchFlags;

/// A file in a folder that only this user can reach, since it may name any folder as the user
/// folder.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct LaunchFile(pub PathBuf);

impl LaunchFile {
    /// Leaves a launch there.
    pub fn put(
        &self,
        LaunchFlags {
            user_path,
            lacks_gpu,
            lua,
        }: &LaunchFlags,
    ) -> io::Result<()> {
        let user_path = user_path.as_ref().map(|path| path.to_string_lossy());
        let draft = self.0.with_extension(std::process::id().to_string());
        std::fs::write(
            &draft,
            json!({ "user_path": user_path, "lacks_gpu": lacks_gpu, "lua": lua }).to_string(),
        )?;
        std::fs::rename(draft, &self.0)
    }

    pub(crate) fn take(&self) -> Option<LaunchFlags> {
        let launch: Json = serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()?;
        std::fs::remove_file(&self.0).ok()?;
        let lua = launch["lua"]
            .as_array()?
            .iter()
            .filter_map(Json::as_str)
            .map(str::to_owned)
            .collect();
        Some(LaunchFlags {
            user_path: launch["user_path"].as_str().map(Into::into),
            lacks_gpu: launch["lacks_gpu"] == true,
            lua,
        })
    }
}
