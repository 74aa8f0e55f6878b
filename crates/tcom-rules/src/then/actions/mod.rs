//! The list of all actions.
//!
//! To add an action, write a module with its [`Definition`](super::definition::Definition), and
//! add a line to the list below. Rules files, the HTTP API and its schema, the fuzzer and `--chaos`
//! all follow from that line. `shuffle_keys` is a short example that edits a reply, `corrupt_bytes`
//! one that edits the reply's bytes, and `truncate_bytes` one that also reaches the length prefix.
//!
//! The parameter is a `bool`, a `String`, a [`Whole`](crate::parameter::Whole) with its range, or a
//! type of the module's own that implements [`Parameter`].

mod close;
mod close_port;
mod corrupt_bytes;
mod delay_ms;
mod drop;
mod duplicate;
mod error;
mod exit;
mod id;
mod ignore;
mod inject;
mod jitter_ms;
mod patch;
mod reorder;
mod reply;
mod reply_type;
mod reset;
mod shuffle_keys;
mod split_bytes;
mod stale;
mod throttle_bytes_per_s;
mod truncate_bytes;
mod value_error;

use super::definition::{Facts, Target};
use super::envelope_fault::EnvelopeFault;
use crate::RuleError;
use crate::parameter::Parameter;

// An action's key is its variant in snake case. The keys of a `then` are written in this order, and
// the actions of one phase run in this order.
actions! {
    Reply(reply::StubReply) = reply::DEFINITION,
    Error(String) = error::DEFINITION,
    ValueError(String) = value_error::DEFINITION,
    Ignore(bool) = ignore::DEFINITION,
    Stale(bool) = stale::DEFINITION,
    Inject(inject::InjectedRequest) = inject::DEFINITION,
    Patch(patch::Patch) = patch::DEFINITION,
    Id(EnvelopeFault) = id::DEFINITION,
    Type(EnvelopeFault) = reply_type::DEFINITION,
    ShuffleKeys(bool) = shuffle_keys::DEFINITION,
    CorruptBytes(corrupt_bytes::ByteCount) = corrupt_bytes::DEFINITION,
    TruncateBytes(truncate_bytes::ByteCount) = truncate_bytes::DEFINITION,
    Drop(bool) = drop::DEFINITION,
    Duplicate(bool) = duplicate::DEFINITION,
    Reorder(bool) = reorder::DEFINITION,
    DelayMs(delay_ms::Milliseconds) = delay_ms::DEFINITION,
    JitterMs(delay_ms::Milliseconds) = jitter_ms::DEFINITION,
    SplitBytes(split_bytes::ChunkBytes) = split_bytes::DEFINITION,
    ThrottleBytesPerS(throttle_bytes_per_s::Rate) = throttle_bytes_per_s::DEFINITION,
    Close(bool) = close::DEFINITION,
    Reset(bool) = reset::DEFINITION,
    ClosePort(bool) = close_port::DEFINITION,
    Exit(exit::Exit) = exit::DEFINITION,
}

/// The actions whose faults come first among all faults. A seed picks a fault by its position, so
/// this order is fixed. The faults of any other action follow without an entry here.
pub const FAULT_ORDER: &[ActionKind] = &[
    ActionKind::Drop,
    ActionKind::Close,
    ActionKind::Reset,
    ActionKind::TruncateBytes,
    ActionKind::CorruptBytes,
    ActionKind::Exit,
    ActionKind::Error,
    ActionKind::ValueError,
    ActionKind::Duplicate,
    ActionKind::Id,
    ActionKind::Type,
    ActionKind::Patch,
    ActionKind::DelayMs,
    ActionKind::SplitBytes,
    ActionKind::Reorder,
    ActionKind::ShuffleKeys,
];
