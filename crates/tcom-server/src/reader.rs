//! Reads one socket's frames, within the memory limits for that socket and for all sockets
//! together.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Abortable};
use platform::memory::check_transient_allocation;
use server_core::ReceivedFrame;
use tcom_protocol::{
    Failure, Frame, FrameCodec, FrameError, MAX_FRAME_BYTES, Request, Table, Value, msgpack,
};
use tokio::io::Interest;
use tokio::net::tcp::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::codec::{Decoder, FramedRead};

use crate::partial_frames::{MAX_PARTIAL_BYTES, PartialFrames, Reservation};
use crate::writer::MESSAGE_OVERHEAD_BYTES;

/// Memory for one socket's unserved requests. The socket is not read while this is used up.
const SOCKET_BUDGET_BYTES: usize = 1 << 20;
/// Memory for the unserved requests of all sockets that each exceed [`SOCKET_BUDGET_BYTES`]. Such a
/// request is not decoded until it fits.
const SERVER_BUDGET_BYTES: usize = 256 << 20;
/// A read buffer or a frame up to this size skips the checks for free memory, so that small
/// requests always get through.
const SMALL_FRAME_BYTES: usize = 64 << 10;

/// Permits for a request's memory, which are released when the request has been served.
#[derive(Default)]
struct MemoryPermits {
    _socket: Option<OwnedSemaphorePermit>,
    _server: Option<OwnedSemaphorePermit>,
}

/// The memory that the sockets of all clients share. Clones refer to the same budget.
#[derive(Clone)]
pub struct MemoryBudget {
    /// The large frames that are still being received.
    partial_frames: PartialFrames,
    /// One permit for each byte of [`SERVER_BUDGET_BYTES`].
    unserved_requests: Arc<Semaphore>,
}

impl Default for MemoryBudget {
    fn default() -> Self {
        Self {
            partial_frames: PartialFrames::default(),
            unserved_requests: Arc::new(Semaphore::new(SERVER_BUDGET_BYTES)),
        }
    }
}

/// Reads and decodes the frames of one socket.
pub struct Reader {
    codec: FrameCodec,
    /// The budget that all clients share, or `None` for the game behind a proxy.
    budget: Option<MemoryBudget>,
}

/// A frame decoder that charges its read buffer to the [`MemoryBudget`].
struct MeteredDecoder {
    codec: FrameCodec,
    budget: Option<MemoryBudget>,
    /// Stops this socket's reading if its partial frame is evicted.
    abort_handle: AbortHandle,
    /// The reservation for the large frame that is being received.
    reservation: Option<Reservation>,
}

impl Decoder for MeteredDecoder {
    type Item = Frame;
    type Error = FrameError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, FrameError> {
        let frame = self.codec.decode(input)?;
        let Some(budget) = &self.budget else {
            return Ok(frame);
        };
        match &frame {
            Some(frame) if frame.payload.len() > SMALL_FRAME_BYTES => {
                // Without a new buffer, the large one would live as long as the socket.
                *input = BytesMut::from(&input[..]);
            }
            None if input.len() > SMALL_FRAME_BYTES => {
                // A growing buffer may be moved to one of twice its size.
                check_transient_allocation(2 * input.len())
                    .map_err(|cause| FrameError::NoMemory(cause.to_string()))?;
                let reservation = self.reservation.get_or_insert_with(|| {
                    budget.partial_frames.reserve(self.abort_handle.clone())
                });
                reservation.resize(input.len());
            }
            _ => {}
        }
        Ok(frame)
    }
}

impl Reader {
    /// Creates a reader for a client's requests.
    pub fn for_client(budget: &MemoryBudget) -> Self {
        Self {
            codec: FrameCodec::default(),
            budget: Some(budget.clone()),
        }
    }

    /// Creates a reader for the replies of the game behind a proxy.
    pub fn for_game() -> Self {
        Self {
            codec: FrameCodec::for_replies(),
            budget: None,
        }
    }

    /// Passes each frame to `on_frame`, until the stream ends or cannot be read any further.
    ///
    /// `on_half_closed` is called if the client closes its end while reading is paused for lack of
    /// memory, so that the end of the stream still lies behind unread requests.
    pub async fn run(
        self,
        input: &mut ReadHalf<'_>,
        on_frame: impl Fn(ReceivedFrame),
        on_half_closed: impl Fn(),
    ) {
        let (abort_handle, abort_registration) = AbortHandle::new_pair();
        let decoder = MeteredDecoder {
            codec: self.codec,
            budget: self.budget,
            abort_handle,
            reservation: None,
        };
        let mut frames = FramedRead::new(input, decoder);

        let result = Abortable::new(
            read_frames(&mut frames, &on_frame, on_half_closed),
            abort_registration,
        )
        .await;
        // Reading is aborted only when this socket's partial frame is evicted.
        match result.unwrap_or(Err(FrameError::Crowded(MAX_PARTIAL_BYTES))) {
            Ok(()) | Err(FrameError::Io(_)) => {}
            Err(error) => {
                // After such an error the start of the next frame is unknown, so reading ends. The
                // error is also logged, because a client that writes such frames can hardly read
                // the reply.
                tracing::warn!("a connection is closed: {error}");
                let framing = frames.decoder().codec.framing();
                on_frame(ReceivedFrame::failure(framing, error));
            }
        }
    }
}

/// Reads each frame, waits until there is memory for its message, and decodes it.
async fn read_frames(
    frames: &mut FramedRead<&mut ReadHalf<'_>, MeteredDecoder>,
    on_frame: impl Fn(ReceivedFrame),
    on_half_closed: impl Fn(),
) -> Result<(), FrameError> {
    let socket_budget = Arc::new(Semaphore::new(SOCKET_BUDGET_BYTES));
    let server_budget = frames.decoder().budget.clone();
    let is_client = server_budget.is_some();

    while let Some(frame) = frames.next().await {
        let frame = frame?;
        let bytes = worst_case_memory_bytes(frame.payload.len());
        let permits = tokio::select! {
            biased;
            permits = acquire_permits(bytes, &socket_budget, server_budget.as_ref()) => permits,
            never = watch_for_half_close(frames.get_ref(), &on_half_closed) => match never {},
        };
        // From here on, the permits account for the frame's memory.
        frames.decoder_mut().reservation = None;

        let decoded = if is_client {
            decode_request(&frame)
        } else {
            msgpack::decode_reply(&frame.payload).map_err(|error| error.to_string())
        };
        let (request, refusal) = match decoded {
            Ok(message) => (Request::new(message), None),
            Err(cause) => (Request::default(), Some(Failure::error(cause))),
        };
        on_frame(ReceivedFrame {
            frame,
            request,
            refusal,
            permits: Some(Box::new(permits)),
        });
    }
    Ok(())
}

/// Waits until the budgets have room for a request that may take `bytes` of memory.
///
/// A request that exceeds the socket's budget takes all of that budget, and is also charged to the
/// server's.
async fn acquire_permits(
    bytes: usize,
    socket_budget: &Arc<Semaphore>,
    server_budget: Option<&MemoryBudget>,
) -> MemoryPermits {
    let socket_bytes = bytes.min(SOCKET_BUDGET_BYTES) as u32;
    let socket_permit = socket_budget
        .clone()
        .acquire_many_owned(socket_bytes)
        .await
        .ok();

    let mut server_permit = None;
    if bytes > SOCKET_BUDGET_BYTES
        && let Some(budget) = server_budget
    {
        let semaphore = budget.unserved_requests.clone();
        server_permit = semaphore.acquire_many_owned(bytes as u32).await.ok();
    }
    MemoryPermits {
        _socket: socket_permit,
        _server: server_permit,
    }
}

/// Decodes a client's frame. A large frame is refused if the system may lack the memory for it.
fn decode_request(frame: &Frame) -> Result<Table, String> {
    let payload_bytes = frame.payload.len();
    if payload_bytes > SMALL_FRAME_BYTES {
        // The payload itself is in memory already.
        let needed_bytes = worst_case_memory_bytes(payload_bytes) - payload_bytes;
        check_transient_allocation(needed_bytes)
            .map_err(|cause| FrameError::NoMemory(cause.to_string()).to_string())?;
    }
    msgpack::decode(&frame.payload).map_err(|error| error.to_string())
}

/// Calls `on_half_closed` once the other end has closed. Never returns.
///
/// A socket with unread input is always ready, so its end cannot be awaited and has to be polled.
async fn watch_for_half_close(input: &ReadHalf<'_>, on_half_closed: impl Fn()) -> Infallible {
    const POLL_INTERVAL: Duration = Duration::from_millis(100);
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let is_closed = match input.ready(Interest::READABLE).await {
            Ok(ready) => ready.is_read_closed(),
            Err(_) => true,
        };
        if is_closed {
            on_half_closed();
            return std::future::pending().await;
        }
    }
}

/// Returns the most memory that a frame and its decoded message can take together. Decoding may
/// copy every byte of the payload, and every byte may become a value.
const fn worst_case_memory_bytes(payload_bytes: usize) -> usize {
    let max_values = if payload_bytes < msgpack::MAX_VALUES {
        payload_bytes
    } else {
        msgpack::MAX_VALUES
    };
    MESSAGE_OVERHEAD_BYTES + 2 * payload_bytes + size_of::<Value>() * max_values
}

const _: () = assert!(
    worst_case_memory_bytes(MAX_FRAME_BYTES) <= SERVER_BUDGET_BYTES,
    "the largest request would wait for ever"
);
