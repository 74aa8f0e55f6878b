//! One socket: messages in, frames out, and an orderly end.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tcom_protocol::{Framing, MAX_FRAME_BYTES, Origin};
use tcom_rules::Ending;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::control::Order;
use crate::intake::{Intake, Received};
use crate::outbox::{Backlog, Outbox, Outgoing};

/// A client that leaves this much unread, beside its largest reply, is not going to read it.
const MAX_UNSENT_BYTES: usize = 2 * MAX_FRAME_BYTES;
/// Behind this much, replies are moved into slabs. Those are so large that the system gets them back when they are
/// freed, while many small replies would leave the heap as large as it ever was.
const LONG_BACKLOG_BYTES: usize = 8 << 20;
const SLAB_BYTES: usize = 33 << 20;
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

/// The engine's end of a socket. Dropping it closes the socket, after the frames that were sent.
pub struct Socket {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    backlog: Arc<Backlog>,
    largest_sent_bytes: usize,
    slab: BytesMut,
    /// A message ends the socket at once.
    keep_open: oneshot::Sender<()>,
}

/// The client has stopped reading its replies.
pub struct Overflow;

impl Socket {
    /// Frames can be sent at once, and wait for `stream`. If that fails, its error is the only thing received.
    pub fn spawn(
        id: SocketId,
        stream: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
        intake: Intake,
        events: Events,
        tasks: &TaskTracker,
    ) -> Self {
        let ((outgoing, waiting), (keep_open, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let backlog = Arc::<Backlog>::default();
        let outbox = Outbox { waiting, backlog: backlog.clone() };
        tasks.spawn(async move {
            match stream.await {
                Ok(stream) => serve(id, stream, intake, events, outbox, closed).await,
                Err(cause) => drop(events.send(Event::Received(id, Received::failure(Framing::Binary, cause)))),
            }
        });
        Self { outgoing, backlog, largest_sent_bytes: 0, slab: BytesMut::new(), keep_open }
    }

    pub fn send(&mut self, mut outgoing: Outgoing) -> Result<(), Overflow> {
        if self.unsent_bytes() > MAX_UNSENT_BYTES + self.largest_sent_bytes {
            return Err(Overflow);
        }
        if let Outgoing::Frame(frame) = &mut outgoing {
            self.stow(&mut frame.payload);
        }
        self.largest_sent_bytes = self.largest_sent_bytes.max(self.backlog.add(&outgoing));
        // If the task is gone, it has told the engine.
        let _ = self.outgoing.send(outgoing);
        Ok(())
    }

    fn stow(&mut self, payload: &mut Bytes) {
        if self.unsent_bytes() < LONG_BACKLOG_BYTES {
            self.slab = BytesMut::new();
        } else if payload.len() < LONG_BACKLOG_BYTES {
            if self.slab.capacity() < payload.len() {
                self.slab = BytesMut::with_capacity(SLAB_BYTES);
            }
            self.slab.extend_from_slice(payload);
            *payload = self.slab.split().freeze();
        }
    }

    pub fn unsent_bytes(&self) -> usize {
        self.backlog.bytes()
    }

    /// Closes it without the frames that have yet to leave.
    pub fn abort(self) {
        let _ = self.keep_open.send(());
    }
}

async fn serve(
    id: SocketId,
    mut stream: TcpStream,
    intake: Intake,
    events: Events,
    outbox: Outbox,
    closed: oneshot::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let (mut input, output) = stream.split();
    let (backlog, has_left) = (outbox.backlog.clone(), CancellationToken::new());
    let reading = async {
        intake.read(&mut input, |received| drop(events.send(Event::Received(id, received)))).await;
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
