//! Answers a live client from captures. It knows no physics and opens no socket; its fallback is
//! any other backend.

mod backend;
mod fallback;
mod matching;
mod opening;
mod recording;
mod restore;
mod streams;
mod summary;

use tcom_protocol::Matching;

pub use backend::ReplayBackend;
pub use recording::Recording;
pub use summary::{Ledger, Summary};
