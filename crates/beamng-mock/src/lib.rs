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

mod server;
mod settings;
mod worker;

pub use server::{MockServer, StartError};
pub use settings::{AdminPort, Settings};
pub use tcom_protocol::{Notice, NoticeKind, ProtocolVersion};
pub use tcom_server::{ClockMode, NoticeReport, Notices, OnQuit, VehiclePortMode};
