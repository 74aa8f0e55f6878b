//! A listening port, which hands its connections to the server task.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use backend_api::{Origin, VehicleKey};
use server_core::{ListenError, Listeners};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use crate::inbox::{InboxEvent, InboxSender};

/// How many connections the system queues for a port until they are accepted.
const LISTEN_BACKLOG: u32 = 1024;
/// The pause after a failure to accept. While the process is out of file descriptors, every attempt
/// fails at once.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);

/// The error for a port that cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {}", self.reason())]
pub struct BindError {
    address: SocketAddr,
    cause: io::Error,
}

impl BindError {
    /// Whether another listener has the port.
    pub fn is_in_use(&self) -> bool {
        self.cause.kind() == io::ErrorKind::AddrInUse
    }

    /// Returns the error's message, followed by advice. The advice is `port_remedy`, unless the
    /// problem is the host address.
    pub fn with_remedy(&self, port_remedy: &str) -> String {
        let remedy = if self.cause.kind() == io::ErrorKind::AddrNotAvailable {
            "give --host an address of this machine, or 0.0.0.0"
        } else {
            port_remedy
        };
        format!("{self}; {remedy}")
    }

    fn reason(&self) -> String {
        if self.is_in_use() {
            "the port is in use".to_owned()
        } else {
            self.cause.to_string()
        }
    }
}

/// Opens a port, and returns the listener with its actual address. Must be called inside a tokio
/// runtime.
pub fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr), BindError> {
    let to_bind_error = |cause| BindError { address, cause };
    let (socket, bound_address) = reserve(address).map_err(to_bind_error)?;
    let listener = socket.listen(LISTEN_BACKLOG).map_err(to_bind_error)?;
    Ok((listener, bound_address))
}

/// Binds a socket without listening, so that the port is taken but refuses connections.
fn reserve(address: SocketAddr) -> io::Result<(TcpSocket, SocketAddr)> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // On Unix, this option lets a port be reused at once. On Windows it would let two servers share
    // a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let bound_address = socket.local_addr()?;
    Ok((socket, bound_address))
}

/// The listening socket that a [`Listener`] shares with its task. The slot is empty before the port
/// opens and after it closes.
#[derive(Clone, Default)]
struct ListenerSlot(Arc<Mutex<Option<TcpListener>>>);

impl ListenerSlot {
    fn lock(&self) -> MutexGuard<'_, Option<TcpListener>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn poll_accept(&self, context: &mut Context) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        match &*self.lock() {
            Some(listener) => listener.poll_accept(context),
            None => Poll::Pending,
        }
    }
}

/// A port that accepts connections until this value is dropped.
pub struct Listener {
    address: SocketAddr,
    /// The task does not own the socket, because an aborted task ends only later, and the very next
    /// request may need the port.
    slot: ListenerSlot,
    _task: AbortOnDropHandle<()>,
}

impl Listener {
    /// Opens a port at once. Its connections are reported as being for `origin`.
    pub fn open(
        address: SocketAddr,
        origin: Origin,
        inbox: InboxSender,
    ) -> Result<Self, BindError> {
        let (listener, address) = bind(address)?;
        let slot = ListenerSlot::default();
        *slot.lock() = Some(listener);
        let task = tokio::spawn(accept_loop(slot.clone(), address.port(), origin, inbox));
        Ok(Self {
            address,
            slot,
            _task: AbortOnDropHandle::new(task),
        })
    }

    /// Opens a game-engine port, which refuses connections until `delay` has passed.
    pub fn open_ge_port(
        address: SocketAddr,
        delay: Duration,
        inbox: InboxSender,
    ) -> Result<Self, BindError> {
        if delay.is_zero() {
            return Self::open(address, Origin::Ge, inbox);
        }

        let (socket, address) = reserve(address).map_err(|cause| BindError { address, cause })?;
        let slot = ListenerSlot::default();
        let task_slot = slot.clone();
        let task = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            match socket.listen(LISTEN_BACKLOG) {
                Ok(listener) => {
                    *task_slot.lock() = Some(listener);
                    accept_loop(task_slot, address.port(), Origin::Ge, inbox).await;
                }
                Err(cause) => tracing::error!("{}", BindError { address, cause }),
            }
        });
        Ok(Self {
            address,
            slot,
            _task: AbortOnDropHandle::new(task),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        *self.slot.lock() = None;
    }
}

async fn accept_loop(slot: ListenerSlot, port: u16, origin: Origin, inbox: InboxSender) {
    // A series of failures is logged only once.
    let mut is_failing = false;
    loop {
        match poll_fn(|context| slot.poll_accept(context)).await {
            Ok((stream, peer_address)) => {
                is_failing = false;
                let _ = inbox.send(InboxEvent::Accepted {
                    stream,
                    peer_ip: peer_address.ip(),
                    server_port: port,
                    origin,
                });
            }
            Err(error) => {
                if !is_failing {
                    tracing::warn!(
                        "cannot accept a connection on port {port}: {error}; \
                         close some, or raise `ulimit -n`"
                    );
                }
                is_failing = true;
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

/// The listeners of the vehicles' own ports, which the core opens and closes.
pub struct VehicleListeners {
    host: IpAddr,
    inbox: InboxSender,
    open: BTreeMap<VehicleKey, Listener>,
}

impl VehicleListeners {
    pub fn new(host: IpAddr, inbox: InboxSender) -> Self {
        Self {
            host,
            inbox,
            open: BTreeMap::new(),
        }
    }
}

impl Listeners for VehicleListeners {
    fn listen(&mut self, vehicle: VehicleKey, port: u16) -> Result<u16, ListenError> {
        let address = SocketAddr::new(self.host, port);
        let listener = Listener::open(address, Origin::Vehicle(vehicle), self.inbox.clone())
            .map_err(|error| ListenError {
                is_in_use: error.is_in_use(),
                text: error.to_string(),
            })?;
        let bound_port = listener.address().port();
        self.open.insert(vehicle, listener);
        Ok(bound_port)
    }

    fn close(&mut self, vehicle: VehicleKey) {
        self.open.remove(&vehicle);
    }
}
