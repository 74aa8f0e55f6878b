//! One client's socket: requests in, frames out, and an orderly end.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tcom_protocol::{
    Failure, Frame, FrameCodec, FrameError, Framing, MAX_FRAME_BYTES, Origin, Request, Table, msgpack,
};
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

/// One frame from a client.
pub struct Received {
    pub framing: Framing,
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

impl Socket {
    pub fn spawn(id: SocketId, stream: TcpStream, events: Events, tasks: &TaskTracker) -> Self {
        let ((frames, outbox), (_keep_open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let unsent_bytes = Arc::<AtomicUsize>::default();
        tasks.spawn(serve(id, stream, events, Outbox { frames: outbox, unsent_bytes: unsent_bytes.clone() }, closed));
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
}

async fn serve(id: SocketId, mut stream: TcpStream, events: Events, outbox: Outbox, closed: oneshot::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let (mut input, output) = stream.split();
    let reading = async {
        read(id, &mut input, &events).await;
        let _ = events.send(Event::Ended(id));
        std::future::pending().await
    };
    let stuck = async {
        let _ = closed.await;
        sleep(LINGER).await;
    };
    tokio::select! {
        biased;
        _ = write(output, outbox) => {}
        () = reading => {}
        () = stuck => {}
    }
    let _ = events.send(Event::Ended(id));
    // Closing with unread input sends a reset, which can destroy the last reply and makes BeamNGpy redial.
    let _ = timeout(LINGER, tokio::io::copy(&mut input, &mut tokio::io::sink())).await;
}

async fn read(id: SocketId, input: &mut ReadHalf<'_>, events: &Events) {
    let room = Arc::new(Semaphore::new(MAX_WAITING_BYTES as usize));
    let mut frames = FramedRead::new(input, FrameCodec::default());
    let forward = |framing, request: Result<Table, String>, _room| {
        let refusal = request.as_ref().err().map(Failure::error);
        let received = Received { framing, request: Request(request.unwrap_or_default()), refusal, _room };
        let _ = events.send(Event::Received(id, received));
    };
    loop {
        match frames.next().await {
            Some(Ok(frame)) => {
                let share = cost_bytes(&frame).min(MAX_WAITING_BYTES as usize) as u32;
                let share = room.clone().acquire_many_owned(share).await.ok();
                forward(frame.framing, msgpack::decode(&frame.payload).map_err(|error| error.to_string()), share);
            }
            None | Some(Err(FrameError::Io(_))) => return,
            // There is no telling where the next frame starts.
            Some(Err(error)) => return forward(frames.decoder().framing(), Err(error.to_string()), None),
        }
    }
}

async fn write(output: WriteHalf<'_>, mut outbox: Outbox) -> Result<(), FrameError> {
    let mut output = FramedWrite::new(output, FrameCodec::default());
    while let Some(frame) = outbox.frames.recv().await {
        outbox.unsent_bytes.fetch_sub(cost_bytes(&frame), Ordering::Relaxed);
        output.feed(frame).await?;
        if outbox.frames.is_empty() {
            output.flush().await?;
        }
    }
    output.close().await
}
