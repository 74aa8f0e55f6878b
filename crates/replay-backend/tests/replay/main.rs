//! Replays small recordings, and checks the promises of `docs/replay.md`.
//!
//! A test lists the exchanges of a recording, and those that a live client then expects, with the
//! constructors of `exchanges`. The `rig` writes the recording to `drive.tcap`, and serves it.

mod by_request;
mod by_sequence;
mod by_time;
mod effects;
mod exchanges;
mod fallback;
mod replies;
mod responses_only;
mod rig;
mod runs;
