//! The task that reads and writes one socket, and closes it in an orderly way.

use std::sync::Arc;
use std::time::Duration;

use tcom_protocol::Framing;
use tcom_rules::Disconnect;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::backlog::{Backlog, Overflow};
use crate::inbox::{InboxEvent, InboxSender};
use crate::reader::Reader;
use crate::writer::{Writer, write_cost};
use server_core::{Event, Outgoing, ReceivedFrame, SocketId};

/// How long a closing socket waits for its client to read more, and again for the client to close
/// its end.
const LINGER: Duration = Duration::from_secs(5);

/// The server task's handle to a socket. Dropping the handle closes the socket, after the frames
/// that have been queued.
pub struct Socket {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    pub backlog: Arc<Backlog>,
    /// Tells the socket's task when this handle is dropped. Nothing is ever sent through it.
    _drop_guard: oneshot::Sender<()>,
}

impl Socket {
    /// Starts the task for the stream that `connecting` yields. Frames can be queued at once.
    ///
    /// If connecting fails, the task reports the error as its only received frame.
    pub fn spawn(
        id: SocketId,
        connecting: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
        reader: Reader,
        inbox: InboxSender,
        tasks: &TaskTracker,
    ) -> Self {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (drop_guard, handle_dropped) = oneshot::channel();
        let backlog = Arc::<Backlog>::default();
        let writer = Writer {
            queue,
            backlog: backlog.clone(),
        };
        tasks.spawn(async move {
            match connecting.await {
                Ok(stream) => run_socket(id, stream, reader, writer, inbox, handle_dropped).await,
                Err(cause) => {
                    let failure = ReceivedFrame::failure(Framing::Binary, cause);
                    let _ = inbox.send(InboxEvent::Core(Event::Received(id, failure)));
                }
            }
        });
        Self {
            outgoing,
            backlog,
            _drop_guard: drop_guard,
        }
    }

    /// Queues bytes to be written. Fails if the other end has left too much unread.
    pub fn send(&self, mut outgoing: Outgoing) -> Result<(), Overflow> {
        let cost = write_cost(&outgoing);
        let payload = match &mut outgoing {
            Outgoing::Frame(frame) => Some(&mut frame.payload),
            Outgoing::Faulty(_) => None,
        };
        self.backlog.add(cost, payload)?;
        if self.outgoing.send(outgoing).is_err() {
            // The socket's task is gone, and has already told the server task.
            self.backlog.abandon();
        }
        Ok(())
    }
}

/// Reads and writes a stream until the writer is done or is given up on, and then closes the
/// stream.
async fn run_socket(
    id: SocketId,
    mut stream: TcpStream,
    reader: Reader,
    writer: Writer,
    inbox: InboxSender,
    handle_dropped: oneshot::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let (mut input, output) = stream.split();
    let backlog = writer.backlog.clone();
    let input_ended = CancellationToken::new();

    let reading = async {
        let on_frame = |received| {
            let _ = inbox.send(InboxEvent::Core(Event::Received(id, received)));
        };
        let on_half_closed = || {
            let _ = inbox.send(InboxEvent::Core(Event::HalfClosed(id)));
        };
        reader.run(&mut input, on_frame, on_half_closed).await;
        let _ = inbox.send(InboxEvent::Core(Event::Ended(id)));
        input_ended.cancel();
        // The end of the input must not end the writing, because the client may still read.
        std::future::pending().await
    };
    // Once the server task has dropped its handle, the writer has a limited time to finish.
    let giving_up = async {
        let _ = handle_dropped.await;
        let lingering = async {
            // The rules' delays get their time, unless the client has left.
            input_ended
                .run_until_cancelled(sleep(backlog.fault_time()))
                .await;
            sleep(LINGER).await;
            while backlog.has_progressed_within(LINGER) {
                sleep(LINGER).await;
            }
        };
        backlog.abandoned.run_until_cancelled(lingering).await;
    };
    let disconnect = tokio::select! {
        biased;
        () = giving_up => None,
        result = writer.run(output) => result.ok(),
        () = reading => None,
    };

    backlog.abandon();
    let _ = inbox.send(InboxEvent::Core(Event::Ended(id)));
    if disconnect == Some(Disconnect::Reset) {
        // With a linger time of zero, dropping the stream sends a TCP reset.
        let _ = stream.set_zero_linger();
        return;
    }
    let _ = stream.shutdown().await;
    // Closing with unread input sends a reset, which can destroy the last reply and makes BeamNGpy
    // reconnect (beamngpy/connection/prefixed_length_socket.py).
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
