//! The interface through which a recorder or a viewer watches the server's traffic.

use std::sync::Arc;

use crate::{Frame, Request, Table};

/// Which way a message goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// A message from a client.
    Request,
    /// A message to a client.
    Reply,
}

/// One message, as its client sent it or will get it.
#[derive(Debug, Clone, Copy)]
pub struct Traffic<'a> {
    /// The number of the socket that carries the message.
    pub socket: u64,
    /// The vehicle that owns the socket's port, or `None` for a game-engine port.
    pub vehicle: Option<&'a Arc<str>>,
    /// The encoded message.
    pub frame: &'a Frame,
    /// The decoded message, which is empty if the frame cannot be decoded.
    pub message: &'a Table,
    /// The message with its type looked up, if it is a request.
    pub request: Option<&'a Request>,
    /// How many frames the backend has run, if there is one.
    pub world_frame: Option<u64>,
}

impl Traffic<'_> {
    /// Whether the message is a request or a reply.
    pub fn direction(&self) -> Direction {
        if self.request.is_some() {
            Direction::Request
        } else {
            Direction::Reply
        }
    }
}

/// A watcher of traffic, which sees a request before it is served, and a reply before it is sent.
pub trait Tap: Send {
    /// Called for each message.
    fn on_message(&mut self, traffic: Traffic);

    /// Called when a socket has closed.
    fn on_close(&mut self, socket: u64);

    /// Returns once every message seen so far is on disk.
    fn flush(&mut self) {}

    /// Called when the server has been reset to its state at start-up.
    fn on_reset(&mut self) {}
}
