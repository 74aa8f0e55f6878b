//! A port that hands its connections to the engine.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use tcom_protocol::Origin;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::task::AbortOnDropHandle;

use crate::socket::{Event, Events};

const BACKLOG: u32 = 1024;
/// Accepting fails at once, again and again, while the process is out of file descriptors.
const RETRY_AFTER: Duration = Duration::from_millis(200);

/// A port that cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {}", if self.is_in_use() { "the port is in use".to_owned() } else { cause.to_string() })]
pub struct BindError {
    address: SocketAddr,
    cause: io::Error,
}

impl BindError {
    /// Whether another listener has the port.
    pub fn is_in_use(&self) -> bool {
        self.cause.kind() == io::ErrorKind::AddrInUse
    }

    /// The error, and that remedy unless the host is at fault.
    pub fn with_remedy(&self, of_port: &str) -> String {
        let is_foreign = self.cause.kind() == io::ErrorKind::AddrNotAvailable;
        format!(
            "{self}; {}",
            if is_foreign {
                "give --host an address of this machine, or 0.0.0.0"
            } else {
                of_port
            }
        )
    }
}

/// Opens a port, and tells which it is. It must be called inside a tokio runtime.
pub fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), BindError> {
    let (socket, bound) = reserve(address)?;
    Ok((
        socket
            .listen(BACKLOG)
            .map_err(|cause| BindError { address, cause })?,
        bound,
    ))
}

/// A port that refuses connections, until it listens.
fn reserve(address: SocketAddr) -> Result<(TcpSocket, SocketAddr), BindError> {
    let reserve = || {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        // This lets a port be reused at once. On Windows it would let two servers share one.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.local_addr().map(|bound| (socket, bound))
    };
    reserve().map_err(|cause| BindError { address, cause })
}

/// Accepts until it is dropped.
pub struct Listener {
    address: SocketAddr,
    /// Not owned by the task, which ends only later: the very next request may need the port.
    socket: Arc<Mutex<Option<TcpListener>>>,
    _task: AbortOnDropHandle<()>,
}

impl Listener {
    pub fn open(address: SocketAddr, origin: Origin, events: Events) -> Result<Self, BindError> {
        let (socket, address) = bind(address)?;
        let socket = Arc::new(Mutex::new(Some(socket)));
        let task = tokio::spawn(accept(socket.clone(), address.port(), origin, events));
        Ok(Self {
            address,
            socket,
            _task: AbortOnDropHandle::new(task),
        })
    }

    pub fn open_after(
        wait: Duration,
        address: SocketAddr,
        events: Events,
    ) -> Result<Self, BindError> {
        if wait.is_zero() {
            return Self::open(address, Origin::Ge, events);
        }
        let ((reserved, address), socket) = (reserve(address)?, Arc::new(Mutex::new(None)));
        let shared = socket.clone();
        let task = tokio::spawn(async move {
            tokio::time::sleep(wait).await;
            match reserved.listen(BACKLOG) {
                Ok(listener) => {
                    *shared.lock().unwrap_or_else(PoisonError::into_inner) = Some(listener)
                }
                Err(cause) => return tracing::error!("{}", BindError { address, cause }),
            }
            accept(shared, address.port(), Origin::Ge, events).await;
        });
        Ok(Self {
            address,
            socket,
            _task: AbortOnDropHandle::new(task),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.socket
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
    }
}

async fn accept(
    socket: Arc<Mutex<Option<TcpListener>>>,
    port: u16,
    origin: Origin,
    events: Events,
) {
    let mut is_failing = false;
    loop {
        let next =
            poll_fn(
                |context| match &*socket.lock().unwrap_or_else(PoisonError::into_inner) {
                    Some(socket) => socket.poll_accept(context),
                    None => Poll::Pending,
                },
            );
        match next.await {
            Ok((stream, peer)) => {
                is_failing = false;
                let _ = events.send(Event::Accepted {
                    stream,
                    peer: peer.ip(),
                    port,
                    origin,
                });
            }
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!(
                        "cannot accept a connection on port {port}: {error}; close some, or raise `ulimit -n`"
                    );
                }
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}
