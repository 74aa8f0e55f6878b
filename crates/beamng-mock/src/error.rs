//! The errors of starting a server.

use std::io;
use std::path::PathBuf;

use sim_content::ContentError;
use tcom_capture::CaptureError;
use tcom_protocol::Failure;
use tcom_rules::RuleError;
use tcom_server::BindError;
use tcom_tools::ToolError;

/// The reason why a server cannot start. Each message is one line that names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A game-engine port cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --port"))]
    Port(BindError),
    /// The port of the HTTP API cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --admin-port, or set that to off"))]
    AdminPort(BindError),
    /// The port of a viewer without a server cannot be opened.
    #[error("{}", .0.with_remedy("choose another with --admin-port"))]
    ViewerPort(BindError),
    /// A vehicle, level, scenario or Lua file has a mistake.
    #[error(transparent)]
    Content(#[from] ContentError),
    /// The scenario to begin in cannot be loaded.
    #[error(transparent)]
    Scenario(#[from] sim_backend::StartError),
    /// Start-up has raised a notice that the options turn into an error.
    #[error(transparent)]
    Strict(#[from] Failure),
    /// The user folder cannot be made or opened.
    #[error(
        "cannot use {} as the user folder: {cause}; give --user-path one that can be written to \
         (with Docker, see its --user)",
        path.display()
    )]
    #[allow(missing_docs, reason = "the names say it")]
    UserFolder { path: PathBuf, cause: io::Error },
    /// A capture cannot be read, or a recording cannot be started.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The capture of the warm-up cannot be played.
    #[error(transparent)]
    Play(#[from] ToolError),
    /// A row of the warm-up's chart was refused.
    #[error("cannot warm up: {0}")]
    WarmUp(String),
    /// The rules file cannot be read, or has a mistake.
    #[error("{}: {cause}", path.display())]
    #[allow(missing_docs, reason = "the names say it")]
    RulesFile { path: PathBuf, cause: String },
    /// The rules exceed their limits, or one of `Settings::extra_rules` has a mistake.
    #[error(transparent)]
    Rule(#[from] RuleError),
    /// `Settings::journal_mb` does not fit into the memory budget.
    #[error("--journal-mb is too large: {0}")]
    Journal(#[from] platform::memory::OverBudget),
    /// `Settings::port` is empty.
    #[error("no game-engine port is given")]
    NoPort,
    /// The system has refused a thread or a file.
    #[error(transparent)]
    System(#[from] io::Error),
}
