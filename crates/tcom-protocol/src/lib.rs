//! The BeamNG.tech wire protocol: frames, values, messages and the backend seam.
//!
//! This crate knows nothing of physics, files or sockets.

mod backend;
pub mod catalogue;
mod dialect;
mod direct;
mod fields;
mod frame;
pub mod layouts;
pub mod literal;
mod matching;
mod message;
pub mod mistakes;
pub mod msgpack;
mod name_hash;
mod notice;
mod overview;
pub mod ports;
pub mod requests;
pub mod scene;
pub mod sensors;
pub mod serde_value;
mod simulation;
mod tap;
mod value;
pub mod whole;

pub use backend::{Aftermath, Backend, Call, Delay, Host, Origin, Outcome, Pace, VehicleKey, Work};
pub use dialect::{Dialect, ProtocolVersion};
pub use direct::{Direct, DirectAnswer};
pub use fields::FieldError;
pub use frame::{Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, MAX_REPLY_BYTES};
pub use matching::Matching;
pub use message::{Failure, Reply, Request, error_text};
pub use name_hash::name_hash;
pub use notice::{Allowed, Notice, NoticeKind, printable};
pub use overview::{MAX_VEHICLES, Overview, VehicleOverview};
pub use simulation::{Blow, BodySide, Simulation, Snapshot};
pub use tap::{Direction, Tap, Traffic};
pub use value::{Table, Value};
