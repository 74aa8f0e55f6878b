//! A mock BeamNG.tech simulator server. This is the only crate that wires the others together.
//!
//! ```
//! use beamng_mock::{MockServer, Settings};
//!
//! let server = MockServer::start(&Settings { port: vec![0], ..Settings::default() }, "/opt/game".as_ref())?;
//! std::net::TcpStream::connect(server.address())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod server;
mod settings;

pub use server::{MockServer, StartError};
pub use settings::{AdminPort, Settings};
