//! Reads one socket's frames, within what memory that socket and all of them together may take.

use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable};
use platform::memory::check_room_to_work;
use tcom_protocol::{
    Failure, Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, Request, Table, Value,
    msgpack,
};
use tokio::io::Interest;
use tokio::net::tcp::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::codec::{Decoder, FramedRead};

use crate::arrivals::{Arrivals, MAX_ARRIVING_BYTES, Share};
use crate::outbox::OVERHEAD_BYTES;

/// A socket is not read while its requests that wait to be served may take this much memory.
const MAX_WAITING_BYTES: usize = 1 << 20;
/// A larger request waits with being decoded while those of all sockets may take this much.
const MAX_ALL_WAITING_BYTES: usize = 256 << 20;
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
        let (frame, refusal) = (
            Frame {
                framing,
                payload: Default::default(),
            },
            Failure::error(cause.to_string()),
        );
        Self {
            frame,
            request: Request::default(),
            refusal: Some(refusal),
            _room: [None, None],
        }
    }
}

/// The memory that the sockets of all clients share.
#[derive(Clone)]
pub struct Commons {
    arriving: Arrivals,
    waiting: Arc<Semaphore>,
}

impl Default for Commons {
    fn default() -> Self {
        Self {
            arriving: Arrivals::default(),
            waiting: Semaphore::new(MAX_ALL_WAITING_BYTES).into(),
        }
    }
}

/// How a socket is read.
pub struct Intake {
    codec: FrameCodec,
    /// `None` for the game behind a proxy.
    commons: Option<Commons>,
}

/// A codec that accounts for its buffer.
struct Metered {
    intake: Intake,
    reader: AbortHandle,
    buffer_share: Option<Share>,
}

impl Decoder for Metered {
    type Item = Frame;
    type Error = FrameError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        let frame = self.intake.codec.decode(input)?;
        let Some(Commons { arriving, .. }) = &self.intake.commons else {
            return Ok(frame);
        };
        match &frame {
            // The buffer would otherwise stay that large for as long as the socket lives.
            Some(frame) if frame.payload.len() > SMALL_BYTES => *input = BytesMut::from(&input[..]),
            None if input.len() > SMALL_BYTES => {
                // A growing buffer may be moved to one of twice its size.
                check_room_to_work(2 * input.len())
                    .map_err(|cause| FrameError::NoMemory(cause.to_string()))?;
                self.buffer_share
                    .get_or_insert_with(|| arriving.begin(self.reader.clone()))
                    .resize(input.len());
            }
            _ => {}
        }
        Ok(frame)
    }
}

impl Intake {
    pub fn of_client(commons: &Commons) -> Self {
        Self {
            codec: FrameCodec::default(),
            commons: Some(commons.clone()),
        }
    }

    pub fn of_game() -> Self {
        Self {
            codec: FrameCodec::for_replies(),
            commons: None,
        }
    }

    /// Until the stream ends, or cannot be read any further. `leaving` tells of an end that lies
    /// behind unread requests.
    pub async fn read(
        self,
        input: &mut ReadHalf<'_>,
        forward: impl Fn(Received),
        leaving: impl Fn(),
    ) {
        let (reader, registration) = AbortHandle::new_pair();
        let mut frames = FramedRead::new(
            input,
            Metered {
                intake: self,
                reader,
                buffer_share: None,
            },
        );
        let ending = Abortable::new(
            Self::forward_all(&mut frames, &forward, leaving),
            registration,
        )
        .await;
        match ending.unwrap_or(Err(FrameError::Crowded(MAX_ARRIVING_BYTES))) {
            Ok(()) | Err(FrameError::Io(_)) => {}
            // There is no telling where the next frame starts.
            Err(error) => {
                // Whoever writes such frames can hardly read the reply.
                tracing::warn!("a connection is closed: {error}");
                forward(Received::failure(
                    frames.decoder().intake.codec.framing(),
                    error,
                ));
            }
        }
    }

    async fn forward_all(
        frames: &mut FramedRead<&mut ReadHalf<'_>, Metered>,
        forward: impl Fn(Received),
        leaving: impl Fn(),
    ) -> Result<(), FrameError> {
        let own_room = Arc::new(Semaphore::new(MAX_WAITING_BYTES));
        let all_room = frames.decoder().intake.commons.clone();
        while let Some(frame) = frames.next().await.transpose()? {
            let bytes = most_memory_bytes(&frame);
            let room = async {
                let own = own_room
                    .clone()
                    .acquire_many_owned(bytes.min(MAX_WAITING_BYTES) as u32)
                    .await
                    .ok();
                match all_room.as_ref().filter(|_| bytes > MAX_WAITING_BYTES) {
                    Some(Commons { waiting, .. }) => [
                        own,
                        waiting.clone().acquire_many_owned(bytes as u32).await.ok(),
                    ],
                    None => [own, None],
                }
            };
            let _room = tokio::select! {
                biased;
                room = room => room,
                never = watch_for_end(frames.get_ref(), &leaving) => match never {},
            };
            frames.decoder_mut().buffer_share = None;
            forward(match decode(&frame, all_room.is_some()) {
                Ok(message) => Received {
                    frame,
                    request: Request(message),
                    refusal: None,
                    _room,
                },
                Err(error) => Received {
                    _room,
                    frame: frame.clone(),
                    ..Received::failure(frame.framing, error)
                },
            });
        }
        Ok(())
    }
}

fn decode(frame: &Frame, is_request: bool) -> Result<Table, String> {
    if !is_request {
        return msgpack::decode_reply(&frame.payload).map_err(|error| error.to_string());
    }
    if frame.payload.len() > SMALL_BYTES {
        let needed_bytes = most_memory_bytes(frame) - frame.payload.len();
        check_room_to_work(needed_bytes)
            .map_err(|cause| FrameError::NoMemory(cause.to_string()).to_string())?;
    }
    msgpack::decode(&frame.payload).map_err(|error| error.to_string())
}

/// A socket with unread input is always ready, so its end can only be looked for now and then.
async fn watch_for_end(input: &ReadHalf<'_>, leaving: impl Fn()) -> std::convert::Infallible {
    const INTERVAL: Duration = Duration::from_millis(100);
    loop {
        tokio::time::sleep(INTERVAL).await;
        if input
            .ready(Interest::READABLE)
            .await
            .ok()
            .is_none_or(|ready| ready.is_read_closed())
        {
            leaving();
            return std::future::pending().await;
        }
    }
}

/// Of a frame and its message, in which each byte may be a value.
fn most_memory_bytes(frame: &Frame) -> usize {
    let bytes = frame.payload.len();
    OVERHEAD_BYTES + 2 * bytes + size_of::<Value>() * bytes.min(msgpack::MAX_VALUES)
}

const _: () = assert!(
    OVERHEAD_BYTES + 2 * MAX_FRAME_BYTES + size_of::<Value>() * msgpack::MAX_VALUES
        <= MAX_ALL_WAITING_BYTES,
    "the largest request would wait for ever"
);
