//! The input and the output of the core.

use std::net::IpAddr;

use backend_api::{Effect, Job, Origin};
use tcom_protocol::{Failure, Frame, Framing, Reply, Request};
use tcom_rules::Delivery;

use crate::command::{Command, Done};

/// A socket's number. The sockets of clients count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId(pub u64);

/// Something that has happened outside the core.
pub enum Event {
    /// A client has connected.
    Connected {
        /// The number of the new socket, which is higher than any before.
        socket: SocketId,
        /// The client's address.
        ip: IpAddr,
        /// The server's port.
        port: u16,
        /// The owner of that port.
        origin: Origin,
    },
    /// A frame has arrived.
    Received(SocketId, ReceivedFrame),
    /// The client has closed its end, but some of its requests have yet to be read.
    HalfClosed(SocketId),
    /// The client will send no more. It may still read.
    Ended(SocketId),
    /// The socket has been closed because its client does not read its replies.
    Dropped(SocketId),
    /// The job of the last [`Output::StartJob`] has ended with these effects, or with a panic.
    JobDone(Option<Vec<Effect>>),
    /// The server's owner wants something done to the world.
    Command(Command),
    /// The game behind a proxy has answered a [`Command::Request`] with this reply.
    UpstreamReply(Reply, Done<Vec<Reply>>),
    /// The server's owner wants the taps to write out what they have seen.
    Flush(Done<()>),
    /// The server's owner gives the shared port's number as clients see it from outside.
    Advertise(u16, Done<()>),
}

/// One frame from the other end of a socket, which for a proxy may be the game.
pub struct ReceivedFrame {
    /// The frame, whose payload is empty if the stream cannot be read any further.
    pub frame: Frame,
    /// The decoded frame, which is empty if the frame cannot be decoded.
    pub request: Request,
    /// The reason for which the request must not reach the backend, if there is one.
    pub refusal: Option<Failure>,
    /// The reader's permits for this request's memory, which are released when it has been served.
    pub permits: Option<Box<dyn Send>>,
}

impl ReceivedFrame {
    /// Stands for a frame that could not be read, and is to be answered with `cause`.
    pub fn failure(framing: Framing, cause: impl ToString) -> Self {
        Self {
            frame: Frame {
                framing,
                payload: Default::default(),
            },
            request: Request::default(),
            refusal: Some(Failure::error(cause.to_string())),
            permits: None,
        }
    }
}

/// Something that the core's owner is to do.
pub enum Output {
    /// Write to a socket.
    Send(SocketId, Outgoing),
    /// Close a socket, once everything before has been written.
    Close(SocketId),
    /// Close every client's socket without writing any more, and forget the job that is running.
    AbortAll,
    /// Run a job, and report its end with [`Event::JobDone`]. Only one job runs at a time.
    StartJob(Job),
    /// End the server. A rule may give an exit status, and then nothing more is written.
    Exit(Option<u8>),
}

/// The bytes for a socket.
pub enum Outgoing {
    /// A frame, to be written at once.
    Frame(Frame),
    /// Bytes to be written as badly as a rule wants.
    Faulty(Delivery),
}
