//! The clients' side of the server, whoever answers them: accepts sockets, and tells whose port
//! each request is on.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tcom_protocol::{
    Dialect, Failure, Frame, Framing, Notice, NoticeKind, Origin, Overview, Reply, msgpack,
};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::task::TaskTracker;

use crate::clients::{Client, Clients};
use crate::control::{ControlError, NetworkOrder, Order};
use crate::intake::{Commons, Intake, Received};
use crate::listener::Listener;
use crate::outbox::Outgoing;
use crate::queue::Job;
use crate::shared_port::SharedPort;
use crate::socket::{Event, Socket, SocketId};
use crate::vehicle_ports::VehiclePorts;
use crate::{BindError, Control, Notices, Options, Steering};

/// Two for each vehicle that a world can hold.
const MAX_CONNECTIONS: usize = 8192;
/// So many more are told why they are turned away. Each takes a file descriptor until it has read
/// that.
const MAX_TURNED_AWAY: usize = 256;
/// How long the ack of the last `Quit` may take to leave.
const LAST_REPLY_WAIT: Duration = Duration::from_millis(500);

/// A frame, the end of a socket, or something that no socket has brought.
pub enum Arrival {
    Client(Job),
    /// On a socket that is no client's: one that was dialled, or has been closed.
    Other(SocketId, Option<Received>),
    Order(Order),
    /// A rule has ended the server.
    Exit,
}

pub struct Network {
    pub clients: Clients,
    pub ports: VehiclePorts,
    pub steering: Steering,
    pub notices: Notices,
    pub is_simulated: bool,
    pub ignores_quit: bool,
    /// What the replies have shown. Of a simulation only the time, which the engine keeps up.
    pub overview: Overview,
    /// Set when a rule ends the server.
    pub exit_status: Option<u8>,
    pub sockets_before_reset: u64,
    pub control: Control,
    listeners: Vec<Listener>,
    inbox: UnboundedReceiver<Event>,
    socket_tasks: TaskTracker,
    commons: Commons,
    sockets_so_far: u64,
    dialled_so_far: u64,
}

impl Network {
    pub fn bind(
        options: &Options,
        steering: Steering,
        notices: Notices,
    ) -> Result<Self, BindError> {
        let ((events, inbox), wait) = (mpsc::unbounded_channel(), steering.lock().opening_delay);
        let open =
            |port: &u16| Listener::open_after(wait, (options.host, *port).into(), events.clone());
        notices.keep_as_start();
        Ok(Self {
            clients: Clients::new(options.protocol),
            ports: VehiclePorts::new(options, events.clone()),
            listeners: options.ports.iter().map(open).collect::<Result<_, _>>()?,
            is_simulated: false,
            ignores_quit: options.on_quit == crate::OnQuit::Ignore,
            overview: Overview::default(),
            exit_status: None,
            sockets_before_reset: 0,
            // A little later, so that a healthy server does accept.
            control: Control {
                events,
                opens_at: Instant::now() + wait + wait.min(Duration::from_millis(50)),
            },
            socket_tasks: TaskTracker::new(),
            commons: Commons::default(),
            sockets_so_far: 0,
            dialled_so_far: 0,
            steering,
            notices,
            inbox,
        })
    }

    /// Its part of a reset.
    pub fn reset(&mut self) {
        self.clients.reset();
        self.ports.close_all();
        self.steering.lock().reset();
        self.notices.reset();
        (self.overview, self.sockets_before_reset) = (Overview::default(), self.sockets_so_far);
    }

    pub fn obey(&mut self, order: NetworkOrder) -> Result<(), ControlError> {
        match order {
            NetworkOrder::Flush => self.clients.taps.iter_mut().for_each(|tap| tap.flush()),
            NetworkOrder::Advertise(port) if self.ports.shared.is_some() => {
                self.ports.advertised_port = Some(port)
            }
            NetworkOrder::Advertise(_) => {
                return Err(ControlError::Unsupported(
                    "that needs --vehicle-ports shared",
                ));
            }
        }
        Ok(())
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(Listener::address).collect()
    }

    pub async fn finish(mut self) {
        self.listeners.clear();
        self.socket_tasks.close();
        let _ = tokio::time::timeout(LAST_REPLY_WAIT, self.socket_tasks.wait()).await;
    }

    pub async fn next(&mut self) -> Arrival {
        loop {
            if let Some(arrival) = self.inbox.recv().await.and_then(|event| self.admit(event)) {
                return arrival;
            }
        }
    }

    /// All that has arrived is to be taken before any of it is answered.
    pub fn try_next(&mut self) -> Option<Arrival> {
        while let Ok(event) = self.inbox.try_recv() {
            if let Some(arrival) = self.admit(event) {
                return Some(arrival);
            }
        }
        self.ports.shared.iter_mut().for_each(SharedPort::settle);
        None
    }

    /// A socket to the game. Its number counts down from the top, so that the clients' have no
    /// gaps.
    pub fn dial(
        &mut self,
        stream: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
    ) -> (SocketId, Socket) {
        self.dialled_so_far += 1;
        let (id, events) = (
            SocketId(u64::MAX - self.dialled_so_far),
            self.control.events.clone(),
        );
        (
            id,
            Socket::spawn(id, stream, Intake::of_game(), events, &self.socket_tasks),
        )
    }

    fn accept(&self, id: SocketId, stream: TcpStream) -> Socket {
        let (stream, events) = (std::future::ready(Ok(stream)), self.control.events.clone());
        Socket::spawn(
            id,
            stream,
            Intake::of_client(&self.commons),
            events,
            &self.socket_tasks,
        )
    }

    fn turn_away(&self, stream: TcpStream) {
        let text = format!(
            "{MAX_CONNECTIONS} connections are open, and no more are served; close those that are done"
        );
        self.notices.count(Notice::new(NoticeKind::Protocol, &text));
        if self.socket_tasks.len() < MAX_CONNECTIONS + MAX_TURNED_AWAY {
            let payload =
                msgpack::encode(&Reply::from(Failure::error(text)).0, &Dialect::default()).into();
            let _ = self
                .accept(SocketId::default(), stream)
                .send(Outgoing::Frame(Frame {
                    framing: Framing::Binary,
                    payload,
                }));
        }
    }

    fn admit(&mut self, event: Event) -> Option<Arrival> {
        let (socket, mut received) = match event {
            // The port may have closed since.
            Event::Accepted {
                origin: Origin::Vehicle(vehicle),
                port,
                ..
            } if self.ports.listed(vehicle) != Some(port) => {
                return None;
            }
            Event::Accepted { stream, .. } if self.socket_tasks.len() >= MAX_CONNECTIONS => {
                self.turn_away(stream);
                return None;
            }
            Event::Accepted {
                stream,
                peer,
                port,
                origin,
            } => {
                self.sockets_so_far += 1;
                let id = SocketId(self.sockets_so_far);
                let socket = self.accept(id, stream);
                tracing::debug!("socket {}: from {peer} to port {port}", id.0);
                self.clients
                    .insert(id, Client::new(socket, peer, port, origin));
                self.ports
                    .shared
                    .iter_mut()
                    .for_each(|shared| shared.opened(id, peer));
                self.ports.note_dialled(origin);
                self.greet(id, origin, port);
                return self.exit_status.map(|_| Arrival::Exit);
            }
            Event::Order(order) => return Some(Arrival::Order(order)),
            Event::Received(socket, received) => (socket, Some(received)),
            Event::Leaving(socket) => {
                self.clients.get_mut(socket)?.has_ended = true;
                return None;
            }
            Event::Ended(socket) => {
                self.ports
                    .shared
                    .iter_mut()
                    .for_each(|shared| shared.closed(socket));
                (socket, None)
            }
        };
        let Some(client) = self.clients.get_mut(socket) else {
            return Some(Arrival::Other(socket, received));
        };
        client.has_ended |= received.is_none();
        if let (
            Some(shared),
            Some(Received {
                request,
                refusal: refusal @ None,
                ..
            }),
        ) = (&mut self.ports.shared, &mut received)
        {
            match shared.route(socket, request, Instant::now()) {
                Ok(origin) => client.origin = origin,
                Err(failure) => *refusal = Some(failure),
            }
            self.ports.note_dialled(client.origin);
        }
        Some(Arrival::Client(Job {
            socket,
            origin: client.origin,
            received,
        }))
    }
}
