//! Reads, writes, pairs and converts captures, and decodes text files. It knows no physics and
//! opens no socket.
//!
//! Every form is read as a stream of [`Record`]s and written through a [`Sink`], so no file has to
//! fit in memory.

mod capture;
mod chart;
mod client_log;
mod compare;
mod error;
mod exchange;
mod filter;
pub mod game;
mod input;
mod last_parts;
mod output;
mod progress;
mod record;
mod recorder;
mod samples;
mod scrub;
mod shared_memory;
mod store;
pub mod tcap;
pub mod text;
mod timeline;

pub use capture::{Capture, Form, Records};
pub use chart::ChartWriter;
pub use compare::{Comparison, Difference, Fingerprint};
pub use error::{CaptureError, Place};
pub use exchange::{Exchange, Exchanges};
pub use filter::{Filter, Selection};
pub use output::{Outputs, Sink};
pub use progress::Progress;
pub use record::{Event, Header, Memory, MemoryPart, Message, Record, port_name};
pub use recorder::Recorder;
pub use samples::{SampleFile, SampleWriter, is_sample_file, read_samples};
pub use scrub::Scrubber;
pub use store::{Handle, Store};
pub use timeline::Timeline;
