//! The interface between the server and whatever answers its requests.
//!
//! The server hands each request to a [`Backend`] as a [`Call`], and asks it for frames at its
//! [`Pace`]. The backend returns [`Effect`]s: replies, frames to run, jobs for another thread,
//! ports to close. The few things that a reply itself depends on, it asks of its [`Host`]. The most
//! important of these is whether a [`Notice`] refuses the request.
//!
//! A backend that has a world also implements [`Simulation`], through which the HTTP API and the
//! viewer read an [`Overview`] and a [`map_view`], and take snapshots.

mod backend;
mod call;
mod effect;
pub mod map_view;
mod matching;
mod notice;
mod overview;
mod simulation;

pub use backend::{Backend, Host, Pace};
pub use call::{Call, Origin, Sender, VehicleKey};
pub use effect::{Effect, Job, Playback, PlaybackEnd, PlaybackPosition};
pub use matching::Matching;
pub use notice::{Allowed, Notice, NoticeKind};
pub use overview::{MAX_VEHICLES, Overview, VehicleOverview};
pub use simulation::{BodySide, DamageEvent, Simulation, Snapshot};
