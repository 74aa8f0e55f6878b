//! Reads one socket's frames, within what memory that socket and all of them together may take.

use std::sync::Arc;

use bytes::BytesMut;
use futures_util::StreamExt;
use tcom_protocol::{Failure, Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, Request, Value, msgpack};
use tokio::net::tcp::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::codec::{Decoder, FramedRead};

use crate::outbox::OVERHEAD_BYTES;

/// A socket is not read while its requests that wait to be served may take this much memory.
const MAX_WAITING_BYTES: usize = 1 << 20;
/// A larger request waits with being decoded while those of all sockets may take this much.
const MAX_ALL_WAITING_BYTES: usize = 256 << 20;
/// For the buffers of all frames that are still arriving.
const MAX_ARRIVING_BYTES: usize = 4 * MAX_FRAME_BYTES;
/// A buffer up to this size is not counted, so that small requests always get through.
const SMALL_BYTES: usize = 64 << 10;

/// One frame from the other end, which for a proxy may be the game.
pub struct Received {
    /// Without a payload if the stream cannot be read any further.
    pub frame: Frame,
    /// Empty if the frame cannot be read.
    pub request: Request,
    /// Why it is not to reach the backend.
    pub refusal: Option<Failure>,
    /// Its shares of its socket's room, and of that of all.
    _room: [Option<OwnedSemaphorePermit>; 2],
}

impl Received {
    pub fn failure(framing: Framing, cause: impl ToString) -> Self {
        let (frame, refusal) = (Frame { framing, payload: Default::default() }, Failure::error(cause.to_string()));
        Self { frame, request: Request::default(), refusal: Some(refusal), _room: [None, None] }
    }
}

/// The memory that the sockets of all clients share.
#[derive(Clone)]
pub struct Commons {
    arriving: Arc<Semaphore>,
    waiting: Arc<Semaphore>,
}

impl Default for Commons {
    fn default() -> Self {
        Self {
            arriving: Semaphore::new(MAX_ARRIVING_BYTES).into(),
            waiting: Semaphore::new(MAX_ALL_WAITING_BYTES).into(),
        }
    }
}

/// A codec that accounts for its buffer.
pub struct Intake {
    codec: FrameCodec,
    /// `None` for the game behind a proxy.
    commons: Option<Commons>,
    buffer_share: Option<OwnedSemaphorePermit>,
}

impl Decoder for Intake {
    type Item = Frame;
    type Error = FrameError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        let frame = self.codec.decode(input)?;
        let Some(Commons { arriving, .. }) = &self.commons else { return Ok(frame) };
        match &frame {
            // The buffer would otherwise stay that large for as long as the socket lives.
            Some(frame) if frame.payload.len() > SMALL_BYTES => *input = BytesMut::from(&input[..]),
            None if input.len() > SMALL_BYTES => {
                self.buffer_share = None;
                let share = arriving.clone().try_acquire_many_owned(input.capacity() as u32);
                self.buffer_share = Some(share.map_err(|_| FrameError::Crowded(MAX_ARRIVING_BYTES))?);
            }
            _ => {}
        }
        Ok(frame)
    }
}

impl Intake {
    pub fn of_client(commons: &Commons) -> Self {
        Self { codec: FrameCodec::default(), commons: Some(commons.clone()), buffer_share: None }
    }

    pub fn of_game() -> Self {
        Self { codec: FrameCodec::for_replies(), commons: None, buffer_share: None }
    }

    /// Until the stream ends, or cannot be read any further.
    pub async fn read(self, input: &mut ReadHalf<'_>, forward: impl Fn(Received)) {
        let (own_room, all_room) = (Arc::new(Semaphore::new(MAX_WAITING_BYTES)), self.commons.clone());
        let mut frames = FramedRead::new(input, self);
        loop {
            let frame = match frames.next().await {
                Some(Ok(frame)) => frame,
                None | Some(Err(FrameError::Io(_))) => return,
                // There is no telling where the next frame starts.
                Some(Err(error)) => return forward(Received::failure(frames.decoder().codec.framing(), error)),
            };
            let bytes = most_memory_bytes(&frame);
            let own = own_room.clone().acquire_many_owned(bytes.min(MAX_WAITING_BYTES) as u32).await.ok();
            let shared = match all_room.as_ref().filter(|_| bytes > MAX_WAITING_BYTES) {
                Some(Commons { waiting, .. }) => waiting.clone().acquire_many_owned(bytes as u32).await.ok(),
                None => None,
            };
            frames.decoder_mut().buffer_share = None;
            forward(match msgpack::decode(&frame.payload) {
                Ok(message) => Received { frame, request: Request(message), refusal: None, _room: [own, shared] },
                Err(error) => {
                    Received { _room: [own, shared], frame: frame.clone(), ..Received::failure(frame.framing, error) }
                }
            });
        }
    }
}

/// Of a frame and its message, in which each byte may be a value.
fn most_memory_bytes(frame: &Frame) -> usize {
    let bytes = frame.payload.len();
    OVERHEAD_BYTES + 2 * bytes + size_of::<Value>() * bytes.min(msgpack::MAX_VALUES)
}

const _: () = assert!(
    OVERHEAD_BYTES + 2 * MAX_FRAME_BYTES + size_of::<Value>() * msgpack::MAX_VALUES <= MAX_ALL_WAITING_BYTES,
    "the largest request would wait for ever"
);
