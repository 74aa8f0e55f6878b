//! Accepts HTTP connections and limits their number, so that forgotten ones cannot use up the
//! memory or the file descriptors that the game ports need.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll, ready};

use axum::Router;
use axum::serve::Listener;
use futures_util::FutureExt;
use hyper::Request;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

/// Maximum number of open connections. Each may hold a JSON body beside its buffer.
const MAX_CONNECTIONS: usize = 256;
/// Maximum size of a connection's buffer, and so of a request's headers. With hyper's own limit, a
/// connection takes 3 MB.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// Serves `router` on each connection that `listener` accepts. Never returns.
///
/// At the limit, a new connection replaces the one that has been quiet for longest. Connections
/// that await a response are closed only if there are no others.
pub async fn serve(mut listener: TcpListener, router: Router) {
    let mut connections: Vec<Connection> = Vec::new();
    loop {
        // axum's `accept` retries after a failure by itself.
        let (stream, _) = Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);

        connections.retain(|connection| !connection.task.is_finished());
        if connections.len() == MAX_CONNECTIONS {
            // The keys are cached, because the activity may change during the sort.
            connections.sort_by_cached_key(|connection| connection.activity.priority());
            connections.remove(0);
        }
        connections.push(Connection::spawn(stream, router.clone()));
    }
}

/// An open connection. Dropping it closes the socket.
struct Connection {
    task: AbortOnDropHandle<hyper::Result<()>>,
    activity: Arc<Activity>,
}

impl Connection {
    /// Starts a task that serves `router` on `stream`.
    fn spawn(stream: TcpStream, router: Router) -> Self {
        let activity = Arc::new(Activity::default());
        activity.touch();

        let router = TowerToHyperService::new(router);
        let service_activity = activity.clone();
        let service = service_fn(move |request: Request<Incoming>| {
            let activity = service_activity.clone();
            // A request without a body is complete already. `TrackedBody` sees the end of any
            // other.
            activity.set_awaits_response(request.body().is_end_stream());
            let request = request.map(|body| TrackedBody {
                body,
                activity: activity.clone(),
            });
            router
                .call(request)
                .inspect(move |_| activity.set_awaits_response(false))
        });

        let stream = TokioIo::new(TrackedStream {
            stream,
            activity: activity.clone(),
        });
        let serving = http1::Builder::new()
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(stream, service);
        Self {
            task: AbortOnDropHandle::new(tokio::spawn(serving)),
            activity,
        }
    }
}

/// How busy a connection is, which decides whether it is closed to make room for a new one.
#[derive(Default)]
struct Activity {
    /// The sequence number of the connection's last read or write, counted over all connections.
    last_io: AtomicU64,
    /// Whether a complete request waits for its response.
    awaits_response: AtomicBool,
}

impl Activity {
    /// Returns a sort key. The connection with the lowest is closed first.
    fn priority(&self) -> (bool, u64) {
        (
            self.awaits_response.load(Ordering::Relaxed),
            self.last_io.load(Ordering::Relaxed),
        )
    }

    fn set_awaits_response(&self, awaits_response: bool) {
        self.awaits_response
            .store(awaits_response, Ordering::Relaxed);
    }

    /// Makes this connection the most recently used one.
    fn touch(&self) {
        static IO_COUNT: AtomicU64 = AtomicU64::new(0);
        let sequence_number = IO_COUNT.fetch_add(1, Ordering::Relaxed);
        self.last_io.store(sequence_number, Ordering::Relaxed);
    }

    /// Passes on the result of a read or a write, and counts it as activity if it has completed.
    fn touch_if_ready<T>(&self, poll: Poll<T>) -> Poll<T> {
        if poll.is_ready() {
            self.touch();
        }
        poll
    }
}

/// A request's body, which marks its connection as awaiting a response once it has been read whole.
struct TrackedBody {
    body: Incoming,
    activity: Arc<Activity>,
}

impl Body for TrackedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        self.activity.set_awaits_response(frame.is_none());
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A socket, which notes each read and write in its connection's [`Activity`].
struct TrackedStream {
    stream: TcpStream,
    activity: Arc<Activity>,
}

impl AsyncRead for TrackedStream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self { stream, activity } = self.get_mut();
        activity.touch_if_ready(Pin::new(stream).poll_read(context, buffer))
    }
}

impl AsyncWrite for TrackedStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, activity } = self.get_mut();
        activity.touch_if_ready(Pin::new(stream).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
