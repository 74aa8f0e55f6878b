//! The seam between the server and whatever watches its traffic.

use std::sync::Arc;

use crate::{Frame, Table};

/// Which way a message goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From a client.
    Request,
    /// To a client.
    Reply,
}

/// One message, as its client sent it or will get it.
#[derive(Debug, Clone, Copy)]
pub struct Traffic<'a> {
    /// Its socket's number.
    pub socket: u64,
    /// Whose port that is; `None` for the game engine's.
    pub vehicle: Option<&'a Arc<str>>,
    /// Which way it goes.
    pub direction: Direction,
    /// Its bytes.
    pub frame: &'a Frame,
    /// What they say; empty if they are not a message.
    pub message: &'a Table,
    /// How many frames the backend has run, if there is one.
    pub world_frame: Option<u64>,
}

/// Watches traffic. It sees a request before it is served, and a reply before it is sent.
pub trait Tap: Send {
    /// One more message.
    fn see(&mut self, traffic: Traffic);

    /// That socket will carry no more.
    fn closed(&mut self, socket: u64);

    /// Returns once all that it has seen is on disk.
    fn flush(&mut self) {}

    /// The server is back at its start.
    fn reset(&mut self) {}
}
