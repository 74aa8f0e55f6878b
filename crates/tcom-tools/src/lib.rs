//! What drives a simulator from outside, and what looks at the results. It knows no physics.

mod align;
mod client;
mod diff;
pub mod fuzz;
mod info;
pub mod play;
mod sample;
mod verify;

pub use client::Address;
pub use diff::{Diff, diff};
pub use info::Info;
pub use sample::{Sampling, sample};
pub use verify::Verdict;

/// Why a job has failed, in one line.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is the error that it holds")]
pub enum ToolError {
    #[error(transparent)]
    Capture(#[from] tcom_capture::CaptureError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
