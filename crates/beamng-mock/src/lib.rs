//! A mock BeamNG.tech simulator server. This is the only crate that wires the others together.
//!
//! ```
//! use beamng_mock::{ClockMode, MockServer, Settings};
//!
//! let mut settings = Settings::default();
//! (settings.port, settings.clock) = (vec![0], ClockMode::Stepped);
//! let server = MockServer::start(&settings)?;
//! std::net::TcpStream::connect(server.address())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backends;
mod launch_file;
mod recording;
mod replay;
mod server;
mod settings;
mod user_folder;
mod verdict;
mod viewing;
mod worker;
mod world;

pub use launch_file::LaunchFile;
pub use mock_admin::RunFailure;
pub use replay::{Leniency, OnMiss, Replay, Timing};
pub use replay_backend::Summary;
pub use server::{MockServer, StartError};
pub use settings::{AdminPort, Settings, host, host_name, token, whole_number};
pub use tcom_capture::Progress;
pub use tcom_protocol as protocol;
pub use tcom_protocol::{Allowed, Matching, Notice, NoticeKind, ProtocolVersion};
pub use tcom_rules as rules;
pub use tcom_server::{
    ClockMode, Control, ControlError, Launcher, NoticeReport, Notices, OnQuit, Steering, Switch,
    Upstream, VehiclePortMode,
};
pub use user_folder::TemporaryUserFolder;
pub use verdict::notice_failures;
pub use viewing::Viewer;
pub use world::{World, seconds};
