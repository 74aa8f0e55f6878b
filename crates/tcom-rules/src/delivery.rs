//! The bytes that answer one request, and the way in which the server is to write them.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tcom_protocol::{Frame, FrameCodec};
use tokio_util::codec::Encoder;

use crate::Rng;

/// How the server ends a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disconnect {
    /// An orderly shutdown.
    Close,
    /// A TCP reset.
    Reset,
}

/// Bytes to write to a socket, with the transport faults to apply to them.
#[derive(Debug, Clone, Default)]
pub struct Delivery {
    /// The encoded frames, including their length prefixes.
    pub bytes: Bytes,
    /// How long to wait before the first byte.
    pub delay: Duration,
    /// The size of each write, if the bytes are to be split.
    pub chunk_bytes: Option<usize>,
    /// The rate of writing, if it is throttled.
    pub bytes_per_s: Option<u32>,
    /// Whether the socket's next reply may be written first.
    pub may_be_overtaken: bool,
    /// How to end the connection after the last byte. `None` keeps it open.
    pub disconnect: Option<Disconnect>,
}

/// A [`Delivery`] that the actions on the transport are still changing.
pub struct Transmission<'a> {
    /// The bytes to write, including the length prefix of each frame.
    pub bytes: BytesMut,
    /// The frames that reach the client complete, for the journal and the taps.
    pub frames: Vec<Frame>,
    /// The size of the first frame with its prefix, before any action. Zero if there is no reply.
    pub first_frame_bytes: usize,
    /// Whether `bytes` has been cut off in the middle of a frame.
    pub is_truncated: bool,
    /// The timing and the end of the delivery. [`Self::finish`] fills in the delivery's bytes.
    pub delivery: Delivery,
    pub rng: &'a mut Rng,
}

impl<'a> Transmission<'a> {
    /// Starts a transmission that sends `frames` whole and at once.
    pub fn new(frames: Vec<Frame>, rng: &'a mut Rng) -> Self {
        let mut bytes = BytesMut::new();
        let mut first_frame_bytes = None;
        for frame in &frames {
            let _ = FrameCodec::default().encode(frame.clone(), &mut bytes);
            first_frame_bytes.get_or_insert(bytes.len());
        }
        Self {
            bytes,
            frames,
            first_frame_bytes: first_frame_bytes.unwrap_or(0),
            is_truncated: false,
            delivery: Delivery::default(),
            rng,
        }
    }

    /// Discards all replies.
    pub fn send_nothing(&mut self) {
        self.bytes = BytesMut::new();
        self.frames.clear();
    }

    /// Ends the connection in place of the replies, or after what truncation has left of them.
    pub fn disconnect(&mut self, disconnect: Disconnect) {
        if !self.is_truncated {
            self.send_nothing();
        }
        self.delivery.disconnect = Some(disconnect);
    }

    /// Returns the frames that reach the client complete, and the delivery.
    pub fn finish(mut self) -> (Vec<Frame>, Delivery) {
        self.delivery.bytes = self.bytes.freeze();
        (self.frames, self.delivery)
    }
}
