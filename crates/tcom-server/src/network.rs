//! Turns what happens on the network into the core's events, and carries out the core's outputs.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use backend_api::{Effect, Notice, NoticeKind, Origin};
use futures_util::FutureExt;
use server_core::{Event, Frontend, Notices, Options, Outgoing, Output, SocketId};
use tcom_protocol::{Dialect, Failure, Frame, Framing, Reply, msgpack};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::task::TaskTracker;

use crate::handle::ServerHandle;
use crate::inbox::InboxEvent;
use crate::listener::{BindError, Listener};
use crate::reader::{MemoryBudget, Reader};
use crate::socket::Socket;
use crate::sockets::ClientSockets;

/// The most open connections, which is two for each vehicle that a world can hold.
const MAX_CONNECTIONS: usize = 8192;
/// The most further connections that are told why they are turned away. Each takes a file
/// descriptor until its client has read that.
const MAX_TURNED_AWAY: usize = 256;
/// The time that the ack of the last `Quit` may take to leave.
const LAST_REPLY_TIMEOUT: Duration = Duration::from_millis(500);
/// The time by which a delayed port is reported open later than it is due, so that a server that
/// calls itself healthy does accept.
const OPENING_MARGIN: Duration = Duration::from_millis(50);

/// The game-engine ports, the sockets, and the thread that runs a job.
pub struct Network {
    pub handle: ServerHandle,
    /// Whether the core has ended the server.
    pub has_exited: bool,
    /// The exit status of the rule that has ended the server, if one has.
    pub exit_status: Option<u8>,
    listeners: Vec<Listener>,
    inbox: UnboundedReceiver<InboxEvent>,
    sockets: ClientSockets,
    socket_tasks: TaskTracker,
    memory_budget: MemoryBudget,
    running_job: Option<JoinHandle<Vec<Effect>>>,
    notices: Notices,
    accepted_count: u64,
    dialled_count: u64,
}

impl Network {
    /// Opens the game-engine ports, which refuse connections until `opening_delay` has passed.
    pub fn bind(
        options: &Options,
        opening_delay: Duration,
        notices: Notices,
    ) -> Result<Self, BindError> {
        let (sender, inbox) = mpsc::unbounded_channel();
        let mut listeners = Vec::new();
        for &port in &options.ports {
            let address = SocketAddr::new(options.host, port);
            listeners.push(Listener::open_ge_port(
                address,
                opening_delay,
                sender.clone(),
            )?);
        }
        let opens_at = Instant::now() + opening_delay + opening_delay.min(OPENING_MARGIN);
        Ok(Self {
            handle: ServerHandle {
                inbox: sender,
                opens_at,
            },
            has_exited: false,
            exit_status: None,
            listeners,
            inbox,
            sockets: ClientSockets::default(),
            socket_tasks: TaskTracker::new(),
            memory_budget: MemoryBudget::default(),
            running_job: None,
            notices,
            accepted_count: 0,
            dialled_count: 0,
        })
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(Listener::address).collect()
    }

    /// Lets the other tasks run, and returns at the next event or at the deadline.
    pub async fn wait(&mut self, deadline: Option<Instant>) -> Option<InboxEvent> {
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            tokio::task::yield_now().await;
            return None;
        }
        let timer = async {
            match deadline {
                Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            event = self.inbox.recv() => event,
            event = finish_job(&mut self.running_job) => Some(event),
            () = timer => None,
        }
    }

    /// Returns an event that has already happened, if there is one.
    pub fn try_next(&mut self) -> Option<InboxEvent> {
        match self.inbox.try_recv() {
            Ok(event) => Some(event),
            Err(_) => finish_job(&mut self.running_job).now_or_never(),
        }
    }

    /// Gives a new connection its socket. Returns the event for the core, if there is one.
    pub fn convert(&mut self, event: InboxEvent, frontend: &Frontend) -> Option<Event> {
        match event {
            InboxEvent::Core(event) => Some(event),
            InboxEvent::Accepted {
                stream,
                peer_ip,
                server_port,
                origin,
            } => {
                if !frontend.is_listening(origin, server_port) {
                    return None;
                }
                self.accept(stream, peer_ip, server_port, origin)
            }
        }
    }

    fn accept(
        &mut self,
        stream: TcpStream,
        ip: IpAddr,
        port: u16,
        origin: Origin,
    ) -> Option<Event> {
        if self.socket_tasks.len() >= MAX_CONNECTIONS {
            self.turn_away(stream);
            return None;
        }
        self.accepted_count += 1;
        let id = SocketId(self.accepted_count);
        let socket = self.spawn_client_socket(id, stream);
        self.sockets.insert(id, socket, ip);
        Some(Event::Connected {
            socket: id,
            ip,
            port,
            origin,
        })
    }

    fn turn_away(&self, stream: TcpStream) {
        let text = format!(
            "{MAX_CONNECTIONS} connections are open, and no more are served; \
             close those that are done"
        );
        self.notices.count(Notice::new(NoticeKind::Protocol, &text));
        if self.socket_tasks.len() < MAX_CONNECTIONS + MAX_TURNED_AWAY {
            let reply = Reply::from(Failure::error(text));
            let frame = Frame {
                framing: Framing::Binary,
                payload: msgpack::encode(&reply.0, &Dialect::default()).into(),
            };
            // Dropping the socket closes it after this frame.
            let socket = self.spawn_client_socket(SocketId::default(), stream);
            let _ = socket.send(Outgoing::Frame(frame));
        }
    }

    fn spawn_client_socket(&self, id: SocketId, stream: TcpStream) -> Socket {
        let connected = std::future::ready(Ok(stream));
        let reader = Reader::for_client(&self.memory_budget);
        Socket::spawn(
            id,
            connected,
            reader,
            self.handle.inbox.clone(),
            &self.socket_tasks,
        )
    }

    /// Starts a socket to the game. Its id counts down from the top, so that the clients' ids have
    /// no gaps.
    pub fn spawn_upstream_socket(
        &mut self,
        connecting: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
    ) -> (SocketId, Socket) {
        self.dialled_count += 1;
        let id = SocketId(u64::MAX - self.dialled_count);
        let inbox = self.handle.inbox.clone();
        (
            id,
            Socket::spawn(
                id,
                connecting,
                Reader::for_game(),
                inbox,
                &self.socket_tasks,
            ),
        )
    }

    /// Does what the core asks. Returns an event for each client that had to be dropped for it.
    pub fn carry_out(&mut self, output: Output) -> Vec<Event> {
        match output {
            Output::Send(id, outgoing) => {
                let dropped = self.sockets.send(id, outgoing);
                return dropped.into_iter().map(Event::Dropped).collect();
            }
            Output::Close(id) => self.sockets.close(id),
            Output::AbortAll => {
                self.sockets.abort_all();
                self.running_job = None;
            }
            Output::StartJob(job) => self.running_job = Some(spawn_blocking(job)),
            Output::Exit(status) => {
                self.has_exited = true;
                self.exit_status = status;
            }
        }
        Vec::new()
    }

    /// Closes the ports, and gives the sockets a moment to write their last replies.
    pub async fn shut_down(mut self) {
        self.listeners.clear();
        self.socket_tasks.close();
        let _ = tokio::time::timeout(LAST_REPLY_TIMEOUT, self.socket_tasks.wait()).await;
    }
}

/// Waits for the running job, or for ever if there is none. Dropping the future loses nothing.
async fn finish_job(running_job: &mut Option<JoinHandle<Vec<Effect>>>) -> InboxEvent {
    let Some(handle) = running_job else {
        return std::future::pending().await;
    };
    let effects = handle.await.ok();
    *running_job = None;
    InboxEvent::Core(Event::JobDone(effects))
}
