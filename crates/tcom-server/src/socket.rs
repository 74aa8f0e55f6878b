//! One socket: messages in, frames out, and an orderly end.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tcom_protocol::{Failure, Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, Origin, Request, msgpack};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedRead, FramedWrite};
use tokio_util::task::TaskTracker;

/// A socket is not read while this much of what it sent waits to be served.
const MAX_WAITING_BYTES: u32 = 4 << 20;
/// What a waiting request costs beyond its payload.
const REQUEST_OVERHEAD_BYTES: usize = 256;
/// A client that leaves this much unread is not going to read it.
const MAX_UNSENT_BYTES: usize = 2 * MAX_FRAME_BYTES;
/// How long a closing socket may take to deliver its last replies, and then to be closed by its client.
const LINGER: Duration = Duration::from_secs(5);

/// A socket's number. Later sockets have higher ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId(pub u64);

/// What the engine hears from the network.
pub enum Event {
    Accepted {
        stream: TcpStream,
        peer: IpAddr,
        port: u16,
        origin: Origin,
    },
    Received(SocketId, Received),
    /// The client will send no more. It may still read.
    Ended(SocketId),
}

pub type Events = mpsc::UnboundedSender<Event>;

/// One frame from the other end, which for a proxy may be the game.
pub struct Received {
    /// Without a payload if the stream cannot be read any further.
    pub frame: Frame,
    /// Empty if the frame cannot be read.
    pub request: Request,
    /// Why it is not to reach the backend.
    pub refusal: Option<Failure>,
    /// Its share of [`MAX_WAITING_BYTES`].
    _room: Option<OwnedSemaphorePermit>,
}

/// The engine's end of a socket. Dropping it closes the socket, after the frames that were sent.
pub struct Socket {
    frames: mpsc::UnboundedSender<Frame>,
    unsent_bytes: Arc<AtomicUsize>,
    _keep_open: oneshot::Sender<()>,
}

/// The client has stopped reading its replies.
pub struct Overflow;

impl Received {
    fn failure(framing: Framing, cause: impl ToString) -> Self {
        let frame = Frame { framing, payload: Default::default() };
        Self { frame, request: Request::default(), refusal: Some(Failure::error(cause.to_string())), _room: None }
    }
}

impl Socket {
    /// Frames can be sent at once, and wait for `stream`. If that fails, its error is the only thing received.
    pub fn spawn(
        id: SocketId,
        stream: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
        codec: FrameCodec,
        events: Events,
        tasks: &TaskTracker,
    ) -> Self {
        let ((frames, outbox), (_keep_open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let unsent_bytes = Arc::<AtomicUsize>::default();
        let outbox = Outbox { frames: outbox, unsent_bytes: unsent_bytes.clone(), closed };
        tasks.spawn(async move {
            match stream.await {
                Ok(stream) => serve(id, stream, codec, events, outbox).await,
                Err(cause) => drop(events.send(Event::Received(id, Received::failure(Framing::Binary, cause)))),
            }
        });
        Self { frames, unsent_bytes, _keep_open }
    }

    pub fn send(&self, frame: Frame) -> Result<(), Overflow> {
        if self.unsent_bytes.fetch_add(cost_bytes(&frame), Ordering::Relaxed) > MAX_UNSENT_BYTES {
            return Err(Overflow);
        }
        // If the task is gone, it has told the engine.
        let _ = self.frames.send(frame);
        Ok(())
    }
}

fn cost_bytes(frame: &Frame) -> usize {
    frame.payload.len() + REQUEST_OVERHEAD_BYTES
}

struct Outbox {
    frames: mpsc::UnboundedReceiver<Frame>,
    unsent_bytes: Arc<AtomicUsize>,
    closed: oneshot::Receiver<()>,
}

async fn serve(id: SocketId, mut stream: TcpStream, codec: FrameCodec, events: Events, outbox: Outbox) {
    let Outbox { frames, unsent_bytes, closed } = outbox;
    let _ = stream.set_nodelay(true);
    let (mut input, output) = stream.split();
    let reading = async {
        read(id, FramedRead::new(&mut input, codec), &events).await;
        let _ = events.send(Event::Ended(id));
        std::future::pending().await
    };
    let stuck = async {
        let _ = closed.await;
        sleep(LINGER).await;
    };
    tokio::select! {
        biased;
        _ = write(output, frames, &unsent_bytes) => {}
        () = reading => {}
        () = stuck => {}
    }
    let _ = events.send(Event::Ended(id));
    // Closing with unread input sends a reset, which can destroy the last reply and makes BeamNGpy redial.
    let _ = timeout(LINGER, tokio::io::copy(&mut input, &mut tokio::io::sink())).await;
}

async fn read(id: SocketId, mut frames: FramedRead<&mut ReadHalf<'_>, FrameCodec>, events: &Events) {
    let room = Arc::new(Semaphore::new(MAX_WAITING_BYTES as usize));
    let forward = |received| drop(events.send(Event::Received(id, received)));
    loop {
        match frames.next().await {
            Some(Ok(frame)) => {
                let share = cost_bytes(&frame).min(MAX_WAITING_BYTES as usize) as u32;
                let _room = room.clone().acquire_many_owned(share).await.ok();
                forward(match msgpack::decode(&frame.payload) {
                    Ok(message) => Received { frame, request: Request(message), refusal: None, _room },
                    Err(error) => Received { _room, frame: frame.clone(), ..Received::failure(frame.framing, error) },
                });
            }
            None | Some(Err(FrameError::Io(_))) => return,
            // There is no telling where the next frame starts.
            Some(Err(error)) => return forward(Received::failure(frames.decoder().framing(), error)),
        }
    }
}

async fn write(
    output: WriteHalf<'_>,
    mut frames: mpsc::UnboundedReceiver<Frame>,
    unsent_bytes: &AtomicUsize,
) -> Result<(), FrameError> {
    let mut output = FramedWrite::new(output, FrameCodec::default());
    while let Some(frame) = frames.recv().await {
        unsent_bytes.fetch_sub(cost_bytes(&frame), Ordering::Relaxed);
        output.feed(frame).await?;
        if frames.is_empty() {
            output.flush().await?;
        }
    }
    output.close().await
}
