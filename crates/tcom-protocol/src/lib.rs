//! The BeamNG.tech wire protocol: frames, values, messages and the backend seam.
//!
//! This crate knows nothing of physics, files or sockets.

mod backend;
pub mod catalogue;
mod dialect;
mod fields;
mod frame;
mod message;
pub mod msgpack;
mod notice;
pub mod requests;
mod value;

pub use backend::{Backend, Call, Host, Origin, Pace, VehicleKey};
pub use dialect::{Dialect, ProtocolVersion};
pub use fields::FieldError;
pub use frame::{Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES};
pub use message::{Failure, Reply, Request};
pub use notice::{Notice, NoticeKind, printable};
pub use value::{Table, Value};
