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
pub mod lint;
pub mod literal;
pub mod map_view;
mod matching;
mod message;
pub mod msgpack;
mod name_hash;
mod notice;
mod overview;
pub mod ports;
pub mod requests;
pub mod sensors;
pub mod serde_value;
mod simulation;
mod tap;
mod value;
pub mod whole;

pub use backend::{
    Aftermath, Backend, Call, Delay, Host, Job, JobOutput, Origin, Pace, VehicleKey,
};
pub use dialect::{Dialect, ProtocolVersion};
pub use direct::{Direct, DirectAnswer};
pub use fields::FieldError;
pub use frame::{Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, MAX_REPLY_BYTES};
pub use matching::Matching;
pub use message::{Failure, Reply, Request, error_text};
pub use name_hash::name_hash;
pub use notice::{Allowed, Notice, NoticeKind, printable};
pub use overview::{MAX_VEHICLES, Overview, VehicleOverview};
pub use simulation::{BodySide, DamageEvent, Simulation, Snapshot};
pub use tap::{Direction, Tap, Traffic};
pub use value::{Table, Value};
