//! One socket: messages in, frames out, and an orderly end.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tcom_protocol::{Failure, Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, Origin, Request, msgpack};
use tcom_rules::Ending;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::net::tcp::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::control::Order;
use crate::outbox::{Backlog, OVERHEAD_BYTES, Outbox, Outgoing};

/// A socket is not read while this much of what it sent waits to be served.
const MAX_WAITING_BYTES: u32 = 4 << 20;
/// A client that leaves this much unread is not going to read it.
const MAX_UNSENT_BYTES: usize = 2 * MAX_FRAME_BYTES;
/// How long a closing socket may take to deliver its last replies, and then to be closed by its client.
const LINGER: Duration = Duration::from_secs(5);

/// A socket's number. Those of clients count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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
    Order(Order),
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
    outgoing: mpsc::UnboundedSender<Outgoing>,
    backlog: Arc<Backlog>,
    /// A message ends the socket at once.
    keep_open: oneshot::Sender<()>,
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
        let ((outgoing, waiting), (keep_open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let backlog = Arc::<Backlog>::default();
        let outbox = Outbox { waiting, backlog: backlog.clone() };
        tasks.spawn(async move {
            match stream.await {
                Ok(stream) => serve(id, stream, codec, events, outbox, closed).await,
                Err(cause) => drop(events.send(Event::Received(id, Received::failure(Framing::Binary, cause)))),
            }
        });
        Self { outgoing, backlog, keep_open }
    }

    pub fn send(&self, outgoing: Outgoing) -> Result<(), Overflow> {
        if self.backlog.add(&outgoing) > MAX_UNSENT_BYTES {
            return Err(Overflow);
        }
        // If the task is gone, it has told the engine.
        let _ = self.outgoing.send(outgoing);
        Ok(())
    }

    /// Closes it without the frames that have yet to leave.
    pub fn abort(self) {
        let _ = self.keep_open.send(());
    }
}

async fn serve(
    id: SocketId,
    mut stream: TcpStream,
    codec: FrameCodec,
    events: Events,
    outbox: Outbox,
    closed: oneshot::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let (mut input, output) = stream.split();
    let (backlog, has_left) = (outbox.backlog.clone(), CancellationToken::new());
    let reading = async {
        read(id, FramedRead::new(&mut input, codec), &events).await;
        let _ = events.send(Event::Ended(id));
        has_left.cancel();
        std::future::pending().await
    };
    let stuck = async {
        if closed.await.is_err() {
            has_left.run_until_cancelled(sleep(backlog.planned())).await;
            sleep(LINGER).await;
        }
    };
    let ending = tokio::select! {
        biased;
        () = stuck => None,
        written = outbox.write(output) => written.ok(),
        () = reading => None,
    };
    let _ = events.send(Event::Ended(id));
    if ending == Some(Ending::Reset) {
        return drop(stream.set_zero_linger());
    }
    let _ = stream.shutdown().await;
    // Closing with unread input sends a reset, which can destroy the last reply and makes BeamNGpy redial.
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

async fn read(id: SocketId, mut frames: FramedRead<&mut ReadHalf<'_>, FrameCodec>, events: &Events) {
    let room = Arc::new(Semaphore::new(MAX_WAITING_BYTES as usize));
    let forward = |received| drop(events.send(Event::Received(id, received)));
    loop {
        match frames.next().await {
            Some(Ok(frame)) => {
                let share = (frame.payload.len() + OVERHEAD_BYTES).min(MAX_WAITING_BYTES as usize) as u32;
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
