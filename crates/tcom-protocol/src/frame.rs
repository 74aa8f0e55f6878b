//! The length prefix around each message.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

/// The largest request that is accepted.
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// The largest reply that is taken from a game. Three images of a 4K camera are 100 MB.
pub const MAX_REPLY_BYTES: usize = 512 << 20;

/// The first bytes of HTTP messages. Read as a length, each is over both limits above.
const HTTP_STARTS: [&[u8; 4]; 6] = [b"GET ", b"HEAD", b"POST", b"PUT ", b"DELE", b"HTTP"];

/// How a connection writes the length of a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Framing {
    /// Four bytes, big-endian.
    #[default]
    Binary,
    /// Sixteen decimal digits, as BeamNGpy up to 1.23 writes them (`beamngcommon.py`).
    Ascii,
}

impl Framing {
    fn prefix_bytes(self) -> usize {
        match self {
            Self::Binary => 4,
            Self::Ascii => 16,
        }
    }
}

/// One message, still encoded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// The form of the length prefix.
    pub framing: Framing,
    /// The bytes that follow the prefix.
    pub payload: Bytes,
}

/// Why a byte stream cannot be read any further.
#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    /// The announced length (first field) is over the limit (second field).
    #[error(
        "A frame of {0} bytes is over the limit of {1}. \
         Is its length in front of it, as 4 bytes, big-endian?"
    )]
    TooLarge(u64, usize),
    /// The stream begins as an HTTP request or response does.
    #[error(
        "This is HTTP, not BeamNG's protocol. \
         The HTTP API and the viewer have their own port, by default 1000 higher."
    )]
    Http,
    /// The frames that are arriving on all connections need more than the given number of bytes.
    #[error(
        "Large frames of over {0} bytes in all are arriving at once, \
         and this one has taken longest. Send it again."
    )]
    Crowded(usize),
    /// The process has no memory left for the frame. The field holds the reason.
    #[error("The frame is refused, since {0}.")]
    NoMemory(String),
    /// A sixteen-digit prefix holds something else.
    #[error("The length of a frame is not 16 decimal digits.")]
    NotDigits,
    /// The transport failed, or ended in the middle of a frame.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Cuts a byte stream into frames. The first four bytes decide the framing for good.
#[derive(Debug, Default)]
pub struct FrameCodec {
    framing: Option<Framing>,
    reads_replies: bool,
}

impl FrameCodec {
    /// A codec for the client's end of a connection, with the higher size limit of replies.
    pub fn for_replies() -> Self {
        Self {
            reads_replies: true,
            ..Self::default()
        }
    }

    /// The framing of the stream, as far as it is known.
    pub fn framing(&self) -> Framing {
        self.framing.unwrap_or_default()
    }
}

impl Decoder for FrameCodec {
    type Item = Frame;
    type Error = FrameError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        let Some(&start) = input.first_chunk::<4>() else {
            return Ok(None);
        };
        // No accepted binary length starts with these bytes, and every accepted decimal one does.
        let looks_like = if &start == b"0000" {
            Framing::Ascii
        } else {
            Framing::Binary
        };
        let framing = *self.framing.get_or_insert(looks_like);
        let Some(prefix) = input.get(..framing.prefix_bytes()) else {
            return Ok(None);
        };
        let length = match framing {
            Framing::Binary if HTTP_STARTS.contains(&&start) => return Err(FrameError::Http),
            Framing::Binary => u64::from(u32::from_be_bytes(start)),
            Framing::Ascii if prefix.iter().all(u8::is_ascii_digit) => prefix
                .iter()
                .fold(0, |length, digit| length * 10 + u64::from(digit - b'0')),
            Framing::Ascii => return Err(FrameError::NotDigits),
        };
        let limit = if self.reads_replies {
            MAX_REPLY_BYTES
        } else {
            MAX_FRAME_BYTES
        };
        if length > limit as u64 {
            return Err(FrameError::TooLarge(length, limit));
        }
        // The buffer grows with what arrives, so a bare prefix costs no memory.
        if input.len() < prefix.len() + length as usize {
            return Ok(None);
        }
        input.advance(framing.prefix_bytes());
        Ok(Some(Frame {
            framing,
            payload: input.split_to(length as usize).freeze(),
        }))
    }
}

impl Frame {
    /// Writes the length prefix that goes before the payload.
    pub fn put_prefix(&self, output: &mut BytesMut) -> Result<(), FrameError> {
        let bytes = self.payload.len();
        let length = u32::try_from(bytes)
            .map_err(|_| FrameError::TooLarge(bytes as u64, u32::MAX as usize))?;
        match self.framing {
            Framing::Binary => output.put_u32(length),
            Framing::Ascii => output.put_slice(format!("{length:016}").as_bytes()),
        }
        Ok(())
    }
}

impl Encoder<Frame> for FrameCodec {
    type Error = FrameError;

    fn encode(&mut self, frame: Frame, output: &mut BytesMut) -> Result<(), FrameError> {
        frame.put_prefix(output)?;
        output.put_slice(&frame.payload);
        Ok(())
    }
}
