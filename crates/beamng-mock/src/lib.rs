//! A mock BeamNG.tech simulator server. This is the only crate that wires the others together.
//!
//! ```
//! use beamng_mock::{ClockMode, MockServer, Settings};
//!
//! let mut settings = Settings::default();
//! settings.port = vec![0];
//! settings.clock = ClockMode::Stepped;
//! let server = MockServer::start(&settings)?;
//! std::net::TcpStream::connect(server.address())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # How the parts work together
//!
//! [`Settings`] holds the options of `beamng-mock serve`, among them the [`SimulationOptions`] and
//! the [`ReplayOptions`]. The command line parses them, and a Rust test fills them in.
//!
//! [`MockServer::start`] loads the rules, opens the user folder, and asks the `backends` module for
//! a simulation or a replay; a proxy needs neither. It then binds the game-engine ports, starts the
//! HTTP API, and attaches the recorders of the `recording` module. The server and the HTTP API each
//! run on a thread of their own (`worker`).
//!
//! While the server runs, its owner adds rules and reads the journal through
//! [`MockServer::steering`], and reaches the world through [`MockServer::control`]. At the end,
//! [`MockServer::failures`] lists what the `verdict` module counts against the run.

mod backends;
mod error;
mod launch_file;
#[doc(hidden)]
pub mod parse;
mod recording;
mod replay_options;
mod reply_source;
mod server;
mod settings;
mod simulation_options;
mod user_folder;
mod verdict;
mod viewer;
mod worker;

pub use backend_api::{Allowed, Matching, Notice, NoticeKind};
pub use error::StartError;
pub use launch_file::LaunchFile;
pub use mock_admin::RunFailure;
pub use replay_backend::Summary;
pub use replay_options::{OnMiss, ReplayOptions, Timing, Tolerance};
pub use server::MockServer;
pub use server_core::{
    BackendSwitch, ClockMode, CommandError, NoticeReport, Notices, OnQuit, RulesHandle,
    VehiclePortMode,
};
pub use settings::{AdminPort, Settings};
pub use simulation_options::{PhysicsModel, SimulationOptions};
pub use tcom_capture::Progress;
pub use tcom_protocol as protocol;
pub use tcom_protocol::ProtocolVersion;
pub use tcom_rules as rules;
pub use tcom_server::{Launcher, ServerHandle, Upstream};
pub use user_folder::TemporaryUserFolder;
pub use verdict::notice_failures;
pub use viewer::Viewer;
