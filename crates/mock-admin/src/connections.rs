//! Bounds the HTTP connections, so that forgotten ones take neither the memory nor the game ports'
//! descriptors.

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

/// Each may hold a JSON body beside its buffer.
const MAX_OPEN: usize = 256;
/// It also limits the headers. With hyper's own limit, a connection takes 3 MB.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// Never returns. It makes room for a new connection by closing the one that has been quiet for
/// longest, of those that are owed no answer if there are any.
pub async fn serve(mut listener: TcpListener, routes: Router) {
    let mut open: Vec<(AbortOnDropHandle<_>, Arc<Activity>)> = Vec::new();
    loop {
        // This retries a failed accept by itself.
        let (stream, _) = Listener::accept(&mut listener).await;
        let _ = stream.set_nodelay(true);
        open.retain(|(task, _)| !task.is_finished());
        if open.len() == MAX_OPEN {
            open.sort_by_cached_key(|(_, activity)| activity.claim());
            drop(open.remove(0));
        }
        let activity = Arc::new(Activity::default());
        activity.note();
        let (own, routes) = (activity.clone(), TowerToHyperService::new(routes.clone()));
        let service = service_fn(move |request: Request<Incoming>| {
            own.set_owed(request.body().is_end_stream());
            let (own, response) = (
                own.clone(),
                routes.call(request.map(|body| WatchedBody(body, own.clone()))),
            );
            response.inspect(move |_| own.set_owed(false))
        });
        let watched = TokioIo::new(Watched(stream, activity.clone()));
        let connection = http1::Builder::new()
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(watched, service);
        open.push((AbortOnDropHandle::new(tokio::spawn(connection)), activity));
    }
}

#[derive(Default)]
struct Activity {
    /// The place of a connection's last read or write among those of all.
    last: AtomicU64,
    /// Whether a whole request waits for its answer.
    is_owed: AtomicBool,
}

impl Activity {
    /// The connection with the least is closed first.
    fn claim(&self) -> (bool, u64) {
        (
            self.is_owed.load(Ordering::Relaxed),
            self.last.load(Ordering::Relaxed),
        )
    }

    fn set_owed(&self, is_owed: bool) {
        self.is_owed.store(is_owed, Ordering::Relaxed);
    }

    fn note(&self) {
        static SO_FAR: AtomicU64 = AtomicU64::new(0);
        self.last
            .store(SO_FAR.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
    }

    fn note_if_ready<T>(&self, outcome: Poll<T>) -> Poll<T> {
        outcome.is_ready().then(|| self.note());
        outcome
    }
}

struct WatchedBody(Incoming, Arc<Activity>);

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.0).poll_frame(context));
        self.1.set_owed(frame.is_none());
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

struct Watched(TcpStream, Arc<Activity>);

impl AsyncRead for Watched {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Self(stream, activity) = self.get_mut();
        activity.note_if_ready(Pin::new(stream).poll_read(context, buffer))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self(stream, activity) = self.get_mut();
        activity.note_if_ready(Pin::new(stream).poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
