//! Reads, writes and converts captures: recordings of the traffic between clients and a simulator.
//!
//! # Reading
//!
//! [`Capture::open`] detects the [`CaptureFormat`] of the given files, and finds the other files
//! that belong to them. [`Capture::records`] then reads any format as a stream of [`Record`]s, so
//! no file but an input table has to fit in memory. [`Exchanges`] pairs the requests in that stream
//! with their replies, and an [`ExchangeStore`] keeps the pairs for random access. A [`Comparison`]
//! decides whether two messages are equal, and a [`Timeline`] reconstructs simulated time.
//!
//! # Writing
//!
//! Records are written to a [`Sink`]: a [`tcap::Writer`], a [`game::Writer`], an
//! [`InputTableWriter`] or a [`SampleWriter`]. Their files are created through [`Outputs`], which
//! protects existing files. The records come either from a [`Recorder`], which taps a running
//! server, or from another capture. On the way, a [`Filter`] can drop some, and a [`Scrubber`] can
//! remove user names.
//!
//! The [`text`] module decodes the text files of the whole project. This crate knows no physics and
//! opens no socket.

mod capture;
mod client_log;
mod compare;
mod error;
mod exchange;
mod filter;
pub mod game;
mod input;
mod input_table;
mod output;
mod part_cache;
mod player;
mod progress;
mod record;
mod recorder;
mod samples;
mod scenario_paths;
mod scrub;
mod shared_memory;
mod store;
pub mod tcap;
pub mod text;
mod timeline;

pub use capture::{Capture, CaptureFormat};
pub use compare::{Comparison, Difference, Fingerprint};
pub use error::{CaptureError, Location};
pub use exchange::{Delay, Exchange, Exchanges};
pub use filter::{Filter, Selection};
pub use input_table::InputTableWriter;
pub use output::{Outputs, Sink};
pub use player::{DueRequest, MISSING_PLAYER_NAME, NextRequest, PlayError, Player, Transcript};
pub use progress::Progress;
pub use record::{Event, Header, Message, PartKey, Record, Records, SegmentPart, port_name};
pub use recorder::Recorder;
pub use samples::{SampleFile, SampleWriter, is_sample_file, read_samples};
pub use scenario_paths::ScenarioPaths;
pub use scrub::Scrubber;
pub use store::{ExchangeHandle, ExchangeStore};
pub use timeline::Timeline;
