//! One socket: messages in, frames out, and an orderly end.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tcom_protocol::{Framing, Origin};
use tcom_rules::Ending;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::backlog::{Backlog, Overflow};
use crate::control::Order;
use crate::intake::{Intake, Received};
use crate::outbox::{Outbox, Outgoing};

/// How long a closing socket waits for its client to read on, and then to close its end.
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
    /// The client has closed its end, and some of its requests have yet to be read.
    Leaving(SocketId),
    /// The client will send no more. It may still read.
    Ended(SocketId),
    Order(Order),
}

pub type Events = mpsc::UnboundedSender<Event>;

/// The engine's end of a socket. Dropping it closes the socket, after the frames that were sent.
pub struct Socket {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    pub backlog: Arc<Backlog>,
    _keep_open: oneshot::Sender<()>,
}

impl Socket {
    /// Frames can be sent at once, and wait for `stream`. If that fails, its error is the only
    /// thing received.
    pub fn spawn(
        id: SocketId,
        stream: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
        intake: Intake,
        events: Events,
        tasks: &TaskTracker,
    ) -> Self {
        let ((outgoing, waiting), (keep_open, closed)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        let backlog = Arc::<Backlog>::default();
        let outbox = Outbox {
            waiting,
            backlog: backlog.clone(),
        };
        tasks.spawn(async move {
            match stream.await {
                Ok(stream) => serve(id, stream, intake, events, outbox, closed).await,
                Err(cause) => drop(events.send(Event::Received(
                    id,
                    Received::failure(Framing::Binary, cause),
                ))),
            }
        });
        Self {
            outgoing,
            backlog,
            _keep_open: keep_open,
        }
    }

    pub fn send(&self, mut outgoing: Outgoing) -> Result<(), Overflow> {
        let cost = outgoing.cost();
        let payload = if let Outgoing::Frame(frame) = &mut outgoing {
            Some(&mut frame.payload)
        } else {
            None
        };
        self.backlog.add(cost, payload)?;
        // If the task is gone, it has told the engine.
        self.outgoing
            .send(outgoing)
            .unwrap_or_else(|_| self.backlog.abandon());
        Ok(())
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
        let forward = |received| drop(events.send(Event::Received(id, received)));
        intake
            .read(&mut input, forward, || {
                drop(events.send(Event::Leaving(id)))
            })
            .await;
        let _ = events.send(Event::Ended(id));
        has_left.cancel();
        std::future::pending().await
    };
    let stuck = async {
        let _ = closed.await;
        let lingering = async {
            has_left.run_until_cancelled(sleep(backlog.planned())).await;
            sleep(LINGER).await;
            while backlog.is_moving(LINGER) {
                sleep(LINGER).await;
            }
        };
        backlog.abandoned.run_until_cancelled(lingering).await;
    };
    let ending = tokio::select! {
        biased;
        () = stuck => None,
        written = outbox.write(output) => written.ok(),
        () = reading => None,
    };
    backlog.abandon();
    let _ = events.send(Event::Ended(id));
    if ending == Some(Ending::Reset) {
        return drop(stream.set_zero_linger());
    }
    let _ = stream.shutdown().await;
    // Closing with unread input sends a reset, which can destroy the last reply and makes BeamNGpy
    // redial.
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
