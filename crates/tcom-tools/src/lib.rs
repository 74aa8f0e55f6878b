//! The tools that drive a simulator from outside, and those that examine captures. This crate knows
//! nothing of physics. The `beamng-mock` crate parses each command's options and calls it.
//!
//! Three tools drive a simulator or its client:
//!
//! - [`play`] sends the requests of captures to a backend in this process, or to a live host.
//! - [`sample()`] polls the vehicles of a live host into sample files. Both reach a host through
//!   the small `client` module.
//! - [`fuzz`] runs a client program against servers that inject faults.
//!
//! Three tools read captures. [`CaptureInfo`] summarises one. [`diff()`] and [`VerifyReport`]
//! compare two, after the `align` module has paired their exchanges: the first reports every value
//! that differs, and the second only what could break a client.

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
pub use info::CaptureInfo;
pub use sample::{SampleConfig, sample};
pub use verify::VerifyReport;

/// The reason why a tool has failed. Each message is one line.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant only wraps an error")]
pub enum ToolError {
    #[error(transparent)]
    Capture(#[from] tcom_capture::CaptureError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl From<tcom_capture::PlayError> for ToolError {
    fn from(error: tcom_capture::PlayError) -> Self {
        match error {
            tcom_capture::PlayError::Capture(error) => Self::Capture(error),
            tcom_capture::PlayError::Io(error) => Self::Io(error),
        }
    }
}
