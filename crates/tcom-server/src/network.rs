//! The clients' side of the server, which is the same for a backend and for a proxy. Accepts
//! connections, reads the inbox, and determines which port each request is for.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use tcom_protocol::{
    Dialect, Failure, Frame, Framing, Notice, NoticeKind, Origin, Overview, Reply, msgpack,
};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::task::TaskTracker;

use crate::clients::{Client, Clients, Peer};
use crate::handle::{Command, CommandError, NetworkCommand};
use crate::listener::Listener;
use crate::queue::ClientEvent;
use crate::reader::{MemoryBudget, Reader, ReceivedFrame};
use crate::socket::{InboxEvent, Socket, SocketId};
use crate::vehicle_ports::VehiclePorts;
use crate::writer::Outgoing;
use crate::{BindError, Notices, OnQuit, Options, RulesHandle, ServerHandle};

/// Maximum number of connections that are served: two for each vehicle that a world can hold.
const MAX_CONNECTIONS: usize = 8192;
/// Maximum number of further connections that get an error reply before they are closed. Each takes
/// a file descriptor until its client has read that reply.
const MAX_REJECTED_CONNECTIONS: usize = 256;
/// How long the server waits at its end for the last replies, such as the ack of `Quit`, to leave.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(500);
/// Ports that open late are reported as open up to this much later, so that they do accept
/// connections by the time a health check passes.
const OPENING_MARGIN: Duration = Duration::from_millis(50);

/// An event that the backend loop or the proxy has to handle.
pub enum Incoming {
    /// A request from a client, or the end of the client's socket.
    Client(ClientEvent),
    /// A frame, or `None` for the end of the stream, on a socket that belongs to no client. Such a
    /// socket leads to the game, or has been closed already.
    NonClient(SocketId, Option<ReceivedFrame>),
    Command(Command),
    /// A `connect` rule has ended the server.
    Exit,
}

/// The listeners and sockets of a server, and the state that every request passes through.
pub struct Network {
    pub clients: Clients,
    pub ports: VehiclePorts,
    pub rules: RulesHandle,
    pub notices: Notices,
    /// Whether the replies come from a simulation, rather than from a replay or a game.
    pub is_simulated: bool,
    /// Whether `Quit` is acknowledged without being served.
    pub ignores_quit: bool,
    /// The state of the world as inferred from the replies. For a simulation only the time is set,
    /// by the backend loop.
    pub overview: Overview,
    /// The server's exit status, once a rule has ended the server.
    pub exit_status: Option<u8>,
    /// The number of client sockets before the last reset. The journal subtracts this from socket
    /// ids, so that its connections count from 1 again.
    pub sockets_before_reset: u64,
    pub handle: ServerHandle,
    /// The listeners of the game-engine ports.
    listeners: Vec<Listener>,
    inbox: UnboundedReceiver<InboxEvent>,
    socket_tasks: TaskTracker,
    memory_budget: MemoryBudget,
    /// The number of client sockets since the start.
    accepted_count: u64,
    /// The number of sockets to the game since the start.
    upstream_count: u64,
}

impl Network {
    /// Opens the game-engine ports.
    pub fn bind(
        options: &Options,
        rules: RulesHandle,
        notices: Notices,
    ) -> Result<Self, BindError> {
        let (inbox_sender, inbox) = mpsc::unbounded_channel();
        let opening_delay = rules.lock().opening_delay;
        notices.set_baseline();

        let mut listeners = Vec::new();
        for &port in &options.ports {
            let address = SocketAddr::new(options.host, port);
            listeners.push(Listener::open_ge_port(
                address,
                opening_delay,
                inbox_sender.clone(),
            )?);
        }

        Ok(Self {
            clients: Clients::new(options.protocol),
            ports: VehiclePorts::new(options, inbox_sender.clone()),
            listeners,
            is_simulated: false,
            ignores_quit: options.on_quit == OnQuit::Ignore,
            overview: Overview::default(),
            exit_status: None,
            sockets_before_reset: 0,
            handle: ServerHandle {
                inbox: inbox_sender,
                opens_at: Instant::now() + opening_delay + opening_delay.min(OPENING_MARGIN),
            },
            socket_tasks: TaskTracker::new(),
            memory_budget: MemoryBudget::default(),
            accepted_count: 0,
            upstream_count: 0,
            rules,
            notices,
            inbox,
        })
    }

    /// Closes all client sockets and vehicle ports, and resets the rules, the journal, the notices
    /// and the overview.
    pub fn reset(&mut self) {
        self.clients.reset();
        self.ports.close_all();
        self.rules.lock().reset();
        self.notices.reset();
        self.overview = Overview::default();
        self.sockets_before_reset = self.accepted_count;
    }

    pub fn execute(&mut self, command: NetworkCommand) -> Result<(), CommandError> {
        match command {
            NetworkCommand::FlushTaps => {
                for tap in &mut self.clients.taps {
                    tap.flush();
                }
            }
            NetworkCommand::AdvertisePort(port) => {
                if self.ports.shared.is_none() {
                    return Err(CommandError::Unsupported(
                        "that needs --vehicle-ports shared",
                    ));
                }
                self.ports.advertised_port = Some(port);
            }
        }
        Ok(())
    }

    /// Returns the addresses of the game-engine ports.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(Listener::address).collect()
    }

    /// Stops listening, and gives the sockets a short time to send their last replies.
    pub async fn shut_down(mut self) {
        self.listeners.clear();
        self.socket_tasks.close();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.socket_tasks.wait()).await;
    }

    /// Waits for the next event that the caller has to handle.
    pub async fn next(&mut self) -> Incoming {
        loop {
            if let Some(event) = self.inbox.recv().await
                && let Some(incoming) = self.on_event(event)
            {
                return incoming;
            }
        }
    }

    /// Returns the next event that the caller has to handle, without waiting.
    ///
    /// Call this until it returns `None` before answering any request. The shared port identifies
    /// reconnected sockets at that point, and has to do so before any reply leaves.
    pub fn try_next(&mut self) -> Option<Incoming> {
        while let Ok(event) = self.inbox.try_recv() {
            if let Some(incoming) = self.on_event(event) {
                return Some(incoming);
            }
        }
        if let Some(shared) = &mut self.ports.shared {
            shared.resolve_reconnections();
        }
        None
    }

    /// Starts a socket to the game, which is usable while `connecting` is still under way.
    ///
    /// The ids of such sockets count down from `u64::MAX`, so that the clients' ids have no gaps.
    pub fn spawn_upstream_socket(
        &mut self,
        connecting: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
    ) -> (SocketId, Socket) {
        self.upstream_count += 1;
        let id = SocketId(u64::MAX - self.upstream_count);
        let inbox = self.handle.inbox.clone();
        let socket = Socket::spawn(
            id,
            connecting,
            Reader::for_game(),
            inbox,
            &self.socket_tasks,
        );
        (id, socket)
    }

    fn spawn_client_socket(&self, id: SocketId, stream: TcpStream) -> Socket {
        let connected = std::future::ready(Ok(stream));
        let reader = Reader::for_client(&self.memory_budget);
        let inbox = self.handle.inbox.clone();
        Socket::spawn(id, connected, reader, inbox, &self.socket_tasks)
    }

    /// Closes a connection that is over the limit, after an error reply if there is room for one.
    fn reject_connection(&self, stream: TcpStream) {
        let text = format!(
            "{MAX_CONNECTIONS} connections are open, and no more are served; \
             close those that are done"
        );
        self.notices.count(Notice::new(NoticeKind::Protocol, &text));
        if self.socket_tasks.len() >= MAX_CONNECTIONS + MAX_REJECTED_CONNECTIONS {
            return;
        }

        let reply = Reply::from(Failure::error(text));
        let frame = Frame {
            framing: Framing::Binary,
            payload: msgpack::encode(&reply.0, &Dialect::default()).into(),
        };
        // Dropping the socket closes it once the frame is written.
        let socket = self.spawn_client_socket(SocketId::default(), stream);
        let _ = socket.send(Outgoing::Frame(frame));
    }

    /// Does the network's own part of handling an event. Returns the part that is left for the
    /// backend loop or the proxy.
    fn on_event(&mut self, event: InboxEvent) -> Option<Incoming> {
        match event {
            InboxEvent::Accepted {
                stream,
                peer_ip,
                server_port,
                origin,
            } => self.on_accepted(stream, peer_ip, server_port, origin),
            InboxEvent::Received(socket, received) => Some(self.on_frame(socket, received)),
            InboxEvent::HalfClosed(socket) => {
                if let Some(client) = self.clients.get_mut(socket) {
                    client.has_ended = true;
                }
                None
            }
            InboxEvent::Ended(socket) => Some(self.on_ended(socket)),
            InboxEvent::Command(command) => Some(Incoming::Command(command)),
        }
    }

    /// Registers a new connection. Returns [`Incoming::Exit`] if a rule has ended the server.
    fn on_accepted(
        &mut self,
        stream: TcpStream,
        peer_ip: IpAddr,
        server_port: u16,
        origin: Origin,
    ) -> Option<Incoming> {
        // A vehicle's port may have closed since it accepted the connection.
        if let Origin::Vehicle(vehicle) = origin
            && self.ports.dedicated_port(vehicle) != Some(server_port)
        {
            return None;
        }
        if self.socket_tasks.len() >= MAX_CONNECTIONS {
            self.reject_connection(stream);
            return None;
        }

        self.accepted_count += 1;
        let id = SocketId(self.accepted_count);
        let socket = self.spawn_client_socket(id, stream);
        tracing::debug!("socket {}: from {peer_ip} to port {server_port}", id.0);
        let peer = Peer {
            socket: id,
            ip: peer_ip,
            server_port,
        };
        self.clients.insert(id, Client::new(socket, peer, origin));
        if let Some(shared) = &mut self.ports.shared {
            shared.on_open(id, peer_ip);
        }
        self.ports.mark_reached(origin);

        self.on_connect(id, origin, server_port);
        self.exit_status.is_some().then_some(Incoming::Exit)
    }

    /// Determines which port a frame is for.
    fn on_frame(&mut self, socket: SocketId, mut received: ReceivedFrame) -> Incoming {
        let Some(client) = self.clients.get_mut(socket) else {
            return Incoming::NonClient(socket, Some(received));
        };
        if received.refusal.is_none()
            && let Some(shared) = &mut self.ports.shared
        {
            match shared.route(socket, &received.request, Instant::now()) {
                Ok(origin) => client.origin = origin,
                Err(failure) => received.refusal = Some(failure),
            }
            self.ports.mark_reached(client.origin);
        }
        Incoming::Client(ClientEvent {
            socket,
            origin: client.origin,
            received: Some(received),
        })
    }

    /// Notes that no more frames will come from a socket.
    fn on_ended(&mut self, socket: SocketId) -> Incoming {
        if let Some(shared) = &mut self.ports.shared {
            shared.on_close(socket);
        }
        let Some(client) = self.clients.get_mut(socket) else {
            return Incoming::NonClient(socket, None);
        };
        client.has_ended = true;
        Incoming::Client(ClientEvent {
            socket,
            origin: client.origin,
            received: None,
        })
    }
}
