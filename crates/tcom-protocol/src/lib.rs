//! The BeamNG.tech wire protocol, which the game calls "tcom". This crate knows nothing of physics,
//! files or sockets.
//!
//! Bytes become a request in three steps:
//!
//! 1. [`FrameCodec`] cuts the stream into [`Frame`]s by their length prefix.
//! 2. [`msgpack::decode`] turns a frame into a [`Table`] of [`Value`]s, as the game's Lua sees
//!    them.
//! 3. [`Request::new`] looks up the table's `type` among the declarations in [`messages`].
//!
//! A declaration names the types of the request's arguments and of its reply, and holds every other
//! fact about the message. On the way back, the declaration turns a handler's result into
//! [`Reply`]s, and [`msgpack::encode`] writes them in the client's [`Dialect`].
//!
//! The other modules serve code that watches traffic without handling it. [`observer`] turns
//! exchanges into typed events, [`lint`] finds a client's mistakes, [`ports`] and [`sensors`]
//! follow what a client has open, [`layouts`] packs images and point clouds, and [`literal`] reads
//! the game's own captures. A [`Tap`] is such a watcher.

mod dialect;
mod fields;
mod frame;
pub mod layouts;
pub mod lint;
pub mod literal;
pub mod messages;
pub mod msgpack;
mod name_hash;
pub mod observer;
pub mod ports;
mod printable;
mod reply;
pub mod sensors;
pub mod serde_value;
mod tap;
mod value;
pub mod whole;

pub use dialect::{Dialect, ProtocolVersion};
pub use fields::FieldError;
pub use frame::{Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, MAX_REPLY_BYTES};
pub use messages::request::Request;
pub use name_hash::name_hash;
pub use printable::printable;
pub use reply::{Failure, Reply, error_text};
pub use tap::{Direction, Tap, Traffic};
pub use value::{Table, Value};
